"""Tables given by rules with wildcards, in which the last rule that covers a cell decides it."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from chromagym.arrays import Bools, Floats, Ints

ANY = -1


@dataclasses.dataclass(frozen=True)
class Rules:
    shape: tuple[int, ...]
    cells: Ints  # (axes, rules): an index or ANY.
    values: Floats
    positions: Ints  # Where each rule stands in the file. No two are the same unless their cells are apart.

    @classmethod
    def joined(cls, parts: Sequence["Rules"]) -> "Rules":
        return cls(
            parts[0].shape,
            np.concatenate([part.cells for part in parts], axis=1),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.positions for part in parts]),
        )

    def sizes(self) -> Floats:
        """How many cells each rule fills with something other than zero."""
        spans = np.where(self.cells == ANY, np.array(self.shape, dtype=np.float64)[:, None], 1.0)
        return np.asarray(spans.prod(axis=0) * (self.values != 0))

    def filled(self) -> Ints:
        """(axes, cells), in order: every cell that some rule fills with something other than zero."""
        found: list[Ints] = [np.empty(0, np.int64)]
        for is_given, rules in self._patterns():
            keys = self._keys(self.cells[:, rules[self.values[rules] != 0]], is_given)
            for axis in np.flatnonzero(~is_given):
                if keys.size:
                    keys = np.add.outer(keys, np.arange(self.shape[axis]) * self._strides()[axis]).ravel()
            found.append(keys)
        return np.array(np.unravel_index(distinct(np.concatenate(found)), self.shape))

    def at(self, cells: Ints) -> tuple[Floats, Ints]:
        """Each cell's value and the position of the rule that gave it; 0 and -1 where there is none."""
        values, positions = np.zeros(cells.shape[1]), np.full(cells.shape[1], -1)
        for is_given, rules in self._patterns():
            keys = self._keys(self.cells[:, rules], is_given)
            order = np.lexsort((self.positions[rules], keys))
            keys, rules, wanted = keys[order], rules[order], self._keys(cells, is_given)
            last = np.searchsorted(keys, wanted, side="right") - 1
            wins = (keys[last] == wanted) & (self.positions[rules[last]] > positions)
            winners = rules[last[wins]]
            values[wins], positions[wins] = self.values[winners], self.positions[winners]
        return values, positions

    def _patterns(self) -> Iterator[tuple[Bools, Ints]]:
        """The rules, grouped by which of their axes are given."""
        bits = 1 << np.arange(len(self.shape))
        patterns = bits @ (self.cells != ANY)
        for pattern in np.flatnonzero(np.bincount(patterns)):
            yield (pattern & bits) > 0, np.flatnonzero(patterns == pattern)

    def _strides(self) -> Ints:
        return np.cumprod((1, *self.shape[:0:-1]))[::-1]

    def _keys(self, cells: Ints, is_given: Bools) -> Ints:
        return np.asarray((self._strides() * is_given) @ cells)


def distinct(keys: Ints) -> Ints:
    """As `np.unique` for keys from 0 up, and several times faster on nearly sorted ones."""
    keys = np.sort(keys)
    return np.asarray(keys[np.diff(keys, prepend=-1) != 0])


def row_entries(row_starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """For every stored entry in these rows of a sparse table: its row's place in `rows`, and its index."""
    counts = row_starts[rows + 1] - row_starts[rows]
    owners = np.repeat(np.arange(len(rows)), counts)
    return owners, np.arange(len(owners)) + (row_starts[rows] - np.cumsum(counts) + counts)[owners]
