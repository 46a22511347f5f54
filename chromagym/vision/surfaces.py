"""What a colour map knows, as a mixture of small Gaussians in log levels, where light is a shift.

A gain in linear light is also a gain after a camera's gamma, so nothing here needs to know the gamma.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Bools, Floats, Ints, Singles
from chromagym.jit import inlined
from chromagym.vision.color_map import OTHER, OTHER_ODDS, UNLABELLED, ColorMap
from chromagym.vision.color_models import BINS, CELL_BITS, CELLS, ColorModel, Histogram

TOE = 16.0
"""A level's log is log(level + TOE), so that noise in the dark stays small."""
BLACK, WHITE = math.log(TOE), math.log(255 + TOE)
CLIPPED = 250
"""From this level up, a channel only says that the truth is no lower."""
AXES = np.array([[1, 1, 1], [1, 0, -1], [-0.5, 1, -0.5]])
"""Log gains for a unit of brightness, of warmth and of green tint."""
MOST_PARTS = 1024
TEMPER = 0.65
"""As evidence, a surface weighs its area to the power of one minus this."""

_POINTS = 1200
_PARTS = 80
_SPLIT_SCALE = np.linalg.inv(AXES) * (0.35, 1, 1)  # A part may be long in brightness.
_SMALL_ENOUGH = 0.035**2
_BACKGROUND_AREA = 5.0  # In colours, where the learning pictures are unknown.
_EVEN = 0.1  # Other pictures may show more of a colour that was rare in those.
_LEAST_REST = 0.02  # Less than this share of the scenery is only the colours' own strays.


def covariance_of(brightness: float, chroma: float) -> Floats:
    """The covariance of log levels for these standard deviations: of all three together, and of each."""
    return brightness**2 * np.ones((3, 3)) + chroma**2 * np.eye(3)


class Surfaces(NamedTuple):
    """The mixture's parts, and the map's own models and last one for the rest of its scenery."""

    means: Floats
    covariances: Floats
    shares: Floats
    """Of each part, within its model."""
    areas: Floats
    """Of each part, as a share of the learning pictures."""
    owners: Ints
    """The index of each part's model."""
    labels: Ints
    """Of each model. That of the rest is `UNLABELLED`."""
    odds: Floats
    densities: Singles
    """Of each model in each cell, times its odds."""
    is_filled: Bools
    """For each model, channel and cell along it, whether that slice holds any density."""

    def packed(self, widening: Floats, weights: Floats) -> Singles:
        """Rows for kernels: the parts' means (3), precisions (6) and peak densities times `weights`."""
        covariances = self.covariances + widening
        precisions = np.linalg.inv(covariances)[:, (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        peaks = weights / np.sqrt(math.tau**3 * np.linalg.det(covariances))
        return np.ascontiguousarray(np.column_stack([self.means, precisions, peaks]).T, np.float32)

    def leaks(self) -> Floats:
        """How far each part's channel moves for a unit of light that leaks in from each channel.

        This is what three gains miss. It spares grey, and is largest in a strong colour's weakest channel.
        """
        squared = np.exp(2 * (self.means[:, None, :] - self.means[:, :, None]))
        return np.asarray(squared / (1 + squared / 6) - 6 / 7)

    def leakiness(self) -> Floats:
        """For each part and channel, the variance that unknown leaks of unit size add."""
        return np.asarray(0.3 + np.square(self.leaks()).sum(axis=2))

    def likeness(self) -> Floats:
        """Between each two parts, from 0 to 1: mostly whether they have one chromaticity."""
        places = self.means @ (np.linalg.inv(AXES) / (1.0, 0.2, 0.15))
        return np.asarray((1 + np.square(places[:, None] - places).sum(axis=2)) ** -3)

    def commonness(self) -> Floats:
        """The chance that a distinct colour in a picture is each part, tempered as swatches' weights are."""
        tempered = self.areas * (self.likeness() @ self.areas) ** -TEMPER
        return np.asarray((1 - _EVEN) * tempered / tempered.sum() + _EVEN * self.shares / len(self.labels))


@inlined
def squared_distance(parts: Singles, part: int, a: np.float32, b: np.float32, c: np.float32) -> np.float32:
    """Squared Mahalanobis length of (a, b, c), for a part as `Surfaces.packed` lays them out."""
    mixed = parts[6, part] * a * b + parts[7, part] * a * c + parts[8, part] * b * c
    squared = parts[3, part] * a * a + parts[4, part] * b * b + parts[5, part] * c * c
    return np.float32(squared + mixed + mixed)


def surfaces_of(color_map: ColorMap) -> Surfaces:
    """The mixture for a map with at least one model."""
    models = dict(color_map.models)
    areas = np.where(np.arange(UNLABELLED + 1) == OTHER, _BACKGROUND_AREA, 1)
    if color_map.scenery is not None:
        counts, middles = color_map.scenery.counts, (slice(1, None, CELLS // BINS),) * 3
        is_claimed = np.any([model.density[middles] > 0 for model in models.values()], axis=0)
        owner = np.where(is_claimed, color_map.table[middles], UNLABELLED)
        areas = np.bincount(owner.ravel(), counts.ravel(), UNLABELLED + 1) / counts.sum() + 1e-4
        if areas[UNLABELLED] > _LEAST_REST:
            models[UNLABELLED] = Histogram(counts * ~is_claimed)
    labels = np.array(list(models))
    odds = np.where(labels == OTHER, float(OTHER_ODDS), 1.0)
    owners, parts = zip(*_split([_points(model) for model in models.values()]), strict=True)
    exact = np.where(labels == UNLABELLED, 0, odds).astype(np.float32)  # The rest claims no cell of the map.
    shares = np.array([len(part) / _POINTS for part in parts])
    densities = np.array([model.density * own for model, own in zip(models.values(), exact, strict=True)])
    return Surfaces(
        np.array([part.mean(axis=0) for part in parts]),
        np.array([np.cov(part.T, bias=True) for part in parts]),
        shares,
        shares * (areas[labels] / areas[labels].sum())[list(owners)],
        np.array(owners),
        labels,
        odds,
        densities,
        np.stack([densities.any(axis=others) for others in ((2, 3), (1, 3), (1, 2))], axis=1),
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
