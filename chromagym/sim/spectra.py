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


class Tint(NamedTuple):
    """The colour of a light, as all that the camera can tell of it."""

    signals: Singles
    """Red, green and blue of each material, then of a perfect white, under 1 lux. Flat."""
    kelvin: float
    is_black_body: bool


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


def _signals(spectra: Floats) -> Singles:
    """`Tint.signals` for spectra of any scale, which lie along the last axis."""
    surfaces = np.array([*(REFLECTANCES[name] for name in MATERIALS), np.ones_like(WAVELENGTHS_NM)])
    seen = surfaces[:, None] * np.array([SENSOR["red"], SENSOR["green"], SENSOR["blue"]])
    one_lux = spectra / (spectra @ SENSOR["luminous"])[..., None]
    return np.asarray(one_lux @ seen.reshape(-1, len(WAVELENGTHS_NM)).T, np.float32)


@functools.cache
def _black_bodies() -> Singles:
    """Signals at every whole mired, so that a ramp in kelvin costs only an interpolation."""
    exponent = _PLANCK_NM_K * 1e-6 * np.array(_MIREDS)[:, None] / WAVELENGTHS_NM
    return _signals(WAVELENGTHS_NM**-5 / np.expm1(exponent))


def black_body(kelvin: float) -> Tint:
    """A Planck radiator, from `MIN_KELVIN` to `MAX_KELVIN`."""
    row, beyond = divmod(1e6 / kelvin - _MIREDS.start, 1)
    neighbours = _black_bodies()[int(row) : int(row) + 2]
    return Tint(np.array((1 - beyond, beyond), np.float32).dot(neighbours), kelvin, True)


@functools.cache
def illuminant(name: str) -> Tint:
    """A CIE illuminant, by a name in `ILLUMINANTS`."""
    return Tint(_signals(ILLUMINANTS[name]), float(_CORRELATED_KELVIN[name][0]), False)


def blend(old: Tint, new: Tint, share: float) -> Tint:
    """Part of the way to a new tint: along the black bodies between two of them, else a cross-fade."""
    if old.is_black_body and new.is_black_body:
        return black_body(old.kelvin + share * (new.kelvin - old.kelvin))
    kelvin = 1 / ((1 - share) / old.kelvin + share / new.kelvin)
    return Tint(old.signals + share * (new.signals - old.signals), kelvin, False)


def white_balance_gains(kelvin: float) -> Floats:
    """Red, green and blue gains that turn white grey under a black body. Green is 1."""
    cast = black_body(kelvin).signals[-3:].astype(float) / black_body(NEUTRAL_KELVIN).signals[-3:]
    return np.asarray(cast[1] / cast)
