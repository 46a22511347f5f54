"""From an agent's name, built-in, `sb3:path` or `module:factory`, to the agent."""

import functools
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from chromagym.agents.base import Agent
from chromagym.agents.learned import names as learned
from chromagym.checks import InputError, one_of, unknown
from chromagym.files import allow_local_imports
from chromagym.scenarios.arenas import BUILT_IN, Arena, Briefing, arena_of
from chromagym.scenarios.fingerprint import note_import
from chromagym.scenarios.scoring.fixed_walk import Segmenter
from chromagym.scenarios.user_code import Source, files_named, module_of
from chromagym.validation import Settings, parse
from chromagym.world.briefing import SoccerBriefing

_FUNCTIONS: dict[str, Callable[[Any], Any]] = {}
"""The callables that have turned out to take images."""


class Recipe(NamedTuple):
    """An agent's name, and the keywords that its factory gets after the briefing."""

    name: str
    args: Mapping[str, Any]

    @property
    def sources(self) -> tuple[Source, ...]:
        """A user's factory, and the files that its arguments name; or a trained model's file."""
        if self.name.startswith(learned.PREFIX):
            return (learned.model_file(self.name),)
        return (self.name, *files_named(self.args)) if module_of(self.name) else ()


def sources_in(env_args: Mapping[str, Any]) -> tuple[str, ...]:
    """The `module:attribute` names among an env's keywords."""
    return tuple(filter(module_of, env_args.get("operators", ())))


def check_name(name: object) -> str:
    """Return `name` if it is built in or has the form `sb3:path` or `module:factory`. Nothing is read."""
    if not isinstance(name, str) or (":" not in name and name not in BUILT_IN):
        raise InputError(f"{unknown('agent', name, BUILT_IN)}; or name your own as module:factory")
    if name.startswith(learned.PREFIX):
        return name
    module, _, factory = name.partition(":")
    parts = [*module.split("."), factory]
    if name not in BUILT_IN and (module.endswith(".py") or not all(part.isidentifier() for part in parts)):
        raise InputError(
            f"Agent {name!r} is not module:factory; for `make` in agents/mine.py write agents.mine:make"
        )
    return name


def check_fit(recipe: Recipe, arena: Arena) -> None:
    """Refuse a built-in agent of another arena, or arguments that it does not take. Nothing is imported."""
    if (home := BUILT_IN.get(check_name(recipe.name))) is arena:
        options = getattr(arena.agents[recipe.name], "Options", Settings)
        if strays := set(recipe.args).intersection(arena.settings.model_fields) - set(options.model_fields):
            raise InputError(
                f"agent_args: {min(strays)!r} is a keyword of the env, so it belongs in env_args"
            )
        if recipe.args and not options.model_fields:
            raise InputError(f"agent_args: {recipe.name!r} takes none, but is given {', '.join(recipe.args)}")
        parse(options, dict(recipe.args), f"agent_args of {recipe.name!r}")
    elif home:
        raise InputError(
            f"Agent {recipe.name!r} is a {home.name} agent, and this is a {arena.name} env. "
            f"Choose one of {', '.join(arena.agents)}, or name your own as module:factory"
        )


def new_agent(recipe: Recipe, briefing: Briefing) -> Agent:
    """A fresh agent as its factory returns it, or on the field a `Segmenter` around a function of images.

    What the callable returns tells the two apart: it is given the briefing, and failing that an image.
    """
    check_fit(recipe, arena_of(type(briefing)))
    name, function = recipe.name, find_factory(recipe)
    factory = functools.partial(function, **recipe.args)
    is_ours = name in BUILT_IN or name.startswith(learned.PREFIX)
    if is_ours or isinstance(function, type) or not isinstance(briefing, SoccerBriefing):
        return _adopt(name, factory(briefing), briefing)
    if _FUNCTIONS.get(name) is not function:
        try:
            made = factory(briefing)
        except Exception:
            if not _takes_images(factory, briefing):
                raise
        else:
            if isinstance(made, Agent) or callable(made) or not hasattr(made, "shape"):
                return _adopt(name, made, briefing)
        _FUNCTIONS[name] = function
    return Segmenter(name, factory, briefing)


def _adopt(name: str, made: Any, briefing: Briefing) -> Agent:
    if isinstance(made, Agent) and not isinstance(made, type):
        return made
    refusal = f"Agent {name!r} returned {made!r:.60}, not an object with `reset` and `act`"
    if not isinstance(briefing, SoccerBriefing):
        raise InputError(refusal)
    if callable(made) and not isinstance(made, type) and not hasattr(made, "act"):
        return Segmenter(name, made, briefing)
    raise InputError(f"{refusal}, nor an array of labels")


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


def find_factory(recipe: Recipe) -> Callable[..., Any]:
    """The function that builds the agent. A user's module is imported, which runs its code."""
    name = check_name(recipe.name)
    if name in BUILT_IN:
        return BUILT_IN[name].agents[name]
    if name.startswith(learned.PREFIX):
        return _trained(recipe)
    module_name, factory_name = name.split(":")
    if module_name not in sys.modules:
        note_import(name)
    module = _import(module_name, name)
    if not hasattr(module, factory_name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"Agent {name!r}, in {module!r}: {unknown('factory', factory_name, public)}")
    factory: Callable[..., Any] = getattr(module, factory_name)
    try:
        inspect.signature(factory).bind("briefing", **recipe.args)
    except (TypeError, ValueError) as error:
        more = ", **agent_args" if recipe.args else ""
        forms = f"{factory_name}(briefing{more}) or {factory_name}(image{more})"
        raise InputError(f"Agent {name!r} must be callable as {forms}: {error}") from None
    return factory


def _trained(recipe: Recipe) -> Callable[..., Agent]:
    learned.check_extra(f"Agent {recipe.name!r}")
    for key in recipe.args:
        one_of("key of agent_args", key, ["deterministic"])
    from chromagym.agents.learned import agent, storage

    return functools.partial(agent.TrainedAgent, storage.load(learned.model_file(recipe.name)))


def _import(module_name: str, agent_name: str) -> ModuleType:
    folder = allow_local_imports()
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
