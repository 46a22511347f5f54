"""`chromagym list`."""

import inspect
import shutil
import textwrap
from collections.abc import Mapping

import typer


def list_names() -> None:
    """Show the envs, agents, scenarios and lighting presets."""
    from chromagym import ENVS
    from chromagym.scenarios.arenas import ARENAS, env_class
    from chromagym.scenarios.reader import BUILTIN, load_scenario
    from chromagym.sim.lighting import PRESETS

    _section("Envs", {name: _task(name, env_class(name)) for name in ENVS})
    for arena in ARENAS:
        agents = {name: _first_line(factory) for name, factory in arena.agents.items()}
        agents["sb3:path"] = "A model that stable-baselines3 or `chromagym train` has saved."
        agents["module:factory"] = "Your own: factory(briefing) has reset and act."
        _section(f"{arena.name.capitalize()} agents", agents)
    _section("Scenarios", {name: load_scenario(name).description for name in BUILTIN})
    _section("Lighting presets", {name: preset.description for name, preset in PRESETS.items()})


def _task(name: str, env: type) -> str:
    """A task's file opens with its id and what it asks for."""
    text = _first_line(inspect.getmodule(env)).removeprefix(f"{name}: ")
    return text[:1].upper() + text[1:]


def _first_line(documented: object) -> str:
    return (inspect.getdoc(documented) or "").partition("\n\n")[0]


def _section(title: str, descriptions: Mapping[str, str]) -> None:
    typer.secho(title, bold=True)
    width = max(60, shutil.get_terminal_size().columns)
    for name, description in descriptions.items():
        label = f"  {name:<21} "
        lines = textwrap.wrap(description, width, initial_indent=label, subsequent_indent=" " * len(label))
        typer.echo("\n".join(lines) or label.rstrip())
    typer.echo()
