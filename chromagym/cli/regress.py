"""`chromagym regress`."""

from pathlib import Path
from typing import Annotated

import typer


def regress(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SCENARIO]...", help="YAML files or built-in names. By default the suite."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The scores to compare with. The suite has its own.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Store these scenarios' scores in the baseline.")
    ] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    summary: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Worker processes. By default one a core."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=A,B", help="Change or sweep a key in every scenario. Repeatable."),
    ] = None,
) -> None:
    """Check scenarios against their `expect` lines and a baseline. Exit with 1 if a cell fails."""
    from chromagym.cli.sweep_display import watcher
    from chromagym.scenarios.gating import gate_output
    from chromagym.scenarios.gating import regress as runner

    gate_output.check_targets(junit, summary, baseline)
    with watcher() as show:
        verdicts = runner.regress(
            sources or (),
            baseline=baseline,
            update=update,
            assignments=assignments or (),
            jobs=jobs,
            on_progress=show,
        )
    typer.echo(gate_output.as_text(verdicts))
    if update:
        name = typer.format_filename(baseline or runner.SUITE_BASELINE)
        has_errors = any(verdict.has_errors for verdict in verdicts)
        typer.echo(
            f"Not updated, since episodes ended in an error: {name}" if has_errors else f"Updated {name}"
        )
    gate_output.write_files(verdicts, junit, summary)
    if any(verdict.failures for verdict in verdicts):
        raise typer.Exit(1)
