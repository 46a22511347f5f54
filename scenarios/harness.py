"""`make_agent`: build an agent for an env, and calibrate it first."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import gymnasium as gym
from gymnasium import spaces
from numpy.typing import NDArray

from chromagym.agents.base import Agent, Observation, Policy
from chromagym.checks import InputError
from chromagym.scenarios.arenas import Briefing
from chromagym.scenarios.calibrations import calibration_for
from chromagym.scenarios.color_lessons import CalibrationLight, CalibrationLights
from chromagym.scenarios.factories import Recipe, new_agent, sources_in
from chromagym.validation import Settings, parse

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

AnyEnv: TypeAlias = "gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any] | VecEnv"


class _Request(Settings):
    calibrate: CalibrationLights


def make_agent(
    name: str,
    env: AnyEnv,
    calibrate: Sequence[Mapping[str, Any] | CalibrationLight] | None = (),
    **agent_args: Any,
) -> Policy:
    """The agent called `name`, built-in or `"module:factory"`, briefed for `env` and given `agent_args`.

    `calibrate` lists lights, such as `{"lux": 1000, "kelvin": 3200}`. Under each, a soccer agent first learns
    its colours by itself in a private env. On the tabletop, the training phase measures the operators under
    them; it also runs for a user's operator. Both are cached. An agent that cannot learn skips them.

    `env` may be a vector env, of Gymnasium or stable-baselines3. Its first env then stands for all.
    """
    lights = parse(_Request, {"calibrate": () if calibrate is None else calibrate}, "make_agent").calibrate
    recipe = Recipe(name, agent_args)
    briefing, spec = _attribute(env, "briefing"), _attribute(env, "spec")
    if not isinstance(briefing, Briefing):
        raise InputError(
            f"Expected a chromagym env, such as gym.make('chromagym:AiboFindBall-v0'), not {env!r:.200}"
        )
    agent = new_agent(recipe, briefing)
    sources = sources_in(spec.kwargs if spec else {})
    calibration = calibration_for(recipe, _attribute(env, "settings"), lights, sources)
    if calibration and calibration.suits(agent):
        cast(Any, agent).set_knowledge(calibration.knowledge())
    if hasattr(agent, "predict"):
        return cast(Policy, agent)
    return _Adopted(agent, briefing.observation_space)


def _attribute(env: Any, name: str) -> Any:
    """That of the env, or of the first in a vector; None if it has none. Asking a worker blindly kills it."""
    if isinstance(env, gym.vector.VectorEnv):
        vector: Any = env.unwrapped
        has_it = hasattr(vector, "call") and all(vector.call("has_wrapper_attr", name))
        return vector.get_attr(name)[0] if has_it else None
    if hasattr(env, "env_method"):
        return env.get_attr(name, 0)[0] if env.env_method("has_wrapper_attr", name, indices=0)[0] else None
    return getattr(getattr(env, "unwrapped", None), name, None)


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
