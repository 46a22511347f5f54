"""The one episode loop, behind runs and calibrations alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

import gymnasium as gym
import numpy as np

from chromagym.agents.base import Agent, Learner, Observation, Percept
from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.envs.tabletop_query import TabletopQuery
from chromagym.scenarios.arenas import Briefing
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose


@dataclass(frozen=True)
class Step:
    """One instant: what the env showed, and what the agent made of it."""

    observation: Observation
    """On the field it holds the image, even if the agent was given blobs instead."""
    reward: float
    """What came with the observation; zero for the first."""
    info: Mapping[str, Any]
    percept: Percept | None
    """None for an agent that has none, and on the tabletop."""
    is_last: bool
    action: Any = None
    """What led here; None for the first."""
    agent: Agent | None = None
    """For those who want a tabletop agent's percept, which takes time to work out."""

    @property
    def time_s(self) -> float:
        return float(self.info["time_s"])


def briefing_of(env: gym.Env[Any, Any]) -> Briefing:
    """The briefing of a chromagym env, under any wrappers."""
    briefing = getattr(getattr(env, "unwrapped", None), "briefing", None)
    if not isinstance(briefing, Briefing):
        raise InputError(
            f"Expected one chromagym env, such as gym.make('chromagym:AiboFindBall-v0'), not {env!r}"
        )
    return briefing


def soccer_briefing(env: gym.Env[Any, Any]) -> SoccerBriefing:
    """The briefing of an env known to be on the field."""
    return cast(SoccerBriefing, briefing_of(env))


def table_of(env: gym.Env[Any, Any]) -> TabletopQuery:
    """An env known to be the tabletop, without its wrappers."""
    return cast(TabletopQuery, env.unwrapped)


def play(env: gym.Env[Any, Any], agent: Agent, seed: int) -> Iterator[Step]:
    """Play one episode. While a step is in the caller's hands, the env still stands at that instant.

    In the colour-learning task a learner, not the env, says when it is done, within the time limit.
    """
    learner = agent if briefing_of(env).task == "color-learning" and isinstance(agent, Learner) else None
    observation, info = env.reset(seed=seed)
    agent.reset(seed)
    if learner is not None:
        learner.start_learning()
    has_labels = isinstance(briefing_of(env), SoccerBriefing)
    hides_image = has_labels and "image" not in briefing_of(env).observation_space.spaces
    action, reward, terminated, truncated = None, 0.0, False, False
    while True:
        taken, is_last = action, terminated or truncated
        if has_labels or not is_last:  # The last frame's labels are scored, but an answer ends all thought.
            action = agent.act(observation)
        if learner is not None:
            may_go_on = info.get("is_success") and info["time_s"] < _time_limit_s(env)
            is_last = not learner.is_learning or (is_last and not may_go_on)
        if hides_image:
            observation = {**observation, "image": env.get_wrapper_attr("image")}
        percept = percept_of(agent, observation) if has_labels else None
        yield Step(observation, reward, info, percept, is_last, taken, agent)
        if is_last:
            return
        observation, gain, terminated, truncated, info = env.step(action)
        reward = float(gain)


def _time_limit_s(env: gym.Env[Any, Any]) -> float:
    """An env that has reported success goes on doing so, and never reports that time is up."""
    settings = env.get_wrapper_attr("settings")
    return float(settings.wait_s + (settings.time_limit_s or env.get_wrapper_attr("default_time_limit_s")))


def percept_of(agent: Agent, observation: Observation) -> Percept | None:
    """A user's percept may be any object with `labels`; the other fields are optional."""
    percept = getattr(agent, "percept", None)
    if percept is None:
        return None
    labels = checked_labels(
        getattr(percept, "labels", ()), observation["image"], "The agent's percept.labels"
    )
    pose = getattr(percept, "pose", None)
    return Percept(
        labels,
        tuple(getattr(percept, "detections", None) or ()),
        Pose(np.nan, np.nan, np.nan) if pose is None else pose,
        tuple(getattr(percept, "events", None) or ()),
    )


def checked_labels(given: Any, image: Bytes, what: str) -> Bytes:
    """`given` as bytes, if it holds an index into `COLORS` for each pixel of `image`."""
    labels, shape = np.asarray(given), image.shape[:2]
    if labels.shape != shape or labels.dtype.kind not in "iu":
        found = f"{labels.dtype} of {labels.shape}" if labels.ndim else f"{given!r:.60}"
        raise InputError(f"{what} must be integers of shape {shape}, not {found}")
    if labels.max() >= len(COLORS) or (labels.dtype.kind == "i" and labels.min() < 0):
        found = f"{labels.min()} to {labels.max()}"
        raise InputError(f"{what} must be indices into COLORS, 0 to {len(COLORS) - 1}, not {found}")
    return labels.astype(np.uint8, copy=False)
