"""Sets of states, one of which holds the support of each reachable belief.

Much of a state is often known for sure, such as the robot's cell in RockSample. A belief or a value vector is
then a short dense row over its sector. The sectors are found from the model, which need not declare them.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Ints
from chromagym.pomdp.model import Table
from chromagym.pomdp.rules import distinct, row_entries

_MOST_SECTORS = 2_000
_MOST_ENTRIES = 20_000_000  # Of edges, and of actions at sectors' states.
_SLACK = 32  # A set of n states may share a sector of up to 2n + _SLACK.


class Sectors(NamedTuple):
    """Each `*_starts` cuts the arrays below it into rows. Sector 0 holds the start belief."""

    state_starts: Ints  # By sector.
    states: Ints
    edge_starts: Ints  # By sector * actions + action. An edge is an observation that may follow.
    edge_targets: Ints  # The sector that it leads to.
    entry_starts: Ints  # By edge. An entry is a next state that may give the observation.
    entry_states: Ints
    entry_places: Ints  # Its place in the target sector.
    entry_chances: Floats


def find_sectors(start: Floats, transitions: Table, observations: Table, deadline: float) -> Sectors:
    """From the stacked tables. With too many sectors, or at the deadline, there is one of all states."""
    found = _closure(np.flatnonzero(start), transitions, observations, deadline)
    return found or _one_sector(len(start), observations)


def _closure(first: Ints, transitions: Table, observations: Table, deadline: float) -> Sectors | None:
    states, kinds = transitions.shape[1], observations.shape[1]
    offsets = np.arange(0, transitions.shape[0], states)
    cover = _Cover(first)
    edge_counts, targets, entry_counts, entry_states, places, chances = [], [], [], [], [], []
    entry_total = 0
    for sector in cover.sectors:  # Grows as it is walked.
        owners, moves = row_entries(transitions.indptr, np.add.outer(offsets, sector).ravel())
        reached = distinct(offsets[owners // len(sector)] + transitions.indices[moves])
        keys, next_states, weights, starts = _edges(reached, states, observations)
        entry_total += len(weights) + len(offsets) * len(sector)
        for support in _rows(next_states, starts):
            if (
                len(cover.sectors) > _MOST_SECTORS
                or entry_total > _MOST_ENTRIES
                or time.monotonic() > deadline
            ):
                return None
            target, target_places = cover.place(support)
            targets.append(target)
            places.append(target_places)
        edge_counts.append(np.bincount(keys // kinds, minlength=len(offsets)))
        entry_counts.append(np.diff(starts))
        entry_states.append(next_states)
        chances.append(weights)
    return Sectors(
        _starts(np.array([len(sector) for sector in cover.sectors])),
        _indices(np.concatenate(cover.sectors)),
        _starts(np.concatenate(edge_counts)),
        np.array(targets, np.int64),
        _starts(np.concatenate(entry_counts)),
        _indices(np.concatenate(entry_states)),
        _indices(np.concatenate(places)),
        np.concatenate(chances),
    )


def _one_sector(states: int, observations: Table) -> Sectors:
    keys, next_states, weights, starts = _edges(np.arange(observations.shape[0]), states, observations)
    return Sectors(
        np.array([0, states]),
        _indices(np.arange(states)),
        _starts(np.bincount(keys // observations.shape[1])),
        np.zeros(len(keys), np.int64),
        starts,
        _indices(next_states),
        _indices(next_states),
        weights,
    )


def _edges(rows: Ints, states: int, observations: Table) -> tuple[Ints, Ints, Floats, Ints]:
    """These rows' entries, grouped by action and observation: group keys, states, chances, group starts."""
    owners, entries = row_entries(observations.indptr, rows)
    actions, next_states = np.divmod(rows[owners], states)
    keys = actions * observations.shape[1] + observations.indices[entries]
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
    return keys[order[starts[:-1]]], next_states[order], observations.data[entries[order]], starts


class _Cover:
    def __init__(self, first: Ints) -> None:
        self.sectors: list[Ints] = []
        self._holding: dict[int, list[int]] = {}
        self._placed: dict[bytes, tuple[int, Ints]] = {}
        self.place(first)

    def place(self, support: Ints) -> tuple[int, Ints]:
        """The sector for these sorted states, a new one if need be, and their places in it."""
        key = support.tobytes()
        if key not in self._placed:
            self._placed[key] = self._find(support) or self._add(support)
        return self._placed[key]

    def _find(self, support: Ints) -> tuple[int, Ints] | None:
        for index in self._holding.get(int(support[0]), ()):
            sector = self.sectors[index]
            if len(support) <= len(sector) <= 2 * len(support) + _SLACK:
                places = np.searchsorted(sector, support)
                if places[-1] < len(sector) and (sector[places] == support).all():
                    return index, places
        return None

    def _add(self, support: Ints) -> tuple[int, Ints]:
        for state in support.tolist():
            self._holding.setdefault(state, []).append(len(self.sectors))
        self.sectors.append(support)
        return len(self.sectors) - 1, np.arange(len(support))


def _rows(values: Ints, starts: Ints) -> Iterator[Ints]:
    return (values[begin:end] for begin, end in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True))


def _starts(counts: Ints) -> Ints:
    return np.concatenate(([0], np.cumsum(counts)))


def _indices(values: Ints) -> Ints:
    """Unsigned, so that compiled code need not test for an index from the end."""
    return values.astype(np.uint32)
