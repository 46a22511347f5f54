"""The tabletop's scene: how it is laid, and what the camera makes of it."""

import copy
import functools
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.envs.table import CAMERA, Conditions, Table, TableCamera
from chromagym.sim import meshes
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import choose_lighting
from chromagym.sim.render.renderer import Renderer
from chromagym.validation import parse
from chromagym.world.materials import COLORS
from chromagym.world.things import KINDS, PAINTS, Kind

HARD = Conditions(shake=4, crowding=0.7, paint_spread=0.6)
BENIGN = Conditions()
CLEAN = TableCamera(noise=0, vignetting=0)
built = functools.cache(Table)


def laid(count, seed, conditions=BENIGN, camera=CAMERA, renderer="raycast", kinds=None):
    table, rng = built(camera, renderer, conditions), np.random.default_rng(seed)
    kinds = kinds or [KINDS[index] for index in rng.permutation(len(KINDS))[:count]]
    table.reset(kinds, rng)
    return table, kinds


def light(**keywords):
    return Lamps(choose_lighting(**keywords), np.random.default_rng(0))


def corners(body, pose):
    points = np.concatenate([meshes.of_shape(shape) for shape in body.shapes]).reshape(-1, 3)
    return points @ pose[:, :3].T + pose[:, 3]


def blobs(table):
    return cv2.connectedComponents((table.owners() > 0).astype(np.uint8))[0] - 1


def test_the_table_fills_the_view_and_is_a_light_grey():
    table, _ = laid(0, 0)
    image = table.frame(light(), 0.0)
    assert image.shape == (480, 640, 3)
    assert np.isfinite(table.depth()).all()
    assert not table.owners().any()
    patches = cv2.resize(image, (8, 6), interpolation=cv2.INTER_AREA)
    assert 150 < patches.min() <= patches.max() < 200
    assert np.ptp(patches, axis=-1).max() < 12


@pytest.mark.parametrize("seed", range(4))
def test_uncrowded_objects_lie_flat_and_apart_in_their_own_paint(seed):
    table, kinds = laid(8, seed)
    image, owners, labels = table.frame(light(), 0.0), table.owners(), table.labels()
    assert blobs(table) == 8
    for number, kind in enumerate(kinds, 1):
        pose, mask = table.scene.poses[number], owners == number
        assert abs(corners(table.scene.bodies[number], pose)[:, 2].min()) < 0.0015
        assert pose[2, 2] > 0.999
        assert 40 < max(cv2.minAreaRect(cv2.findNonZero(mask.astype(np.uint8)))[1]) < 150
        assert (image[mask].argmax(axis=1) == PAINTS.index(kind.color)).mean() > 0.7
        assert (labels[mask] == COLORS.index(kind.color)).all()


@pytest.mark.parametrize("kinds", [None, [Kind("red", identity="mug")] * 16, [Kind("red", "triangle")] * 16])
@pytest.mark.parametrize("seed", range(2))
def test_crowded_objects_stay_in_view_and_none_is_nearly_hidden(seed, kinds):
    table, _ = laid(16, seed, Conditions(crowding=1), kinds=kinds)
    owners, alone = table.owners(), Renderer(table.scene.bodies, CAMERA.pinhole)
    assert not owners[[0, -1]].any()
    assert not owners[:, [0, -1]].any()
    assert blobs(table) < 8
    for number, (body, pose) in enumerate(zip(table.scene.bodies[1:], table.scene.poses[1:], strict=True), 1):
        alone.describe([body])
        alone.see(pose[None], table.viewpoint)
        assert (owners == number).sum() > 0.35 * np.isfinite(alone.depth()).sum()
        assert corners(body, pose)[:, 2].min() > -0.002


def test_crowding_makes_objects_lean_on_each_other():
    plain = [kind for kind in KINDS if kind.identity == "empty"]
    uprights = [
        laid(0, seed, Conditions(crowding=1), kinds=plain)[0].scene.poses[:, 2, 2] for seed in range(4)
    ]
    assert (np.array(uprights) < np.cos(0.08)).sum() >= 4


def test_paints_stray_in_hue_and_fade_as_the_spread_grows():
    def hues_and_saturations(spread):
        table, _ = laid(0, 1, Conditions(paint_spread=spread), CLEAN, kinds=[Kind("green", "circle")] * 16)
        hsv = cv2.cvtColor(table.frame(light(), 0.0), cv2.COLOR_RGB2HSV)
        return np.array([np.median(hsv[table.owners() == number], axis=0)[:2] for number in range(1, 17)]).T

    pure, strayed = hues_and_saturations(0), hues_and_saturations(1)
    assert np.ptp(pure[0]) <= 1
    assert strayed[0].min() < pure[0, 0] - 15
    assert strayed[0].max() > pure[0, 0] + 10
    assert strayed[1].min() < pure[1].min() - 25


def test_shake_displaces_each_frame_by_the_stated_amount_and_blurs_it():
    table, _ = laid(0, 0, Conditions(shake=4), CLEAN, kinds=[Kind("red", identity="picture")])
    centres, sharpness = [], []
    for frame in range(60):
        image = table.frame(light(), frame / 30)
        centres.append(np.argwhere(table.owners()).mean(axis=0))
        sharpness.append(cv2.Laplacian(image[..., 0], cv2.CV_32F).var())
    still = laid(0, 0, BENIGN, CLEAN, kinds=[Kind("red", identity="picture")])[0].frame(light(), 0.0)
    np.testing.assert_allclose(np.std(centres, axis=0), 4, rtol=0.3)
    assert np.median(sharpness) < cv2.Laplacian(still[..., 0], cv2.CV_32F).var() / 3


def test_lux_is_on_the_table_and_every_kind_of_light_shows():
    table, _ = laid(0, 0, camera=CLEAN)

    def linear(**keywords):
        return (table.frame(light(**keywords), 3.0) / 255.0) ** 2

    usual = linear()
    assert usual[240, 320, 1] == pytest.approx(
        0.92 * 0.56, rel=0.02
    )  # The sensor's sensitivity × reflectance.
    np.testing.assert_allclose(linear(lux=250), usual / 4, rtol=0.04)
    assert not linear(lux=0).any()
    assert (linear(kelvin=6500)[..., 2] > 1.3 * usual[..., 2]).all()
    assert np.ptp((linear(lighting="flicker") / usual)[:, 320, 1]) > 0.25
    sunny = linear(lighting="sun-patch") / usual
    assert sunny[240, 20, 1] == pytest.approx(1, abs=0.02)
    assert sunny[240, 320, 1] > 1.8


@pytest.mark.parametrize(
    "kind", [Kind("red", "triangle"), Kind("red", "circle"), Kind("red", identity="box")]
)
def test_a_shadow_falls_where_the_lamp_projects_the_object(kind):
    lamp = np.array([1.5, -0.4, 0.8])
    table, _ = laid(0, 3, camera=CLEAN, kinds=[kind])
    lamps = light(lighting={"ambient": 0, "lamps": [{"position": tuple(lamp), "aim": tuple(-lamp)}]})
    dark, bare = table.frame(lamps, 0.0)[..., 1] < 30, table.owners() == 0
    points = corners(table.scene.bodies[1], table.scene.poses[1])
    on_table = lamp + (points - lamp) * (lamp[2] / (lamp[2] - points[:, 2:]))
    hull = cv2.convexHull(
        (16 * CAMERA.pinhole.project(on_table, table.viewpoint)[0]).round().astype(np.int32)
    )
    expected = cv2.fillConvexPoly(np.zeros(dark.shape, np.uint8), hull, 1, shift=4) > 0
    assert (dark & expected & bare).sum() > 0.8 * ((dark | expected) & bare).sum() > 200


@pytest.mark.parametrize(
    ("camera", "lighting"),
    [
        (CAMERA, "default"),
        (CAMERA, "sun-patch"),
        (TableCamera(shutter=1 / 30), "flicker"),
        (TableCamera(width=333, gain="auto"), "mixed"),
        (TableCamera(width=333), "slow"),
    ],
)
def test_a_box_has_the_pixels_of_the_full_frame(camera, lighting):
    table, _ = laid(16, 5, HARD, camera)
    lamps, rng = light(lighting=lighting), np.random.default_rng(0)
    for step in range(25):
        x, y = rng.integers(-10, (camera.width, camera.height)).tolist()
        width, height = rng.integers(11, 200, 2).tolist()
        time_s, inside = 2 + step / 7, np.s_[max(y, 0) : y + height, max(x, 0) : x + width]
        part = table.frame(lamps, time_s, (x, y, width, height))
        np.testing.assert_array_equal(part[inside], table.frame(lamps, time_s)[inside])


def test_the_truth_stays_with_the_latest_full_frame():
    table, _ = laid(6, 0, HARD)
    table.frame(light(), 1.0)
    truth = table.owners(), table.labels(), table.depth()
    table.frame(light(), 2.0, (100, 100, 400, 300))
    np.testing.assert_equal((table.owners(), table.labels(), table.depth()), truth)
    table.frame(light(), 2.0)
    assert (table.owners() != truth[0]).any()


def test_a_reset_does_not_depend_on_what_came_before():
    fresh = Table(conditions=HARD)
    for seed in range(6):
        laid(16, 100 + seed, HARD)[0].frame(light(lighting="sun-patch"), 5.0)
        table, kinds = laid(0, seed, HARD, kinds=list(KINDS[seed:16]))
        fresh = fresh if seed % 3 else Table(conditions=HARD)
        fresh.reset(kinds, np.random.default_rng(seed))
        np.testing.assert_array_equal(table.scene.poses, fresh.scene.poses)
        np.testing.assert_array_equal(table.frame(light(), 0.5), fresh.frame(light(), 0.5))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda table: pickle.loads(pickle.dumps(table))])
def test_a_copy_carries_on_alone(duplicate):
    table, kinds = laid(5, 0, HARD)
    table.frame(light(), 1.0)
    twin = duplicate(table)
    np.testing.assert_array_equal(twin.owners(), table.owners())
    np.testing.assert_array_equal(twin.frame(light(), 2.0), table.frame(light(), 2.0))
    twin.reset(kinds, np.random.default_rng(1))
    twin.close()
    twin.close()
    table.reset(kinds, np.random.default_rng(1))
    np.testing.assert_array_equal(twin.scene.poses, table.scene.poses)


@pytest.mark.parametrize("count", [0, 5, 16])
def test_pybullet_draws_the_same_scene(count):
    ours, theirs = (laid(count, count, HARD, renderer=name)[0] for name in ("raycast", "pybullet"))
    image, other = ours.frame(light(), 1.0), theirs.frame(light(), 1.0)
    assert (ours.labels() == theirs.labels()).mean() > 0.998
    for number in range(count + 1):
        mine, its = ours.owners() == number, theirs.owners() == number
        assert (mine & its).sum() > 0.98 * (mine | its).sum()
    assert np.isclose(ours.depth(), theirs.depth(), atol=0.002).mean() > 0.995
    assert cv2.absdiff(image, other).mean() < 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_over_resets():
    def resident_pages(seeds):
        for seed in seeds:
            laid(4, seed, HARD)
        return int(Path("/proc/self/statm").read_text().split()[1])

    before = resident_pages(range(30))
    assert resident_pages(range(30, 330)) - before < 250


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_the_window_changes_nothing():
    script = """
import numpy as np
from chromagym.envs.table import KINDS, Table
shown, hidden = Table(window=True), Table()
for table in (shown, hidden):
    table.reset(KINDS[8:11], np.random.default_rng(0))
print((shown.scene.poses == hidden.scene.poses).all())
shown.close()
"""
    command = ["xvfb-run", "-a", sys.executable, "-c", script]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "True\n"


def test_one_side_of_the_camera_keeps_four_to_three():
    assert TableCamera(width=320).height == 240
    assert TableCamera(height=960).width == 1280


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: laid(0, 0, kinds=[KINDS[0]] * 17), "at most 16"),
        (lambda: laid(0, 0, kinds=[Kind("red", "sphere")]), "Unknown kind of object 'red sphere'"),
        (lambda: Table().frame(light(), 0.0), "reset first"),
        (lambda: Table(renderer="opengl"), "Unknown renderer"),
        (lambda: Table(TableCamera(fov_deg=90)), "lower fov_deg"),
        (lambda: laid(1, 0)[0].frame(light(), 0.0, (640, 0, 10, 10)), "holds no pixel"),
        (lambda: laid(1, 0)[0].frame(light(), 0.0, (5, 5, 0, 10)), "holds no pixel"),
        (lambda: laid(1, 0)[0].frame(light(), 0.0, (0.5, 0, 10, 10)), "four whole numbers"),
        (lambda: laid(1, 0)[0].frame(light(), float("nan")), "time_s"),
        (lambda: parse(Conditions, {"size_m": (0.1, 0.05)}, "difficulty"), "least and then the greatest"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
