"""`chromagym fit-planner`."""

import importlib.util
import math
from pathlib import Path
from typing import Annotated

import typer

from chromagym.checks import InputError


def fit_planner(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the models.")] = Path(
        "planner.npz"
    ),
    lights: Annotated[int, typer.Option(min=2, max=20, help="How many random lights to train under.")] = 8,
    walks: Annotated[int, typer.Option(min=1, max=300, help="How many walks under each light.")] = 30,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train the models with which agents plan their colour learning."""
    if importlib.util.find_spec("sklearn") is None:
        raise InputError("This needs scikit-learn: pip install 'chromagym[train]'")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out must name a file in a folder that exists, not {out}")
    from chromagym.scenarios.planner_training.fitting import fit, held_out_scores
    from chromagym.scenarios.planner_training.runs import trials_under_a_light

    by_light = []
    for number in range(lights):
        by_light.append(trials := trials_under_a_light(walks, seed, number))
        passed = sum(trial.has_passed for trial in trials)
        typer.echo(f"Light {number + 1} of {lights}: {passed} of {len(trials)} attempts succeeded")
    fit([trial for trials in by_light for trial in trials]).save(out)
    scores = held_out_scores(by_light)
    for name, (x_m, y_m, heading_rad), brier in zip(("models", "a constant"), *scores, strict=True):
        typer.echo(
            f"Held out, {name}: pose error predicted to {1000 * x_m:.1f} mm, {1000 * y_m:.1f} mm and "
            f"{math.degrees(heading_rad):.2f}° (RMS); Brier score of success {brier:.4f}"
        )
    typer.echo(f"Models: {typer.format_filename(out)}")
