"""What counts as an image, and the two colour spaces."""

import cv2
import numpy as np

from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.jit import inlined

TO_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
"""Full-range BT.601, with Cb and Cr centred on zero."""
CHROMA_ZERO = np.array([0.0, 128.0, 128.0])


def checked_image(image: object, name: str = "image") -> Bytes:
    """`image` in contiguous memory, if it is a uint8 array of three channels."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise InputError(f"{name} must be a uint8 array of shape (height, width, 3), not {describe(image)}")
    return np.ascontiguousarray(image)


def as_rgb(image: Bytes, color_space: str) -> Bytes:
    """An `"rgb"` or `"ycbcr"` image in RGB."""
    if color_space == "ycbcr":
        return np.asarray(cv2.cvtColor(image[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB), np.uint8)
    return image


@inlined
def split_channels(row: Bytes, planes: Bytes) -> None:
    """Copy a row of bytes into three planes. Arithmetic on those vectorises far better."""
    first, second, third = planes[0], planes[1], planes[2]
    for at in range(len(row) // 3):
        first[at], second[at], third[at] = row[3 * at], row[3 * at + 1], row[3 * at + 2]


def describe(given: object) -> str:
    """The type and shape of what was given in place of an array."""
    return f"{given.dtype} {given.shape}" if isinstance(given, np.ndarray) else type(given).__name__
