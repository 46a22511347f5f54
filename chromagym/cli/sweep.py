"""`chromagym sweep`."""

import atexit
import contextlib
import gc
from pathlib import Path
from typing import Annotated

import typer

from chromagym.scenarios.sweeping.pool import RARE_COLLECTIONS, STALL_S, open_pool


def sweep(
    source: Annotated[str, typer.Argument(metavar="SCENARIO", help="A YAML file, or a built-in name.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=A,B",
            help="Add or replace an axis, such as env_args.lux=400,800; one value overrides. Repeatable.",
        ),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", metavar="N", help="Worker processes; by default one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers instead.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default out/, the scenario's name and -sweep.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="An episode that makes no step for this long has hung.")
    ] = STALL_S,
    retry_errors: Annotated[
        bool, typer.Option("--retry-errors", help="Play again the stored episodes that ended in an error.")
    ] = False,
) -> None:
    """Play a grid of settings × seeds, and write episodes.csv and report.html. Run it again to resume."""
    gc.set_threshold(RARE_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the last collection, too.
    try:
        with contextlib.ExitStack() as stack:
            # The pool comes first, so that its process imports the simulator while this one does.
            pool = stack.enter_context(open_pool(jobs, scheduler))
            from chromagym.cli import sweep_display
            from chromagym.scenarios import output, reader
            from chromagym.scenarios.reporting import report
            from chromagym.scenarios.sweeping import export
            from chromagym.scenarios.sweeping.sweep import Request, sweep_many

            scenario = reader.load_scenario(source)
            folder = out or Path(f"{output.default_folder(scenario.name)}-sweep")
            with output.writing(folder):
                output.check_ours(folder, report.GENERATOR, [output.REPORT])
            if not pool.size:
                typer.echo("The scheduler has no workers yet; the sweep starts when one joins.", err=True)
            request = Request(scenario, folder, source, assignments or ())
            show = stack.enter_context(sweep_display.watcher())
            [results] = sweep_many(
                [request], pool, stall_s=timeout, retry_errors=retry_errors, on_progress=show
            )
        has_errors = sweep_display.show_summary(results)
        typer.echo(f"Episodes: {typer.format_filename(folder / export.CSV)}")
        typer.echo(f"Report: {typer.format_filename(report.write_report([results], folder))}")
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished episodes are kept; the same command resumes.", err=True)
        raise typer.Exit(130) from None
    raise typer.Exit(1 if has_errors else 0)
