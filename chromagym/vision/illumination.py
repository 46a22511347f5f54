"""Telling lights apart by (r, g) histograms and Jensen-Shannon distances (the paper's equation 4)."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from chromagym.arrays import Bytes, Floats, Singles

BINS = 64

_LEAST_DISTANCE_SD, _LEAST_BRIGHTNESS_SD = 0.02, 0.045
"""Samples of one light can agree by luck of the view. These keep the test from trusting that."""


class Snapshot(NamedTuple):
    """What some pixels say about the light."""

    histogram: Singles
    """BINS × BINS shares, over r = R / (R + G + B) and g likewise."""
    brightness: float
    """The log of the median of R + G + B. The histogram alone is nearly blind to dimming."""

    @classmethod
    def of(cls, pixels: Bytes | Floats) -> Self:
        """From RGB pixels in an array of any shape."""
        colors = pixels.reshape(-1, 3) + 1.0  # Black counts as grey.
        total = colors.sum(axis=1)
        red, green = (colors[:, :2] * (BINS / total[:, None])).astype(int).T
        counts = np.bincount(red * BINS + green, minlength=BINS * BINS)
        return cls((counts / len(colors)).astype(np.float32).reshape(BINS, BINS), math.log(np.median(total)))


def js_distances(histogram: Singles, others: Singles) -> Floats:
    """Equation 4 between one histogram and each of a stack: 0 for equal ones, ln 2 for disjoint ones."""
    filled = np.flatnonzero(histogram)
    own, theirs = histogram.ravel()[filled], others.reshape(len(others), -1)[:, filled].astype(float)
    middle = (own + theirs) / 2
    shared = own * np.log(own / middle) + theirs * np.log(np.maximum(theirs, 1e-12) / middle)
    # In every other bin the middle is half of theirs.
    return np.asarray((shared.sum(axis=1) + (1 - theirs.sum(axis=1)) * math.log(2)) / 2)


class Spread(NamedTuple):
    """How much the snapshots of one light differ."""

    mean_distance: float
    distance_sd: float
    brightness_sd: float


@dataclass(frozen=True, eq=False)
class Illumination:
    """One light: the paper's rgHist and, as `spread`, its D."""

    histograms: Singles
    brightnesses: Floats

    @classmethod
    def of(cls, snapshots: Sequence[Snapshot]) -> Self:
        histograms, brightnesses = zip(*snapshots, strict=True)
        return cls(np.array(histograms), np.array(brightnesses))

    @functools.cached_property
    def spread(self) -> Spread:
        stack = self.histograms
        pairs = [js_distances(stack[index], stack[:index]) for index in range(1, len(stack))]
        distances = np.concatenate(pairs) if pairs else np.zeros(1)
        return Spread(
            float(distances.mean()),
            max(float(distances.std()), _LEAST_DISTANCE_SD),
            max(float(self.brightnesses.std()), _LEAST_BRIGHTNESS_SD),
        )

    def deviations(self, snapshot: Snapshot, spread: Spread | None = None) -> tuple[float, float]:
        """By how many standard deviations a snapshot lies off: its mean distance, and its brightness."""
        mean_distance, distance_sd, brightness_sd = spread or self.spread
        distance = float(js_distances(snapshot.histogram, self.histograms).mean())
        brighter = snapshot.brightness - float(self.brightnesses.mean())
        return (distance - mean_distance) / distance_sd, abs(brighter) / brightness_sd
