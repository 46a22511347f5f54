"""`make_agent`: build an agent for an env, and let it learn its colours first."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, cast

import gymnasium as gym
import pydantic
from gymnasium import spaces
from numpy.typing import NDArray

from chromagym.agents.base import Agent, Knowledge, Learner, Observation, Policy
from chromagym.checks import InputError, Settings, parse
from chromagym.scenarios.episode import Step, briefing_of, play
from chromagym.scenarios.factories import new_agent
from chromagym.sim.fixtures import Colored
from chromagym.sim.lighting import Lux

CALIBRATION_SEED = 0
MAX_LIGHTS = 32
# What makes it the same robot in the same room. The task's own keywords and its light stay behind.
_SAME_WORLD = ("camera", "layout", "robots", "clutter", "locomotion", "renderer")

Watcher = Callable[[gym.Env[Any, Any], Step], None]


class CalibrationLight(Colored):
    """A constant light: `lux`, with `kelvin` or `spectrum`."""

    lux: Lux | None = None


def _few_lights(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        raise InputError(f"must be a list of lights, each with lux and kelvin or spectrum, not {given!r:.60}")
    if len(given) > MAX_LIGHTS:
        raise InputError(f"{len(given)} lights are more than the limit of {MAX_LIGHTS}")
    return given


CalibrationLights = Annotated[tuple[CalibrationLight, ...], pydantic.BeforeValidator(_few_lights)]


class _Request(Settings):
    calibrate: CalibrationLights


def make_agent(
    name: str, env: gym.Env[Any, Any], calibrate: Sequence[Mapping[str, Any] | CalibrationLight] | None = ()
) -> Policy:
    """The agent called `name`, built-in or `"module:factory"`, briefed for `env`.

    For each light in `calibrate`, such as `{"lux": 1000, "kelvin": 3200}`, it first learns its colours by
    itself in a private env. An agent that is no `Learner` has nothing to learn, and skips that.
    """
    lights = parse(_Request, {"calibrate": () if calibrate is None else calibrate}, "make_agent").calibrate
    agent = new_agent(name, briefing_of(env))
    if lights and isinstance(agent, Learner):
        agent.set_knowledge(learn_colors(name, world_of(env), lights))
    if hasattr(agent, "predict"):
        return cast(Policy, agent)
    return _Adopted(agent, briefing_of(env).observation_space)


def world_of(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """The env's keywords that a calibration shares."""
    settings = env.get_wrapper_attr("settings")
    return {key: getattr(settings, key) for key in _SAME_WORLD}


def learn_colors(
    name: str, world: Mapping[str, Any], lights: Sequence[CalibrationLight], watch: Watcher | None = None
) -> Knowledge:
    """What a learner knows after learning under each light in turn. The same arguments give the same result.

    `watch` is shown each step, with the truth in its `info`.
    """
    knowledge: Knowledge = {}
    for index, light in enumerate(lights):
        keywords = light.model_dump(exclude_none=True)
        with gym.make("AiboColorLearning-v0", **world, **keywords, truth=watch is not None) as env:
            learner = cast(Learner, new_agent(name, briefing_of(env)))
            if index:
                learner.set_knowledge(knowledge)
            for step in play(env, learner, CALIBRATION_SEED):
                if watch:
                    watch(env, step)
        if learner.is_learning:
            raise InputError(
                f"calibrate.{index}: {name!r} had not learned its colours after {step.time_s:.0f} simulated "
                f"seconds under {keywords}. Is that light too dim or too bright for the camera's settings?"
            )
        knowledge = learner.get_knowledge()
    return knowledge


class _Adopted(Policy):
    """Gives `predict` to a user's agent, whose other attributes show through."""

    def __init__(self, agent: Agent, observation_space: spaces.Dict) -> None:
        super().__init__(observation_space)
        self.unwrapped = agent

    def reset(self, seed: int | None = None) -> None:
        self.unwrapped.reset(seed)

    def act(self, observation: Observation) -> NDArray[Any]:
        return self.unwrapped.act(observation)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "unwrapped":  # Copying and pickling ask before __init__ has run.
            raise AttributeError(name)
        return getattr(self.unwrapped, name)
