"""The robot's camera: its settings, and the three stages of a frame in order."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from chromagym.arrays import Bytes, Floats, Singles
from chromagym.checks import one_of, unknown
from chromagym.sim import spectra
from chromagym.sim.lamps import Lamps
from chromagym.sim.render import blur, sensor, tiles
from chromagym.sim.render.renderer import Look, Renderer, aligned, padded
from chromagym.sim.units import MAX_KELVIN, MIN_KELVIN, quantity
from chromagym.validation import Settings
from chromagym.world.camera import Pinhole
from chromagym.world.scene import Body

WHITE_BALANCES_K = {"indoor": 2856.0, "fluorescent": 5000.0, "outdoor": 6500.0}
SHUTTERS_S = {"slow": 1 / 50, "mid": 1 / 100, "fast": 1 / 200}
GAINS_DB = {"low": -6.0, "mid": 0.0, "high": 6.0}
SIZES = {"full": 208, "small": 52}
READOUT_S = 0.02
"""From the first row's exposure to the last one's. Assumed."""
LIMITS: dict[str, tuple[float, float]] = {
    "white_balance": (MIN_KELVIN, MAX_KELVIN),
    "shutter": (1e-5, 1 / 30),
    "gain": (-24, 24),
    "noise": (0, 20),
    "vignetting": (0, 1.5),
}

_AUTO_MEAN_SIGNAL = 0.14
_AUTO_LAG_S = 0.3
_DARK_SIGNAL = 1e-6
_HALO_PX = 10
"""Drawn around a box, beyond the blur's reach: filtering an outline passes changes from pixel to pixel."""


def _preset_or(presets: Mapping[str, float], low: float, high: float, units: Mapping[str, float]) -> Any:
    """A check for "auto", a preset's name or a number."""
    number = quantity(low, high, units).func

    def read(given: Any) -> float | str:
        if isinstance(given, str) and given.isalpha():
            if given.lower() not in (*presets, "auto"):
                raise unknown("preset", given, (*presets, "auto"))
            return presets.get(given.lower(), "auto")
        if isinstance(given, str) and (fraction := re.fullmatch(r"\s*1\s*/\s*([1-9]\d{0,8})\s*s?\s*", given)):
            given = 1 / int(fraction[1])
        return float(number(given))  # type: ignore[call-arg]

    return pydantic.BeforeValidator(read, json_schema_input_type=float | str)


def _not_a_flag(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError(f"must be a whole number, not {given}")
    return given


WHOLE = pydantic.BeforeValidator(_not_a_flag)
_Side = Annotated[int, pydantic.Field(ge=16, le=4096), WHOLE]
_Auto = float | Literal["auto"]
_FieldOfView = Annotated[float, quantity(5, 140, {"deg": 1, "°": 1})]
WhiteBalance = Annotated[_Auto, _preset_or(WHITE_BALANCES_K, *LIMITS["white_balance"], {"K": 1})]
Shutter = Annotated[_Auto, _preset_or(SHUTTERS_S, *LIMITS["shutter"], {"s": 1, "ms": 1e-3})]
Gain = Annotated[_Auto, _preset_or(GAINS_DB, *LIMITS["gain"], {"dB": 1})]
Noise = Annotated[float, pydantic.Field(ge=0, le=LIMITS["noise"][1])]
Vignetting = Annotated[float, pydantic.Field(ge=0, le=LIMITS["vignetting"][1])]


class CameraSettings(Settings):
    """The defaults are the ERS-7 with its middle presets. Give one side alone to keep its proportions."""

    width: _Side = 208
    height: _Side = 160
    fov_deg: _FieldOfView = 56.9
    """Horizontal. Pixels are square."""
    white_balance: WhiteBalance = 5000.0
    shutter: Shutter = 0.01
    gain: Gain = 0.0
    noise: Noise = 1.0
    """As a multiple of the real camera's."""
    vignetting: Vignetting = 1.0
    """As a multiple of the real camera's."""
    motion_blur: bool = True
    rolling_shutter: bool = True
    color_space: Annotated[
        Literal["rgb", "ycbcr"], pydantic.BeforeValidator(lambda given: str(given).lower())
    ] = "rgb"

    @pydantic.model_validator(mode="after")
    def _keep_proportions(self) -> "CameraSettings":
        usual = type(self).model_fields
        for side, other in (("width", "height"), ("height", "width")):
            if self.model_fields_set & {side, other} == {other}:
                ratio = usual[side].default / usual[other].default
                object.__setattr__(self, side, min(max(round(getattr(self, other) * ratio), 16), 4096))
        return self

    @property
    def pinhole(self) -> Pinhole:
        return Pinhole(self.width, self.height, math.radians(self.fov_deg))


class TableCamera(CameraSettings):
    """The tabletop's defaults: a longer lens with milder corners, balanced for the default lamps."""

    width: _Side = 640
    height: _Side = 480
    fov_deg: _FieldOfView = 30.0
    white_balance: WhiteBalance = 3200.0
    vignetting: Vignetting = 0.25


def _named(given: Any) -> Any:
    return {"width": SIZES[one_of("camera preset", given, SIZES)]} if isinstance(given, str) else given


CameraChoice = Annotated[
    CameraSettings,
    pydantic.BeforeValidator(_named, json_schema_input_type=CameraSettings | Literal["full", "small"]),
]
"""Settings, or the name of one of `SIZES`."""


class Camera:
    """Call `reset`, then `capture` for each frame. `renderer` holds the latest frame's labels and depth."""

    def __init__(self, bodies: Sequence[Body], settings: CameraSettings) -> None:
        self.settings, self.renderer = settings, Renderer(bodies, settings.pinhole)
        self._height, self._width = padded(settings.height), padded(settings.width)
        self._focal_px = settings.pinhole.focal_px
        self._margin = padded(min(settings.width // 8, 256))  # Half the longest streak of motion blur.
        self._planes = aligned(3, self._height + blur.ring_rows(self._margin), self._width + 2 * self._margin)
        self._passes = np.zeros(blur.MAX_PASSES, blur.PASS)
        self._line = aligned(4, 1, self._width)
        self._deviates = sensor.noise_table(self._width)
        self._readout_s = READOUT_S * settings.rolling_shutter
        self._row_times_s = (np.arange(self._height) / settings.height - 0.5) * self._readout_s
        self.is_automatic = "auto" in (settings.white_balance, settings.shutter, settings.gain)
        self.reset(0)

    def reset(self, seed: int, settings: CameraSettings | None = None) -> None:
        """New `settings` may differ in the numbers that have `LIMITS`, and in nothing else."""
        self._seed, self.settings = seed, settings or self.settings
        self._metered, self._metered_s = np.full(3, _AUTO_MEAN_SIGNAL), -math.inf
        self._expose()

    @property
    def signal(self) -> Singles:
        """What reached the sensor in the latest frame: channels × rows × columns, in whole tiles."""
        return self._planes[:, : self._height, self._margin : self._margin + self._width]

    def capture(
        self,
        poses: Floats,
        place: Floats,
        spin: Floats,
        lamps: Lamps,
        time_s: float,
        look: Look | None = None,
        box: tuple[int, int, int, int] | None = None,
    ) -> Bytes:
        """The frame from the transform `place`, turning at `spin`. Its middle row is at `time_s`.

        With a `box` (x, y, width, height) in the picture, tiles that it misses may be left black.
        """
        settings, signal = self.settings, self.signal
        wanted = drawn = self.renderer.whole
        across_px, down_px = self._motion_px(spin)
        if box is not None and not self.is_automatic:  # Metering needs the whole picture.
            streak_px = max(abs(across_px), abs(down_px))
            wanted, drawn = self._around(box, 0), self._around(box, _HALO_PX + math.ceil(0.6 * streak_px))
        self.renderer.see(poses, place, spin, self._readout_s, look, drawn)
        flicker = None
        if lamps.may_flicker:
            flicker = lamps.flicker(self._row_times_s + (time_s + self._shutter_s / 2), self._shutter_s)
        self.renderer.shade(lamps.sources, lamps.at(time_s).response, flicker, signal)
        if self.is_automatic:
            self._meter(signal[:, : settings.height : 4, : settings.width : 4].mean((1, 2)), time_s)
        image = (np.empty if box is None else np.zeros)((settings.height, self._width, 3), np.uint8)
        sensor.develop(
            self._planes,
            self._margin,
            settings.width,
            drawn,
            wanted,
            across_px,
            down_px,
            self._passes,
            self._gains,
            settings.vignetting,
            self._noise,
            self._deviates,
            self._seed + round(time_s * 1000),
            settings.color_space == "ycbcr",
            self._line,
            image,
        )
        return image if settings.width == self._width else image[:, : settings.width].copy()

    def see(self, poses: Floats, place: Floats, spin: Floats, look: Look | None = None) -> None:
        """Give `renderer` the labels and depth of such a frame, without taking it."""
        self.renderer.see(poses, place, spin, self._readout_s, look)

    def _motion_px(self, spin: Floats) -> tuple[float, float]:
        """How far the picture moves across and down while it is exposed."""
        px_per_rad_s = self._focal_px * self._shutter_s * self.settings.motion_blur
        return spin.item(2) * px_per_rad_s, -spin.item(1) * px_per_rad_s

    def _around(self, box: tuple[int, int, int, int], reach_px: int) -> tiles.Window:
        x, y, width, height = box
        left, top = (max(start - reach_px, 0) // tiles.SIZE * tiles.SIZE for start in (x, y))
        right, bottom = padded(x + width + reach_px), padded(y + height + reach_px)
        return left, top, min(right, self._width), min(bottom, self._height)

    def _meter(self, mean_signal: Floats, time_s: float) -> None:
        """Follow the picture's mean with a lag. The first frame of an episode is already settled."""
        self._metered += (mean_signal - self._metered) * -math.expm1((self._metered_s - time_s) / _AUTO_LAG_S)
        self._metered_s = time_s
        self._expose()

    def _expose(self) -> None:
        settings, mean = self.settings, np.maximum(self._metered, _DARK_SIGNAL)
        balance = mean[1] / mean
        if settings.white_balance != "auto":
            balance = spectra.white_balance_gains(settings.white_balance)
        wanted_s = SHUTTERS_S["mid"] * _AUTO_MEAN_SIGNAL / mean[1]  # At a gain of 0 dB.
        gain = 1.0 if settings.gain == "auto" else 10 ** (settings.gain / 20)
        self._shutter_s = float(
            np.clip(wanted_s / gain, *LIMITS["shutter"]) if settings.shutter == "auto" else settings.shutter
        )
        if settings.gain == "auto":
            least, most = (10 ** (db / 20) for db in LIMITS["gain"])
            gain = float(np.clip(wanted_s / self._shutter_s, least, most))
        self._gains = (balance * (gain * self._shutter_s / SHUTTERS_S["mid"])).astype(np.float32)
        self._noise = settings.noise * math.sqrt(gain)  # Shot noise, after gamma 2.
