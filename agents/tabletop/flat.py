"""The baseline without a hierarchy: one POMDP over the joint states of all regions."""

import itertools
from typing import NamedTuple

import numpy as np

from chromagym.agents.tabletop.believing import Beliefs, BelievingAgent
from chromagym.agents.tabletop.lower import Effort, look_costs, pieces_reward, verdict_rewards
from chromagym.agents.tabletop.region import RegionModel
from chromagym.agents.tabletop.scene import Scene, right_answers, transitions
from chromagym.arrays import Ints
from chromagym.checks import InputError
from chromagym.pomdp.sensing import SensingPolicy, SensingProblem
from chromagym.world.board import Board

MAX_REGIONS = 3
"""A region has about 35 states. Four would have 1.5 million, and tables of over a gigabyte."""


class _Plan(NamedTuple):
    policy: SensingPolicy
    regions: list[int]
    """All that were on the board."""
    models: dict[int, RegionModel]
    """By slot, of those in the POMDP."""
    earlier: list[Ints]

    def counts(self, board: Board) -> list[Ints]:
        now = _counts(self.models, board)
        return [own - then for own, then in zip(now, self.earlier, strict=True)]


class FlatAgent(BelievingAgent):
    """One POMDP over the joint states of all regions, of which there may be three.

    It solves again after a split, and before it answers, since a search may have been cut short. Where
    splits take a scene past the cap, the POMDP covers the regions most in doubt.
    """

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._plan: _Plan | None = None

    def choose(self, board: Board) -> int | None:
        if (count := sum(not self.is_piece(slot) for slot in board.regions)) > MAX_REGIONS:
            raise InputError(
                f"flat plans for {MAX_REGIONS} regions at most, and this scene has {count}: "
                "its states multiply with each region. Use hippo, or fewer objects"
            )
        if not board.regions:
            return None
        plan = self._plan
        if plan is None or plan.regions != board.regions or self._decide(plan, board) is None:
            self._plan = plan = self._solve(board)
        return self._decide(plan, board)

    def _solve(self, board: Board) -> _Plan:
        beliefs = self.beliefs(board)
        doubts = [
            -(own * np.log(own + 1e-300)).sum() for own in beliefs.scene.findings * beliefs.scene.support
        ]
        chosen = sorted(np.argsort(doubts, kind="stable")[-MAX_REGIONS:].tolist())
        models = {board.regions[index]: beliefs.models[index] for index in chosen}
        policy = self.effort.solve(joint_problem(beliefs, chosen, self.effort))
        return _Plan(policy, board.regions, models, _counts(models, board))

    def _decide(self, plan: _Plan, board: Board) -> int | None:
        slots, counts = list(plan.models), plan.counts(board)
        choice = plan.policy.decide(counts)
        if choice < len(counts):
            index, look = divmod(choice, len(counts) // len(slots))
            return self.look(slots[index], look)
        return (
            self.likeliest_split(board, slots[index])
            if (index := choice - len(counts)) < len(slots)
            else None
        )


def _counts(models: dict[int, RegionModel], board: Board) -> list[Ints]:
    return [own for slot, model in models.items() for own in model.counts(board, slot)]


def joint_problem(beliefs: Beliefs, chosen: list[int], effort: Effort) -> SensingProblem:
    """It has each region's looks. An answer hands one region over to its pieces, or is final."""
    models, scene = [beliefs.models[index] for index in chosen], beliefs.scene
    grid = np.indices([len(model.prior) for model in models]).reshape(len(models), -1)
    parts = list(zip(models, grid, strict=True))
    summaries = Scene(np.delete(scene.findings, chosen, axis=0), scene.weights).ahead[-1:]
    for model in models:
        steps = transitions(model.states.finding_count)[model.states.findings]
        summaries = np.einsum("jm,smn->jsn", summaries, steps).reshape(-1, len(scene.weights))
    summaries = summaries * scene.weights
    prior = np.prod([beliefs.own[index][own] for index, own in zip(chosen, grid, strict=True)], axis=0)
    prior *= summaries.sum(axis=1)
    if (question := models[0].question).answers == ("marks",):
        by_region = [verdict_rewards(model, 1)[:, own] > 0 for model, own in parts]
        right = np.array([np.all(marking, axis=0) for marking in itertools.product(*by_region)])
    else:
        right = right_answers(question) @ summaries.T / summaries.sum(axis=1)
    return SensingProblem(
        prior / prior.sum(),
        tuple(table[own] for model, own in parts for table in model.likelihoods),
        np.vstack([look_costs(model, effort.stake)[:, own] for model, own in parts]),
        np.vstack(
            [*(pieces_reward(model, effort)[own] for model, own in parts), effort.stake * (2 * right - 1)]
        ),
    )
