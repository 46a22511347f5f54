"""The episodes of a sweep, read from its store a few at a time."""

import contextlib
import json
import math
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from chromagym.scenarios.dotted import as_assignments
from chromagym.scenarios.running.run import replay_command
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping import database

WORST_FIRST = "episodes.success, episodes.quality, grid.position, seeds.position"
_PAGE = 500
_FROM = """
    FROM grid
    CROSS JOIN seeds ON seeds.plan = grid.plan
    CROSS JOIN episodes ON episodes.cell = grid.cell AND episodes.seed = seeds.seed
    CROSS JOIN cells ON cells.id = grid.cell
    WHERE grid.plan = :plan
"""
_SELECT = (
    f"SELECT grid.swept, cells.agent, episodes.seed, episodes.metrics, episodes.error, episodes.id {_FROM}"
)


@dataclass(frozen=True)
class Episode:
    """One cell played with one seed."""

    cell: dict[str, Any]
    """The swept keys' values, as typed."""
    agent: str
    seed: int
    metrics: dict[str, float]
    error: str | None = None
    """Why it could not be played. Then `success` is 0 and the other metrics are NaN."""
    row: int | None = field(default=None, compare=False, repr=False)


class Detail(NamedTuple):
    """The course of an episode. Only the worst few of each agent have frames."""

    timeline: dict[str, list[float]]
    events: list[tuple[float, str, str]]
    frames: list[tuple[float, bytes]]


@dataclass(frozen=True)
class Results:
    """One sweep, finished or not. It holds no episodes, and no file open."""

    scenario: Scenario
    version: str
    folder: Path
    source: str
    """The scenario's file or built-in name."""
    overrides: tuple[str, ...]
    """What `--set` changed in every cell, as KEY=VALUE."""
    plan: int

    @property
    def planned(self) -> int:
        return self.scenario.episode_count

    def count(self) -> tuple[int, int]:
        """How many episodes are finished, and how many of those ended in an error."""
        with self._reading() as store:
            query = f"SELECT count(*), count(episodes.error) {_FROM}"
            finished, errors = store.execute(query, {"plan": self.plan}).fetchone()
        return finished, errors

    def episodes(self) -> Iterator[Episode]:
        """The finished episodes, in the grid's order and then the seeds'."""
        seeds = len(self.scenario.seed_list)
        query = f"""{_SELECT} AND grid.position = :cell AND seeds.position BETWEEN :first AND :last
            ORDER BY seeds.position"""
        with self._reading() as store:
            for cell in range(self.planned // seeds):
                for first in range(0, seeds, _PAGE):  # Short reads, since a running sweep waits for each.
                    page = {"plan": self.plan, "cell": cell, "first": first, "last": first + _PAGE - 1}
                    yield from map(_episode, store.execute(query, page).fetchall())

    def worst(self, count: int, agent: str | None = None) -> list[Episode]:
        """Failures first, by rising mean IoU, or return if there is none. Errors are left out."""
        query = f"""{_SELECT} AND episodes.error IS NULL AND cells.agent = coalesce(:agent, cells.agent)
            ORDER BY {WORST_FIRST} LIMIT :count"""
        with self._reading() as store:
            rows = store.execute(query, {"plan": self.plan, "agent": agent, "count": count})
            return [_episode(row) for row in rows]

    def detail(self, episode: Episode) -> Detail:
        """The timeline, events and frames of one of these episodes. An error has none."""
        with self._reading() as store:
            query = "SELECT timeline, events FROM details WHERE episode = ?"
            timeline, events = store.execute(query, (episode.row,)).fetchone() or ("{}", "[]")
            query = "SELECT time_s, jpeg FROM frames WHERE episode = ? ORDER BY time_s"
            frames = store.execute(query, (episode.row,)).fetchall()
        return Detail(json.loads(timeline), [tuple(event) for event in json.loads(events)], frames)

    def replay(self, episode: Episode) -> str:
        """The shell command that plays exactly that episode."""
        return replay_command(self.source, [*self.overrides, *as_assignments(episode.cell)], episode.seed)

    def _reading(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return database.reading(self.folder)


def _episode(row: tuple[Any, ...]) -> Episode:
    swept, agent, seed, metrics, error, number = row
    values = {name: math.nan if value is None else value for name, value in json.loads(metrics).items()}
    return Episode(json.loads(swept), agent, int(seed), values, error, number)
