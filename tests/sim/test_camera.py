import cv2
import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.sim.camera import READOUT_S, Camera, CameraSettings
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import choose_lighting
from chromagym.sim.render import blur, sensor
from chromagym.validation import parse
from chromagym.world.scene import Body, Box, Shape, transform

# Y, Cb, Cr and their frame-to-frame standard deviations on ten real ERS-7s (rUNSWift, 2005), in band order.
REAL = {
    "yellow": ((140, 58, 162), (1.0, 2.2, 1.4)),
    "red": ((47, 113, 178), (0.7, 1.9, 1.5)),
    "navy": ((21, 130, 127), (0.8, 2.6, 1.7)),
    "green": ((51, 123, 101), (1.7, 4.0, 1.6)),
    "pink": ((115, 119, 201), (2.3, 3.6, 2.0)),
    "blue": ((76, 151, 93), (1.3, 2.8, 1.9)),
    "white": ((149, 105, 141), (1.0, 2.9, 1.7)),
}
FLAWLESS = {"noise": 0, "vignetting": 0}
WALL = Shape(Box((0.1, 20, 20)), "wall", (2, 0, 0))


def photograph(shapes=(WALL,), spin=(0, 0, 0), time_s=0.0, light=None, **settings):
    """Under ambient light alone, so that each material has one colour."""
    camera = Camera([Body("scene", tuple(shapes))], CameraSettings(**settings))
    lamps = Lamps(
        choose_lighting(lighting={"ambient": 1, "lux": 300} | (light or {})), np.random.default_rng(0)
    )
    return camera.capture(np.array([transform()]), transform(), np.array(spin, float), lamps, time_s).astype(
        float
    )


def develop(ycbcr, vignetting=0.0, noise=0.0, seed=0):
    """The sensor's output for an even signal that a flawless one would read as `ycbcr`."""
    luma, cb, cr = np.subtract(ycbcr, (0, 128, 128))
    rgb = np.array([luma + 1.402 * cr, luma - 0.344136 * cb - 0.714136 * cr, luma + 1.772 * cb])
    signal = np.ones((3, 160, 208), np.float32) * (rgb[:, None, None] / 255).astype(np.float32) ** 2
    image, line = np.empty((160, 208, 3), np.uint8), np.empty((4, 1, 208), "f4")
    whole, gains, deviates = (0, 0, 208, 160), np.ones(3, "f4"), sensor.noise_table(208)
    still = 0.0, 0.0, np.zeros(1, blur.PASS)
    sensor.develop(
        signal, 0, 208, whole, whole, *still, gains, vignetting, noise, deviates, seed, True, line, image
    )
    return image.astype(float)


@pytest.mark.parametrize("color", REAL)
def test_noise_is_within_a_factor_of_the_real_cameras(color):
    mean, deviations = REAL[color]
    frames = np.array([develop(mean, noise=1.0, seed=seed) for seed in range(2)])
    np.testing.assert_allclose(frames.mean((0, 1, 2)), mean, atol=0.3)
    ratios = np.diff(frames, axis=0).std((0, 1, 2)) / np.sqrt(2) / deviations
    assert (np.abs(np.log(ratios)) < np.log(1.5)).all()


def test_the_noise_figures_are_those_of_the_real_pixels(data):
    files = sorted((data / "images/ers7_pixels").glob("*.png"))
    pixels = np.array([cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in files], float)
    bands = pixels.reshape(len(files), 7, 10, 10, 10, 3)  # Robot, band, row, frame, column.
    bands -= bands.mean((2, 4), keepdims=True)  # The lamp's flicker is not the sensor's noise.
    measured = bands.std(3, ddof=1).mean((0, 2, 3))
    np.testing.assert_allclose(measured, [deviations for _, deviations in REAL.values()], atol=0.15)


def test_noise_is_independent_between_pixels_channels_and_frames():
    first, second = (develop((120, 128, 128), noise=3.0, seed=seed) - (120, 128, 128) for seed in (33, 67))
    others = second, np.roll(first, 1, 0), np.roll(first, 1, 1), np.roll(first, 1, 2)
    assert max(abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) for other in others) < 0.02


@pytest.mark.parametrize("color", ["yellow", "green", "pink", "white"])
def test_corners_follow_the_real_correction_table(color):
    mean, pivot = np.array(REAL[color][0]), np.array([0, 155, 129])
    image = develop(mean, vignetting=1.0)
    radius = np.hypot(*np.meshgrid(np.arange(208) - 103.5, np.arange(160) - 79.5))
    for px, factors in {60: (0.93, 0.91, 0.89), 100: (0.81, 0.73, 0.68), 130: (0.66, 0.53, 0.44)}.items():
        ring = image[np.abs(radius - px) < 1].mean(0)
        np.testing.assert_allclose(ring, pivot + factors * (mean - pivot), atol=2)


@pytest.mark.parametrize(
    ("change", "exposure"),
    [
        ({"shutter": "slow"}, 2),
        ({"shutter": "1/200"}, 0.5),
        ({"gain": "high"}, 10**0.3),
        ({"gain": "-6 dB"}, 10**-0.3),
        ({"light": {"lux": 75}}, 0.25),
    ],
)
def test_levels_grow_as_the_root_of_exposure(change, exposure):
    np.testing.assert_allclose(
        photograph(**FLAWLESS, **change), photograph(**FLAWLESS) * exposure**0.5, atol=1.3
    )


def test_bright_light_clips():
    assert (photograph(light={"lux": 50_000}, **FLAWLESS) == 255).all()


@pytest.mark.parametrize(("preset", "kelvin"), [("indoor", 2856), ("outdoor", 6500), ("auto", 2500)])
def test_the_matching_white_balance_undoes_the_lamps_cast(preset, kelvin):
    red, _, blue = photograph(light={"kelvin": kelvin}, white_balance=preset, **FLAWLESS)[0, 0]
    neutral = photograph(light={"kelvin": 5000}, **FLAWLESS)[0, 0]
    assert red / blue == pytest.approx(1 if preset == "auto" else neutral[0] / neutral[2], rel=0.04)


@pytest.mark.parametrize("setting", ["shutter", "gain"])
def test_automatic_exposure_evens_out_the_light(setting):
    dim, bright = (photograph(light={"lux": lux}, **{setting: "auto"}, **FLAWLESS) for lux in (150, 2000))
    np.testing.assert_allclose(dim, bright, atol=1)


def test_ycbcr_is_the_same_picture():
    rgb, ycbcr = (photograph(color_space=space).astype(np.uint8) for space in ("rgb", "YCbCr"))
    np.testing.assert_allclose(
        cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]], ycbcr.astype(int), atol=1
    )


def moments(profile):
    """Mean and variance of a profile's position."""
    places = np.arange(len(profile))
    mean = np.average(places, weights=profile)
    return mean, np.average((places - mean) ** 2, weights=profile)


@pytest.mark.parametrize("spin", [(0, 0, 2), (0, 0, -9), (0, 3, 0), (0, -8, 8), (0, 0, 20)])
def test_motion_blur_is_a_streak_as_long_as_the_turn(spin):
    scene = Shape(WALL.solid, "rubber", WALL.position), Shape(Box((0.01, 0.04, 0.04)), "white", (1, 0, 0))
    still, moving = (
        photograph(scene, turn, light={"lux": 1000}, rolling_shutter=False, **FLAWLESS)[..., 1] ** 2
        for turn in ((0, 0, 0), spin)
    )
    still, moving = still - still[0, 0], moving - moving[0, 0]
    assert moving.sum() == pytest.approx(still.sum(), rel=0.03)
    for axis, rate in ((0, spin[2]), (1, spin[1])):
        (before, narrow), (after, wide) = moments(still.sum(axis)), moments(moving.sum(axis))
        assert after == pytest.approx(before, abs=0.1)
        assert wide - narrow == pytest.approx((192 * rate * 0.01) ** 2 / 12, rel=0.1, abs=0.3)


@pytest.mark.parametrize("spin", [(0, 9, 0), (0, -20, 5), (0, 40, -40), (0, 3, 14)])
def test_blur_leaves_an_even_picture_even_up_to_its_borders(spin):
    np.testing.assert_allclose(photograph(spin=spin, **FLAWLESS), photograph(**FLAWLESS), atol=1)


def test_a_rolling_shutter_slants_a_post_while_the_head_pans():
    scene = Shape(WALL.solid, "rubber", WALL.position), Shape(Box((0.01, 0.04, 3)), "white", (1, 0, 0))
    signal = photograph(scene, (0, 0, 5), motion_blur=False, **FLAWLESS)[..., 1] ** 2
    top, bottom = (moments(signal[row] - signal[0, 0])[0] for row in (0, 159))
    assert bottom - top == pytest.approx(192 * 5 * READOUT_S, abs=0.5)


def test_flicker_makes_bands_unless_the_shutter_spans_a_whole_cycle():
    light = {"flicker": 0.8, "mains_hz": 50}
    banded, even = (
        photograph(light=light, shutter=shutter, **FLAWLESS)[..., 1] for shutter in ("fast", "mid")
    )
    assert np.ptp(even) <= 1
    assert np.ptp(banded, axis=1).max() <= 1
    assert np.abs(np.fft.rfft(banded[:, 0] ** 2)[1:]).argmax() + 1 == round(100 * READOUT_S)


def test_one_side_alone_keeps_the_proportions():
    assert photograph(width=52).shape == photograph(height=40).shape == (40, 52, 3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"with": 64}, "did you mean 'width'"),
        ({"width": 10**6}, "width"),
        ({"width": True}, "width"),
        ({"shutter": "fats"}, "did you mean 'fast'"),
        ({"shutter": 100}, "shutter"),
        ({"gain": float("nan")}, "gain"),
        ({"color_space": "hsv"}, "color_space"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(InputError, match=message):
        parse(CameraSettings, given, "camera")
