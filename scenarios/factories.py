"""From an agent's name, built-in or `module:factory`, to the agent."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from chromagym.agents.base import Agent
from chromagym.agents.registry import AGENTS
from chromagym.checks import InputError, unknown
from chromagym.world.briefing import SoccerBriefing


def check_name(name: object) -> str:
    """Return `name` if it is built in or has the form `module:factory`. Nothing is imported."""
    if not isinstance(name, str) or (":" not in name and name not in AGENTS):
        raise InputError(f"{unknown('agent', name, AGENTS)}; or name your own as module:factory")
    module, _, factory = name.partition(":")
    parts = [*module.split("."), factory]
    if name not in AGENTS and (module.endswith(".py") or not all(part.isidentifier() for part in parts)):
        raise InputError(
            f"Agent {name!r} is not module:factory; for `make` in agents/mine.py write agents.mine:make"
        )
    return name


def new_agent(name: str, briefing: SoccerBriefing) -> Agent:
    """A fresh agent, just as its factory returns it."""
    agent = find_factory(name)(briefing)
    if isinstance(agent, type) or not isinstance(agent, Agent):
        raise InputError(f"Agent {name!r} returned {agent!r:.60}, not an object with `reset` and `act`")
    return agent


def find_factory(name: str) -> Callable[[SoccerBriefing], Any]:
    """The function that builds the agent. A user's module is imported, which runs its code."""
    if check_name(name) in AGENTS:
        return AGENTS[name]
    module_name, factory_name = name.split(":")
    module = _import(module_name, name)
    if not hasattr(module, factory_name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"Agent {name!r}, in {module!r}: {unknown('factory', factory_name, public)}")
    factory: Callable[[SoccerBriefing], Any] = getattr(module, factory_name)
    try:
        inspect.signature(factory).bind("briefing")
    except (TypeError, ValueError) as error:
        raise InputError(f"Agent {name!r} must be callable as {factory_name}(briefing): {error}") from None
    return factory


def _import(module_name: str, agent_name: str) -> ModuleType:
    # The folder stays on the path, as with `python -m`, so that the agent can import and unpickle later.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        return importlib.import_module(module_name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            cause = f"no module {module_name!r} is installed or lies in {folder}"
        else:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = "" if isinstance(error, SyntaxError) else f" ({place.filename}, line {place.lineno})"
            cause = f"importing {module_name!r} raised {type(error).__name__}: {error}{where}"
        raise InputError(f"Agent {agent_name!r}: {cause}") from error
