"""What the empty table looks like, and how far each pixel of a new picture departs from it.

Pixels are compared as log(value + 14), which is proportional to the logarithm of the light behind an sRGB
value. There a shadow moves all three channels alike, and a change of lamp moves all pixels alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from chromagym.arrays import Bools, Bytes, Singles
from chromagym.checks import InputError
from chromagym.vision.backdrops import with_backdrops
from chromagym.vision.departure import SHAKE, TOE, compare, typical_ratio
from chromagym.vision.images import checked_image
from chromagym.vision.threads import guard_forks

guard_forks()

Box = tuple[int, int, int, int]

MIN_SIDE, MAX_PIXELS = 16, 200_000_000

_LOG = np.log(np.arange(256, dtype=np.float32) + TOE)
_BLACK = 22
_WORKING_SIDE = 320
_GRID = np.s_[3::7, 3::7]
_TOLERANCE, _STRAYS = 0.11, 6.0
"""How far the table's colour may stray: at least this much, and this many times its median stray."""
_DARKER = 0.5, 1.3
"""Beyond a limit in this range, set by the picture's shadows, a pixel is an object whatever its colour."""
_EVEN = 0.18
"""Table that is brighter or darker than expected by more than this does not count in fitting the light."""
_NO_SUN = np.zeros(3, np.float32)
_TO_CHROMA = np.array([[0.5**0.5, 0, -(0.5**0.5)], [-(6**-0.5), 2 * 6**-0.5, -(6**-0.5)]], np.float32)


@dataclass(frozen=True, eq=False)
class Light:
    """The light of one picture, against the light that the background was learned in."""

    gains: Singles
    """(rows, columns, 3): logarithms, on a grid over the pixels that are compared."""
    tolerance: float
    """How far the table's own colour strays in this light."""
    darkest: float
    """Darker than this is no shadow."""
    sun: Singles
    """What a second light adds to the gains on a sharp-edged part of the table, or zeros."""


@dataclass(frozen=True, eq=False)
class Background:
    """The empty table, at most 320 pixels long. It serves pictures of any size with the same proportions."""

    logs: Singles
    patterned: Bools
    """Where the table's look changes within the reach of camera shake."""
    curve: Singles
    """The logarithm of each pixel value."""
    shape: tuple[int, ...]
    """Of the pictures that it was made from."""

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
        return cls._of(
            np.mean([_LOG[smoothed(picture, size)] for picture in pictures], axis=0), _LOG, pictures[0].shape
        )

    @classmethod
    def guess(cls, image: Bytes) -> "Background":
        """From a picture with objects in it: the table is the commonest colour, above all near the border."""
        size = _working_size(checked_picture(image).shape)
        whole = smoothed(image, size)
        pixels = whole[_GRID]
        # The tints in a black cloth are the camera's, and no smooth light explains them.
        curve = np.maximum(_LOG, _LOG[_BLACK]) if np.quantile(pixels.max(axis=2), 0.2) < _BLACK else _LOG
        table = np.asarray(cv2.resize(_fit_light(curve[pixels]).gains, size), np.float32)
        return cls._of(with_backdrops(curve[whole], table), curve, image.shape)

    @classmethod
    def _of(cls, logs: Any, curve: Singles, shape: tuple[int, ...]) -> "Background":
        reach = np.ones((2 * SHAKE + 1,) * 2, np.uint8)
        spread = cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, reach).max(axis=2)
        return cls(logs, spread > _TOLERANCE, curve, shape)

    def survey(self, image: Bytes) -> Bytes:
        """The departure of a whole picture from the table, at the working size."""
        height, width = self.patterned.shape
        if abs(image.shape[1] * self.shape[0] / (image.shape[0] * self.shape[1]) - 1) > 0.02:
            raise InputError(
                f"The image, {image.shape[1]} x {image.shape[0]}, does not have the proportions of the "
                f"background, {self.shape[1]} x {self.shape[0]}. Crop or turn neither."
            )
        pixels = smoothed(image, (width, height))
        ratios = self.curve[pixels[_GRID]] - self.logs[_GRID]
        light = _fit_light(ratios)
        return self.departure(pixels, (0, 0, width, height), (height, width), light)

    def departure(self, pixels: Bytes, box: Box, image_shape: tuple[int, ...], light: Light) -> Bytes:
        """From 0 for the table, through `FOREGROUND`, to 255. `pixels` show `box`, at any scale."""
        result = np.empty(pixels.shape[:2], np.uint8)
        view = self._view(pixels, box, image_shape)
        limits = light.tolerance, light.darkest
        compare(pixels, self.curve, self.logs, self.patterned, view, light.gains, light.sun, limits, result)
        return result

    def light_on(self, pixels: Bytes, box: Box, image_shape: tuple[int, ...], table: Bytes) -> Light:
        """One light for `box`, from the pixels marked as `table`. With too few, the learned light."""
        gains = np.empty((1, 1, 3), np.float32)
        stray, shade = typical_ratio(
            pixels, self.curve, self.logs, self._view(pixels, box, image_shape), table, gains[0, 0]
        )
        return _light(gains, stray, shade)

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


def shrunk(image: Any, side: int) -> Any:
    """`image`, no longer than `side`."""
    scale = side / max(image.shape[:2])
    size = math.ceil(image.shape[1] * scale), math.ceil(image.shape[0] * scale)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if scale < 1 else image


def _working_size(shape: tuple[int, ...]) -> tuple[int, int]:
    scale = min(_WORKING_SIDE / max(shape[:2]), 1)
    return max(round(shape[1] * scale), MIN_SIDE), max(round(shape[0] * scale), MIN_SIDE)


def _light(gains: Singles, stray: float, shade: float, sun: Singles = _NO_SUN) -> Light:
    """With limits a safe way beyond the table's usual stray of colour and its deepest shadows."""
    tolerance = min(max(_TOLERANCE, _STRAYS * stray), 3 * _TOLERANCE)
    return Light(gains, tolerance, min(_DARKER[0] + 2 * max(shade, 0.0), _DARKER[1]), sun)


def _fit_light(ratios: Singles) -> Light:
    """A smooth light that explains the commonest ratio, grown outwards from the pixels that have it."""
    chroma = ratios @ _TO_CHROMA.T
    # Objects may outnumber the table, but seldom along the border.
    weights, rim = np.full(ratios.shape[:2], 4.0), max(min(ratios.shape[:2]) // 10, 1)
    weights[rim:-rim, rim:-rim] = 1
    bins, width = 128, 0.04
    cells = np.clip(chroma / width + bins / 2, 0, bins - 1).astype(np.intp)
    counts = np.bincount((cells[..., 0] * bins + cells[..., 1]).ravel(), weights.ravel(), bins * bins)
    peak = np.divmod(
        cv2.GaussianBlur(counts.astype(np.float32).reshape(bins, bins), (5, 5), 0).argmax(), bins
    )
    table = np.maximum(abs(cells[..., 0] - peak[0]), abs(cells[..., 1] - peak[1])) <= 2
    gains = np.broadcast_to(np.median(ratios[table], axis=0), ratios.shape)
    samples = np.dstack([ratios, np.ones(table.shape, np.float32)])
    side = max(ratios.shape) // 8 | 1
    for _ in range(3):
        errors = ratios - gains
        strays = np.hypot(*(errors @ _TO_CHROMA.T).transpose(2, 0, 1))
        table = (strays < 0.8 * _TOLERANCE) & (abs(errors[..., 1]) < _EVEN)
        gains = _spread_over(samples * table[..., None], gains, side)
    if not table.any():
        return _light(np.ascontiguousarray(gains), 0.0, 0.0)
    # Black print on a coloured object is no shadow, so stay clear of colour.
    plain = cv2.erode((strays < 1.5 * _TOLERANCE).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    shade = np.quantile(-errors[..., 1][plain | table], 0.99)
    return _light(
        np.ascontiguousarray(gains), float(np.median(strays[table])), float(shade), _sun(errors, strays)
    )


def _sun(errors: Singles, strays: Singles) -> Singles:
    """The second light, if a stretch too large for an object is evenly brighter or darker, and pale."""
    pale = strays < 0.5
    for candidates, least in ((errors[..., 1] > _EVEN, 0.03), (errors[..., 1] < -_EVEN, 0.1)):
        count, stretches, stats, _ = cv2.connectedComponentsWithStats((candidates & pale).view(np.uint8))
        if count < 2:
            continue
        largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
        within = stretches == largest
        is_cut_off = within[[0, -1]].any() or within[:, [0, -1]].any()
        if within.mean() > (least if is_cut_off else 0.15):
            sun = np.median(errors[within], axis=0)
            if np.median(np.hypot(*((errors[within] - sun) @ _TO_CHROMA.T).T)) < _TOLERANCE / 2:
                return np.asarray(sun)
    return _NO_SUN


def _spread_over(weighted: Singles, fallback: Singles, side: int) -> Singles:
    """The local mean of the first three channels by the fourth, from further off where it has no weight."""
    near, far = cv2.blur(weighted, (side, side)), cv2.blur(weighted, (4 * side + 1,) * 2)
    sums = near + 0.05 * far
    return np.asarray((sums[..., :3] + 1e-4 * fallback) / (sums[..., 3:] + 1e-4), np.float32)
