"""What the map and the pose say of each part of the picture: what should be there, and what cannot be."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromagym.agents import detection, markings
from chromagym.agents.localization import spot
from chromagym.agents.senses import Place
from chromagym.arrays import Bytes, Floats, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.vision import color_map
from chromagym.world import field
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

GRID = (40, 32)
"""Rows and columns, whatever the camera's size."""

OPEN_CARPET = 1 << 15
"""Marks carpet with no landmark or robot near it in the picture."""
BEACON_BASE = 1 << 14

_ANY_LABEL = BEACON_BASE - 1
_ALWAYS = 1 << color_map.OTHER
_UNDER_HORIZON = 1 << detection.GREEN  # Not by the pose, since the lines' check on the pose rests on green.
_ON_CARPET = 1 << detection.WHITE
_BALL = 1 << detection.ORANGE
# A landmark may show the colours of any of its kind, so that one seen from the opposite pose still shows.
_GOAL = 1 << detection.WHITE | 1 << detection.YELLOW | 1 << detection.BLUE
_BEACON = _GOAL | 1 << detection.PINK
_HINT_MARGIN_RAD = 0.01
_SIDEWAYS_RAD, _UPWARD_RAD, _PLACE_M = 0.06, 0.025, 0.08  # How wrong the pose and the tilt may be.
_ROBOT_RADIUS_M, _ROBOT_HEIGHT_M = 0.2, 0.32
_NEAR_M = 0.6
_ROLLED_OFF_M = 0.1

# A part is an upright prism: four corners, of which the first two span its coloured face, and then these.
_RADIUS, _BOTTOM, _TOP, _LABEL, _ALLOWS, _SIZE = range(8, 14)


class Outlook(NamedTuple):
    """Both are by cell of `GRID`."""

    expected: Bytes
    """The label that should be there, or 255."""
    possible: NDArray[np.uint16]
    """A bit for each label that could be there, `OPEN_CARPET` and `BEACON_BASE`."""


class Surveyor:
    """Draws the briefing's map into the camera's view."""

    def __init__(self, briefing: SoccerBriefing) -> None:
        parts = [part for target in briefing.targets for part in _parts_of(target)]
        parts += [
            _post(
                pose[:2], _ROBOT_RADIUS_M, 0, _ROBOT_HEIGHT_M, color_map.UNLABELLED, 1 << COLORS.index(color)
            )
            for color, pose in briefing.robots
        ]
        self._parts = np.array([*parts, _ball((0, 0))])
        camera = briefing.camera
        wide, high = camera.width / GRID[1], camera.height / GRID[0]
        self._rays = camera.rays @ [[wide, 0, (wide - 1) / 2], [0, high, (high - 1) / 2], [0, 0, 1]]

    def outlook(self, pose: Pose, camera: Floats, ball: Place | None, is_lost: bool) -> Outlook:
        """From `camera` over the ground at `pose`. When lost, it trusts only the horizon and its feet."""
        parts = self._parts[:-1]
        if ball:
            parts = self._parts
            parts[-1, :_RADIUS] = ball * 4
        outlook = Outlook(np.empty(GRID, np.uint8), np.empty(GRID, np.uint16))
        rays, directions = camera[:, :3] @ self._rays, np.empty((2, *GRID), np.float32)
        cos, sin = math.cos(pose.theta), math.sin(pose.theta)
        ahead_m, left_m, height_m = camera[:, 3].tolist()
        eye = pose.x + cos * ahead_m - sin * left_m, pose.y + sin * ahead_m + cos * left_m, height_m
        facing_rad = math.atan2(camera[1, 0], camera[0, 0])
        _draw_ground(
            rays, facing_rad, pose.theta, eye, is_lost, markings.nearest_lines(), directions, *outlook
        )
        if not is_lost:
            _draw_parts(parts, pose.theta + facing_rad, eye, directions, *outlook)
        return outlook


def _post(
    at: Sequence[float], radius_m: float, bottom_m: float, top_m: float, label: int, allows: int
) -> list[float]:
    return [*at, *at, *at, *at, radius_m, bottom_m, top_m, label, allows]


def _ball(at: Place) -> list[float]:
    """Its middle. It allows nothing new, and leaves the carpet around it open."""
    middle_m, half_m = field.BALL_RADIUS_M, 0.7 * field.BALL_RADIUS_M
    return _post(at, half_m, middle_m - half_m, middle_m + half_m, detection.ORANGE, 0)


def _parts_of(target: field.Target) -> list[list[float]]:
    labels = [COLORS.index(color) for color in target.colors]
    if target.is_goal:
        posts = [spot(target.pose, field.GOAL_WIDTH_M / 2, side * math.pi / 2) for side in (-1, 1)]
        backs = [spot(Pose(*post, target.pose.theta), -field.GOAL_DEPTH_M, 0) for post in posts]
        return [[*np.ravel(posts + backs), 0, 0, field.GOAL_HEIGHT_M, labels[0], _GOAL]]
    heights_m = [0, *(field.BEACON_BASE_M + band * field.BEACON_BAND_M for band in range(3))]
    return [
        _post(target.pose[:2], field.BEACON_RADIUS_M, heights_m[index], heights_m[index + 1], label, _BEACON)
        for index, label in enumerate([detection.WHITE, *labels[::-1]])
    ]


@inlined
def _to_edge_m(place: float, heading: float, half_m: float) -> float:
    """Along one axis, how far a ray with that share of its direction goes before it leaves the carpet."""
    return (half_m - (place if heading > 0 else -place)) / max(abs(heading), 1e-6)


@pixel_kernel
def _draw_ground(
    rays: Floats,
    facing_rad: float,
    heading_rad: float,
    eye: tuple[float, float, float],
    is_lost: bool,
    lines: Singles,
    directions: Singles,
    expected: Bytes,
    possible: NDArray[np.uint16],
) -> None:
    """Carpet, tape and the room. `directions` gets each cell's sine from `facing_rad`, and its slope."""
    x0, y0, height_m = eye
    cos, sin = math.cos(heading_rad), math.sin(heading_rad)
    facing_cos, facing_sin = math.cos(facing_rad), math.sin(facing_rad)
    end_m, side_m = field.CARPET_HALF_M
    for row in range(expected.shape[0]):
        for column in range(expected.shape[1]):
            ahead = rays[0, 0] * column + rays[0, 1] * row + rays[0, 2]
            left = rays[1, 0] * column + rays[1, 1] * row + rays[1, 2]
            level = 1 / math.sqrt(ahead * ahead + left * left + 1e-9)
            slope = (rays[2, 0] * column + rays[2, 1] * row + rays[2, 2]) * level
            directions[0, row, column] = (facing_cos * left - facing_sin * ahead) * level
            directions[1, row, column] = slope
            hint, allowed = color_map.UNLABELLED, _ALWAYS | (_UNDER_HORIZON if slope < _UPWARD_RAD else 0)
            if is_lost:
                allowed = _ANY_LABEL if slope < _UPWARD_RAD else _ANY_LABEL - _BALL - _UNDER_HORIZON
                if slope * _NEAR_M < -height_m:
                    hint, allowed = detection.GREEN, allowed | OPEN_CARPET
            elif slope > _UPWARD_RAD:
                hint = color_map.OTHER
            else:
                east, north = (cos * ahead - sin * left) * level, (sin * ahead + cos * left) * level
                edge_m = max(min(_to_edge_m(x0, east, end_m), _to_edge_m(y0, north, side_m)), 0.0)
                if (slope - _UPWARD_RAD / 2) * (edge_m + _PLACE_M) < -height_m:
                    allowed |= _ON_CARPET
                else:
                    hint = color_map.OTHER
                if (slope - _UPWARD_RAD / 2) * (edge_m + _ROLLED_OFF_M) < 2 * field.BALL_RADIUS_M - height_m:
                    allowed |= _BALL
                if (slope + _UPWARD_RAD / 2) * max(edge_m - _PLACE_M, 0.0) < -height_m:
                    range_m, allowed = height_m / -slope, allowed | OPEN_CARPET
                    x, y = x0 + range_m * east, y0 + range_m * north
                    tape_m = markings.from_line_m(lines, markings.TAPE, x, y)
                    hint = detection.GREEN if tape_m > field.LINE_WIDTH_M * (1 + range_m) else hint
            expected[row, column], possible[row, column] = hint, allowed


@pixel_kernel
def _draw_parts(
    parts: Floats,
    facing_rad: float,
    eye: tuple[float, float, float],
    directions: Singles,
    expected: Bytes,
    possible: NDArray[np.uint16],
) -> None:
    """First each part's widest outline, which clears the hints; then the middle of its face."""
    cos, sin = math.cos(facing_rad), math.sin(facing_rad)
    for index in range(2 * len(parts)):
        part, is_face = parts[index % len(parts)], index >= len(parts)
        right = low = near_m = math.inf
        left = high = far_m = first = -math.inf
        for corner in range(4):
            east, north = part[2 * corner] - eye[0], part[2 * corner + 1] - eye[1]
            away_m = max(math.hypot(east, north), 1e-3)
            near_m, far_m = min(near_m, away_m), max(far_m, away_m)
            if corner < 2 or not is_face:
                bearing_rad = math.atan2(cos * north - sin * east, cos * east + sin * north)
                right, left = min(right, bearing_rad), max(left, bearing_rad)
                first = bearing_rad if corner == 0 else first
        label, radius_m = int(part[_LABEL]), part[_RADIUS]
        bottom_m, top_m = part[_BOTTOM] - eye[2], part[_TOP] - eye[2]
        is_around = left - right > math.pi  # It is behind the camera, or the camera is at its mouth.
        if is_face and label != color_map.UNLABELLED:
            if is_around or first < left:  # Seen from behind, a goal is white.
                continue
            grow_rad = radius_m / far_m - _HINT_MARGIN_RAD
            low = max(bottom_m / near_m, bottom_m / far_m) + _HINT_MARGIN_RAD
            high = min(top_m / near_m, top_m / far_m) - _HINT_MARGIN_RAD
        elif is_around and near_m > field.GOAL_WIDTH_M:
            continue
        else:  # What gives no hint stands in front of the landmarks, so it clears theirs too.
            slack_m = radius_m + _PLACE_M
            near_m = max(near_m - slack_m - (left - right) ** 2 * near_m / 8, 1e-3)
            grow_rad, far_m = slack_m / near_m + _SIDEWAYS_RAD + is_around * math.pi, far_m + slack_m
            low = min(bottom_m / near_m, bottom_m / far_m) - _UPWARD_RAD
            high = max(top_m / near_m, top_m / far_m) + _UPWARD_RAD
        right, left = max(right - grow_rad, -math.pi / 2), min(left + grow_rad, math.pi / 2)
        if right < left:
            hint = label if is_face else color_map.UNLABELLED
            _fill(
                math.sin(right),
                math.sin(left),
                low,
                high,
                hint,
                int(part[_ALLOWS]),
                directions,
                expected,
                possible,
            )


@inlined
def _fill(
    right: float,
    left: float,
    low: float,
    high: float,
    hint: int,
    allows: int,
    directions: Singles,
    expected: Bytes,
    possible: NDArray[np.uint16],
) -> None:
    last, kept = expected.shape[1] - 1, ~OPEN_CARPET if allows else -1
    allows |= BEACON_BASE if hint == detection.WHITE else 0
    for row in range(expected.shape[0]):
        sines, slopes = directions[0, row], directions[1, row]
        if min(sines[0], sines[last]) < left and max(sines[0], sines[last]) > right:
            for column in range(last + 1):
                if right < sines[column] < left and low < slopes[column] < high:
                    expected[row, column] = hint
                    possible[row, column] = possible[row, column] & kept | allows
