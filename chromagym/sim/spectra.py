"""Lamp spectrum × reflectance × sensor response (the paper's equation 2), reduced to small tables."""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Singles
from chromagym.checks import unknown
from chromagym.sim.units import MAX_KELVIN, MIN_KELVIN
from chromagym.world.materials import MATERIALS

NEUTRAL_KELVIN = 5000.0
"""The black body under which the sensor sees white as grey with no gains."""

_PLANCK_NM_K = 1.4388e7
_MIREDS = range(int(1e6 / MAX_KELVIN), int(1e6 / MIN_KELVIN) + 2)
_PAINT_BAND_NM, _PAINT_WAVES = (400, 700), 3


class Tint(NamedTuple):
    """The colour of a light, as all that the camera can tell of it."""

    signals: Singles
    """Red, green and blue of each material, then of a perfect white, under 1 lux. Flat."""
    kelvin: float
    is_black_body: bool
    power: Singles
    """Its spectrum, at 1 lux."""


def _columns(file: str) -> dict[str, Floats]:
    _credit, names, *rows = (resources.files("chromagym.assets") / file).read_text("utf-8").splitlines()
    return dict(zip(names.split(","), np.loadtxt(rows, delimiter=",", ndmin=2).T, strict=True))


ILLUMINANTS = _columns("illuminants.csv")
WAVELENGTHS_NM = ILLUMINANTS.pop("nm")
REFLECTANCES = _columns("reflectances.csv")
SENSOR = _columns("sensor.csv")
_CORRELATED_KELVIN = _columns("illuminant_kelvin.csv")


def illuminant_name(given: object) -> str:
    """The CIE's spelling of an illuminant's name. `F11` is the older name of `FL11`."""
    if isinstance(given, str):
        name = given.strip().upper()
        for spelling in (name, name.replace("F", "FL", 1)):
            if spelling in ILLUMINANTS:
                return spelling
    raise unknown("spectrum", given, ILLUMINANTS)


_SURFACES = np.array([REFLECTANCES[name] for name in MATERIALS])


def sensitivities(reflectances: Floats = _SURFACES) -> Floats:
    """What takes a spectrum to `Tint.signals`, given a reflectance spectrum for each material."""
    surfaces = np.vstack([reflectances, np.ones_like(WAVELENGTHS_NM)])
    seen = surfaces[:, None] * np.array([SENSOR["red"], SENSOR["green"], SENSOR["blue"]])
    return np.asarray(seen.reshape(-1, len(WAVELENGTHS_NM)).T)


def repainted(spread: float, rng: np.random.Generator) -> Floats:
    """Each material's reflectance times a smooth random curve, whose logarithm has an sd of `spread`.

    Half of the variance changes the lightness, and the rest the hue and saturation. None exceeds 1.
    """
    along = np.interp(WAVELENGTHS_NM, _PAINT_BAND_NM, (0, np.pi))
    angles = np.arange(1, _PAINT_WAVES + 1)[:, None] * along
    waves = np.vstack([np.cos(angles), np.sin(angles)]) / np.sqrt(_PAINT_WAVES)
    curves = np.vstack([np.ones_like(along), waves]) * (spread / np.sqrt(2))
    factors = np.exp(rng.standard_normal((len(_SURFACES), len(curves))) @ curves)
    return np.asarray(np.minimum(_SURFACES * factors, 1))


def _at_one_lux(spectra: Floats) -> tuple[Singles, Singles]:
    """`Tint.signals` and `Tint.power` for spectra of any scale, which lie along the last axis."""
    one_lux = spectra / (spectra @ SENSOR["luminous"])[..., None]
    return np.asarray(one_lux @ sensitivities(), np.float32), np.asarray(one_lux, np.float32)


@functools.cache
def _black_bodies() -> tuple[Singles, Singles]:
    """A row at every whole mired, so that a ramp in kelvin costs only an interpolation."""
    exponent = _PLANCK_NM_K * 1e-6 * np.array(_MIREDS)[:, None] / WAVELENGTHS_NM
    return _at_one_lux(WAVELENGTHS_NM**-5 / np.expm1(exponent))


def black_body(kelvin: float) -> Tint:
    """A Planck radiator, from `MIN_KELVIN` to `MAX_KELVIN`."""
    row, beyond = divmod(1e6 / kelvin - _MIREDS.start, 1)
    neighbours, weights = slice(int(row), int(row) + 2), np.array((1 - beyond, beyond), np.float32)
    signals, powers = _black_bodies()
    return Tint(weights.dot(signals[neighbours]), kelvin, True, weights.dot(powers[neighbours]))


@functools.cache
def illuminant(name: str) -> Tint:
    """A CIE illuminant, by a name in `ILLUMINANTS`."""
    signals, power = _at_one_lux(ILLUMINANTS[name])
    return Tint(signals, float(_CORRELATED_KELVIN[name][0]), False, power)


def blend(old: Tint, new: Tint, share: float) -> Tint:
    """Part of the way to a new tint: along the black bodies between two of them, else a cross-fade."""
    if old.is_black_body and new.is_black_body:
        return black_body(old.kelvin + share * (new.kelvin - old.kelvin))
    kelvin = 1 / ((1 - share) / old.kelvin + share / new.kelvin)
    signals = old.signals + share * (new.signals - old.signals)
    return Tint(signals, kelvin, False, old.power + share * (new.power - old.power))


@functools.lru_cache(maxsize=16)
def white_balance_gains(kelvin: float) -> Floats:
    """Red, green and blue gains that turn white grey under a black body. Green is 1. Not to be written to."""
    cast = black_body(kelvin).signals[-3:].astype(float) / black_body(NEUTRAL_KELVIN).signals[-3:]
    return np.asarray(cast[1] / cast)
