"""How long segmentation takes to recover from a sudden change, while the view changes too."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from chromagym.arrays import Floats, Ints
from chromagym.scenarios.light_changes import Change, deadlines

RECOVERED = 0.9
RELAPSED = 0.75
BEFORE_S, HOLD_S = 5.0, 1.0
LEAST_SHARE = 0.005
LEAST_LEVEL = 0.15


def recovery_s(times_s: Floats, counts: Ints, changes: Sequence[Change]) -> float:
    """The mean over the sudden changes, from each step's time and confusion counts."""
    if not any(change.is_sudden for change in changes):
        return math.nan
    right, true, given = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2), counts.sum(axis=1)
    # A speck is mostly edge, so its IoU tells of its distance rather than of the light.
    is_large = true >= LEAST_SHARE * true.sum(axis=1, keepdims=True)
    overlaps = (np.stack([right, true + given - right], axis=1) * is_large[:, None])[..., 1:]
    sums = np.concatenate([np.zeros_like(overlaps[:1]), overlaps.cumsum(axis=0)])
    taken_s, earlier_s = [], 0.0
    for change, until_s in zip(changes, deadlines(changes, math.inf), strict=True):
        bounds_s = max(change.start_s - BEFORE_S, earlier_s), change.start_s, until_s
        first, start, stop = np.searchsorted(times_s, bounds_s).tolist()
        earlier_s, levels = change.start_s, _ious(sums[start] - sums[first])
        if change.is_sudden and not np.isnan(levels).all() and np.nanmean(levels) >= LEAST_LEVEL:
            step = _first_recovered(times_s[start:stop], sums[start : stop + 1], levels)
            end_s = min(until_s, times_s[-1]) if step is None else times_s[start + step]
            taken_s.append(float(end_s) - change.start_s)
    return sum(taken_s) / len(taken_s) if taken_s else math.nan


def _first_recovered(times_s: Floats, sums: Ints, levels: Floats) -> int | None:
    """The first step that is good by itself, over the next second and over all the rest, with no relapse."""
    levels = np.where(np.isnan(levels), np.nanmin(levels), levels)

    def is_under(share: float, pooled: Ints) -> NDArray[np.bool_]:
        ious = _ious(pooled)
        return np.asarray(np.nansum(ious - share * levels, axis=1) < 0)

    now, hold = sums[1:] - sums[:-1], sums[np.searchsorted(times_s, times_s + HOLD_S - 1e-9)] - sums[:-1]
    is_good = now[:, 1].any(axis=1)
    for pooled in (now, hold, sums[-1] - sums[:-1]):
        is_good &= ~is_under(RECOVERED, pooled)
    relapses = np.flatnonzero(is_under(RELAPSED, hold) & (times_s + HOLD_S <= times_s[-1:] + 1e-9))
    is_good[: relapses.max(initial=-1) + 1] = False
    return int(is_good.argmax()) if is_good.any() else None


def _ious(pooled: Ints) -> Floats:
    """By colour, from intersections and unions; NaN for a colour that was not in view."""
    return np.asarray(pooled[..., 0, :] / np.where(pooled[..., 1, :], pooled[..., 1, :], np.nan))
