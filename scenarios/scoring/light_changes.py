"""When the light changed in an episode, and how well an agent's reports match that."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import Lighting
from chromagym.sim.tracks import Track, between
from chromagym.world.camera import FRAME_RATE_HZ

REPORT_KINDS = ("light-changed", "light-switched", "light-new")
"""The events by which an agent says that the light has changed."""
SUDDEN_S = 0.5
GRACE_S = 5.0

_ROUNDING = 1e-6
_JUMP_SIZE, _JUMP_RATIO = 0.02, 5.0


class Change(NamedTuple):
    """From the first frame whose light differs from the frame before, to the last."""

    start_s: float
    end_s: float
    is_sudden: bool


def changes_of(lamps: Lamps, lighting: Lighting, end_s: float) -> list[Change]:
    """The changes that begin before `end_s`. A jump in the midst of a ramp begins a new one."""
    last = round(end_s * FRAME_RATE_HZ)
    # Looking past the end tells a ramp that the episode cut short from a sudden change.
    sizes = _sizes(lamps, lighting, last + round(SUDDEN_S * FRAME_RATE_HZ) + 2)
    spans: list[tuple[int, int, bool]] = []
    for frame in range(1, len(sizes) - 1):
        before, size, after = sizes[frame - 1 : frame + 2]
        if size:
            is_jump = size > max(_JUMP_SIZE, _JUMP_RATIO * before, _JUMP_RATIO * after)
            if is_jump or not before:
                spans.append((frame, frame, is_jump))
            else:
                spans[-1] = spans[-1][0], frame, spans[-1][2]
    return [
        Change(start / FRAME_RATE_HZ, end / FRAME_RATE_HZ, is_jump or end - start <= SUDDEN_S * FRAME_RATE_HZ)
        for start, end, is_jump in spans
        if start < last
    ]


def _sizes(lamps: Lamps, lighting: Lighting, frames: int) -> list[float]:
    """For each frame, the share of all the light that differs from the frame before."""
    flicker = Track(lighting.flicker, between)
    for keyframe in lighting.keyframes:
        flicker.add(keyframe.at, keyframe.over, keyframe.flicker)
    nearness = np.append(1 / np.square(lamps.sources[:, :3]).sum(axis=1), 1.0)
    times_s = [frame / FRAME_RATE_HZ for frame in range(frames + 1)]
    whites = np.array([lamps.at(time_s).response[:, -1].copy() for time_s in times_s]) * nearness[:, None]
    totals = np.maximum(whites[1:], whites[:-1]).sum(axis=(1, 2))
    sizes = np.abs(np.diff(whites, axis=0)).sum(axis=(1, 2)) / np.where(totals, totals, 1)
    sizes += np.abs(np.diff([flicker.at(time_s)[0] for time_s in times_s]))
    return [0.0, *np.where(sizes > _ROUNDING, sizes, 0).tolist()]


def begins_alike(lamps: Lamps, other: Lighting) -> bool:
    """Whether the episode begins under the light with which `other` does."""
    one, two = lamps.at(0.0).response, Lamps(other, np.random.default_rng(0)).at(0.0).response
    lit, other_lit = (response[response.any(axis=(1, 2))] for response in (one, two))
    return lit.shape == other_lit.shape and np.allclose(lit, other_lit, rtol=1e-4, atol=0)


def deadlines(changes: Sequence[Change], end_s: float) -> list[float]:
    """For each change, when the next begins or the episode ends."""
    return [*(change.start_s for change in changes[1:]), end_s][: len(changes)]


def detection(changes: Sequence[Change], reports_s: Sequence[float], end_s: float) -> tuple[float, float]:
    """The mean delay, in which a change never reported counts all the time it had, and the share reported."""
    if not changes:
        return math.nan, math.nan
    delays_s, reported = [], 0
    for change, until_s in zip(changes, deadlines(changes, math.inf), strict=True):
        index = bisect.bisect_left(reports_s, change.start_s)
        first_s = reports_s[index] if index < len(reports_s) else math.inf
        reported += first_s < until_s
        delays_s.append(min(first_s, until_s, end_s) - change.start_s)
    return sum(delays_s) / len(changes), reported / len(changes)


def false_alarms(
    changes: Sequence[Change], reports: Sequence[tuple[float, str]], *, begins_strange: bool
) -> int:
    """Reports that nothing explains.

    A change explains all reports until `GRACE_S` after its end, and the first of each kind however late.
    Beginning under a light that differs from a calibration's explains the reports of the first `GRACE_S`.
    """
    starts_s, count = [change.start_s for change in changes], 0
    answered: set[tuple[int, str]] = set()
    for time_s, kind in reports:
        index = bisect.bisect_right(starts_s, time_s) - 1
        if index < 0:
            count += not (begins_strange and time_s <= GRACE_S)
        else:
            count += (index, kind) in answered and time_s > changes[index].end_s + GRACE_S
            answered.add((index, kind))
    return count
