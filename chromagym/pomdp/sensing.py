"""The fast solver for models whose state never changes until an answer ends the episode (section 4.2)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromagym.arrays import Floats
from chromagym.checks import InputError
from chromagym.pomdp.sensing_kernels import MAX_LOOKS
from chromagym.pomdp.sensing_plan import Plan, tally
from chromagym.pomdp.sensing_problem import (
    Counts,
    Reduction,
    SensingProblem,
    posterior,
    random_keys,
    reduce,
    sum_rows,
)
from chromagym.pomdp.sensing_search import search

__all__ = ["Profile", "SensingPolicy", "SensingProblem", "solve_sensing"]

_KEY_MASK = 2**64 - 1
_DETOUR_NODES = 400


class Profile(NamedTuple):
    """What a policy does in each true state."""

    answers: Floats
    """(S, A): the probability of each answer."""
    costs: Floats
    """(S,): the expected sum of the costs of its looks, not discounted."""


@dataclass(frozen=True, eq=False)
class SensingPolicy:
    """A policy whose expected return is at least `lower`. No policy's exceeds `upper`."""

    problem: SensingProblem
    _reduction: Reduction = field(repr=False)
    _plan: Plan = field(repr=False)

    @property
    def lower(self) -> float:
        return float(self.problem.perfect_return - self._plan.ceiling)

    @property
    def upper(self) -> float:
        return float(self.problem.perfect_return - self._plan.floor)

    @property
    def nodes(self) -> int:
        """How many sets of counts were searched."""
        return int(self._plan.searched)

    def decide(self, counts: Counts) -> int:
        """What to do after these outcomes: k < K looks with operator k, and K + a gives answer a.

        Counts that the policy itself never reaches get a short search of their own, which is remembered.
        """
        flat = self.problem.flatten(counts)
        key = sum(map(mul, flat, self._steps)) & _KEY_MASK
        if key not in self._actions:
            self._actions[key] = self._detour(flat)
        return self._full_actions[self._actions[key]]

    def profile(self) -> Profile:
        """Exactly what `decide` does from no counts.

        In a state with prior 0, an outcome that the prior rules out counts as the best answer without a look.
        """
        problem, (core, operators, outcomes) = self.problem, self._reduction
        likelihood = sum_rows(problem.outcome_rows, outcomes, len(core.likelihood) + 1)
        uses = tally(self._plan, likelihood, len(self._full_actions))
        answers = uses[len(operators) :].T
        answers[:, np.argmax(problem.answers @ problem.prior)] += np.maximum(1 - answers.sum(axis=1), 0)
        return Profile(answers, (uses[: len(operators)] * problem.state_costs[operators]).sum(axis=0))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The policy as plain arrays, without its problem."""
        return {name: np.asarray(value) for name, value in self._plan._asdict().items()}

    @classmethod
    def from_arrays(cls, problem: SensingProblem, arrays: Mapping[str, NDArray[Any]]) -> "SensingPolicy":
        """The policy that `to_arrays` described, given the problem that it was solved for."""
        return cls(problem, reduce(problem), Plan._make(arrays[name][()] for name in Plan._fields))

    def _detour(self, flat: list[int]) -> int:
        core, _, outcomes = self._reduction
        counts = np.bincount(outcomes + 1, flat, len(core.likelihood) + 1)[1:]
        belief = posterior(core.prior, core.likelihood, counts)
        if counts.sum() >= MAX_LOOKS:
            return len(core.costs) + int(np.argmin(core.losses @ belief))
        return int(
            search(core._replace(prior=belief), 1e-3 * core.losses.max(), math.inf, _DETOUR_NODES).actions[0]
        )

    @cached_property
    def _steps(self) -> list[int]:
        steps = [*random_keys(len(self._reduction.core.likelihood)).tolist(), 0]
        return [steps[outcome] for outcome in self._reduction.outcomes]

    @cached_property
    def _actions(self) -> dict[int, int]:
        return dict(zip(self._plan.keys.view(np.uint64).tolist(), self._plan.actions.tolist(), strict=True))

    @cached_property
    def _full_actions(self) -> list[int]:
        first = len(self.problem.likelihoods)
        return [*self._reduction.operators, *range(first, first + len(self.problem.answers))]

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave the caches behind."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def solve_sensing(
    problem: SensingProblem, gap: float = 0.1, timeout_s: float | None = None, max_nodes: int = 2_000_000
) -> SensingPolicy:
    """Search until the bounds are within `gap`, or the time or the nodes run out.

    Without `timeout_s` the result never depends on the clock.
    """
    seconds = math.inf if timeout_s is None else timeout_s
    if not (gap >= 0 and seconds >= 0 and max_nodes >= 1):
        raise InputError(
            f"Need gap and timeout_s of 0 or more and max_nodes of 1 or more, not {gap, timeout_s, max_nodes}"
        )
    reduction = reduce(problem)
    plan = search(reduction.core, gap, seconds, int(max_nodes))
    return SensingPolicy(problem, reduction, plan)
