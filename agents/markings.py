"""Points on the carpet's lines and edge, and how well they fit the map from each of many poses."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from chromagym.agents import detection
from chromagym.agents.detection import Frame
from chromagym.arrays import Bytes, Floats, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.world import field
from chromagym.world.scene import Ring

TAPE, EDGE, FAR_EDGE = range(3)
"""Far off, the strip of carpet outside the lines is too thin to show, and the green may end at either."""

_COLUMNS, _ROWS = 10, 5
_MOST_POINTS = 48
_FARTHEST_M = 4.0
_THIN_PX = 5
_CELL_M, _GRID_HALF_M = 0.04, (3.6, 2.6)
_ACROSS_SD_RAD, _PITCH_SD_RAD = 0.015, 0.005


def find_marks(frame: Frame) -> Floats:
    """Rows of kind, x and y from the body, and the error along the ray as x and y. It needs only green."""
    marks = np.empty((_MOST_POINTS, 5))
    return marks[: _scan(frame.image, frame.labels, frame.to_ground, frame.camera, marks)]


def away_from(marks: Floats, places: Sequence[tuple[float, float]], radius_m: float) -> Floats:
    """The marks that are not at or behind things which stand at these places, as seen from the body."""
    for x, y in places:
        away_m = max(math.hypot(x, y), 1e-6)
        along, across = (marks[:, 1:3] @ np.array([[x, -y], [y, x]]) / away_m).T
        marks = marks[(along < away_m - radius_m) | (np.abs(across) * away_m > radius_m * along)]
    return marks


def fit_marks(marks: Floats, poses: Floats, blur_m: float = 0.015) -> Floats:
    """For each row of x, y and heading, the marks that lie on the map. Each counts from 0 to 1."""
    fits = np.empty(len(poses))
    _fit(marks, poses, nearest_lines(), blur_m, fits)
    return fits


@functools.cache
def nearest_lines() -> Singles:
    """By kind and cell, the (a, b, c) for which `a x + b y - c` is the distance to the nearest such line."""
    # The points are a little off the cells' centres, so that none lies on a line and lacks a normal.
    x, y = np.meshgrid(
        *(np.arange(0.49 * _CELL_M - half, half, _CELL_M) for half in _GRID_HALF_M), indexing="ij"
    )
    places = x + 1j * y

    def on_segment(middle: tuple[float, ...], size: tuple[float, ...]) -> Floats:
        half_x, half_y = (size[0] / 2, 0.0) if size[0] > size[1] else (0.0, size[1] / 2)
        offset = np.clip(x - middle[0], -half_x, half_x) + 1j * np.clip(y - middle[1], -half_y, half_y)
        return np.asarray(complex(*middle) + offset)

    tape = [
        complex(*mark.center) + mark.radius * np.exp(1j * np.angle(places - complex(*mark.center)))
        if isinstance(mark, Ring)
        else on_segment(mark.center, mark.size)
        for mark in field.CARPET.markings
    ]
    edges, bounds = (
        [on_segment((sign * end, 0), (0, 2 * side)) for sign in (1, -1)]
        + [on_segment((0, sign * side), (2 * end, 0)) for sign in (1, -1)]
        for end, side in (field.CARPET_HALF_M, field.LINES_HALF_M)
    )
    tables = []
    for feet in map(np.array, (tape, edges, edges + bounds)):
        foot = np.take_along_axis(feet, np.abs(feet - places).argmin(axis=0)[None], axis=0)[0]
        away = places - foot
        normal = away / np.abs(away)
        tables.append(np.stack([normal.real, normal.imag, (normal.conj() * foot).real], axis=-1))
    return np.array(tables, np.float32)


@inlined
def from_line_m(lines: Singles, kind: int, x: float, y: float) -> float:
    """The distance from a place on the carpet to the nearest line of a kind, given `nearest_lines`."""
    i, j = int((x + _GRID_HALF_M[0]) / _CELL_M), int((y + _GRID_HALF_M[1]) / _CELL_M)
    i, j = min(max(i, 0), lines.shape[1] - 1), min(max(j, 0), lines.shape[2] - 1)
    return float(abs(lines[kind, i, j, 0] * x + lines[kind, i, j, 1] * y - lines[kind, i, j, 2]))


@inlined
def _on_ground(to_ground: Floats, height_m: float, column: float, row: float) -> tuple[float, float]:
    """From the camera's foot. A ray that misses the ground ends very far away."""
    along = height_m / max(-(to_ground[2, 0] * column + to_ground[2, 1] * row + to_ground[2, 2]), 1e-6)
    return (
        along * (to_ground[0, 0] * column + to_ground[0, 1] * row + to_ground[0, 2]),
        along * (to_ground[1, 0] * column + to_ground[1, 1] * row + to_ground[1, 2]),
    )


@inlined
def _level(image: Bytes, column: int, row: int) -> float:
    return float(image[row, column, 0]) + float(image[row, column, 1]) + float(image[row, column, 2])


@pixel_kernel
def _scan(image: Bytes, labels: Bytes, to_ground: Floats, camera: Floats, marks: Floats) -> int:
    """Along a few columns and rows: a short, bright gap in the green is tape, and its top end is the edge."""
    height, width = labels.shape
    height_m, pixel_rad = camera[2, 3], math.hypot(to_ground[0, 0], to_ground[1, 0])
    count = 0
    for line in range(_COLUMNS + _ROWS):
        if line < _COLUMNS:
            column, row, right, up, length = (
                (2 * line + 1) * width // (2 * _COLUMNS),
                height - 1,
                0,
                1,
                height,
            )
        else:
            column, row, right, up, length = 0, height - 1 - (line - _COLUMNS) * height // 8, 1, 0, width
        last, run, brightest, carpet = -1, 0, 0.0, 0.0  # `last` ends the latest run of green.
        for step in range(length + 1):
            at_column, at_row = column + right * step, row - up * step
            kind, middle = -1, 0.0
            if step == length:
                if up and last >= 0 and step - last > height // 16:
                    kind, middle = EDGE, last + 0.5
            elif labels[at_row, at_column] != detection.GREEN:
                run, brightest = 0, max(brightest, _level(image, at_column, at_row))
            else:
                run += 1
                if run >= 2:
                    if run == 2 and last >= 0 and brightest > 1.4 * carpet:
                        x, y = _on_ground(
                            to_ground, height_m, column + right * (last + 2), row - up * (last + 2)
                        )
                        to_x, to_y = _on_ground(to_ground, height_m, at_column - 3 * right, at_row + 3 * up)
                        if step - last < 7 or math.hypot(to_x - x, to_y - y) < 4 * field.LINE_WIDTH_M:
                            kind, middle = TAPE, (last + step - 1) / 2
                    last, brightest = step, 0.0
                    carpet = _level(image, at_column - right, at_row + up)
            if kind >= 0 and count < len(marks):
                x, y = _on_ground(to_ground, height_m, column + right * middle, row - up * middle)
                range_m = math.hypot(x, y)
                strip_m = field.CARPET_HALF_M[1] - field.LINES_HALF_M[1]
                if kind == EDGE and strip_m * height_m < _THIN_PX * pixel_rad * range_m**2:
                    kind = FAR_EDGE
                if range_m < _FARTHEST_M:
                    error = (_PITCH_SD_RAD + 0.5 * pixel_rad) * (range_m / height_m + height_m / range_m)
                    marks[count, 0], marks[count, 1], marks[count, 2] = (
                        kind,
                        camera[0, 3] + x,
                        camera[1, 3] + y,
                    )
                    marks[count, 3], marks[count, 4] = error * x, error * y
                    count += 1
    return count


@pixel_kernel
def _fit(marks: Floats, poses: Floats, lines: Singles, blur_m: float, fits: Floats) -> None:
    last_x, last_y = lines.shape[1] - 1.0, lines.shape[2] - 1.0
    for pose in range(len(poses)):
        cos, sin, total = math.cos(poses[pose, 2]), math.sin(poses[pose, 2]), 0.0
        for mark in range(len(marks)):
            kind, ahead, left = int(marks[mark, 0]), marks[mark, 1], marks[mark, 2]
            x, y = poses[pose, 0] + cos * ahead - sin * left, poses[pose, 1] + sin * ahead + cos * left
            i = int(min(max((x + _GRID_HALF_M[0]) / _CELL_M, 0.0), last_x))
            j = int(min(max((y + _GRID_HALF_M[1]) / _CELL_M, 0.0), last_y))
            a, b = lines[kind, i, j, 0], lines[kind, i, j, 1]
            miss = a * x + b * y - lines[kind, i, j, 2]
            # A far point's range is vague and its bearing is not, so the line's direction matters.
            along = (a * cos + b * sin) * marks[mark, 3] + (b * cos - a * sin) * marks[mark, 4]
            spread = 2 * (blur_m**2 + _ACROSS_SD_RAD**2 * (ahead**2 + left**2) + along**2)
            total += spread / (spread + miss**2)
        fits[pose] = total
