"""Field lines, as the share of each carpet pixel that is taped. Far lines fade; they never break up."""

from collections.abc import Sequence

import numpy as np

from chromagym.arrays import Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import BOX, SOLID, Solid
from chromagym.sim.render.vectors import Vector, along, column_of, dot, packet, row_of, scaled
from chromagym.world.scene import Ring, Stripe

_BOUNDS_HALF_HEIGHT_M = 0.002
_FAINT = 1e-3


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
def _beyond(distance_px: Lanes) -> Lanes:
    """The share of a pixel past an edge, under a tent filter two pixels wide."""
    distance_px = simd.minimum(simd.maximum(distance_px, -1), 1)
    return distance_px * (1 - simd.absolute(distance_px) * 0.5) + 0.5


@inlined
def _edge(box: Solid, axis: int, side: float) -> Vector:
    """What takes (column, row, 1) to a pixel's distance inside one edge of a stripe.

    An edge and the camera span a plane, so that distance is linear. Measuring it along the row or the
    column, whichever is shorter, makes the pixels' shares add up to the line's true thickness.
    """
    slope = (side * box.half[axis] - box.origin[axis]) / box.origin[2]
    outward = along(row_of(box.rays, axis), row_of(box.rays, 2), slope)
    return scaled(outward, simd.splat(-side / max(abs(outward[0]), abs(outward[1]))))


@inlined
def _between(edge: Vector, opposite: Vector, pixels: Vector) -> Lanes:
    return simd.maximum(_beyond(dot(edge, pixels)) + _beyond(dot(opposite, pixels)) - 1, 0)


@inlined
def _on_ring(box: Solid, width: float, direction: Vector) -> Lanes:
    origin, rays, inverse = box.origin, box.rays, 1 / direction[2]
    east, north = direction[0] * inverse, direction[1] * inverse
    x, y = origin[0] - east * origin[2], origin[1] - north * origin[2]
    radius = simd.sqrt(x * x + y * y + 1e-12)
    outward = x, y, x * east * -1 - y * north
    across, down = dot(outward, column_of(rays, 0)), dot(outward, column_of(rays, 1))
    px_per_m = radius / (
        simd.maximum(simd.absolute(across), simd.absolute(down)) * inverse * -origin[2] + 1e-12
    )
    inward_px = (box.half[0] - radius) * px_per_m
    return _beyond(inward_px) - _beyond(inward_px - px_per_m * width)


@pixel_kernel
def cover(
    boxes: Records,
    ring_widths: Singles,
    ground: tuple[int, int],
    views: Records,
    seen: Singles,
    anywhere: Singles,
    spans: Singles,
    found: Ints,
    taped: Singles,
) -> None:
    """Fill in `taped` for the pixels that see one of the two `ground` solids.

    The floor counts as well as the carpet, since far away less than a pixel parts a line from it.
    """
    for index in range(len(boxes)):
        box = boxes[index]
        count = tiles.touched(box, views[0], anywhere, found)
        if not count:
            continue
        west, east, south, north = (
            _edge(box, 0, -1.0),
            _edge(box, 0, 1.0),
            _edge(box, 1, -1.0),
            _edge(box, 1, 1.0),
        )
        for tile in range(count):
            top, left = simd.item(found, (tile, 0)), simd.item(found, (tile, 1))
            for row in range(top, top + tiles.SIZE):
                solid = simd.load(seen, (row, left))
                on_ground, pixels = (solid == ground[0]) | (solid == ground[1]), (simd.ramp() + left, row, 1)
                if not simd.bits(on_ground):
                    continue
                if ring_widths[index]:
                    share = _on_ring(box, ring_widths[index], packet(box.rays, row, left))
                else:
                    share = _between(west, east, pixels) * _between(south, north, pixels)
                counts = on_ground & (share > _FAINT)
                if simd.bits(counts):
                    tiles.set_span(spans, tiles.HAS_TAPE, top, left, 1)
                total = simd.load(taped, (row, left)) + simd.where(counts, share, 0)
                simd.store(taped, (row, left), simd.minimum(total, 1))
