"""Playing one tabletop episode, and keeping each step as the paper's Figure 6 shows it."""

import collections
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym

from chromagym.phrases import count, listed
from chromagym.scenarios.beliefs import Belief, belief_in, confidence_of
from chromagym.scenarios.calibrations import calibrated
from chromagym.scenarios.episode import Step, table_of
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.album import as_jpeg
from chromagym.scenarios.scoring.answers import (
    Answer,
    action_of,
    answer_of,
    describe,
    is_refused,
    region_name,
)
from chromagym.scenarios.scoring.outcome import score_episode
from chromagym.world.things import Kind

MAX_MOMENTS = 150
"""Of a longer episode, the first steps and the last are shown."""
PICTURE_WIDTH_PX = 640
_JPEG_QUALITY = 75


class Spot(NamedTuple):
    """A region at one step."""

    name: str
    box: tuple[int, int, int, int]
    belief: Belief
    content: Kind
    """The true one."""
    is_active: bool
    """Whether the step's action was on it, or made it."""
    is_marked: bool


class Moment(NamedTuple):
    """The table and the agent's beliefs once an action has had its outcome."""

    number: int
    time_s: float
    light: str
    action: str
    outcome: str
    cost: float
    spots: list[Spot]
    confidence: float
    jpeg: bytes


@dataclass(frozen=True)
class Transcript:
    question: str
    frame_size: tuple[int, int]
    objects: tuple[Kind, ...]
    moments: list[Moment]
    uses: dict[str, int]
    """Of each operator and split."""
    answer: Answer
    metrics: dict[str, float]

    def summary(self) -> list[str]:
        first, last, metrics = self.moments[0], self.moments[-1], self.metrics
        things = listed([f"a {kind}" for kind in self.objects]) or "nothing"
        regions = count(len(first.spots), "region")
        light = (
            first.light
            if first.light == last.light
            else f"light that went from {first.light} to {last.light}"
        )
        uses = listed([f"{name} {_times(number)}" for name, number in self.uses.items()])
        sure = (
            "" if math.isnan(metrics["confidence"]) else f", with a confidence of {metrics['confidence']:.0%}"
        )
        verdict = "That is right." if metrics["success"] else f"That is wrong; the truth: {self.answer.true}."
        return [
            f"The question: {self.question}",
            f"The table held {things}, seen as {regions} under {light}.",
            f"The agent used {uses}, at a cost of {metrics['cost']:.1f}."
            if uses
            else "The agent never looked.",
            f"Its answer: {self.answer.given}{sure}. {verdict}",
        ]


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


class _Clerk:
    def __init__(self) -> None:
        self.moments: list[Moment] = []
        self.uses = collections.Counter[str]()
        self._steps, self._slots = 0, list[int]()

    def add(self, env: gym.Env[Any, Any], step: Step) -> None:
        table, action = table_of(env), action_of(env, step)
        if action and action.tool is not None and not is_refused(step):
            self.uses[action.name if action.verb == "apply" else f"a split by {action.name}"] += 1
        if step.is_last:
            self.setting = str(table.question), table.briefing.frame_size, step.info["truth"]["objects"]
            self.answer = answer_of(env, step)
        if self._steps < MAX_MOMENTS - 1 or step.is_last:
            self.moments.append(self._moment(env, step))
        self._steps += 1
        self._slots = list(step.info["truth"]["contents"])

    def _moment(self, env: gym.Env[Any, Any], step: Step) -> Moment:
        table, action, truth = table_of(env), action_of(env, step), step.info["truth"]
        board, percept = table.briefing.read(step.observation), getattr(step.agent, "percept", None)
        spots = [
            Spot(
                region_name(slot),
                tuple(board.boxes[slot].tolist()),
                belief_in(percept, slot),
                truth["contents"][slot],
                action is not None and (slot == action.region or slot not in self._slots),
                bool(board.marks[slot]),
            )
            for slot in board.regions
        ]
        title, outcome = "find the regions", f"{len(spots)} found"
        if action:
            title, outcome = describe(action), step.info["outcome"]
        if outcome == "submitted":
            title, outcome = "answer", self.answer.given
        return Moment(
            self._steps,
            step.time_s,
            f"{truth['lux']:.0f} lux, {truth['kelvin']:.0f} K",
            title,
            outcome,
            abs(step.info.get("reward_terms", {}).get("cost", 0.0)),
            spots,
            confidence_of(percept),
            as_jpeg(table.picture(), PICTURE_WIDTH_PX, _JPEG_QUALITY),
        )


def transcribe(scenario: Scenario, seed: int) -> Transcript:
    clerk = _Clerk()
    outcome = score_episode(scenario, seed, calibrated(scenario), watch=clerk.add)
    return Transcript(*clerk.setting, clerk.moments, dict(clerk.uses), clerk.answer, outcome.metrics)
