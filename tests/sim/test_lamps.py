import pickle

import numpy as np
import pytest

from chromagym.sim import spectra
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import PRESETS, choose_lighting

SPLITS = ("train", "unseen-in-range", "out-of-range")
UP = (0, 0, 1)


def lamps(lighting=None, seed=0, **keywords):
    return Lamps(choose_lighting(lighting=lighting, **keywords), np.random.default_rng(seed))


def signals(rig, time_s, point=(0, 0, 0), normal=UP):
    """The renderer's formula, with no shadows."""
    response = rig.at(time_s).response.astype(float)
    total = response[-1]
    for source, output in zip(rig.sources.astype(float), response[:-1], strict=True):
        away, aim = np.subtract(point, source[:3]), source[3:6]
        landing = (point - aim * point[2] / aim[2])[:2]
        if (np.abs(landing - source[6:8]) <= source[8:]).all():
            total = total + output * max(0, aim @ away) * max(0, -away @ normal) / (away @ away) ** 2
    return total


def lit(lux, color):
    tint = spectra.illuminant(color) if isinstance(color, str) else spectra.black_body(color)
    return lux * tint.signals.reshape(-1, 3)


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_the_response_has_the_renderers_layout():
    rig = lamps("sun-patch")
    response = rig.at(1.2).response
    assert (rig.sources.shape, rig.sources.dtype) == ((5, 10), np.float32)
    assert (response.shape[::2], response.dtype, response.flags.c_contiguous) == ((6, 3), np.float32, True)


@pytest.mark.parametrize("seed", range(8))
def test_lux_is_the_illuminance_on_the_centre_spot_for_any_lamps(seed):
    rng = np.random.default_rng(seed)
    placed = [
        {
            "position": rng.uniform((-3, -2, 1), (3, 2, 2.9)),
            "aim": rng.uniform((-0.2, -0.2, -2), (0.2, 0.2, -1)),
            "level": rng.uniform(0.1, 3),
        }
        for _ in range(rng.integers(1, 33))
    ]
    ambient = rng.random()
    rig = lamps({"lamps": placed, "ambient": ambient}, lux=640, spectrum="FL11")
    assert_same(signals(rig, 0), lit(640, "FL11"))
    assert_same(rig.at(0).response[-1], lit(640 * ambient, "FL11"))
    assert rig.at(0)[:2] == pytest.approx((640, 4000), rel=1e-3)


def test_zero_lux_is_dark():
    assert not lamps(lux=0).at(0).response.any()
    assert not lamps("mixed", lux=0).at(5).response.any()


def test_the_default_panels_light_the_whole_field_with_some_fall_off():
    rig = lamps()
    centre = signals(rig, 0)[-1, 1]
    carpet = [
        signals(rig, 0, (x, y, 0))[-1, 1] / centre for x in np.linspace(-2.7, 2.7, 9) for y in (0, 1, 1.8)
    ]
    beacon = signals(rig, 0, (1.35, 1.9, 0.3), (0, -1, 0))[-1, 1] / centre
    goal = signals(rig, 0, (3, 0, 0.15), (-1, 0, 0))[-1, 1] / centre
    assert 0.6 < min(carpet) < 0.7
    assert max(carpet) < 1.05
    assert min(beacon, goal) > 0.55


def test_keyframes_step_ramp_and_keep_what_they_leave_out():
    rig = lamps(
        [{"at": 0, "lux": 900, "kelvin": 3000}, {"at": 2, "lux": 400}, {"at": 5, "over": 20, "kelvin": 4000}]
    )
    expected = {
        0: (900, 3000),
        1.99: (900, 3000),
        2: (400, 3000),
        15: (400, 3500),
        25: (400, 4000),
        1e7: (400, 4000),
    }
    for time_s, light in expected.items():
        assert rig.at(time_s)[:2] == pytest.approx(light)
        assert_same(signals(rig, time_s), lit(*light))


def test_a_ramp_to_a_named_spectrum_is_a_cross_fade():
    rig = lamps([{"at": 1, "over": 4, "spectrum": "D65"}, {"at": 9, "kelvin": 2500}])
    assert_same(signals(rig, 2), lit(750, 3200) + lit(250, "D65"))
    assert 3200 < rig.at(2).kelvin < rig.at(4).kelvin < rig.at(5).kelvin == pytest.approx(6504)
    assert_same(signals(rig, 9), lit(1000, 2500))


def test_a_later_keyframe_takes_over_only_the_fields_it_names():
    rig = lamps([{"at": 0, "over": 10, "lux": 0, "kelvin": 4200}, {"at": 5, "over": 2, "lux": 900}])
    assert [rig.at(time_s).lux for time_s in (4, 5, 6, 7, 11)] == pytest.approx([600, 500, 700, 900, 900])
    assert rig.at(8).kelvin == pytest.approx(4000)


def test_switching_a_lamp_off_leaves_the_others_until_lux_is_stated():
    rig = lamps([{"at": 1, "lamps": {"north-east": {"level": 0}}}, {"at": 2, "lux": 600}])
    assert not rig.at(1).response[0].any()
    assert_same(rig.at(1).response[1:4], rig.at(0).response[1:4])
    for time_s, lux in ((1, 750), (2, 600)):
        assert rig.at(time_s).lux == pytest.approx(lux)
        assert_same(signals(rig, time_s), lit(lux, 3200))


def test_lamps_that_start_off_come_on_at_the_stated_lux():
    on = [{"at": 1, "over": 2, "lamps": {0: {"level": "100%"}}}]
    rig = lamps({"lamps": [{"position": (0, 0, 2), "level": 0}], "keyframes": on}, lux=500)
    assert [rig.at(time_s).lux for time_s in (0, 2, 3)] == pytest.approx([0, 250, 500])


def test_mixed_lamps_add_up_and_differ_across_the_field():
    rig = lamps("mixed")
    assert_same(signals(rig, 1), lit(1000, 3200))
    assert_same(signals(rig, 2), lit(500, 3200) + lit(500, "D65"))
    assert rig.at(2).kelvin == pytest.approx(2 / (1 / 3200 + 1 / 6504))
    east, west = (signals(rig, 2, (x, 0, 0))[-1] for x in (2, -2))
    assert west[2] / west[0] > 1.5 * east[2] / east[0]


def test_a_lamp_follows_the_room_until_it_has_its_own_colour():
    own = {"at": 2, "over": 2, "lamps": {"north-east": {"kelvin": 6000}}}
    rig = lamps([{"at": 1, "kelvin": 4000}, own, {"at": 5, "kelvin": 2000}])
    assert_same(signals(rig, 1.5), lit(1000, 4000))
    assert_same(signals(rig, 3), lit(750, 4000) + lit(250, 5000))
    assert_same(signals(rig, 6), lit(750, 2000) + lit(250, 6000))


def test_the_sun_adds_its_lux_inside_its_patch_only():
    sun = {"lux": 3000, "center": (1, -1), "size": (1, 0.5), "elevation_rad": "30 deg"}
    rig = lamps({"sun": sun, "keyframes": [{"at": 1, "sun": {"lux": 100, "spectrum": "D75"}}]}, lux=0)
    assert_same(signals(rig, 0, (1, -1, 0)), lit(3000, "D55"))
    assert_same(signals(rig, 1, (1, -1, 0)), lit(100, "D75"))
    assert signals(rig, 0, (1.45, -1.2, 0)).any()
    assert not signals(rig, 0, (1.55, -1, 0)).any()
    assert not signals(rig, 0, (1, -1.3, 0)).any()


def test_a_keyframe_alone_brings_the_sun_out():
    rig = lamps([{"at": 1, "sun": {"lux": 800}}], lux=0)
    assert not rig.at(0).response.any()
    assert_same(signals(rig, 1, (0.9, 0.3, 0)), lit(800, "D55"))


@pytest.mark.parametrize("shutter_s", [1 / 50, 1 / 100, 1 / 200])
def test_flicker_is_the_integral_over_the_exposure(shutter_s):
    rig = lamps({"flicker": 0.6, "mains_hz": 60, "sun": {}})
    ends_s = 1 + np.arange(16) / 1900
    instants_s = ends_s[:, None] - shutter_s * (np.arange(400) + 0.5) / 400
    instant = rig.flicker(instants_s.ravel(), 1e-9)[0].reshape(instants_s.shape)
    output = rig.flicker(ends_s, shutter_s)
    np.testing.assert_allclose(output[[0, 1, 2, 3, 5]], np.tile(instant.mean(axis=1), (5, 1)), atol=1e-4)
    assert (output[4] == 1).all()
    assert (instant.min(), instant.max()) == pytest.approx((0.4, 1.6), abs=1e-3)
    np.testing.assert_allclose(rig.flicker(ends_s + 1 / 120, shutter_s), output, atol=1e-5)


def test_the_default_shutter_hides_50_hz_mains_but_not_the_preset():
    rows_s = 2 + np.linspace(0, 0.02, 160)
    assert lamps().flicker(rows_s, 0.01) is None
    assert np.ptp(lamps({"flicker": 1, "mains_hz": 50}).flicker(rows_s, 0.01)) < 1e-6
    assert np.ptp(lamps("flicker").flicker(rows_s, 0.01)) > 0.3


def test_a_random_constant_light_covers_its_ranges():
    rigs = [lamps("random-constant", seed) for seed in range(300)]
    lux, kelvin = np.array([rig.at(0)[:2] for rig in rigs]).T
    assert all(rig.at(0) is rig.at(1e6) for rig in rigs)
    assert 400 <= lux.min() < 420 < 1520 < lux.max() <= 1600
    assert 2300 <= kelvin.min() < 2350 < 3900 < kelvin.max() <= 4000
    assert np.median(lux) == pytest.approx(800, rel=0.12)
    assert abs(np.corrcoef(lux, kelvin)[0, 1]) < 0.2


def test_what_has_no_range_is_not_random():
    rigs = [
        lamps({"random": {"spectra": ["A", "D65"]}, "keyframes": [{"at": 1, "lux": 300}]}, seed)
        for seed in range(20)
    ]
    assert {rig.at(2)[:2] for rig in rigs} == {(300, 2856), (300, 6504)}
    assert lamps({"random": {"lux": [10, 20]}}, kelvin=4000).at(0).kelvin == 4000


@pytest.mark.parametrize(("steps", "jumps"), [(0, 0), (1, 25)])
def test_a_random_schedule_changes_once_a_period(steps, jumps):
    rig = lamps({"random": {"lux": [400, 1600], "every": 2, "steps": steps}}, lux=1000)
    lux = np.array([rig.at(time_s).lux for time_s in np.arange(0, 50, 0.005)])
    changes = np.abs(np.diff(lux))
    alone = (changes[1:-1] > 1e-6) & (changes[:-2] < 1e-6) & (changes[2:] < 1e-6)
    assert lux[0] == 1000
    assert 400 <= lux.min() <= lux.max() <= 1600
    assert (alone.sum(), len(set(lux[::400]))) == (jumps, 25)
    assert 400 <= rig.at(1e9).lux <= 1600


@pytest.mark.parametrize("name", PRESETS)
def test_the_light_is_a_pure_function_of_seed_and_time(name):
    rig, times_s = lamps(name, 3), np.arange(0, 12, 0.25)
    in_order = [rig.at(time_s) for time_s in times_s]
    for other in (lamps(name, 3), pickle.loads(pickle.dumps(rig))):
        for index in np.random.default_rng(0).permutation(len(times_s)):
            light = other.at(times_s[index])
            assert light[:2] == in_order[index][:2]
            np.testing.assert_array_equal(light.response, in_order[index].response)


@pytest.mark.parametrize(
    "name", sorted(PRESETS.keys() - {"default", "constant", "random-constant", "flicker", *SPLITS})
)
def test_presets_have_begun_to_change_by_2_s(name):
    rig = lamps(name)
    assert not np.array_equal(rig.at(0).response, rig.at(2).response)
    assert name == "random" or rig.at(0.9)[:2] == pytest.approx((1000, 3200))
