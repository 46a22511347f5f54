"""The page for one sweep, or for several compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from chromagym.checks import InputError
from chromagym.phrases import count
from chromagym.scenarios import output, pages
from chromagym.scenarios.reporting import arms as report_arms
from chromagym.scenarios.reporting import episodes as report_episodes
from chromagym.scenarios.reporting import maps as report_maps
from chromagym.scenarios.reporting import summary as report_summary
from chromagym.scenarios.reporting.arms import Arm
from chromagym.scenarios.reporting.pairs import comparisons, differing_settings
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.scoring.statistics import CellSummary
from chromagym.scenarios.sweeping.results import Results

MAX_SWEEPS = 12
MAX_ARMS = 12
MAX_COMPARISONS = 12
MAX_ROWS = 300
GENERATOR = "chromagym report"
_TEMPLATE_NAMES = {
    "METRICS": METRICS,
    "MAX_ROWS": MAX_ROWS,
    "MAX_AXIS_VALUES": report_maps.MAX_AXIS_VALUES,
    "SHADES": report_maps.SHADES,
    "MAX_CAUSES": report_episodes.MAX_CAUSES,
    "MAX_EVENTS": report_episodes.MAX_EVENTS,
    "describe": report_arms.describe,
    "interval_text": report_arms.interval_text,
    "number_text": report_arms.number_text,
    "count": count,
    "difference_unit": report_summary.difference_unit,
    "of_differences": report_summary.of_differences,
    "inf": math.inf,
}


@dataclass(frozen=True)
class _Sweep:
    name: str
    results: Results
    arms: list[Arm]
    differences: list[tuple[str, str, str]]
    """From the first sweep's settings."""

    @property
    def yaml(self) -> str:
        return pages.as_yaml(self.results.scenario.model_dump(mode="json", exclude_none=True))


def write_report(results: Sequence[Results], folder: Path) -> Path:
    """Write report.html into `folder`, replacing only an earlier report of sweeps."""
    if not 1 <= len(results) <= MAX_SWEEPS:
        raise InputError(f"A report takes from 1 to {MAX_SWEEPS} sweeps, not {len(results)}")
    with output.staged(folder, GENERATOR) as scratch:
        page = _page(results)
        with output.writing(folder):
            (scratch / output.REPORT).write_bytes(page)
    return folder / output.REPORT


def _page(results: Sequence[Results]) -> bytes:
    is_single = len(results) == 1
    sweeps = [
        _Sweep(
            name,
            each,
            report_arms.arms_of(each, None if is_single else name),
            differing_settings(results[0], each),
        )
        for name, each in zip(report_arms.sweep_names(results), results, strict=True)
    ]
    every_arm = [arm for sweep in sweeps for arm in sweep.arms]
    arms = every_arm[:MAX_ARMS]
    metrics = report_arms.defined_metrics(arms)
    headlines_first = sorted(metrics, key=lambda metric: metric not in report_summary.HEADLINE_METRICS)
    every_comparison = list(comparisons([[arm for arm in sweep.arms if arm in arms] for sweep in sweeps]))
    compared = [
        (comparison, list(filter(None, map(comparison.pooled, headlines_first))))
        for comparison in every_comparison[:MAX_COMPARISONS]
    ]
    return pages.render(
        "report.html",
        GENERATOR,
        **_TEMPLATE_NAMES,
        title=results[0].scenario.name if is_single else f"{len(sweeps)} sweeps compared",
        sweeps=sweeps,
        metrics=headlines_first,
        findings=[(arm, report_summary.of_arm(arm)) for arm in arms],
        compared=compared,
        hidden_arms=len(every_arm) - len(arms),
        hidden_comparisons=len(every_comparison) - len(compared),
        means=report_maps.atlas(arms, headlines_first),
        changes=report_maps.atlas([comparison for comparison, found in compared if found], headlines_first),
        causes=report_episodes.causes(every_arm),
        rows=_rows(arms),
        cell_count=sum(len(arm.cells) for arm in arms),
        exhibits=[exhibit for arm in arms for exhibit in report_episodes.exhibits(arm)],
    )


def _rows(arms: Sequence[Arm]) -> list[tuple[Arm, CellSummary]]:
    """Every cell in the grid's order, or if they are too many, the worst."""
    rows = [(arm, cell) for arm in arms for cell in arm.cells.values()]
    if len(rows) > MAX_ROWS:
        rows.sort(
            key=lambda row: report_arms.standing({name: of.mean for name, of in row[1].estimates.items()})
        )
    return rows[:MAX_ROWS]
