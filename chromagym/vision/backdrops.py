"""The surfaces of a photo besides its table: a wall, the floor, a sheet under the objects, a hard shadow."""

from typing import Any

import cv2
import numpy as np

from chromagym.arrays import Bools, Singles

_TINT, _SHADE = 0.11, 0.3
"""A pixel is not plain table if its colour, or its brightness, is this far off. All limits are logarithms."""
_EDGE_TINT, _EDGE_SHADE = 0.14, 0.45
"""A change within three pixels that ends a surface. Grain and creases stay below."""
_FADE = 0.06
"""A stretch whose outline mostly changes by less than this fades into the table, as a dark corner does."""
_SPAN = 0.3
"""Of the picture's border: more than an object that is cut off by it takes."""
_SHEET, _PALE_SHEET, _PALE = 0.35, 0.12, 0.25
"""Shares of the picture from which a stretch with things on it is a sheet, and how grey a pale one is."""
_THING = 0.001
_PALE_GRAIN, _GRAIN_DEVIATIONS = 0.18, 5
_STOUT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (19, 19))
"""It fits in a white object, and in no streak."""
_NEAR = np.ones((3, 3), np.uint8)


def with_backdrops(seen: Singles, table: Singles) -> Singles:
    """`table`, the logarithms of one surface, with the other surfaces of the picture `seen` laid over it."""
    errors = seen - table
    is_table = (_tint(errors) < _TINT) & (abs(errors.mean(axis=2)) < _SHADE)
    grey = seen.mean(axis=2)
    tint_steps = cv2.morphologyEx(seen - grey[..., None], cv2.MORPH_GRADIENT, _NEAR).max(axis=2)
    shade_steps = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEAR)
    is_smooth = (tint_steps < _EDGE_TINT) & (shade_steps < _EDGE_SHADE)
    steps = np.maximum(tint_steps, shade_steps / 2)
    count, stretches, stats, _ = cv2.connectedComponentsWithStats(
        (is_smooth & ~is_table).view(np.uint8), connectivity=4
    )
    backdrop = np.zeros(grey.shape, bool)
    for index in range(1, count):
        if stats[index, cv2.CC_STAT_AREA] > _THING * grey.size:
            stretch = stretches == index
            if _is_backdrop(stretch, seen, steps):
                backdrop |= stretch
    table = np.where(_is_pale_grain(errors, is_table & is_smooth)[..., None], seen, table)
    if not backdrop.any():
        return table
    known = np.where(backdrop[..., None], _smoothed_within(seen, backdrop), table)
    is_plain = is_table & is_smooth
    filled = _from_nearest(known, backdrop | is_plain)
    is_seam = _grown(backdrop, 3) & _grown(cv2.erode(is_plain.view(np.uint8), _NEAR) > 0, 5) & ~backdrop
    return np.where((is_seam & _is_blend(seen, filled))[..., None], seen, filled)


def _is_backdrop(stretch: Bools, seen: Singles, steps: Singles) -> bool:
    sides = stretch[0], stretch[-1], stretch[:, 0], stretch[:, -1]
    top, bottom, left, right = (side.any() for side in sides)
    border = np.concatenate(sides).mean()
    if (top and bottom) or (left and right) or border > _SPAN:
        return True
    if border and np.quantile(steps[_grown(stretch, 1) & ~stretch], 0.6) < _FADE:
        return True
    if stretch.mean() < (_PALE_SHEET if np.median(_tint(seen[stretch])) < _PALE else _SHEET):
        return False
    outlines, nesting = cv2.findContours(stretch.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = (outline for outline, links in zip(outlines, nesting[0], strict=True) if links[3] >= 0)
    return any(cv2.contourArea(hole) > _THING * stretch.size for hole in holes)


def _is_pale_grain(errors: Singles, is_plain: Bools) -> Bools:
    """Streaks too bright for the limits, which only carry on the way in which the table varies."""
    if np.count_nonzero(is_plain) < 100:
        return np.zeros_like(is_plain)
    precision = np.linalg.inv(np.cov(errors[is_plain].T) + 1e-5 * np.eye(3)).astype(np.float32)
    deviations = np.sqrt((errors @ precision * errors).sum(axis=2))
    is_pale = errors.mean(axis=2) > _PALE_GRAIN
    is_stout = cv2.morphologyEx(is_pale.view(np.uint8), cv2.MORPH_OPEN, _STOUT) > 0
    return np.asarray(is_pale & ~is_stout & (deviations < _GRAIN_DEVIATIONS))


def _is_blend(seen: Singles, surfaces: Singles) -> Bools:
    """Whether a pixel lies between the surfaces near it, as the seam of two does and an object does not."""
    reach = np.ones((9, 9), np.uint8)
    low, high = cv2.erode(surfaces, reach) - _TINT, cv2.dilate(surfaces, reach) + _TINT
    return np.asarray(((seen > low) & (seen < high)).all(axis=2))


def _tint(logs: Singles) -> Any:
    return np.linalg.norm(logs - logs.mean(axis=-1, keepdims=True), axis=-1)


def _grown(mask: Bools, reach: int) -> Bools:
    return np.asarray(cv2.dilate(mask.view(np.uint8), _NEAR, iterations=reach) > 0)


def _smoothed_within(logs: Singles, mask: Bools) -> Any:
    weights = mask.astype(np.float32)
    return cv2.blur(logs * weights[..., None], (7, 7)) / (cv2.blur(weights, (7, 7))[..., None] + 1e-6)


def _from_nearest(logs: Singles, is_known: Bools) -> Singles:
    nearest = cv2.distanceTransformWithLabels(
        (~is_known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    return np.asarray(logs[is_known][nearest.astype(np.intp) - 1], np.float32)
