"""How the light changes, as data: keyframes and random schedules."""

from typing import Annotated, Any, Self

import pydantic

from chromagym.checks import Settings
from chromagym.sim.fixtures import MAX_LAMPS, Colored, Level, Spectrum
from chromagym.sim.units import Kelvin, Lux, Period, Seconds, Share

MAX_KEYFRAMES = 10_000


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
_PAIR = pydantic.BeforeValidator(_pair)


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


class RandomLight(Settings):
    """Ranges from which each episode draws its light. What has no range is not random."""

    lux: Annotated[tuple[Lux, Lux], _PAIR] | None = None
    """Drawn evenly in its logarithm."""
    kelvin: Annotated[tuple[Kelvin, Kelvin], _PAIR] | None = None
    """Drawn evenly in mireds."""
    spectra: tuple[Spectrum, ...] = ()
    """Equally likely. Beside a range of `kelvin`, they get half of the draws."""
    every: Period | None = None
    """The light changes once in each such period. Without it, the light is constant in an episode."""
    steps: Share = 0.5
    """The share of the changes that are sudden. The others are ramps."""

    @pydantic.model_validator(mode="after")
    def _has_ranges(self) -> Self:
        if not (self.lux or self.has_color):
            raise ValueError("give a range of lux or kelvin, or some spectra")
        for name, limits in (("lux", self.lux), ("kelvin", self.kelvin)):
            if limits and not 0 < limits[0] <= limits[1]:
                raise ValueError(f"{name} must be [low, high] with 0 < low <= high, not {list(limits)}")
        return self

    @property
    def has_color(self) -> bool:
        return bool(self.kelvin or self.spectra)
