"""The distribution of one colour's pixels: a 3D Gaussian or a 3D histogram (the paper's equation 3)."""

import functools
import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from chromagym.arrays import Bytes, Floats, Singles

CELL_BITS = 2
CELLS = 256 >> CELL_BITS
"""Cells along each axis of a colour map."""
BINS = 32
"""Bins along each axis of a histogram."""

_BLUR_LEVELS = 3.0  # Both models are widened by this, so that a few noiseless pixels still fill a cell.
_GAUSSIAN_REACH = 4.0  # In standard deviations: 99.9% of the pixels.
_STRAY_SHARE = 0.01  # A histogram ends where its density is well under that of this share of its pixels.
_STRAY_MARGIN = 0.2
_TEST_PIXELS, _TEST_ROUNDS, _TEST_LEVEL = 200, 99, 0.05


def _centers(count: int) -> Singles:
    return ((np.arange(count) + 0.5) * (256 / count) - 0.5).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Floats
    covariance: Floats

    @classmethod
    def fit(cls, pixels: Bytes) -> Self:
        return cls(pixels.mean(axis=0), np.cov(pixels.T, bias=True))

    @functools.cached_property
    def density(self) -> Singles:
        """Probability per cubic level in each cell of a colour map, and zero where the colour ends."""
        covariance = self.covariance + _BLUR_LEVELS**2 * np.eye(3)
        (aa, ab, ac), (_, bb, bc), (_, _, cc) = np.linalg.inv(covariance).tolist()
        a, b, c = np.ix_(*(_centers(CELLS) - mean for mean in self.mean.tolist()))
        squared = (aa * a * a + 2 * ab * a * b + bb * b * b) + (2 * ac * a + 2 * bc * b + cc * c) * c
        inside = squared < _GAUSSIAN_REACH**2
        density = np.zeros(squared.shape, np.float32)
        density[inside] = np.exp(-squared[inside] / 2) / math.sqrt(math.tau**3 * np.linalg.det(covariance))
        return density


@dataclass(frozen=True, eq=False)
class Histogram:
    counts: Singles
    """Pixels in each of BINS³ bins."""

    @classmethod
    def fit(cls, pixels: Bytes) -> Self:
        bins = np.ravel_multi_index(tuple((pixels // (256 // BINS)).T), (BINS,) * 3)
        return cls(np.bincount(bins, minlength=BINS**3).reshape((BINS,) * 3).astype(np.float32))

    @functools.cached_property
    def density(self) -> Singles:
        """Probability per cubic level in each cell of a colour map, and zero where the colour ends."""
        density = _spread(self.counts / self.counts.sum(), CELLS)
        density *= density >= self._least_density
        return density

    @property
    def mean(self) -> Floats:
        along_axes = [self.counts.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
        return np.asarray(np.array(along_axes, float) @ _centers(BINS) / self.counts.sum())

    @functools.cached_property
    def _least_density(self) -> float:
        filled = self.counts > 0
        own = _spread(self.counts / self.counts.sum(), BINS)[filled]
        stray = np.quantile(own, _STRAY_SHARE, weights=self.counts[filled], method="inverted_cdf")
        return _STRAY_MARGIN * float(stray)


@functools.cache
def _blur(cells: int) -> Singles:
    deviation = math.hypot(_BLUR_LEVELS, 256 / BINS / math.sqrt(12))
    apart = np.abs(_centers(cells)[:, None] - _centers(BINS)) / deviation
    weights = np.exp(-(np.minimum(apart, 5) ** 2) / 2) * (apart < 5) / (deviation * math.sqrt(math.tau))
    return np.asarray(weights, np.float32)


def _spread(shares: Singles, cells: int) -> Singles:
    """Blur a histogram and resample it on cells³ points, an axis at a time."""
    weights = _blur(cells)
    along_first = (weights @ shares.swapaxes(0, 1)).swapaxes(0, 1)
    return np.asarray(weights @ along_first @ weights.T, np.float32)


ColorModel: TypeAlias = Gaussian | Histogram


def fit_color_model(pixels: Bytes) -> ColorModel:
    """A Gaussian for (n, 3) pixels, unless the bootstrap test rejects it."""
    is_gaussian = gaussian_p_value(pixels, np.random.default_rng(0)) > _TEST_LEVEL
    return Gaussian.fit(pixels) if is_gaussian else Histogram.fit(pixels)


def merged(old: ColorModel, pixels: Bytes) -> ColorModel:
    """A model brought about halfway to new pixels of its colour (the paper's equations 6 and 7)."""
    if isinstance(old, Histogram):
        # Weights go by the number of samples. Uncapped, the old ones would soon drown out the new.
        kept = min(len(pixels) / float(old.counts.sum()), 1.0)
        return Histogram(old.counts * np.float32(kept) + Histogram.fit(pixels).counts)
    new = Gaussian.fit(pixels)
    gain = old.covariance @ np.linalg.inv(old.covariance + new.covariance + 1e-6 * np.eye(3))
    covariance = (np.eye(3) - gain) @ old.covariance
    # Equation 6 alone shrinks the covariance at every merge. This process noise holds it at the new one.
    return Gaussian(old.mean + gain @ (new.mean - old.mean), (covariance + covariance.T + new.covariance) / 2)


def gaussian_p_value(pixels: Bytes, rng: np.random.Generator) -> float:
    """How often samples from a Gaussian lie as far from their own best Gaussian as these pixels do.

    It looks at 200 pixels at most: with enough of them, any real colour fails.
    """
    chosen = rng.choice(pixels, min(len(pixels), _TEST_PIXELS), replace=False)
    dithered = chosen + rng.normal(0, 0.5, chosen.shape)
    # The misfit is measured after whitening, so the standard Gaussian stands for every other.
    misfits = _misfit(np.concatenate([dithered[None], rng.standard_normal((_TEST_ROUNDS, *chosen.shape))]))
    return float(np.mean(misfits >= misfits[0]))


def _misfit(samples: Floats) -> Floats:
    """KL divergence of each whitened sample's histogram from the Gaussian's, over 4³ equally likely bins."""
    rounds, count, _ = samples.shape
    centered = samples - samples.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centered.swapaxes(1, 2) @ centered / count)
    whitened = centered @ axes / np.sqrt(np.maximum(variances, 1e-9))[:, None]
    bins = np.digitize(whitened, (-0.6745, 0, 0.6745)) @ (16, 4, 1) + 64 * np.arange(rounds)[:, None]
    shares = np.bincount(bins.ravel(), minlength=64 * rounds).reshape(rounds, 64) / count
    return np.asarray(np.sum(shares * np.log(np.maximum(64 * shares, 1e-9)), axis=1))
