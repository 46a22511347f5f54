import numpy as np
import pytest

from chromagym.vision import ColorMap, Gaussian
from chromagym.vision.labeller import Aim, Labeller
from chromagym.vision.relabel import TILES
from chromagym.vision.surfaces import surfaces_of

PAINTS = {1: (40, 110, 55), 2: (175, 175, 170), 3: (190, 90, 30)}
COLOR_MAP = ColorMap(
    {label: Gaussian(np.array(own, float), 150 * np.eye(3)) for label, own in PAINTS.items()}
)


def label(image, gains, patches=None, base=None):
    """With nothing moved or widened, so that the map itself is the answer."""
    surfaces = surfaces_of(COLOR_MAP)
    aim = Aim(np.zeros_like(surfaces.means), np.zeros(3), 0.0)
    gains = np.log(np.broadcast_to(gains, (TILES, TILES, 3)).astype(float))
    return Labeller(surfaces).label(image, aim, gains, gains if patches is None else np.log(patches), base)


@pytest.mark.parametrize("width", [5, 37, 208])
@pytest.mark.parametrize("scales", [(1, 1, 1), (2, 4, 8), (0.5, 1, 15)])
def test_labels_are_the_maps_once_the_gains_are_undone(width, scales):
    rng = np.random.default_rng(width)
    image = np.minimum(rng.uniform(0, 300, (900, width, 3)) / scales, 249).astype(np.uint8)
    image[::2] = np.minimum(rng.normal(PAINTS[1], 8, (450, width, 3)) / scales, 249)
    undone = np.minimum(image * np.array(scales, float), 255).astype(np.uint8)
    labels = label(image, np.reciprocal(scales, dtype=float))
    assert np.mean(labels == 1) > 0.4
    assert np.array_equal(labels, COLOR_MAP.segment(undone))


def test_over_given_labels_only_the_tiles_with_a_patch_change():
    patches = np.ones((TILES, TILES, 3))
    patches[3, [2, 9]] = patches[8, 15] = 0.5
    image = np.full((2 * TILES, 3 * TILES, 3), np.divide(PAINTS[3], 2), np.uint8)
    is_patch = np.kron(patches[..., 0] < 1, np.ones((2, 3), bool))
    assert np.array_equal(label(image, 1, patches), np.where(is_patch, 3, 0))
    base = np.full(image.shape[:2], 7, np.uint8)
    assert np.array_equal(label(image, 1, patches, base), np.where(is_patch, 3, 7))
