"""Heat maps: a swept lux across, a swept colour down, and one map for each value of any other key."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from chromagym.scenarios.reporting.arms import (
    Arm,
    Condition,
    describe,
    interval_text,
    last_part,
    light_number,
    merit,
    number_text,
    value_text,
)
from chromagym.scenarios.reporting.pairs import Comparison
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.scoring.statistics import Estimate

MAX_AXIS_VALUES = 50
MAX_MAPS = 24
MAX_TILES = 12_000
SHADES = 11  # As in report.css.


@dataclass(frozen=True)
class Axis:
    key: str
    values: list[str]
    is_thinned: bool


@dataclass(frozen=True)
class Panel:
    """One map's place in the grid. `fixed` holds the swept keys that are on neither axis."""

    source: Arm | Comparison
    subtitle: str
    across: Axis
    down: Axis
    fixed: Condition

    def condition(self, column: str, row: str) -> Condition:
        places = (self.across.key, column), (self.down.key, row)
        return self.fixed | {place for place in places if place[0]}


@dataclass(frozen=True)
class Tile:
    text: str
    style: str
    hint: str


@dataclass(frozen=True)
class Sheet:
    """Every panel for one metric, on one scale from `worst` to `best`."""

    metric: str
    worst: str
    best: str
    maps: list[tuple[Panel, list[list[Tile]]]]


@dataclass(frozen=True)
class Atlas:
    """A sheet for each metric, and how many panels and which metrics were left out to bound the page."""

    sheets: list[Sheet]
    hidden_panels: int
    hidden_metrics: list[str]


def axis_keys(scenario: Scenario) -> tuple[str, str]:
    """The keys across and down, or "". Where no light is swept, the longest other key takes its place."""
    keys = sorted(
        (key for key in scenario.sweep if key != "agent"), key=lambda key: -len(scenario.sweep[key])
    )
    lux = [key for key in keys if last_part(key) == "lux"][:1]
    color = [key for key in keys if last_part(key) in ("kelvin", "spectrum")][:1]
    across, down, *_ = [*lux, *color, *(key for key in keys if key not in lux + color), "", ""]
    return across, down


def axis_values(scenario: Scenario, key: str) -> list[str]:
    """The key's values as shown: a lux or a kelvin in rising order, any other as listed."""
    values = sorted(scenario.sweep.get(key, [""]), key=lambda value: light_number(key, value) or 0)
    return list(dict.fromkeys(value_text(key, value) for value in values))


def _axis(scenario: Scenario, key: str) -> Axis:
    values = axis_values(scenario, key)
    if len(values) <= MAX_AXIS_VALUES:
        return Axis(key, values, is_thinned=False)
    step = (len(values) - 1) / (MAX_AXIS_VALUES - 1)
    return Axis(key, [values[round(index * step)] for index in range(MAX_AXIS_VALUES)], is_thinned=True)


def _panels(source: Arm | Comparison) -> Iterator[Panel]:
    arm, conditions = (source, source.cells) if isinstance(source, Arm) else (source.arm, source.shared)
    keys = axis_keys(arm.results.scenario)
    across, down = (_axis(arm.results.scenario, key) for key in keys)
    rests = {frozenset(place for place in each if place[0] not in keys): each for each in conditions}
    for fixed, condition in rests.items():
        rest = {key: value for key, value in arm.cells[condition].cell.items() if key not in keys}
        yield Panel(source, describe(rest), across, down, fixed)


def atlas(sources: Sequence[Arm] | Sequence[Comparison], metrics: Sequence[str]) -> Atlas:
    """Maps of arms' means, or of comparisons' differences. The first metrics are the last to be left out."""
    # In turn, so that each source keeps a map when there are too many.
    every = sorted(
        (item for source in sources for item in enumerate(_panels(source))), key=lambda item: item[0]
    )
    panels: list[Panel] = []
    tiles = 0
    for _, panel in every[:MAX_MAPS]:
        size = len(panel.across.values) * len(panel.down.values)
        if tiles + size <= MAX_TILES:
            panels.append(panel)
            tiles += size
    count = MAX_TILES // max(tiles, 1)
    sheets = [_sheet(panels, metric) for metric in metrics[:count] if panels]
    return Atlas(sheets, len(every) - len(panels), list(metrics[count:]))


def _sheet(panels: Sequence[Panel], metric: str) -> Sheet:
    found = {source: source.estimates(metric) for source in {panel.source for panel in panels}}
    means = [each.mean for estimates in found.values() for each in estimates.values() if each.n] or [0.0]
    sign = "+" if isinstance(panels[0].source, Comparison) else ""
    worst, best = sorted(_scale(metric, means, bool(sign)), key=lambda value: merit(metric, value))

    def tile(panel: Panel, estimates: Mapping[Condition, Estimate], condition: Condition) -> Tile:
        if condition not in estimates:
            return Tile("", "none", "Not played")
        each = estimates[condition]
        errors = panel.source.cells[condition].errors if isinstance(panel.source, Arm) else 0
        hint = f"{interval_text(metric, each, sign)}, n = {each.n}" if each.n else "Undefined"
        style = f"s{round((SHADES - 1) * (each.mean - worst) / (best - worst))}" if each.n else "none"
        style += " erred" * bool(errors) + " clear" * bool(sign and (each.low > 0 or each.high < 0))
        return Tile(number_text(metric, each.mean, sign), style, hint + f", errors: {errors}" * bool(errors))

    maps = [
        (
            panel,
            [
                [
                    tile(panel, found[panel.source], panel.condition(column, row))
                    for column in panel.across.values
                ]
                for row in panel.down.values
            ],
        )
        for panel in panels
    ]
    return Sheet(metric, number_text(metric, worst, sign), number_text(metric, best, sign), maps)


def _scale(metric: str, means: Sequence[float], is_difference: bool) -> tuple[float, float]:
    """Scales hold zero, so that small differences look small. A share's runs to 1."""
    low, high = min(0, *means), max(0, *means)
    if is_difference:
        reach = 1.0 if METRICS[metric].is_binary else max(-low, high) or 1.0
        return -reach, reach
    is_share = METRICS[metric].higher_is_better and not METRICS[metric].unit and low == 0 and high <= 1
    return (0.0, 1.0) if is_share or math.isclose(low, high) else (low, high)
