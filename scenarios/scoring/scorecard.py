"""From a soccer episode's steps to its metrics."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from chromagym.agents.base import Agent, Event, Learner, Percept
from chromagym.arrays import Ints
from chromagym.checks import InputError, unknown
from chromagym.envs.settings import EpisodeOptions
from chromagym.scenarios.color_lessons import CalibrationLight
from chromagym.scenarios.episode import Step, soccer_briefing
from chromagym.scenarios.scoring import light_changes
from chromagym.scenarios.scoring.album import Album
from chromagym.scenarios.scoring.color_exam import has_right_colors
from chromagym.scenarios.scoring.faced_object import FacedObject, sighting_error
from chromagym.scenarios.scoring.fixed_walk import FixedWalk
from chromagym.scenarios.scoring.metrics import (
    METRICS,
    Outcome,
    confusion,
    light_timeline,
    mean_iou,
    pixel_accuracy,
)
from chromagym.scenarios.scoring.recovery import inner_counts, recovery_s
from chromagym.sim.lighting import choose_lighting
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose, wrap

_NO_COUNTS = np.zeros((len(COLORS), len(COLORS)), np.intp)


class Scorecard:
    """Takes each step of one episode, with the truth in its `info`."""

    def __init__(self, env: gym.Env[Any, Any], calibrate: Sequence[CalibrationLight] = ()) -> None:
        self._env, self._calibrate = env, calibrate
        self._places = {target.body.name: target.pose[:2] for target in soccer_briefing(env).targets}
        self._faced, self._wait_s = FacedObject(soccer_briefing(env)), env.get_wrapper_attr("settings").wait_s
        self._lights: list[tuple[float, float, float]] = []
        self._counts: list[Ints] = []
        self._inner_counts: list[Ints] = []
        self._sighting_errors: list[tuple[float, float, float]] = []
        self._pose_errors: list[tuple[float, float]] = []
        self._reports: list[tuple[float, str]] = []
        self._shown: tuple[Event, ...] = ()
        self._return, self._is_success, self._has_percept = 0.0, False, False
        self._album = Album()
        self.events: list[tuple[float, str, str]] = []

    def add(self, step: Step) -> None:
        truth, percept = step.info["truth"], step.percept
        self._last = step
        self._album.add(step)
        self._lights.append((step.time_s, truth["lux"], truth["kelvin"]))
        self._return += step.reward
        self._is_success |= bool(step.info.get("is_success"))
        self._counts.append(confusion(truth["labels"], percept.labels) if percept else _NO_COUNTS)
        self._inner_counts.append(
            inner_counts(truth["labels"], percept.labels) if percept else _NO_COUNTS[:2]
        )
        if percept:
            self._has_percept = True
            self._add_geometry(percept, Pose(*truth["pose"].tolist()), truth["ball"].tolist())
            if step.time_s < self._wait_s:
                self._faced.add(step, percept)
            if percept.events != self._shown:
                self._add_events(percept.events, step.time_s)

    def _add_geometry(self, percept: Percept, pose: Pose, ball: Sequence[float]) -> None:
        for seen in percept.detections:
            if (place := ball if seen.name == "ball" else self._places.get(seen.name)) is None:
                raise InputError(
                    f"percept.detections: {unknown('object', seen.name, ['ball', *self._places])}"
                )
            if math.isfinite(seen.range_m + seen.bearing_rad):
                true = pose.relative(*place)
                self._sighting_errors.append(sighting_error(seen.range_m, seen.bearing_rad, true))
        x, y, theta = percept.pose
        if math.isfinite(x + y + theta):
            self._pose_errors.append((math.hypot(x - pose.x, y - pose.y), abs(wrap(theta - pose.theta))))

    def _add_events(self, events: tuple[Event, ...], time_s: float) -> None:
        """A report counts from the step that first shows it, whatever time the agent wrote on it."""
        known = len(self._shown) if events[: len(self._shown)] == self._shown else 0
        for event in (Event(*fields) for fields in events[known:]):
            self.events.append((float(event.time_s), str(event.kind), str(event.detail)))
            if event.kind in light_changes.REPORT_KINDS:
                self._reports.append((time_s, event.kind))
        self._shown = events

    def outcome(self, agent: Agent) -> Outcome:
        """Call it before the env is reset, once done with the agent."""
        lights, counts = np.array(self._lights), np.array(self._counts)
        end_s, pooled = float(lights[-1, 0]), counts.sum(axis=0)
        metrics = dict.fromkeys(METRICS, math.nan)
        metrics |= {"pixel_accuracy": pixel_accuracy(pooled), "mean_iou": mean_iou(pooled)}
        metrics |= _means(self._sighting_errors, "range_error_m", "relative_range_error", "bearing_error_rad")
        metrics |= _means(self._pose_errors, "pose_error_m", "heading_error_rad")
        metrics |= _means(self._faced.reported, "faced_detection_rate")
        metrics |= _means(
            self._faced.errors, "faced_range_error_m", "faced_relative_range_error", "faced_bearing_error_rad"
        )
        goal_errors = self._last.info.get("goal_errors", ())
        metrics |= _means(goal_errors, "goal_x_error_m", "goal_y_error_m", "goal_heading_error_rad")
        has_task = not isinstance(self._env, FixedWalk)
        if has_task:
            metrics |= {"success": float(self._is_success), "time_s": end_s, "return": float(self._return)}
        if self._has_percept:
            lighting = self._env.get_wrapper_attr("settings").light_for(EpisodeOptions())
            changes = light_changes.changes_of(self._env.get_wrapper_attr("lamps"), lighting, end_s)
            metrics["recovery_s"] = recovery_s(lights[:, 0], np.array(self._inner_counts), changes)
            if has_task:
                metrics |= self._reporting(changes, end_s)
            has_new_light = any(kind == "light-new" for _, kind in self._reports)
            if isinstance(agent, Learner) and (
                has_new_light or soccer_briefing(self._env).task == "color-learning"
            ):
                metrics["colors_right"] = float(has_right_colors(self._env, agent, self._last))
        frames = self._album.frames(soccer_briefing(self._env))
        return Outcome(metrics, _timeline(lights, counts), self.events, frames)

    def _reporting(self, changes: Sequence[light_changes.Change], end_s: float) -> dict[str, float]:
        delay_s, share = light_changes.detection(changes, [time_s for time_s, _ in self._reports], end_s)
        lamps = self._env.get_wrapper_attr("lamps")
        is_strange = bool(self._reports) and not all(
            light_changes.begins_alike(lamps, choose_lighting(light.lux, light.kelvin, light.spectrum))
            for light in self._calibrate
        )
        alarms = light_changes.false_alarms(changes, self._reports, begins_strange=is_strange)
        return {"detection_delay_s": delay_s, "changes_reported": share, "false_alarms": float(alarms)}


def _means(rows: Sequence[Sequence[float]], *names: str) -> dict[str, float]:
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True)) if rows else {}


def _timeline(lights: Any, counts: Ints) -> dict[str, list[float]]:
    """Each IoU pools the steps since the point before."""
    timeline, steps = light_timeline(lights)
    pools = np.add.reduceat(counts, np.append(0, steps[:-1] + 1))
    return {**timeline, "mean_iou": [round(mean_iou(pool), 3) for pool in pools]}
