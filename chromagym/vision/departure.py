"""The loops over pixels that compare a picture with the empty table."""

import numpy as np

from chromagym.arrays import Bools, Bytes, Singles
from chromagym.jit import inlined, kernel, pixel_kernel

FOREGROUND = 64
"""The departure at which a pixel stops being table."""
TOE = 14
"""An sRGB value plus this is a power of the light behind it."""
SHAKE = 4
"""Pixels of the background by which a pattern on it may have moved."""

_BRIGHTER = 0.14
_DARK_NOISE = 6 / (np.arange(256.0) + TOE)
"""Near black, a few grey levels are a large ratio."""


@inlined
def _departure(
    red: float, green: float, blue: float, logs: Singles, row: int, column: int, slack: float, darkest: float
) -> float:
    """Squared, in units of the limit, from the logarithms of a pixel with the light taken out."""
    red, green, blue = red - logs[row, column, 0], green - logs[row, column, 1], blue - logs[row, column, 2]
    mean = (red + green + blue) / 3
    chroma = (red - mean) ** 2 + (green - mean) ** 2 + (blue - mean) ** 2
    # A shadow is lit by other lamps and by its surroundings, so its colour strays more as it deepens.
    allowed = slack + 0.1 * max(-mean, 0.0)
    return float(chroma / allowed**2 + (mean / (_BRIGHTER + slack if mean > 0 else darkest)) ** 2)


@pixel_kernel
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
    last_row, last_column = logs.shape[0] - 1, logs.shape[1] - 1
    cells_across, (tolerance, darkest) = gains.shape[1] / width, limits
    for y in range(height):
        row, cell_y = min(int(view[1] + y * view[3]), last_row), y * gains.shape[0] // height
        for x in range(width):
            column, cell_x = min(int(view[0] + x * view[2]), last_column), int(x * cells_across)
            red = curve[pixels[y, x, 0]] - gains[cell_y, cell_x, 0]
            green = curve[pixels[y, x, 1]] - gains[cell_y, cell_x, 1]
            blue = curve[pixels[y, x, 2]] - gains[cell_y, cell_x, 2]
            slack = max(tolerance, _DARK_NOISE[max(pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2])])
            least = _departure(red, green, blue, logs, row, column, slack, darkest)
            if least > 0.25 and sun[1]:
                share = min(max((green - logs[row, column, 1]) / sun[1], 0.0), 1.0)
                lit = red - share * sun[0], green - share * sun[1], blue - share * sun[2]
                least = min(
                    least, _departure(lit[0], lit[1], lit[2], logs, row, column, 1.5 * slack, darkest)
                )
            if least > 0.5 and patterned[row, column]:
                for down in range(-SHAKE, SHAKE + 1, 2):
                    for across in range(-SHAKE, SHAKE + 1, 2):
                        i, j = min(max(row + down, 0), last_row), min(max(column + across, 0), last_column)
                        least = min(least, _departure(red, green, blue, logs, i, j, slack, darkest))
            result[y, x] = min(FOREGROUND * np.sqrt(least), 255.0)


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
