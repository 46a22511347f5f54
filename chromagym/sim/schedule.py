"""How the light changes, as data: keyframes and random schedules."""

import functools
import math
from typing import Annotated, Any, Literal, Self

import pydantic

from chromagym.sim.fixtures import MAX_LAMPS, Colored, Level, Spectrum
from chromagym.sim.units import Kelvin, Lux, Period, Seconds, Share
from chromagym.validation import Settings

MAX_KEYFRAMES = 10_000
SQUARES_A_SIDE = 4
_MOST_LEFT_OUT = 0.99


def _by_name(given: Any) -> Any:
    """Lamps in a list are named by their place in it, and a number is as good as its digits."""
    if isinstance(given, list | tuple):
        given = dict(enumerate(given))
    if not isinstance(given, dict):
        return given
    if len(given) > MAX_LAMPS:
        raise ValueError(f"{len(given)} lamps are more than the limit of {MAX_LAMPS}")
    named = {str(name): lamp for name, lamp in given.items()}
    if len(named) < len(given):
        raise ValueError(f"a lamp is named twice, as a number and as text, in {list(given)}")
    return named


def _few_enough(given: Any) -> Any:
    if isinstance(given, list | tuple) and len(given) > MAX_KEYFRAMES:
        raise ValueError(f"{len(given)} keyframes are more than the limit of {MAX_KEYFRAMES}")
    return given


def _pair(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"must be [low, high], not {given!r:.60}")
    return given


BY_NAME = pydantic.BeforeValidator(_by_name)
PAIR = pydantic.BeforeValidator(_pair)


class LampChange(Colored):
    level: Level | None = None


class SunChange(Colored):
    lux: Lux | None = None


class Keyframe(Colored):
    """A change that begins at `at` seconds and takes `over`. What it leaves out stays as it is."""

    at: Seconds
    over: Seconds = 0.0
    lux: Lux | None = None
    flicker: Share | None = None
    lamps: Annotated[dict[str, LampChange], BY_NAME] = pydantic.Field(default_factory=dict)
    sun: SunChange | None = None

    @property
    def sets_the_start(self) -> bool:
        return self.at == 0 and self.over == 0


Keyframes = Annotated[tuple[Keyframe, ...], pydantic.BeforeValidator(_few_enough)]


class LightRange(Settings):
    lux: Annotated[tuple[Lux, Lux], PAIR]
    kelvin: Annotated[tuple[Kelvin, Kelvin], PAIR]

    @pydantic.model_validator(mode="after")
    def _ascends(self) -> Self:
        _check_ascending(lux=self.lux, kelvin=self.kelvin)
        return self

    def place(self, lux: float, kelvin: float) -> tuple[float, float]:
        """Where a light lies in log lux and in mireds: 0 at the low limit and 1 at the high one."""
        (dim, bright), (warm, cool) = self.lux, self.kelvin
        return math.log(lux / dim) / math.log(bright / dim), (1 - warm / kelvin) / (1 - warm / cool)

    def holds(self, lux: float, kelvin: float) -> bool:
        return self.lux[0] <= lux <= self.lux[1] and self.kelvin[0] <= kelvin <= self.kelvin[1]


def _check_ascending(**ranges: tuple[float, float]) -> None:
    for name, limits in ranges.items():
        if not 0 < limits[0] < limits[1]:
            raise ValueError(f"{name} must be [low, high] with 0 < low < high, not {list(limits)}")


class RandomLight(Settings):
    """Ranges from which each episode draws its light. What has no range is not random."""

    lux: Annotated[tuple[Lux, Lux], PAIR] | None = None
    """Drawn evenly in its logarithm."""
    kelvin: Annotated[tuple[Kelvin, Kelvin], PAIR] | None = None
    """Drawn evenly in mireds."""
    spectra: tuple[Spectrum, ...] = ()
    """Equally likely. Beside a range of `kelvin`, they get half of the draws."""
    every: Period | None = None
    """The light changes once in each such period. Without it, the light is constant in an episode."""
    steps: Share = 0.5
    """The share of the changes that are sudden. The others are ramps."""
    squares: Literal["even", "odd"] | None = None
    """One colour of a 4 × 4 chequerboard over the ranges. The dimmest and warmest square is even."""
    without: LightRange | None = None
    """A part of the ranges that is never drawn."""

    @pydantic.model_validator(mode="after")
    def _has_ranges(self) -> Self:
        if not (self.lux or self.has_color):
            raise ValueError("give a range of lux or kelvin, or some spectra")
        for name, limits in (("lux", self.lux), ("kelvin", self.kelvin)):
            if limits and not 0 < limits[0] <= limits[1]:
                raise ValueError(f"{name} must be [low, high] with 0 < low <= high, not {list(limits)}")
        return self

    @pydantic.model_validator(mode="after")
    def _can_be_split(self) -> Self:
        if not (self.squares or self.without):
            return self
        if not (self.lux and self.kelvin) or self.spectra or self.every or (self.squares and self.without):
            raise ValueError("give squares or without beside ranges of lux and kelvin, and nothing else")
        _check_ascending(lux=self.lux, kelvin=self.kelvin)
        if self.without:
            corners = map(self._whole.place, self.without.lux, self.without.kelvin)
            sides = (max(min(high, 1) - max(low, 0), 0) for low, high in zip(*corners, strict=True))
            if math.prod(sides) > _MOST_LEFT_OUT:
                raise ValueError(f"without leaves under {1 - _MOST_LEFT_OUT:.0%} of the ranges")
        return self

    @property
    def has_color(self) -> bool:
        return bool(self.kelvin or self.spectra)

    def holds(self, lux: float, kelvin: float) -> bool:
        """Whether this light is in both ranges, and left in by `squares` and `without`."""
        if not self._whole.holds(lux, kelvin) or (self.without and self.without.holds(lux, kelvin)):
            return False
        if self.squares is None:
            return True
        lines = (min(int(at * SQUARES_A_SIDE), SQUARES_A_SIDE - 1) for at in self._whole.place(lux, kelvin))
        return sum(lines) % 2 == (self.squares == "odd")

    @functools.cached_property
    def _whole(self) -> LightRange:
        return LightRange(lux=self.lux, kelvin=self.kelvin)
