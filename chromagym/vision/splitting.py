"""Splitting a region that holds several objects. Fewer than two parts means that it could not be split."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from chromagym.arrays import Bools, Floats
from chromagym.vision.background import shrunk
from chromagym.vision.hues import BINS, vivid_hues
from chromagym.vision.regions import Patch, Region
from chromagym.vision.shapes import dominant_outline

_MAX_SIDE = 320
_MIN_PART, _MIN_PIXELS = 0.04, 40
"""A part holds this share of the region at least, and this many pixels."""
_HUES_APART = 20
"""Bins: 40°."""
_MIN_NOTCH, _MIN_HALF = 0.1, 0.16


def split_by_color(patch: Patch) -> list[Region]:
    """One part for each connected stretch of a hue. Print, highlights and specks go to the nearest part."""
    mask = shrunk(patch.mask.view(np.uint8), _MAX_SIDE) > 0
    hsv, vivid, counts = vivid_hues(np.asarray(cv2.blur(shrunk(patch.image, _MAX_SIDE), (3, 3))), mask)
    peaks = _peaks(counts)
    if len(peaks) < 2:
        return _regions(patch, [mask])
    nearest = _hue_gaps(np.array(peaks)).argmin(axis=0)[hsv[..., 0]]
    least = max(_MIN_PART * np.count_nonzero(vivid), _MIN_PIXELS)
    seeds = []
    for hue in range(len(peaks)):
        own = cv2.morphologyEx(vivid & (nearest == hue), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        # Print may cut a paint into islands: they are one part unless another paint lies between them.
        bridged = cv2.dilate(own, np.ones((7, 7), np.uint8)) & mask & ((nearest == hue) | (vivid == 0))
        islands = cv2.connectedComponents(bridged)[1] * own
        sizes = np.bincount(islands.ravel())
        seeds += [islands == island for island in np.flatnonzero(sizes >= least) if island]
    return _regions(patch, seeds or [mask])


def split_by_shape(patch: Patch) -> list[Region]:
    """Cut across the necks between notches of the outline, for as long as that leaves plumper parts."""
    mask = shrunk(patch.mask.view(np.uint8), _MAX_SIDE) > 0
    return _regions(patch, _cut_up(mask, max(_MIN_PART * np.count_nonzero(mask), _MIN_PIXELS)))


SPLITTERS: dict[str, Callable[[Patch], list[Region]]] = {"color": split_by_color, "shape": split_by_shape}


def _hue_gaps(hues: Any) -> Any:
    """(hues, BINS): the distance round the circle."""
    return abs((np.arange(BINS) - hues[:, None] + BINS // 2) % BINS - BINS // 2)


def _peaks(counts: Any) -> list[int]:
    """Hues that hold enough pixels, far enough apart and with a valley between them."""
    smooth: Floats = ndimage.gaussian_filter1d(counts, 3.0, mode="wrap")
    tops = np.flatnonzero((smooth > np.roll(smooth, 1)) & (smooth >= np.roll(smooth, -1)))
    peaks: list[int] = []
    for top in tops[np.argsort(-smooth[tops], kind="stable")]:
        gaps = _hue_gaps(np.array([top]))[0]
        if counts[gaps < _HUES_APART / 2].sum() >= _MIN_PART * counts.sum() and all(
            gaps[peaks] >= _HUES_APART
        ):
            peaks.append(int(top))
    return peaks


def _cut_up(mask: Bools, least: float) -> list[Bools]:
    outline = dominant_outline(mask)
    if outline is None:
        return [mask]
    area, best, most = cv2.contourArea(outline), None, 0.0
    points = cv2.approxPolyDP(outline, 1.0, closed=True)[:, 0]
    for first, second, shallower in _necks(points, _MIN_NOTCH * math.sqrt(min(area, 12 * least))):
        halves = points[first : second + 1], np.concatenate([points[second:], points[: first + 1]])
        areas = [cv2.contourArea(half) for half in halves]
        neck = math.dist(points[first], points[second])
        is_handle = min(areas) < _MIN_HALF * area and neck > 0.8 * math.sqrt(min(areas))
        # A long cut needs a real notch at both ends.
        is_wide = neck > 0.9 * math.sqrt(min(areas)) + 3 * shallower
        if is_handle or is_wide or min(areas) < least or sum(areas) > area * 1.02 + 20:
            continue
        gain = _hollow(points) - sum(map(_hollow, halves))
        merit = gain / (neck + 1) ** 2
        if gain > 0.4 * min(_hollow(points), 0.3 * min(areas)) and merit > most:
            best, most = halves, merit
    if best is None:
        return [mask]
    parts = [cv2.fillPoly(np.zeros(mask.shape, np.uint8), [half], 1).view(np.bool_) & mask for half in best]
    return [piece for part in parts for piece in _cut_up(part, least)]


def _hollow(points: Any) -> float:
    return cv2.contourArea(cv2.convexHull(points)) - cv2.contourArea(points)


def _necks(points: Any, depth: float) -> list[tuple[int, int, float]]:
    """Pairs of corners to cut between, one of them a deep notch, with the depth of the shallower."""
    if len(points) < 5:
        return []
    hull = cv2.convexHull(points)
    before, after = points - np.roll(points, 1, axis=0), np.roll(points, -1, axis=0) - points
    turns = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    inward = np.flatnonzero(turns * cv2.contourArea(points, oriented=True) < 0).tolist()
    depths = {i: cv2.pointPolygonTest(hull, points[i].tolist(), measureDist=True) for i in inward}
    deepest = sorted(sorted(depths, key=depths.__getitem__)[-16:])
    pairs = [(i, j) for i, j in itertools.combinations(deepest, 2) if min(depths[i], depths[j]) > depth / 3]
    necks = [(i, j, min(depths[i], depths[j])) for i, j in pairs if max(depths[i], depths[j]) > depth]
    # Where two objects lie flush on one side, their only notch faces a corner of the other side.
    lone = [i for i in deepest if depths[i] > 2 * depth]
    return necks or [(min(i, j), max(i, j), 0.0) for i in lone for j in range(len(points)) if abs(i - j) > 1]


def _regions(patch: Patch, seeds: list[Bools]) -> list[Region]:
    """Share the patch's mask among the seeds, each pixel to the nearest."""
    masks = [patch.mask]
    if len(seeds) > 1:
        distances = [cv2.distanceTransform((~seed).view(np.uint8), cv2.DIST_L2, 3) for seed in seeds]
        owners = np.argmin(distances, axis=0).astype(np.uint8)
        owners = cv2.resize(owners, patch.mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        masks = [patch.mask & (owners == index) for index in range(len(seeds))]
    return sorted(filter(None, map(patch.part, masks)), key=lambda region: (-region.area, region.box))
