"""What the empty table looks like, and how far each pixel of a new picture departs from it.

Pixels are compared as log(value + 14), which is proportional to the logarithm of the light behind an sRGB
value. There a shadow moves all three channels alike, and a change of lamp moves all pixels alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from chromagym.arrays import Bools, Bytes, Singles
from chromagym.checks import InputError
from chromagym.jit import inlined, kernel, pixel_kernel
from chromagym.vision.images import checked_image
from chromagym.vision.threads import guard_forks

guard_forks()

Box = tuple[int, int, int, int]

MIN_SIDE, MAX_PIXELS = 16, 200_000_000
FOREGROUND = 64
"""The departure at which a pixel stops being table."""
TOE = 14
LOG = np.log(np.arange(256, dtype=np.float32) + TOE)

_WORKING_SIDE = 320
_GRID_STEP = 5
_SHAKE = 4
"""Working pixels by which a pattern on the table may have moved."""
_TOLERANCE, _SPREADS = 0.13, 5.0
_BRIGHTER, _DARKER = 0.3, 1.1
_CLIPPED = 250
_TO_CHROMA = np.array([[0.5**0.5, 0, -(0.5**0.5)], [-(6**-0.5), 2 * 6**-0.5, -(6**-0.5)]], np.float32)


@dataclass(frozen=True, eq=False)
class Light:
    """The light of one picture, against the light that the background was learned in."""

    gains: Singles
    """(rows, columns, 3): logarithms, on a grid over the pixels that are compared."""
    tolerance: float
    """How far the table's own colour strays in this light."""


@dataclass(frozen=True, eq=False)
class Background:
    """The empty table, at most 320 pixels long. It serves pictures of any size with the same proportions."""

    logs: Singles
    patterned: Bools
    """Where the table's look changes within the reach of camera shake."""

    @classmethod
    def learn(cls, frames: Sequence[Bytes] | Bytes) -> "Background":
        """From one RGB picture of the empty table, or several from the same place."""
        if isinstance(frames, np.ndarray) and frames.ndim != 4:
            frames = [frames]
        pictures = [checked_picture(frame, "A background frame") for frame in frames]
        if len({picture.shape for picture in pictures}) != 1:
            sizes = sorted({picture.shape[:2] for picture in pictures})
            raise InputError(f"A background needs one or more frames of one size, not the sizes {sizes}")
        size = _working_size(pictures[0].shape)
        return cls._of(np.mean([LOG[smoothed(picture, size)] for picture in pictures], axis=0))

    @classmethod
    def guess(cls, image: Bytes) -> "Background":
        """From a picture with objects in it: the table is the commonest colour, above all near the border."""
        size = _working_size(checked_picture(image).shape)
        logs = _coarse(smoothed(image, size))
        weights = np.full(logs.shape[:2], 4.0)
        rim = max(min(weights.shape) // 10, 1)
        weights[rim:-rim, rim:-rim] = 1
        return cls._of(cv2.resize(_fit_light(logs, weights).gains, size))

    @classmethod
    def _of(cls, logs: Any) -> "Background":
        reach = np.ones((2 * _SHAKE + 1,) * 2, np.uint8)
        spread = cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, reach).max(axis=2)
        return cls(logs, spread > _TOLERANCE)

    def survey(self, image: Bytes) -> tuple[Bytes, Light]:
        """The departure of a whole picture from the table, at the working size, and the picture's light."""
        height, width = self.patterned.shape
        if abs(image.shape[1] * height / (image.shape[0] * width) - 1) > 0.01 + 1 / min(height, width):
            raise InputError(
                f"The image, {image.shape[1]} x {image.shape[0]}, does not have the proportions of the "
                f"background, {width}:{height}. Take both from the same place, and crop or turn neither."
            )
        pixels = smoothed(image, (width, height))
        ratios = _coarse(pixels) - self.logs[_GRID_STEP // 2 :: _GRID_STEP, _GRID_STEP // 2 :: _GRID_STEP]
        light = _fit_light(ratios, np.ones(ratios.shape[:2]))
        return self.departure(pixels, (0, 0, width, height), (height, width), light), light

    def departure(self, pixels: Bytes, box: Box, image_shape: tuple[int, ...], light: Light) -> Bytes:
        """From 0 for the table, through `FOREGROUND`, to 255. `pixels` show `box`, at any scale."""
        result = np.empty(pixels.shape[:2], np.uint8)
        view = self._view(pixels, box, image_shape)
        _compare(pixels, self.logs, self.patterned, view, light.gains, light.tolerance, result)
        return result

    def light_on(self, pixels: Bytes, box: Box, image_shape: tuple[int, ...], table: Bytes) -> Light | None:
        """One light for `box`, from the pixels marked as `table`, if there are enough."""
        gains = np.empty((1, 1, 3), np.float32)
        spread = _typical_ratio(pixels, self.logs, self._view(pixels, box, image_shape), table, gains[0, 0])
        return Light(gains, _tolerance(spread)) if spread >= 0 else None

    def _view(self, pixels: Bytes, box: Box, image_shape: tuple[int, ...]) -> tuple[float, ...]:
        """Where the first of `pixels` lies on the background, and the step to the next, across and down."""
        across, down = self.logs.shape[1] / image_shape[1], self.logs.shape[0] / image_shape[0]
        step_x, step_y = across * box[2] / pixels.shape[1], down * box[3] / pixels.shape[0]
        return box[0] * across + step_x / 2, box[1] * down + step_y / 2, step_x, step_y


def checked_picture(image: object, name: str = "image") -> Bytes:
    """`image`, if it is an RGB picture of a size that regions can be found in."""
    picture = checked_image(image, name)
    height, width = picture.shape[:2]
    if min(height, width) < MIN_SIDE or height * width > MAX_PIXELS:
        raise InputError(
            f"{name} must have {MIN_SIDE} pixels or more a side and {MAX_PIXELS:,} at most, "
            f"not {width} x {height}"
        )
    return picture


def smoothed(image: Bytes, size: tuple[int, int]) -> Bytes:
    """`image` at this width and height, with less noise."""
    if size != (image.shape[1], image.shape[0]):
        image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.GaussianBlur(image, (3, 3), 0))


def _working_size(shape: tuple[int, ...]) -> tuple[int, int]:
    scale = min(_WORKING_SIDE / max(shape[:2]), 1)
    return max(round(shape[1] * scale), MIN_SIDE), max(round(shape[0] * scale), MIN_SIDE)


def _coarse(pixels: Bytes) -> Singles:
    return LOG[pixels[_GRID_STEP // 2 :: _GRID_STEP, _GRID_STEP // 2 :: _GRID_STEP]]


def _tolerance(spread: float) -> float:
    return max(_TOLERANCE, _SPREADS * spread)


def _fit_light(ratios: Singles, weights: Any) -> Light:
    """A smooth light that explains the commonest ratio, grown outwards from the pixels that have it."""
    chroma = ratios @ _TO_CHROMA.T
    bins, width = 128, 0.04
    cells = np.clip(chroma / width + bins / 2, 0, bins - 1).astype(np.intp)
    counts = np.bincount((cells[..., 0] * bins + cells[..., 1]).ravel(), weights.ravel(), bins * bins)
    peak = np.divmod(
        cv2.GaussianBlur(counts.astype(np.float32).reshape(bins, bins), (5, 5), 0).argmax(), bins
    )
    table = np.maximum(abs(cells[..., 0] - peak[0]), abs(cells[..., 1] - peak[1])) <= 2
    gains = np.broadcast_to(np.median(ratios[table], axis=0), ratios.shape)
    side = max(ratios.shape) // 8 | 1
    for _ in range(4):
        errors = ratios - gains
        strays = np.hypot(*(errors @ _TO_CHROMA.T).transpose(2, 0, 1))
        table = (strays < 0.7 * _TOLERANCE) & (abs(errors[..., 1]) < 0.7 * _BRIGHTER)
        gains = _spread_over(np.dstack([ratios, np.ones_like(strays)]) * table[..., None], gains, side)
    return Light(
        np.ascontiguousarray(gains), _tolerance(float(np.median(strays[table])) if table.any() else 0)
    )


def _spread_over(weighted: Singles, fallback: Singles, side: int) -> Singles:
    """The local mean of the first three channels by the fourth, from further off where it has no weight."""
    near, far = cv2.blur(weighted, (side, side)), cv2.blur(weighted, (4 * side + 1,) * 2)
    sums = near + 0.05 * far
    return np.asarray((sums[..., :3] + 1e-4 * fallback) / (sums[..., 3:] + 1e-4), np.float32)


@inlined
def _departure(red: float, green: float, blue: float, tolerance: float) -> float:
    """Squared, in units of the limit, from the logarithms of a pixel's ratios to the lit table."""
    mean = (red + green + blue) / 3
    chroma = (red - mean) ** 2 + (green - mean) ** 2 + (blue - mean) ** 2
    # A shadow is lit by other lamps and by its surroundings, so its colour strays more as it deepens.
    allowed = tolerance + 0.2 * max(-mean, 0.0)
    return max(chroma / allowed**2, max(mean / _BRIGHTER, -mean / _DARKER) ** 2)


@pixel_kernel
def _compare(
    pixels: Bytes,
    logs: Singles,
    patterned: Bools,
    view: tuple[float, ...],
    gains: Singles,
    tolerance: float,
    result: Bytes,
) -> None:
    height, width = result.shape
    last_row, last_column = logs.shape[0] - 1, logs.shape[1] - 1
    cells_across = gains.shape[1] / width
    for y in range(height):
        row, cell_y = min(int(view[1] + y * view[3]), last_row), y * gains.shape[0] // height
        for x in range(width):
            column, cell_x = min(int(view[0] + x * view[2]), last_column), int(x * cells_across)
            red = LOG[pixels[y, x, 0]] - gains[cell_y, cell_x, 0]
            green = LOG[pixels[y, x, 1]] - gains[cell_y, cell_x, 1]
            blue = LOG[pixels[y, x, 2]] - gains[cell_y, cell_x, 2]
            least = _departure(
                red - logs[row, column, 0],
                green - logs[row, column, 1],
                blue - logs[row, column, 2],
                tolerance,
            )
            if least > 0.5 and patterned[row, column]:
                for down in range(-_SHAKE, _SHAKE + 1, 2):
                    for across in range(-_SHAKE, _SHAKE + 1, 2):
                        i, j = min(max(row + down, 0), last_row), min(max(column + across, 0), last_column)
                        moved = _departure(
                            red - logs[i, j, 0], green - logs[i, j, 1], blue - logs[i, j, 2], tolerance
                        )
                        least = min(least, moved)
            result[y, x] = min(FOREGROUND * np.sqrt(least), 255.0)


@inlined
def _median(values: Singles, count: int) -> float:
    """To a thousandth, by bisection, which compiles far faster than a sort."""
    low, high = -4.0, 4.0
    for _ in range(13):
        middle, below = np.float32((low + high) / 2), 0
        for index in range(count):
            below += values[index] < middle
        low, high = (float(middle), high) if 2 * below < count else (low, float(middle))
    return (low + high) / 2


@kernel
def _typical_ratio(
    pixels: Bytes, logs: Singles, view: tuple[float, ...], table: Bytes, gains: Singles
) -> float:
    """Fill `gains` with the median ratio. Return the median stray of colour, or -1 for too little table."""
    height, width = table.shape
    step = max(int(np.sqrt(table.size / 500)), 1)
    ratios = np.empty((4, (height // step + 1) * (width // step + 1)), np.float32)
    count = 0
    for y in range(0, height, step):
        row = min(int(view[1] + y * view[3]), logs.shape[0] - 1)
        for x in range(0, width, step):
            if table[y, x]:
                column = min(int(view[0] + x * view[2]), logs.shape[1] - 1)
                for channel in range(3):
                    ratios[channel, count] = LOG[pixels[y, x, channel]] - logs[row, column, channel]
                count += 1
    if count < 12:
        return -1.0
    for channel in range(3):
        gains[channel] = _median(ratios[channel], count)
    for i in range(count):
        red, green, blue = ratios[0, i] - gains[0], ratios[1, i] - gains[1], ratios[2, i] - gains[2]
        ratios[3, i] = np.sqrt((red - blue) ** 2 / 2 + (2 * green - red - blue) ** 2 / 6)
    return max(_median(ratios[3], count), 0.0)
