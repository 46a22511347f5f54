"""Which 8 × 8 tiles of the picture a box can touch, so that each stage works only where it matters."""

from typing import Any, TypeAlias

import numpy as np

from chromagym.arrays import Floats, Ints, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, between_faces, sight
from chromagym.sim.render.vectors import along, apply, column_of, cross, dot, minus, ray, row_of

SIZE = simd.WIDTH

VIEW = np.dtype(
    [
        ("origin", "f4", 3),
        ("rays", "f4", (3, 3)),  # Takes (column, row, 1) to that pixel's ray in the world.
        ("inverse", "f4", (3, 3)),
        ("columns", "i4"),  # Of tiles.
        ("rows", "i4"),
    ],
    align=True,
)
View: TypeAlias = Any

_CORNERS = np.array([[1 if corner >> axis & 1 else -1 for corner in range(8)] for axis in range(3)], "f4")
_ALL = 255
_MARGIN_PX = 0.5  # The filter on the tape reaches this far out of its pixel.


@pixel_kernel
def aim(view: View, camera: Floats, rays: Floats, spin: Floats, readout_s: float, height: int) -> None:
    """Point the view. To first order, a rolling shutter shears the rays by the turn during readout."""
    per_row_s = readout_s / height
    squeeze = abs(rays[2, 1]) / 2  # A tumbling robot must not fold the picture over.
    shear = (0.0, spin[2] * per_row_s, min(max(-spin[1] * per_row_s, -squeeze), squeeze))
    for column, amount in enumerate((0.0, 1.0, (1 - height) / 2)):
        world = apply(camera, along(column_of(rays, column), shear, amount))
        view.rays[0, column], view.rays[1, column], view.rays[2, column] = world
        view.origin[column] = camera[column, 3]
    for row in range(3):
        normal = cross(column_of(view.rays, (row + 1) % 3), column_of(view.rays, (row + 2) % 3))
        for column in range(3):
            view.inverse[row, column] = normal[column] / dot(normal, column_of(view.rays, row))


@inlined
def _stretch(places: Lanes, count: int) -> tuple[int, int]:
    first = simd.lowest(simd.minimum(simd.maximum(places - _MARGIN_PX / SIZE, 0), count - 1))
    last = simd.highest(simd.minimum(simd.maximum(places + _MARGIN_PX / SIZE, 0), count - 1))
    return int(first), int(last) + 1


@inlined
def _window(box: Solid, view: View) -> tuple[int, int, int, int]:
    """Left, right, top and bottom tiles (ends excluded) around the box's corners; empty when out of view."""
    offset = minus(box.center, view.origin)
    corners = simd.splat(offset[0]), simd.splat(offset[1]), simd.splat(offset[2])
    for axis in range(3):
        corners = along(corners, row_of(box.axes, axis), simd.load(_CORNERS, (axis, 0)) * box.half[axis])
    across, down, depth = apply(view.inverse, corners)
    across, down = (across + depth * 0.5) * (1 / SIZE), (down + depth * 0.5) * (1 / SIZE)
    beside = simd.bits(across < 0) == _ALL or simd.bits(across > depth * view.columns) == _ALL
    over = simd.bits(down < 0) == _ALL or simd.bits(down > depth * view.rows) == _ALL
    behind = simd.bits(depth < 1e-4)
    if beside or over or behind == _ALL:
        return 0, 0, 0, 0
    if behind:
        return 0, view.columns, 0, view.rows
    left, right = _stretch(across / depth, view.columns)
    top, bottom = _stretch(down / depth, view.rows)
    return left, right, top, bottom


@pixel_kernel
def touched(box: Solid, view: View, spans: Singles, found: Ints) -> int:
    """List in `found` the first row and column of each tile in which the solid's box may hold a surface.

    `spans[:, row, column]` is the highest and the lowest nearness of a tile's surfaces. Returns the count.
    A solid that is in view is left sighted from the camera.
    """
    left, right, top, bottom = _window(box, view)
    if left == right:
        return 0
    sight(box, view.origin, view.rays)
    count, rays, middle = 0, box.rays, np.float32((SIZE - 1) / 2)
    for column in range(left - left % simd.WIDTH, right, simd.WIDTH):
        columns = simd.ramp() + column
        wanted = (columns >= left) & (columns < right)
        for row in range(top, bottom):
            direction = ray(rays, columns * SIZE + middle, simd.splat(row * SIZE) + middle)
            enter, leave = simd.load(spans, (0, row, column)), simd.load(spans, (1, row, column))
            for axis in range(3):
                spread = (abs(rays[axis, 0]) + abs(rays[axis, 1])) * np.float32(SIZE / 2 + _MARGIN_PX)
                enter, leave = between_faces(box, axis, direction[axis], spread, enter, leave)
            hits = simd.bits((enter >= leave) & wanted)
            while hits:
                found[count, 0], found[count, 1] = row * SIZE, (column + simd.lowest_bit(hits)) * SIZE
                count += 1
                hits &= hits - 1
    return count


@pixel_kernel
def measure(nearness: Singles, spans: Singles) -> None:
    """Fill in each tile's highest and lowest nearness."""
    for top in range(0, nearness.shape[0], SIZE):
        for left in range(0, nearness.shape[1], SIZE):
            high = low = simd.load(nearness, (top, left))
            for row in range(top + 1, top + SIZE):
                packet = simd.load(nearness, (row, left))
                high, low = simd.maximum(high, packet), simd.minimum(low, packet)
            spans[0, top // SIZE, left // SIZE] = simd.highest(high)
            spans[1, top // SIZE, left // SIZE] = simd.lowest(low)
