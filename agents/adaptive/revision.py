"""Labels revised by where they lie. A place only narrows the choice: the pixel's own colour decides."""

import numpy as np
from numpy.typing import NDArray

from chromagym.agents import detection
from chromagym.agents.adaptive import outlook
from chromagym.arrays import Bytes, Floats, Ints, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.vision import ColorMap, color_map

_TOE = 40  # Tames the noise of dark pixels.
_LOG_LEVEL = np.log(np.arange(256) + _TOE).astype(np.float32)
_SHADES = {
    detection.GREEN: (0.3, (0.55, 0.75, 1.0, 1.3, 1.7)),
    detection.WHITE: (0.24, (0.8, 1.0, 1.3)),
    detection.ORANGE: (0.36, (0.65, 0.8, 1.0, 1.25)),
    color_map.OTHER: (1.0, (0.45, 0.6, 0.8, 1.0)),
}
"""By label: how far a pixel may lie from a shade, in log levels, and the shades as multiples of the mean."""
_LEAST_LEVEL = 10  # A shade whose channels are all under this has no colour left.


class SecondLook:
    """Only carpet, tape and the ball lie on the open carpet, so there a pixel of no colour is tried again.

    It takes the nearest of their shades, as the present light would show them, if one is near enough.
    """

    def __init__(self, learned: ColorMap) -> None:
        known = [label for label in _SHADES if label in learned.models]
        rows = [(label, _SHADES[label][0], shade) for label in known for shade in _SHADES[label][1]]
        labels, reaches, shades = np.reshape(rows, (-1, 3)).T
        means = {label: learned.models[label].mean for label in known}
        self._labels, self._reaches = labels.astype(np.intp), np.square(reaches)
        self._colors = np.reshape([means[label] for label in self._labels], (-1, 3)) * shades[:, None]
        self._shades = np.empty((4, len(rows)), np.float32)

    def revise(
        self, image: Bytes, labels: Bytes, possible: NDArray[np.uint16], gains: tuple[float, ...]
    ) -> None:
        _relight(self._colors, self._reaches, gains, self._shades)
        _look_again(image, possible, self._shades, self._labels, labels)


@pixel_kernel
def rule_out(possible: NDArray[np.uint16], labels: Bytes) -> None:
    """Turn each label that cannot be where it is into "other"."""
    (height, width), (rows, columns) = labels.shape, possible.shape
    scale = (columns << 16) // width
    for row in range(height):
        line, cells = labels[row], possible[row * rows // height]
        most, everywhere = np.uint8(0), cells[0]
        for column in range(width):
            most = max(most, line[column])
        for cell in range(columns):
            everywhere &= cells[cell]
        for column in range(
            width if ~everywhere & (2 << most) - 1 else 0
        ):  # Most rows have nothing to check.
            if not cells[np.uint32(column * scale >> 16)] >> line[column] & 1:
                line[column] = color_map.OTHER


@pixel_kernel
def _relight(colors: Floats, reaches: Floats, gains: tuple[float, float, float], shades: Singles) -> None:
    """Columns of log levels, clipped as the sensor would clip them, over the squared reach."""
    for shade in range(len(colors)):
        brightest = 0
        for channel in range(3):
            level = int(min(max(colors[shade, channel] * gains[channel], 0.0), 255.0))
            shades[channel, shade], brightest = _LOG_LEVEL[level], max(brightest, level)
        shades[3, shade] = reaches[shade] if brightest >= _LEAST_LEVEL else -1


@inlined
def _nearest(pixel: Bytes, shades: Singles, owners: Ints, is_open: bool) -> int:
    red, green, blue = _LOG_LEVEL[pixel[0]], _LOG_LEVEL[pixel[1]], _LOG_LEVEL[pixel[2]]
    least, best = np.float32(9), -1
    for shade in range(len(owners)):
        a, b, c = red - shades[0, shade], green - shades[1, shade], blue - shades[2, shade]
        squared = a * a + b * b + c * c
        if squared < least and not (is_open and owners[shade] == color_map.OTHER):
            least, best = squared, shade
    return int(owners[best]) if best >= 0 and least < shades[3, best] else color_map.OTHER


@pixel_kernel
def _look_again(
    image: Bytes, possible: NDArray[np.uint16], shades: Singles, owners: Ints, labels: Bytes
) -> None:
    """From the bottom up, so that a ball can be followed from the carpet to where the room lies behind it."""
    (height, width), (rows, columns) = labels.shape, possible.shape
    scale = (columns << 16) // width
    for row in range(height - 1, -1, -1):
        line, below, cells = labels[row], labels[min(row + 1, height - 1)], possible[row * rows // height]
        anywhere = np.uint16(0)
        for cell in range(columns):
            anywhere |= cells[cell]
        for column in range(width if anywhere >> detection.ORANGE & 1 else 0):
            if line[column] == color_map.OTHER:
                allowed = cells[np.uint32(column * scale >> 16)]
                is_open = allowed & outlook.OPEN_CARPET != 0
                if is_open or (below[column] == detection.ORANGE and allowed >> detection.ORANGE & 1):
                    label = _nearest(image[row, column], shades, owners, is_open)
                    line[column] = label if is_open or label == detection.ORANGE else color_map.OTHER
