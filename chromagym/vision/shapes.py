"""The shape operator: moments of the outline that no affine map changes."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from chromagym.arrays import Bools, Bytes, Floats
from chromagym.vision.background import shrunk
from chromagym.vision.hues import brightest
from chromagym.vision.outcomes import UNKNOWN
from chromagym.world.things import EMPTY, SHAPES

_MIN_AREA, _MAX_SIDE = 30, 200
_SPUR = 0.15
_MAX_ELONGATION = 2.3
_MIN_SOLIDITY, _NOTCH = 0.88, 0.07
_MIN_NEIGHBOUR = 0.16
"""Less of a region than this is a handle, not a second object."""
_MAX_PRINT = 0.08
_MAX_DISTANCE, _RIVAL = 0.06, 1.25
_ORDERS = np.arange(3, 9)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)
_CORNERS = {"circle": 48, "triangle": 3, "square": 4}
_THICKNESSES = (0.0, 0.1, 0.2, 0.3, 0.4)
"""How far a solid's base shows beyond its top, in square roots of the top's area."""


def dominant_outline(mask: Bools) -> Any:
    """The outline of the mask's largest part, if that is large enough to have a shape."""
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(outlines, key=cv2.contourArea, default=None)
    return largest if largest is not None and cv2.contourArea(largest) >= _MIN_AREA else None


def invariants(polygon: Any) -> tuple[Floats, float]:
    """The sizes of the complex moments c30 to c80 once the polygon is whitened, and its elongation.

    Whitening leaves only a turn or a flip of any affine map, and neither changes a complex moment's size.
    """
    moments = cv2.moments(polygon)
    area, spread = moments["m00"], moments["mu20"] + moments["mu02"]
    stretch = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]) / spread
    squeeze = stretch / (1 + math.sqrt(max(1 - abs(stretch) ** 2, 1e-9)))
    points = polygon.reshape(-1, 2) @ (1, 1j) - complex(moments["m10"], moments["m01"]) / area
    points = (points - squeeze * points.conj()) * math.sqrt(math.pi / (area * (1 - abs(squeeze) ** 2)))
    edges = np.concatenate([points[1:], points[:1]]) - points
    # Green's theorem, with a quadrature along each edge that is exact for these powers.
    along = points[:, None] + edges[:, None] * (_NODES + 1) / 2
    weights = (points.conj() * edges).imag[:, None] * _WEIGHTS / 2
    sums = weights.ravel() @ np.vander(along.ravel(), _ORDERS[-1] + 1, increasing=True)[:, _ORDERS[0] :]
    sizes = np.abs(sums) / (math.pi * (_ORDERS + 2))
    # Blur and noise weigh more on the higher orders.
    return sizes * 1.25 ** (3.0 - _ORDERS), (1 + abs(squeeze)) / (1 - abs(squeeze))


def shape_of(image: Bytes, mask: Bools) -> str:
    """The flat or thick shape, seen at any slant, that is nearest to the mask's dominant outline.

    A printed object has an identity and no shape, so it gives "empty".
    """
    image, mask = shrunk(image, _MAX_SIDE), shrunk(mask.view(np.uint8), _MAX_SIDE).view(np.bool_)
    outline = dominant_outline(mask)
    if outline is None:
        return EMPTY
    notches = _notches(outline)
    if _smaller_side(outline, notches) > _MIN_NEIGHBOUR:
        return UNKNOWN
    if _printed_share(image, mask, cv2.boundingRect(outline)) > _MAX_PRINT:
        return EMPTY
    if len(notches) > 1:
        outline = _without_spurs(mask, cv2.contourArea(outline))
    if outline is None or cv2.contourArea(outline) < _MIN_SOLIDITY * cv2.contourArea(cv2.convexHull(outline)):
        return EMPTY
    seen, elongation = invariants(cv2.convexHull(outline))
    distances = np.sqrt(np.square(_prototypes() - seen).sum(axis=2).min(axis=1)).tolist()
    first, second = sorted(distances)[:2]
    if elongation > _MAX_ELONGATION or first > _MAX_DISTANCE:
        return EMPTY
    return UNKNOWN if second < _RIVAL * first else SHAPES[distances.index(first)]


def _notches(outline: Any) -> list[int]:
    """The indices of the deepest point of each bay in the outline, in order."""
    # OpenCV refuses a hull whose indices are out of order, as they are if the outline touches itself.
    corners = np.sort(cv2.convexHull(outline, returnPoints=False), axis=0)
    bays = cv2.convexityDefects(outline, corners) if len(outline) > 3 else None
    least = 256 * max(_NOTCH * math.sqrt(cv2.contourArea(outline)), 2)
    return [] if bays is None else sorted(bays[..., 2][bays[..., 3] > least].tolist())


def _smaller_side(outline: Any, notches: list[int]) -> float:
    """The share of the area beyond the evenest cut between two notches. Objects that meet leave two."""
    area = cv2.contourArea(outline)
    shares = [cv2.contourArea(outline[i : j + 1]) / area for i, j in itertools.combinations(notches, 2)]
    return max((min(share, 1 - share) for share in shares), default=0.0)


def _without_spurs(mask: Bools, area: float) -> Any:
    """The outline less thin growths, such as the black of a contact shadow, if little is lost."""
    side = int(_SPUR * math.sqrt(area)) | 1
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    outline = dominant_outline(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, brush) > 0)
    return outline if outline is not None and cv2.contourArea(outline) > 0.9 * area else None


def _printed_share(image: Bytes, mask: Bools, box: Sequence[int]) -> float:
    """The share of the mask under marks that are much darker than what surrounds them."""
    x, y, width, height = box
    crop = np.s_[y : y + height, x : x + width]
    size = min(width, 48), min(height, 48)
    within = cv2.resize(mask[crop].view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    core = cv2.erode(within, np.ones((3, 3), np.uint8), borderValue=0)
    paint = cv2.multiply(brightest(np.asarray(cv2.resize(image[crop], size))), core)
    filled = cv2.morphologyEx(paint, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    marks = (paint > 0) & (cv2.addWeighted(filled, 0.85, paint, -1, -4) > 0)
    return int(marks.sum()) / max(cv2.countNonZero(paint), 1)


@functools.cache
def _prototypes() -> Floats:
    """(shape, view, order): the invariants of prisms of several thicknesses and turns, sharp and blurred."""
    return np.array(
        [
            [
                invariants(_silhouette(_CORNERS[shape], thickness, turn, rounding))[0]
                for thickness in _THICKNESSES
                for turn in np.linspace(0, math.pi / _CORNERS[shape], 5)
                for rounding in (0.0, 0.1, 0.2)
            ]
            for shape in SHAPES
        ]
    )


def _silhouette(corners: int, thickness: float, turn: float, rounding: float) -> Any:
    top = np.exp(1j * (turn + np.arange(corners) * math.tau / corners))
    size = math.sqrt(corners / 2 * math.sin(math.tau / corners))
    points = np.add.outer(
        np.add.outer(top, [0, thickness * size]), rounding * np.exp(1j * np.arange(12) * math.tau / 12)
    )
    return cv2.convexHull(
        100 * np.column_stack([points.real.ravel(), points.imag.ravel()]).astype(np.float32)
    )
