"""What three gains leave unexplained, as a shift of each part of the mixture.

Shifts are always measured from the learned surfaces, shrunk towards zero and bounded. They never feed back
into the estimate of the light, so nothing can creep.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from chromagym.arrays import Floats, Singles
from chromagym.vision import light_fit
from chromagym.vision.color_map import ColorMap
from chromagym.vision.color_models import BINS, ColorModel, Gaussian, Histogram
from chromagym.vision.light_search import LightFinder, colorfulness
from chromagym.vision.surfaces import BLACK, TOE, WHITE, Surfaces

_MEMORY = 0.85  # Of what was seen, from one update to the next.
_NOISE = 0.035  # In log levels, of an offset of unit weight.
_OWN, _BRIGHTNESS_KEPT = 0.3, 0.1
_BOUND = 3.0  # In prior standard deviations.


def leak_of(light: Floats) -> float:
    """The standard deviation of the leaks between channels under a light."""
    return 0.012 + 0.08 * min(colorfulness(light), 0.8)


@dataclass(frozen=True, eq=False)
class Residuals:
    sums: Floats
    """For each part, the weighted offsets seen (3) and their weight."""
    shifts: Floats

    @classmethod
    def none(cls, parts: int) -> Self:
        return cls(np.zeros((parts, 4)), np.zeros((parts, 3)))

    def updated(self, finder: LightFinder, seen: Singles, light: Floats, rounds: int) -> "Residuals":
        """With one more picture taken in."""
        parts, shifts, leak = finder.parts_for(light).copy(), self.shifts, leak_of(light)
        means = finder.surfaces.means
        for _ in range(rounds):
            parts[:3] = (means + shifts).T
            sums = light_fit.tally(seen, finder.judge(seen, light, parts).found, len(shifts))[:, :4]
            sums[:, :3] += sums[:, 3:] * shifts
            # A surface that is only brighter is most likely turned towards the lamp.
            sums[:, :3] -= (1 - _BRIGHTNESS_KEPT) * np.sum(sums[:, :3] * finder.strengths, axis=1)[:, None]
            sums += _MEMORY * self.sums
            shifts = np.clip(means + _regress(finder, sums, leak), BLACK, WHITE) - means
        return Residuals(sums, shifts)


def _regress(finder: LightFinder, sums: Floats, leak: float) -> Floats:
    """First the leaks that all surfaces share, which also move the unseen ones, and then each colour's own."""
    leaks, weights = finder.leaks, sums[:, 3:]
    spreads = leak**2 * finder.leakiness
    trust = 1 / (_NOISE**2 + _OWN * spreads * (finder.likeness @ weights))
    weighted = leaks.transpose(1, 2, 0) * trust.T[:, None]
    normal = (weighted * weights.T) @ leaks.swapaxes(0, 1) + np.eye(3) / leak**2
    shared = (leaks.swapaxes(0, 1) @ np.linalg.solve(normal, weighted @ sums[:, :3].T[..., None]))[..., 0].T
    rest = finder.kinship @ (sums[:, :3] - weights * shared)
    own = rest / (finder.kinship @ weights + _NOISE**2 / (_OWN * spreads))
    bound = _BOUND * np.sqrt(spreads)
    return np.asarray(np.clip(shared + own, -bound, bound))


def model_shifts(surfaces: Surfaces, shifts: Floats) -> Floats:
    """The mean shift of each model's parts."""
    return np.asarray((np.eye(len(surfaces.labels))[:, surfaces.owners] * surfaces.shares) @ shifts)


def relit(color_map: ColorMap, log_gains: Floats, shifts: Floats) -> ColorMap:
    """A plain map for another light, from its log gains and each model's shift."""
    models = zip(color_map.models.items(), shifts, strict=False)
    scenery = color_map.scenery and _moved_histogram(color_map.scenery, np.exp(log_gains), np.zeros(3))
    return ColorMap({label: _moved(model, log_gains, shift) for (label, model), shift in models}, scenery)


def _moved(model: ColorModel, log_gains: Floats, shift: Floats) -> ColorModel:
    scale, offset = np.exp(log_gains + shift), np.exp(log_gains) * TOE * np.expm1(shift)
    if isinstance(model, Histogram):
        return _moved_histogram(model, scale, offset)
    return Gaussian(np.clip(model.mean * scale + offset, 0, 255), model.covariance * np.outer(scale, scale))


def _moved_histogram(model: Histogram, scale: Floats, offset: Floats) -> Histogram:
    width, counts = 256 // BINS, model.counts
    for gain, lift in zip(scale, offset, strict=True):
        targets = np.clip(np.arange(256) * gain + lift + 0.5, 0, 255).astype(int) // width
        moves = np.eye(BINS, dtype=np.float32)[targets].reshape(BINS, width, BINS).mean(axis=1)
        counts = np.tensordot(counts, moves, (0, 0))
    return Histogram(counts)
