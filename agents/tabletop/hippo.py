"""HiPPo, the paper's hierarchy of POMDPs (section 4.2)."""

from collections import Counter
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import pydantic

from chromagym.agents.tabletop.believing import Beliefs, BelievingAgent, PlanningOptions
from chromagym.agents.tabletop.lower import (
    LowerPolicy,
    by_finding,
    lower_policy,
    rounded_match,
    verdict_rewards,
)
from chromagym.agents.tabletop.region import RegionModel
from chromagym.agents.tabletop.scene import right_answers
from chromagym.agents.tabletop.upper import UpperProblem, solve_upper
from chromagym.arrays import Ints
from chromagym.validation import Settings
from chromagym.world.board import Board
from chromagym.world.things import FEATURES

_SMALL_SCENE = 4
"""Regions."""


class HippoOptions(PlanningOptions):
    max_runs: Annotated[int, pydantic.Field(ge=1, le=100)] = 3
    """Of one region's policy."""


class _Run(NamedTuple):
    """A lower policy at work on a region."""

    slot: int
    model: RegionModel
    lower: LowerPolicy
    earlier: list[Ints]
    """The region's counts when the run began."""


class HippoAgent(BelievingAgent):
    """The paper's hierarchy: an upper POMDP picks a region, and a lower one runs operators to a verdict."""

    Options: ClassVar[type[Settings]] = HippoOptions

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._run: _Run | None = None
        self._runs: Counter[int] = Counter()

    def choose(self, board: Board) -> int | None:
        """The paper's planning and execution cycle, up to the next look."""
        while True:
            if self._run is not None and self._run.slot in board.regions:  # A split ends a run.
                action = self._follow(self._run, board)
                if action is not None:
                    return action
            beliefs = self.beliefs(board)
            starts = zip(beliefs.models, map(rounded_match, beliefs.scene.matches), strict=True)
            lowers = [lower_policy(model, self.effort, match) for model, match in starts]
            is_open = [self._runs[slot] < self.options.max_runs for slot in board.regions]
            pick = self._pick_to_mark if board.question.answers == ("marks",) else self._pick_to_say
            if not lowers or (index := pick(beliefs, lowers, is_open)) is None:
                return None
            slot, model = board.regions[index], beliefs.models[index]
            self._run = _Run(slot, model, lowers[index], model.counts(board, slot))
            self._runs[slot] += 1
            self._note("region", f"R{slot + 1}")

    def _follow(self, run: _Run, board: Board) -> int | None:
        """The lower policy's next look, or None at its verdict."""
        counts = [
            now - then for now, then in zip(run.model.counts(board, run.slot), run.earlier, strict=True)
        ]
        choice = run.lower.policy.decide(counts)
        if (finding := choice - len(counts)) < 0:
            return self.look(run.slot, choice)
        if finding == run.model.states.finding_count:
            return self.likeliest_split(board, run.slot)
        labels = FEATURES.get(board.question.form, ("found",))
        self._note("verdict", f"R{run.slot + 1} {('not found', *labels)[finding]}")
        self._run = None
        return None

    def _pick_to_mark(self, beliefs: Beliefs, lowers: list[LowerPolicy], is_open: list[bool]) -> int | None:
        """Each region's mark has its own reward, so a run is made if it beats marking by the belief now."""
        worthwhile = []
        for index in np.flatnonzero(is_open).tolist():
            belief, lower = beliefs.posterior(index), lowers[index]
            now = (verdict_rewards(beliefs.models[index], self.effort.stake) @ belief).max()
            if lower.returns @ belief > now + 1e-9:
                worthwhile.append((float(lower.costs @ belief), index))
        return min(worthwhile)[1] if worthwhile else None

    def _pick_to_say(self, beliefs: Beliefs, lowers: list[LowerPolicy], is_open: list[bool]) -> int | None:
        return solve_upper(upper_problem(beliefs, lowers, is_open, self.effort.stake)).region


def upper_problem(
    beliefs: Beliefs, lowers: list[LowerPolicy], is_open: list[bool], stake: float
) -> UpperProblem:
    """Build the upper POMDP from the lower policies. A large scene's stake grows with its regions."""
    regions = list(zip(beliefs.models, beliefs.own, lowers, strict=True))
    verdicts = np.array([by_finding(model, own, lower.verdicts) for model, own, lower in regions])
    costs = np.array([by_finding(model, own, lower.costs) for model, own, lower in regions])
    costs[~np.array(is_open)] = np.inf
    rewards = (
        (2 * right_answers(beliefs.models[0].question) - 1) * stake * max(1, len(regions) / _SMALL_SCENE)
    )
    return UpperProblem(beliefs.scene, verdicts, costs, rewards)
