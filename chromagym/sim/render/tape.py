"""Field lines, as the share of each carpet pixel that is taped. Far lines fade; they never break up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chromagym.arrays import Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import BOX, SOLID
from chromagym.sim.render.tiles import View
from chromagym.sim.render.vectors import ray
from chromagym.world.scene import Ring, Stripe

_BOUNDS_HALF_HEIGHT_M = 0.002


def bounds(markings: Sequence[Stripe | Ring]) -> tuple[Records, Singles]:
    """A flat box around each marking, and the width of its tape if it is a ring (else 0)."""
    boxes, widths = np.zeros(len(markings), SOLID), np.zeros(len(markings), np.float32)
    boxes["kind"], boxes["axes"] = BOX, np.eye(3)
    for index, marking in enumerate(markings):
        size = marking.size if isinstance(marking, Stripe) else (2 * marking.radius + marking.width,) * 2
        boxes["center"][index] = (*marking.center, 0)
        boxes["half"][index] = (size[0] / 2, size[1] / 2, _BOUNDS_HALF_HEIGHT_M)
        widths[index] = marking.width if isinstance(marking, Ring) else 0
    return boxes, widths


@inlined
def _overlap(offset: Lanes, per_column: Lanes, per_row: Lanes, half_width: Any) -> Lanes:
    """The share of a pixel within a band, given the offset from the band's middle and how that varies."""
    footprint = simd.absolute(per_column) + simd.absolute(per_row) + 1e-6
    inside = simd.minimum(offset + footprint * 0.5, half_width) + simd.minimum(
        footprint * 0.5 - offset, half_width
    )
    return simd.maximum(inside, 0) / footprint


@inlined
def _coverage(box: Any, ring_width: Any, columns: Lanes, row: int) -> Lanes:
    origin, rays = box.origin, box.rays
    east, north, up = ray(rays, columns, simd.splat(row))
    inverse = 1 / up
    east, north, depth = east * inverse, north * inverse, inverse * -origin[2]
    x, y = origin[0] - east * origin[2], origin[1] - north * origin[2]
    x_column, y_column = depth * (rays[0, 0] - east * rays[2, 0]), depth * (rays[1, 0] - north * rays[2, 0])
    x_row, y_row = depth * (rays[0, 1] - east * rays[2, 1]), depth * (rays[1, 1] - north * rays[2, 1])
    if ring_width == 0:
        return _overlap(x, x_column, x_row, box.half[0]) * _overlap(y, y_column, y_row, box.half[1])
    radius = simd.sqrt(x * x + y * y + 1e-12)
    x, y = x / radius, y / radius
    offset = radius - (box.half[0] - ring_width / 2)
    return _overlap(offset, x * x_column + y * y_column, x * x_row + y * y_row, ring_width / 2)


@pixel_kernel
def cover(
    boxes: Records,
    ring_widths: Singles,
    carpet: int,
    view: View,
    seen: Singles,
    spans: Singles,
    found: Ints,
    taped: Singles,
) -> None:
    """Fill in `taped` for the pixels that see the solid with the index `carpet`."""
    taped.fill(0)
    for index in range(len(boxes)):
        for tile in range(tiles.touched(boxes[index], view, spans, found)):
            top, left = found[tile, 0], found[tile, 1]
            for row in range(top, top + tiles.SIZE):
                on_carpet = simd.load(seen, (row, left)) == carpet
                if simd.bits(on_carpet):
                    share = _coverage(boxes[index], ring_widths[index], simd.ramp() + left, row)
                    total = simd.load(taped, (row, left)) + simd.where(on_carpet, share, 0)
                    simd.store(taped, (row, left), simd.minimum(total, 1))
