"""The gate from end to end: play the scenarios, judge them, and keep the baseline."""

import dataclasses
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from chromagym.checks import InputError
from chromagym.scenarios.gating import gate
from chromagym.scenarios.gating.baseline import MAX_SEEDS, Baseline, cell_key, read_baseline, write_baseline
from chromagym.scenarios.gating.gate import Finding, Played, Verdict
from chromagym.scenarios.output import writing
from chromagym.scenarios.reader import BUILTIN, load_scenario
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping.plan import Plan, describe, make_plan
from chromagym.scenarios.sweeping.pool import open_pool
from chromagym.scenarios.sweeping.results import Results
from chromagym.scenarios.sweeping.sweep import Request, Watcher, sweep_many

SUITE = (
    "constant",
    "slow",
    "sudden",
    "sudden-then-slow",
    "dimming",
    "color-shift",
    "fluorescent",
    "flicker",
    "sun-patch",
    "drift-ranging",
    "drift-kick-off",
    "known-dusk",
    "adaptive-extremes",
    "adaptive-poses",
    "adaptive-learning",
    "question-dusk",
)
SUITE_BASELINE = BUILTIN["constant"].with_name("baseline.json")


def regress(
    sources: Sequence[str | Path] = (),
    *,
    baseline: str | Path | None = None,
    update: bool = False,
    assignments: Sequence[str] = (),
    jobs: int | None = None,
    on_progress: Watcher = lambda _: None,
) -> list[Verdict]:
    """A verdict for each cell of those scenarios, by default the built-in suite.

    `update` stores their scores in place of comparing them, unless an episode ends in an error.
    """
    sources = [sources] if isinstance(sources, str | Path) else sources or SUITE
    scenarios = [load_scenario(source) for source in sources]
    plans = [
        make_plan(scenario, str(source), assignments)
        for scenario, source in zip(scenarios, sources, strict=True)
    ]
    _check_names(plans)
    path = SUITE_BASELINE if baseline is None else Path(baseline)
    covered = {
        plan.scenario.name: plan
        for plan, source in zip(plans, sources, strict=True)
        if baseline is not None or source in SUITE
    }
    if update and baseline is None and (assignments or len(covered) < len(plans)):
        raise InputError("--update needs --baseline FILE, except for the built-in suite without --set")
    for plan in covered.values():
        if len(plan.scenario.seed_list) > MAX_SEEDS:
            raise InputError(f"{plan.source}: seeds: more than a baseline's limit of {MAX_SEEDS:,}")
    stored = _to_update(path) if update else read_baseline(path) if covered else {}

    with tempfile.TemporaryDirectory(prefix="chromagym-regress-") as scratch, open_pool(jobs, None) as pool:
        requests = [
            Request(scenario, Path(scratch, str(index)), plans[index].source, assignments)
            for index, scenario in enumerate(scenarios)
        ]
        sweeps = sweep_many(requests, pool, on_progress=on_progress)
        cells = {results.scenario.name: _cells(results) for results in sweeps}
    played = [cell for group in cells.values() for cell in group]

    stored = {name: stored[name] for name in covered if name in stored}
    if update:
        stored = {name: [cell.entry() for cell in group] for name, group in cells.items()}
        if not any(cell.errors for cell in played):
            write_baseline(path, {**_to_update(path), **stored})
    # The shipped baseline cannot know of what `--set` asks for.
    required = covered if baseline is not None or not assignments else ()
    verdicts = gate.judge(played, stored, required)
    for scenario, plan in zip(scenarios, plans, strict=True):
        name = plan.scenario.name
        notes = _left_unchecked(scenario, plan, cells[name], {} if assignments else stored)
        first = next(index for index, verdict in enumerate(verdicts) if verdict.scenario == name)
        verdicts[first] = dataclasses.replace(verdicts[first], findings=(*verdicts[first].findings, *notes))
    return verdicts


def _check_names(plans: Sequence[Plan]) -> None:
    for one, other in itertools.combinations(plans, 2):
        if one.scenario.name == other.scenario.name:
            raise InputError(f"{one.source} and {other.source} have the same name, {one.scenario.name!r}")


def _to_update(path: Path) -> Baseline:
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        is_there = path.exists()
    return read_baseline(path) if is_there else {}


def _cells(results: Results) -> list[Played]:
    episodes, seeds = list(results.episodes()), len(results.scenario.seed_list)
    return [
        Played(results.scenario, episodes[first : first + seeds], results.replay)
        for first in range(0, results.planned, seeds)
    ]


def _left_unchecked(
    written: Scenario, plan: Plan, cells: Sequence[Played], stored: Baseline
) -> Iterator[Finding]:
    for line in written.expect:
        if line not in plan.scenario.expect:
            where = describe(line.where) or "any cell"
            yield Finding("warning", f"--set leaves unchecked the `expect` line on {line.metric} in {where}")
    keys = {cell_key(cell.cell) for cell in cells}
    for entry in stored.get(plan.scenario.name, ()):
        if cell_key(entry.cell) not in keys:
            yield Finding(
                "warning", f"the baseline also has {describe(entry.cell)}, which is no longer played"
            )
