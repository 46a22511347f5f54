import numpy as np
import pytest
from scipy import constants

from chromagym.checks import InputError
from chromagym.sim import spectra
from chromagym.sim.units import MAX_KELVIN, MIN_KELVIN
from chromagym.world.materials import MATERIAL_INDEX, MATERIALS

NM = spectra.WAVELENGTHS_NM
FIELD = [
    MATERIAL_INDEX[name] for name in ("carpet", "white", "orange", "yellow", "blue", "pink", "red", "navy")
]


def table(light):
    tint = spectra.illuminant(light) if isinstance(light, str) else spectra.black_body(light)
    return tint.signals.reshape(-1, 3).astype(float)


def planck(kelvin):
    metres = NM * 1e-9
    return metres**-5 / np.expm1(constants.h * constants.c / (metres * constants.k * kelvin))


def equation_2(spectrum):
    surfaces = [spectra.REFLECTANCES[name] for name in MATERIALS] + [1.0]
    channels = [spectra.SENSOR[name] for name in ("red", "green", "blue")]
    lux = np.sum(spectrum * spectra.SENSOR["luminous"])
    return np.array(
        [[np.sum(spectrum * surface * channel) / lux for channel in channels] for surface in surfaces]
    )


@pytest.mark.parametrize("kelvin", [MIN_KELVIN, 2300, 3200, 4321.5, 6500, MAX_KELVIN])
def test_black_bodies_follow_equation_2(kelvin):
    expected = equation_2(planck(kelvin))
    np.testing.assert_allclose(table(kelvin), expected, atol=1e-4 * expected.max())


def test_named_illuminants_follow_equation_2():
    for name, spectrum in spectra.ILLUMINANTS.items():
        np.testing.assert_allclose(table(name), equation_2(spectrum), rtol=1e-5)


def test_illuminant_a_is_a_black_body():
    np.testing.assert_allclose(table("A"), table(2855.5), atol=1e-3 * table("A").max())


@pytest.mark.parametrize(
    ("name", "kelvin"),
    {"A": 2856, "D50": 5003, "D65": 6504, "D75": 7504, "FL2": 4230, "FL4": 2940, "FL11": 4000}.items(),
)
def test_correlated_temperatures_are_the_published_ones(name, kelvin):
    assert spectra.illuminant(name).kelvin == pytest.approx(kelvin, abs=10)


def test_luminous_efficiency_peaks_at_555_nm():
    assert NM[spectra.SENSOR["luminous"].argmax()] == 555
    assert 5 * spectra.SENSOR["luminous"].sum() == pytest.approx(106.86, abs=0.02)


def test_names_are_read_in_any_case_and_the_older_spelling():
    names = ["fl11", " F2 ", "led-b1", "d65", "a", "fl3.15"]
    assert [spectra.illuminant_name(name) for name in names] == [
        "FL11",
        "FL2",
        "LED-B1",
        "D65",
        "A",
        "FL3.15",
    ]
    assert {f"FL{number}" for number in range(1, 13)} <= spectra.ILLUMINANTS.keys()
    with pytest.raises(InputError, match="'LEDB3'; did you mean 'LED-B3'"):
        spectra.illuminant_name("LEDB3")


@pytest.mark.parametrize("name", MATERIALS)
def test_reflectances_are_physical_and_smooth(name):
    reflectance = spectra.REFLECTANCES[name]
    assert 0 < reflectance.min() <= reflectance.max() < 1
    assert np.abs(np.diff(reflectance)).max() < 0.12


def test_white_balance_turns_white_grey():
    np.testing.assert_array_equal(spectra.white_balance_gains(5000), 1)
    for kelvin in np.geomspace(MIN_KELVIN, MAX_KELVIN, 12):
        gains = spectra.white_balance_gains(kelvin)
        white = equation_2(planck(kelvin))[-1]
        assert gains[1] == 1
        assert (gains > 0).all()
        np.testing.assert_allclose(white * gains, white[1], rtol=1e-3)


@pytest.mark.parametrize(
    ("light", "least_worst"),
    [(2300, 0.08), (4000, 0.03), (6500, 0.1), ("FL2", 0.15), ("FL4", 0.2), ("FL11", 0.08), ("LED-B4", 0.08)],
)
def test_three_gains_do_not_undo_a_change_of_light(light, least_worst):
    before, after = table(3200), table(light)
    balanced = after * before[-1] / after[-1]
    miss = (np.linalg.norm(balanced - before, axis=1) / np.linalg.norm(before, axis=1))[FIELD]
    print(f"\n{light}: mean {miss.mean():.0%}, worst {miss.max():.0%}")  # noqa: T201
    assert least_worst < miss.max() < 0.35


@pytest.mark.parametrize(
    ("clutter", "color"),
    {
        "terracotta": "orange",
        "mustard": "yellow",
        "teal": "blue",
        "salmon": "pink",
        "olive": "carpet",
    }.items(),
)
def test_look_alikes_are_near_their_colour_but_not_the_same(clutter, color):
    levels = 255 * np.sqrt(np.clip(550 * table(3200), 0, 1))
    distances = np.linalg.norm(levels[FIELD] - levels[MATERIAL_INDEX[clutter]], axis=1)
    assert FIELD[distances.argmin()] == MATERIAL_INDEX[color]
    assert 8 < distances.min() < 32
