"""Playing one episode of a scenario's cell and scoring it, for runs, sweeps and the gate alike."""

import atexit
import contextlib
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from chromagym.agents.base import Knowledge, Learner
from chromagym.arrays import Bytes
from chromagym.scenarios.calibrations import Watcher
from chromagym.scenarios.episode import Step, briefing_of, play
from chromagym.scenarios.panels import LABEL_RGB
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.fixed_walk import FixedWalk, Segmenter
from chromagym.scenarios.scoring.scorecard import Scorecard
from chromagym.scenarios.seeding import seeded_agent
from chromagym.vision.images import as_rgb
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS

MAX_IDLE_ENVS = 3
_FRAMES, _FRAME_WIDTH_PX, _JPEG_QUALITY = 4, 208, 70
_PALETTE = np.array([[LABEL_RGB[color] for color in COLORS] + [(0, 0, 0)] * (256 - len(COLORS))], np.uint8)
_idle_envs: dict[str, gym.Env[Any, Any]] = {}


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float]
    """Each of `METRICS`; NaN where undefined."""
    timeline: dict[str, list[float]]
    """`time_s`, `lux`, `kelvin` and `mean_iou`, at up to 60 times."""
    events: list[tuple[float, str, str]]
    frames: list[tuple[float, bytes]]
    """A few times from first to last, each with a JPEG of the camera's image beside the agent's labels."""


def score_episode(
    cell: Scenario,
    seed: int,
    knowledge: Knowledge | None,
    tick: Callable[[], None] = lambda: None,
    watch: Watcher | None = None,
) -> Outcome:
    """The same arguments give the same outcome. `tick` and `watch` follow each step."""
    with contextlib.ExitStack() as stack:
        env = stack.enter_context(_borrowed((cell.env, cell.env_args), lambda: cell.make_env(truth=True)))
        agent = stack.enter_context(seeded_agent(cell.agent, briefing_of(env), seed))
        if isinstance(agent, Segmenter):
            env = stack.enter_context(_borrowed(cell.env_args, lambda: FixedWalk(cell.env_args)))
        elif knowledge is not None and isinstance(agent, Learner):
            agent.set_knowledge(copy.deepcopy(knowledge))
        card, album = Scorecard(env, cell.calibrate), _Album()
        for step in play(env, agent, seed):
            card.add(step)
            album.add(step)
            if watch:
                watch(env, step)
            tick()
        return Outcome(*card.results(agent), card.events, album.frames(briefing_of(env)))


@contextlib.contextmanager
def _borrowed(settings: object, make: Callable[[], gym.Env[Any, Any]]) -> Iterator[gym.Env[Any, Any]]:
    """An env of the latest few, or a new one. While in use it is off the shelf, so threads never share it."""
    key = repr(settings)
    env = _idle_envs.pop(key, None) or make()
    try:
        yield env
    finally:
        if _idle_envs.setdefault(key, env) is not env:
            env.close()
        _close_idle_envs(MAX_IDLE_ENVS)


@atexit.register
def _close_idle_envs(keep: int = 0) -> None:
    for key in list(_idle_envs)[::-1][keep:]:
        if env := _idle_envs.pop(key, None):
            env.close()


class _Album:
    """Evenly spaced views of an episode whose length is not known beforehand."""

    def __init__(self) -> None:
        self._views: list[tuple[float, Bytes, Bytes | None]] = []
        self._steps, self._every = 0, 4

    def add(self, step: Step) -> None:
        if self._steps % self._every == 0 or step.is_last:
            if len(self._views) == 4 * _FRAMES:
                self._views, self._every = self._views[::2], 2 * self._every
            labels = step.percept.labels.copy() if step.percept else None
            self._views.append((step.time_s, step.observation["image"].copy(), labels))
        self._steps += 1

    def frames(self, briefing: SoccerBriefing) -> list[tuple[float, bytes]]:
        chosen = sorted({round(index * (len(self._views) - 1) / (_FRAMES - 1)) for index in range(_FRAMES)})
        views = [self._views[index] for index in chosen]
        return [
            (round(time_s, 3), _jpeg(as_rgb(image, briefing.color_space), labels))
            for time_s, image, labels in views
        ]


def _jpeg(image: Bytes, labels: Bytes | None) -> bytes:
    size = _FRAME_WIDTH_PX, max(1, round(_FRAME_WIDTH_PX * image.shape[0] / image.shape[1]))
    halves = [cv2.resize(image, size, interpolation=cv2.INTER_AREA)]
    if labels is not None:
        small = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        halves.append(cv2.LUT(cv2.cvtColor(small, cv2.COLOR_GRAY2RGB), _PALETTE))
    picture = cv2.cvtColor(cv2.hconcat(halves), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
