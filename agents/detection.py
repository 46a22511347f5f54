"""The ball, beacons and goals among the blobs. Geometry rejects clutter that only has their colour."""

import dataclasses
import functools
import math
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from chromagym.agents.base import Detection
from chromagym.agents.outlines import measure
from chromagym.arrays import Bytes, Floats
from chromagym.vision import Blob, find_blobs
from chromagym.vision.blobs import MOST_POINTS
from chromagym.world import field
from chromagym.world.camera import Pinhole
from chromagym.world.field import Target
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose, wrap

GREEN, WHITE, ORANGE, YELLOW, BLUE, PINK = map(
    COLORS.index, ("green", "white", "orange", "yellow", "blue", "pink")
)
_MIN_AREA_PX = 3
_MOST_BLOBS = 12  # The largest few, so that a speckled frame costs no more than a clean one.
_FARTHEST_M, _FARTHEST_BALL_M = 7.0, 3.6
_SURE_BALL_M = 2.7  # Beyond this the ball is a speck, and must stand clear of all that resembles it.
_TILT_ERROR_RAD = 0.008
_POINTS = np.empty((MOST_POINTS, 3))  # Room for `measure`, which holds the GIL and returns none of it.


@functools.lru_cache(maxsize=16)
def _optics(pinhole: Pinhole) -> tuple[float, Floats]:
    """Its focal length, and its rays with a fourth row of zeros, for the product with a whole transform."""
    return pinhole.focal_px, np.vstack([pinhole.rays, np.zeros(3)])


@dataclasses.dataclass(frozen=True)
class Frame:
    """A segmented RGB image, and where it was taken from."""

    image: Bytes
    labels: Bytes
    pinhole: Pinhole
    camera: Floats
    """The camera's transform over the ground, from `robot.camera_over_ground`."""

    to_ground: Floats = dataclasses.field(init=False)
    """Takes (column, row, 1) to that pixel's ray over the ground."""
    # The rest is plain floats, with which Python is several times quicker.
    focal_px: float = dataclasses.field(init=False)
    eye_m: list[float] = dataclasses.field(init=False)
    _upward: list[float] = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        focal_px, rays = _optics(self.pinhole)
        to_ground, eye_m = self.camera.dot(rays), [row[3] for row in self.camera.tolist()]
        vars(self).update(to_ground=to_ground, focal_px=focal_px, eye_m=eye_m, _upward=to_ground.tolist()[2])

    def depression(self, blob: Blob, row: float) -> float:
        """How many pixels under the horizon a row is, at the middle of a blob. Cheap, for first tests."""
        across, down, base = self._upward
        return float((across * (blob.left + blob.right - 1) / 2 + base) / down + row)

    def detection(self, name: str, distance_m: float, azimuth_rad: float, blob: Blob) -> Detection:
        """From a distance and a direction on the ground, as seen from the camera."""
        x = self.eye_m[0] + distance_m * math.cos(azimuth_rad)
        y = self.eye_m[1] + distance_m * math.sin(azimuth_rad)
        return Detection(name, math.hypot(x, y), math.atan2(y, x), blob.box)

    def is_at_height(self, slope: float, distance_m: float, height_m: float, share: float) -> bool:
        """Whether a ray rises to `height_m` at that distance, give or take `share` of the distance."""
        expected = (height_m - self.eye_m[2]) / distance_m
        return abs(slope - expected) < share * abs(expected) + _TILT_ERROR_RAD + 0.5 / self.focal_px


class _Sides(NamedTuple):
    """Azimuths of a blob's left and right edges and slopes of its top and bottom; NaN where cut off."""

    left: float
    right: float
    top: float
    bottom: float


def detect(frame: Frame, targets: Sequence[Target], pose: Pose) -> tuple[Detection, ...]:
    """At most one detection of each object. Of `pose` only the heading matters, and only for goals."""
    blobs = find_blobs(frame.labels, (ORANGE, YELLOW, BLUE, PINK), _MIN_AREA_PX, _MOST_BLOBS)
    if not blobs:
        return ()
    found: dict[str, Detection] = {}
    bands: set[Blob] = set()
    for top, below in _stacked(blobs):
        if beacon := _beacon(frame, top, below):
            found.setdefault(beacon.name, beacon)
            bands |= {top, below}
    for blob in blobs:
        seen = None
        if blob.label == ORANGE and field.BALL.name not in found:
            seen = as_ball(frame, blob) or _ball_before_clutter(frame, blob)
        elif blob.label in (YELLOW, BLUE) and blob not in bands:
            seen = _goal(frame, blob, targets, pose, found)
        if seen:
            found[seen.name] = seen
    return tuple(found.values())


def as_ball(frame: Frame, blob: Blob) -> Detection | None:
    """The blob as the ball, if it is round, lies on the carpet, and has the size that its place implies."""
    if blob.fill < 0.35 or frame.depression(blob, blob.top) < 0:
        return None
    sides, points, (x, y, z, missed) = _measure(frame, blob, is_ball=True)
    if sides < 2 or points < 5:
        return None
    secant = math.hypot(x, y, z)
    if not 1.000001 < secant < 2:
        return None
    sine = math.sqrt(1 - secant**-2)
    radius_px, roughness_px = sine * frame.focal_px, math.sqrt(missed) / sine * frame.focal_px
    distance_m = field.BALL_RADIUS_M / sine * math.hypot(x, y) / secant
    if (
        roughness_px > 0.6 + 0.1 * radius_px
        or not 0.01 < distance_m < _FARTHEST_BALL_M
        or not (0.4 < blob.area / (math.pi * radius_px**2) < 1.5 if sides == 4 else distance_m < 1.5)
        or not frame.is_at_height(z / math.hypot(x, y), distance_m, field.BALL_RADIUS_M, 0.25)
        or not _lies_on_carpet(frame, blob, distance_m)
    ):
        return None
    return frame.detection(field.BALL.name, distance_m, math.atan2(y, x), blob)


def _ball_before_clutter(frame: Frame, blob: Blob) -> Detection | None:
    """A far ball merges with orange things behind it, but only the ball's foot dips into the carpet."""
    height_m, focal_px = frame.eye_m[2], frame.focal_px
    size_px = frame.depression(blob, blob.bottom) * 2 * field.BALL_RADIUS_M / height_m
    if not 3 < size_px < min(blob.height / 1.5, 0.08 * focal_px):
        return None
    rows = slice(blob.bottom - round(size_px / 3), blob.bottom)
    columns = blob.left + np.flatnonzero(
        (frame.labels[rows, blob.left : blob.right] == blob.label).any(axis=0)
    )
    left, right = int(columns[0]), int(columns[-1]) + 1
    beside = frame.labels[rows, max(left - 4, 0) : left - 1], frame.labels[rows, right + 1 : right + 4]
    if not 0.6 * size_px < right - left < 1.3 * size_px or not all(GREEN in side for side in beside):
        return None
    foot = blob._replace(left=left, top=blob.bottom - round(size_px), right=right)
    x, y, z = (frame.to_ground @ ((left + right - 1) / 2, blob.bottom, 1)).tolist()
    distance_m = height_m * math.hypot(x, y) / -z
    if not 0 < distance_m < _SURE_BALL_M or not _lies_on_carpet(frame, foot, distance_m):
        return None
    return frame.detection(field.BALL.name, distance_m, math.atan2(y, x), foot)


def _lies_on_carpet(frame: Frame, blob: Blob, distance_m: float) -> bool:
    """Whether carpet shows around a blob's foot, and no landmark's paint, whose fringes look orange."""
    reach = max(blob.height // 2, 3)
    rows = slice(
        blob.bottom - blob.height // 3 if distance_m < _SURE_BALL_M else blob.top, blob.bottom + reach
    )
    around = frame.labels[rows, max(blob.left - reach, 0) : blob.right + reach].tobytes()
    background = len(around) - around.count(blob.label)
    paint = around.count(YELLOW) + around.count(PINK)
    return around.count(GREEN) > 0.3 * background and paint <= 0.06 * background


def _stacked(blobs: Sequence[Blob]) -> Iterator[tuple[Blob, Blob]]:
    """Pairs, upper first, of pink and yellow or blue, of about one width and one directly over the other."""
    for pink in [blob for blob in blobs if blob.label == PINK]:
        for other in [blob for blob in blobs if blob.label in (YELLOW, BLUE)]:
            top, below = (pink, other) if pink.top < other.top else (other, pink)
            size = max(top.width, below.width)
            overlap = min(top.right, below.right) - max(top.left, below.left)
            if overlap > 0.4 * size and abs(below.top - top.bottom) <= 2 + 0.3 * size:
                yield top, below


def _beacon(frame: Frame, top: Blob, below: Blob) -> Detection | None:
    upper, lower = _sides(frame, top), _sides(frame, below)
    width_rad = (wrap(upper.left - upper.right) + wrap(lower.left - lower.right)) / 2
    if not width_rad > 2 * field.BEACON_RADIUS_M / _FARTHEST_M:
        return None
    distance_m = field.BEACON_RADIUS_M / math.sin(width_rad / 2)
    face_m = distance_m - field.BEACON_RADIUS_M
    share = 0.15 + 1 / (width_rad * frame.focal_px)
    if not (
        frame.is_at_height(lower.bottom, face_m, field.BEACON_BASE_M, share)
        and frame.is_at_height(upper.bottom, face_m, field.BEACON_BASE_M + field.BEACON_BAND_M, share)
    ):
        return None
    if not math.isnan(upper.top):
        by_height_m = (
            2 * field.BEACON_BAND_M / max(upper.top - lower.bottom, 1e-6) + 0.9 * field.BEACON_RADIUS_M
        )
        if abs(by_height_m - distance_m) > 1.5 * share * distance_m:
            return None
        distance_m = (distance_m + by_height_m) / 2
    left, right = min(top.left, below.left), max(top.right, below.right)
    whole = Blob(top.label, top.area + below.area, left, top.top, right, below.bottom)
    azimuth_rad = lower.right + wrap(lower.left - lower.right) / 2
    return frame.detection(f"{COLORS[top.label]}-{COLORS[below.label]}", distance_m, azimuth_rad, whole)


def _goal(
    frame: Frame, blob: Blob, targets: Sequence[Target], pose: Pose, found: Container[str]
) -> Detection | None:
    """From any angle a goal's colour runs from post to post, so their two bearings fix its place."""
    least_px = frame.focal_px * field.GOAL_HEIGHT_M / _FARTHEST_M
    is_whole = blob.left > 2 and blob.right < frame.pinhole.width - 2
    if not is_whole or min(blob.width, blob.height) < least_px or blob.fill < 0.5:
        return None
    goal = next((own for own in targets if own.is_goal and own.colors[0] == COLORS[blob.label]), None)
    if goal is None or goal.body.name in found:
        return None
    sides = _sides(frame, blob)
    inward_rad = goal.pose.theta + math.pi - pose.theta
    left, right = wrap(sides.left - inward_rad), wrap(sides.right - inward_rad)
    if not -1.2 < right < left < 1.2:
        return None
    width_m = field.GOAL_WIDTH_M / 2 + goal.half_width_m  # The ends of the coloured boards show too.
    ahead_m = width_m / (math.tan(left) - math.tan(right))
    slant_rad = math.atan((math.tan(left) + math.tan(right)) / 2)
    distance_m = ahead_m / math.cos(slant_rad)
    # The middle of the blob is the back wall or, from the side, the far wall.
    wall_m = distance_m + min(
        field.GOAL_DEPTH_M / math.cos(slant_rad), field.GOAL_WIDTH_M / 2 / max(abs(math.sin(slant_rad)), 1e-6)
    )
    height_m = (sides.top - sides.bottom) * wall_m
    if not (
        distance_m < _FARTHEST_M
        and abs(height_m / field.GOAL_HEIGHT_M - 1) < 0.1 + 1 / blob.height
        and frame.is_at_height(sides.bottom, wall_m, 0.0, 0.15)
    ):
        return None
    return frame.detection(goal.body.name, distance_m, inward_rad + slant_rad, blob)


def _sides(frame: Frame, blob: Blob) -> _Sides:
    return _Sides(*_measure(frame, blob, is_ball=False)[2])


def _measure(frame: Frame, blob: Blob, is_ball: bool) -> tuple[int, int, tuple[float, float, float, float]]:
    return measure(frame.image, frame.labels, blob.label, blob[2:], frame.to_ground, is_ball, _POINTS)
