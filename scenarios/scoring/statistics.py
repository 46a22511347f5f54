"""Means with 95% intervals. A NaN is an undefined value, and is left out."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from chromagym.scenarios.scoring import metrics

_Z = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """The mean of `n` values. It is NaN if there are none; the bounds are NaN if there are too few."""

    mean: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class CellSummary:
    """The `n` episodes of one cell, of which `errors` ended in an error."""

    cell: dict[str, Any]
    agent: str
    n: int
    errors: int
    estimates: dict[str, Estimate]


class Scored(Protocol):
    """What a summary needs of an episode."""

    @property
    def cell(self) -> dict[str, Any]: ...
    @property
    def agent(self) -> str: ...
    @property
    def metrics(self) -> Mapping[str, float]: ...
    @property
    def error(self) -> str | None: ...


@dataclass(slots=True)
class _Moments:
    """Welford's running variance. The mean is a plain quotient, so that 9 of 10 is exactly 0.9."""

    n: int = 0
    total: float = 0.0
    running_mean: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        if math.isfinite(value):
            self.n += 1
            self.total += value
            step = value - self.running_mean
            self.running_mean += step / self.n
            self.squares += step * (value - self.running_mean)

    def estimate(self, is_binary: bool) -> Estimate:
        n = self.n
        mean = self.total / n if n else math.nan
        if is_binary and n:
            centre = (self.total + _Z**2 / 2) / (n + _Z**2)
            margin = _Z * math.sqrt(n * mean * (1 - mean) + _Z**2 / 4) / (n + _Z**2)
            return Estimate(mean, centre - margin if mean else 0.0, centre + margin if mean < 1 else 1.0, n)
        margin = _student(n - 1) * math.sqrt(self.squares / (n - 1) / n) if n > 1 else math.nan
        return Estimate(mean, mean - margin, mean + margin, n)


@functools.cache
def _student(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))


def _moments(values: Iterable[float]) -> _Moments:
    moments = _Moments()
    for value in values:
        moments.add(float(value))
    return moments


def estimate(values: Iterable[float], is_binary: bool) -> Estimate:
    """The mean, with Wilson's interval for values of 0 or 1, and Student's for any others."""
    return _moments(values).estimate(is_binary)


def paired(first: Iterable[float], second: Iterable[float], is_binary: bool) -> Estimate:
    """The mean of `first` − `second`, over independent pairs. Binary values may also be shares of 1.

    The interval is Student's, or for binary values Bonett and Price's: one more pair won by each side,
    so that a few pairs that all agree do not give certainty.
    """
    moments = _moments(one - other for one, other in zip(first, second, strict=True))
    plain = moments.estimate(is_binary=False)
    if not is_binary or not plain.n:
        return plain
    moments.add(1)
    moments.add(-1)
    centre, margin = moments.total / moments.n, _Z * math.sqrt(moments.squares) / moments.n
    return Estimate(plain.mean, max(centre - margin, -1.0), min(centre + margin, 1.0), plain.n)


def is_binary_metric(name: str) -> bool:
    return name in metrics.METRICS and metrics.METRICS[name].is_binary


@dataclass
class _Tally:
    cell: dict[str, Any]
    agent: str
    n: int = 0
    errors: int = 0
    moments: dict[str, _Moments] = field(default_factory=lambda: defaultdict(_Moments))

    def summary(self) -> CellSummary:
        estimates = {name: of.estimate(is_binary_metric(name)) for name, of in self.moments.items()}
        return CellSummary(self.cell, self.agent, self.n, self.errors, estimates)


def summarize(episodes: Iterable[Scored]) -> list[CellSummary]:
    """One summary a cell, in order of first appearance. It keeps no episode."""
    tallies: dict[tuple[str, str], _Tally] = {}
    for episode in episodes:
        key = repr(episode.cell), episode.agent
        if key not in tallies:
            tallies[key] = _Tally(episode.cell, episode.agent)
        tally = tallies[key]
        tally.n += 1
        tally.errors += episode.error is not None
        for name, value in episode.metrics.items():
            tally.moments[name].add(value)
    return [tally.summary() for tally in tallies.values()]
