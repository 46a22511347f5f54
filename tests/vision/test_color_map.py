import io

import cv2
import numpy as np
import pytest

from chromagym import InputError
from chromagym.vision import ColorMap, Gaussian, Histogram

PAINTS = {1: (30, 140, 40), 7: (230, 120, 20), 200: (250, 250, 250), 254: (0, 0, 0)}
IMAGE, MASK = np.zeros((4, 5, 3), np.uint8), np.ones((4, 5), int)


def painting(rng, shape, noise=5):
    labels = rng.choice(list(PAINTS), shape)
    table = np.zeros((255, 3))
    table[list(PAINTS)] = list(PAINTS.values())
    return np.clip(table[labels] + rng.normal(0, noise, (*shape, 3)), 0, 255).astype(np.uint8), labels


@pytest.mark.parametrize("noise", [0, 5])
def test_it_returns_the_ids_it_was_taught_at_any_size(noise):
    rng = np.random.default_rng(0)
    color_map = ColorMap.learn(
        *zip(painting(rng, (40, 30), noise), painting(rng, (9, 50), noise), strict=True)
    )
    image, labels = painting(rng, (101, 67), noise)
    assert color_map.segment(image).dtype == np.uint8
    assert np.mean(color_map.segment(image) == labels) > 0.99
    assert np.array_equal(color_map.segment(image[::2, ::-3]), color_map.segment(image)[::2, ::-3])


def test_unlabelled_pixels_teach_nothing_and_what_fits_no_model_is_other():
    image, labels = painting(np.random.default_rng(1), (40, 40))
    color_map = ColorMap.learn(image, np.where(labels == 7, 255, labels))
    assert set(color_map.models) == {1, 200, 254}
    assert not color_map.segment(image)[labels == 7].any()


def test_a_single_pixel_is_enough():
    pixel = np.array([[(200, 30, 90)]], np.uint8)
    assert ColorMap.learn(pixel, np.array([[5]])).segment(pixel).item() == 5


def test_equal_gaussians_part_halfway_but_background_takes_more():
    near, far = (Gaussian(np.array([red, 100.0, 100]), 400 * np.eye(3)) for red in (100, 156))
    ramp = np.array([[(red, 100, 100) for red in range(100, 157)]], np.uint8)
    assert 100 + np.argmax(ColorMap({1: near, 2: far}).segment(ramp)[0] == 2) == 128
    # At odds of 6 the boundary moves by variance × ln 6 / distance.
    assert 100 + np.argmax(ColorMap({0: near, 2: far}).segment(ramp)[0] == 2) == pytest.approx(141, abs=2)


def test_arrays_round_trip_without_pickle():
    pixels = np.random.default_rng(2).integers(40, 90, (500, 3)).astype(np.uint8)
    color_map = ColorMap({3: Gaussian.fit(pixels), 9: Histogram.fit(pixels + 100)})
    np.savez(file := io.BytesIO(), **color_map.to_arrays())
    file.seek(0)
    loaded = ColorMap.from_arrays(np.load(file, allow_pickle=False))
    assert set(np.unique(loaded.table)) == {0, 3, 9}
    assert np.array_equal(loaded.table, color_map.table)


def test_real_pixels_from_five_robots_label_those_of_five_others(data):
    images = [cv2.imread(str(path)) for path in sorted((data / "images/ers7_pixels").glob("*.png"))]
    bands = np.broadcast_to(np.repeat(np.arange(1, 8), 10)[:, None], images[0].shape[:2])
    color_map = ColorMap.learn(images[::2], [bands] * 5)
    labels = np.array([color_map.segment(image) for image in images[1::2]])
    assert np.mean(labels == bands) > 0.95
    assert np.mean((labels != bands) & (labels != 0)) < 0.002


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ColorMap.learn([IMAGE], [MASK, MASK]), "1 images and 2 label masks"),
        (lambda: ColorMap.learn([IMAGE / 255], [MASK]), r"images\[0\] must be a uint8"),
        (lambda: ColorMap.learn(IMAGE[..., 0], MASK), r"images\[0\].*\(4, 5\)"),
        (lambda: ColorMap.learn(None, MASK), "images must be an array"),
        (lambda: ColorMap.learn(IMAGE, MASK.T), r"labels\[0\].*\(4, 5\)"),
        (lambda: ColorMap.learn(IMAGE, MASK / 2), "integer"),
        (lambda: ColorMap.learn(IMAGE, MASK * 256), "holds 256"),
        (lambda: ColorMap.learn(IMAGE, -MASK), "holds -1"),
        (lambda: ColorMap.learn(IMAGE, MASK * 255), "No pixel is labelled"),
        (lambda: ColorMap({}).segment(np.zeros((4, 5, 4), np.uint8)), r"\(4, 5, 4\)"),
        (lambda: ColorMap({255: Gaussian.fit(IMAGE[0])}), "not 255"),
        (lambda: ColorMap.from_arrays({"weights": MASK}), "'weights'"),
        (lambda: ColorMap.from_arrays({"2.mean": np.zeros(3)}), "colour 2"),
        (lambda: ColorMap.from_arrays({"2.mean": np.zeros(3), "2.covariance": -np.eye(3)}), "colour 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
