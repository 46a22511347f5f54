"""Playing one episode of a scenario, and keeping what its video and page need."""

import bisect
import copy
import enum
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import cv2
import gymnasium as gym
import numpy as np

from chromagym.agents.base import Event
from chromagym.arrays import Bytes, Ints
from chromagym.scenarios import panels
from chromagym.scenarios.calibrations import due_calibration
from chromagym.scenarios.color_lessons import learn_colors, world_of
from chromagym.scenarios.episode import Step, soccer_briefing
from chromagym.scenarios.running.video import FRAME_RATE_HZ
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import confusion
from chromagym.scenarios.scoring.outcome import score_episode
from chromagym.vision.images import as_rgb
from chromagym.world.materials import COLORS

# Encoding is the slow part of a run, so a chapter plays twice as fast each time it outgrows its frames.
MAX_CALIBRATION_FRAMES = 10 * FRAME_RATE_HZ
MAX_EPISODE_FRAMES = 36 * FRAME_RATE_HZ
_BALL_IN_VIEW = 0.0005  # Of the image: half the size of the ball at 2.5 m.


class Sight(enum.Enum):
    """How the agent's report of the ball compares with the image."""

    NOT_IN_VIEW = "not in view"
    FOUND = "found"
    MISSED = "missed"
    FALSE_ALARM = "false alarm"


@dataclass(frozen=True)
class Sample:
    """One step, measured against the truth. Without a percept, `counts` is all zeros and `ball` is None."""

    time_s: float
    lux: float
    kelvin: float
    counts: Ints
    ball: Sight | None


class Chapter:
    """One calibration, or the episode itself: a sample for each step, and frames at even intervals."""

    def __init__(self, *, is_calibration: bool) -> None:
        self.is_calibration = is_calibration
        self.samples: list[Sample] = []
        self.events: list[Event] = []
        self.reached_s: list[float] = []
        self.is_success = self.has_fallen = False
        self.total_reward = 0.0
        self.speed = 4 if is_calibration else 1
        self.frames: list[tuple[int, Bytes]] = []
        """The index of the sample that each frame shows, and the frame as a JPEG."""

    @property
    def title(self) -> str:
        return "Learning colours" if self.is_calibration else "Episode"

    def add(self, env: gym.Env[Any, Any], step: Step) -> None:
        self.samples.append(measure(step))
        self.total_reward += step.reward
        self.is_success |= bool(step.info.get("is_success"))
        self.has_fallen |= step.info.get("reward_terms", {}).get("fall", 0) < 0
        self.reached_s += [step.time_s] * (step.info.get("reached", 0) - len(self.reached_s))
        if step.is_last and step.percept:
            self.events = [Event(*event) for event in step.percept.events]
        frame = None
        while len(self.frames) < self._frames_due(step):
            frame = _photograph(env, step) if frame is None else frame
            self.frames.append((len(self.samples) - 1, frame))
            most = MAX_CALIBRATION_FRAMES if self.is_calibration else MAX_EPISODE_FRAMES
            if len(self.frames) > most:
                self.frames, self.speed = self.frames[::2], 2 * self.speed

    def _frames_due(self, step: Step) -> int:
        position = round(step.time_s * FRAME_RATE_HZ / self.speed, 6)
        return 1 + (math.ceil(position) if step.is_last else math.floor(position))

    def alongside(self, other: "Chapter") -> "Chapter":
        """This chapter with a frame for each of the other's, at the same times. Its last one is held."""
        times_s = [self.samples[index].time_s for index, _ in self.frames]
        paced = copy.copy(self)
        paced.speed = other.speed
        paced.frames = [
            self.frames[bisect.bisect_right(times_s, other.samples[index].time_s) - 1]
            for index, _ in other.frames
        ]
        return paced

    def pictures(self, agent: str = "") -> Iterator[Bytes]:
        """The captioned RGB frames."""
        pace = f" · {self.speed}× speed" if self.speed > 1 else ""
        for index, jpeg in self.frames:
            sample, frame = self.samples[index], cast(Bytes, cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
            panels.caption(
                frame,
                f"{self.title}{pace} · {sample.time_s:.1f} s",
                f"Camera · {sample.lux:.0f} lux · {sample.kelvin:.0f} K",
                f"Segmentation by {agent}" if agent else "Segmentation",
            )
            yield frame


@dataclass(frozen=True)
class Recording:
    scenario: Scenario
    seed: int
    calibrations: tuple[Chapter, ...]
    episode: Chapter
    metrics: dict[str, float]
    """As in a sweep's row for this seed."""
    rival: "Recording | None" = None
    """That of the agent `beside` this one."""

    @property
    def is_fixed_walk(self) -> bool:
        """Whether the agent only labelled images, and had no task."""
        return math.isnan(self.metrics["success"])

    @property
    def chapters(self) -> tuple[Chapter, ...]:
        return (*self.calibrations, self.episode)

    @property
    def frame_count(self) -> int:
        return sum(len(chapter.frames) for chapter in self.chapters)

    @property
    def frame_size(self) -> tuple[int, int]:
        width, height = panels.FRAME_SIZE
        return width, height * (2 if self.rival else 1)

    @property
    def rival_chapters(self) -> list[Chapter | None]:
        """For each chapter, the rival's at the same pace, if it has one."""
        theirs = dict(enumerate(self.rival.calibrations)) if self.rival else {}
        if self.rival:
            theirs[len(self.calibrations)] = self.rival.episode
        return [
            theirs[index].alongside(own) if index in theirs else None
            for index, own in enumerate(self.chapters)
        ]

    def pictures(self) -> Iterator[Bytes]:
        """With a rival, its panels lie under the agent's."""
        blank = np.full((*panels.FRAME_SIZE[::-1], 3), panels.BACKGROUND, np.uint8)
        for own, other in zip(self.chapters, self.rival_chapters, strict=True):
            if self.rival is None:
                yield from own.pictures()
            else:
                below = other.pictures(self.rival.scenario.agent) if other else itertools.repeat(blank)
                yield from map(np.vstack, zip(own.pictures(self.scenario.agent), below, strict=False))


def record(scenario: Scenario, seed: int, is_paired: bool = False) -> Recording:
    """Calibrate the scenario's agent as `make_agent` does, then play one episode."""
    calibrations: list[Chapter] = []
    is_paired |= bool(scenario.beside)

    def watch(env: gym.Env[Any, Any], step: Step) -> None:
        if step.time_s == 0:
            calibrations.append(Chapter(is_calibration=True))
            calibrations[-1].speed *= 2 if is_paired else 1  # Twice the panels take twice the encoding.
        calibrations[-1].add(env, step)

    knowledge = None
    if due_calibration(scenario):
        world = world_of(scenario.env_settings)
        knowledge = learn_colors(scenario.recipe, world, scenario.calibrate, watch, truth=True)
    episode = Chapter(is_calibration=False)
    outcome = score_episode(scenario, seed, knowledge, watch=episode.add)
    rival = record(other, seed, is_paired) if (other := scenario.rival) else None
    return Recording(scenario, seed, tuple(calibrations), episode, outcome.metrics, rival)


def measure(step: Step) -> Sample:
    """Score a step whose `info` holds the truth."""
    truth = step.info["truth"]
    light = step.time_s, float(truth["lux"]), float(truth["kelvin"])
    if step.percept is None:
        return Sample(*light, np.zeros((len(COLORS), len(COLORS)), np.intp), None)
    is_ball = truth["labels"] == COLORS.index("orange")
    boxes = [detection.box for detection in step.percept.detections if detection.name == "ball"]
    if any(is_ball[max(y, 0) : y + h, max(x, 0) : x + w].any() for x, y, w, h in np.array(boxes, int)):
        sight = Sight.FOUND
    elif np.count_nonzero(is_ball) > _BALL_IN_VIEW * is_ball.size:
        sight = Sight.MISSED
    else:
        sight = Sight.FALSE_ALARM if boxes else Sight.NOT_IN_VIEW
    return Sample(*light, confusion(truth["labels"], step.percept.labels), sight)


def _photograph(env: gym.Env[Any, Any], step: Step) -> Bytes:
    image = as_rgb(step.observation["image"], soccer_briefing(env).color_space)
    overview = env.get_wrapper_attr("overview")(*panels.PANEL_SIZE)
    frame = cv2.cvtColor(panels.side_by_side(overview, image, step.percept), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", frame)[1]
