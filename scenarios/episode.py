"""The one episode loop, behind runs and calibrations alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from chromagym.agents.base import Agent, Learner, Observation, Percept
from chromagym.checks import InputError
from chromagym.world.briefing import SoccerBriefing


@dataclass(frozen=True)
class Step:
    """One instant: what the env showed, and what the agent made of it."""

    observation: Observation
    reward: float
    """What came with the observation; zero for the first."""
    info: Mapping[str, Any]
    percept: Percept | None
    """None for an agent that has none."""
    is_last: bool

    @property
    def time_s(self) -> float:
        return float(self.info["time_s"])


def briefing_of(env: gym.Env[Any, Any]) -> SoccerBriefing:
    """The briefing of a chromagym env, under any wrappers."""
    briefing = getattr(getattr(env, "unwrapped", None), "briefing", None)
    if not isinstance(briefing, SoccerBriefing):
        raise InputError(
            f"Expected one chromagym env, such as gym.make('chromagym:AiboFindBall-v0'), not {env!r}"
        )
    return briefing


def play(env: gym.Env[Any, Any], agent: Agent, seed: int) -> Iterator[Step]:
    """Play one episode. While a step is in the caller's hands, the env still stands at that instant.

    In the colour-learning task a learner, not the env, says when it is done, within the time limit.
    """
    learner = agent if briefing_of(env).task == "color-learning" and isinstance(agent, Learner) else None
    observation, info = env.reset(seed=seed)
    agent.reset(seed)
    if learner is not None:
        learner.start_learning()
    reward, terminated, truncated = 0.0, False, False
    while True:
        action = agent.act(observation)
        is_last = truncated or (terminated if learner is None else not learner.is_learning)
        yield Step(observation, reward, info, getattr(agent, "percept", None), is_last)
        if is_last:
            return
        observation, gain, terminated, truncated, info = env.step(action)
        reward = float(gain)
