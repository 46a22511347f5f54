"""Find a known object in an image before its colours are known: project it, then slide it until it fits."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from chromagym.agents.senses import View
from chromagym.agents.viewpoints import Sight
from chromagym.arrays import Bools, Bytes, Floats, Ints, Singles
from chromagym.vision import UNLABELLED
from chromagym.world import field
from chromagym.world.materials import COLORS, MATERIALS
from chromagym.world.scene import Box, Cylinder, Prism, Shape, on_ground, transform

SAME_COLOR = 0.3
"""The distance between `appearance`s within which pixels may show one paint."""

_LEAST_FIT = 0.6
_LEAST_AREA_PX = 12
_PROBES = 48
_SCALES = np.geomspace(0.7, 1 / 0.7, 7, dtype=np.float64)
_BRIGHTNESS_WEIGHT = 0.4
_APPEARANCE = (np.eye(3) - (1 - _BRIGHTNESS_WEIGHT) / 3).astype(np.float32)
_LOG_LEVEL = np.log(np.arange(256) + 30).astype(np.float32)  # The offset tames the noise of dark pixels.


class Patch(NamedTuple):
    """The pixels that show one colour of an object."""

    columns: Ints
    rows: Ints
    parts: Ints
    """Which of 16 parts of the object each pixel shows, alike from frame to frame."""


class Located(NamedTuple):
    patches: dict[int, Patch]
    """By label."""
    range_m: float
    bearing_rad: float


def appearance(pixels: Bytes) -> Singles:
    """RGB pixels in a space where shading moves a colour little, and a change of paint moves it far."""
    return np.asarray(_LOG_LEVEL[pixels] @ _APPEARANCE)


def is_near(looks: Singles, look: Singles, within: float = SAME_COLOR) -> Bools:
    apart = looks - look
    return np.asarray(np.einsum("...c,...c", apart, apart) < within**2)


def locate(view: View, sight: Sight, color: str, slack_rad: float) -> Located | None:
    """The object, if a patch with the shape of its `color` lies within `slack_rad` of its place."""
    drawn = _silhouette(view, sight, slack_rad)
    if drawn is None:
        return None
    mask, corner = drawn
    region = (mask == COLORS.index(color)).astype(np.uint8)
    area = np.count_nonzero(region)
    if area < _LEAST_AREA_PX:
        return None
    inner, outer = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (region, 1 - region))
    gap = math.sqrt(area) / 14
    inside, around = (
        _probes(inner > gap, corner),
        _probes((outer > gap + 0.5) & (outer < 3 * gap + 2), corner),
    )
    if not len(inside) or not len(around):
        return None
    # An error in the pose moves the object sideways and scales it about the horizon. Height is known well.
    pinhole, camera = view.frame.pinhole, view.frame.camera
    horizon = (pinhole.height - 1) / 2 + pinhole.focal_px * camera[2, 0] / camera[2, 2]
    pivot = np.array([corner[0] + mask.shape[1] / 2, horizon])
    slack_px, stride_px = slack_rad * pinhole.focal_px, max(2.5 * gap, 1)
    moves = _moves(np.arange(-slack_px, slack_px + 1, stride_px), [0], _SCALES)
    for _ in range(2):
        fits = _fits(view.frame.image, _moved(inside, pivot, moves), _moved(around, pivot, moves))
        index = np.argmax(fits - 0.15 * (moves[:, 0] / slack_px) ** 2 - 0.2 * np.abs(moves[:, 2] - 1))
        best = moves[index]
        nudges = np.array([-0.4, -0.2, 0, 0.2, 0.4]) * stride_px
        moves = _moves(best[0] + nudges, 2 * nudges[1:-1], best[2] * np.array([0.95, 1, 1.05]))
    if fits[index] < _LEAST_FIT:
        return None
    patches = {}
    for label in np.unique(mask[mask != UNLABELLED]).tolist():
        points = np.argwhere(mask == label)[:, ::-1]
        columns, rows = _moved(points + corner, pivot, best[None])[0].T
        shown = _in_image(view.frame.image, columns, rows)
        if np.count_nonzero(shown) >= _LEAST_AREA_PX:
            parts = (4 * points // mask.shape[::-1]) @ (1, 4)
            patches[label] = Patch(columns[shown], rows[shown], parts[shown])
    range_m, bearing_rad = view.pose.relative(sight.pose.x, sight.pose.y)
    before, after = np.arctan((pivot[0] + (0, best[0]) - pinhole.width / 2) / pinhole.focal_px).tolist()
    # Both corrections hold at the camera, which is a little nearer to the object than the body is.
    share = 1 - math.hypot(camera[0, 3], camera[1, 3]) / range_m
    return Located(patches, range_m * (1 + share * (1 / best[2] - 1)), bearing_rad + share * (before - after))


def _silhouette(view: View, sight: Sight, slack_rad: float) -> tuple[Bytes, Ints] | None:
    """The object's labels as the pose predicts them, on a canvas with that top left corner in the image."""
    pinhole, camera = view.frame.pinhole, view.camera_on_field
    placed = on_ground(sight.pose, field.BALL_RADIUS_M if sight.body.name == field.BALL.name else 0.0)
    ahead_m, left_m, _ = (placed[:, 3] - camera[:, 3]) @ camera[:, :3]
    if abs(math.atan2(left_m, ahead_m)) > pinhole.horizontal_fov_rad / 2 + min(slack_rad, 0.15):
        return None
    hulls = []
    for shape in sight.body.shapes:
        pixels, depths = pinhole.project(_surface(shape) @ placed[:, :3].T + placed[:, 3], camera)
        if depths.min() < 0.15:
            return None
        away_m = np.linalg.norm(placed @ (*shape.position, 1) - camera[:, 3])
        hulls.append((away_m, COLORS.index(MATERIALS[shape.material].color), pixels))
    everything = np.concatenate([pixels for _, _, pixels in hulls])
    low, high = everything.min(axis=0), everything.max(axis=0)
    margin = 0.25 * math.sqrt(np.prod(high - low)) + 3
    corner = np.floor(low - margin).astype(int)
    mask = np.full((high + margin - corner).astype(int)[::-1] + 1, UNLABELLED, np.uint8)
    for _, label, pixels in sorted(hulls, key=lambda hull: -hull[0]):
        cv2.fillConvexPoly(mask, cv2.convexHull((16 * (pixels - corner)).astype(np.int32)), label, shift=4)
    return mask, corner


@functools.cache
def _surface(shape: Shape) -> Floats:
    """Points in the body's frame whose convex hull is close to the shape."""
    solid, around = shape.solid, np.arange(16) * math.tau / 16
    if isinstance(solid, Box | Prism):
        points = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * solid.size
    else:
        if isinstance(solid, Cylinder):
            rings = [(solid.radius, end * solid.length / 2) for end in (1, -1)]
        else:
            rings = [
                (solid.radius * math.cos(up), solid.radius * math.sin(up)) for up in np.linspace(-1.4, 1.4, 7)
            ]
        points = np.array([(r * math.cos(at), r * math.sin(at), z) for r, z in rings for at in around])
    placed = transform(shape.position, shape.rpy)
    return np.asarray(points @ placed[:, :3].T + placed[:, 3])


def _probes(region: Bools, corner: Ints) -> Ints:
    """Columns and rows of a few pixels spread over a region."""
    points = np.argwhere(region)[:, ::-1]
    return points[np.random.default_rng(0).permutation(len(points))[:_PROBES]] + corner


def _moves(across: Floats, down: Floats | list[int], scales: Floats) -> Floats:
    return np.stack(np.meshgrid(across, down, scales), axis=-1).reshape(-1, 3)


def _moved(points: Ints, pivot: Floats, moves: Floats) -> Ints:
    """The points under each move, to the nearest pixel."""
    return np.rint(pivot + moves[:, None, :2] + (points - pivot) * moves[:, None, 2:]).astype(np.intp)


def _in_image(image: Bytes, columns: Ints, rows: Ints) -> Bools:
    return np.asarray((columns >= 0) & (columns < image.shape[1]) & (rows >= 0) & (rows < image.shape[0]))


def _fits(image: Bytes, inside: Ints, around: Ints) -> Floats:
    """For each move, the share of the inside that has one colour, less that share of the surround."""
    points = np.concatenate([inside, around], axis=1)
    columns, rows = points[..., 0], points[..., 1]
    shown, split = _in_image(image, columns, rows), [inside.shape[1]]
    looks = appearance(image.reshape(-1, 3).take((rows * image.shape[1] + columns) * shown, axis=0))
    shown_inside, shown_around = (part.sum(axis=1) for part in np.split(shown, split, axis=1))
    typical = (looks * shown[..., None])[:, : split[0]].sum(axis=1) / np.maximum(shown_inside, 1)[:, None]
    alike = is_near(looks, typical[:, None]) & shown
    alike_inside, alike_around = (part.sum(axis=1) for part in np.split(alike, split, axis=1))
    fits = alike_inside / np.maximum(shown_inside, 1) - alike_around / np.maximum(shown_around, 1)
    return np.where((shown_inside > 0.7 * split[0]) & (shown_around > 0.5 * around.shape[1]), fits, -1)
