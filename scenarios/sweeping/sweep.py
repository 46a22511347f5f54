"""Playing every cell of a scenario's grid with every seed, into a folder from which it can resume."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from chromagym.checks import InputError
from chromagym.scenarios.output import locked
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping import database, export
from chromagym.scenarios.sweeping.dispatch import Dispatcher, Place, check_agents
from chromagym.scenarios.sweeping.plan import Plan, make_plan
from chromagym.scenarios.sweeping.pool import STALL_S, Pool, open_pool
from chromagym.scenarios.sweeping.results import Results
from chromagym.scenarios.sweeping.store import Store


@dataclass(frozen=True)
class Request:
    """A scenario to sweep. `source` names it in replay commands; `assignments` are `--set` options."""

    scenario: Scenario
    folder: Path
    source: str
    assignments: Sequence[str] = ()


@dataclass(frozen=True)
class Progress:
    """Counts of episodes. `done` includes those `reused` from earlier runs, and the `errors`."""

    done: int
    planned: int
    reused: int
    errors: int
    calibrating: int = 0
    """Calibrations under way."""


Watcher = Callable[[Progress], None]


def sweep(
    scenario: Scenario,
    folder: str | Path,
    *,
    source: str,
    assignments: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    stall_s: float = STALL_S,
    retry_errors: bool = False,
    on_progress: Watcher = lambda _: None,
) -> Results:
    """Play the episodes that `folder` lacks, and write its episodes.csv."""
    request = Request(scenario, Path(folder), source, assignments)
    with open_pool(jobs, scheduler) as pool:
        return sweep_many(
            [request], pool, stall_s=stall_s, retry_errors=retry_errors, on_progress=on_progress
        )[0]


def sweep_many(
    requests: Sequence[Request],
    pool: Pool,
    *,
    stall_s: float = STALL_S,
    retry_errors: bool = False,
    on_progress: Watcher = lambda _: None,
) -> list[Results]:
    """Several sweeps, each in its own folder, sharing calibrations and a pool from `open_pool`."""
    if not stall_s > 0:
        raise InputError(f"--timeout must be above 0 seconds, not {stall_s}")
    plans = [make_plan(each.scenario, each.source, each.assignments) for each in requests]
    check_agents(plans, pool, stall_s)
    with contextlib.ExitStack() as stack:
        stores = [_open(stack, each.folder, plan) for each, plan in zip(requests, plans, strict=True)]
        if retry_errors:
            for store in stores:
                store.forget_errors()
        places = [
            Place(plan, store, position)
            for plan, store in zip(plans, stores, strict=True)
            for position in range(len(plan.cells))
        ]
        try:
            _play(Dispatcher(places, pool, stall_s), [store.results for store in stores], on_progress)
        except KeyboardInterrupt:
            _export(stores)
            raise
        _export(stores)
    return [store.results for store in stores]


def _open(stack: contextlib.ExitStack, folder: Path, plan: Plan) -> Store:
    stack.enter_context(locked(folder, "sweep"))
    export.check_csv_is_ours(folder)
    return Store(stack.enter_context(database.creating(folder)), folder, plan)


def _play(dispatcher: Dispatcher, sweeps: Sequence[Results], on_progress: Watcher) -> None:
    counts = [results.count() for results in sweeps]
    reused, errors = sum(count[0] for count in counts), sum(count[1] for count in counts)
    progress = Progress(reused, sum(results.planned for results in sweeps), reused, errors)
    on_progress(progress)
    for tally in dispatcher.run():
        done, errors = progress.done + tally.episodes, progress.errors + tally.errors
        progress = replace(progress, done=done, errors=errors, calibrating=tally.calibrating)
        on_progress(progress)


def _export(stores: Sequence[Store]) -> None:
    for store in stores:
        store.roll_back()
        export.write_csv(store.results)
