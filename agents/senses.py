"""From an observation to what the behaviours work with: labels, detections and a pose."""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from chromagym.agents.base import Detection, Knowledge, Observation
from chromagym.agents.detection import Frame, detect
from chromagym.agents.localization import Localizer, between, spot
from chromagym.agents.markings import away_from, find_marks
from chromagym.arrays import Bytes, Floats
from chromagym.checks import InputError
from chromagym.vision import OTHER, ColorMap, Vignette
from chromagym.world import field, robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose, on_ground

Place: TypeAlias = tuple[float, float]

_FORGET_AFTER_S, _TRUST_BALL_S = 1.0, 5.0
_ROBOT_RADIUS_M = 0.25  # Its legs would pass for tape, and its feet for the carpet's edge.
_SIGHTING_EVERY_S = 0.22  # Frames closer together than this share their errors.


@dataclass(frozen=True)
class Palette:
    """The colours as they look under one light, and the lens's unevenness. It suits any image size."""

    color_map: ColorMap
    vignette: Vignette

    @property
    def colors(self) -> tuple[str, ...]:
        return tuple(COLORS[label] for label in self.color_map.models if label != OTHER)

    def to_arrays(self) -> Knowledge:
        if not self.color_map.models:
            return {}
        return {**self.color_map.to_arrays(), "vignette": np.array((self.vignette.loss, self.vignette.tint))}

    @classmethod
    def from_arrays(cls, arrays: Knowledge) -> Self:
        """The inverse of `to_arrays`. From no arrays comes a palette that knows no colour."""
        lens = np.asarray(arrays.get("vignette", np.zeros((2, 3))))
        if (
            lens.shape != (2, 3)
            or lens.dtype.kind != "f"
            or not np.isfinite(lens).all()
            or lens[0].max() >= 1
        ):
            raise InputError("The knowledge's 'vignette' must hold three losses under 1, and three tints")
        color_map = ColorMap.from_arrays({key: array for key, array in arrays.items() if key != "vignette"})
        if (last := max(color_map.models, default=OTHER)) >= len(COLORS):
            raise InputError(f"The knowledge has a colour {last}, but there are only {len(COLORS)}")
        return cls(color_map, Vignette(*map(tuple, lens.tolist())))


@dataclass(frozen=True)
class View:
    """One moment, as the robot understands it."""

    time_s: float
    raw_image: Bytes
    """As the camera gave it. `frame.image` is RGB, with its corners evened out."""
    frame: Frame
    detections: tuple[Detection, ...]
    pose: Pose
    odometry: Pose
    localizer: Localizer

    ball: Place | None
    """Where the ball was last seen, moved along with every correction of the pose."""
    ball_age_s: float
    drift: tuple[Vignette, tuple[float, ...]] | None = None
    """The lens, and the light's gains, if `frame.image` has been brought back to an earlier light."""

    @property
    def recent_ball(self) -> Place | None:
        """`ball`, until odometry has had time to drift."""
        return self.ball if self.ball_age_s < _TRUST_BALL_S else None

    @property
    def sees_ball(self) -> bool:
        return self.ball_age_s <= _FORGET_AFTER_S

    @property
    def camera_on_field(self) -> Floats:
        return np.asarray(on_ground(self.pose) @ np.vstack([self.frame.camera, (0, 0, 0, 1)]))


class Senses:
    """Keeps the clock and the pose through one episode."""

    def __init__(self, briefing: SoccerBriefing, rng: np.random.Generator) -> None:
        self._briefing, self._rng = briefing, rng
        self._steps = 0
        self._sighted_s = self._ball_seen_s = -math.inf
        self._ball: Place | None = None  # In odometry's frame, which never jumps.
        self._localizer: Localizer | None = None

    def view(self, observation: Observation, palette: Palette) -> View:
        briefing = self._briefing
        odometry = Pose(*observation["odometry"].tolist())
        if self._localizer is None:
            self._localizer = Localizer(briefing.targets, odometry, self._rng)
        self._localizer.move(odometry)
        image = palette.vignette.undo(observation["image"], briefing.color_space)
        camera = robot.camera_over_ground(observation["joints"], observation["tilt"])
        frame = self._frame(image, camera, palette, self._localizer)
        detections = detect(frame, briefing.targets, self._localizer.pose)
        time_s = self._steps * briefing.step_s
        if time_s - self._sighted_s > _SIGHTING_EVERY_S:
            robots = [between(self._localizer.pose, at)[:2] for _, at in briefing.robots]
            self._localizer.see(detections, away_from(find_marks(frame), robots, _ROBOT_RADIUS_M))
            self._sighted_s = time_s
        for seen in detections:
            if seen.name == field.BALL.name:
                self._ball, self._ball_seen_s = spot(odometry, seen.range_m, seen.bearing_rad), time_s
        pose = self._localizer.pose
        ball = spot(pose, *odometry.relative(*self._ball)) if self._ball else None
        self._steps += 1
        raw, age_s = observation["image"], time_s - self._ball_seen_s
        return View(time_s, raw, frame, detections, pose, odometry, self._localizer, ball, age_s)

    def _frame(self, image: Bytes, camera: Floats, palette: Palette, localizer: Localizer) -> Frame:  # noqa: ARG002
        """Label the evened image. The localizer has moved, but has not yet seen it."""
        return Frame(image, palette.color_map.segment(image), self._briefing.camera, camera)
