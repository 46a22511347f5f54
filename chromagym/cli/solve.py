"""`chromagym solve`."""

import json
import time
from pathlib import Path
from typing import Annotated

import typer

from chromagym.checks import InputError


def solve(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .pomdp or .pomdp.gz file.", readable=False)],
    gap: Annotated[float, typer.Option(metavar="G", help="Stop when the bounds are this close.")] = 0.1,
    timeout: Annotated[float, typer.Option(metavar="S", help="Stop after this many seconds.")] = 20,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the policy here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Solve a POMDP: bounds on its best return, and a policy that earns the lower one."""
    if policy and (policy.is_dir() or not policy.parent.is_dir()):
        raise InputError(f"--policy must name a file in a folder that exists, not {policy}")
    if policy and policy.exists() and file.exists() and policy.samefile(file):
        raise InputError(f"--policy would overwrite the model, {file}")
    if policy and policy.name.lower().endswith((".pomdp", ".pomdp.gz")):
        raise InputError(f"--policy names the file to write, such as policy.npz, not the model {policy}")
    from chromagym import pomdp

    model = pomdp.read(file)
    began = time.perf_counter()
    solution = pomdp.solve(model, gap, timeout)
    solve_s = time.perf_counter() - began
    if policy:
        pomdp.save_solution(model, solution, policy)
    action = model.action_names[solution.controller().action()]
    sizes = {
        "states": len(model.state_names),
        "actions": len(model.action_names),
        "observations": len(model.observation_names),
    }
    if as_json:
        bounds = {"lower": solution.lower, "upper": solution.upper, "gap": solution.gap}
        outcome = {"converged": solution.gap <= gap, "action": action, "solve_s": solve_s}
        typer.echo(json.dumps(bounds | outcome | sizes | {"discount": model.discount}))
        return
    verdict = "" if solution.gap <= gap else f" (stopped short of {gap:g}; the bounds still hold)"
    typer.echo(
        f"Model: {', '.join(f'{n:,} {what}' for what, n in sizes.items())}, discount {model.discount:g}"
    )
    typer.echo(f"Best expected reward: from {solution.lower:.7g} to {solution.upper:.7g}")
    typer.echo(f"Gap: {solution.gap:.3g} after {solve_s:.2f} s{verdict}")
    typer.echo(f"First action: {action if action.isprintable() else ascii(action)}")
    if policy:
        typer.echo(f"Policy: {typer.format_filename(policy)}")
