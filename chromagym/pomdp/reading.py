"""Reading Cassandra's file format, which SARSOP, ZMDP and pomdp-solve share."""

import dataclasses
import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from chromagym.arrays import Floats, Ints
from chromagym.pomdp.model import LARGEST_REWARD, SUM_TOLERANCE, Model, Table
from chromagym.pomdp.preamble import Axis, Statements, find_statements, read_preamble
from chromagym.pomdp.rules import ANY, Rules, row_entries
from chromagym.pomdp.words import COLON, Words, read_words

MOST_CELLS = 20_000_000  # In each of T, O and R, once wildcards are expanded.


def read(path: str | os.PathLike[str]) -> Model:
    """The model in a `.pomdp` or `.pomdp.gz` file. Costs become negative rewards."""
    words = read_words(Path(path))
    statements = find_statements(words)
    preamble = read_preamble(words, statements)
    actions, states, observations = preamble.actions, preamble.states, preamble.observations
    moves = _Entries(words, "T", (actions, states, states), preamble.start)
    sights = _Entries(words, "O", (actions, states, observations), preamble.start)
    gains = _Entries(words, "R", (actions, states, states, observations), preamble.start)
    move_rules, sight_rules, gain_rules = (entries.rules(statements) for entries in (moves, sights, gains))
    transitions, seen = moves.distributions(move_rules), sights.distributions(sight_rules)
    rewards = _expected_rewards(words, gain_rules, transitions, seen)
    blocks = [slice(first, first + len(states)) for first in range(0, rewards.size, len(states))]
    return Model.build(
        discount=preamble.discount,
        start=preamble.start,
        transitions=[transitions[block] for block in blocks],
        observations=[seen[block] for block in blocks],
        rewards=0.0 - rewards if preamble.is_cost else rewards,
        state_names=states.names,
        action_names=actions.names,
        observation_names=observations.names,
    )


@dataclasses.dataclass(frozen=True)
class _Entries:
    """The T, O or R statements. Each names its first few axes, then gives the numbers for the others."""

    words: Words
    keyword: str
    axes: tuple[Axis, ...]
    start: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    def rules(self, statements: Statements) -> Rules:
        begins, ends = statements.of(self.keyword)
        named = np.ones(len(begins), np.int64)
        for axis in range(1, len(self.axes)):
            named += (named == axis) & (self.words.codes[begins + 2 * axis - 1] == COLON)
        parts: list[Rules] = []
        for count in range(1, len(self.axes) + 1):
            parts += self._naming(count, begins[named == count], ends[named == count])
        return Rules.joined(parts)

    def distributions(self, rules: Rules) -> Table:
        """The table with a row for each action and state, each of which must sum to 1."""
        self._check_size(rules.sizes(), rules.positions)
        cells = rules.filled()
        values, positions = rules.at(cells)
        actions, states, columns = self.shape
        rows = cells[0] * states + cells[1]
        sums = np.bincount(rows, values, actions * states)
        for row in np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)[:1]:
            action, state = self.axes[0].names[row // states], self.axes[1].names[row % states]
            where = positions[rows == row].max() if row in rows else self.words.count
            cause = f"sum to {sums[row]:g}, not 1" if row in rows else "are missing from the file"
            raise self.words.error(
                where, f"the probabilities of '{self.keyword}: {action} : {state}' {cause}"
            )
        return sparse.csr_array((values, (rows, cells[2])), shape=(actions * states, columns))

    def _naming(self, count: int, begins: Ints, ends: Ints) -> Iterator[Rules]:
        """Rules for the statements that name `count` axes."""
        cells = np.full((len(self.axes), len(begins)), ANY)
        for axis in range(count):
            cells[axis] = self.axes[axis].indices(self.words, begins + 2 * axis)
        bodies, rest = begins + 2 * count - 1, self.shape[count:]
        if not rest:
            self._check_lengths(bodies, ends, 1)
            yield Rules(self.shape, cells, self._numbers(bodies), bodies)
            return
        # A row or a matrix clears what it covers, so that its zeros need no rules of their own.
        yield Rules(self.shape, cells, np.zeros(len(bodies)), bodies - 1)
        is_listed = np.ones(len(bodies), np.bool_)
        codes = self.words.codes[bodies]
        for code in np.unique(codes[np.isnan(self.words.numbers[codes]) & (ends == bodies + 1)]):
            is_listed &= codes != code
            yield self._shorthand(count, cells[:, codes == code], bodies[codes == code])
        self._check_lengths(bodies[is_listed], ends[is_listed], math.prod(rest))
        if is_listed.any():
            positions = np.add.outer(bodies[is_listed], np.arange(math.prod(rest)))
            values = self._numbers(positions.ravel()).reshape(positions.shape)
            owners, offsets = np.nonzero(values)
            cells = cells[:, is_listed][:, owners]
            cells[count:] = np.unravel_index(offsets, rest)
            yield Rules(self.shape, cells, values[owners, offsets], positions[owners, offsets])

    def _shorthand(self, count: int, cells: Ints, bodies: Ints) -> Rules:
        """Rules for statements that all give the same word in place of numbers."""
        word = self.words[bodies[0]].lower()
        if word == "uniform" and self.keyword != "R":
            return Rules(self.shape, cells, np.full(len(bodies), 1 / self.shape[2]), bodies)
        if word == "identity" and self.keyword != "R" and count == 1 and self.shape[1] == self.shape[2]:
            columns, values = np.arange(self.shape[2]), np.ones(self.shape[2])
        elif word == "reset" and self.keyword == "T":
            columns, values = np.flatnonzero(self.start), self.start[self.start > 0]
        else:
            wanted = math.prod(self.shape[count:])
            raise self.words.error(
                bodies[0], f"expected {wanted} numbers, not {self.words.quoted(bodies[0])}"
            )
        self._check_size(np.full(len(bodies), float(len(columns))), bodies)
        cells = np.repeat(cells, len(columns), axis=1)
        cells[1 if word == "identity" else 2 :] = np.tile(columns, len(bodies))
        return Rules(self.shape, cells, np.tile(values, len(bodies)), np.repeat(bodies, len(columns)))

    def _numbers(self, positions: Ints) -> Floats:
        values = self.words.values(positions)
        if self.keyword == "R":
            is_wrong, rule = np.abs(values) > LARGEST_REWARD, f"a reward must be within ±{LARGEST_REWARD:g}"
        else:
            is_wrong, rule = (values < 0) | (values > 1 + SUM_TOLERANCE), "a probability must be from 0 to 1"
        for position in positions[is_wrong][:1]:
            raise self.words.error(position, f"{rule}, not {self.words.quoted(position)}")
        return values

    def _check_lengths(self, bodies: Ints, ends: Ints, wanted: int) -> None:
        for index in np.flatnonzero(ends - bodies != wanted)[:1]:
            found = len(self.words.values(np.arange(bodies[index], ends[index])))
            cause = (
                f"this {self.keyword} entry needs {wanted:,} number{'s' * (wanted > 1)}, but has {found:,}"
            )
            raise self.words.error(bodies[index] - 1, cause)

    def _check_size(self, sizes: Floats, positions: Ints) -> None:
        if sizes.sum() > MOST_CELLS:
            order = np.argsort(positions, kind="stable")
            culprit = positions[order[np.argmax(np.cumsum(sizes[order]) > MOST_CELLS)]]
            cause = (
                f"this entry takes {self.keyword} past the limit of {MOST_CELLS:,} numbers other than zero"
            )
            raise self.words.error(culprit, cause)


def _expected_rewards(words: Words, rules: Rules, transitions: Table, observations: Table) -> Floats:
    """R(a, s): the mean over next states and observations, as far as any rule tells them apart."""
    actions, states = rules.shape[:2]
    pairs = np.arange(actions * states)
    cells = np.zeros((4, len(pairs)), np.int64)
    cells[:2] = np.divmod(pairs, states)
    weights = np.ones(len(pairs))
    for axis, table in ((2, transitions), (3, observations)):
        is_particular = (rules.cells[axis:] != ANY).any(axis=0)
        if not is_particular.any():
            break
        rows = cells[0] * states + cells[axis - 1]
        if np.diff(table.indptr)[rows].sum() > MOST_CELLS:
            cause = f"rewards that depend on the outcome take R past the limit of {MOST_CELLS:,} numbers"
            raise words.error(rules.positions[is_particular].min(), cause)
        owners, entries = row_entries(table.indptr, rows)
        cells, pairs, weights = cells[:, owners], pairs[owners], weights[owners] * table.data[entries]
        cells[axis] = table.indices[entries]
        weights /= table.sum(axis=1)[rows[owners]]
    means = np.bincount(pairs, weights * rules.at(cells)[0], actions * states).astype(np.float64)
    return np.clip(means, -LARGEST_REWARD, LARGEST_REWARD).reshape(actions, states)
