"""`chromagym fit-operators`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def fit_operators(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write survey.npz and costs.json.")],
    scenes: Annotated[
        int,
        typer.Option(
            min=10, max=100_000, help="How many tables to survey. Five times as many more are only split."
        ),
    ] = 1500,
) -> None:
    """Measure the outcomes and run times of the tabletop's operators, as shipped in assets/."""
    from chromagym.agents.storage import save_knowledge
    from chromagym.files import writing
    from chromagym.scenarios.operator_training.outcomes import measure
    from chromagym.scenarios.operator_training.times import measure_costs

    with writing(out / "costs.json") as partial:
        partial.write_text(json.dumps(measure_costs(min(scenes, 200)), indent=1) + "\n")
    survey = measure({}, scenes=scenes, sketches=5 * scenes)
    save_knowledge(survey.as_knowledge(), out / "survey.npz")
    typer.echo(f"{len(survey.contents):,} regions measured: {typer.format_filename(out)}")
