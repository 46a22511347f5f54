"""Where the robot is: a particle filter over odometry and whichever landmarks are seen."""

import cmath
import math
from collections.abc import Iterable, Sequence

import numpy as np

from chromagym.agents.base import Detection
from chromagym.arrays import Floats
from chromagym.world.field import Target
from chromagym.world.scene import Pose, wrap

_PARTICLES = 300
# Odometry's error between two sightings: for each metre walked, for each radian turned, and at the least.
_PLACE_SD_M = (0.05, 0.015, 0.008)
_HEADING_SD_RAD = (0.05, 0.05, 0.005)
_BEARING_SD_RAD = 0.035
_RANGE_SD = (0.04, 0.015)  # As a share of the range: this, plus this for each metre.
_OUTLIER = 0.01
_LOST_AFTER = 5  # Sightings in a row that no particle explains.


def compose(pose: Pose, step: Pose) -> Pose:
    """Where a step, given in the frame of `pose`, leads."""
    cos, sin = math.cos(pose.theta), math.sin(pose.theta)
    x, y = pose.x + cos * step.x - sin * step.y, pose.y + sin * step.x + cos * step.y
    return Pose(x, y, wrap(pose.theta + step.theta))


def spot(pose: Pose, range_m: float, bearing_rad: float) -> tuple[float, float]:
    """The point at that range and bearing: the inverse of `Pose.relative`."""
    direction = pose.theta + bearing_rad
    return pose.x + range_m * math.cos(direction), pose.y + range_m * math.sin(direction)


def between(start: Pose, end: Pose) -> Pose:
    """The step that `compose` takes from `start` to `end`."""
    range_m, bearing_rad = start.relative(end.x, end.y)
    return Pose(
        range_m * math.cos(bearing_rad), range_m * math.sin(bearing_rad), wrap(end.theta - start.theta)
    )


class Localizer:
    """Starts at the first odometry reading. The particles move only when there is something to weigh."""

    def __init__(self, targets: Sequence[Target], start: Pose, rng: np.random.Generator) -> None:
        self._landmarks = {target.body.name: target.pose for target in targets}
        self._rng = rng
        self._places = np.full(_PARTICLES, complex(start.x, start.y))
        self._headings = np.full(_PARTICLES, start.theta)
        self.pose = self._mean = self._odometry = self._odometry_at_mean = start
        self._walked_m = self._turned_rad = 0.0
        self._surprises = 0

    @property
    def particles(self) -> Floats:
        """Rows of x, y and heading, as of the latest sighting."""
        return np.column_stack([self._places.real, self._places.imag, self._headings])

    def move(self, odometry: Pose) -> None:
        self._walked_m += math.dist(odometry[:2], self._odometry[:2])
        self._turned_rad += abs(wrap(odometry.theta - self._odometry.theta))
        self._odometry = odometry
        self.pose = compose(self._mean, between(self._odometry_at_mean, odometry))

    def see(self, detections: Iterable[Detection]) -> None:
        """Take in the detections of landmarks, and ignore the rest."""
        known = self._landmarks
        self.sight(
            [(known[seen.name], seen.range_m, seen.bearing_rad) for seen in detections if seen.name in known]
        )

    def sight(self, sightings: Sequence[tuple[Pose, float, float]]) -> None:
        """Weigh and resample the particles, given the place, range and bearing of some things."""
        if not sightings:
            return
        self._catch_up()
        weights = np.ones(_PARTICLES)
        facing = np.exp(-1j * self._headings)
        for (x, y, _), range_m, bearing_rad in sightings:
            ratio = (complex(x, y) - self._places) * facing / cmath.rect(range_m, bearing_rad)
            range_sd = _RANGE_SD[0] + _RANGE_SD[1] * range_m
            fit = np.exp(
                -0.5 * ((ratio.real - 1) / range_sd) ** 2 - 0.5 * (ratio.imag / _BEARING_SD_RAD) ** 2
            )
            self._surprises = self._surprises + 1 if fit.max() < _OUTLIER else 0
            weights *= fit + _OUTLIER
        cumulative = weights.cumsum()
        marks = (np.arange(_PARTICLES) + self._rng.random()) * (cumulative[-1] / _PARTICLES)
        kept = np.minimum(cumulative.searchsorted(marks), _PARTICLES - 1)
        self._places, self._headings = self._places[kept], self._headings[kept]
        place = complex(self._places.sum()) / _PARTICLES
        self.pose = self._mean = Pose(place.real, place.imag, -cmath.phase(facing[kept].sum()))

    def _catch_up(self) -> None:
        """Move the particles by the odometry since the last sighting, and scatter them if they are lost."""
        step = between(self._odometry_at_mean, self._odometry)
        walked, turned = self._walked_m, self._turned_rad
        # Short moves err as a random walk, and long ones in proportion to their length.
        place_sd, heading_sd = (
            math.hypot(per_m * max(walked, walked**0.5), per_rad * max(abs(step.theta), turned**0.5), least)
            for per_m, per_rad, least in (_PLACE_SD_M, _HEADING_SD_RAD)
        )
        if self._surprises >= _LOST_AFTER:
            place_sd, heading_sd, self._surprises = 0.3, 0.3, 0
        east, north, turn = self._rng.standard_normal((3, _PARTICLES))
        turn *= heading_sd
        self._places += complex(step.x, step.y) * np.exp(1j * (self._headings + turn / 2))
        self._places += place_sd * (east + 1j * north)
        self._headings += step.theta + turn
        self._odometry_at_mean, self._walked_m, self._turned_rad = self._odometry, 0.0, 0.0
