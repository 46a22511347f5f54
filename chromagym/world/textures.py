"""The prints on the picture, the mug and the box, drawn by code."""

import functools
import math

import cv2
import numpy as np

from chromagym.arrays import Bytes
from chromagym.checks import one_of
from chromagym.world.things import IDENTITIES

_SIZES = {"picture": (192, 256), "mug": (192, 512), "box": (192, 192)}
"""Rows and columns. The camera sees about two texels to a pixel. The mug's print goes right round it."""
_LETTERS = {"picture": "AKMR4ZW", "mug": "GS2Q5J&", "box": "EFHTYP7"}
_MARGIN = 10
_INKED_SHARE = 0.3
_RADII = (26.0, 8.0)


@functools.cache
def texture(identity: str) -> Bytes:
    """The share of black ink over the paint, 0 to 255, as seen from outside. Not to be written to."""
    identity = one_of("identity", identity, IDENTITIES)
    rng = np.random.default_rng(IDENTITIES.index(identity))
    ink = np.zeros(_SIZES[identity], np.uint8)
    # Large marks first, then ever smaller ones in the gaps: features at several scales, and none repeats.
    for radius in np.geomspace(*_RADII, ink.size // 40).tolist():
        mark = _mark(radius, _LETTERS[identity], rng)
        top, left = (rng.integers(_MARGIN // 2, side - len(mark) - _MARGIN // 2) for side in ink.shape)
        under = ink[top : top + len(mark), left : left + len(mark)]
        if not under[cv2.dilate(mark, np.ones((7, 7), np.uint8)) > 0].any():
            under |= mark
            if ink.mean() > 255 * _INKED_SHARE:
                break
    ink.flags.writeable = False
    return ink


def _mark(radius: float, letters: str, rng: np.random.Generator) -> Bytes:
    """A letter or a jagged blot, at any angle, in a square of its own."""
    half = math.ceil(radius) + 3
    mark = np.zeros((2 * half, 2 * half), np.uint8)
    if radius > 15 and rng.random() < 0.5:
        letter, font, scale = rng.choice(list(letters)), cv2.FONT_HERSHEY_SIMPLEX, radius / 15
        (width, height), _ = cv2.getTextSize(letter, font, scale, 1)
        cv2.putText(mark, letter, (half - width // 2, half + height // 2), font, scale, 255, 2)
        turn = cv2.getRotationMatrix2D((half, half), rng.uniform(0, 360), 1)
        return np.asarray(cv2.warpAffine(cv2.dilate(mark, np.ones((3, 3), np.uint8)), turn, mark.shape))
    count = rng.integers(3, 9)
    angles = (np.arange(count) + rng.uniform(-0.4, 0.4, count)) * math.tau / count + rng.uniform(0, math.tau)
    corners = half + radius * rng.uniform(0.3, 1, count) * np.array([np.cos(angles), np.sin(angles)])
    cv2.fillPoly(mark, [corners.T.round().astype(np.int32)], 255, cv2.LINE_AA)
    return mark
