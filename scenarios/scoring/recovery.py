"""How long segmentation takes to recover from a sudden change, while the view changes too.

A view's IoU swings with how much of it is edges and thin lines. So the score here is the share of right
labels inside each colour's patches, and each colour is compared with its own level before the change.
"""

import math
from collections.abc import Sequence

import numpy as np

from chromagym.arrays import Bytes, Floats, Ints
from chromagym.jit import pixel_kernel
from chromagym.scenarios.scoring.light_changes import Change, deadlines
from chromagym.world.materials import COLORS

RECOVERED, RELAPSED = 0.9, 0.6
BEFORE_S, HOLD_S = 10.0, 1.0
LEAST_LEVEL = 0.15

_COLUMNS = 52  # Of the grid of pixels that are looked at.
_FULL_WEIGHT = 10  # Grid points a frame, or 0.5% of the picture.
_LEAST_POINTS, _ENOUGH_POINTS = 20, 300


def inner_counts(truth: Bytes, labels: Bytes) -> Ints:
    """By colour, on a grid of pixels that lie inside its patches: how many are right, and how many in all."""
    counts = np.zeros((2, len(COLORS)), np.intp)
    _count_inner(truth, np.ascontiguousarray(labels), max(truth.shape[1] // _COLUMNS, 1), counts)
    return counts


@pixel_kernel
def _count_inner(truth: Bytes, labels: Bytes, spacing: int, counts: Ints) -> None:
    reach = max(spacing // 2, 1)
    for row in range(reach, truth.shape[0] - reach, spacing):
        above, middle, below, given = truth[row - reach], truth[row], truth[row + reach], labels[row]
        for column in range(reach, truth.shape[1] - reach, spacing):
            color, left, right = middle[column], column - reach, column + reach
            if (
                above[left] == color
                and above[right] == color
                and below[left] == color
                and below[right] == color
            ):
                counts[0, color] += given[column] == color
                counts[1, color] += 1


def recovery_s(times_s: Floats, counts: Ints, changes: Sequence[Change]) -> float:
    """The mean over the sudden changes, from each step's time and `inner_counts`."""
    sums = np.concatenate([np.zeros_like(counts[:1]), counts.cumsum(axis=0)])
    taken_s, earlier_s = [], 0.0
    for change, until_s in zip(changes, deadlines(changes, math.inf), strict=True):
        bounds_s = max(change.start_s - BEFORE_S, earlier_s), change.start_s, until_s
        first, start, stop = np.searchsorted(times_s, bounds_s).tolist()
        earlier_s, (right, points) = change.start_s, sums[start] - sums[first]
        levels = np.where(points >= _LEAST_POINTS, right / np.maximum(points, 1), 0.0)
        if change.is_sudden and levels[1:].max() >= LEAST_LEVEL:
            step = _first_recovered(times_s[start:stop], sums[start : stop + 1], levels)
            end_s = min(until_s, times_s[-1]) if step is None else times_s[start + step]
            taken_s.append(float(end_s) - change.start_s)
    return sum(taken_s) / len(taken_s) if taken_s else math.nan


def _first_recovered(times_s: Floats, sums: Ints, levels: Floats) -> int | None:
    """The first step that is good by itself, over the next second and over all the rest, with no relapse."""
    steps, end = np.arange(len(times_s)), len(times_s)
    held = np.searchsorted(times_s, times_s + HOLD_S - 1e-9)
    right, points = (sums[1:] - sums[:-1]).transpose(1, 0, 2)
    weights = np.minimum(points / _FULL_WEIGHT, 1) * (levels >= LEAST_LEVEL)
    is_good = (weights * (right / np.maximum(points, 1) - RECOVERED * levels)).sum(axis=1) >= 0
    is_good &= weights[:, 1:].any(axis=1)
    colors = np.flatnonzero((levels >= LEAST_LEVEL) & (points.sum(axis=0) >= _LEAST_POINTS))
    soon, ever = np.zeros(end), np.zeros(end)
    for color in colors:
        soon += _share_right(sums[:, :, color], steps, held)
        ever += _share_right(sums[:, :, color], steps, np.full(end, end))
    level = levels[colors].sum()
    is_good &= np.minimum(soon, ever) >= RECOVERED * level
    is_good[: np.flatnonzero(soon < RELAPSED * level).max(initial=-1) + 1] = False
    return int(is_good.argmax()) if is_good.any() else None


def _share_right(sums: Ints, starts: Ints, stops: Ints) -> Floats:
    """One colour over spans of steps. A span with too little of it grows forwards, and then backwards.

    So looking away from a colour neither helps nor harms.
    """
    right, points = sums.T
    stops = np.maximum(stops, np.searchsorted(points, points[starts] + _ENOUGH_POINTS)).clip(
        max=len(sums) - 1
    )
    starts = np.minimum(starts, np.searchsorted(points, points[stops] - _ENOUGH_POINTS, "right") - 1).clip(
        min=0
    )
    return np.asarray((right[stops] - right[starts]) / (points[stops] - points[starts]))
