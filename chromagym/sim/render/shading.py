"""The light that each pixel receives: lamps as Lambertian panels, ambient light, and highlights."""

from typing import NamedTuple

import numpy as np

from chromagym.arrays import Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, normal_at, only_face
from chromagym.sim.render.tiles import View
from chromagym.sim.render.vectors import Vector, along, dot, minus, packet, row_of, scaled
from chromagym.sim.render.visibility import NOTHING

_PATCH_EDGE_M = 0.03
_FARTHEST = 1e-3
_SMOOTH_M, _SMOOTH_SHARE = 0.25, 0.05
_TAPE = 1 << 20  # An index above every solid's.
_SHININESS_SQUARINGS = 6  # Blinn-Phong with an exponent of 2⁶.


class Lights(NamedTuple):
    """One frame's light. See `Lamps` for the first three."""

    sources: Singles
    response: Singles
    flicker: Singles
    flickers: bool
    lit: Ints
    """Indices of the sources that are on."""
    shaded: Ints
    """For each source and tile, a bit for each pixel in shadow."""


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
    shaded = lights.shaded[source, row >> 3, left >> 3] >> (row & 7) * simd.WIDTH & simd.ALL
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


@inlined
def _light_row(
    solid: Solid,
    material: int,
    gloss: float,
    lights: Lights,
    view: View,
    nearness: Singles,
    row: int,
    left: int,
    rows: Singles,
) -> Lanes:
    """Put into `rows` the light from a solid along one row of a tile. Returns the depths used.

    A lone face is taken to extend over the whole row, so that the result can be interpolated.
    """
    direction, local, axis = packet(view.rays, row, left), packet(solid.rays, row, left), only_face(solid)
    if axis >= 0:
        depth = 1 / simd.maximum(dot(row_of(solid.axes, axis), direction) * solid.near[axis], _FARTHEST)
        normal = scaled(row_of(solid.axes, axis), simd.splat(1 if solid.origin[axis] > 0 else -1))
    else:
        depth = 1 / simd.maximum(simd.load(nearness, (row, left)), _FARTHEST)
        normal = normal_at(solid, along(solid.origin, local, depth))
    light = _reflected(
        lights, material, gloss, direction, along(view.origin, direction, depth), normal, row, left
    )
    for channel in range(3):
        simd.store(rows, (row & 7, channel, 0), light[channel])
    return depth


@inlined
def _is_evenly_lit(lights: Lights, top: int, left: int) -> bool:
    """Whether no shadow's edge crosses a tile, and no flicker or sun could."""
    for index in range(len(lights.lit)):
        source = lights.lit[index]
        if lights.shaded[source, top >> 3, left >> 3] not in (0, -1) or lights.sources[source, 8] < np.inf:
            return False
    return not lights.flickers


@inlined
def _interpolate(rows: Singles, top_depth: Lanes, bottom_depth: Lanes) -> bool:
    """Fill in a tile's inner rows from its first and last, if they are close both in place and in light."""
    last = tiles.SIZE - 1
    top, bottom = simd.load(rows, (0, 1, 0)), simd.load(rows, (last, 1, 0))
    far_apart = simd.absolute(top_depth - bottom_depth) > _SMOOTH_M
    if simd.bits(far_apart | (top_depth > 100) | (simd.absolute(top - bottom) > top * _SMOOTH_SHARE)):
        return False
    for channel in range(3):
        light = simd.load(rows, (0, channel, 0))
        step = (simd.load(rows, (last, channel, 0)) - light) * (1 / last)
        for row in range(1, last):
            simd.store(rows, (row, channel, 0), light + step * row)
    return True


@inlined
def _weights(
    seen: Singles, taped: Singles, index: int, top: int, left: int, weights: Singles
) -> tuple[int, float]:
    """Each pixel's share of a solid, or of tape. Returns a bit for each row with any, and the next index."""
    present, following = 0, simd.splat(_TAPE)
    for row in range(tiles.SIZE):
        indices, tape = simd.load(seen, (top + row, left)), simd.load(taped, (top + row, left))
        weight = tape if index == _TAPE else simd.where(indices == index, 1 - tape, 0)
        simd.store(weights, (row, 0), weight)
        present |= (simd.bits(weight > 0) != 0) << row
        following = simd.minimum(following, simd.where(indices > index, indices, _TAPE))
    return present, simd.lowest(following)


@inlined
def _accumulate(
    rows: Singles, weights: Singles, present: int, is_first: bool, top: int, left: int, signal: Singles
) -> None:
    for row in range(tiles.SIZE):
        weight = simd.load(weights, (row, 0)) if present >> row & 1 else simd.splat(0)
        for channel in range(3):
            light = simd.load(rows, (row, channel, 0)) * weight
            if not is_first:
                light += simd.load(signal, (channel, top + row, left))
            simd.store(signal, (channel, top + row, left), light)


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
    flickers: bool,
    lit: Ints,
    shaded: Ints,
    views: Records,
    nearness: Singles,
    seen: Singles,
    taped: Singles,
    spans: Singles,
    rows: Singles,
    weights: Singles,
    signal: Singles,
) -> None:
    """Fill in `signal` (channels × rows × columns), a tile at a time: each solid in it, then the tape."""
    lights, last = Lights(sources, response, flicker, flickers, lit, shaded), tiles.SIZE - 1
    for top in range(0, seen.shape[0], tiles.SIZE):
        for left in range(0, seen.shape[1], tiles.SIZE):
            is_even, is_first = _is_evenly_lit(lights, top, left), True
            index = int(spans[3, top >> 3, left >> 3])
            while True:
                present, following = _weights(seen, taped, index, top, left, weights)
                if index == NOTHING:
                    present = 0
                elif present:
                    solid = solids[carpet if index == _TAPE else index]
                    material = tape_material if index == _TAPE else materials[index]
                    gloss = glosses[material]
                    is_smooth, depth = is_even and only_face(solid) >= 0 and not gloss, simd.splat(0)
                    # The last row and the first come first: where the light is smooth they settle the rest.
                    for turn in range(tiles.SIZE):
                        row, before = (turn - 1) & last, depth
                        if present >> row & 1 or (is_smooth and turn < 2):
                            depth = _light_row(
                                solid, material, gloss, lights, views[0], nearness, top + row, left, rows
                            )
                        if is_smooth and turn == 1 and _interpolate(rows, depth, before):
                            break
                if present or is_first:
                    _accumulate(rows, weights, present, is_first, top, left, signal)
                if index == _TAPE:
                    break
                index, is_first = int(following), False
