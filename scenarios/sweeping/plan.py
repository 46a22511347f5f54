"""From a scenario and `--set` options to the cells that a sweep will play, each one checked."""

import functools
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from chromagym.checks import InputError
from chromagym.scenarios.calibrations import calibration_key
from chromagym.scenarios.dotted import as_assignments, assign, parse_axes
from chromagym.scenarios.fingerprint import code_fingerprint
from chromagym.scenarios.scenario import EPISODE_KEYS, Scenario
from chromagym.scenarios.sweeping.shipping import manifest
from chromagym.validation import parse


class Cell(NamedTuple):
    """One point of the grid."""

    swept: dict[str, Any]
    agent: str
    settings: str
    """As JSON: all that an episode depends on, but for its seed and the code."""
    fingerprint: str
    calibration: str | None
    manifest: frozenset[str]

    @property
    def agent_keywords(self) -> tuple[str, ...]:
        return tuple(json.loads(self.settings).get("agent_args", ()))

    @property
    def key(self) -> str:
        """Cells with the same key have the same episodes."""
        return digest([self.fingerprint, self.settings])


@dataclass(frozen=True)
class Plan:
    """What one command asks for."""

    scenario: Scenario
    source: str
    overrides: tuple[str, ...]
    cells: list[Cell]

    def lone_cell(self, cell: Cell) -> Scenario:
        """The scenario that a worker needs for that cell."""
        return _bare(self.scenario).cell(cell.swept, self.source)


def make_plan(scenario: Scenario, source: str, assignments: Iterable[str] = ()) -> Plan:
    """Apply the assignments and check every cell. No agent's code is run."""
    scenario, overrides = with_assignments(scenario, assignments)
    code_of = functools.cache(lambda sources: (code_fingerprint(*sources), manifest(sources)))
    bare, cells = _bare(scenario), []
    for swept in scenario.grid():
        cell = bare.cell(swept, f"{source}: the cell {describe(swept)}")
        fingerprint, lines = code_of(cell.sources)
        cells.append(Cell(swept, cell.agent, _settings(cell), fingerprint, calibration_key(cell), lines))
    return Plan(scenario, source, overrides, cells)


def with_assignments(scenario: Scenario, assignments: Iterable[str]) -> tuple[Scenario, tuple[str, ...]]:
    """The scenario under `--set KEY=A,B`, and the assignments that hold in every cell."""
    axes, fixed = dict(scenario.sweep), {}
    given = parse_axes(assignments)
    if not given:
        return scenario, ()
    for key in sorted(given, key=lambda key: key.count(".")):
        values = given[key]
        if key == "seeds" and len(values) > 1:
            fixed[key] = values
        elif len(values) == 1 and not any(f"{key}.".startswith(f"{axis}.") for axis in axes):
            fixed[key] = values[0]
        else:  # Even a single value, if an axis would overwrite it.
            axes[key] = values
    axes = {key: axes[key] for key in (*scenario.sweep, *given) if key in axes}
    document = scenario.model_dump(exclude={"expect"}, exclude_none=True)
    try:
        document = assign({**document, "calibrate": list(document["calibrate"]), "sweep": axes}, fixed)
    except InputError as error:
        raise InputError(f"--set {error}") from None
    changed = parse(Scenario, document, "--set")
    if "expect" not in fixed:
        kept = tuple(line for line in scenario.expect if _has_cells(changed, line.where))
        changed = changed.model_copy(update={"expect": kept})
    overrides = {key: value for key, value in fixed.items() if key.partition(".")[0] in EPISODE_KEYS}
    return changed, tuple(as_assignments(overrides))


def describe(swept: Mapping[str, Any]) -> str:
    return ", ".join(as_assignments(swept))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _bare(scenario: Scenario) -> Scenario:
    """Without its seeds, of which there may be thousands to copy for each cell."""
    return scenario.model_copy(update={"seeds": 1})


def _has_cells(scenario: Scenario, where: Mapping[str, Any]) -> bool:
    choices = {"env": [scenario.env], "agent": [scenario.agent], **scenario.sweep}
    return all(value in choices.get(key, ()) for key, value in where.items())


def _settings(cell: Scenario) -> str:
    document = cell.model_dump(include=set(EPISODE_KEYS), exclude_none=True)
    keywords = {key: dict(sorted(value.items())) for key, value in document.items() if key.endswith("_args")}
    return json.dumps(document | keywords)
