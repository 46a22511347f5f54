"""`chromagym paper`."""

from pathlib import Path
from typing import Annotated

import typer


def paper(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to fill, or to resume.")] = Path(
        "out/paper"
    ),
    only: Annotated[
        str | None, typer.Option(metavar="soccer|tabletop", help="One part. By default both.")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="At most this many seeds a cell, for a quick look.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Worker processes. By default one a core."),
    ] = None,
) -> None:
    """Rerun the paper's experiments, and write a page with its figures beside ours."""
    from chromagym.cli.sweep_display import watcher
    from chromagym.scenarios.output import REPORT
    from chromagym.scenarios.paper.reproduce import RESULTS, reproduce

    with watcher() as show:
        found = reproduce(out, only=only, most_seeds=seeds, jobs=jobs, on_progress=show)
    typer.echo(found.summary)
    for experiment, line in found.missed:
        typer.echo(f"  Missed: {experiment.title}. {line.title}: {line.ours}; the target is {line.target}")
    typer.echo(f"Wrote {typer.format_filename(out / REPORT)} and {RESULTS}")
    for results, episode in found.errors.all[:1]:
        typer.echo(f"The first error: {episode.error}\n  {results.replay(episode)}", err=True)
        raise typer.Exit(1)
