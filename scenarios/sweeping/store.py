"""Keeping each episode as it finishes, so that none is lost, played twice or mixed with another's."""

import contextlib
import importlib.metadata
import json
import math
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from chromagym.checks import InputError
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import METRICS, Outcome
from chromagym.scenarios.sweeping import database
from chromagym.scenarios.sweeping.plan import Plan, digest
from chromagym.scenarios.sweeping.results import WORST_FIRST, Results
from chromagym.validation import parse

FILMED_EPISODES = 12
"""How many of each agent's worst episodes keep their frames."""


def read_results(folder: str | Path) -> Results:
    """The latest sweep in that folder, finished or not."""
    folder = Path(folder)
    with database.reading(folder) as store:
        query = "SELECT id, scenario, source, overrides, version FROM plans ORDER BY turn DESC"
        if (row := store.execute(query).fetchone()) is None:
            raise InputError(f"{folder} holds no sweep yet")
    plan, document, source, overrides, version = row
    scenario = parse(Scenario, json.loads(document), str(folder / database.STORE))
    return Results(scenario, version, folder, json.loads(source), tuple(json.loads(overrides)), plan)


class Store:
    """Adds a plan's episodes to a folder. The plan becomes the one that `read_results` gives."""

    def __init__(self, connection: sqlite3.Connection, folder: Path, plan: Plan) -> None:
        self._sql, self._folder = connection, folder
        version = importlib.metadata.version("chromagym")
        with self._transaction():
            self._plan = self._register(plan, version)
        self.results = Results(plan.scenario, version, folder, plan.source, plan.overrides, self._plan)

    def forget_errors(self) -> None:
        """Make the plan's episodes that ended in an error due again."""
        with self._transaction():
            self._sql.execute(
                """DELETE FROM episodes WHERE error IS NOT NULL AND EXISTS (
                    SELECT 1 FROM grid, seeds WHERE grid.plan = :plan AND grid.cell = episodes.cell
                    AND seeds.plan = :plan AND seeds.seed = episodes.seed)""",
                {"plan": self._plan},
            )

    def missing_seeds(self, position: int) -> Iterator[int]:
        """The seeds that the cell at that place in the grid has yet to play."""
        cell = self._cell(position)
        for seed in self.results.scenario.seed_list:
            with database.explained(self._folder):
                query = "SELECT 1 FROM episodes WHERE cell = ? AND seed = ?"
                is_stored = self._sql.execute(query, (cell, str(seed))).fetchall()
            if not is_stored:
                yield seed

    def add_error(self, position: int, seed: int, cause: str) -> None:
        text = cause.encode(errors="backslashreplace").decode()
        self._add(position, seed, dict.fromkeys(METRICS, math.nan) | {"success": 0.0}, text)

    def add(self, position: int, seed: int, outcome: Outcome) -> None:
        if (episode := self._add(position, seed, outcome.metrics, None)) is None:
            return
        with database.explained(self._folder):
            detail = episode, json.dumps(outcome.timeline), json.dumps(outcome.events)
            self._sql.execute("INSERT INTO details VALUES (?, ?, ?)", detail)
            frames = [(episode, time_s, jpeg) for time_s, jpeg in outcome.frames]
            self._sql.executemany("INSERT INTO frames VALUES (?, ?, ?)", frames)
            self._sql.execute(
                f"""DELETE FROM frames WHERE episode IN (
                    SELECT episodes.id FROM (SELECT DISTINCT episode FROM frames) AS filmed
                    CROSS JOIN episodes ON episodes.id = filmed.episode
                    CROSS JOIN cells ON cells.id = episodes.cell
                    CROSS JOIN grid ON grid.plan = :plan AND grid.cell = episodes.cell
                    CROSS JOIN seeds ON seeds.plan = :plan AND seeds.seed = episodes.seed
                    WHERE cells.agent = (SELECT agent FROM cells WHERE id = :cell)
                    ORDER BY {WORST_FIRST} LIMIT -1 OFFSET {FILMED_EPISODES})""",
                {"plan": self._plan, "cell": self._cell(position)},
            )

    def commit(self) -> None:
        """Put what was added on the disk: all of it, or none."""
        with database.explained(self._folder):
            self._sql.commit()

    def roll_back(self) -> None:
        """Drop what an interruption left half added."""
        with database.explained(self._folder):
            self._sql.rollback()

    def _add(self, position: int, seed: int, metrics: dict[str, float], error: str | None) -> int | None:
        """The new row's number; None if a cell with the very same settings has stored it already."""
        known = {name: None if math.isnan(value) else value for name, value in metrics.items()}
        quality = known.get("return") if known.get("mean_iou") is None else known["mean_iou"]
        row = self._cell(position), str(seed), json.dumps(known), error, known.get("success"), quality
        with database.explained(self._folder):
            added = self._sql.execute("INSERT OR IGNORE INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        return added.lastrowid if added.rowcount else None

    def _cell(self, position: int) -> int:
        with database.explained(self._folder):
            query = "SELECT cell FROM grid WHERE plan = ? AND position = ?"
            return int(self._sql.execute(query, (self._plan, position)).fetchall()[0][0])

    def _register(self, plan: Plan, version: str) -> int:
        document = plan.scenario.model_dump(exclude_none=True)
        texts = [json.dumps(each) for each in (document, plan.source, plan.overrides)]
        key = digest([texts, version, sorted({cell.fingerprint for cell in plan.cells})])
        run = self._sql.execute
        is_new = run(
            "INSERT OR IGNORE INTO plans VALUES (NULL, ?, 0, ?, ?, ?, ?)", (key, *texts, version)
        ).rowcount
        run("UPDATE plans SET turn = (SELECT max(turn) + 1 FROM plans) WHERE key = ?", (key,))
        number = int(run("SELECT id FROM plans WHERE key = ?", (key,)).fetchall()[0][0])
        if is_new:
            self._sql.executemany(
                "INSERT OR IGNORE INTO cells VALUES (NULL, ?, ?, ?, ?, ?)",
                ((cell.key, cell.agent, cell.settings, version, cell.fingerprint) for cell in plan.cells),
            )
            self._sql.executemany(
                "INSERT INTO grid SELECT ?, ?, id, ? FROM cells WHERE key = ?",
                ((number, place, json.dumps(cell.swept), cell.key) for place, cell in enumerate(plan.cells)),
            )
            self._sql.executemany(
                "INSERT INTO seeds VALUES (?, ?, ?)",
                ((number, place, str(seed)) for place, seed in enumerate(plan.scenario.seed_list)),
            )
        return number

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with database.explained(self._folder), self._sql:
            yield
