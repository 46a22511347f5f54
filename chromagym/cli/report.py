"""`chromagym report`."""

from pathlib import Path
from typing import Annotated

import typer

from chromagym.checks import InputError


def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Sweeps' folders. The others are compared with the first."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="By default the sweep's own folder, or for several out/comparison."),
    ] = None,
) -> None:
    """Write report.html for one sweep, or for several compared."""
    from chromagym.scenarios import output
    from chromagym.scenarios.reporting.report import write_report
    from chromagym.scenarios.sweeping.store import read_results

    for index, folder in enumerate(folders):
        if folder.resolve() in map(Path.resolve, folders[:index]):
            raise InputError(f"{folder} is given twice")
    default = folders[0] if len(folders) == 1 else output.default_folder("comparison")
    page = write_report([read_results(folder) for folder in folders], out or default)
    typer.echo(f"Report: {typer.format_filename(page)}")
