"""The `randomize` keyword: a camera and surface colours of its own for each episode."""

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pydantic

from chromagym.arrays import Floats
from chromagym.checks import InputError, one_of
from chromagym.sim import spectra
from chromagym.sim.camera import LIMITS, CameraSettings, Gain, Noise, Shutter, Vignetting, WhiteBalance
from chromagym.sim.schedule import PAIR
from chromagym.sim.tracks import between
from chromagym.sim.units import quantity
from chromagym.validation import Settings

PRESETS: dict[str, dict[str, Any]] = {
    "camera": {"camera": 1},
    "colors": {"colors": 0.2},
    "all": {"camera": 1, "colors": 0.2},
}
_CAMERA_KEYS = ("white_balance", "shutter", "gain", "noise", "vignetting")
_SPREAD_MIREDS, _SPREAD_DB, _SHUTTER_RATIO, _NOISE_RATIO, _VIGNETTING_SHARE = 30.0, 2.0, 1.25, 2.0, 0.3
_CAMERA_STREAM, _SURFACE_STREAM = 1, 2


class Variation(NamedTuple):
    camera: CameraSettings
    reflectances: Floats | None
    """A spectrum for each material. None for the usual ones."""

    @property
    def camera_values(self) -> dict[str, float | str]:
        return {key: getattr(self.camera, key) for key in _CAMERA_KEYS}


class Randomization(Settings):
    """What each episode draws afresh. A range is [low, high], in the units of the camera's setting."""

    camera: Annotated[float, quantity(0, 1, {"": 1, "%": 0.01})] = 0.0
    """The share of the usual spread about each of the camera's settings that has no range here."""
    white_balance: Annotated[tuple[WhiteBalance, WhiteBalance], PAIR] | None = None
    """Drawn evenly in mireds."""
    shutter: Annotated[tuple[Shutter, Shutter], PAIR] | None = None
    """Drawn evenly in its logarithm."""
    gain: Annotated[tuple[Gain, Gain], PAIR] | None = None
    noise: Annotated[tuple[Noise, Noise], PAIR] | None = None
    vignetting: Annotated[tuple[Vignetting, Vignetting], PAIR] | None = None
    colors: Annotated[float, quantity(0, 1, {"": 1, "%": 0.01})] = 0.0
    """The standard deviation of the logarithm of each surface's reflectance, at any wavelength."""

    @pydantic.model_validator(mode="after")
    def _ranges_ascend(self) -> Self:
        for key in _CAMERA_KEYS:
            if (limits := getattr(self, key)) and ("auto" in limits or limits[0] > limits[1]):
                raise ValueError(f"{key} must be two numbers [low, high], not {list(limits)}")
        return self

    def check_suits(self, camera: CameraSettings) -> None:
        for key in _CAMERA_KEYS:
            if getattr(self, key) and getattr(camera, key) == "auto":
                raise InputError(f'randomize.{key}: the camera\'s is "auto"; give one or the other')

    def draw(self, camera: CameraSettings, seed: int) -> Variation:
        """Every setting has its own draw, so that adding a range leaves the others as they were."""
        shares = np.random.default_rng((seed, _CAMERA_STREAM)).random(len(_CAMERA_KEYS)).tolist()
        drawn = {
            key: _within(key, limits, share)
            for key, share in zip(_CAMERA_KEYS, shares, strict=True)
            if (limits := getattr(self, key) or self._around(key, getattr(camera, key)))
        }
        rng = np.random.default_rng((seed, _SURFACE_STREAM))
        return Variation(
            camera.model_copy(update=drawn), spectra.repainted(self.colors, rng) if self.colors else None
        )

    def _around(self, key: str, usual: Any) -> tuple[float, float] | None:
        if not self.camera or usual == "auto":
            return None
        low, high = (_moved(key, usual, side * self.camera) for side in (-1, 1))
        least, most = LIMITS[key]
        return max(low, least), min(high, most)


def _moved(key: str, usual: float, spreads: float) -> float:
    if key == "white_balance":
        return 1e6 / (1e6 / usual - spreads * _SPREAD_MIREDS)
    if key == "gain":
        return usual + spreads * _SPREAD_DB
    if key == "vignetting":
        return usual * (1 + spreads * _VIGNETTING_SHARE)
    return float(usual * (_SHUTTER_RATIO if key == "shutter" else _NOISE_RATIO) ** spreads)


def _within(key: str, limits: tuple[float, float], share: float) -> float:
    low, high = limits
    if key == "white_balance":
        return 1 / between(1 / low, 1 / high, share)
    return float(low * (high / low) ** share) if key == "shutter" else between(low, high, share)


def _named(given: Any) -> Any:
    if isinstance(given, bool):
        return PRESETS["all"] if given else None
    return PRESETS[one_of("preset", given, PRESETS)] if isinstance(given, str) else given


RandomizationChoice = Annotated[
    Randomization | None,
    pydantic.BeforeValidator(
        _named, json_schema_input_type=Randomization | Literal["camera", "colors", "all"] | bool | None
    ),
]
"""Ranges, or the name of one of `PRESETS`."""
