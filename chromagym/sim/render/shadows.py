"""Shadows: a ray from each lamp to each visible point that a solid might hide from it."""

import math

from chromagym.arrays import Bytes, Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.solids import Solid, entry, sight
from chromagym.sim.render.tiles import View
from chromagym.sim.render.vectors import Vector, along, apply, cross, dot, minus, ray, row_of, scaled

_CLEARANCE_M = 0.001  # A surface this close behind a solid touches it, and is not in its shadow.
_LONGEST_M = 10.0


@inlined
def _extent(solid: Solid, direction: Vector) -> float:
    """Half the size of the solid's box along a unit direction."""
    x, y, z = apply(solid.axes, direction)
    extent: float = abs(x) * solid.half[0] + abs(y) * solid.half[1] + abs(z) * solid.half[2]
    return extent


@inlined
def _bound(solid: Solid, lamp: Vector, distance: float, volume: Solid) -> None:
    """Make `volume` a box around all that the solid shades, down to the ground."""
    onward = scaled(minus(solid.center, lamp), 1 / distance)
    longest = 0 if solid.half[0] >= solid.half[1] else 1
    longest = longest if solid.half[longest] >= solid.half[2] else 2
    across = cross(onward, row_of(solid.axes, longest))
    if dot(across, across) < 1e-4:
        across = cross(onward, row_of(solid.axes, (longest + 1) % 3))
    across = scaled(across, 1 / math.sqrt(dot(across, across)))
    upright = cross(onward, across)
    front, top = _extent(solid, onward), solid.center[2] + _extent(solid, (0.0, 0.0, 1.0))
    length = 2 * front + min((distance + front) * top / max(lamp[2] - top, 1e-3), _LONGEST_M) + _CLEARANCE_M
    spread = 1 + length / max(distance - front, 1e-3)
    volume.center[0], volume.center[1], volume.center[2] = along(solid.center, onward, length / 2 - front)
    volume.half[0] = length / 2
    volume.half[1], volume.half[2] = _extent(solid, across) * spread, _extent(solid, upright) * spread
    for axis in range(3):
        volume.axes[0, axis], volume.axes[1, axis], volume.axes[2, axis] = (
            onward[axis],
            across[axis],
            upright[axis],
        )


@pixel_kernel
def cast(
    solids: Records,
    casters: Ints,
    sources: Singles,
    lit: Ints,
    view: View,
    nearness: Singles,
    seen: Singles,
    spans: Singles,
    found: Ints,
    scratch: Records,
    shaded: Bytes,
) -> None:
    """Set a bit in `shaded` (sources × rows × packets) for each pixel that a lit source does not reach."""
    volume, caster = scratch[0], scratch[1]
    for source in lit:
        lamp = row_of(sources, source)
        shaded[source].fill(0)
        for index in casters:
            offset = minus(solids[index].center, lamp)
            distance = math.sqrt(dot(offset, offset))
            _bound(solids[index], lamp, distance, volume)
            count = tiles.touched(volume, view, spans, found)
            if count == 0:
                continue
            scratch[1] = solids[index]
            sight(caster, lamp, view.rays)
            to_camera, before = apply(caster.axes, minus(view.origin, lamp)), 1 + _CLEARANCE_M / distance
            for tile in range(count):
                top, left = found[tile, 0], found[tile, 1]
                for row in range(top, top + tiles.SIZE):
                    direction = ray(caster.rays, simd.ramp() + left, simd.splat(row))
                    to_point = along(to_camera, direction, 1 / simd.load(nearness, (row, left)))
                    hidden = (entry(caster, to_point) > before) & (simd.load(seen, (row, left)) != index)
                    shaded[source, row, left >> 3] |= simd.bits(hidden)
