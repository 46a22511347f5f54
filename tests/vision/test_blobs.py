import numpy as np
import pytest
from scipy import ndimage

from chromagym import InputError
from chromagym.vision import Blob, find_blobs, outline
from chromagym.vision.blobs import LEFT


@pytest.mark.parametrize("seed", range(30))
def test_blobs_are_scipys_connected_components(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 3, 9, 255], rng.integers(1, 50, 2), p=rng.dirichlet([1] * 4)).astype(np.uint8)
    expected = []
    for label in (3, 255):
        regions, _ = ndimage.label(labels == label, np.ones((3, 3)))
        for index, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
            area = np.count_nonzero(regions == index)
            expected.append((label, area, columns.start, rows.start, columns.stop, rows.stop))
    blobs = find_blobs(labels, (3, 255), min_area=2)
    assert sorted(blobs) == sorted(blob for blob in expected if blob[1] >= 2)
    assert [blob.area for blob in blobs] == sorted((blob.area for blob in blobs), reverse=True)
    assert find_blobs(labels, (3, 255), min_area=2, most=3) == blobs[:3]


def disc(column, row, radius):
    rows, columns = (np.indices((320, 320)) + 0.5) / 8 - 0.5
    cover = (np.hypot(columns - column, rows - row) < radius).reshape(40, 8, 40, 8).mean(axis=(1, 3))
    light = cover[..., None] * np.square([220, 120, 50]) + (1 - cover[..., None]) * np.square([20, 70, 40])
    return np.rint(np.sqrt(light)).astype(np.uint8), (cover > 0.9).astype(np.uint8)


@pytest.mark.parametrize("seed", range(8))
def test_the_outline_of_a_disc_is_right_to_a_tenth_of_a_pixel(seed):
    column, row, radius = np.random.default_rng(seed).uniform((18, 18, 4), (22, 22, 12))
    image, labels = disc(column, row, radius)
    sides, columns, rows = outline(image, labels, find_blobs(labels)[0]).T
    assert set(sides) == {0, 1, 2, 3}
    np.testing.assert_allclose(np.hypot(columns - column, rows - row), radius, atol=0.1)


def test_the_images_border_is_no_edge():
    image, labels = disc(2, 20, 10)
    assert set(outline(image, labels, find_blobs(labels)[0])[:, 0]) == {0, 1, 2, 3} - {LEFT}


def test_bad_input_is_named():
    image, labels = disc(20, 20, 5)
    with pytest.raises(InputError, match="labels must be a uint8"):
        find_blobs(labels.astype(int))
    with pytest.raises(InputError, match="do not match"):
        outline(image, labels, Blob(1, 9, 30, 30, 50, 50))
