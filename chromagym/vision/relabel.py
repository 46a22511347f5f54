"""Kernels that label every pixel under a light, through a table that is filled only where it is asked."""

import math
from typing import TypeAlias

import numpy as np

from chromagym.arrays import Bools, Bytes, Floats, Ints, Singles
from chromagym.jit import inlined, pixel_kernel, stage
from chromagym.vision import color_models, surfaces
from chromagym.vision.images import split_channels
from chromagym.vision.surfaces import squared_distance

TILES = 16
"""Tiles along each side of a picture. Each has its own gains."""
ENTRIES = 8 * color_models.CELLS**3
"""Seven bits for each channel: a map's cell, which counts on from `CELLS` if the channel was clipped."""
REACH = 3.2
"""Where a widened part ends, in standard deviations."""

_CELLS = color_models.CELLS
_LEVELS = (np.arange(_CELLS) + 0.5) * (256 / _CELLS) - 0.5
_LOGS = np.log(_LEVELS + surfaces.TOE).astype(np.float32)
_TOP = _CELLS + (surfaces.CLIPPED >> color_models.CELL_BITS)
_PER_LOG = np.float32(6)  # Puts a mass on the scale of the densities that it may be compared with.
_LOCAL_HANDICAP = np.uint16(12 << 8)  # A patch's light must suit a pixel e times better.
_STRIDES = _CELLS ** np.array([[2], [1], [0]])
_ONE = 128  # Gains are in fixed point, so that a product with a level is quick.

Models: TypeAlias = tuple[Singles, Ints, Singles, Ints, Ints, float]
"""The map's densities, their `source_cells`, the widened parts, the end of each model's parts, its label,
and the map's weight."""

Memory: TypeAlias = tuple[Ints, Ints, Singles, Bytes, Bytes, Ints]
"""The table; a count and then its entries in use, so that emptying it is quick; and room for four numbers
a part, and for a row's cells, the same as three planes, and its entries."""


def source_cells(shifts: Floats, is_filled: Bools) -> Ints:
    """For each model, channel and cell, the cell that a shift in log levels moved there.

    A sum over the channels indexes the flat densities. It is negative if any of the three lies in a slice
    of that model which is not `is_filled`.
    """
    levels = np.exp(_LOGS - shifts[..., None]) - surfaces.TOE + 0.5
    cells = np.clip(levels * (_CELLS / 256), 0, _CELLS - 1).astype(np.intp)
    cells[..., -1] = _CELLS - 1
    steps = cells * _STRIDES
    steps[:, 0] += _CELLS**3 * np.arange(len(shifts))[:, None]
    return np.where(np.take_along_axis(is_filled, cells, axis=2), steps, -(1 << 40))


@inlined
def _tail(beyond: np.float32, precision: np.float32) -> np.float32:
    """A Gaussian's mass above a bound, over its highest density there. Its mean lies `beyond` the bound."""
    root = np.float32(math.sqrt(precision))
    deviations = beyond * root
    return np.float32(
        (np.float32(1.25) + np.float32(1.25) * deviations / (np.float32(1) + abs(deviations))) / root
    )


@stage
def _censor(parts: Singles, red: int, green: int, blue: int, distances: Singles, heights: Singles) -> None:
    """Each part's nearest point among those that clipped channels allow, and its mass around that."""
    one, is_a, is_b, is_c = np.float32(1), red >= _CELLS, green >= _CELLS, blue >= _CELLS
    log_a, log_b, log_c = _LOGS[red % _CELLS], _LOGS[green % _CELLS], _LOGS[blue % _CELLS]
    for part in range(len(distances)):
        low_a, low_b, low_c = log_a - parts[0, part], log_b - parts[1, part], log_c - parts[2, part]
        a, b, c = low_a, low_b, low_c
        best_a, best_b, best_c = a, b, c
        for _ in range(3):
            best_a = -(parts[6, part] * b + parts[7, part] * c) / parts[3, part]
            a = max(best_a, low_a) if is_a else a
            best_b = -(parts[6, part] * a + parts[8, part] * c) / parts[4, part]
            b = max(best_b, low_b) if is_b else b
            best_c = -(parts[7, part] * a + parts[8, part] * b) / parts[5, part]
            c = max(best_c, low_c) if is_c else c
        distances[part] = squared_distance(parts, part, a, b, c)
        height = parts[9, part] * (_tail(best_a - low_a, parts[3, part]) * _PER_LOG if is_a else one)
        height *= _tail(best_b - low_b, parts[4, part]) * _PER_LOG if is_b else one
        heights[part] = height * (_tail(best_c - low_c, parts[5, part]) * _PER_LOG if is_c else one)


@inlined
def _bell(squared: np.float32) -> np.float32:
    """exp(-squared / 2) to 0.1% within REACH, and 0 beyond. Unlike `exp`, it vectorises."""
    one, step = np.float32(1), squared * np.float32(-1 / 32)
    root = one + step * (
        one + step * (np.float32(1 / 2) + step * (np.float32(1 / 6) + step * np.float32(1 / 24)))
    )
    root = (root * root) * (root * root)
    return np.float32((root * root) * (root * root) if squared < np.float32(REACH**2) else np.float32(0))


@stage
def _decide(entry: int, models: Models, scratch: Singles) -> int:
    """The table's entry: how likely the best model is, from 13 to 255, above its label."""
    densities, sources, parts, ends, labels, exact = models
    scores, distances, heights, known = scratch[0], scratch[1], parts[9], scratch[3]
    red, green, blue = entry >> 14, entry >> 7 & 127, entry & 127
    is_clipped = (red | green | blue) >= _CELLS
    if is_clipped:
        heights = scratch[2]
        _censor(parts, red, green, blue, distances, heights)
        # The map knows a clipped channel only if it was clipped at that level in the learning pictures too.
        is_open = _CELLS <= red < _TOP or _CELLS <= green < _TOP or _CELLS <= blue < _TOP
        exact = 1e-3 if is_open else exact
        red, green, blue = red & _CELLS - 1, green & _CELLS - 1, blue & _CELLS - 1
    for model in range(len(labels)):  # All at once and early, since each is likely to miss the cache.
        cell = sources[model, 0, red] + sources[model, 1, green] + sources[model, 2, blue]
        known[model] = densities[np.uint32(0 if cell < 0 else cell)] * np.float32(cell >= 0)
    log_a, log_b, log_c = _LOGS[red], _LOGS[green], _LOGS[blue]
    for part in range(0 if is_clipped else len(distances)):
        a, b, c = log_a - parts[0, part], log_b - parts[1, part], log_c - parts[2, part]
        distances[part] = squared_distance(parts, part, a, b, c)
    for part in range(len(distances)):
        scores[part] = heights[part] * _bell(distances[part])
    volume = (_LEVELS[red] + surfaces.TOE) * (_LEVELS[green] + surfaces.TOE) * (_LEVELS[blue] + surfaces.TOE)
    best, label, summed = np.float32(1e-30), 0, 0
    for model in range(len(labels)):
        score = np.float32(exact * volume) * known[model]
        while summed < ends[model]:
            score, summed = score + scores[np.uint32(summed)], summed + 1
        if score > best:
            best, label = score, labels[model]
    strength = 100 + 12 * math.log(best)
    return int(13 if strength < 13 else 255 if strength > 255 else strength) << 8 | label % 255


@stage
def _spread(gains: Floats, scales: Ints) -> None:
    """From a row of tiles' log gains: what to multiply each byte by, and a level that is then past white."""
    width = scales.shape[1] // 3
    for tile in range(TILES):
        for channel in range(3):
            scale = min(_ONE * math.exp(np.float32(-gains[tile, channel])) + 0.5, 2000.0)
            top = 1.5 * 256 * _ONE / (scale + 1)
            for column in range(tile * width // TILES, (tile + 1) * width // TILES):
                at = np.uint32(3 * column + channel)
                scales[0, at], scales[1, at] = scale, top


@stage
def _look_up(row: Bytes, factors: Ints, tops: Ints, memory: Memory, answers: Ints) -> bool:
    """Each pixel's entry once its gains are undone, and what the table holds there. False if any is empty."""
    table, _, _, cells, planes, entries = memory
    for at in range(len(row)):  # No product passes 16 bits, so sixteen go at once.
        level = np.uint16(row[at])
        cell = np.uint16(
            np.uint16(np.uint16(level if level < tops[at] else tops[at]) * factors[at]) >> np.uint16(9)
        )
        kept = np.uint8(cell if cell < np.uint16(_CELLS - 1) else np.uint16(_CELLS - 1))
        cells[at] = kept | (np.uint8(_CELLS) if row[at] >= np.uint8(surfaces.CLIPPED) else np.uint8(0))
    split_channels(cells[: len(row)], planes)
    for at in range(len(row) // 3):
        entries[at] = planes[0, at] << 14 | planes[1, at] << 7 | planes[2, at]
    for at in range(len(row) // 3):
        answers[at] = table[entries[at]]
    lowest = np.uint16(1)
    for at in range(len(answers)):
        lowest = answers[at] if answers[at] < lowest else lowest
    return bool(lowest > 0)


@pixel_kernel
def label_pixels(
    rows: Bytes,
    gains: Floats,
    patches: Floats,
    is_whole: bool,
    models: Models,
    memory: Memory,
    lines: Ints,
    labels: Bytes,
) -> None:
    """Label rows of bytes. In a tile with a patch of other light, a pixel takes the light that suits it.

    Unless it `is_whole`, only those tiles are labelled. `lines` is room for 2 × 3 rows of uint16.
    """
    height, width = labels.shape
    table, filled, scratch, _, _, entries = memory
    plain, patched, first, second = lines[0, 0], lines[1, 0], lines[0, 2], lines[1, 2]
    for band in range(TILES):
        left = right = 0
        for tile in range(TILES):
            if patches[band, tile, 1] != gains[band, tile, 1]:
                left, right = left if right else tile * width // TILES, (tile + 1) * width // TILES
        for light in range(2 if right else 1):
            if light or not band or gains[band, 0, 1] != gains[0, 0, 1]:
                _spread(patches[band] if light else gains[band], lines[light])
        for row in range(band * height // TILES, (band + 1) * height // TILES):
            for light in range(2 if right else 1 if is_whole else 0):
                start, count = (0, width) if is_whole and not light else (left, right - left)
                own, answers = slice(3 * start, 3 * (start + count)), lines[light, 2, start : start + count]
                if _look_up(rows[row, own], lines[light, 0, own], lines[light, 1, own], memory, answers):
                    continue
                for at in range(count):
                    if not table[entries[at]]:
                        table[entries[at]] = _decide(int(np.int64(entries[at])), models, scratch)
                        filled[0] += 1
                        filled[filled[0] if filled[0] < len(filled) else -1] = entries[at]
                    answers[at] = table[entries[at]]
            out = labels[row]
            for at in range(width if is_whole else 0):
                out[at] = first[at] & 255
            for at in range(np.uint32(left), np.uint32(right)):
                if patched[3 * at + 1] != plain[3 * at + 1]:
                    local = np.uint16(second[at] - _LOCAL_HANDICAP)
                    out[at] = (local if local > first[at] else first[at]) & 255
