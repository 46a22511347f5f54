import copy
import pickle

import cv2
import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.vision import UNLABELLED, AdaptiveSegmenter, ColorMap
from chromagym.vision.images import as_rgb

PAINTS = np.array(
    [[95, 85, 80], [40, 110, 55], [175, 175, 170], [190, 90, 30], [45, 70, 160], [170, 60, 120]], float
)
TRUTH = np.kron(
    np.array([[0, 0, 3, 0, 4, 0], [2, 5, 1, 1, 2, 0], [1] * 6, [1, 3, 1, 1, 5, 1]]), np.ones((30, 26), int)
)
DOWN, ACROSS = np.indices(TRUTH.shape)[..., None] / np.reshape(TRUTH.shape, (2, 1, 1, 1))
DUSK = (0.7, 0.55, 0.4)


def photo(gains=1.0, truth=TRUTH, paints=PAINTS, seed=1):
    rng = np.random.default_rng(seed)
    shaded = paints[truth] * rng.uniform(0.92, 1.08, (*truth.shape, 1))
    return np.clip(rng.normal(shaded * gains, 1.5), 0, 255).round().astype(np.uint8)


def right(labels, truth=TRUTH):
    """The share of the worst colour that is labelled rightly."""
    return min(np.mean(labels[truth == label] == label) for label in np.unique(truth))


@pytest.fixture(scope="module")
def color_map():
    return ColorMap.learn(photo(seed=0), np.where(TRUTH == 0, UNLABELLED, TRUTH))


def test_under_the_learning_light_it_is_the_static_map(color_map):
    segmenter = AdaptiveSegmenter(color_map)
    for seed in range(30):
        image = photo(seed=seed, truth=np.roll(TRUTH, 7 * seed, axis=1))
        assert np.array_equal(segmenter.segment(image), color_map.segment(image))
    assert segmenter.light.gains == (1, 1, 1)
    assert segmenter.color_map is color_map


@pytest.mark.parametrize(
    "gains", [(0.5,) * 3, DUSK, (0.7, 1, 1.4), (1.2, 0.55, 0.45), (0.6, 1.1, 0.6), (1.6,) * 3]
)
def test_the_first_picture_under_a_new_light_is_right(color_map, gains):
    segmenter, image = AdaptiveSegmenter(color_map), photo(gains)
    assert right(color_map.segment(image)) < 0.1
    assert right(segmenter.segment(image)) > 0.95
    assert segmenter.light.gains == pytest.approx(gains, rel=0.06)
    assert segmenter.light.confidence > 0.7


def test_the_corrected_picture_and_the_moved_map_agree_with_the_light(color_map):
    segmenter, image = AdaptiveSegmenter(color_map), photo(DUSK)
    segmenter.segment(image)
    assert np.abs(segmenter.corrected(image) - photo().astype(float)).mean() < 4
    assert right(segmenter.color_map.segment(image)) > 0.95


@pytest.mark.parametrize(
    "gains",
    [
        ACROSS * (1.2, 1, 0.8) + (1 - ACROSS) * (0.55, 0.6, 0.7),
        np.where((ACROSS > 0.55) & (DOWN > 0.5), (1.35, 1.5, 1.7), 1),
    ],
    ids=["two lamps", "sun"],
)
def test_light_may_differ_across_the_picture(color_map, gains):
    shares = [
        np.mean(AdaptiveSegmenter(color_map, local=local).segment(photo(gains)) == TRUTH)
        for local in (False, True)
    ]
    assert shares[0] < 0.9
    assert shares[1] > 0.95


def test_a_lamp_that_is_not_three_gains_is_refined(color_map):
    sensor = np.array([[0.42, 0.49, 0.03], [0.06, 0.96, 0.02], [0.02, 0.09, 0.99]])
    lamp = np.linalg.inv(sensor) @ np.diag([0.45, 0.6, 1.1]) @ sensor
    image = photo(paints=np.sqrt(np.maximum(PAINTS**2 @ lamp.T, 0)))
    assert right(AdaptiveSegmenter(color_map, refine=False, widen=False).segment(image)) < 0.5
    assert right(AdaptiveSegmenter(color_map).segment(image)) > 0.9


@pytest.mark.parametrize("paint", [(120, 120, 120), (130, 125, 40), (30, 130, 130), (110, 40, 170)])
def test_a_picture_of_something_else_is_not_explained(color_map, paint):
    segmenter = AdaptiveSegmenter(color_map)
    segmenter.segment(photo(DUSK))
    image = photo(paints=np.array([paint] * 6, float))
    assert not any(segmenter.segment(image).any() for _ in range(30))
    assert segmenter.light.confidence < 0.55


def test_a_slow_change_is_tracked_without_a_search(color_map):
    segmenter = AdaptiveSegmenter(color_map, search=False)
    for step in range(61):
        labels = segmenter.segment(photo(np.power(DUSK, step / 60), seed=step))
    assert right(labels) > 0.95


@pytest.mark.parametrize("calm_frames", range(40, 47))
def test_thrift_misses_no_frame_of_a_sudden_change(color_map, calm_frames):
    segmenter, image = AdaptiveSegmenter(color_map), photo(0.8)
    segmenter.is_thrifty = True
    for _ in range(calm_frames):
        segmenter.segment(image)
    assert right(segmenter.segment(photo(DUSK))) > 0.95


def test_thrift_keeps_up_with_a_fade(color_map):
    segmenter = AdaptiveSegmenter(color_map)
    segmenter.is_thrifty = True
    for step in range(150):
        gains = 0.8 * np.power(DUSK, step / 300)
        assert right(segmenter.segment(photo(gains, seed=step))) > 0.95
    assert segmenter.light.gains == pytest.approx(gains, rel=0.06)


def test_one_surface_and_a_look_alike_cause_no_drift(color_map):
    segmenter, paints = AdaptiveSegmenter(color_map), PAINTS.copy()
    segmenter.segment(photo(DUSK))
    paints[0] = (150, 95, 60)  # Terracotta, beside the orange.
    views = [photo(DUSK, np.minimum(TRUTH, 1), paints, seed) for seed in range(5)]
    for step in range(500):
        labels = segmenter.segment(views[step % 5])
        if step == 20:
            early = segmenter.light.gains
    assert np.mean(labels == 3) < 0.01
    assert np.mean(labels[TRUTH > 0] == 1) > 0.99
    assert segmenter.light.gains == pytest.approx(early, rel=0.02)


def test_the_first_light_gives_the_first_result_after_many_others(color_map):
    segmenter, rng = AdaptiveSegmenter(color_map), np.random.default_rng(0)
    for _ in range(40):
        gains = np.exp(rng.uniform(-0.6, 0.2) + rng.uniform(-0.3, 0.3) * np.array([1, 0, -1]))
        assert np.mean(segmenter.segment(photo(gains)) == TRUTH) > 0.9
    assert np.array_equal(segmenter.segment(photo()), color_map.segment(photo()))


def test_hints_settle_a_view_of_one_surface(color_map):
    carpet, gains = np.ones_like(TRUTH), (0.9, 1.5, 2.2)
    assert right(AdaptiveSegmenter(color_map).segment(photo(gains, carpet)), carpet) < 0.1
    labels = AdaptiveSegmenter(color_map).segment(photo(gains, carpet), np.ones((3, 4), np.uint8))
    assert right(labels, carpet) > 0.95


@pytest.mark.parametrize("hint", [0, 2, 3, 77])
def test_wrong_hints_are_overruled(color_map, hint):
    labels = AdaptiveSegmenter(color_map).segment(photo(DUSK), np.full((5, 5), hint, np.uint8))
    assert right(labels) > 0.9


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
@pytest.mark.parametrize("start", [1.0, DUSK])
def test_a_copy_goes_on_like_the_original(color_map, clone, start):
    segmenter = AdaptiveSegmenter(color_map)
    segmenter.segment(photo(start))
    twin = clone(segmenter)
    for step in range(25):
        image = photo(np.multiply(start, 0.98**step), seed=step)
        assert np.array_equal(twin.segment(image), segmenter.segment(image))
        assert twin.light == segmenter.light


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 500), (500, 2), (1080, 1920)])
@pytest.mark.parametrize("level", [0, 60, 255])
def test_any_size_and_level_is_labelled(color_map, shape, level):
    segmenter = AdaptiveSegmenter(color_map)
    segmenter.reset(DUSK)
    image = np.full((*shape, 3), level, np.uint8)
    assert segmenter.segment(image, np.full((1, 1), UNLABELLED, np.uint8)).shape == shape
    assert segmenter.corrected(image).shape == image.shape
    assert np.isfinite(segmenter.light.gains).all()


def test_a_map_of_no_colours_labels_nothing():
    assert not AdaptiveSegmenter(ColorMap({})).segment(photo()).any()


def test_the_scenery_is_stored_with_the_map(color_map):
    again = ColorMap.from_arrays(color_map.to_arrays())
    assert again.scenery.counts.sum() == TRUTH.size
    assert "scenery.counts" not in ColorMap(color_map.models).to_arrays()


def test_bad_input_is_named(color_map):
    with pytest.raises(InputError, match="must be a ColorMap"):
        AdaptiveSegmenter(color_map.table)
    with pytest.raises(InputError, match="expected must be a uint8"):
        AdaptiveSegmenter(color_map).segment(photo(), TRUTH)
    with pytest.raises(InputError, match="gains must be three"):
        AdaptiveSegmenter(color_map).reset((1, 0, 1))


def test_real_robots_pixels_are_labelled_from_other_robots(data):
    paths = sorted((data / "images/ers7_pixels").glob("*.png"))
    robots = [as_rgb(cv2.imread(str(path))[..., ::-1], "ycbcr") for path in paths]
    truth = np.repeat(np.arange(1, 8), 1000).reshape(70, 100)
    segmenter = AdaptiveSegmenter(ColorMap.learn(robots[:5], [truth] * 5))
    assert np.mean([segmenter.segment(robot) == truth for robot in robots[5:]]) > 0.99
