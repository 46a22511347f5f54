"""The lower POMDP: how to process one region."""

import functools
from dataclasses import dataclass

import numpy as np

from chromagym.agents.tabletop.region import RegionModel
from chromagym.arrays import Floats
from chromagym.pomdp.sensing import SensingPolicy, SensingProblem, solve_sensing

_PIECE_MATCH = 0.2
_MATCH_LEVELS = np.array([0.05, 0.2, 0.5, 0.8, 0.95])


@dataclass(frozen=True)
class Effort:
    """What a verdict earns or loses (100 α), and how hard the solver tries."""

    stake: float
    gap: float
    max_nodes: int

    def solve(self, problem: SensingProblem) -> SensingPolicy:
        return solve_sensing(problem, self.gap, max_nodes=self.max_nodes)


@dataclass(frozen=True)
class LowerPolicy:
    """A region's policy, and one run of it as the upper level sees it. Rows are the region's true states."""

    policy: SensingPolicy
    verdicts: Floats
    """The chance of each finding, from the region or else from its pieces: the upper level's O."""
    costs: Floats
    """Of a run, with the work on any pieces."""
    returns: Floats
    """Of a run whose verdict is taken for the answer."""


def rounded_match(match: float) -> float:
    """The nearest of the few chances of a match that policies are solved for."""
    return float(_MATCH_LEVELS[np.abs(_MATCH_LEVELS - match).argmin()])


def verdict_rewards(model: RegionModel, stake: float) -> Floats:
    """Eq. 11, by finding given and true state."""
    states = model.states
    return np.where((states.by_finding.T > 0) & ~states.needs_split, stake, -stake)


def pieces_reward(model: RegionModel, effort: Effort) -> Floats:
    """By state, the reward for handing a region over to its pieces. Each loses what a typical one does."""
    piece = lower_policy(model.piece, effort, _PIECE_MATCH, may_split=False)
    losses = _over_pieces(model, piece, effort.stake - piece.returns)
    return np.where(model.is_separable, np.maximum(effort.stake - losses, -effort.stake), -effort.stake)


def _over_pieces(model: RegionModel, piece: LowerPolicy, amounts: Floats) -> Floats:
    """By state, the sum over its pieces: one has the region's finding, and the others no match."""
    means = by_finding(model.piece, piece.policy.problem.prior, amounts)
    return np.asarray(means[model.states.findings] + (model.crowd - 1) * means[0])


def look_costs(model: RegionModel, stake: float) -> Floats:
    """By look and state. Cutting up one object that is to be counted spoils the answer."""
    costs = np.outer(model.costs, np.ones(len(model.prior)))
    if model.question.form == "count":
        is_counted = (model.states.findings > 0) & ~model.states.is_multiple
        for look in range(len(model.statistics.operators), len(costs)):
            costs[look] += 2 * stake * is_counted * model.likelihoods[look][:, 1]
    return costs


def lower_problem(model: RegionModel, effort: Effort, match: float, may_split: bool = True) -> SensingProblem:
    """Its answers are the findings and then, if it may split, the handing over to the pieces."""
    prior = model.prior_with(match)
    costs, answers = look_costs(model, effort.stake), verdict_rewards(model, effort.stake)
    if may_split:
        return SensingProblem(
            prior, model.likelihoods, costs, np.vstack([answers, pieces_reward(model, effort)])
        )
    operators = len(model.statistics.operators)
    return SensingProblem(prior, model.likelihoods[:operators], costs[:operators], answers)


@functools.lru_cache(4096)
def lower_policy(model: RegionModel, effort: Effort, match: float, may_split: bool = True) -> LowerPolicy:
    """Solve a region's POMDP, and walk its policy tree for the upper level's observations and costs."""
    policy = effort.solve(lower_problem(model, effort, match, may_split))
    answers, costs = policy.profile()
    returns = (answers * policy.problem.answers.T).sum(axis=1) - costs
    if not may_split:
        return LowerPolicy(policy, answers, costs, returns)
    piece = lower_policy(model.piece, effort, _PIECE_MATCH, may_split=False)
    weights = piece.policy.problem.prior
    confusion = by_finding(model.piece, weights, piece.verdicts)[model.states.findings]
    verdicts, handed_over = answers[:, :-1], answers[:, -1]
    return LowerPolicy(
        policy,
        verdicts + handed_over[:, None] * confusion,
        costs + handed_over * _over_pieces(model, piece, piece.costs),
        returns,
    )


def by_finding(model: RegionModel, belief: Floats, table: Floats) -> Floats:
    """A table by state made one by finding: the mean under the belief, over the states with that finding."""
    weights = model.states.by_finding.T * (belief + 1e-300)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ table)
