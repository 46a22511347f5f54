"""Prints and mixed paints, against many rays to a pixel and against the spectra themselves."""

import math

import cv2
import numpy as np
import pytest

from chromagym.sim import spectra
from chromagym.sim.render.renderer import Renderer, aligned
from chromagym.world.camera import Pinhole
from chromagym.world.materials import MATERIAL_INDEX, MATERIALS
from chromagym.world.scene import Body, Box, Cylinder, Shape, transform
from chromagym.world.textures import texture

SIDE = 96
PINHOLE = Pinhole(SIDE, SIDE, 0.25)
FINE = 8
NO_LAMPS = np.empty((0, 10), np.float32)


def draw(shape, response, lamps=NO_LAMPS, pinhole=PINHOLE):
    renderer = Renderer([Body("it", (shape,))], pinhole)
    renderer.see(transform()[None], transform())
    signal = aligned(3, pinhole.height + 8, pinhole.width + 8)[:, :-8, :-8]
    renderer.shade(lamps, response, None, signal)
    return signal, renderer.depth()


def ink_alone():
    response = np.zeros((1, len(MATERIALS) + 1, 3), np.float32)
    response[:, MATERIAL_INDEX["ink"]] = 1
    return response


def sampled(shape, fine):
    """The mean of the texels that `fine` × `fine` rays hit in each pixel; NaN where any ray misses."""
    pinhole = Pinhole(SIDE * fine, SIDE * fine, PINHOLE.horizontal_fov_rad)
    depth = draw(Shape(shape.solid, "red", shape.position, shape.rpy), ink_alone(), pinhole=pinhole)[1]
    row, column = np.nonzero(np.isfinite(depth))
    points = np.c_[column, row, np.ones(len(row))] @ pinhole.rays.T * depth[row, column, None]
    x, y, z = ((points - shape.position) @ transform(rpy=shape.rpy)[:, :3]).T
    ink = texture(shape.texture) / 255
    if isinstance(shape.solid, Cylinder):
        texel_m = math.tau * shape.solid.radius / ink.shape[1]
        right, up = np.arctan2(y, x) * shape.solid.radius, np.where(abs(z) < shape.solid.length * 0.499, z, 9)
    else:
        texel_m = shape.solid.size[0] / ink.shape[1]
        face = (abs(np.array([x, y, z])).T / shape.solid.size).argmax(axis=1)
        right = np.choose(face, [y * np.sign(x), -x * np.sign(y), x * np.sign(z)])
        up = np.where(face == 2, y, z)
    rows = np.clip(ink.shape[0] / 2 - up / texel_m, 0, ink.shape[0] - 1).astype(int)
    columns = np.clip(ink.shape[1] / 2 + right / texel_m, 0, ink.shape[1] - 1).astype(int)
    shares = np.full(depth.shape, np.nan)
    shares[row, column] = ink[rows, columns]
    return shares.reshape(SIDE, fine, SIDE, fine).mean((1, 3))


@pytest.mark.parametrize("distance_m", [0.7, 2.0])
@pytest.mark.parametrize(
    ("name", "solid", "rpy"),
    [
        ("picture", Box((0.16, 0.12, 0.002)), (0.3, -0.9, 0.2)),
        ("box", Box((0.12, 0.12, 0.06)), (0.5, -0.6, 0.7)),
        ("box", Box((0.12, 0.12, 0.06)), (2.5, 0.6, 3.7)),
        ("mug", Cylinder(0.053, 0.125), (0.2, -0.6, 0.0)),
        ("mug", Cylinder(0.053, 0.125), (0.0, 0.3, 1.9)),
    ],
)
def test_a_pixel_is_the_mean_of_the_texels_that_it_covers(name, solid, rpy, distance_m):
    shape = Shape(solid, "red", (distance_m, 0, 0), rpy, texture=name)
    shown, expected = draw(shape, ink_alone())[0][1], sampled(shape, FINE)
    inside = np.isfinite(expected)
    error, aliased = (np.sqrt(np.mean((each - expected)[inside] ** 2)) for each in (shown, sampled(shape, 1)))
    assert expected[inside].std() > 0.15
    assert error < 0.06
    assert error < aliased / 3


def test_a_print_is_not_mirrored():
    card = Shape(
        Box((0.16, 0.12, 0.002)), "red", (1, 0, 0), (math.pi / 2, 0, -math.pi / 2), texture="picture"
    )
    signal, depth = draw(card, ink_alone())
    x, y, width, height = cv2.boundingRect(np.isfinite(depth).astype(np.uint8))
    small = cv2.resize(texture("picture"), (width, height), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(signal[1, y : y + height, x : x + width].ravel(), small.ravel())[0, 1] > 0.85


@pytest.mark.parametrize("illuminant", ["A", "FL11"])
def test_mixed_paint_and_ink_are_lit_as_spectra(illuminant):
    """Equation 2, summed here over the wavelengths for the mixture's own reflectance."""
    mixture = ("ochre-paint", 0.3), ("grey", 0.1)
    card = Shape(Box((0.16, 0.12, 0.002)), "red-paint", (0.7, 0, 0), (0, -1, 0), mixture, "picture")
    signal, depth = draw(card, spectra.illuminant(illuminant).signals.reshape(1, -1, 3))
    share = draw(card, ink_alone())[0][1][np.isfinite(depth), None]
    baked, lamp = spectra.REFLECTANCES, spectra.ILLUMINANTS[illuminant]
    paint = 0.6 * baked["red-paint"] + 0.3 * baked["ochre-paint"] + 0.1 * baked["grey"]
    reflected = ((1 - share) * paint + share * baked["ink"]) * lamp / (lamp @ spectra.SENSOR["luminous"])
    expected = [reflected @ spectra.SENSOR[channel] for channel in ("red", "green", "blue")]
    np.testing.assert_allclose(signal[:, np.isfinite(depth)], expected, rtol=1e-3, atol=1e-9)
