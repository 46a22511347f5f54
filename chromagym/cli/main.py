"""The `chromagym` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from chromagym import first_use
from chromagym.cli import (
    ask,
    colors,
    fit_operators,
    fit_planner,
    paper,
    regress,
    report,
    run,
    schema,
    solve,
    sweep,
    train,
)
from chromagym.cli import list as list_command
from chromagym.cli.errors import without_traceback
from chromagym.cli.group import Group

COMPILING = "Compiling for this machine, for about 15 s. This happens once after an install or update."

app = typer.Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("ask")(without_traceback(ask.ask))
app.add_typer(colors.app, name="colors")
app.command("fit-operators")(without_traceback(fit_operators.fit_operators))
app.command("fit-planner")(without_traceback(fit_planner.fit_planner))
app.command("list")(without_traceback(list_command.list_names))
app.command("paper")(without_traceback(paper.paper))
app.command("regress")(without_traceback(regress.regress))
app.command("report")(without_traceback(report.report))
app.command("run")(without_traceback(run.run))
app.command("schema")(without_traceback(schema.schema))
app.command("solve")(without_traceback(solve.solve))
app.command("sweep")(without_traceback(sweep.sweep))
app.command("train")(without_traceback(train.train))


def _show_version(is_asked: bool) -> None:
    if is_asked:
        import importlib.metadata

        typer.echo(f"chromagym {importlib.metadata.version('chromagym')}")
        raise typer.Exit


@app.callback()
def main(
    context: typer.Context,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Test and train robot vision under changing light."""
    # Straight to the stream, which a progress bar takes over to keep lines above itself.
    context.with_resource(first_use.watching(lambda: sys.stderr.write(f"{COMPILING}\n")))
