"""Prints: a share of ink over a solid's paint, averaged over each pixel's footprint against aliasing."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np

from chromagym.arrays import Floats, Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.reflection import Ink, Lights, Spot
from chromagym.sim.render.shading import light_row
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import CYLINDER, Solid
from chromagym.sim.render.vectors import Vector, along, column_of, dot, load_color, packet
from chromagym.world.scene import Shape
from chromagym.world.textures import texture
from chromagym.world.things import IDENTITIES

PRINT = np.dtype(
    [("solid", "i4"), ("material", "i4"), ("start", "f4"), ("rows", "f4"), ("columns", "f4"), ("mean", "f4")]
)
Print: TypeAlias = Any
Rectangle: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]
"""Left, right, top and bottom."""

_LEAST_TEXELS = 0.05  # A mean over less would be all rounding error.


class Atlas(NamedTuple):
    """Summed-area tables of all the textures, less their means, which keeps the sums small."""

    sums: Singles
    """The sum up to each corner of a texel, row after row."""
    places: dict[str, tuple[int, int, int, float]]
    """By texture: where it starts in `sums`, its rows and columns, and its mean."""


@functools.cache
def atlas() -> Atlas:
    tables: list[Floats] = []
    places = {}
    for name in IDENTITIES:
        shares = texture(name) / 255
        places[name] = (sum(map(len, tables)), len(shares), shares.shape[1], float(shares.mean()))
        tables.append(np.asarray(cv2.integral(shares - shares.mean()), float).ravel())
    return Atlas(np.concatenate(tables, dtype=np.float32), places)


def listed(shapes: Sequence[Shape], materials: Ints) -> Records:
    """A record for each shape that has a texture."""
    rows = [
        (index, materials[index], *atlas().places[shape.texture])
        for index, shape in enumerate(shapes)
        if shape.texture
    ]
    return np.array(rows, PRINT)


class Chart(NamedTuple):
    """Where eight points lie in a print, in metres from its middle, and the surface's directions there."""

    across_m: Lanes
    down_m: Lanes
    rightward: Vector
    downward: Vector
    normal: Vector


@inlined
def _on_box(solid: Solid, point: Vector) -> Chart:
    """The top has the print's top towards +y, and the sides have it upright."""
    x, y, z = point
    past_x, past_y = simd.absolute(x) - solid.half[0], simd.absolute(y) - solid.half[1]
    top = simd.where(simd.absolute(z) - solid.half[2] >= simd.maximum(past_x, past_y), 1, 0)
    end = simd.where(past_x >= past_y, 1 - top, 0)
    side = 1 - top - end
    normal = (
        simd.where(x > 0, end, 0 - end),
        simd.where(y > 0, side, 0 - side),
        simd.where(z > 0, top, 0 - top),
    )
    rightward, downward = (normal[2] - normal[1], normal[0], top * 0), (top * 0, 0 - top, top - 1)
    return Chart(dot(point, rightward), dot(point, downward), rightward, downward, normal)


@inlined
def _angle(x: Lanes, y: Lanes) -> Lanes:
    """atan2(y, x) on the unit circle, to 10⁻⁴: a series in the tangent of a quarter of it."""
    cosine = simd.sqrt((1 + simd.absolute(x)) * 0.5)
    tangent = y / (2 * cosine * (1 + cosine))
    square = tangent * tangent
    angle = tangent * (4 - square * (4 / 3 - square * (4 / 5 - square * 0.5)))
    return simd.where(x >= 0, angle, simd.where(y >= 0, math.pi, -math.pi) - angle)


@inlined
def _on_cylinder(solid: Solid, point: Vector) -> Chart:
    """The print's middle faces +x. The ends are put far off the print."""
    x, y, zero = point[0] / solid.half[0], point[1] / solid.half[0], simd.splat(0)
    down_m = simd.where(simd.absolute(point[2]) < solid.half[2] * 0.999, 0 - point[2], 1e9)
    return Chart(_angle(x, y) * solid.half[0], down_m, (0 - y, x, zero), (zero, zero, zero - 1), (x, y, zero))


@inlined
def _span(middle: Lanes, reach: Lanes, size: float) -> tuple[Lanes, Lanes]:
    """At least a texel, cut to the print. A NaN comes out as 0, so nothing outside the table is ever read."""
    reach, middle, last = simd.maximum(reach, 0.5), middle + size * 0.5, simd.splat(size) - 1e-3
    return (
        simd.minimum(simd.maximum(middle - reach, 0), last),
        simd.minimum(simd.maximum(middle + reach, 0), last),
    )


@inlined
def _footprint(solid: Solid, print_: Print, nearness: Lanes, direction: Vector) -> Rectangle:
    """A rectangle of texels as wide and as high as what each pixel takes in."""
    depth = 1 / nearness
    point = along(solid.origin, direction, depth)
    per_m = simd.splat(print_.columns / solid.half[0])
    if solid.kind == CYLINDER:
        chart, per_m = _on_cylinder(solid, point), per_m * (1 / math.tau)
    else:
        chart, per_m = _on_box(solid, point), per_m * 0.5
    slide, width, height = -1 / dot(direction, chart.normal), simd.splat(0), simd.splat(0)
    for axis in range(2):
        step = column_of(solid.rays, axis)
        moved = along(step, direction, dot(step, chart.normal) * slide)
        sideways, downward = dot(moved, chart.rightward), dot(moved, chart.downward)
        width, height = width + sideways * sideways, height + downward * downward
    reach = depth * per_m * 0.5
    left, right = _span(chart.across_m * per_m, simd.sqrt(width) * reach, print_.columns)
    top, bottom = _span(chart.down_m * per_m, simd.sqrt(height) * reach, print_.rows)
    return left, right, top, bottom


@inlined
def _sum_to(sums: Singles, print_: Print, across: Lanes, down: Lanes) -> Lanes:
    """The sum over the texels above and to the left of a place."""
    column, row, stride = simd.floor(across), simd.floor(down), simd.splat(print_.columns) + 1
    place = row * stride + column + print_.start
    above, below = simd.gather_pairs(sums, place), simd.gather_pairs(sums, place + stride)
    left = above[0] + (below[0] - above[0]) * (down - row)
    right = above[1] + (below[1] - above[1]) * (down - row)
    return left + (right - left) * (across - column)


@inlined
def _share(sums: Singles, print_: Print, scratch: Singles, row: int) -> Lanes:
    """The mean share of ink in a row's rectangles. Off the print there is none."""
    left, right = simd.load(scratch, (row, 0, 0)), simd.load(scratch, (row, 1, 0))
    top, bottom = simd.load(scratch, (row, 2, 0)), simd.load(scratch, (row, 3, 0))
    total = _sum_to(sums, print_, right, bottom) - _sum_to(sums, print_, left, bottom)
    total -= _sum_to(sums, print_, right, top) - _sum_to(sums, print_, left, top)
    area = (right - left) * (bottom - top)
    return simd.where(area > _LEAST_TEXELS, simd.minimum(simd.maximum(total / area + print_.mean, 0), 1), 0)


@pixel_kernel
def apply(
    solids: Records,
    prints: Records,
    glosses: Singles,
    sums: Singles,
    ink: int,
    sources: Singles,
    response: Singles,
    flicker: Singles,
    lit: Ints,
    shaded: Ints,
    views: Records,
    nearness: Singles,
    seen: Singles,
    spans: Singles,
    found: Ints,
    scratch: Singles,
    signal: Singles,
) -> None:
    """Fill in `signal` where a printed solid shows.

    Each tile takes three passes through `scratch`: one long pass would wait on its own results.
    """
    lights, view = Lights(sources, response, flicker, lit, shaded), views[0]
    for index in range(len(prints)):
        print_ = prints[index]
        solid, material = solids[print_.solid], print_.material
        for tile in range(tiles.touched(solid, view, spans, found)):
            top, left, rows = found[tile, 0], found[tile, 1], 0
            for row in range(tiles.SIZE):
                if simd.bits(simd.load(seen, (top + row, left)) == print_.solid):
                    direction = packet(solid.rays, top + row, left)
                    edges = _footprint(solid, print_, simd.load(nearness, (top + row, left)), direction)
                    for edge in range(4):
                        simd.store(scratch, (row, edge, 0), edges[edge])
                    rows |= 1 << row
            for row in range(tiles.SIZE):
                if rows >> row & 1:
                    simd.store(scratch, (row, 0, 0), _share(sums, print_, scratch, row))
            while rows:
                row, rows = simd.lowest_bit(rows), rows & rows - 1
                spot, cover = Spot(top + row, left, False), Ink(ink, simd.load(scratch, (row, 0, 0)))
                light = light_row(solid, material, glosses[material], lights, view, nearness, spot, cover)
                shows, others = (
                    simd.load(seen, (spot.row, left)) == print_.solid,
                    load_color(signal, spot.row, left),
                )
                for channel in range(3):
                    simd.store(
                        signal, (channel, spot.row, left), simd.where(shows, light[channel], others[channel])
                    )
