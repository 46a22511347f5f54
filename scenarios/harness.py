"""`make_agent`: build an agent for an env, and let it learn its colours first."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import gymnasium as gym
from gymnasium import spaces
from numpy.typing import NDArray

from chromagym.agents.base import Agent, Learner, Observation, Policy
from chromagym.checks import Settings, parse
from chromagym.scenarios.calibrations import CalibrationLight, CalibrationLights, cached_colors, world_of
from chromagym.scenarios.episode import briefing_of
from chromagym.scenarios.factories import new_agent


class _Request(Settings):
    calibrate: CalibrationLights


def make_agent(
    name: str, env: gym.Env[Any, Any], calibrate: Sequence[Mapping[str, Any] | CalibrationLight] | None = ()
) -> Policy:
    """The agent called `name`, built-in or `"module:factory"`, briefed for `env`.

    For each light in `calibrate`, such as `{"lux": 1000, "kelvin": 3200}`, it first learns its colours by
    itself in a private env, or finds them in the cache. An agent that is no `Learner` skips that.
    """
    lights = parse(_Request, {"calibrate": () if calibrate is None else calibrate}, "make_agent").calibrate
    agent = new_agent(name, briefing_of(env))
    if lights and isinstance(agent, Learner):
        agent.set_knowledge(cached_colors(name, world_of(env.get_wrapper_attr("settings")), lights))
    if hasattr(agent, "predict"):
        return cast(Policy, agent)
    return _Adopted(agent, briefing_of(env).observation_space)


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
