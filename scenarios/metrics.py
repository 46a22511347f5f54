"""How well an agent's labels match the true ones."""

import math
from typing import Literal, TypeAlias

import numpy as np

from chromagym.arrays import Bytes, Ints
from chromagym.world.materials import COLORS

Metric: TypeAlias = Literal["success", "time_s", "return", "pixel_accuracy", "mean_iou"]


def confusion(truth: Bytes, labels: Bytes) -> Ints:
    """Pixel counts by true colour (rows) and given colour (columns). Add them up to pool frames."""
    pairs = truth.astype(np.intp) * len(COLORS) + labels
    return np.bincount(pairs.ravel(), minlength=len(COLORS) ** 2).reshape(len(COLORS), len(COLORS))


def pixel_accuracy(counts: Ints) -> float:
    """The share of pixels with the right label, "other" included; NaN if there are none."""
    return float(counts.trace() / counts.sum()) if counts.any() else math.nan


def mean_iou(counts: Ints) -> float:
    """Intersection over union, averaged over the colours truly in view, "other" aside; NaN if none is."""
    right, true, given = counts.diagonal()[1:], counts.sum(axis=1)[1:], counts.sum(axis=0)[1:]
    in_view = true > 0
    return float(np.mean(right[in_view] / (true + given - right)[in_view])) if in_view.any() else math.nan
