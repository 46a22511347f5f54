"""What three gains leave unexplained, as a shift of each part of the mixture.

Shifts are always measured from the learned surfaces, shrunk towards zero and bounded. They never feed back
into the estimate of the light, so nothing can creep.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from chromagym.arrays import Floats, Singles
from chromagym.vision.color_map import ColorMap
from chromagym.vision.color_models import BINS, ColorModel, Gaussian, Histogram
from chromagym.vision.light_search import LightFinder, colorfulness
from chromagym.vision.surfaces import BLACK, TOE, WHITE, Surfaces

_MEMORY = 0.85  # Of what was seen, from one update to the next.
_NOISE = 0.035  # In log levels, of an offset of unit weight.
_OWN, _BRIGHTNESS_KEPT = 0.3, 0.1
_SEEN, _SAME_TINT = 0.25, 0.16  # A weight, and a log gain.
_BOUND = 3.0  # In prior standard deviations.


def leak_of(light: Floats) -> float:
    """The standard deviation of the leaks between channels under a light."""
    return 0.012 + 0.08 * min(colorfulness(light), 0.8)


@dataclass(frozen=True, eq=False)
class Residuals:
    sums: Floats
    """For each part, the weighted offsets seen (3) and their weight."""
    shifts: Floats
    tints: Floats
    """For each part, the colour of the light under which it was last seen."""

    @classmethod
    def none(cls, parts: int) -> Self:
        return cls(np.zeros((parts, 4)), np.zeros((parts, 3)), np.full((parts, 3), np.inf))

    def updated(
        self, finder: LightFinder, seen: Singles, light: Floats, leak: float, rounds: int
    ) -> "Residuals":
        """With one more picture taken in."""
        tint, shifts = light[0] - light[0].mean(), self.shifts
        # A colour that was seen under this light is known, and a look-alike cannot draw it away.
        is_known = np.abs(self.tints - tint).max(axis=1) < _SAME_TINT
        parts = np.ascontiguousarray(
            np.where(is_known, finder.parts_allowing(0), finder.parts_allowing(leak))
        )
        means = finder.surfaces.means
        for _ in range(rounds):
            parts[:3] = (means + shifts).T
            sums = finder.tally(seen, finder.judge(seen, light, parts))[:4].T
            sums[:, :3] += sums[:, 3:] * shifts
            # A surface that is only brighter is most likely turned towards the lamp.
            sums[:, :3] -= (1 - _BRIGHTNESS_KEPT) * np.sum(sums[:, :3] * finder.strengths, axis=1)[:, None]
            is_seen = finder.kinship @ sums[:, 3] > _SEEN
            sums = np.where((is_known & ~is_seen)[:, None], self.sums, sums + _MEMORY * self.sums)
            shifts = np.clip(means + _regress(finder, sums, leak), BLACK, WHITE) - means
        return Residuals(sums, shifts, np.where(is_seen[:, None], tint, self.tints))


def _regress(finder: LightFinder, sums: Floats, leak: float) -> Floats:
    """First the leaks that all surfaces share, which move unseen ones too, and then each colour's own."""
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


def relit(color_map: ColorMap, shifts: Floats, light: Callable[[Floats], Floats]) -> ColorMap:
    """A plain map for another light, from each model's shift and what the light does to (n, 3) levels."""
    models = zip(color_map.models.items(), shifts, strict=False)
    return ColorMap({label: _moved(model, shift, light) for (label, model), shift in models})


def _moved(model: ColorModel, shift: Floats, light: Callable[[Floats], Floats]) -> ColorModel:
    def move(levels: Floats) -> Floats:
        return np.clip(light(np.maximum((levels + TOE) * np.exp(shift) - TOE, 0)), 0, 255)

    if isinstance(model, Gaussian):  # By six points that have its mean and covariance.
        variances, axes = np.linalg.eigh(model.covariance)
        arms = (axes * np.sqrt(3 * np.maximum(variances, 0))).T
        points = move(model.mean + np.concatenate([arms, -arms]))
        return Gaussian(points.mean(axis=0), np.cov(points.T, bias=True))
    width = 256 // BINS
    within = (np.indices((3, 3, 3)).reshape(3, -1).T + 0.5) * width / 3 - 0.5
    points = move((np.argwhere(model.counts)[:, None] * width + within).reshape(-1, 3))
    weights = np.repeat(model.counts[model.counts > 0], len(within)) / len(within)
    return Histogram(np.histogramdd(points, BINS, [(-0.5, 255.5)] * 3, weights=weights)[0].astype(np.float32))
