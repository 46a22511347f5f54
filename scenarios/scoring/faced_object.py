"""How well an agent measures the object ahead while it waits for the kick-off (the paper's Table 2)."""

import math
from typing import NamedTuple

import numpy as np

from chromagym.agents.base import Percept
from chromagym.arrays import Floats
from chromagym.scenarios.episode import Step
from chromagym.world import field, robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose, on_ground, wrap

FACING_RAD = math.radians(5)
_MARGIN_PX = 2  # The camera's place is known only through noisy joints and tilt.


class _Thing(NamedTuple):
    name: str
    place: tuple[float, float]
    colors: tuple[str, ...]
    corners: Floats
    """Of an upright rectangle around its coloured part."""


def _things(briefing: SoccerBriefing, pose: Pose, ball: tuple[float, float]) -> list[_Thing]:
    def thing(name: str, colors: tuple[str, ...], at: Pose, half_m: float, *heights_m: float) -> _Thing:
        corners = [(0, side * half_m, height_m, 1) for side in (1, -1) for height_m in heights_m]
        return _Thing(name, at[:2], colors, np.array(corners) @ on_ground(at).T)

    radius_m, base_m = field.BALL_RADIUS_M, field.BEACON_BASE_M
    things = [thing(field.BALL.name, ("orange",), Pose(*ball, pose.theta), radius_m, 0, 2 * radius_m)]
    for target in briefing.targets:
        at = target.pose if target.is_goal else target.pose._replace(theta=pose.theta)
        heights_m = (0, field.GOAL_HEIGHT_M) if target.is_goal else (base_m, base_m + 2 * field.BEACON_BAND_M)
        things.append(thing(target.body.name, target.colors, at, target.half_width_m, *heights_m))
    return things


class FacedObject:
    """Takes each step before the kick-off. The object is the nearest one straight ahead at the first."""

    def __init__(self, briefing: SoccerBriefing) -> None:
        self._briefing = briefing
        self._ahead: list[_Thing] | None = None
        self.errors: list[tuple[float, float, float]] = []
        """Of each detection: range, relative range and bearing."""
        self.reported: list[tuple[bool]] = []
        """For each step with the object wholly in view."""

    def add(self, step: Step, percept: Percept) -> None:
        truth = step.info["truth"]
        pose = Pose(*truth["pose"].tolist())
        if self._ahead is None:
            things = _things(self._briefing, pose, tuple(truth["ball"].tolist()))
            ahead = [each for each in things if abs(pose.relative(*each.place)[1]) < FACING_RAD]
            self._ahead = sorted(ahead, key=lambda each: pose.relative(*each.place))[:1]
        for thing in self._ahead:
            errors = [
                sighting_error(seen.range_m, seen.bearing_rad, pose.relative(*thing.place))
                for seen in percept.detections
                if seen.name == thing.name and math.isfinite(seen.range_m + seen.bearing_rad)
            ]
            self.errors += errors
            if self._is_in_view(thing, pose, step):
                self.reported.append((bool(errors),))

    def _is_in_view(self, thing: _Thing, pose: Pose, step: Step) -> bool:
        pinhole = self._briefing.camera
        camera = robot.camera_over_ground(step.observation["joints"], step.observation["tilt"])
        pixels, depths = pinhole.project(thing.corners, on_ground(pose) @ np.vstack([camera, (0, 0, 0, 1)]))
        last = np.array([pinhole.width, pinhole.height]) - 1 - _MARGIN_PX
        if depths.min() <= 0 or pixels.min() < _MARGIN_PX or (pixels > last).any():
            return False
        column, row = pixels.mean(axis=0).round().astype(int).tolist()
        return COLORS[step.info["truth"]["labels"][row, column]] in thing.colors  # Else something hides it.


def sighting_error(
    range_m: float, bearing_rad: float, true: tuple[float, float]
) -> tuple[float, float, float]:
    """Absolute errors of range, of range as a share of the true one, and of bearing."""
    off_m = abs(range_m - true[0])
    return off_m, off_m / max(true[0], 1e-3), abs(wrap(bearing_rad - true[1]))
