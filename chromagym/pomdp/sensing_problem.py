"""Problems that only sense and then answer, and their reduction to what can change a decision."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from chromagym.arrays import Floats, Ints
from chromagym.checks import InputError

Counts: TypeAlias = Sequence[Sequence[int] | Ints] | Ints
"""For each operator, how often each of its outcomes was seen."""

_DIGITS = 12  # Probabilities that agree to this many decimals are the same.


@dataclass(frozen=True, eq=False)
class SensingProblem:
    """A hidden state that never changes, operators that look at it, and answers that end the episode."""

    prior: Floats
    """(S,) probability of each state."""
    likelihoods: tuple[Floats, ...]
    """For each of K operators, (S, outcomes): the probability of each outcome in each state."""
    costs: Floats
    """(K,) or (K, S): what one look costs."""
    answers: Floats
    """(A, S): the reward for each answer in each state."""
    discount: float = 1.0

    def __post_init__(self) -> None:
        prior = _distributions("prior", self.prior, 1)
        states, operators = len(prior), len(self.likelihoods)
        tables = tuple(_distributions(f"likelihoods[{k}]", one, 2) for k, one in enumerate(self.likelihoods))
        costs, answers = _numbers("costs", self.costs), _numbers("answers", self.answers)
        if any(len(table) != states for table in tables):
            raise InputError(f"Each of likelihoods needs one row for each of the {states} states")
        if costs.shape not in ((operators,), (operators, states)):
            raise InputError(f"costs needs shape ({operators},) or {operators, states}, not {costs.shape}")
        if answers.shape[1:] != (states,) or not len(answers):
            raise InputError(f"answers needs shape (1 or more, {states}), not {answers.shape}")
        if not 0 <= self.discount <= 1:
            raise InputError(f"discount must be from 0 to 1, not {self.discount}")
        for name, value in {
            "prior": prior,
            "likelihoods": tables,
            "costs": costs,
            "answers": answers,
        }.items():
            object.__setattr__(self, name, value)
        if (self.look_regrets < 0).any():
            raise InputError("costs, with what the discount takes from the best answer, must not be negative")

    @property
    def state_costs(self) -> Floats:
        """(K, S) cost of a look."""
        costs = self.costs if self.costs.ndim == 2 else self.costs[:, None]
        return costs + np.zeros(len(self.prior))

    @property
    def look_regrets(self) -> Floats:
        """(K, S): what a look loses against the best answer given at once, by its cost and by the delay."""
        return np.asarray(self.state_costs + (1 - self.discount) * self.answers.max(axis=0))

    @property
    def outcome_rows(self) -> Floats:
        """(Z, S) likelihood of the outcomes of all operators."""
        return np.vstack([np.empty((0, len(self.prior))), *(table.T for table in self.likelihoods)])

    @property
    def perfect_return(self) -> float:
        """The expected return if the state were known for free."""
        return float(self.answers.max(axis=0) @ self.prior)

    def flatten(self, counts: Counts) -> list[int]:
        """The counts of all operators in one list."""
        widths = [table.shape[1] for table in self.likelihoods]
        try:
            flat = [int(count) for row in counts for count in row]
        except (TypeError, ValueError):
            flat = [-1]
        if min(flat, default=0) < 0 or [len(row) for row in counts] != widths:
            raise InputError(f"counts needs rows of {widths} whole numbers, none of them negative")
        return flat

    def belief(self, counts: Counts) -> Floats:
        """(S,) probability of each state after these outcomes (eq. 12)."""
        return posterior(self.prior, self.outcome_rows, np.array(self.flatten(counts)))

    def after(self, counts: Counts) -> "SensingProblem":
        """The problem that is left after these outcomes."""
        return replace(self, prior=self.belief(counts))


class Core(NamedTuple):
    """A problem in terms of regret: what is lost against knowing the state for free.

    States with the same best answer are next to each other.
    """

    prior: Floats  # (S,)
    likelihood: Floats  # (Z, S): the outcomes of all operators
    offsets: Ints  # (K + 1,): where each operator's outcomes start
    costs: Floats  # (K, S)
    losses: Floats  # (A, S)
    discount: float


class Reduction(NamedTuple):
    """A core, and how the full problem maps to it."""

    core: Core
    operators: list[int]  # The full problem's index of each operator that was kept.
    outcomes: Ints  # The core's index of each of the full problem's outcomes; -1 if it says nothing.


def reduce(problem: SensingProblem) -> Reduction:
    """Drop the operators, and merge the states and outcomes, that make no difference to the value."""
    possible = problem.prior > 0
    prior, costs = problem.prior[possible], problem.look_regrets[:, possible]
    losses = (problem.answers.max(axis=0) - problem.answers)[:, possible]
    tables = [table[possible] for table in problem.likelihoods]
    looks = [_row_keys(table.round(_DIGITS)) for table in tables]
    # A state's key sums up all that tells it from another, with a different factor for each operator.
    parts = [own * factor for own, factor in zip(looks, random_keys(len(looks)) | 1, strict=True)]
    keys, kept = _row_keys(np.vstack([losses, costs]).T) + sum(parts), list(range(len(tables)))
    for k in reversed(range(len(tables))):
        if _independent(prior, looks[k], keys - parts[k]):
            keys -= parts[k]
            kept.remove(k)
    merged = _classes(keys)
    members = np.unique(merged, return_index=True)[1]
    members = members[np.argsort(losses[:, members].argmin(axis=0), kind="stable")]

    outcomes = [np.full(table.shape[1], -1) for table in tables]
    rows, offsets = [np.empty((0, len(members)))], [0]
    for k in kept:
        columns = tables[k][members].T
        totals = columns.sum(axis=1)
        seen = totals > 0
        alike = _classes(_row_keys((columns[seen] / totals[seen, None]).round(_DIGITS)))
        outcomes[k][seen] = offsets[-1] + alike
        rows.append(sum_rows(columns[seen], alike, int(alike.max()) + 1))
        offsets.append(offsets[-1] + len(rows[-1]))
    core = Core(
        np.bincount(merged, prior)[merged[members]].astype(np.float64),
        np.vstack(rows),
        np.array(offsets),
        np.ascontiguousarray(costs[kept][:, members]),
        np.ascontiguousarray(losses[:, members]),
        float(problem.discount),
    )
    return Reduction(core, kept, np.concatenate([np.empty(0, int), *outcomes]))


def posterior(prior: Floats, likelihood: Floats, counts: Ints) -> Floats:
    """Bayes' rule for (Z, S) likelihoods. Counts that no state explains go to those that come nearest."""
    logs = counts @ _log(likelihood) + _log(prior)
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())


def _log(probabilities: Floats) -> Floats:
    """A logarithm that stays finite at 0, so that it can be multiplied by a count of 0."""
    return np.log(probabilities, out=np.full(probabilities.shape, -1e6), where=probabilities > 0)


def sum_rows(rows: Floats, places: Ints, count: int) -> Floats:
    """`count` rows, to which each of `rows` is added at its place."""
    sums = np.zeros((count, rows.shape[1]))
    for row, place in zip(rows, places.tolist(), strict=True):
        sums[place] += row
    return sums


@functools.lru_cache(64)
def random_keys(count: int) -> Ints:
    """Fixed random 64-bit numbers. Sums of them name sets, with a negligible chance of a clash."""
    return np.random.PCG64(0).random_raw(count).view(np.int64)


def _row_keys(rows: Floats) -> Ints:
    """Equal 64-bit numbers for equal rows."""
    mixed = rows.view(np.int64)
    for _ in range(2):  # Round numbers differ only in their high bits, which products do not spread.
        mixed = (mixed ^ (mixed >> 29)) * (random_keys(rows.shape[1]) | 1)
    return np.asarray((mixed ^ (mixed >> 29)).sum(axis=1))


def _classes(keys: Ints) -> Ints:
    """Equal numbers for equal keys, counted from 0 in order of appearance."""
    _, firsts, classes = np.unique(keys, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[classes]


def _independent(prior: Floats, keys: Ints, other_keys: Ints) -> bool:
    """Whether a state's key of one kind says nothing about its other."""
    first, second = (np.unique(own, return_inverse=True)[1] for own in (keys, other_keys))
    height, width = int(first.max()) + 1, int(second.max()) + 1
    if height * width > len(prior):
        return False
    joint = np.bincount(first * width + second, prior, height * width).reshape(height, width)
    return bool(np.abs(joint - np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum() < 1e-10)


def _numbers(name: str, given: ArrayLike) -> Floats:
    try:
        array = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite")
    return array


def _distributions(name: str, given: ArrayLike, dimensions: int) -> Floats:
    array = _numbers(name, given)
    if array.ndim != dimensions or not array.size:
        raise InputError(f"{name} needs {dimensions} dimensions, none of them empty, not {array.shape}")
    totals = array.sum(axis=-1, keepdims=True)
    if array.min() < 0 or np.abs(totals - 1).max() > 1e-4:
        raise InputError(f"{name} must hold probabilities that sum to 1")
    return np.asarray(array / totals)
