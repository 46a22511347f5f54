"""Where the robot is: a particle filter over odometry, the carpet's lines and any landmarks."""

import cmath
import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from chromagym.agents.base import Detection
from chromagym.agents.markings import fit_marks
from chromagym.arrays import Floats
from chromagym.world import field
from chromagym.world.field import Target
from chromagym.world.scene import Pose, wrap

_PARTICLES = 300
_ORDER = np.arange(_PARTICLES, dtype=float)
# Odometry's error between two sightings: for each metre walked, for each radian turned, and at the least.
_PLACE_SD_M = (0.05, 0.015, 0.008)
_HEADING_SD_RAD = (0.08, 0.08, 0.008)
_BEARING_SD_RAD = 0.035
_RANGE_SD = (0.04, 0.015)  # As a share of the range: this, plus this for each metre.
_OUTLIER = 0.01
_LOST_AFTER = 5  # Sightings in a row that no particle explains.
_MARKS_WORTH = 12  # A frame's marks share their errors, and count as this many at most.
_LEAST_MARKS = 4
_RECENT_FRAMES = 15
_POOR_FIT, _GOOD_FIT = 0.55, 0.7
_NO_MARKS = np.empty((0, 5))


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
        self._recent: deque[tuple[Pose, Floats, float]] = deque(maxlen=_RECENT_FRAMES)
        self._patience = self._until_search = _RECENT_FRAMES
        self.jumps = 0
        """How often the lines have shown the pose to be far out, and where it should be."""
        self.is_lost = False
        """Whether the lines seen in the last few seconds contradict the pose."""

    @property
    def particles(self) -> Floats:
        """Rows of x, y and heading, as of the latest sighting."""
        rows = np.empty((_PARTICLES, 3))
        rows[:, 0], rows[:, 1], rows[:, 2] = self._places.real, self._places.imag, self._headings
        return rows

    def move(self, odometry: Pose) -> None:
        self._walked_m += math.dist(odometry[:2], self._odometry[:2])
        self._turned_rad += abs(wrap(odometry.theta - self._odometry.theta))
        self._odometry = odometry
        self.pose = compose(self._mean, between(self._odometry_at_mean, odometry))

    def see(self, detections: Iterable[Detection], marks: Floats = _NO_MARKS) -> None:
        """Take in the detections of landmarks, ignoring the rest, and the marks from `find_marks`."""
        known = self._landmarks
        self.sight(
            [(known[seen.name], seen.range_m, seen.bearing_rad) for seen in detections if seen.name in known],
            marks,
        )

    def sight(self, sightings: Sequence[tuple[Pose, float, float]], marks: Floats = _NO_MARKS) -> None:
        """Weigh and resample the particles, given the place, range and bearing of some things."""
        has_marks = len(marks) >= _LEAST_MARKS
        if not sightings and not has_marks:
            return
        self._catch_up()
        if has_marks:
            fits = fit_marks(marks, self.particles)
            weights = np.exp(fits * min(_MARKS_WORTH / len(marks), 1))
        else:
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
        teeth = (_ORDER + self._rng.random()) * (cumulative[-1] / _PARTICLES)
        kept = np.minimum(cumulative.searchsorted(teeth), _PARTICLES - 1)
        self._places, self._headings = self._places[kept], self._headings[kept]
        place = complex(self._places.sum()) / _PARTICLES
        self.pose = self._mean = Pose(place.real, place.imag, -cmath.phase(facing[kept].sum()))
        if has_marks:
            self._recent.append((self._odometry, marks, float(fits[kept].sum()) / _PARTICLES / len(marks)))
            self._until_search -= 1
            recent = [fit for _, _, fit in self._recent]
            self.is_lost = len(recent) > _RECENT_FRAMES // 3 and sum(recent) < _POOR_FIT * len(recent)
            if not self.is_lost:
                self._patience = _RECENT_FRAMES
            elif self._until_search <= 0:
                self._search()

    def _search(self) -> None:
        """Match the recent marks against the whole field, and go there if they fit far better."""
        marks = np.concatenate([_moved(own, between(self._odometry, at)) for at, own, _ in self._recent])
        marks = self._rng.permutation(marks)[:100]
        pose, fit = _best_match(marks, self.pose, self._rng)
        if fit > max(_GOOD_FIT, fit_marks(marks, np.array([self.pose]), 0.03)[0] / len(marks) + 0.15):
            self._places[:], self._headings[:] = complex(pose.x, pose.y), pose.theta
            self.pose = self._mean = pose
            self._walked_m = 0.5  # Spreads the particles as widely as the match is uncertain.
            self._recent.clear()
            self.jumps, self.is_lost = self.jumps + 1, False
        # Under a light that garbles the colours no search helps, so each waits longer than the last.
        self._until_search, self._patience = self._patience, min(2 * self._patience, 4 * _RECENT_FRAMES)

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


def _moved(marks: Floats, step: Pose) -> Floats:
    """Marks seen after a step, in the frame that the step began in."""
    cos, sin = math.cos(step.theta), math.sin(step.theta)
    turn = np.array([[cos, sin], [-sin, cos]])
    return np.column_stack([marks[:, 0], marks[:, 1:3] @ turn + step[:2], marks[:, 3:] @ turn])


def _best_match(marks: Floats, guess: Pose, rng: np.random.Generator) -> tuple[Pose, float]:
    """The pose from which marks fit best, and their mean fit there, by ever finer random search.

    The lines look the same from the opposite pose and much alike from others, so nearness to `guess` counts.
    """
    poses = guess + rng.normal(0, (0.8, 0.8, 0.6), (4000, 3))
    for blur_m in (0.2, 0.12, 0.07, 0.04, 0.03):
        poses[:, :2] = np.clip(poses[:, :2], np.negative(field.CARPET_HALF_M), field.CARPET_HALF_M)
        fits = fit_marks(marks, poses, blur_m) / len(marks)
        best = np.argsort(0.04 * np.linalg.norm((poses - guess) * (1, 1, 2), axis=1) - fits)[:60]
        x, y, theta = poses[best[0]].tolist()
        poses = np.repeat(poses[best], 10, axis=0) + rng.normal(0, (blur_m, blur_m, blur_m / 2), (600, 3))
    return Pose(x, y, wrap(theta)), float(fits[best[0]])
