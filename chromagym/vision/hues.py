"""The colour operator: a histogram of hues."""

import functools
from typing import Any

import cv2
import numpy as np

from chromagym.arrays import Bools, Bytes, Singles
from chromagym.vision.outcomes import UNKNOWN
from chromagym.world.things import EMPTY, PAINTS

BINS = 180
HUES_DEG = {"red": (335, 380), "green": (75, 170), "blue": (195, 265)}
"""The hues that go by each name. Between them lie orange and yellow, cyan, and purple and pink."""

_DEGREES = np.arange(BINS) * 360 / BINS
_BANDS = np.array([(_DEGREES - low) % 360 < high - low for low, high in map(HUES_DEG.__getitem__, PAINTS)])
_VIVID = (0, 60, 25), (255, 255, 255)
_MIN_VIVID, _MIN_NAMED, _RIVAL = 0.25, 0.45, 0.2


def brightest(image: Bytes) -> Any:
    """Print stands out in its paint's own channel, whereas blue paint is nearly black in luma."""
    return functools.reduce(cv2.max, cv2.split(image))


def vivid_hues(image: Bytes, mask: Bools) -> tuple[Bytes, Bytes, Singles]:
    """The image in HSV, the part of the mask that is neither grey nor black, and its histogram of hues."""
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
    vivid = cv2.inRange(hsv, *map(np.array, _VIVID)) & mask.view(np.uint8)
    return (
        np.asarray(hsv),
        vivid,
        np.asarray(cv2.calcHist([hsv], [0], vivid, [BINS], [0, BINS]), np.float32).ravel(),
    )


def color_of(image: Bytes, mask: Bools) -> str:
    """The paint that dominates the masked pixels. Black, white and grey, such as print, count for none."""
    counts = vivid_hues(image, mask)[2]
    vivid, named = float(counts.sum()), (_BANDS @ counts).tolist()
    if vivid <= _MIN_VIVID * np.count_nonzero(mask) or sum(named) < _MIN_NAMED * vivid:
        return EMPTY
    second, first = sorted(named)[-2:]
    return UNKNOWN if second > _RIVAL * first else PAINTS[named.index(first)]
