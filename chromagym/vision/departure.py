"""The loops over pixels that compare a picture with the empty table."""

import numpy as np
from numpy import float32 as Single

from chromagym.arrays import Bools, Bytes, Singles
from chromagym.jit import inlined, kernel

FOREGROUND = 64
"""The departure at which a pixel stops being table."""
TOE = 14
"""An sRGB value plus this is a power of the light behind it."""
SHAKE = 4
"""Pixels of the background by which a pattern on it may have moved."""

_BRIGHTER = 0.14
_DARK_NOISE = 6 / (np.arange(256, dtype=Single) + TOE)
"""Near black, a few grey levels are a large ratio."""


@inlined
def _departure(red: Single, green: Single, blue: Single, slack: Single, darkest: Single) -> Single:
    """In units of the limit, from the logarithms of a pixel's ratios to the lit table."""
    mean = (red + green + blue) * Single(1 / 3)
    chroma = (red - mean) ** 2 + (green - mean) ** 2 + (blue - mean) ** 2
    # A shadow is lit by other lamps and by its surroundings, so its colour strays more as it deepens.
    allowed = slack + Single(0.1) * max(-mean, Single(0))
    strength = mean / (Single(_BRIGHTER) + slack if mean > 0 else darkest)
    return Single(np.sqrt(chroma / (allowed * allowed) + strength * strength))


@inlined
def _excused(
    ratios: Singles, x: int, logs: Singles, row: int, column: int, shake: int, sun: Singles, darkest: Single
) -> Single:
    """The least departure of a pixel that may lie in the second light, or show a neighbouring spot."""
    least, slack = Single(np.inf), ratios[3, x]
    for down in range(-shake, shake + 1, 2):
        for across in range(-shake, shake + 1, 2):
            i, j = min(max(row + down, 0), len(logs) - 1), min(max(column + across, 0), logs.shape[1] - 1)
            red = ratios[0, x] + logs[row, column, 0] - logs[i, j, 0]
            green = ratios[1, x] + logs[row, column, 1] - logs[i, j, 1]
            blue = ratios[2, x] + logs[row, column, 2] - logs[i, j, 2]
            least = min(least, _departure(red, green, blue, slack, darkest))
            if sun[1]:
                share = min(max(green / sun[1], Single(0)), Single(1))
                red, green, blue = red - share * sun[0], green - share * sun[1], blue - share * sun[2]
                least = min(least, _departure(red, green, blue, Single(1.5) * slack, darkest))
    return least


@kernel
def compare(
    pixels: Bytes,
    curve: Singles,
    logs: Singles,
    patterned: Bools,
    view: tuple[float, ...],
    gains: Singles,
    sun: Singles,
    limits: tuple[float, float],
    result: Bytes,
) -> None:
    """Fill `result` with each pixel's departure from the table under this light."""
    height, width = result.shape
    tolerance, darkest = Single(limits[0]), Single(limits[1])
    # Unsigned indices spare a test for negative ones, and a row at a time lets the arithmetic be vectorised.
    columns, cells = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for x in range(width):
        columns[x], cells[x] = min(int(view[0] + x * view[2]), logs.shape[1] - 1), x * gains.shape[1] // width
    ratios = np.empty((4, width), np.float32)
    for y in range(height):
        row = min(int(view[1] + y * view[3]), len(logs) - 1)
        seen, table, light, out = pixels[y], logs[row], gains[y * len(gains) // height], result[y]
        for x in range(width):
            red, green, blue, column, cell = seen[x, 0], seen[x, 1], seen[x, 2], columns[x], cells[x]
            ratios[0, x] = curve[red] - table[column, 0] - light[cell, 0]
            ratios[1, x] = curve[green] - table[column, 1] - light[cell, 1]
            ratios[2, x] = curve[blue] - table[column, 2] - light[cell, 2]
            ratios[3, x] = max(tolerance, _DARK_NOISE[max(red, green, blue)])
        for x in range(width):
            departure = _departure(ratios[0, x], ratios[1, x], ratios[2, x], ratios[3, x], darkest)
            out[x] = np.int32(min(Single(FOREGROUND) * departure, Single(255)))
        for x in range(width):
            if (patterned[row, columns[x]] or sun[1]) and out[x] > FOREGROUND // 2:
                shake = SHAKE * patterned[row, columns[x]]
                least = _excused(ratios, x, logs, row, columns[x], shake, sun, darkest)
                out[x] = min(FOREGROUND * least, 255)


@inlined
def _quantile(values: Singles, count: int, share: float) -> float:
    """To a thousandth, by bisection, which compiles far faster than a sort."""
    low, high = -4.0, 4.0
    for _ in range(13):
        middle, below = np.float32((low + high) / 2), 0
        for index in range(count):
            below += values[index] < middle
        low, high = (float(middle), high) if below < share * count else (low, float(middle))
    return (low + high) / 2


@kernel
def typical_ratio(
    pixels: Bytes, curve: Singles, logs: Singles, view: tuple[float, ...], table: Bytes, gains: Singles
) -> tuple[float, float]:
    """Fill `gains` with the median ratio. Return the median stray of colour and the deepest shade."""
    height, width = table.shape
    step = max(int(np.sqrt(table.size / 400)), 1)
    ratios = np.empty((3, (height // step + 1) * (width // step + 1)), np.float32)
    count = 0
    for y in range(0, height, step):
        row = min(int(view[1] + y * view[3]), logs.shape[0] - 1)
        for x in range(0, width, step):
            if table[y, x]:
                column = min(int(view[0] + x * view[2]), logs.shape[1] - 1)
                for channel in range(3):
                    ratios[channel, count] = curve[pixels[y, x, channel]] - logs[row, column, channel]
                count += 1
    for channel in range(3):
        gains[channel] = _quantile(ratios[channel], count, 0.5) if count > 8 else 0.0
    for i in range(count):
        red, green, blue = ratios[0, i] - gains[0], ratios[1, i] - gains[1], ratios[2, i] - gains[2]
        ratios[0, i] = np.sqrt((red - blue) ** 2 / 2 + (2 * green - red - blue) ** 2 / 6)
        ratios[1, i] = -green
    if count <= 8:
        return 0.0, 0.0
    return _quantile(ratios[0], count, 0.5), _quantile(ratios[1], count, 0.95)
