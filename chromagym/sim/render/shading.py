"""The light that each pixel receives: lamps as Lambertian panels, ambient light, and highlights."""

from typing import NamedTuple

import numpy as np

from chromagym.arrays import Bytes, Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import normal_at, only_normal, shows_one_face
from chromagym.sim.render.tiles import View
from chromagym.sim.render.vectors import Vector, along, dot, minus, ray, scaled

_PATCH_EDGE_M = 0.03
_SHININESS_SQUARINGS = 6  # Blinn-Phong with an exponent of 2⁶.


class Lights(NamedTuple):
    """One frame's light. See `Lamps` for the first three."""

    sources: Singles
    response: Singles
    flicker: Singles
    lit: Ints
    """Indices of the sources that are on."""
    shaded: Bytes
    """Sources × rows × packets: a bit for each pixel in shadow."""


class Finishes(NamedTuple):
    material: Ints
    """Of each solid."""
    gloss: Singles
    """Of each material."""
    tape: int


@inlined
def _triple(array: Singles, first: int, second: int) -> Vector:
    return array[first, second, 0], array[first, second, 1], array[first, second, 2]


@inlined
def _irradiance(
    lights: Lights, source: int, point: Vector, normal: Vector, row: int, left: int
) -> tuple[Lanes, Vector]:
    """cos × cos / distance², unless in shadow or outside the patch; and the vector from the source."""
    lamp = lights.sources[source]
    aim, offset = (lamp[3], lamp[4], lamp[5]), minus(point, lamp)
    squared = dot(offset, offset)
    amount = simd.maximum(dot(offset, aim), 0) * simd.minimum(dot(offset, normal), 0) / (squared * squared)
    amount *= -lights.flicker[source, row]
    if lamp[8] < np.inf:
        x, y, _ = along(point, aim, point[2] * (-1 / aim[2]))
        inside = simd.minimum(lamp[8] - simd.absolute(x - lamp[6]), lamp[9] - simd.absolute(y - lamp[7]))
        amount *= simd.minimum(simd.maximum(inside * (1 / _PATCH_EDGE_M) + 0.5, 0), 1)
    shaded = lights.shaded[source, row, left >> 3]
    if shaded:
        amount = simd.where(simd.from_bits(shaded), 0, amount)
    return amount, offset


@inlined
def _highlight(offset: Vector, direction: Vector, normal: Vector) -> Lanes:
    halfway = along(direction, offset, simd.sqrt(dot(direction, direction) / dot(offset, offset)))
    facing = dot(halfway, normal)
    lobe = facing * facing / dot(halfway, halfway)
    for _ in range(_SHININESS_SQUARINGS - 1):
        lobe = simd.maximum(lobe, 1e-9)  # Denormals are slow.
        lobe *= lobe
    return lobe


@inlined
def _reflected(
    lights: Lights,
    material: int,
    gloss: float,
    direction: Vector,
    point: Vector,
    normal: Vector,
    row: int,
    left: int,
) -> Vector:
    """The sensor's signal from points of one material (the paper's equation 2, summed over the sources)."""
    ambient, white = len(lights.sources), lights.response.shape[1] - 1
    signal = scaled(_triple(lights.response, ambient, material), simd.splat(lights.flicker[ambient, row]))
    for index in range(len(lights.lit)):
        source = lights.lit[index]
        amount, offset = _irradiance(lights, source, point, normal, row, left)
        signal = along(signal, _triple(lights.response, source, material), amount)
        if gloss:
            shine = amount * _highlight(offset, direction, normal) * gloss
            signal = along(signal, _triple(lights.response, source, white), shine)
    return signal


@pixel_kernel
def shade(
    solids: Records,
    finishes: Finishes,
    lights: Lights,
    view: View,
    nearness: Singles,
    seen: Singles,
    taped: Singles,
    signal: Singles,
) -> None:
    """Fill in `signal` (channels × rows × columns) with the light from each pixel's surface."""
    for row in range(seen.shape[0]):
        for left in range(0, seen.shape[1], tiles.SIZE):
            columns, depth = simd.ramp() + left, 1 / simd.maximum(simd.load(nearness, (row, left)), 1e-3)
            direction = ray(view.rays, columns, simd.splat(row))
            point = along(view.origin, direction, depth)
            indices, tape = simd.load(seen, (row, left)), simd.load(taped, (row, left))
            total = simd.splat(0), simd.splat(0), simd.splat(0)
            # One pass for each solid in the packet, then one for tape.
            waiting = simd.bits(indices >= 0) | simd.bits(tape > 0) << simd.WIDTH
            while waiting:
                is_tape, lane = divmod(simd.lowest_bit(waiting), simd.WIDTH)
                index = int(seen[row, left + lane])
                solid, mine = solids[index], indices == index
                if shows_one_face(solid):
                    normal = only_normal(solid)
                else:
                    normal = normal_at(
                        solid, along(solid.origin, ray(solid.rays, columns, simd.splat(row)), depth)
                    )
                material = finishes.tape if is_tape else finishes.material[index]
                gloss = finishes.gloss[material]
                light = _reflected(lights, material, gloss, direction, point, normal, row, left)
                total = along(total, light, tape if is_tape else simd.where(mine, 1 - tape, 0))
                waiting = 0 if is_tape else waiting & ~simd.bits(mine)
            for channel in range(3):
                simd.store(signal, (channel, row, left), total[channel])
