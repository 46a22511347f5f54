"""What `hippo` and `flat` share: beliefs by Bayes' rule, and the likeliest answer."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import pydantic

from chromagym.agents.tabletop.base import Conclusion, TabletopAgent
from chromagym.agents.tabletop.lower import Effort
from chromagym.agents.tabletop.region import RegionModel, rounded_size, shared
from chromagym.agents.tabletop.scene import Scene, presumption, right_answers
from chromagym.agents.tabletop.states import States, finding_count
from chromagym.arrays import Floats
from chromagym.validation import Settings
from chromagym.world.board import STAKE, Board

_DOUBT = 1e-6
"""Left to a user's prior of 0 or 1, so that priors cannot contradict the question."""


class PlanningOptions(Settings):
    priors: dict[Annotated[int, pydantic.Field(ge=0)], Annotated[float, pydantic.Field(ge=0, le=1)]] = {}  # noqa: RUF012
    """By slot: the chance that the region holds a match."""
    size_step: Annotated[float, pydantic.Field(ge=1, le=100)] = 1.3
    """Regions whose sizes round to the same power of this share a policy. With 1 each has its own."""
    gap: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.002
    """The solver stops this near the optimum, as a share of 100 α."""
    max_nodes: Annotated[int, pydantic.Field(ge=100, le=2_000_000)] = 10_000
    """It also stops after searching this many beliefs."""


class Beliefs(NamedTuple):
    """A list entry or a row for each of `board.regions`."""

    models: list[RegionModel]
    own: list[Floats]
    """Over a region's states, from its own prior and looks alone."""
    scene: Scene

    def posterior(self, index: int) -> Floats:
        """Given the other regions and the question too."""
        return np.asarray(self.own[index] * self.scene.support[index, self.models[index].states.findings])


class BelievingAgent(TabletopAgent):
    Options: ClassVar[type[Settings]] = PlanningOptions

    @property
    def effort(self) -> Effort:
        stake = STAKE * self.briefing.alpha
        return Effort(stake, self.options.gap * stake, self.options.max_nodes)

    def region_model(self, board: Board, slot: int) -> RegionModel:
        """Override this to plan with a richer model."""
        size_px = rounded_size(board.size_px(slot), self.options.size_step)
        return shared(RegionModel(self.statistics, board.question, size_px, self.is_piece(slot)))

    def beliefs(self, board: Board) -> Beliefs:
        models, own, matches, given = [], [], [], self.options.priors
        for slot in board.regions:
            models.append(model := self.region_model(board, slot))
            prior = (
                model.prior_with(np.clip(given[slot], _DOUBT, 1 - _DOUBT)) if slot in given else model.prior
            )
            own.append(model.belief(prior, model.counts(board, slot)))
            matches.append(prior[model.states.findings > 0].sum())
        findings = np.array(
            [belief @ model.states.by_finding for model, belief in zip(models, own, strict=True)]
        )
        findings = findings.reshape(len(models), finding_count(board.question))
        weights = presumption(board.question, None if given else np.array(matches))
        return Beliefs(models, own, Scene(findings, weights))

    def conclude(self, board: Board) -> Conclusion:
        beliefs = self.beliefs(board)
        return conclusion(board, [model.states for model in beliefs.models], beliefs.own, beliefs.scene)

    def look(self, slot: int, look: int) -> int:
        """The action for one of a region model's looks."""
        splitter = look - len(self.briefing.operators)
        return self.briefing.apply(slot, look) if splitter < 0 else self.briefing.split(slot, splitter)

    def likeliest_split(self, board: Board, slot: int) -> int:
        """For a plan that hands a region over to pieces which it has yet to make."""
        model, first = self.region_model(board, slot), len(self.briefing.operators)
        belief = model.belief(model.prior, model.counts(board, slot)) * model.is_separable
        merits = np.array([belief @ table[:, 1] for table in model.likelihoods[first:]]) / model.costs[first:]
        return self.briefing.split(slot, int(np.lexsort((-merits, board.splits[slot]))[0]))


def conclusion(board: Board, states: list[States], own: list[Floats], scene: Scene) -> Conclusion:
    """The likeliest answer, from each region's states and its own belief over them."""
    question, slots, regions = board.question, board.regions, list(zip(states, own, strict=True))
    if question.answers == ("marks",):
        holds = np.array([belief[(each.findings > 0) & ~each.needs_split].sum() for each, belief in regions])
        answer, (marked, confidence) = "marks", _best_marks(scene, holds, question.form == "count")
    else:
        chances = right_answers(question) @ scene.summaries
        answer, confidence = question.answers[chances.argmax()], float(chances.max())
        marked = np.flatnonzero(scene.matches > 0.5).tolist()
    return Conclusion(
        answer,
        tuple(slots[index] for index in sorted(marked)),
        min(confidence, 1.0),
        dict(zip(slots, scene.matches.tolist(), strict=True)),
        {
            slot: each.by_content(belief * support[each.findings])
            for slot, (each, belief), support in zip(slots, regions, scene.support, strict=True)
        },
    )


def _best_marks(scene: Scene, holds: Floats, is_count: bool) -> tuple[list[int], float]:
    """The likeliest set of regions, or the likeliest number of them, and the chance that it is right."""
    lacks = scene.findings[:, 0]
    order = np.argsort(np.log(lacks + 1e-300) - np.log(holds + 1e-300), kind="stable")
    if is_count:
        chances = np.ones(1)
        for pair in zip(lacks, holds, strict=True):
            chances = np.convolve(chances, pair)
    else:
        chances = np.cumprod([1, *holds[order]]) * np.cumprod([1, *lacks[order][::-1]])[::-1]
    chances = chances * scene.weights[np.minimum(np.arange(len(chances)), 2)] / scene.total
    return order[: chances.argmax()].tolist(), float(chances.max())
