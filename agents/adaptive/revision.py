"""Labels revised by where they lie. A place only narrows the choice: the pixel's own colour decides."""

from typing import TypeAlias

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
    detection.WHITE: (0.18, (0.95, 1.1, 1.3)),
    detection.ORANGE: (0.36, (0.65, 0.8, 1.0, 1.25)),
    color_map.OTHER: (1.0, (0.45, 0.6, 0.8, 1.0)),
}
"""By label: how far a pixel may lie from a shade, in log levels, and the shades as multiples of the mean."""
_LEAST_LEVEL = 10  # A shade whose channels are all under this has no colour left.
_SURE = 0.15**2  # A pixel this near to the last shade of green takes that, and tries no other.
_BLOCK = 16
_Logs: TypeAlias = tuple[np.float32, np.float32, np.float32]
_LEAST_CELLS, _PATCH_FRAMES = 6, 60
_MOST_RED, _LEAST_BLUE, _MOST_BLUE = 2.2, 0.5, 1.7  # How far light moves the carpet's ratios to its green.


class SecondLook:
    """Only carpet, tape and the ball lie on the open carpet, so there a pixel of no colour is tried again.

    It takes the nearest of their shades, as the present light would show them, if one is near enough. With
    `patches`, a stretch of carpet that the segmenter missed is the meter of a second light, such as the sun.
    """

    def __init__(self, learned: ColorMap, patches: bool) -> None:
        means = {label: model.mean for label, model in learned.models.items() if label in _SHADES}
        rows = [(label, _SHADES[label][0], shade) for label in means for shade in _SHADES[label][1]]
        labels, reaches, shades = np.reshape(rows, (-1, 3)).T
        self._labels, self._reaches = np.tile(labels.astype(np.intp), 2), np.square(reaches)
        self._colors = np.reshape([means[label] for label in labels], (-1, 3)) * shades[:, None]
        self._shades = np.empty((2 * len(rows), 4), np.float32)
        self._carpet = (
            np.maximum(means[detection.GREEN], 1.0) if patches and detection.GREEN in means else None
        )
        self._patch_frames = 0
        self._gains: tuple[float, ...] = ()

    def revise(self, image: Bytes, labels: Bytes, sight: outlook.Outlook, gains: tuple[float, ...]) -> None:
        count = len(self._colors)
        if gains != self._gains:
            self._gains = gains
            _relight(self._colors, self._reaches, gains, self._shades)
        self._patch_frames -= 1
        if self._carpet is not None:
            cells, red, green, blue = _missed_carpet(image, labels, sight.expected, self._carpet)
            if cells >= _LEAST_CELLS:
                self._meter(self._carpet, np.array([red, green, blue]) / cells, self._shades[count:])
                self._patch_frames = _PATCH_FRAMES
        count *= 2 if self._patch_frames > 0 else 1
        _look_again(image, sight.possible, self._shades[:count], self._labels, self._patch_frames > 0, labels)

    def _meter(self, learned: Floats, seen: Floats, shades: Singles) -> None:
        """Carpet reflects too little red to measure. Lamps differ mainly in warmth, which then gives it."""
        red, green, blue = (seen / learned).tolist()
        gains = green**2 / blue, green, blue
        colors = self._colors.copy()
        colors[self._labels[: len(colors)] == detection.GREEN, 0] *= red / gains[0]
        _relight(colors, self._reaches, gains, shades)


@pixel_kernel
def rule_out(possible: NDArray[np.uint16], labels: Bytes) -> None:
    """Turn each label that cannot be where it is into "other", which is 0."""
    (height, width), (rows, columns) = labels.shape, possible.shape
    scale = (columns << 16) // width
    for row in range(height):
        line, cells = labels[row], possible[row * rows // height]
        everywhere = cells[0]
        for cell in range(columns):
            everywhere &= cells[cell]
        for start in range(0, width if _may_offend(line, width, everywhere) else 0, _BLOCK):
            if start + _BLOCK > width or _may_offend(line[start:], int(np.int64(_BLOCK)), everywhere):
                for column in range(np.uint32(start), np.uint32(min(start + _BLOCK, width))):
                    line[column] *= cells[np.uint32(column * scale >> 16)] >> line[column] & 1


@inlined
def _may_offend(labels: Bytes, count: int, allowed: np.uint16) -> bool:
    """Whether any label up to the largest of the first `count` is not allowed. This vectorises."""
    most = np.uint8(0)
    for at in range(count):
        most = labels[at] if labels[at] > most else most
    return bool(~allowed & (2 << most) - 1 != 0)


@pixel_kernel
def _missed_carpet(image: Bytes, labels: Bytes, expected: Bytes, carpet: Floats) -> tuple[int, int, int, int]:
    """The count and summed levels of cells that should be green, and could be, but have no green pixel."""
    (height, width), (rows, columns) = labels.shape, expected.shape
    count = reds = greens = blues = 0
    for row in range(rows):
        top = min((2 * row + 1) * height // (2 * rows), height - 2)
        for column in range(columns):
            left = np.uint32(min((column + 0.5) * (width / columns), width - 2))
            if expected[row, column] != detection.GREEN or labels[top, left] == detection.GREEN:
                continue
            around = labels[top + 1, left], labels[top, left + 1], labels[top + 1, left + 1]
            red, green, blue = image[top, left, 0], image[top, left, 1], image[top, left, 2]
            level = green / carpet[1]
            if (
                min(around[0] ^ detection.GREEN, around[1] ^ detection.GREEN, around[2] ^ detection.GREEN)
                and green > _LEAST_LEVEL
                and red < _MOST_RED * level * carpet[0]
                and _LEAST_BLUE * level * carpet[2] < blue < _MOST_BLUE * level * carpet[2]
            ):
                count, reds, greens, blues = count + 1, reds + red, greens + green, blues + blue
    return count, reds, greens, blues


@pixel_kernel
def _relight(colors: Floats, reaches: Floats, gains: tuple[float, ...], shades: Singles) -> None:
    """Rows of log levels, clipped as the sensor would clip them, and the squared reach."""
    for shade in range(len(colors)):
        brightest = 0
        for channel in range(3):
            level = int(min(max(colors[shade, channel] * gains[channel], 0.0), 255.0))
            shades[shade, channel], brightest = _LOG_LEVEL[level], max(brightest, level)
        shades[shade, 3] = reaches[shade] if brightest >= _LEAST_LEVEL else -1


@inlined
def _apart(logs: _Logs, shades: Singles, shade: int) -> np.float32:
    a, b, c = logs[0] - shades[shade, 0], logs[1] - shades[shade, 1], logs[2] - shades[shade, 2]
    return np.float32(a * a + b * b + c * c)


@inlined
def _nearest(logs: _Logs, shades: Singles, owners: Ints, is_open: bool) -> int:
    """The nearest shade, or -1 if that is out of reach. Off the open carpet the room's shades compete."""
    least, best = np.float32(9), -1
    for shade in range(len(shades)):
        squared = _apart(logs, shades, shade)
        is_nearer = (squared < least) & (not is_open or owners[shade] != color_map.OTHER)
        least, best = squared if is_nearer else least, shade if is_nearer else best
    return best if best >= 0 and least < shades[best, 3] else -1


@inlined
def _holds(block: Bytes, one: int, other: int) -> bool:
    """A few vector instructions, which dispose of most of the carpet and of the room."""
    found = np.uint8(0)
    for pixel in range(_BLOCK):
        found = np.uint8(found | (block[pixel] == np.uint8(one)) | (block[pixel] == np.uint8(other)))
    return bool(found != 0)


@pixel_kernel
def _look_again(
    image: Bytes, possible: NDArray[np.uint16], shades: Singles, owners: Ints, is_patchy: bool, labels: Bytes
) -> None:
    """From the bottom up, so that a ball can be followed from the carpet to where the room lies behind it."""
    (height, width), (rows, columns) = labels.shape, possible.shape
    scale, last = (columns << 16) // width, -1
    also, orange = detection.WHITE if is_patchy else color_map.OTHER, int(np.int64(detection.ORANGE))
    for row in range(height - 1, -1, -1):
        line, below, cells = labels[row], labels[min(row + 1, height - 1)], possible[row * rows // height]
        anywhere = np.uint16(0)
        for cell in range(columns):
            anywhere |= cells[cell]
        is_near_field = anywhere & (1 << detection.ORANGE | outlook.BEACON_BASE)
        may_be_open = anywhere & (outlook.OPEN_CARPET | outlook.BEACON_BASE) != 0
        for start in range(0, width if is_near_field else 0, _BLOCK):
            end = start + _BLOCK
            if end <= width and not (
                _holds(line[start:end], int(np.int64(color_map.OTHER)), also)
                if may_be_open
                else _holds(below[start:end], orange, orange)
            ):
                continue
            for column in range(np.uint32(start), np.uint32(min(end, width))):
                if line[column] != color_map.OTHER and line[column] != also:
                    continue
                allowed, pixel = cells[np.uint32(column * scale >> 16)], image[row, column]
                logs = _LOG_LEVEL[pixel[0]], _LOG_LEVEL[pixel[1]], _LOG_LEVEL[pixel[2]]
                is_open = allowed & outlook.OPEN_CARPET != 0
                is_over_ball = below[column] == detection.ORANGE and allowed >> detection.ORANGE & 1 != 0
                if is_open and last >= 0 and _apart(logs, shades, last) < _SURE:
                    line[column] = detection.GREEN
                elif is_open or is_over_ball or allowed & outlook.BEACON_BASE:
                    # At a beacon's base, the map favours the walls, which are much like white.
                    wanted = detection.ORANGE if is_over_ball else detection.WHITE
                    shade = _nearest(logs, shades, owners, is_open)
                    if shade >= 0 and (is_open or owners[shade] == wanted):
                        line[column] = owners[shade]
                        last = shade if owners[shade] == detection.GREEN else last
