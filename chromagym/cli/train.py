"""`chromagym train`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    source: Annotated[str, typer.Argument(metavar="SCENARIO", help="A YAML file, or a built-in name.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Change a dotted key, such as train.steps=50000. Repeatable."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="By default train.seed.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default out/, the scenario's name and -model.")
    ] = None,
) -> None:
    """Train a policy with stable-baselines3, and write model.zip and report.html. Run it again to resume."""
    from chromagym.agents.learned import names
    from chromagym.cli.progress import progress_bar
    from chromagym.scenarios import dotted, output, reader
    from chromagym.scenarios.training.settings import Training

    changes = dotted.parse_assignments(assignments or []) | ({} if seed is None else {"train.seed": seed})
    scenario = reader.load_scenario(source).cell(changes, "--set")
    names.check_extra("chromagym train")
    from chromagym.scenarios.training import train as trainer

    folder = out or Path(f"{output.default_folder(scenario.name)}-model")
    try:
        with progress_bar() as bar:
            task = bar.add_task("Training", total=(scenario.train or Training()).steps)
            rows = trainer.train(scenario, folder, source, lambda steps: bar.update(task, completed=steps))
            for index, row in enumerate(rows):
                if not index and row["steps"]:
                    bar.reset(task, completed=row["steps"])
                    bar.console.out(f"Resuming from step {row['steps']:,}.", highlight=False)
                line = "{steps:>11,} steps  success {success:.2f} ({success_low:.2f}-{success_high:.2f})"
                print(f"{line.format(**row)}  return {row['return']:.2f}", flush=True)  # noqa: T201 (the bar moves it)
    except KeyboardInterrupt:
        typer.echo("Interrupted. The same command resumes from the last checkpoint.", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"Model: {typer.format_filename(folder / names.MODEL)}")
    typer.echo(f"Report: {typer.format_filename(folder / output.REPORT)}")
    typer.echo(f"See where it fails: {trainer.sweep_command(source, folder)}")
