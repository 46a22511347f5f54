"""The light that leaves eight points: lamps as Lambertian panels, ambient light, and highlights."""

from typing import NamedTuple

import numpy as np

from chromagym.arrays import Ints, Singles
from chromagym.jit import inlined
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.vectors import Vector, along, dot, minus, scaled

_PATCH_EDGE_M = 0.03
_SHININESS_SQUARINGS = 6  # Blinn-Phong with an exponent of 2⁶.


class Lights(NamedTuple):
    """One frame's light. See `Lamps` for the first three."""

    sources: Singles
    response: Singles
    flicker: Singles
    lit: Ints
    """Indices of the sources that are on. Unsigned, which makes indexing by them cheaper."""
    shaded: Ints
    """For each source and tile, a bit for each pixel in shadow."""


class Spot(NamedTuple):
    """Where in the picture the eight points are: along a row of a tile, or down the side of one."""

    row: int
    left: int
    is_column: bool


class Ink(NamedTuple):
    """A second material, and how much of each point it covers."""

    material: int
    share: Lanes


@inlined
def _output(lights: Lights, source: int, spot: Spot) -> Lanes:
    if spot.is_column:
        return simd.load(lights.flicker, (source, spot.row))
    return simd.splat(simd.item(lights.flicker, (source, spot.row)))


@inlined
def _triple(array: Singles, first: int, second: int) -> Vector:
    red, green = simd.item(array, (first, second, 0)), simd.item(array, (first, second, 1))
    return red, green, simd.item(array, (first, second, 2))


@inlined
def _response(lights: Lights, source: int, material: int, ink: Ink | None) -> Vector:
    red, green, blue = _triple(lights.response, source, material)
    bare = simd.splat(red), simd.splat(green), simd.splat(blue)
    if ink is None:
        return bare
    return along(bare, minus(_triple(lights.response, source, ink.material), bare), ink.share)


@inlined
def _in_patch(lamp: Singles, point: Vector) -> tuple[Lanes, Lanes]:
    """Where the beam through each point meets the ground, from the centre of its patch."""
    x, y, _ = along(point, (lamp[3], lamp[4], lamp[5]), point[2] * (-1 / lamp[5]))
    return x - lamp[6], y - lamp[7]


@inlined
def _past_rim(distance_m: Lanes) -> Lanes:
    return simd.minimum(simd.maximum(distance_m * (1 / _PATCH_EDGE_M) + 0.5, 0), 1)


@inlined
def zone(lights: Lights, point: Vector) -> Lanes:
    """A number that two points share only if no rim of a patch of sun lies between them."""
    number = simd.splat(0)
    for index in range(len(lights.lit)):
        lamp = lights.sources[lights.lit[index]]
        if lamp[8] < np.inf:
            x, y = _in_patch(lamp, point)
            number = number * 3 + _past_rim(x + lamp[8]) + _past_rim(x - lamp[8])
            number = number * 3 + _past_rim(y + lamp[9]) + _past_rim(y - lamp[9])
    return number


@inlined
def _irradiance(
    lights: Lights, source: int, point: Vector, normal: Vector, spot: Spot
) -> tuple[Lanes, Vector]:
    """cos × cos / distance², unless in shadow or outside the patch; and the vector from the source."""
    lamp = lights.sources[source]
    aim, offset = (lamp[3], lamp[4], lamp[5]), minus(point, lamp)
    squared = dot(offset, offset)
    amount = (
        simd.maximum(dot(offset, aim), 0) * simd.maximum(0 - dot(offset, normal), 0) / (squared * squared)
    )
    amount *= _output(lights, source, spot)
    if lamp[8] < np.inf:
        x, y = _in_patch(lamp, point)
        amount *= _past_rim(simd.minimum(lamp[8] - simd.absolute(x), lamp[9] - simd.absolute(y)))
    shaded = simd.item(lights.shaded, (source, spot.row >> 3, spot.left >> 3))
    if shaded:
        amount = simd.where(simd.from_bits(shaded >> (spot.row & 7) * simd.WIDTH), 0, amount)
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
def reflected(
    lights: Lights,
    material: int,
    gloss: float,
    direction: Vector,
    point: Vector,
    normal: Vector,
    spot: Spot,
    ink: Ink | None,
) -> Vector:
    """The sensor's signal from points of one material (the paper's equation 2, summed over the sources)."""
    ambient, white = len(lights.sources), lights.response.shape[1] - 1
    signal = scaled(_response(lights, ambient, material, ink), _output(lights, ambient, spot))
    for index in range(len(lights.lit)):
        source = lights.lit[index]
        amount, offset = _irradiance(lights, source, point, normal, spot)
        signal = along(signal, _response(lights, source, material, ink), amount)
        if gloss:
            shine = amount * _highlight(offset, direction, normal) * gloss
            signal = along(signal, _triple(lights.response, source, white), shine)
    return signal
