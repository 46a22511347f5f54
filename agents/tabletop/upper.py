"""The upper POMDP: which region's policy to run next, or to answer.

Solving it over its 2^k states is out of reach past a few regions. But its state never changes, so it comes
apart into a small stopping problem for each region. It is solved again after every verdict.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chromagym.agents.tabletop.scene import Scene, transitions
from chromagym.arrays import Floats

_SWEEPS = 3
_TIE = 1e-9
"""Keeps rounding from running a policy that does not look."""


@dataclass(frozen=True, eq=False)
class UpperProblem:
    """For a question answered in words. Action u_i runs region i's policy, and observes its verdict."""

    scene: Scene
    verdicts: Floats
    """O, by region, true finding and verdict."""
    costs: Floats
    """By region and true finding. Infinite for a region whose policy may not run again."""
    rewards: Floats
    """By answer and summary."""


class UpperPlan(NamedTuple):
    region: int | None
    """The one to run now. None answers."""
    value: float
    """The expected return of following the plan to its end. Planning again can only add to it."""


class _Visit(NamedTuple):
    runs: bool
    moves: Floats
    """By true finding: the chance of going on to the next region, and then of giving each answer."""


def solve_upper(problem: UpperProblem) -> UpperPlan:
    """Visit the regions by falling chance of a match for the cost, and improve each visit in turn."""
    scene, rewards = problem.scene, problem.rewards
    beliefs = scene.findings * scene.support
    order = np.argsort(
        -beliefs[:, 1:].sum(axis=1) / ((beliefs * problem.costs).sum(axis=1) + 1e-9), kind="stable"
    )
    order = order[np.isfinite(problem.costs[order, 0])]
    now = float((rewards @ scene.summaries).max())
    if not len(order):
        return UpperPlan(None, now)
    closed = np.setdiff1d(np.arange(len(beliefs)), order)
    line = Scene(scene.findings[[*order, *closed]], scene.weights)
    verdicts, costs = problem.verdicts[order], problem.costs[order]
    # The first guess runs every region and goes on until something is found.
    visits = [_Visit(True, own[:, :1]) for own in verdicts]
    for _ in range(_SWEEPS):
        visits, value = _improve(visits, line, verdicts, costs, rewards)
    first = next((place for place, visit in enumerate(visits) if visit.runs or not visit.moves[0, 0]), None)
    if first is None or not visits[first].runs or value <= now + _TIE:
        return UpperPlan(None, now)
    return UpperPlan(int(order[first]), value)


def _improve(
    visits: list[_Visit], line: Scene, verdicts: Floats, costs: Floats, rewards: Floats
) -> tuple[list[_Visit], float]:
    """One sweep from the last visit to the first. All values are weighted by the chance of getting there."""
    steps = line.findings[:, :, None, None] * transitions(line.findings.shape[1])
    reached = [line.ahead[0]]
    for visit, step in zip(visits, steps, strict=False):
        reached.append(visit.moves[:, 0] @ (reached[-1] @ step))
    masses, answers = line.behind(line.weights), line.behind(rewards * line.weights)
    onward = answers[len(visits)][np.argmax(answers[len(visits)] @ reached[-1])]
    better, one_hot = [], np.eye(1 + len(rewards))
    for place in reversed(range(len(visits))):
        step = steps[place]
        gains = step @ np.vstack([onward, answers[place + 1]]).T  # By finding, summary and move.
        losses = costs[place][:, None] * (step @ masses[place + 1])
        worth = reached[place] @ gains
        blind, informed = worth.sum(axis=0), verdicts[place].T @ worth
        runs = (
            informed.max(axis=1).sum() - losses.sum(axis=0) @ reached[place] > blind.max() + _TIE * line.total
        )
        moves = (
            verdicts[place] @ one_hot[informed.argmax(axis=1)]
            if runs
            else one_hot[[blind.argmax()] * len(step)]
        )
        onward = ((gains @ moves[:, :, None])[..., 0] - runs * losses).sum(axis=0)
        better.append(_Visit(bool(runs), moves))
    return better[::-1], float(onward[0] / line.total)
