"""Shadows: a ray from each lamp to each visible point that a solid might hide from it."""

import math
import typing

import numpy as np

from chromagym.arrays import Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, entry, held, sight
from chromagym.sim.render.tiles import View, span
from chromagym.sim.render.vectors import (
    Vector,
    along,
    apply,
    column_of,
    cross,
    dot,
    fixed,
    minus,
    packet,
    plus,
    row_of,
    scaled,
)

_CLEARANCE_M = np.float32(0.001)  # A surface this close behind a solid touches it, and is not in its shadow.
_LEAST_M, _LONGEST_M = typing.cast(float, np.float32(0.001)), np.float32(10)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


@inlined
def _extent(solid: Solid, direction: Vector) -> float:
    """Half the size of the solid's box along a unit direction."""
    x, y, z = apply(solid.axes, direction)
    extent: float = abs(x) * solid.half[0] + abs(y) * solid.half[1] + abs(z) * solid.half[2]
    return extent


@inlined
def _is_out_of_view(solid: Solid, lamp: Vector, lamp_inside: Lanes, view: View, inset_m: Lanes) -> bool:
    """A quick test, on the shadow of a sphere around the solid."""
    radius = math.sqrt(dot(solid.half, solid.half))
    top, inside = solid.center[2] + radius, tiles.inside_fence(view, solid.center) - inset_m + radius
    on_ground = inside + (inside - lamp_inside) * (top / (lamp[2] - top))
    return bool(lamp[2] > top and simd.bits(simd.maximum(inside, on_ground) < 0))


@inlined
def _bound(solid: Solid, lamp: Vector, volume: Solid) -> None:
    """Make `volume` a box around all that the solid shades, down to the ground."""
    offset = minus(solid.center, lamp)
    distance = math.sqrt(dot(offset, offset))
    onward = scaled(offset, _ONE / distance)
    longest = 0 if solid.half[0] >= solid.half[1] else 1
    longest = longest if solid.half[longest] >= solid.half[2] else 2
    across = cross(onward, row_of(solid.axes, longest))
    if dot(across, across) < 1e-4:
        across = cross(onward, row_of(solid.axes, (longest + 1) % 3))
    across = scaled(across, _ONE / math.sqrt(dot(across, across)))
    upright = cross(onward, across)
    front, top = _extent(solid, onward), solid.center[2] + _extent(solid, (_ZERO, _ZERO, _ONE))
    length = front + front + min((distance + front) * top / max(lamp[2] - top, _LEAST_M), _LONGEST_M)
    length += _CLEARANCE_M
    spread = _ONE + length / max(distance - front, _LEAST_M)
    volume.center[0], volume.center[1], volume.center[2] = along(solid.center, onward, length * _HALF - front)
    volume.half[0] = length * _HALF
    volume.half[1], volume.half[2] = _extent(solid, across) * spread, _extent(solid, upright) * spread
    for axis in range(3):
        volume.axes[0, axis], volume.axes[1, axis], volume.axes[2, axis] = (
            onward[axis],
            across[axis],
            upright[axis],
        )


@inlined
def _tighten(solid: Solid, lamp: Vector, volume: Solid) -> None:
    """Take a box in the solid's own axes instead, if that is smaller, as it is around a flat solid."""
    top = solid.center[2] + _extent(solid, (_ZERO, _ZERO, _ONE)) + np.float32(2 * _CLEARANCE_M)
    if not 0 < top < lamp[2] / 2:
        return
    growth, offset = top / (lamp[2] - top), minus(solid.center, lamp)  # Enlarged by this, it is underground.
    x, y, z = apply(solid.axes, scaled(offset, growth * _HALF))
    half = along((abs(x), abs(y), abs(z)), fixed(solid.half), _ONE + growth)
    if half[0] * half[1] * half[2] < volume.half[0] * volume.half[1] * volume.half[2]:
        center = along(solid.center, offset, growth * _HALF)
        for axis in range(3):
            volume.center[axis], volume.half[axis] = center[axis], half[axis]
            volume.axes[axis, 0], volume.axes[axis, 1], volume.axes[axis, 2] = row_of(solid.axes, axis)


@inlined
def _darken(
    caster: Solid,
    index: int,
    lamp: Vector,
    view: View,
    nearness: Singles,
    seen: Singles,
    spans: Singles,
    found: Ints,
    shaded: Ints,
) -> None:
    """Add one solid's shadow to the tiles in `found`."""
    sight(caster, lamp, view)
    solid, downward = held(caster), column_of(caster.rays, 1)
    to_camera = apply(caster.axes, minus(view.origin, lamp))
    in_front = simd.splat(1 + _CLEARANCE_M / math.sqrt(dot(solid.origin, solid.origin)))
    for tile in range(len(found)):
        top, left = simd.item(found, (tile, 0)), simd.item(found, (tile, 1))
        direction, bits = packet(caster.rays, top, left), simd.item(shaded, (top >> 3, left >> 3))
        first, last = span(spans, tiles.FIRST_SOLID, top, left), span(spans, tiles.LAST_SOLID, top, left)
        if bits == -1 or first == index == last:  # A convex solid casts no shadow on itself.
            continue
        for row in range(tiles.SIZE):
            to_point = along(to_camera, direction, 1 / simd.load(nearness, (top + row, left)))
            hidden = (entry(solid, to_point) > in_front) & (simd.load(seen, (top + row, left)) != index)
            bits |= simd.bits(hidden) << row * simd.WIDTH
            direction = plus(direction, downward)
        simd.put(shaded, (top >> 3, left >> 3), bits)


@pixel_kernel
def cast(
    solids: Records,
    casters: Ints,
    sources: Singles,
    lit: Ints,
    views: Records,
    nearness: Singles,
    seen: Singles,
    spans: Singles,
    found: Ints,
    scratch: Records,
    shaded: Ints,
) -> None:
    """In `shaded`, a word for each source and tile, set a bit for each pixel in shadow."""
    inset_m = tiles.fence_inset(views[0], spans)
    for source in lit:
        for row in range(shaded.shape[1]):
            for column in range(shaded.shape[2]):
                simd.put(shaded, (source, row, column), 0)
        lamp = row_of(sources, source)
        lamp_inside = tiles.inside_fence(views[0], lamp) - inset_m
        for index in casters:
            if _is_out_of_view(solids[index], lamp, lamp_inside, views[0], inset_m):
                continue
            _bound(solids[index], lamp, scratch[0])
            _tighten(solids[index], lamp, scratch[0])
            count = tiles.touched(scratch[0], views[0], spans, found)
            if count:
                scratch[1] = solids[index]
                _darken(
                    scratch[1], index, lamp, views[0], nearness, seen, spans, found[:count], shaded[source]
                )
