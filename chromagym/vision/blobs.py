"""Connected regions of one label, found in one pass over runs of pixels, and their sub-pixel outlines."""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Bools, Bytes, Floats, Ints
from chromagym.checks import InputError
from chromagym.jit import inlined, pixel_kernel
from chromagym.vision.images import checked_image, describe

LEFT, RIGHT, TOP, BOTTOM = range(4)
_SCAN_LINES = 7
MOST_POINTS = 4 * _SCAN_LINES
"""Of an outline."""

# Columns of the table of runs. The first six of a region's first run describe the whole region.
_LABEL, _AREA, _LEFT, _TOP, _RIGHT, _BOTTOM, _START, _END, _PARENT = range(9)


class Blob(NamedTuple):
    """`right` and `bottom` lie just outside it, as in a slice."""

    label: int
    area: int
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.width, self.height

    @property
    def fill(self) -> float:
        """The share of its box that it covers (the paper's equation 5)."""
        return self.area / (self.width * self.height)


def find_blobs(
    labels: Bytes, wanted: Iterable[int] = range(1, 256), min_area: int = 1, most: int | None = None
) -> list[Blob]:
    """The 8-connected regions of the `wanted` labels, largest first, and `most` at most."""
    if not isinstance(labels, np.ndarray) or labels.dtype != np.uint8 or labels.ndim != 2:
        raise InputError(f"labels must be a uint8 array of shape (height, width), not {describe(labels)}")
    runs = np.empty((labels.size, _PARENT + 1), np.int32)  # Only the pages that are written cost anything.
    count = _join_runs(np.ascontiguousarray(labels), _as_table(tuple(wanted)), max(min_area, 1), runs)
    largest = sorted(runs[:count, :_START].tolist(), key=operator.itemgetter(_AREA), reverse=True)
    return list(map(Blob._make, largest[:most]))


def outline(image: Bytes, labels: Bytes, blob: Blob) -> Floats:
    """Rows of (side, column, row): points on a convex blob's edge, to a fraction of a pixel.

    A side is `LEFT`, `RIGHT`, `TOP` or `BOTTOM`. One that the image cuts off has no points.
    """
    image = checked_image(image)
    height, width, _ = image.shape
    is_inside = 0 <= blob.left < blob.right <= width and 0 <= blob.top < blob.bottom <= height
    if labels.shape != (height, width) or not is_inside:
        raise InputError(f"The image {image.shape}, the labels {labels.shape} and {blob} do not match")
    points = np.empty((MOST_POINTS, 3))
    return points[: trace(image, labels, blob.label, blob.left, blob.top, blob.right, blob.bottom, points)]


@functools.lru_cache(maxsize=16)
def _as_table(wanted: tuple[int, ...]) -> Bools:
    return np.isin(np.arange(256), wanted)


@pixel_kernel
def _join_runs(labels: Bytes, is_wanted: Bools, min_area: int, runs: Ints) -> int:
    """Leave a row for each region at the top of `runs`, and return how many."""
    height, width = labels.shape
    count = row_start = lowest = 0
    while lowest < len(is_wanted) and not is_wanted[lowest]:
        lowest += 1
    for row in range(height):
        line, above, row_start, column = labels[row], row_start, count, 0
        most = np.uint8(0)  # This vectorises, and rules out most rows.
        for at in range(width):
            most = max(most, line[at])
        while column < width and most >= lowest:
            label, start = line[np.uint32(column)], column
            column += 1
            if not is_wanted[label]:
                continue
            while column < width and line[np.uint32(column)] == label:
                column += 1
            run = runs[count]
            run[_LABEL], run[_AREA], run[_PARENT] = label, column - start, count
            run[_LEFT], run[_TOP], run[_RIGHT], run[_BOTTOM] = start, row, column, row + 1
            run[_START], run[_END] = start, column
            while above < row_start and runs[above, _END] < start:
                above += 1
            for touching in range(above, row_start):
                if runs[touching, _START] > column:
                    break
                if runs[touching, _LABEL] == label:
                    _merge(runs, touching, count)
            count += 1
    regions = 0
    for index in range(count):
        if runs[index, _PARENT] == index and runs[index, _AREA] >= min_area:
            for field in range(_START):
                runs[regions, field] = runs[index, field]
            regions += 1
    return regions


@inlined
def _root(runs: Ints, index: int) -> int:
    while runs[index, _PARENT] != index:
        runs[index, _PARENT] = runs[runs[index, _PARENT], _PARENT]
        index = runs[index, _PARENT]
    return index


@inlined
def _merge(runs: Ints, one: int, other: int) -> None:
    one, other = _root(runs, one), _root(runs, other)
    if one != other:
        kept, joined = runs[min(one, other)], runs[max(one, other)]
        joined[_PARENT] = min(one, other)
        kept[_AREA] += joined[_AREA]
        kept[_LEFT] = min(kept[_LEFT], joined[_LEFT])
        kept[_RIGHT] = max(kept[_RIGHT], joined[_RIGHT])
        kept[_BOTTOM] = max(kept[_BOTTOM], joined[_BOTTOM])


@pixel_kernel
def trace(
    image: Bytes, labels: Bytes, label: int, left: int, top: int, right: int, bottom: int, points: Floats
) -> int:
    """Fill `points` as `outline` does, unchecked, and count them.

    It walks in from each side along lines through the middle of the box, where they meet the edge squarely.
    """
    height, width = labels.shape
    count = 0
    for side in range(4):
        across, down = (side == RIGHT) - (side == LEFT), (side == BOTTOM) - (side == TOP)
        first, span, depth = (
            (top, bottom - top, right - left) if across else (left, right - left, bottom - top)
        )
        lines = min(_SCAN_LINES, span - span // 3)
        for line in range(lines):
            place = first + int(span * (0.5 + 0.7 * ((line + 0.5) / lines - 0.5)))
            column = place if down else (left if side == LEFT else right - 1)
            row = place if across else (top if side == TOP else bottom - 1)
            for _ in range(depth):
                if labels[row, column] == label:
                    if 0 <= column + 3 * across < width and 0 <= row + 3 * down < height:
                        beyond = _edge_offset(image, column, row, across, down)
                        points[count, 0] = side
                        points[count, 1], points[count, 2] = column + beyond * across, row + beyond * down
                        count += 1
                    break
                column, row = column - across, row - down
    return count


@inlined
def _edge_offset(image: Bytes, column: int, row: int, across: int, down: int) -> float:
    """How far beyond a blob's last pixel its edge lies, from how the next few mix inside with outside."""
    height, width, _ = image.shape
    inside = image[min(max(row - down, 0), height - 1), min(max(column - across, 0), width - 1)]
    outside = image[row + 3 * down, column + 3 * across]
    offset = -0.5
    for step in range(3):
        pixel = image[row + step * down, column + step * across]
        along, whole = 0.0, 1e-9
        for channel in range(3):
            # Light mixes linearly, and levels are roughly its square root.
            base = float(outside[channel]) ** 2
            contrast = float(inside[channel]) ** 2 - base
            along += (float(pixel[channel]) ** 2 - base) * contrast
            whole += contrast**2
        offset += min(max(along / whole, 0.0), 1.0)
    return offset
