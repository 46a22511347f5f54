"""A POMDP with finitely many states, actions and observations."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from chromagym.arrays import Bools, Floats
from chromagym.checks import InputError

Table: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

SUM_TOLERANCE = 0.0101  # Admits 0.33 0.33 0.33.
LARGEST_REWARD = 1e15
# Rows this close to 1 are left alone, so that a model built from another's tables is the same model.
_ROUNDING = 1e-13
_NAME = re.compile(r"[^\s:#]+")


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """Make one with `Model.build` or `read`, which check it. Every row of probabilities sums to 1."""

    discount: float
    start: Floats  # (states,)
    transitions: tuple[Table, ...]  # By action: (state, next state). No zeros are stored.
    observations: tuple[Table, ...]  # By action: (next state, observation). No zeros are stored.
    rewards: Floats  # (actions, states): the expected reward, never a cost.
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    observation_names: tuple[str, ...]

    @classmethod
    def build(
        cls,
        *,
        discount: float,
        transitions: Iterable[Any],
        observations: Iterable[Any],
        rewards: ArrayLike,
        start: ArrayLike | None = None,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        observation_names: Sequence[str] | None = None,
    ) -> "Model":
        """From a dense or sparse matrix per action. By default the start is uniform and names are numbers."""
        if not 0 <= discount <= 1:
            raise InputError(f"The discount must be from 0 to 1, not {discount}")
        rewards = np.array(rewards, dtype=np.float64)
        if rewards.ndim != 2 or not rewards.size or not (np.abs(rewards) <= LARGEST_REWARD).all():
            raise InputError(f"rewards must be an (actions, states) array within ±{LARGEST_REWARD:g}")
        actions, states = rewards.shape
        moves = _tables("transitions", transitions, actions, states, states)
        sights = _tables("observations", observations, actions, states, None)
        belief = np.full(states, 1 / states) if start is None else np.asarray(start, dtype=np.float64)
        return cls(
            float(discount),
            _distributions("start", belief.reshape(1, -1), 1, states).toarray()[0],
            moves,
            sights,
            rewards,
            checked_names("state", state_names, states),
            checked_names("action", action_names, actions),
            checked_names("observation", observation_names, sights[0].shape[1]),
        )

    def terminal_states(self) -> Bools:
        """Which states no action leaves or earns anything in."""
        stays = [(table.diagonal() > 0) & (np.diff(table.indptr) == 1) for table in self.transitions]
        return np.asarray((np.array(stays) & (self.rewards == 0)).all(axis=0))

    def check_observation(self, observation: object) -> None:
        count = len(self.observation_names)
        if not isinstance(observation, int | np.integer) or not 0 <= int(observation) < count:
            raise InputError(f"An observation is an index from 0 to {count - 1}, not {observation!r:.60}")


def stacked(tables: Sequence[Table]) -> Table:
    """One table whose row `action * states + state` is that state's row for that action."""
    return sparse.csr_array(sparse.vstack(tables, format="csr"))


def checked_names(kind: str, names: Sequence[str] | None, count: int) -> tuple[str, ...]:
    """`count` different words that a file can hold, or numbers from 0 if there are no names."""
    if names is None:
        return tuple(map(str, range(count)))
    if len(names) != count:
        raise InputError(f"{len(names)} {kind} names were given for {count} {kind}s")
    seen = set()
    for name in names:
        if not isinstance(name, str) or name == "*" or not _NAME.fullmatch(name):
            raise InputError(f"The {kind} name {name!r:.60} must be one word without ':' or '#', and not '*'")
        if name in seen:
            raise InputError(f"The {kind} name {name!r:.60} is used twice")
        seen.add(name)
    return tuple(names)


def _tables(
    what: str, given: Iterable[Any], actions: int, rows: int, columns: int | None
) -> tuple[Table, ...]:
    tables = []
    for action, matrix in enumerate(given):
        tables.append(_distributions(f"{what}[{action}]", matrix, rows, columns))
        columns = tables[0].shape[1]
    if len(tables) != actions:
        raise InputError(f"{what} has {len(tables)} actions, but rewards has {actions}")
    return tuple(tables)


def _distributions(what: str, matrix: Any, rows: int, columns: int | None) -> Table:
    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != rows or columns not in (None, shape[1]):
        raise InputError(f"{what} must have the shape ({rows}, {columns or 'observations'}), not {shape}")
    source: Any = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    table: Table = sparse.csr_array(source).astype(np.float64)
    table.sum_duplicates()
    table.eliminate_zeros()
    if not (table.data > 0).all():
        raise InputError(f"{what} holds a probability that is negative or not a number")
    sums: Floats = table.sum(axis=1)
    errors = np.abs(sums - 1)
    if errors.max() > SUM_TOLERANCE:
        raise InputError(f"Row {errors.argmax()} of {what} sums to {sums[errors.argmax()]:g}, not 1")
    table.data /= np.repeat(np.where(errors > _ROUNDING, sums, 1.0), np.diff(table.indptr))
    return table
