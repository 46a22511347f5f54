import pickle

import cv2
import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.vision.background import Background
from chromagym.vision.operators import OPERATORS, SPLITTERS, Operator, sift_operator
from chromagym.vision.regions import Patch, find_regions, patch
from chromagym.vision.shapes import invariants
from chromagym.world.textures import texture
from chromagym.world.things import IDENTITIES

RED, GREEN, BLUE = (170, 35, 40), (50, 130, 65), (35, 60, 140)


def outcome(operator, seen):
    operator = OPERATORS.get(operator, operator)
    return operator.outcomes[operator.apply(seen)]


def polygon(corners, center=(120, 120), turn=0.0, squash=1.0, radius=45):
    angles = turn + np.arange(corners) * 2 * np.pi / corners
    return radius * np.column_stack([np.cos(angles), squash * np.sin(angles)]) + center


def showing(*things):
    image = np.zeros((240, 300, 3), np.uint8)
    for points, color in things:
        cv2.fillPoly(image, [np.round(points).astype(np.int32)], color)
    return Patch(image, image.any(axis=2))


def printed(identity, color, turn_deg=0):
    ink = cv2.resize(texture(identity)[:, :256], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    card = ((1 - ink[..., None] / 300) * color).astype(np.uint8)
    warp = np.diag([1, 0.75]) @ cv2.getRotationMatrix2D((55, 48), turn_deg, 1) + [[0, 0, 80], [0, 0, 70]]
    image = cv2.warpAffine(card, warp, (300, 240))
    return Patch(image, image.any(axis=2))


@pytest.mark.parametrize(
    ("color", "name"),
    [
        *zip((RED, GREEN, BLUE, (20, 15, 70)), ("red", "green", "blue", "blue"), strict=True),
        *((color, "empty") for color in [(230, 210, 30), (240, 140, 20), (150, 40, 180), (200, 200, 205)]),
    ],
)
def test_colours(color, name):
    assert outcome("color", showing((polygon(4), color))) == name


def test_invariants_equal_a_sum_over_pixels_and_survive_affine_maps():
    rng = np.random.default_rng(0)
    points = polygon(7, (300, 300), radius=1) + (polygon(7, (0, 0), radius=200) * rng.uniform(0.6, 1, (7, 1)))
    pixels = np.argwhere(cv2.fillPoly(np.zeros((600, 600), np.uint8), [points.round().astype(np.int32)], 1))
    root = np.linalg.cholesky(np.cov(pixels.T))
    white = np.linalg.solve(root, (pixels - pixels.mean(axis=0)).T).T @ (1, 1j)
    white *= np.sqrt(np.pi * np.linalg.det(root) / len(pixels))
    expected = [abs(np.mean(white**order)) * 1.25 ** (3 - order) for order in range(3, 9)]
    for warp in (np.eye(2), *rng.normal(size=(10, 2, 2))):
        assert invariants((points @ warp).astype(np.float32))[0] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(("corners", "name"), [(60, "circle"), (3, "triangle"), (4, "square")])
def test_shapes_at_any_turn_slant_and_thickness(corners, name):
    rng = np.random.default_rng(corners)
    for _ in range(40):
        top = polygon(
            corners, turn=rng.uniform(0, 7), squash=rng.uniform(0.55, 1), radius=rng.uniform(20, 90)
        )
        base = top + np.array([0, rng.uniform(0, 0.15) * np.ptp(top[:, 1])])
        solid = cv2.convexHull(np.vstack([top, base]).astype(np.float32))
        assert outcome("shape", showing((solid, RED))) == name


def test_other_outlines_have_no_shape():
    bar = np.array([[20, 100], [280, 100], [280, 130], [20, 130]])
    corner = np.array([[40, 40], [80, 40], [80, 160], [200, 160], [200, 200], [40, 200]])
    assert [outcome("shape", showing((points, RED))) for points in (bar, corner)] == ["empty"] * 2


def test_several_objects_are_unknown():
    pair = showing((polygon(60), RED), (polygon(4, (190, 130), 0.5), BLUE))
    assert outcome("color", pair) == outcome("shape", pair) == "unknown"
    both = np.hstack([printed("box", RED).image, printed("picture", RED).image])
    assert outcome("sift", Patch(both, both.any(axis=2))) == "unknown"


def test_nothing_is_empty_and_plain_objects_have_no_identity():
    assert {outcome(name, showing()) for name in OPERATORS} == {"empty"}
    assert outcome("sift", showing((polygon(4), RED))) == "empty"


@pytest.mark.parametrize("identity", IDENTITIES)
def test_printed_objects(identity):
    for color, name, turn_deg in ((RED, "red", 20), (GREEN, "green", 140), (BLUE, "blue", 255)):
        seen = printed(identity, color, turn_deg)
        assert [outcome(operator, seen) for operator in OPERATORS] == [name, "empty", identity]
        assert [len(split(seen)) for split in SPLITTERS.values()] == [1, 1]


def test_sift_from_a_real_reference(photo):
    operator = sift_operator({"biscuits": photo("sift/box")[..., 0], "desk": [photo("sift/stuff")]})
    scene = photo("sift/box_in_scene")
    mask = np.ones(scene.shape[:2], bool)
    assert outcome(pickle.loads(pickle.dumps(operator)), Patch(scene, mask)) == "biscuits"
    assert outcome("sift", Patch(scene, mask)) == "empty"
    mask[140:320, 70:300] = False
    assert outcome(operator, Patch(scene, mask)) == "empty"


def test_real_balls_are_circles_and_real_blocks_come_apart(photo):
    def patches(name):
        image = photo(name)
        background = Background.guess(image)
        return image, background, [patch(image, background, r) for r in find_regions(image, background)]

    assert [outcome("shape", seen) for seen in patches("tabletop/SPH_BALL")[2][:2]] == ["circle"] * 2
    image, background, (blocks, *_) = patches("tabletop/PRZM2CUB")
    children = sorted(SPLITTERS["color"](blocks), key=lambda child: child.box)
    # Turquoise, yellow and navy.
    assert [outcome("color", patch(image, background, child)) for child in children] == [
        "empty",
        "empty",
        "blue",
    ]


@pytest.mark.parametrize("how", SPLITTERS)
def test_a_chain_of_three_splits_into_three_that_cover_it(how):
    colors = (RED, BLUE, RED) if how == "color" else (RED,) * 3
    outlines = polygon(60, (70, 120)), polygon(4, (145, 110), 0.2), polygon(60, (220, 130))
    chain = showing(*zip(outlines, colors, strict=True))
    children = SPLITTERS[how](chain)
    centers = sorted(child.box[0] + child.box[2] / 2 for child in children)
    assert centers == pytest.approx([70, 145, 220], abs=8)
    assert sum(child.area for child in children) == chain.mask.sum()


def test_a_handle_stays_on():
    handle = np.array([[160, 100], [182, 100], [182, 140], [160, 140]])
    assert len(SPLITTERS["shape"](showing((polygon(60), RED), (handle, RED)))) == 1


def test_ragged_masks_break_nothing():
    rng = np.random.default_rng(0)
    for _ in range(60):
        height, width = rng.integers(1, 90, 2)
        image = cv2.resize(rng.integers(0, 256, (6, 6, 3), np.uint8), (width, height))
        mask = cv2.blur(rng.random((height, width)), (rng.integers(1, 9),) * 2) > rng.uniform(0.35, 0.55)
        seen = Patch(image, mask)
        assert [o.apply(seen) for o in OPERATORS.values()] == [o.apply(seen) for o in OPERATORS.values()]
        for split in SPLITTERS.values():
            assert sum(child.area for child in split(seen)) == mask.sum()


def test_a_users_operator():
    def size(_image, mask):
        return "large" if mask.sum() > 1000 else "tiny"

    operator = Operator("size", ["small", "large"], size)
    assert operator.outcomes == ("empty", "small", "large", "unknown")
    assert operator.apply(showing((polygon(4), RED))) == 2
    with pytest.raises(InputError, match="'size' returned 'tiny'"):
        operator.apply(showing())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Operator("size", "large", len), "list of names"),
        (lambda: Operator("size", ("large", "empty"), len), "must differ"),
        (lambda: Operator("size", ("large",), None), "not a function"),
        (lambda: Operator("size", ("large",), len, weight=float("nan")), "weight"),
        (lambda: sift_operator({}), "one or more labels"),
        (lambda: sift_operator({"wall": np.zeros((50, 50), np.uint8)}), "'wall' is too plain"),
        (lambda: sift_operator({"cup": "cup.png"}), "'cup' must be a uint8 array"),
    ],
)
def test_bad_operators(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
