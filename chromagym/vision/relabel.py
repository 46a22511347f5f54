"""Kernels that label every pixel under a light, through a table that is filled only where it is asked."""

import math
from typing import TypeAlias

import numpy as np

from chromagym.arrays import Bytes, Floats, Ints, Singles
from chromagym.jit import inlined, kernel, stage
from chromagym.vision import color_models, surfaces
from chromagym.vision.surfaces import squared_distance

TILES = 16
"""Tiles along each side of a picture. Each has its own gains."""
ENTRIES = 8 * color_models.CELLS**3
"""The table is a map's cells, once for each set of clipped channels."""
REACH = 3.2
"""Where a widened part ends, in standard deviations."""

_CELLS = color_models.CELLS
_LEVELS = (np.arange(_CELLS) + 0.5) * (256 / _CELLS) - 0.5
_LOGS = np.log(_LEVELS + surfaces.TOE).astype(np.float32)
_TOP = _CELLS + (surfaces.CLIPPED >> color_models.CELL_BITS)
_PER_LOG = np.float32(6)  # Puts a mass on the scale of the densities that it may be compared with.
_LOCAL_HANDICAP = np.uint16(12 << 8)  # A patch's light must suit a pixel e times better.
_ONE = 128  # Gains are in fixed point, so that a product with a level is quick.

Models: TypeAlias = tuple[Singles, Bytes, Singles, Ints, Ints, float]
"""The map's densities, their `source_cells`, the widened parts, owners, labels, and the map's weight."""


def source_cells(shifts: Floats) -> Bytes:
    """For each model, channel and cell, the cell that a shift in log levels moved there."""
    levels = np.exp(_LOGS - shifts[..., None]) - surfaces.TOE + 0.5
    cells = np.clip(levels * (_CELLS / 256), 0, _CELLS - 1).astype(np.uint8)
    cells[..., -1] = np.maximum(cells[..., -1], _CELLS - 1)
    return cells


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


@stage
def _decide(entry: int, models: Models, scratch: Singles) -> int:
    """The table's entry: how likely the best model is, from 13 to 255, above its label."""
    densities, sources, parts, owners, labels, exact = models
    scores, distances, heights = scratch[0], scratch[1, : len(owners)], parts[9]
    red = (entry >> 12 & 63) + _CELLS * (entry >> 18 & 1)  # A clipped channel counts on from _CELLS.
    green = (entry >> 6 & 63) + _CELLS * (entry >> 19 & 1)
    blue = (entry & 63) + _CELLS * (entry >> 20)
    if max(red, green, blue) >= _CELLS:
        heights = scratch[2]
        _censor(parts, red, green, blue, distances, heights)
        # The map knows a clipped channel only if it was clipped at that level in the learning pictures too.
        is_open = _CELLS <= red < _TOP or _CELLS <= green < _TOP or _CELLS <= blue < _TOP
        exact = 1e-3 if is_open else exact
        red, green, blue = red % _CELLS, green % _CELLS, blue % _CELLS
    else:
        log_a, log_b, log_c = _LOGS[red], _LOGS[green], _LOGS[blue]
        for part in range(len(owners)):
            a, b, c = log_a - parts[0, part], log_b - parts[1, part], log_c - parts[2, part]
            distances[part] = squared_distance(parts, part, a, b, c)
    volume = (_LEVELS[red] + surfaces.TOE) * (_LEVELS[green] + surfaces.TOE) * (_LEVELS[blue] + surfaces.TOE)
    for model in range(len(labels)):
        own = sources[model]
        scores[model] = exact * volume * densities[model, own[0, red], own[1, green], own[2, blue]]
    for part in range(len(owners)):
        if distances[part] < REACH**2:
            scores[owners[part]] += heights[part] * math.exp(np.float32(-0.5) * distances[part])
    best, label = 0.0, 0
    for model in range(len(labels)):
        if scores[model] > best:
            best, label = scores[model], labels[model] % 255
    return int(min(max(100 + 12 * math.log(best + 1e-9), 13), 255)) << 8 | label


@stage
def _spread(gains: Floats, scales: Ints) -> None:
    """What to multiply each channel of each column by, from a row of tiles' log gains."""
    width = scales.shape[1]
    for channel in range(3):
        for tile in range(TILES):
            scale = np.uint16(min(_ONE * math.exp(np.float32(-gains[tile, channel])) + 0.5, 2000))
            own = scales[channel, tile * width // TILES : (tile + 1) * width // TILES]
            for column in range(len(own)):
                own[column] = scale


@inlined
def _bits(level: np.uint8, scale: np.uint16, channel: int) -> np.uint32:
    """One channel's part of an entry."""
    cell = min(np.uint32(np.uint32(np.uint32(level) * np.uint32(scale)) >> np.uint32(9)), np.uint32(63))
    return np.uint32(cell << 12 - 6 * channel | (1 << 18 + channel if level >= surfaces.CLIPPED else 0))


@stage
def _look_up(row: Bytes, scales: Ints, table: Ints, entries: Ints, answers: Ints) -> bool:
    """Each pixel's entry once its gains are undone, and what the table holds there. False if any is empty."""
    reds, greens, blues = scales[0], scales[1], scales[2]
    for at in range(len(entries)):
        red, green = _bits(row[3 * at], reds[at], 0), _bits(row[3 * at + 1], greens[at], 1)
        entries[at] = red | green | _bits(row[3 * at + 2], blues[at], 2)
    for at in range(len(entries)):
        answers[at] = table[entries[at]]
    lowest = np.uint16(1)
    for at in range(len(entries)):
        lowest = min(lowest, answers[at])
    return bool(lowest > 0)


@kernel
def label_pixels(
    rows: Bytes,
    gains: Floats,
    patches: Floats,
    models: Models,
    table: Ints,
    filled: Ints,
    labels: Bytes,
) -> None:
    """Label rows of bytes. In a tile with a patch of other light, a pixel takes the light that suits it.

    `filled` is a count and then the table's entries that are in use, so that emptying it is quick.
    """
    height, width = labels.shape
    scratch = np.zeros((3, len(models[3])), np.float32)
    scales, entries = np.zeros((2, 3, width), np.uint16), np.zeros(width, np.uint32)
    first, second = np.zeros(width, np.uint16), np.zeros(width, np.uint16)
    for band in range(TILES):
        lights = 1
        for tile in range(TILES):
            if patches[band, tile, 1] != gains[band, tile, 1]:
                lights = 2
        for light in range(lights):
            if light or not band or gains[band, 0, 1] != gains[0, 0, 1]:
                _spread(patches[band] if light else gains[band], scales[light])
        for row in range(band * height // TILES, (band + 1) * height // TILES):
            for light in range(lights):
                answers = second if light else first
                if _look_up(rows[row], scales[light], table, entries, answers):
                    continue
                for at in range(width):
                    if not table[entries[at]]:
                        table[entries[at]] = _decide(int(np.int64(entries[at])), models, scratch)
                        filled[0] += 1
                        filled[min(filled[0], len(filled) - 1)] = entries[at]
                    answers[at] = table[entries[at]]
            for at in range(width if lights == 2 else 0):
                first[at] = max(first[at], np.uint16(second[at] - _LOCAL_HANDICAP))
            out = labels[row]
            for at in range(width):
                out[at] = first[at] & 255
