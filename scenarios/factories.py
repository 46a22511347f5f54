"""From an agent's name, built-in or `module:factory`, to the agent."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from chromagym.agents.base import Agent
from chromagym.agents.registry import AGENTS
from chromagym.checks import InputError, unknown
from chromagym.scenarios.fingerprint import note_import
from chromagym.scenarios.scoring.fixed_walk import Segmenter
from chromagym.world.briefing import SoccerBriefing

_FUNCTIONS: dict[str, Callable[[Any], Any]] = {}
"""The callables that have turned out to take images."""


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
    """A fresh agent as its factory returns it, or a `Segmenter` around a function from image to labels.

    What the callable returns tells the two apart: it is given the briefing, and failing that an image.
    """
    factory = find_factory(name)
    if name in AGENTS or isinstance(factory, type):
        return _adopt(name, factory(briefing), briefing)
    if _FUNCTIONS.get(name) is not factory:
        try:
            made = factory(briefing)
        except Exception:
            if not _takes_images(factory, briefing):
                raise
        else:
            if isinstance(made, Agent) or callable(made) or not hasattr(made, "shape"):
                return _adopt(name, made, briefing)
        _FUNCTIONS[name] = factory
    return Segmenter(name, factory, briefing)


def _adopt(name: str, made: Any, briefing: SoccerBriefing) -> Agent:
    if not isinstance(made, type):
        if isinstance(made, Agent):
            return made
        if callable(made) and not hasattr(made, "act"):
            return Segmenter(name, made, briefing)
    raise InputError(
        f"Agent {name!r} returned {made!r:.60}, not an object with `reset` and `act`, nor an array of labels"
    )


def _takes_images(function: Callable[[Any], Any], briefing: SoccerBriefing) -> bool:
    """Raises what the function raises, unless that is because it took the image for a briefing."""
    shape = briefing.camera.height, briefing.camera.width, 3
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    try:
        labels = function(image)
    except Exception as error:
        earlier = error.__context__
        is_same = type(error) is type(earlier) and str(error) == str(earlier)
        if is_same or (isinstance(error, AttributeError) and hasattr(briefing, error.name or "")):
            return False
        raise error from None
    return not (isinstance(labels, Agent) or callable(labels))


def find_factory(name: str) -> Callable[[Any], Any]:
    """The function that builds the agent. A user's module is imported, which runs its code."""
    if check_name(name) in AGENTS:
        return AGENTS[name]
    module_name, factory_name = name.split(":")
    if module_name not in sys.modules:
        note_import(name)
    module = _import(module_name, name)
    if not hasattr(module, factory_name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"Agent {name!r}, in {module!r}: {unknown('factory', factory_name, public)}")
    factory: Callable[[Any], Any] = getattr(module, factory_name)
    try:
        inspect.signature(factory).bind("briefing")
    except (TypeError, ValueError) as error:
        forms = f"{factory_name}(briefing) or {factory_name}(image)"
        raise InputError(f"Agent {name!r} must be callable as {forms}: {error}") from None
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
