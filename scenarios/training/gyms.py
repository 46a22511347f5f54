"""The envs that a policy trains in."""

import functools
import time
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from chromagym.agents.learned.agent import BODY_ACTIONS
from chromagym.checks import InputError, one_of
from chromagym.envs.keywords import LightOptions
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.training.settings import Training


def varied(scenario: Scenario, env_args: Mapping[str, Any], where: str) -> Scenario:
    """The scenario with those keywords in place of its own. Any light keyword replaces all of its light."""
    light = LightOptions.model_fields.keys()
    kept = {
        key: value for key, value in scenario.env_args.items() if key not in light or not light & env_args
    }
    return scenario.cell({"env_args": {**kept, **env_args}}, where)


def as_policy_sees(env: gym.Env[Any, Any], training: Training) -> gym.Env[Any, Any]:
    """The env with only the senses and actions that are trained."""
    if training.senses:
        assert isinstance(env.observation_space, spaces.Dict)
        keys = [one_of("entry in train.senses", key, env.observation_space.keys()) for key in training.senses]
        env = gym.wrappers.FilterObservation(env, keys)
    if not training.move_head:
        if env.action_space.shape != (2 * BODY_ACTIONS,):
            raise InputError("train.move_head: only a robot in `walk` or `glide` can keep its head at rest")
        env = gym.wrappers.TransformAction(env, _with_resting_head, spaces.Box(-1, 1, (BODY_ACTIONS,)))
    return env


def _with_resting_head(body: Any) -> Any:
    return np.concatenate([body, np.zeros_like(body)])


class Gyms(DummyVecEnv):
    """Copies of a scenario's env, which count the CPU time that they take."""

    def __init__(self, scenario: Scenario, training: Training) -> None:
        self._timed = [_Timed(scenario.make_env(render_mode=None)) for _ in range(training.envs)]
        super().__init__([functools.partial(Monitor, as_policy_sees(env, training)) for env in self._timed])

    @property
    def cpu_s(self) -> float:
        return sum(env.cpu_s for env in self._timed)


class _Timed(gym.Wrapper[Any, Any, Any, Any]):
    cpu_s = 0.0

    def step(self, action: Any) -> Any:
        return self._counted(self.env.step, action)

    def reset(self, **keywords: Any) -> Any:
        return self._counted(self.env.reset, **keywords)

    def _counted(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        self.cpu_s -= time.thread_time()
        result = method(*arguments, **keywords)
        self.cpu_s += time.thread_time()
        return result
