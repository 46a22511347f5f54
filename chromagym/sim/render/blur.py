"""Motion blur, as passes of five taps: a long streak is five copies of one a fifth as long.

The passes run together, a row at a time. Each hands its rows to the next through a ring that is just long
enough, so they stay in the cache. The rings follow the picture's rows in the same array.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from chromagym.arrays import Records, Singles
from chromagym.jit import inlined, stage
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.tiles import Window

PASS = np.dtype(
    [
        ("down", "i8", 2),  # To the inner and the outer tap. Each has its mirror image.
        ("across", "i8", 2),
        ("weights", "f4", 2),  # As multiples of the middle tap's.
        ("first_row", "i8"),  # Where the rows that it reads are kept, and what wraps their numbers.
        ("wrap", "i8"),
    ]
)
Pass: TypeAlias = Any
MAX_PASSES = 8
"""Streaks up to 512 pixels take five at most."""

_TAPS = 5


class Taps(NamedTuple):
    """One row's: from the outer tap on one side to that on the other."""

    rows: tuple[int, int, int, int, int]
    near: int
    far: int
    inner: float
    outer: float


def ring_rows(margin: int) -> int:
    """Room for the rings of any streak up to twice the margin. Odd, so that channels differ in cache sets."""
    return margin + 33


@inlined
def plan(passes: Records, across: float, down: float, margin: int, free_row: int) -> tuple[int, float]:
    """Fill in `passes` for a picture that moves by so many pixels while it is exposed.

    Returns their count, and how much they brighten the picture: it is cheaper to undo that once.
    """
    longest = max(abs(across), abs(down))
    length, count, growth = min(longest, 2.0 * margin), 0, 1.0
    while length > 1 and count < MAX_PASSES:
        spacing, smear = max(length / _TAPS, 1.0), passes[count]
        span = length / spacing
        growth *= span
        for tap in range(2):
            smear.down[tap] = round((tap + 1) * (down * spacing / longest))
            smear.across[tap] = round((tap + 1) * (across * spacing / longest))
            smear.weights[tap] = max(min(tap + 1.5, span / 2) - (tap + 0.5), 0.0)
        smear.first_row, smear.wrap = 0, -1
        if count:
            smear.first_row, smear.wrap = free_row, 0
            while smear.wrap < 2 * abs(smear.down[1]):
                smear.wrap = 2 * smear.wrap + 1
            free_row += smear.wrap + 1
        # Taps fall on whole pixels. The next pass makes up the variance that rounding them lost.
        near, far = round(spacing), round(2 * spacing)
        variance = 2 * (near * near + far * far) / _TAPS
        length, count = math.sqrt(max(length * length - 12 * variance, spacing * spacing)), count + 1
    return count, growth


@inlined
def _kept_at(smear: Pass, row: int, window: Window) -> int:
    """Where a row of the pass's input is. Beyond the window, its border repeats."""
    kept: int = smear.first_row + (min(max(row, window[1]), window[3] - 1) & smear.wrap)
    return kept


@inlined
def taps_of(smear: Pass, row: int, window: Window) -> Taps:
    near, far = smear.down[0], smear.down[1]
    rows = (
        _kept_at(smear, row - far, window),
        _kept_at(smear, row - near, window),
        _kept_at(smear, row, window),
        _kept_at(smear, row + near, window),
        _kept_at(smear, row + far, window),
    )
    return Taps(rows, smear.across[0], smear.across[1], smear.weights[0], smear.weights[1])


@inlined
def smeared(planes: Singles, channel: int, left: int, taps: Taps) -> Lanes:
    rows = taps.rows
    near = simd.load(planes, (channel, rows[3], left + taps.near))
    near += simd.load(planes, (channel, rows[1], left - taps.near))
    far = simd.load(planes, (channel, rows[4], left + taps.far))
    far += simd.load(planes, (channel, rows[0], left - taps.far))
    return simd.load(planes, (channel, rows[2], left)) + near * taps.inner + far * taps.outer


@stage
def advance(planes: Singles, margin: int, passes: Records, count: int, row: int, window: Window) -> None:
    """Make ready the one row that the last pass needs for `row`, and did not need for the row before."""
    start, end = window[0] + margin, window[2] + margin
    row += lead(passes, count)
    for index in range(count):
        smear = passes[index]
        if window[1] <= row < window[3]:
            kept = _kept_at(smear, row, window)
            if index:
                taps = taps_of(passes[index - 1], row, window)
                for channel in range(len(planes)):
                    for left in range(start, end, simd.WIDTH):
                        simd.store(planes, (channel, kept, left), smeared(planes, channel, left, taps))
            for step in range(0, abs(smear.across[1]), simd.WIDTH):
                for channel in range(3):
                    first, last = (
                        simd.item(planes, (channel, kept, start)),
                        simd.item(planes, (channel, kept, end - 1)),
                    )
                    simd.store(planes, (channel, kept, start - step - simd.WIDTH), simd.splat(first))
                    simd.store(planes, (channel, kept, end + step), simd.splat(last))
        row -= abs(smear.down[1])


@inlined
def lead(passes: Records, count: int) -> int:
    """How many rows down the passes reach together."""
    rows = 0
    for index in range(count):
        rows += abs(passes[index].down[1])
    return rows
