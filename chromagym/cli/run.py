"""`chromagym run`."""

import functools
from pathlib import Path
from typing import Annotated

import typer


def run(
    source: Annotated[str, typer.Argument(metavar="SCENARIO", help="A YAML file, or a built-in name.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Change a dotted key, such as env_args.lux=400. Repeatable."
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="By default the scenario's first.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default out/ and the scenario's name.")
    ] = None,
    linked: Annotated[
        list[Path] | None,
        typer.Option("--link", metavar="DIR", help="Link the page to the report in that folder. Repeatable."),
    ] = None,
) -> None:
    """Play one episode, and write its video and report.html."""
    from chromagym.scenarios import dotted, output, reader
    from chromagym.scenarios.running import run as runner

    changes = dotted.parse_assignments(assignments or [])
    scenario = reader.load_scenario(source).cell(changes, "--set")
    seed = scenario.seed_list[0] if seed is None else seed
    folder = out or output.default_folder(scenario.name)
    command = runner.replay_command(source, assignments or [], seed)
    show = runner.run(scenario, seed, folder, command, functools.partial(typer.echo, err=True), linked or [])
    for line in show.summary:
        typer.echo(line)
    typer.echo(f"Report: {typer.format_filename(folder / output.REPORT)}")
