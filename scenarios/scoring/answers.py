"""From a tabletop episode's steps to its metrics, and to words."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import gymnasium as gym
import numpy as np

from chromagym.agents.base import Agent
from chromagym.scenarios import panels
from chromagym.scenarios.beliefs import confidence_of
from chromagym.scenarios.episode import Step, table_of
from chromagym.scenarios.scoring.album import as_jpeg
from chromagym.scenarios.scoring.metrics import METRICS, Outcome, light_timeline
from chromagym.world.board import Action

_FRAME_WIDTH_PX = 320


class Answer(NamedTuple):
    """In words."""

    given: str
    true: str


class AnswerSheet:
    """Takes each step of one episode, with the truth in its `info`."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._env, self._table = env, table_of(env)
        self._lights: list[tuple[float, float, float]] = []
        self._events: list[tuple[float, str, str]] = []
        self._frames: list[tuple[float, bytes]] = []
        self._return, self._looks = 0.0, 0

    def add(self, step: Step) -> None:
        self._last = step
        self._lights.append((step.time_s, step.info["truth"]["lux"], step.info["truth"]["kelvin"]))
        self._return += step.reward
        if (action := action_of(self._env, step)) is None:
            self._events.append((step.time_s, "question", str(self._table.question)))
        elif action.verb != "submit":
            self._events.append((step.time_s, f"{describe(action)}:", step.info["outcome"]))
            self._looks += action.tool is not None and not is_refused(step)
        if action is None or step.is_last:
            self._frames.append((step.time_s, self._photograph(step)))

    def _photograph(self, step: Step) -> bytes:
        briefing = self._table.briefing
        board, scale = briefing.read(step.observation), _FRAME_WIDTH_PX / briefing.frame_size[0]
        picture = panels.scaled(self._table.picture(), scale, cv2.INTER_AREA)
        for slot in board.regions:
            ink = panels.region_ink(is_active=False, is_marked=board.marks[slot])
            panels.box_region(picture, region_name(slot), board.boxes[slot] * scale, ink)
        return as_jpeg(picture, _FRAME_WIDTH_PX)

    def outcome(self, agent: Agent) -> Outcome:
        last = self._last
        answer = answer_of(self._env, last)
        has_answered = last.info["outcome"] == "submitted"
        metrics = dict.fromkeys(METRICS, math.nan) | {
            "success": float(last.info["is_success"]),
            "time_s": last.time_s,
            "return": self._return,
            "cost": float(last.info["cost"]),
            "looks": float(self._looks),
            "confidence": confidence_of(getattr(agent, "percept", None)) if has_answered else math.nan,
        }
        ending = [(last.time_s, "answer", answer.given), (last.time_s, "truth", answer.true)]
        return Outcome(
            metrics, light_timeline(np.array(self._lights))[0], self._events + ending, self._frames
        )


def action_of(env: gym.Env[Any, Any], step: Step) -> Action | None:
    """The action that led to the step."""
    return None if step.action is None else table_of(env).briefing.meaning(np.asarray(step.action).item())


def is_refused(step: Step) -> bool:
    """Whether the mask ruled out the action that led to the step."""
    return bool(step.info.get("reward_terms", {}).get("invalid"))


def region_name(slot: int) -> str:
    return f"R{slot + 1}"


def describe(action: Action) -> str:
    """Such as "shape on R2"."""
    if action.region is None:
        return "answer with the marks" if action.name == "marks" else f"answer {action.name}"
    region = region_name(action.region)
    return {"apply": f"{action.name} on {region}", "split": f"split {region} by {action.name}"}.get(
        action.verb, f"mark {region}"
    )


def answer_of(env: gym.Env[Any, Any], last: Step) -> Answer:
    """The agent's answer and the true one, at an episode's last step."""
    table, truth, action = table_of(env), last.info["truth"], action_of(env, last)
    marked = np.flatnonzero(last.observation["marks"]).tolist()
    if isinstance(true := truth["answer"], tuple):
        given, true = _regions(marked), ", ".join(sorted(_place(index, truth) for index in true)) or "none"
    elif isinstance(true, int):
        given = f"{len(marked)} ({_regions(marked)})" if marked else "0"
    else:
        given = action.name if action else ""
    if last.info["outcome"] != "submitted":
        given = f"none within {table.briefing.max_steps} steps"
    return Answer(given, str(true))


def _regions(slots: Sequence[int]) -> str:
    return ", ".join(map(region_name, slots)) or "none"


def _place(index: int, truth: Any) -> str:
    """The regions that hold that object."""
    slots = [slot for slot, held in truth["held"].items() if index in held]
    names = [f"{'part of ' * (len(truth['held'][slot]) > 1)}{region_name(slot)}" for slot in slots]
    return " with ".join(names) or f"a {truth['objects'][index]} in no region"
