"""episodes.csv: a row an episode, safe to open in a spreadsheet and ready for pandas."""

import csv
import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic

from chromagym.checks import InputError
from chromagym.files import replacing
from chromagym.scenarios import output
from chromagym.scenarios.dotted import as_text
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.sweeping import database
from chromagym.scenarios.sweeping.results import Results

CSV = "episodes.csv"


def check_csv_is_ours(folder: Path) -> None:
    """Refuse an episodes.csv that this folder's sweeps did not write, or that has been edited since."""
    if not (folder / CSV).exists():
        return
    if (folder / CSV).is_file() and (folder / database.STORE).exists():
        with database.reading(folder) as store, output.writing(folder):
            if store.execute("SELECT 1 FROM exports WHERE sha256 = ?", (_sha256(folder / CSV),)).fetchall():
                return
    raise InputError(
        f"{folder / CSV} is in the way: no sweep wrote it, or it has been edited. "
        "Move it, or choose another --out."
    )


def write_csv(results: Results) -> Path:
    """Write it in one piece. The caller holds the folder's lock."""
    folder = results.folder
    with output.writing(folder), replacing(folder / CSV) as partial:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerows(_rows(results))
        check_csv_is_ours(folder)
        with database.creating(folder) as store, store:
            store.execute("INSERT OR IGNORE INTO exports VALUES (?)", (_sha256(partial),))
    return folder / CSV


def _rows(results: Results) -> Iterator[list[str]]:
    keys = list(results.scenario.sweep)
    yield [_field(name) for name in (*keys, "seed", *METRICS, "error")]
    shown, swept = "", []
    for episode in results.episodes():
        if repr(episode.cell) != shown:
            shown = repr(episode.cell)
            swept = [_field(value) for value in _understood(results.scenario, episode.cell)]
        metrics = [_field(episode.metrics.get(name, math.nan)) for name in METRICS]
        yield [*swept, str(episode.seed), *metrics, _field(episode.error or "")]


def _understood(scenario: Scenario, swept: dict[str, Any]) -> list[Any]:
    """The swept values, with text such as `400 lux` or `2 min` as the number that the env takes it for."""
    if not any(isinstance(value, str) and key != "agent" for key, value in swept.items()):
        return list(swept.values())
    cell = scenario.cell(swept, "sweep")
    checked = {"env_args": cell.env_settings, "calibrate": cell.calibrate}
    values = []
    for key, typed in swept.items():
        node: Any = checked
        for part in key.split("."):
            node = _child(node, part)
        values.append(node if isinstance(typed, str) and type(node) in (int, float) else typed)
    return values


def _child(node: Any, part: str) -> Any:
    if isinstance(node, pydantic.BaseModel):  # A lighting may be given as its bare keyframes.
        return (
            _child(getattr(node, "keyframes", None), part) if part.isdecimal() else getattr(node, part, None)
        )
    if isinstance(node, list | tuple):
        node = {str(index): item for index, item in enumerate(node)}
    return node.get(part) if isinstance(node, dict) else None


def _field(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, str):
        is_formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
        return f"'{value}" if is_formula else value
    return as_text(value)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
