"""Which 8 × 8 tiles of the picture a box can touch, so that each stage works only where it matters."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from chromagym.arrays import Floats, Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, sight
from chromagym.sim.render.vectors import (
    Vector,
    along,
    apply,
    column_of,
    cross,
    dot,
    fixed,
    minus,
    row_of,
    scaled,
)

SIZE = simd.WIDTH
NEAREST, FARTHEST, LAST_SOLID, FIRST_SOLID, HAS_TAPE = PLANES = range(5)
"""What `spans` holds of each tile."""

VIEW = np.dtype(
    [
        ("origin", "f4", 3),
        ("rays", "f4", (3, 3)),  # Takes (column, row, 1) to that pixel's ray in the world.
        ("inverse", "f4", (3, 3)),
        ("fence", "f4", (3, simd.WIDTH)),  # Columns: inward unit normals of the planes around the picture.
        ("left", "i4"),  # The tiles to draw, ends excluded.
        ("top", "i4"),
        ("right", "i4"),
        ("bottom", "i4"),
    ],
    align=True,
)
View: TypeAlias = Any
Window: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom of a part of the picture, in pixels, ends excluded. Whole tiles."""

_CORNERS = np.array([[1 if corner >> axis & 1 else -1 for corner in range(8)] for axis in range(3)], "f4")
_MARGIN_PX = 0.5  # The filter on the tape reaches this far out of its pixel.


@pixel_kernel
def aim(
    views: Records, camera: Floats, rays: Floats, spin: Floats, readout_s: float, height: int, window: Window
) -> None:
    """Point the view. To first order, a rolling shutter shears the rays by the turn during readout."""
    view, per_row_s = views[0], readout_s / height
    view.left, view.top = window[0] // SIZE, window[1] // SIZE
    view.right, view.bottom = window[2] // SIZE, window[3] // SIZE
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
    _fence(view)


@inlined
def _fence(view: View) -> None:
    across, down, depth = row_of(view.inverse, 0), row_of(view.inverse, 1), row_of(view.inverse, 2)
    for lane in range(simd.WIDTH):
        way, first, end = (across, view.left, view.right) if lane & 1 else (down, view.top, view.bottom)
        normal = along(scaled(way, -1.0), depth, end * SIZE)
        normal = normal if lane & 2 else along(way, depth, 1.0 - first * SIZE)
        normal = scaled(depth, 1.0) if lane & 4 else normal
        for axis in range(3):
            view.fence[axis, lane] = normal[axis] / math.sqrt(dot(normal, normal))


@inlined
def tops(view: View) -> range:
    """The first row of each row of tiles to draw."""
    return range(view.top * SIZE, view.bottom * SIZE, SIZE)


@inlined
def lefts(view: View) -> range:
    """The first column of each column of tiles to draw."""
    return range(view.left * SIZE, view.right * SIZE, SIZE)


@inlined
def inside_fence(view: View, point: Vector) -> Lanes:
    """How far a point is within each of the planes around the picture."""
    fence = simd.load(view.fence, (0, 0)), simd.load(view.fence, (1, 0)), simd.load(view.fence, (2, 0))
    return dot(fence, minus(point, view.origin))


@inlined
def fence_inset(view: View, spans: Singles) -> Lanes:
    """How far each of those planes can move in: the one across the lens, up to the nearest surface."""
    nearest = simd.splat(1e-6)
    for row in range(view.top, view.bottom):
        for column in range(view.left, view.right, simd.WIDTH):
            nearest = simd.maximum(nearest, simd.load(spans, (NEAREST, row, column)))
    per_m = math.sqrt(dot(row_of(view.inverse, 2), row_of(view.inverse, 2)))
    return simd.where(simd.ramp() < 4, 0, 0.99 / (simd.highest(nearest) * per_m))


@inlined
def _stretch(places: Lanes, start: int, end: int) -> tuple[int, int]:
    first = simd.lowest(simd.minimum(simd.maximum(places - _MARGIN_PX / SIZE, start), end - 1))
    last = simd.highest(simd.minimum(simd.maximum(places + _MARGIN_PX / SIZE, start), end - 1))
    return int(first), int(last) + 1


@inlined
def _window(box: Solid, view: View) -> tuple[int, int, int, int, float]:
    """Left, right, top and bottom tiles (ends excluded) around the box's corners; and its greatest depth.

    The tiles are none when it is out of view.
    """
    offset = minus(box.center, view.origin)
    corners = simd.splat(offset[0]), simd.splat(offset[1]), simd.splat(offset[2])
    for axis in range(3):
        corners = along(corners, row_of(box.axes, axis), simd.load(_CORNERS, (axis, 0)) * box.half[axis])
    across, down, depth = apply(view.inverse, corners)
    across, down = (across + depth * 0.5) * (1 / SIZE), (down + depth * 0.5) * (1 / SIZE)
    beside = max(simd.bits(across < depth * view.left), simd.bits(across > depth * view.right))
    over = max(simd.bits(down < depth * view.top), simd.bits(down > depth * view.bottom))
    behind = simd.bits(depth < 1e-4)
    if max(beside, over, behind) == simd.ALL:
        return 0, 0, 0, 0, 0.0
    if behind:
        return view.left, view.right, view.top, view.bottom, simd.highest(depth)
    left, right = _stretch(across / depth, view.left, view.right)
    top, bottom = _stretch(down / depth, view.top, view.bottom)
    return left, right, top, bottom, simd.highest(depth)


class _Slab(NamedTuple):
    """The nearness of a box's two faces across an axis, in eight tiles of row 0, and its change a row."""

    near: Lanes
    near_step: Lanes
    far: Lanes
    far_step: Lanes
    is_outside: bool


@inlined
def _slab(box: Solid, axis: int, columns: Lanes) -> _Slab:
    """The faces are moved apart by as much as the rays of a tile differ from its middle one."""
    across, down, start = row_of(box.rays, axis)
    near, far, is_outside = box.near[axis], box.far[axis], box.outside >> axis & 1 != 0
    middle, spread = np.float32((SIZE - 1) / 2), (abs(across) + abs(down)) * np.float32(SIZE / 2 + _MARGIN_PX)
    direction, step = (columns * SIZE + middle) * across + (middle * down + start), simd.splat(down) * SIZE
    slack = spread * abs(near) if is_outside else -spread * abs(near)
    return _Slab(
        direction * near + slack, step * near, direction * far - spread * abs(far), step * far, is_outside
    )


@inlined
def _between_faces(slab: _Slab, row: Lanes, enter: Lanes, leave: Lanes) -> tuple[Lanes, Lanes]:
    """Narrow each tile's span of nearness to where any of its rays is between the two faces."""
    near, leave = slab.near_step * row + slab.near, simd.maximum(leave, slab.far_step * row + slab.far)
    if slab.is_outside:
        return simd.minimum(enter, near), leave
    return enter, simd.maximum(leave, near)


@pixel_kernel
def touched(box: Solid, view: View, spans: Singles, found: Ints) -> int:
    """List in `found` the first row and column of each tile in which the solid's box may hold a surface.

    Only what lies between `NEAREST` and `FARTHEST` of `spans` counts. Returns the count.
    A solid that is in view is left sighted from the camera.
    """
    left, right, top, bottom, depth_m = _window(box, view)
    if left == right:
        return 0
    sight(box, fixed(view.origin), view)
    count = 0
    for column in range(left, right, simd.WIDTH):
        columns = simd.ramp() + column
        slabs = _slab(box, 0, columns), _slab(box, 1, columns), _slab(box, 2, columns)
        for row in range(top, bottom):
            enter, leave = simd.load(spans, (NEAREST, row, column)), simd.load(spans, (FARTHEST, row, column))
            if not simd.bits(enter * depth_m > 0.999):  # The whole box is in front of these tiles' surfaces.
                continue
            enter, leave = _between_faces(slabs[0], simd.splat(row), enter, leave)
            enter, leave = _between_faces(slabs[1], simd.splat(row), enter, leave)
            enter, leave = _between_faces(slabs[2], simd.splat(row), enter, leave)
            hits = simd.bits((enter >= leave) & (columns < right))
            while hits:
                simd.put(found, (count, 0), row * SIZE)
                simd.put(found, (count, 1), (column + simd.lowest_bit(hits)) * SIZE)
                count += 1
                hits &= hits - 1
    return count


@inlined
def span(spans: Singles, plane: int, top: int, left: int) -> Any:
    """One of `PLANES`, for the tile that starts at a pixel."""
    return simd.item(spans, (plane, top >> 3, left >> 3))


@inlined
def set_span(spans: Singles, plane: int, top: int, left: int, value: float | np.float32) -> None:
    simd.put(spans, (plane, top >> 3, left >> 3), value)


@inlined
def extremes(buffer: Singles, top: int, left: int, step: int) -> tuple[float, float]:
    """The highest and the lowest value in every `step`th row of a tile."""
    high = low = simd.load(buffer, (top, left))
    for row in range(step, SIZE, step):
        values = simd.load(buffer, (top + row, left))
        high, low = simd.maximum(high, values), simd.minimum(low, values)
    return simd.highest(high), simd.lowest(low)


@inlined
def fill(buffer: Singles, top: int, left: int, value: float) -> None:
    for row in range(top, top + SIZE):
        simd.store(buffer, (row, left), simd.splat(value))
