"""One quantity of the light as a pure function of time."""

import bisect
import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from chromagym.sim import spectra
from chromagym.sim.schedule import RandomLight

Value = TypeVar("Value")


def between(old: float, new: float, share: float) -> float:
    return old + share * (new - old)


class Change(NamedTuple, Generic[Value]):
    start_s: float
    end_s: float
    old: Value
    new: Value


class Track(Generic[Value]):
    """A value with steps and ramps. A change takes over from wherever the one before it has got to."""

    def __init__(self, first: Value, blend: Callable[[Value, Value, float], Value]) -> None:
        self._blend = blend
        self._changes = [Change(-math.inf, -math.inf, first, first)]
        self._starts_s = [-math.inf, math.inf]

    def add(self, at_s: float, over_s: float, new: Value | None) -> None:
        """Append a change, unless `new` is None. Changes come in order of time."""
        if new is not None:
            self._changes.append(Change(at_s, at_s + over_s, self.at(at_s)[0], new))
            self._starts_s.insert(-1, at_s)

    def goal(self, time_s: float) -> Value:
        """The value that the change under way will reach."""
        return self._changes[bisect.bisect(self._starts_s, time_s) - 1].new

    def at(self, time_s: float) -> tuple[Value, float]:
        """The value, and a time until which it stays the same."""
        following = bisect.bisect(self._starts_s, time_s)
        start_s, end_s, old, new = self._changes[following - 1]
        if time_s >= end_s:
            return new, self._starts_s[following]
        return self._blend(old, new, (time_s - start_s) / (end_s - start_s)), time_s


class Held(Generic[Value]):
    """A function of time that returns its value and how long that lasts, with the latest answer kept."""

    def __init__(self, function: Callable[[float], tuple[Value, float]]) -> None:
        self._function = function
        self._from_s, self._answer = 0.0, function(0.0)

    def at(self, time_s: float) -> tuple[Value, float]:
        if not (self._from_s <= time_s < self._answer[1] or time_s == self._from_s):
            self._from_s, self._answer = time_s, self._function(time_s)
        return self._answer


class RandomTracks:
    """Lux and tint for unlimited time. Each period has its own seed, so no history is kept."""

    def __init__(self, ranges: RandomLight, seed: int, lux: float | None, tint: spectra.Tint | None) -> None:
        self.ranges, self._seed, self._first = ranges, seed, (lux, tint)
        self._latest = (0, self._tracks(0))

    def around(self, time_s: float) -> tuple[Track[float], Track[spectra.Tint], float]:
        """The tracks of the period that holds `time_s`, and the time at which that period ends."""
        every_s = self.ranges.every
        if every_s is None:
            return *self._latest[1], math.inf
        period = max(0, int(time_s // every_s))
        if period != self._latest[0]:
            self._latest = (period, self._tracks(period))
        return *self._latest[1], (period + 1) * every_s

    def _tracks(self, period: int) -> tuple[Track[float], Track[spectra.Tint]]:
        first_lux, first_tint = self._first if period == 0 else (None, None)
        old_lux, old_tint = self._light(self._draws(period))
        lux = Track(old_lux if first_lux is None else first_lux, between)
        tint = Track(first_tint or old_tint, spectra.blend)
        if every_s := self.ranges.every:
            *_, delay, suddenness, length = draws = self._draws(period + 1)
            begins = between(0.25, 0.5, delay)
            lasts = 0.0 if suddenness < self.ranges.steps else between(0.1, 1 - begins, length)
            new_lux, new_tint = self._light(draws)
            lux.add((period + begins) * every_s, lasts * every_s, new_lux)
            tint.add((period + begins) * every_s, lasts * every_s, new_tint)
        return lux, tint

    def _draws(self, period: int) -> list[float]:
        rng, ranges = np.random.default_rng((self._seed, period)), self.ranges
        while True:
            draws: list[float] = rng.random(6).tolist()
            if not (ranges.squares or ranges.without) or ranges.holds(*self._lux_and_kelvin(draws)):
                return draws

    def _lux_and_kelvin(self, draws: list[float]) -> tuple[float, float]:
        dim, bright = self.ranges.lux or (1.0, 1.0)
        warm, cool = self.ranges.kelvin or (spectra.NEUTRAL_KELVIN,) * 2
        return dim * (bright / dim) ** draws[0], 1 / between(1 / warm, 1 / cool, draws[2])

    def _light(self, draws: list[float]) -> tuple[float, spectra.Tint]:
        """The light for some uniform draws. What has no range gets a stand-in, which nobody reads."""
        (kind, color), ranges = draws[1:3], self.ranges
        lux, kelvin = self._lux_and_kelvin(draws)
        if ranges.spectra and (kind < 0.5 or not ranges.kelvin):
            return lux, spectra.illuminant(ranges.spectra[int(color * len(ranges.spectra))])
        return lux, spectra.black_body(kelvin)
