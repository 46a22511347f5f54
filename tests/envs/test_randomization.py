import copy
import pickle

import numpy as np
import pytest
from scipy import stats

from chromagym import InputError
from chromagym.envs.randomization import Randomization
from chromagym.sim import spectra
from chromagym.sim.camera import CameraSettings
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import choose_lighting
from chromagym.world.materials import MATERIALS

SMALL = {"camera": "small", "locomotion": "glide"}
TABLE = {"name": "TabletopQuery-v0", "camera": {"width": 160}, "image": True}
RANGES = {
    "white_balance": ["indoor", "6500K"],
    "shutter": ["fast", "1/50"],
    "gain": [-3, 6],
    "noise": [0, 3],
    "vignetting": [0.2, 1.2],
}
USUAL = np.array([spectra.REFLECTANCES[name] for name in MATERIALS])


def test_each_range_is_drawn_evenly_on_its_own_scale():
    ranges = Randomization(**RANGES)
    cameras = [ranges.draw(CameraSettings(), seed).camera for seed in range(300)]
    scales = {"white_balance": lambda kelvin: -1 / np.array(kelvin), "shutter": np.log}
    for key in RANGES:
        scale = scales.get(key, np.array)
        low, high = scale(getattr(ranges, key))
        shares = (scale([getattr(camera, key) for camera in cameras]) - low) / (high - low)
        assert 0 <= shares.min() <= shares.max() <= 1
        assert stats.kstest(shares, "uniform").pvalue > 0.001
    assert Randomization(gain=RANGES["gain"]).draw(CameraSettings(), 7).camera.gain == cameras[7].gain


def test_the_usual_spread_is_about_the_envs_camera_and_within_its_limits():
    camera = CameraSettings(white_balance=25_000, gain="auto", noise=0, shutter=1 / 30, vignetting=0.5)
    drawn = [Randomization(camera=1).draw(camera, seed).camera for seed in range(100)]
    assert all(CameraSettings(**each.model_dump()) == each for each in drawn)
    assert {(each.gain, each.noise) for each in drawn} == {("auto", 0)}
    vignettings = [each.vignetting for each in drawn]
    assert (min(vignettings), max(vignettings)) == pytest.approx((0.35, 0.65), abs=0.02)


@pytest.mark.parametrize("keywords", [{"locomotion": "glide", "camera": {"width": 52}}, TABLE])
def test_a_drawn_camera_takes_the_frame_of_a_camera_with_those_settings(make, keywords):
    observation, info = make(**keywords, randomize=RANGES, truth=True).reset(seed=5)
    fixed = make(**keywords | {"camera": keywords["camera"] | info["truth"]["camera"]})
    np.testing.assert_array_equal(observation["image"], fixed.reset(seed=5)[0]["image"])
    assert (observation["image"] != make(**keywords).reset(seed=5)[0]["image"]).mean() > 0.5


@pytest.mark.parametrize("keywords", [SMALL, TABLE])
@pytest.mark.parametrize("preset", ["camera", "colors"])
def test_it_changes_the_pixels_and_nothing_else_in_any_episode(make, keywords, preset):
    envs = [make(**keywords, lighting="train", truth=True, randomize=given) for given in (None, preset)]
    for seed in (0, None):
        (plain, truth), (varied, other) = (
            (seen, info["truth"]) for seen, info in (e.reset(seed=seed) for e in envs)
        )
        assert (plain["image"] != varied["image"]).mean() > 0.5
        for key in ("labels", "depth", "lux", "kelvin"):
            np.testing.assert_array_equal(truth[key], other[key])


def test_repainting_has_the_stated_spread_and_stays_physical():
    rng = np.random.default_rng(0)
    paints = np.array([spectra.repainted(0.2, rng) for _ in range(200)])
    assert 0 <= paints.min() <= paints.max() <= 1
    dark = (USUAL > 0) & (USUAL < 0.3)
    assert np.log(paints[:, dark] / USUAL[dark]).std() == pytest.approx(0.2, rel=0.03)


@pytest.mark.parametrize("light", [{"kelvin": 2500}, {"spectrum": "FL11"}])
def test_new_paint_goes_through_equation_2(light):
    rng, nm = np.random.default_rng(0), spectra.WAVELENGTHS_NM
    paints = spectra.repainted(0.3, rng)
    power = spectra.ILLUMINANTS["FL11"] if "spectrum" in light else nm**-5 / np.expm1(1.4388e7 / nm / 2500)
    response = Lamps(choose_lighting(**light), rng, paints).at(0).response[0]
    sensor = np.array([spectra.SENSOR[channel] for channel in ("red", "green", "blue")]) * power
    np.testing.assert_allclose(response[:-1] / response[-1], paints @ sensor.T / sensor.sum(1), rtol=1e-4)


@pytest.mark.parametrize("preset", ["mixed", "sun-patch", "dusk", "fade"])
def test_the_usual_paint_gives_the_usual_light_from_every_source(preset):
    lighting = choose_lighting(
        lighting=[{"at": 1, "over": 4, "spectrum": "FL2"}] if preset == "fade" else preset
    )
    usual, painted = (Lamps(lighting, np.random.default_rng(0), given).at(2) for given in (None, USUAL))
    np.testing.assert_allclose(painted.response, usual.response, rtol=1e-4)
    darker = Lamps(lighting, np.random.default_rng(0), USUAL / 2).at(2)
    np.testing.assert_allclose(darker.response[:, :-1], usual.response[:, :-1] / 2, rtol=1e-4)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("keywords", [SMALL, TABLE])
def test_a_copy_continues_frame_for_frame(make, duplicate, keywords):
    env = make(**keywords, randomize=True, lighting="random")
    env.reset(seed=1)
    action = 0 if keywords is TABLE else np.ones(6)
    env.step(action)
    with duplicate(env) as twin:
        np.testing.assert_equal(*[(each.step(action), each.reset()) for each in (twin, env)])


@pytest.mark.parametrize(
    ("randomize", "message"),
    [
        ("colours", "did you mean 'colors'"),
        ({"gian": [0, 1]}, "did you mean 'gain'"),
        ({"noise": 2}, r"noise: must be \[low, high\]"),
        ({"noise": [2, 1]}, "noise must be two numbers"),
        ({"shutter": ["auto", 0.01]}, "shutter must be two numbers"),
        ({"white_balance": [300, 5000]}, "white_balance.0: must be a number from 1500"),
        ({"colors": 5}, "colors: must be a number from 0 to 1"),
        ({"gain": [0, 3]}, 'gain: the camera\'s is "auto"'),
    ],
)
def test_bad_ranges_are_named(make, randomize, message):
    with pytest.raises(InputError, match=f"randomize.*{message}"):
        make(randomize=randomize, camera={"gain": "auto"})
