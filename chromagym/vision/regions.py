"""The regions of interest of section 4.2, and each one as a later frame shows it."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from chromagym.arrays import Bools, Bytes, Ints
from chromagym.checks import InputError
from chromagym.jit import inlined, pixel_kernel
from chromagym.vision.background import Background, Box, Light, checked_picture, smoothed
from chromagym.vision.departure import FOREGROUND, TOE

_MIN_AREA, _MAX_HOLE = 0.0006, 0.004
"""Shares of the picture."""
_MARGIN = 0.033
"""Of the picture's longer side: how far a region may have moved in a later frame."""
_DETAIL_SIDE = 640
"""A patch's mask is worked out as if the picture were no longer than this."""
_GROWTH = 6
"""Pixels, at that size, by which a region may outgrow its first outline."""
_SMALL = np.ones((3, 3), np.uint8)
_ROUND = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


@dataclass(frozen=True, eq=False)
class Region:
    """A connected part of a picture that is not table."""

    box: Box
    """x, y, width and height."""
    mask: Bools = field(repr=False)
    """Over the box."""
    foreground: Bools | None = field(default=None, repr=False)
    """Over the whole picture: all that is not table. It tells the region from its neighbours later on."""

    def __post_init__(self) -> None:
        if self.mask.dtype != np.bool_ or self.mask.shape != (self.box[3], self.box[2]):
            raise InputError(
                f"The mask of the box {self.box} must be bool, of shape {(self.box[3], self.box[2])}, "
                f"not {self.mask.dtype} {self.mask.shape}"
            )

    @functools.cached_property
    def area(self) -> int:
        """In pixels."""
        return int(np.count_nonzero(self.mask))

    def window(self, image_shape: tuple[int, ...]) -> Box:
        """All the pixels that `patch` reads."""
        x, y, width, height = self.box
        margin = max(math.ceil(_MARGIN * max(image_shape[:2])), _GROWTH + 2)
        left, top = max(x - margin, 0), max(y - margin, 0)
        right, bottom = min(x + width + margin, image_shape[1]), min(y + height + margin, image_shape[0])
        return left, top, right - left, bottom - top

    @functools.cached_property
    def _layouts(self) -> dict[tuple[int, ...], "_Layout"]:
        return {}


@dataclass(frozen=True, eq=False)
class Patch:
    """A region as one frame shows it."""

    image: Bytes
    """RGB, with the colour of the light brought back to that in which the background was learned."""
    mask: Bools
    origin: tuple[int, int] = (0, 0)
    """x and y of the first pixel, in the frame."""
    shift: tuple[int, int] = (0, 0)
    """How far the picture has moved since the region was found."""
    foreground: Bools | None = field(default=None, repr=False)

    def part(self, mask: Bools) -> Region | None:
        """The region that these pixels of the patch covered in the frame where their parent was found."""
        left, top = self.origin[0] - self.shift[0], self.origin[1] - self.shift[1]
        mask, left, top = mask[max(-top, 0) :, max(-left, 0) :], max(left, 0), max(top, 0)
        if self.foreground is not None:
            mask = mask[: max(self.foreground.shape[0] - top, 0), : max(self.foreground.shape[1] - left, 0)]
        if not mask.any():
            return None
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return Region(
            (left + x, top + y, width, height), mask[y : y + height, x : x + width], self.foreground
        )


@dataclass(frozen=True)
class _Layout:
    """A region's window in the frame where it was found, at the size that its mask is worked out in."""

    table: Bytes
    territory: Bytes
    """Near the region, and nearer to it than to anything else."""
    inside: Ints
    outside: Ints
    """(n, 2): x and y of points just within the outlines in the window, and of points just beyond them."""


def find_regions(image: Bytes, background: Background) -> list[Region]:
    """The parts of an RGB picture that differ from the background, largest first."""
    height, width = checked_picture(image).shape[:2]
    departure = background.survey(image)
    small = _solid(departure, FOREGROUND, _MAX_HOLE * departure.size)
    whole = cv2.threshold(cv2.resize(small, (width, height)), 160, 1, cv2.THRESH_BINARY)[1]
    outlines, nesting = cv2.findContours(whole, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    regions = []
    for index, outline in enumerate(outlines):
        if nesting[0, index, 3] < 0 and cv2.contourArea(outline) >= _MIN_AREA * whole.size:
            x, y, across, down = cv2.boundingRect(outline)
            mask = np.zeros((down, across), np.uint8)
            cv2.drawContours(mask, outlines, index, 1, cv2.FILLED, cv2.LINE_8, nesting, 1, (-x, -y))
            regions.append(Region((x, y, across, down), mask.view(np.bool_), whole.view(np.bool_)))
    clear = [region for region in regions if _is_clear(region, departure, len(departure) / height)]
    return sorted(clear, key=lambda region: (-region.area, region.box))


def _is_clear(region: Region, departure: Bytes, scale: float) -> bool:
    """Whether the region is large, or a fair part of it well past the limit. Grain in a shadow is neither."""
    x, y, width, height = (math.ceil(side * scale) for side in region.box)
    strong = np.count_nonzero(departure[y : y + height, x : x + width] > 1.4 * FOREGROUND)
    area = region.area * scale**2
    return bool(strong > 0.2 * area or area > _MAX_HOLE * departure.size)


def patch(image: Bytes, background: Background, region: Region) -> Patch:
    """Find the region again in a new frame, in which the camera may have moved and the light changed."""
    shape = checked_picture(image).shape
    box = x, y, width, height = region.window(shape)
    if shape not in region._layouts:
        region._layouts[shape] = _lay_out(region, shape)
    layout = region._layouts[shape]
    crop = image[y : y + height, x : x + width]
    down, across = layout.table.shape
    pixels = smoothed(crop, (across, down))
    light = background.light_on(pixels, box, shape, layout.table)
    departure = background.departure(pixels, box, shape, light)
    near = np.zeros(departure.shape, np.uint8)
    reach = math.ceil(_MARGIN * min(max(shape), _DETAIL_SIDE))
    right, lower, level = _follow(departure, layout.inside, layout.outside, layout.territory, reach, near)
    # Closing takes in print that reaches the edge.
    closed = cv2.morphologyEx(near, cv2.MORPH_CLOSE, _SMALL)
    mask = _solid(closed, level, _MAX_HOLE * shape[0] * shape[1] * across * down / (width * height))
    if (across, down) != (width, height):
        mask = cv2.resize(mask, (width, height))
    shift = round(right * width / across), round(lower * height / down)
    return Patch(_balanced(crop, light), mask > 127, (x, y), shift, region.foreground)


def _solid(departure: Any, level: float, max_hole: float) -> Any:
    """255 where the departure passes `level`, with specks removed and small holes, such as ink, filled."""
    mask = cv2.threshold(departure, level, 255, cv2.THRESH_BINARY)[1]
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, outline in enumerate(outlines):
        if nesting[0, index, 3] >= 0 and cv2.contourArea(outline) < max_hole:
            cv2.fillPoly(mask, [outline], 255)
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SMALL)


def _balanced(crop: Bytes, light: Light) -> Bytes:
    """The crop without the light's change of colour. Its change of strength stays."""
    gains = light.gains[0, 0]
    scales = np.exp(gains.sum() / 3 - gains)
    return np.asarray(cv2.transform(crop, np.column_stack([np.diag(scales), TOE * (scales - 1)])))


def _lay_out(region: Region, shape: tuple[int, ...]) -> _Layout:
    left, top, across, down = region.box
    found_in = shape[:2] if region.foreground is None else region.foreground.shape
    if found_in != shape[:2] or min(left, top) < 0 or left + across > shape[1] or top + down > shape[0]:
        raise InputError(f"The region at {region.box} is not of a picture of {shape[1]} x {shape[0]} pixels")
    x, y, width, height = region.window(shape)
    own = np.zeros((height, width), np.uint8)
    own[top - y : top - y + down, left - x : left - x + across] = region.mask
    taken = own if region.foreground is None else own | region.foreground[y : y + height, x : x + width]
    scale = min(_DETAIL_SIDE / max(shape), 1)
    size = math.ceil(width * scale), math.ceil(height * scale)
    mine, full = (cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT) for mask in (own, taken))
    # Slivers between two outlines of one object, taken from different frames, are nobody's.
    others = cv2.morphologyEx(full - mine, cv2.MORPH_OPEN, _ROUND)
    to_mine, to_others, to_any = (cv2.distanceTransform(1 - m, cv2.DIST_L2, 3) for m in (mine, others, full))
    depth = cv2.distanceTransform(full, cv2.DIST_L2, 3)
    return _Layout(
        table=(to_any > _GROWTH).view(np.uint8),
        territory=((to_mine <= _GROWTH) & (to_mine < to_others)).view(np.uint8),
        inside=_some((depth > 0) & (depth < 4)),
        outside=_some((to_any > 0) & (to_any < 4)),
    )


def _some(mask: Bools) -> Ints:
    """Up to 150 of the mask's points, evenly spread."""
    points = np.flatnonzero(mask)
    rows, columns = np.divmod(points[:: len(points) // 150 + 1], mask.shape[1])
    return np.column_stack([columns, rows])


@inlined
def _total(departure: Bytes, points: Ints, right: int, lower: int) -> int:
    """The sum of the departure at the points, once they are shifted."""
    total = 0
    for index in range(len(points)):
        x = min(max(points[index, 0] + right, 0), departure.shape[1] - 1)
        y = min(max(points[index, 1] + lower, 0), departure.shape[0] - 1)
        total += int(departure[y, x])
    return total


@pixel_kernel
def _follow(
    departure: Bytes, inside: Ints, outside: Ints, territory: Bytes, reach: int, near: Bytes
) -> tuple[int, int, float]:
    """Slide the old outlines onto the new ones, and copy the departure within the territory to `near`.

    Returns the shift, and the level that puts a blurred edge where the sharp one would be.
    """
    right, lower, best, step = 0, 0, -(1 << 30), 4
    span = reach // 4
    while step:
        from_x, from_y = right, lower
        for y in range(from_y - span * step, from_y + span * step + 1, step):
            for x in range(from_x - span * step, from_x + span * step + 1, step):
                fit = _total(departure, inside, x, y) - _total(departure, outside, x, y)
                # Of equal fits, as when the object has gone, the least shift wins.
                fit -= 8 * (abs(x) + abs(y))
                if fit > best:
                    right, lower, best = x, y, fit
        step, span = step // 2, 1
    height, width = near.shape
    for y in range(max(lower, 0), height + min(lower, 0)):
        start, old_start = max(right, 0), max(-right, 0)
        source, target, within = departure[y, start:], near[y, start:], territory[y - lower, old_start:]
        for x in range(width - abs(right)):
            target[x] = source[x] * within[x]
    typical = _total(departure, inside, right, lower) / max(len(inside), 1)
    return right, lower, max(0.45 * typical, FOREGROUND)
