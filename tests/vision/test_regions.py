import multiprocessing
import pickle

import cv2
import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.vision.background import Background
from chromagym.vision.operators import SPLITTERS
from chromagym.vision.regions import Region, find_regions, patch
from chromagym.world.textures import texture

RED, GREEN, BLUE = (170, 35, 40), (50, 130, 65), (35, 60, 140)
DISCS = {(120, 120): RED, (330, 240): GREEN, (520, 360): BLUE}


def disc(center, radius=45):
    return cv2.circle(np.zeros((480, 640), np.uint8), center, radius, 1, -1) > 0


def drawn(table, discs):
    image = table.copy()
    for center, color in discs.items():
        image[disc(center)] = color
    return image


def photographed(image, gains=1.0, shift=(0, 0), noise=2.0):
    """Under a light that is `gains` times as strong, from a camera that has moved."""
    moved = cv2.warpAffine(
        image, np.column_stack([np.eye(2), shift]), (640, 480), borderMode=cv2.BORDER_REFLECT
    )
    lit = moved * np.asarray(gains) ** (1 / 2.2) + np.random.default_rng(0).normal(0, noise, moved.shape)
    return lit.clip(0, 255).astype(np.uint8)


def placed(mask, corner):
    whole = np.zeros((480, 640), bool)
    whole[corner[1] : corner[1] + mask.shape[0], corner[0] : corner[0] + mask.shape[1]] = mask
    return whole


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def assert_finds(regions, masks):
    assert len(regions) == len(masks)
    for mask in masks:
        assert max(overlap(placed(region.mask, region.box), mask) for region in regions) > 0.88


ACROSS = np.linspace(0, 1, 640)[None, :, None]
LIGHTS = {
    "same": 1.0,
    "dim": 0.15,
    "clipped": 3.2,
    "warm": (1.5, 0.9, 0.35),
    "cool": (0.6, 1.0, 1.9),
    "uneven": (1 - ACROSS) * (0.5, 0.4, 0.3) + ACROSS * (1.0, 1.2, 1.5),
    "sun": 0.5 + (ACROSS > 0.5) * (ACROSS < 0.8) * (0.6, 0.9, 1.4),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_objects_are_found_and_shadows_are_not(empty_table, background, light):
    shaded = empty_table.copy()
    for x, y in DISCS:
        shaded[disc((x + 35, y + 25))] = shaded[disc((x + 35, y + 25))] * 0.65
    image = photographed(drawn(shaded, DISCS), LIGHTS[light])
    assert_finds(find_regions(image, background), [disc(center) for center in DISCS])
    assert find_regions(photographed(empty_table, LIGHTS[light]), background) == []


def test_a_patterned_cloth_may_shake(empty_table):
    cloth = empty_table.copy()
    cloth[np.arange(480) // 40 % 2 == 0] = 190, 170, 70
    cloth[:, np.arange(640) // 50 % 4 == 0] = 90, 70, 60
    image = photographed(drawn(cloth, DISCS), 0.6, shift=(5, -4))
    assert_finds(find_regions(image, Background.learn(cloth)), [disc((x + 5, y - 4)) for x, y in DISCS])


def test_a_table_that_is_half_covered(empty_table, background):
    discs = {(55 + 105 * column, 60 + 118 * row): RED for column in range(6) for row in range(4)}
    assert_finds(find_regions(photographed(drawn(empty_table, discs)), background), list(map(disc, discs)))


@pytest.mark.parametrize("ink", [10, 170, 250])
def test_print_leaves_an_object_whole(empty_table, background, ink):
    image, share = empty_table.copy(), cv2.resize(texture("box"), (120, 120))[..., None] / 255
    image[100:220, 200:320] = (1 - share) * BLUE + share * ink
    assert_finds(find_regions(image, background), [placed(np.ones((120, 120), bool), (200, 100))])


def test_touching_objects_are_one_region_and_the_largest_comes_first(empty_table, background):
    image = drawn(empty_table, {(100, 100): GREEN, (300, 300): RED, (385, 300): BLUE})
    regions = find_regions(image, background)
    assert_finds(regions, [disc((100, 100)), disc((300, 300)) | disc((385, 300))])
    assert regions[0].area > regions[1].area


@pytest.mark.parametrize("width", [200, 2400])
def test_any_size_of_picture_gives_the_same_regions(empty_table, background, width):
    image = cv2.resize(photographed(drawn(empty_table, DISCS)), (width, width * 3 // 4))
    for model in (background, Background.guess(image)):
        areas = [patch(image, model, region).mask.sum() for region in find_regions(image, model)]
        assert areas == pytest.approx([np.pi * (45 * width / 640) ** 2] * 3, rel=0.15)


def test_a_patch_follows_shake_and_light_from_its_window_alone(empty_table, background):
    scene = drawn(empty_table, {(300, 200): GREEN})
    (region,) = find_regions(scene, background)
    later = photographed(scene, (0.6, 0.35, 0.15), shift=(9, -7))
    x, y, width, height = region.window(later.shape)
    only_window = np.zeros_like(later)
    only_window[y : y + height, x : x + width] = later[y : y + height, x : x + width]
    seen = patch(only_window, background, pickle.loads(pickle.dumps(region)))
    assert overlap(placed(seen.mask, seen.origin), disc((309, 193))) > 0.95
    assert np.array_equal(seen.image, patch(later, background, region).image)
    color = np.median(seen.image[seen.mask], axis=0)
    assert color / color.sum() == pytest.approx(np.divide(GREEN, sum(GREEN)), abs=0.04)


@pytest.mark.parametrize(("how", "second"), [("color", BLUE), ("shape", RED)])
def test_a_child_shows_alone_in_later_frames(empty_table, background, how, second):
    scene = drawn(empty_table, {(300, 200): RED, (378, 215): second})
    (parent,) = find_regions(scene, background)
    children = SPLITTERS[how](patch(photographed(scene, shift=(-6, 5)), background, parent))
    assert_finds(children, [disc((300, 200)), disc((378, 215))])
    later = photographed(scene, (0.4, 0.5, 0.8), shift=(8, 6))
    for child, center in zip(sorted(children, key=lambda c: c.box), [(308, 206), (386, 221)], strict=True):
        seen = patch(later, background, child)
        assert overlap(placed(seen.mask, seen.origin), disc(center)) > 0.88


def test_an_object_that_has_gone_leaves_an_empty_patch(empty_table, background):
    (region,) = find_regions(drawn(empty_table, {(10, 470): RED}), background)
    seen = patch(photographed(empty_table), background, region)
    assert not seen.mask.any()
    assert [split(seen) for split in SPLITTERS.values()] == [[], []]


@pytest.mark.parametrize(
    ("name", "objects", "table"),
    [
        ("tabletop/SPH_BALL", [(165, 210), (450, 270)], [(310, 235), (600, 260), (320, 450)]),
        ("tabletop/PRZM2CUB", [(310, 170), (190, 350), (470, 330)], [(100, 100), (560, 460)]),
        ("tabletop/mondrian_8_bit_ball", [(380, 320)], [(100, 100), (560, 100), (560, 400)]),
        ("sift/stuff", [(228, 58), (396, 188), (338, 410)], [(520, 300), (100, 350)]),
    ],
)
def test_real_photos_without_a_background(photo, name, objects, table):
    image = photo(name)
    foreground = find_regions(image, Background.guess(image))[0].foreground
    assert all(foreground[y, x] for x, y in objects)
    assert not any(foreground[y, x] for x, y in table)
    assert foreground.mean() < 0.4  # The blocks, the largest of these, cover about 0.3.


def test_bad_input_names_its_cause(empty_table, background):
    for frames in ([], [empty_table, empty_table[:100]]):
        with pytest.raises(InputError, match="one or more frames of one size"):
            Background.learn(frames)
    with pytest.raises(InputError, match="uint8"):
        Background.guess(empty_table / 255)
    with pytest.raises(InputError, match="16 pixels or more"):
        Background.guess(empty_table[:4])
    with pytest.raises(InputError, match=r"480 x 640.*proportions.*640 x 480"):
        find_regions(np.rot90(empty_table), background)
    with pytest.raises(InputError, match="not of a picture of 640 x 480"):
        patch(empty_table, background, Region((630, 0, 20, 20), np.ones((20, 20), bool)))
    with pytest.raises(InputError, match="must be bool"):
        Region((0, 0, 20, 10), np.ones((20, 10), bool))


def boxes_in(image):
    return [region.box for region in find_regions(image, Background.guess(image))]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_agrees_with_a_threaded_parent(empty_table):
    image, before = cv2.resize(drawn(empty_table, DISCS), (1600, 1200)), cv2.getNumThreads()
    cv2.setNumThreads(4)
    try:
        boxes = boxes_in(image)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(boxes_in, (image,)).get(60) == boxes
            assert (pool.apply(cv2.getNumThreads), cv2.getNumThreads()) == (1, 4)
    finally:
        cv2.setNumThreads(before)
