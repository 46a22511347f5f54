"""`make_agent`: build an agent for an env, and calibrate it first."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import gymnasium as gym
from gymnasium import spaces
from numpy.typing import NDArray

from chromagym.agents.base import Agent, Observation, Policy
from chromagym.checks import Settings, parse
from chromagym.scenarios.calibrations import calibration_for
from chromagym.scenarios.color_lessons import CalibrationLight, CalibrationLights
from chromagym.scenarios.episode import briefing_of
from chromagym.scenarios.factories import Recipe, new_agent, sources_in


class _Request(Settings):
    calibrate: CalibrationLights


def make_agent(
    name: str,
    env: gym.Env[Any, Any],
    calibrate: Sequence[Mapping[str, Any] | CalibrationLight] | None = (),
    **agent_args: Any,
) -> Policy:
    """The agent called `name`, built-in or `"module:factory"`, briefed for `env` and given `agent_args`.

    `calibrate` lists lights, such as `{"lux": 1000, "kelvin": 3200}`. Under each, a soccer agent first learns
    its colours by itself in a private env. On the tabletop, the training phase measures the operators under
    them; it also runs for a user's operator. Both are cached. An agent that cannot learn skips them.
    """
    lights = parse(_Request, {"calibrate": () if calibrate is None else calibrate}, "make_agent").calibrate
    recipe = Recipe(name, agent_args)
    agent = new_agent(recipe, briefing_of(env))
    sources = sources_in(env.unwrapped.spec.kwargs if env.unwrapped.spec else {})
    calibration = calibration_for(recipe, env.get_wrapper_attr("settings"), lights, sources)
    if calibration and calibration.suits(agent):
        cast(Any, agent).set_knowledge(calibration.knowledge())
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
