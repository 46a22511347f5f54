"""Measure and undo a lens's dark, tinted corners."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from chromagym.arrays import Bytes, Floats, Ints, Singles
from chromagym.checks import one_of
from chromagym.jit import pixel_kernel
from chromagym.vision.images import CHROMA_ZERO, TO_YCBCR, checked_image, split_channels

_FROM_YCBCR = np.linalg.inv(TO_YCBCR).astype(np.float32)
_DECODERS = {
    "rgb": np.column_stack([TO_YCBCR, np.zeros(3)]).astype(np.float32),
    "ycbcr": np.column_stack([np.eye(3), -CHROMA_ZERO]).astype(np.float32),
}
_MOST_LOSS = 0.8
_CLIPPED = 240  # A surface that saturates the sensor looks evener than it is.
_ROUNDS = 6
_SHADING = 0.2  # Uneven light alone tilts a surface by up to this share of its value.
_RIDGE = 5.0  # Squared levels. Without surfaces that differ in a channel, its loss stays near zero.


def squared_radii(columns: Floats | Ints, rows: Floats | Ints, width: int, height: int) -> Floats:
    """Squared distances from the image's centre, which reach 1 in its corners."""
    squared = (2 * columns - width + 1.0) ** 2 + (2 * rows - height + 1.0) ** 2
    return np.asarray(squared / (width**2 + height**2))


@dataclass(frozen=True)
class Vignette:
    """Each of Y, Cb − 128 and Cr − 128 reads `value + radius² × (tint − loss × value)`."""

    loss: tuple[float, ...] = (0.0, 0.0, 0.0)
    tint: tuple[float, ...] = (0.0, 0.0, 0.0)

    @classmethod
    def measure(cls, pixels: Bytes, radii_squared: Floats, surfaces: Ints) -> Self:
        """From (n, 3) RGB pixels, where those with one `surfaces` id show one evenly lit surface."""
        _, surface, counts = np.unique(surfaces, return_inverse=True, return_counts=True)
        mean_radius = np.bincount(surface, radii_squared) / counts
        offset = radii_squared - mean_radius[surface]
        leverage = np.bincount(surface, offset**2) + 1e-9
        weights = np.sqrt(leverage)  # Shading, not noise, is the main error: more pixels help less.
        weights *= np.where(np.bincount(surface, pixels.max(axis=1) > _CLIPPED) > 0.02 * counts, 1e-3, 1)
        lines = []
        for channel, values in enumerate(TO_YCBCR @ pixels.T):
            slope = np.bincount(surface, offset * values) / leverage
            mean = np.bincount(surface, values) / counts
            # Black stays black in Y, so that line goes through the origin.
            lines.append(_fit_line(mean, mean - slope * mean_radius, slope, weights, has_tint=channel > 0))
        return cls(*zip(*lines, strict=True))

    def undo(self, image: Bytes, color_space: str = "rgb") -> Bytes:
        """The RGB image that an even lens would have given, from an `"rgb"` or `"ycbcr"` one."""
        image = checked_image(image)
        decoder = _DECODERS[one_of("colour space", color_space, _DECODERS)]
        even = np.empty_like(image)
        flat = (len(image), 3 * image.shape[1])
        width = image.shape[1]
        room = np.empty((3, width), np.uint8), np.empty((3, width), np.int32)
        _undo(image.reshape(flat), decoder, self._lens, _FROM_YCBCR, *room, even.reshape(flat))
        return even

    @functools.cached_property
    def _lens(self) -> Singles:
        return np.array((self.loss, self.tint), np.float32)

    def undo_pixels(self, pixels: Bytes, radii_squared: Floats) -> Floats:
        """The same for (n, 3) RGB pixels from anywhere in an image, unrounded."""
        radii = radii_squared[:, None]
        return np.asarray((pixels @ TO_YCBCR.T - radii * self.tint) / (1 - radii * self.loss) @ _FROM_YCBCR.T)

    def apply_pixels(self, pixels: Floats, radii_squared: Floats) -> Floats:
        """The inverse of `undo_pixels`."""
        radii = radii_squared[:, None]
        return np.asarray((pixels @ TO_YCBCR.T * (1 - radii * self.loss) + radii * self.tint) @ _FROM_YCBCR.T)


def _fit_line(
    mean: Floats, at_center: Floats, slope: Floats, trust: Floats, has_tint: bool
) -> tuple[float, float]:
    """The loss and tint in `slope = tint − loss × at_center`, reweighted against stray surfaces.

    A wrong slope makes `at_center` wrong too, so each surface's say goes by its `mean`, which stays right.
    """
    weights, loss, tint = trust, 0.0, 0.0
    for _ in range(_ROUNDS):
        weights = weights / weights.sum()
        say = weights * (mean - has_tint * (weights @ mean))
        loss = float(np.clip(-(say @ slope) / (max(say @ at_center, 0) + _RIDGE), 0, _MOST_LOSS))
        tint = has_tint * float(weights @ (slope + loss * at_center))
        misses = np.abs(slope + loss * at_center - tint)
        usual = np.quantile(misses, 0.5, weights=trust, method="inverted_cdf")
        weights = trust / (1 + (misses / (3 * usual + _SHADING * np.abs(mean) + 1)) ** 2) ** 2
    return loss, tint


@pixel_kernel
def _undo(
    image: Bytes, decoder: Singles, lens: Singles, encoder: Singles, planes: Bytes, levels: Ints, even: Bytes
) -> None:
    height, width = image.shape[0], image.shape[1] // 3
    one, two, half, middle = np.float32(1), np.float32(2), np.float32(0.5), np.float32(width - 1)
    scale = np.float32(1 / (width**2 + height**2))
    # Read into locals, or the compiler reloads them after every store and does not vectorise.
    y0, y1, y2 = decoder[0, 0], decoder[0, 1], decoder[0, 2]
    b0, b1, b2, b3 = decoder[1, 0], decoder[1, 1], decoder[1, 2], decoder[1, 3]
    r0, r1, r2, r3 = decoder[2, 0], decoder[2, 1], decoder[2, 2], decoder[2, 3]
    y_loss, cb_loss, cr_loss = lens[0, 0], lens[0, 1], lens[0, 2]
    y_tint, cb_tint, cr_tint = lens[1, 0], lens[1, 1], lens[1, 2]
    red_cr, green_cb, green_cr, blue_cb = encoder[0, 2], encoder[1, 1], encoder[1, 2], encoder[2, 1]
    firsts, seconds, thirds, reds, greens, blues = (
        planes[0],
        planes[1],
        planes[2],
        levels[0],
        levels[1],
        levels[2],
    )
    for row in range(height):
        split_channels(image[row], planes)
        target, down = even[row], np.float32(2 * row - height + 1)
        for at in range(width):
            across = np.float32(np.int32(at)) * two - middle
            radius = (across * across + down * down) * scale
            first, second, third = np.float32(firsts[at]), np.float32(seconds[at]), np.float32(thirds[at])
            y = (y0 * first + y1 * second + y2 * third - radius * y_tint) / (one - radius * y_loss) + half
            cb = (b0 * first + b1 * second + b2 * third + b3 - radius * cb_tint) / (one - radius * cb_loss)
            cr = (r0 * first + r1 * second + r2 * third + r3 - radius * cr_tint) / (one - radius * cr_loss)
            reds[at], greens[at], blues[at] = (
                y + red_cr * cr,
                y + green_cb * cb + green_cr * cr,
                y + blue_cb * cb,
            )
        for channel in range(3):
            for at in range(width):
                level = levels[channel, at]
                planes[channel, at] = 0 if level < 0 else 255 if level > 255 else level
        for at in range(width):
            target[3 * at], target[3 * at + 1], target[3 * at + 2] = firsts[at], seconds[at], thirds[at]
