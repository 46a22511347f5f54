import cv2
import numpy as np
import pytest

from chromagym import InputError
from chromagym.vision import Vignette
from chromagym.vision.vignette import squared_radii

ROWS, COLUMNS = np.indices((40, 52))
RADII = squared_radii(COLUMNS, ROWS, 52, 40)
PAINTS = [(40, 90, 60), (200, 140, 40), (170, 150, 120), (50, 100, 160), (200, 70, 100)]


def to_ycbcr(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]


def through_lens(paint):
    """Each channel is pulled towards a dark blue."""
    even, corner = to_ycbcr(np.full((40, 52, 3), paint, np.uint8)), np.array([0, 150, 130])
    uneven = corner + (1 - RADII[..., None] * (0.3, 0.4, 0.5)) * (even - corner)
    return cv2.cvtColor(np.rint(uneven).astype(np.uint8)[..., [0, 2, 1]].copy(), cv2.COLOR_YCrCb2RGB)


def test_a_lens_measured_on_some_paints_is_undone_on_another():
    pixels = np.array([through_lens(paint) for paint in PAINTS[:4]]).reshape(-1, 3)
    vignette = Vignette.measure(pixels, np.tile(RADII.ravel(), 4), np.repeat([5, 1, 90, -3], RADII.size))
    np.testing.assert_allclose(vignette.loss, (0.3, 0.4, 0.5), atol=0.03)
    uneven = through_lens(PAINTS[4])
    assert np.abs(uneven - np.array(PAINTS[4])).max() > 50
    assert np.abs(vignette.undo(uneven) - np.array(PAINTS[4])).max() <= 6
    assert np.abs(vignette.undo(to_ycbcr(uneven), "ycbcr") - np.array(PAINTS[4])).max() <= 6
    by_pixel = vignette.undo_pixels(uneven.reshape(-1, 3), RADII.ravel())
    np.testing.assert_allclose(vignette.undo(uneven).reshape(-1, 3), by_pixel, atol=0.51)


def test_surfaces_that_straddle_two_paints_do_not_sway_it():
    images = [through_lens(paint) for paint in PAINTS * 2]
    images += [
        np.where(RADII[..., None] < 0.3, images[inner], images[outer]) for inner, outer in ((1, 3), (4, 0))
    ]
    surfaces = np.repeat(np.arange(len(images)), RADII.size)
    vignette = Vignette.measure(np.reshape(images, (-1, 3)), np.tile(RADII.ravel(), len(images)), surfaces)
    np.testing.assert_allclose(vignette.loss, (0.3, 0.4, 0.5), atol=0.03)


def test_an_even_lens_changes_nothing():
    image = np.random.default_rng(0).integers(256, size=(17, 33, 3), dtype=np.uint8)
    assert np.array_equal(Vignette().undo(image), image)


def test_an_unknown_colour_space_is_named():
    with pytest.raises(InputError, match="did you mean 'ycbcr'"):
        Vignette().undo(through_lens(PAINTS[0]), "ycrcb")
