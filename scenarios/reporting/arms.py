"""Sweeps split into what a report compares: one arm for each agent of each sweep."""

import itertools
import json
import math
import os
from array import array
from collections.abc import Iterator, Mapping, MutableSequence, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, TypeAlias

import pydantic

from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.scoring.statistics import CellSummary, Estimate, summarize
from chromagym.scenarios.sweeping.results import Episode, Results
from chromagym.sim.units import Kelvin, Lux

Condition: TypeAlias = frozenset[tuple[str, str]]
"""A cell's swept keys, the agent aside, each with its value as shown. `400` and `400 lux` are the same."""

UNDEFINED = Estimate(math.nan, math.nan, math.nan, 0)
_LIGHT = {"lux": (pydantic.TypeAdapter(Lux), "lux"), "kelvin": (pydantic.TypeAdapter(Kelvin), "K")}


def last_part(key: str) -> str:
    return key.rpartition(".")[2]


def light_number(key: str, value: Any) -> float | None:
    """The value as a number, if it is one lux or one kelvin, rather than a range."""
    if not isinstance(value, int | float | str) or last_part(key) not in _LIGHT:
        return None
    return float(_LIGHT[last_part(key)][0].validate_python(value))


def value_text(key: str, value: Any) -> str:
    if (number := light_number(key, value)) is not None:
        return f"{number:.10g} {_LIGHT[last_part(key)][1]}"
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def condition_of(cell: Mapping[str, Any]) -> Condition:
    return frozenset((key, value_text(key, value)) for key, value in cell.items() if key != "agent")


def describe(cell: Mapping[str, Any]) -> str:
    """A cell in words, such as `400 lux, 2300 K, clutter = 3`."""
    ends = [last_part(key) for key in cell]
    return ", ".join(
        value_text(key, value)
        if light_number(key, value) is not None and ends.count(last_part(key)) == 1
        else f"{key.removeprefix('env_args.')} = {value_text(key, value)}"
        for key, value in cell.items()
        if key != "agent"
    )


@dataclass(eq=False)
class Arm:
    """The finished episodes of one agent in one sweep."""

    name: str
    agent: str
    results: Results
    cells: dict[Condition, CellSummary] = field(default_factory=dict)
    seeds: dict[Condition, list[int]] = field(default_factory=dict)
    values: dict[tuple[Condition, str], MutableSequence[float]] = field(default_factory=dict)
    """By condition and metric, in the order of `seeds`."""
    best: Episode | None = None
    causes: dict[str, tuple[int, Episode]] = field(default_factory=dict)
    """For each cause of error, how many episodes it ended, and the first."""

    def add(self, condition: Condition, episode: Episode) -> None:
        self.seeds.setdefault(condition, []).append(episode.seed)
        for metric in METRICS:
            self.values.setdefault((condition, metric), array("d")).append(
                episode.metrics.get(metric, math.nan)
            )
        if episode.error is not None:
            count, first = self.causes.get(episode.error, (0, episode))
            self.causes[episode.error] = count + 1, first
        elif self.best is None or standing(episode.metrics) > standing(self.best.metrics):
            self.best = episode

    def estimates(self, metric: str) -> dict[Condition, Estimate]:
        return {condition: cell.estimates.get(metric, UNDEFINED) for condition, cell in self.cells.items()}

    def by_seed(self, condition: Condition, metric: str) -> dict[int, float]:
        """The metric's defined values in that cell."""
        pairs = zip(self.seeds[condition], self.values[condition, metric], strict=True)
        return {seed: value for seed, value in pairs if math.isfinite(value)}


def standing(metrics: Mapping[str, float]) -> list[float]:
    """A key that sorts the worst episodes or cells first."""
    values = (metrics.get(metric, math.nan) for metric in ("success", "mean_iou", "return"))
    return [-math.inf if math.isnan(value) else value for value in values]


def sweep_names(sweeps: Sequence[Results]) -> list[str]:
    """Each sweep's folder, less the part that they all share."""
    folders = [results.folder.resolve() for results in sweeps]
    shared = os.path.commonpath([folder.parent for folder in folders])
    return [str(folder.relative_to(shared)) for folder in folders]


def arms_of(results: Results, sweep_name: str | None) -> list[Arm]:
    """The sweep's arms, from one pass over its episodes. `sweep_name` tells them from other sweeps'."""
    arms: dict[str, Arm] = {}

    def noted() -> Iterator[Episode]:
        for (agent, cell), episodes in itertools.groupby(results.episodes(), attrgetter("agent", "cell")):
            name = f"{agent} in {sweep_name}" if sweep_name else agent
            arm, condition = arms.setdefault(agent, Arm(name, agent, results)), condition_of(cell)
            for episode in episodes:
                arm.add(condition, episode)
                yield episode

    for summary in summarize(noted()):
        arms[summary.agent].cells[condition_of(summary.cell)] = summary
    return list(arms.values())


def defined_metrics(arms: Sequence[Arm]) -> list[str]:
    """The metrics that have a value anywhere, in column order. An error's `success` of 0 is not one."""
    cells = [cell for arm in arms for cell in arm.cells.values()]
    return [
        metric
        for metric in METRICS
        if any(
            cell.estimates.get(metric, UNDEFINED).n > cell.errors * (metric == "success") for cell in cells
        )
    ]


def merit(metric: str, value: float) -> float:
    """The value, signed so that more is better."""
    return value if METRICS[metric].higher_is_better else -value


def number_text(metric: str, value: float, sign: str = "") -> str:
    """A short figure. With `sign` as "+" it is a difference, and that of shares is in points."""
    if math.isnan(value):
        return "–"
    if value == 0 and (sign or not METRICS[metric].is_binary):
        return "0"
    if METRICS[metric].is_binary:
        text = f"{100 * value:{sign}z.0f}{'' if sign else '%'}"
    else:
        digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 3 if 0 < abs(value) < 0.1 else 2
        text = f"{value:{sign}z.{digits}f}"
    return text.replace("-", "−")


def interval_text(metric: str, found: Estimate, sign: str = "") -> str:
    if math.isnan(found.low):
        return "no interval"
    return f"{number_text(metric, found.low, sign)} to {number_text(metric, found.high, sign)}"
