"""What the map and the pose say of each part of the picture: what should be there, and what cannot be."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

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
# A cell's direction: its sine from where the camera faces, its slope, and its unit vector over the field.
# The first cell of a row also has the range of that row's slopes.
_SINE, _SLOPE, _EAST, _NORTH, _LOWEST, _HIGHEST = range(6)
_CELLS = GRID[0] * GRID[1]

_Eye: TypeAlias = tuple[float, float, float]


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
        rows, columns = np.indices(GRID).reshape(2, -1) + 0.5
        centers = np.array([columns * wide - 0.5, rows * high - 0.5, np.ones(_CELLS)])
        self._rays, self._cells = (
            np.asarray(camera.rays @ centers, np.float32),
            np.empty((_HIGHEST + 1, _CELLS), np.float32),
        )

    def outlook(self, pose: Pose, camera: Floats, ball: Place | None, is_lost: bool) -> Outlook:
        """From `camera` over the ground at `pose`. When lost, it trusts only the horizon and its feet."""
        parts = self._parts[:-1]
        if ball:
            parts = self._parts
            parts[-1, :_RADIUS] = ball * 4
        drawn = np.empty(_CELLS, np.uint8), np.empty(_CELLS, np.uint16)
        cos, sin = math.cos(pose.theta), math.sin(pose.theta)
        (forward, _, _, ahead_m), (sideways, _, _, left_m), (_, _, _, height_m) = camera.tolist()
        eye = pose.x + cos * ahead_m - sin * left_m, pose.y + sin * ahead_m + cos * left_m, height_m
        facing_rad = math.atan2(sideways, forward)
        _aim_cells(camera, self._rays, facing_rad, pose.theta, self._cells)
        if is_lost:
            _draw_horizon(height_m, self._cells, *drawn)
        else:
            _draw_ground(eye, markings.nearest_lines(), self._cells, *drawn)
            _draw_parts(parts, pose.theta + facing_rad, eye, self._cells, *drawn)
        return Outlook(drawn[0].reshape(GRID), drawn[1].reshape(GRID))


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
def _to_edge_m(place: float, heading: np.float32, half_m: float) -> np.float32:
    """Along one axis, how far a ray with that share of its direction goes before it leaves the carpet."""
    room_m = np.float32(half_m - place) if heading > np.float32(0) else np.float32(half_m + place)
    return np.float32(room_m / (abs(heading) + np.float32(1e-6)))


@pixel_kernel
def _aim_cells(camera: Floats, rays: Singles, facing_rad: float, heading_rad: float, cells: Singles) -> None:
    """Fill in each cell's direction. Single precision and one flat loop let this vectorise."""
    ahead_x, ahead_y, ahead_z = np.float32(camera[0, 0]), np.float32(camera[0, 1]), np.float32(camera[0, 2])
    left_x, left_y, left_z = np.float32(camera[1, 0]), np.float32(camera[1, 1]), np.float32(camera[1, 2])
    up_x, up_y, up_z = np.float32(camera[2, 0]), np.float32(camera[2, 1]), np.float32(camera[2, 2])
    cos, sin = np.float32(math.cos(heading_rad)), np.float32(math.sin(heading_rad))
    facing_cos, facing_sin = np.float32(math.cos(facing_rad)), np.float32(math.sin(facing_rad))
    for cell in range(_CELLS):
        x, y, z = rays[0, cell], rays[1, cell], rays[2, cell]
        ahead, left = ahead_x * x + ahead_y * y + ahead_z * z, left_x * x + left_y * y + left_z * z
        level = np.float32(1) / math.sqrt(ahead * ahead + left * left + np.float32(1e-9))
        cells[_SINE, cell] = (facing_cos * left - facing_sin * ahead) * level
        cells[_SLOPE, cell] = (up_x * x + up_y * y + up_z * z) * level
        cells[_EAST, cell] = (cos * ahead - sin * left) * level
        cells[_NORTH, cell] = (sin * ahead + cos * left) * level
    for start in range(0, _CELLS, GRID[1]):
        low = high = cells[_SLOPE, start]
        for at in range(GRID[1]):
            slope = cells[_SLOPE, np.uint32(start + at)]
            low, high = slope if slope < low else low, slope if slope > high else high
        cells[_LOWEST, start], cells[_HIGHEST, start] = low, high


@pixel_kernel
def _draw_horizon(height_m: float, cells: Singles, expected: Bytes, possible: NDArray[np.uint16]) -> None:
    """All that needs no pose."""
    for cell in range(_CELLS):
        slope = cells[_SLOPE, cell]
        is_near = slope * _NEAR_M < -height_m
        allowed = _ANY_LABEL if slope < _UPWARD_RAD else _ANY_LABEL - _BALL - _UNDER_HORIZON
        expected[cell] = detection.GREEN if is_near else color_map.UNLABELLED
        possible[cell] = allowed | OPEN_CARPET * is_near


@pixel_kernel
def _draw_ground(
    eye: _Eye, lines: Singles, cells: Singles, expected: Bytes, possible: NDArray[np.uint16]
) -> None:
    """Carpet and the room, and then the tape."""
    x0, y0, height_m = eye
    end_m, side_m = field.CARPET_HALF_M
    floor_m, ball_top_m = np.float32(-height_m), np.float32(2 * field.BALL_RADIUS_M - height_m)
    tilt, place_m, zero = np.float32(_UPWARD_RAD / 2), np.float32(_PLACE_M), np.float32(0)
    for cell in range(_CELLS):
        slope = cells[_SLOPE, cell]
        edge_m = min(_to_edge_m(x0, cells[_EAST, cell], end_m), _to_edge_m(y0, cells[_NORTH, cell], side_m))
        edge_m, is_low = max(edge_m, zero), slope < tilt + tilt
        may_be_carpet = is_low & ((slope - tilt) * (edge_m + place_m) < floor_m)
        may_be_ball = is_low & ((slope - tilt) * (edge_m + np.float32(_ROLLED_OFF_M)) < ball_top_m)
        is_open = (slope + tilt) * max(edge_m - place_m, zero) < floor_m
        expected[cell] = color_map.UNLABELLED if may_be_carpet else color_map.OTHER
        allowed = _ALWAYS | _UNDER_HORIZON * is_low | _ON_CARPET * may_be_carpet
        possible[cell] = allowed | _BALL * may_be_ball | OPEN_CARPET * is_open
    for cell in range(_CELLS):
        if possible[cell] & OPEN_CARPET:
            range_m = floor_m / cells[_SLOPE, cell]
            x, y = x0 + range_m * cells[_EAST, cell], y0 + range_m * cells[_NORTH, cell]
            if markings.from_line_m(lines, markings.TAPE, x, y) > field.LINE_WIDTH_M * (1 + range_m):
                expected[cell] = detection.GREEN


@pixel_kernel
def _draw_parts(
    parts: Floats, facing_rad: float, eye: _Eye, cells: Singles, expected: Bytes, possible: NDArray[np.uint16]
) -> None:
    """First each part's widest outline, which clears the hints; then the middle of its face."""
    cos, sin = math.cos(facing_rad), math.sin(facing_rad)
    for index in range(2 * len(parts)):
        part, is_face = parts[index % len(parts)], index >= len(parts)
        right = low = near_m = math.inf
        left = high = far_m = first = -math.inf
        for corner in range(1 if part[_RADIUS] else 4):  # A post's corners coincide.
            east, north = part[2 * corner] - eye[0], part[2 * corner + 1] - eye[1]
            away_m = math.sqrt(east * east + north * north + 1e-6)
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
            box = np.float32(math.sin(right)), np.float32(math.sin(left)), np.float32(low), np.float32(high)
            _fill(box, hint, int(part[_ALLOWS]), cells, expected, possible)


@inlined
def _fill(
    box: tuple[np.float32, ...],
    hint: int,
    allows: int,
    cells: Singles,
    expected: Bytes,
    possible: NDArray[np.uint16],
) -> None:
    right, left, low, high = box
    kept = ~OPEN_CARPET if allows else -1
    allows |= BEACON_BASE if hint == detection.WHITE else 0
    for start in range(0, _CELLS, GRID[1]):
        if cells[_LOWEST, start] < high and cells[_HIGHEST, start] > low:
            sines, slopes, hints, bits = (
                cells[_SINE, start:],
                cells[_SLOPE, start:],
                expected[start:],
                possible[start:],
            )
            for at in range(GRID[1]):
                if (right < sines[at]) & (sines[at] < left) & (low < slopes[at]) & (slopes[at] < high):
                    hints[at], bits[at] = hint, bits[at] & kept | allows
