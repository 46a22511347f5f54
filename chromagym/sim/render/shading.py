"""Lighting the picture a tile at a time: each solid in the tile, then the tape."""

import math
from typing import Any, TypeAlias

import numpy as np

from chromagym.arrays import Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.reflection import Ink, Lights, Spot, reflected, zone
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, face_normal, normal_at, only_face
from chromagym.sim.render.tiles import View, span
from chromagym.sim.render.vectors import (
    Vector,
    along,
    column_of,
    dot,
    load_color,
    packet,
    ray,
    row_of,
    store_color,
)
from chromagym.sim.render.visibility import NOTHING

PRINTED = -1
"""In place of a material, for a solid that `prints` lights."""

STRETCH = np.dtype(
    [
        ("start", "f4", (5, tiles.SIZE)),  # Down its left side: red, green, blue, depth and `zone`.
        ("end", "f4", (5, tiles.SIZE)),
        ("slope", "f4", (3, tiles.SIZE)),  # Per pixel.
        ("solid", "i8"),
        ("left", "i8"),
        ("right", "i8"),
        ("rough", "i8"),  # A bit for each row along which the light must not be interpolated.
    ]
)
"""The light on a flat face over some tiles side by side, whether the face shows there or not."""
Stretch: TypeAlias = Any
STRETCHES = 8
"""How many are remembered."""

_FARTHEST, _NEAREST = 1e-3, 2.0  # As nearnesses.
_SMOOTH_M, _SMOOTH_SHARE = 0.25, 0.06
"""Light is interpolated along a row whose two ends differ by no more in depth, and in brightness."""
_SMOOTH_PRODUCT = 0.008  # Of those two as shares. Perspective bends the light by a quarter of it.
_STRETCH_PER_HEIGHT = 0.06
"""On the carpet a stretch may be this share of the lowest lamp's height wide."""
_TAPE = 1 << 20  # An index above every solid's.
_LIT, _SHADED, _UNEVEN = range(3)
_DEPTH, _ZONE = 3, 4


@inlined
def _evenness(lights: Lights, top: int, left: int) -> int:
    """Whether a tile has no shadow, whole shadows only, or an edge of one."""
    evenness = _LIT
    for index in range(len(lights.lit)):
        shaded = simd.item(lights.shaded, (lights.lit[index], top >> 3, left >> 3))
        if shaded:
            evenness = max(evenness, _SHADED if shaded == -1 else _UNEVEN)
    return evenness


@inlined
def _weight(seen: Singles, taped: Singles, index: int, row: int, left: int) -> Lanes:
    """The share of each pixel that a solid, or the tape, has."""
    tape = simd.load(taped, (row, left))
    return tape if index == _TAPE else simd.where(simd.load(seen, (row, left)) == index, 1 - tape, 0)


@inlined
def _presence(seen: Singles, taped: Singles, index: int, top: int, left: int) -> tuple[int, int]:
    """A bit for each row of a tile in which a solid shows; and the next index in the tile."""
    rows, following = 0, simd.splat(_TAPE)
    for row in range(tiles.SIZE):
        indices = simd.load(seen, (top + row, left))
        rows |= (simd.bits(_weight(seen, taped, index, top + row, left) > 0) != 0) << row
        following = simd.minimum(following, simd.where(indices > index, indices, _TAPE))
    return rows, int(simd.lowest(following))


@inlined
def _widest_m(lights: Lights) -> float:
    widest_m = _SMOOTH_M
    for index in range(len(lights.lit)):
        widest_m = min(widest_m, _STRETCH_PER_HEIGHT * lights.sources[lights.lit[index], 2])
    return widest_m


@inlined
def _push_side(
    stretch: Stretch, solid: Solid, material: int, lights: Lights, view: View, spot: Spot, column: int
) -> None:
    """Light a solid's only face down one column. That becomes the stretch's end, and its end its start."""
    axis = only_face(solid)
    direction = ray(view.rays, simd.splat(column), simd.ramp() + spot.row)
    depth = 1 / simd.maximum(dot(row_of(solid.axes, axis), direction) * solid.near[axis], _FARTHEST)
    point = along(view.origin, direction, depth)
    red, green, blue = reflected(
        lights, material, 0.0, direction, point, face_normal(solid, axis), spot, None
    )
    values = red, green, blue, depth, zone(lights, point)
    for plane in range(len(values)):
        simd.store(stretch.start, (plane, 0), simd.load(stretch.end, (plane, 0)))
        simd.store(stretch.end, (plane, 0), values[plane])


@inlined
def _change(stretch: Stretch, plane: int) -> Lanes:
    return simd.load(stretch.end, (plane, 0)) - simd.load(stretch.start, (plane, 0))


@inlined
def _join_sides(stretch: Stretch, deepest_m: float) -> None:
    for channel in range(3):
        simd.store(stretch.slope, (channel, 0), _change(stretch, channel) / (stretch.right - stretch.left))
    depth, light = simd.load(stretch.start, (_DEPTH, 0)), simd.load(stretch.start, (1, 0))
    deeper, brighter = simd.absolute(_change(stretch, _DEPTH)), simd.absolute(_change(stretch, 1))
    apart = (deeper > deepest_m) | (depth > 0.9 / _FARTHEST) | (_change(stretch, _ZONE) != 0)
    unlike = (brighter > light * _SMOOTH_SHARE) | (brighter * deeper > light * depth * _SMOOTH_PRODUCT)
    stretch.rough = simd.bits(apart | unlike)


@inlined
def _whole_tiles(room_px: float) -> int:
    """The pixels in the most tiles that fit, as a power of two; at least one tile."""
    width_px = tiles.SIZE
    while 2 * width_px <= room_px:
        width_px *= 2
    return width_px


@inlined
def _move(
    stretch: Stretch,
    width_px: int,
    width_m: float,
    solid: Solid,
    material: int,
    lights: Lights,
    view: View,
    spot: Spot,
) -> None:
    """Lay the stretch over the spot's tile, lighting only the sides that it does not have already."""
    left = spot.left & -width_px
    if stretch.left != left or stretch.right != left + width_px:
        for side in range(int(stretch.right == left), 2):
            _push_side(stretch, solid, material, lights, view, spot, left + side * width_px)
        stretch.left, stretch.right = left, left + width_px
        _join_sides(stretch, _SMOOTH_M if width_px == tiles.SIZE else width_m)


@inlined
def _interpolated(stretch: Stretch, row: int, across: Lanes) -> Vector:
    start, slope = stretch.start, stretch.slope
    return (
        across * simd.item(slope, (0, row)) + simd.item(start, (0, row)),
        across * simd.item(slope, (1, row)) + simd.item(start, (1, row)),
        across * simd.item(slope, (2, row)) + simd.item(start, (2, row)),
    )


@inlined
def _add(signal: Singles, row: int, left: int, light: Vector, weight: Lanes) -> None:
    store_color(signal, row, left, along(load_color(signal, row, left), light, weight))


@inlined
def light_row(
    solid: Solid,
    material: int,
    gloss: float,
    lights: Lights,
    view: View,
    nearness: Singles,
    spot: Spot,
    ink: Ink | None,
) -> Vector:
    direction = packet(view.rays, spot.row, spot.left)
    depth = 1 / simd.maximum(simd.load(nearness, (spot.row, spot.left)), _FARTHEST)
    normal = normal_at(solid, along(solid.origin, packet(solid.rays, spot.row, spot.left), depth))
    return reflected(
        lights, material, gloss, direction, along(view.origin, direction, depth), normal, spot, ink
    )


@pixel_kernel
def shade(
    solids: Records,
    materials: Ints,
    glosses: Singles,
    tape_material: int,
    carpet: int,
    sources: Singles,
    response: Singles,
    flicker: Singles,
    lit: Ints,
    shaded: Ints,
    views: Records,
    nearness: Singles,
    seen: Singles,
    taped: Singles,
    spans: Singles,
    stretches: Records,
    signal: Singles,
) -> None:
    """Fill in `signal` (channels × rows × columns).

    A flat face in even light is lit only down the sides of a stretch: one tile, or several of near carpet.
    Stretches lie on a fixed grid, so a tile comes out the same whichever others are drawn.
    """
    lights, view = Lights(sources, response, flicker, lit, shaded), views[0]
    dark, widest_m = (simd.splat(0), simd.splat(0), simd.splat(0)), _widest_m(lights)
    widest_px = widest_m / math.sqrt(dot(column_of(view.rays, 0), column_of(view.rays, 0)))  # At 1 m.
    for top in tiles.tops(view):
        for slot in range(STRETCHES):
            stretches[slot].solid = NOTHING
        for left in tiles.lefts(view):
            evenness, index = _evenness(lights, top, left), int(span(spans, tiles.FIRST_SOLID, top, left))
            has_tape = span(spans, tiles.HAS_TAPE, top, left) > 0
            is_plain = index == span(spans, tiles.LAST_SOLID, top, left) and not has_tape
            is_cleared = False
            while index < _TAPE + has_tape:
                rows, following = (simd.ALL, _TAPE) if is_plain else _presence(seen, taped, index, top, left)
                owner = carpet if index == _TAPE else max(index, 0)
                solid, material = solids[owner], tape_material if index == _TAPE else materials[owner]
                stretch, smooth = stretches[index & STRETCHES - 1], 0
                if index == NOTHING or material == PRINTED:
                    rows = 0
                elif evenness != _UNEVEN and only_face(solid) >= 0 and not glosses[material]:
                    is_lit, spot = evenness == _LIT, Spot(top, left, True)
                    room_px = widest_px * min(span(spans, tiles.FARTHEST, top, left), _NEAREST)
                    width_px = _whole_tiles(room_px) if is_lit and owner == carpet else tiles.SIZE
                    if not (is_lit and stretch.solid == index):
                        stretch.right = -1
                    _move(stretch, width_px, widest_m, solid, material, lights, view, spot)
                    stretch.solid = index if is_lit else NOTHING
                    smooth = rows & ~stretch.rough
                across, rough = simd.ramp() + (left - stretch.left), rows & ~smooth
                if is_plain and smooth == simd.ALL:
                    for row in range(tiles.SIZE):
                        store_color(signal, top + row, left, _interpolated(stretch, row, across))
                    break
                if not is_cleared:
                    is_cleared = True
                    for row in range(top, top + tiles.SIZE):
                        store_color(signal, row, left, dark)
                while smooth:
                    row, smooth = top + simd.lowest_bit(smooth), smooth & smooth - 1
                    light = _interpolated(stretch, row - top, across)
                    _add(signal, row, left, light, _weight(seen, taped, index, row, left))
                while rough:
                    row, rough = top + simd.lowest_bit(rough), rough & rough - 1
                    spot = Spot(row, left, False)
                    light = light_row(solid, material, glosses[material], lights, view, nearness, spot, None)
                    _add(signal, row, left, light, _weight(seen, taped, index, row, left))
                index = max(following, index + 1)
