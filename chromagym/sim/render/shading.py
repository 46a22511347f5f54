"""Lighting the picture a tile at a time: each solid in the tile, then the tape."""

import numpy as np

from chromagym.arrays import Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.reflection import Ink, Lights, Spot, reflected
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, face_normal, normal_at, only_face
from chromagym.sim.render.tiles import View
from chromagym.sim.render.vectors import Vector, along, dot, load_color, packet, ray, row_of, store_color
from chromagym.sim.render.visibility import NOTHING

PRINTED = -1
"""In place of a material, for a solid that `prints` lights."""

_FARTHEST = 1e-3  # As a nearness.
_SMOOTH_M, _SMOOTH_SHARE = 0.25, 0.06
"""Light is interpolated across a tile whose two sides differ by no more in depth, and in brightness."""
_TAPE = 1 << 20  # An index above every solid's.
_LIT, _SHADED, _UNEVEN = range(3)
_DEPTH = 3


@inlined
def _evenness(lights: Lights, top: int, left: int) -> int:
    """Whether a tile has no shadow, whole shadows only, or an edge of one or perhaps of the sun's patch."""
    evenness = _LIT
    for index in range(len(lights.lit)):
        source = lights.lit[index]
        shaded = lights.shaded[source, top >> 3, left >> 3]
        if shaded not in (0, -1) or lights.sources[source, 8] < np.inf:
            return _UNEVEN
        evenness |= shaded & _SHADED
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
def _light_side(
    solid: Solid,
    material: int,
    lights: Lights,
    view: View,
    spot: Spot,
    column: int,
    side: int,
    sides: Singles,
) -> None:
    """Light a solid's only face down one column, whether it shows there or not, into `sides[side]`."""
    axis = only_face(solid)
    direction = ray(view.rays, simd.splat(column), simd.ramp() + spot.row)
    depth = 1 / simd.maximum(dot(row_of(solid.axes, axis), direction) * solid.near[axis], _FARTHEST)
    normal = face_normal(solid, axis)
    point = along(view.origin, direction, depth)
    light = reflected(lights, material, 0.0, direction, point, normal, spot, None)
    for channel, values in enumerate((light[0], light[1], light[2], depth)):
        simd.store(sides, (side, channel, 0), values)


@inlined
def _is_smooth(sides: Singles, rows: int) -> bool:
    depth, light = simd.load(sides, (0, _DEPTH, 0)), simd.load(sides, (0, 1, 0))
    apart = (simd.absolute(simd.load(sides, (1, _DEPTH, 0)) - depth) > _SMOOTH_M) | (depth > 0.9 / _FARTHEST)
    unlike = simd.absolute(simd.load(sides, (1, 1, 0)) - light) > light * _SMOOTH_SHARE
    return bool(simd.bits(apart | unlike) & rows == 0)


@inlined
def _interpolated(sides: Singles, first: int, row: int) -> Vector:
    far = simd.ramp() * (1 / tiles.SIZE)
    near, last = 1 - far, 1 - first
    return (
        near * sides[first, 0, row] + far * sides[last, 0, row],
        near * sides[first, 1, row] + far * sides[last, 1, row],
        near * sides[first, 2, row] + far * sides[last, 2, row],
    )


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
    sides: Singles,
    signal: Singles,
) -> None:
    """Fill in `signal` (channels × rows × columns).

    A flat face in even light is lit down the tile's sides only, and the right one is the next tile's left.
    """
    lights, view = Lights(sources, response, flicker, lit, shaded), views[0]
    dark = simd.splat(0), simd.splat(0), simd.splat(0)
    for top in tiles.tops(view):
        first, kept = 0, (NOTHING, 0)  # Which of `sides` is the left; and whose the right one is, and where.
        for left in tiles.lefts(view):
            evenness, index = _evenness(lights, top, left), int(spans[tiles.FIRST_SOLID, top >> 3, left >> 3])
            has_tape = spans[tiles.HAS_TAPE, top >> 3, left >> 3] > 0
            is_plain = (
                index == spans[tiles.LAST_SOLID, top >> 3, left >> 3] and index != NOTHING and not has_tape
            )
            if not is_plain:
                for row in range(top, top + tiles.SIZE):
                    store_color(signal, row, left, dark)
            while index < _TAPE + has_tape:
                rows, following = (simd.ALL, _TAPE) if is_plain else _presence(seen, taped, index, top, left)
                if index == _TAPE or (index != NOTHING and materials[index] != PRINTED):
                    solid = solids[carpet if index == _TAPE else index]
                    material = tape_material if index == _TAPE else materials[index]
                    is_smooth = evenness != _UNEVEN and only_face(solid) >= 0 and not glosses[material]
                    if is_smooth:
                        first, spot = 1 - first, Spot(top, left, True)
                        for side in range(int(evenness == _LIT and kept == (index, left)), 2):
                            column = left + side * tiles.SIZE
                            _light_side(solid, material, lights, view, spot, column, first ^ side, sides)
                        kept = (index if evenness == _LIT else NOTHING, left + tiles.SIZE)
                        is_smooth = _is_smooth(sides, rows)
                    if is_smooth and is_plain:
                        for row in range(tiles.SIZE):
                            store_color(signal, top + row, left, _interpolated(sides, first, row))
                        break
                    while rows:
                        row, rows = top + simd.lowest_bit(rows), rows & rows - 1
                        if is_smooth:
                            light = _interpolated(sides, first, row - top)
                        else:
                            spot = Spot(row, left, False)
                            light = light_row(
                                solid, material, glosses[material], lights, view, nearness, spot, None
                            )
                        if not is_plain:
                            light = along(
                                load_color(signal, row, left), light, _weight(seen, taped, index, row, left)
                            )
                        store_color(signal, row, left, light)
                index = max(following, index + 1)
