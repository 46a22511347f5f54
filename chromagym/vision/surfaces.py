"""What a colour map knows, as a mixture of small Gaussians in log levels, where light is a shift.

A gain in linear light is also a gain after a camera's gamma, so nothing here needs to know the gamma.
"""

import heapq
import math
import weakref
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Ints, Singles
from chromagym.vision.color_map import OTHER, OTHER_ODDS, UNLABELLED, ColorMap
from chromagym.vision.color_models import CELL_BITS, CELLS, ColorModel

TOE = 16.0
"""A level's log is log(level + TOE), so that noise in the dark stays small."""
BLACK, WHITE = math.log(TOE), math.log(255 + TOE)
CLIPPED = 250
"""From this level up, a channel only says that the truth is no lower."""
AXES = np.array([[1, 1, 1], [1, 0, -1], [-0.5, 1, -0.5]])
"""Log gains for a unit of brightness, of warmth and of green tint."""
MOST_PARTS = 1024

_POINTS = 1200
_PARTS = 80
_SPLIT_SCALE = np.linalg.inv(AXES) * (0.35, 1, 1)  # A part may be long in brightness.
_SMALL_ENOUGH = 0.035**2
_BACKGROUND_SHARE = 3.0  # In colours.


def covariance_of(brightness: float, chroma: float) -> Floats:
    """The covariance of log levels for these standard deviations: of all three together, and of each."""
    return brightness**2 * np.ones((3, 3)) + chroma**2 * np.eye(3)


class Surfaces(NamedTuple):
    """The mixture's parts, and the map's own models with the scenery last."""

    means: Floats
    covariances: Floats
    shares: Floats
    """Of each part, within its model."""
    owners: Ints
    """The index of each part's model."""
    labels: Ints
    """Of each model. The scenery's is `UNLABELLED`."""
    odds: Floats
    densities: Singles
    """Of each model in each cell, times its odds."""

    def packed(self, widening: Floats, weights: Floats) -> Singles:
        """Rows for kernels: the parts' means (3), precisions (6) and peak densities times `weights`."""
        covariances = self.covariances + widening
        precisions = np.linalg.inv(covariances)[:, (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        peaks = weights / np.sqrt(math.tau**3 * np.linalg.det(covariances))
        return np.ascontiguousarray(np.column_stack([self.means, precisions, peaks]).T, np.float32)

    def commonness(self) -> Floats:
        """The chance that a distinct colour in a picture is each part. Rare shades count for more."""
        tempered = np.sqrt(self.shares)
        tempered /= np.bincount(self.owners, tempered)[self.owners]
        tempered *= np.where(np.isin(self.labels, (OTHER, UNLABELLED)), _BACKGROUND_SHARE, 1)[self.owners]
        return np.asarray(tempered / tempered.sum())


_KNOWN: weakref.WeakKeyDictionary[ColorMap, Surfaces] = weakref.WeakKeyDictionary()


def surfaces_of(color_map: ColorMap) -> Surfaces:
    """The mixture for a map with at least one model. It is fitted once."""
    if color_map not in _KNOWN:
        _KNOWN[color_map] = _fit(color_map)
    return _KNOWN[color_map]


def _fit(color_map: ColorMap) -> Surfaces:
    models = dict(color_map.models)
    if color_map.scenery is not None:
        models[UNLABELLED] = color_map.scenery
    labels = np.array(list(models))
    odds = np.where(labels == OTHER, float(OTHER_ODDS), 1.0)
    owners, parts = zip(*_split([_points(model) for model in models.values()]), strict=True)
    return Surfaces(
        np.array([part.mean(axis=0) for part in parts]),
        np.array([np.cov(part.T, bias=True) for part in parts]),
        np.array([len(part) / _POINTS for part in parts]),
        np.array(owners),
        labels,
        odds,
        np.array([model.density * np.float32(own) for model, own in zip(models.values(), odds, strict=True)]),
    )


def _points(model: ColorModel) -> Floats:
    """Log levels at evenly spaced quantiles of a model."""
    density = model.density.ravel()
    filled = np.flatnonzero(density > 0)
    if not len(filled):  # A Gaussian that lies outside the cube.
        return np.tile(np.log(np.clip(model.mean, 0, 255) + TOE), (_POINTS, 1))
    total = np.cumsum(density[filled], dtype=float)
    chosen = filled[np.searchsorted(total, (np.arange(_POINTS) + 0.5) * (total[-1] / _POINTS))]
    cells = np.column_stack(np.unravel_index(chosen, (CELLS,) * 3))
    return np.asarray(np.log((cells + 0.5) * (1 << CELL_BITS) - 0.5 + TOE))


def _split(clouds: list[Floats]) -> list[tuple[int, Floats]]:
    """Halve the widest cloud across its longest axis, until all are small or there are enough."""
    heap: list[tuple[float, int, int, Floats, Floats]] = []

    def push(owner: int, cloud: Floats, order: int) -> None:
        scaled = (cloud - cloud.mean(axis=0)) @ _SPLIT_SCALE
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(cloud))
        is_wide = variances[-1] > _SMALL_ENOUGH and len(cloud) > 8
        urgency = variances[-1] * math.sqrt(len(cloud)) * is_wide
        heapq.heappush(heap, (-urgency, order, owner, cloud, scaled @ axes[:, -1]))

    for owner, cloud in enumerate(clouds):
        push(owner, cloud, owner)
    while heap[0][0] < 0 and len(heap) < max(_PARTS, 3 * len(clouds)):
        order = 2 * len(heap)
        _, _, owner, cloud, along = heapq.heappop(heap)
        push(owner, cloud[along < 0], order)
        push(owner, cloud[along >= 0], order + 1)
    return [(owner, cloud) for _, _, owner, cloud, _ in sorted(heap, key=lambda entry: (entry[2], entry[1]))]
