"""`observation="blobs"`: the largest blob of each object colour, as a colour map finds it in the frame."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from gymnasium import spaces

from chromagym.arrays import Bytes, Singles
from chromagym.envs.blob_colors import BLOB_COLORS, BlobColors, blob_colors
from chromagym.envs.pitch import Pitch
from chromagym.envs.settings import SoccerSettings
from chromagym.sim.camera import SIZES, Camera, CameraSettings
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import Lighting
from chromagym.vision.blobs import find_blobs
from chromagym.vision.color_map import OTHER, OTHER_ODDS, UNLABELLED, ColorMap
from chromagym.vision.color_models import ColorModel, Histogram
from chromagym.vision.images import as_rgb
from chromagym.world import field, robot
from chromagym.world.materials import COLORS
from chromagym.world.scene import transform

FEATURES = ("seen", "x", "y", "width", "height", "size")

_LEAST_SHARE = 1 / 4000
"""Of the picture: 8 pixels at full size, where the ball at 2.5 m has 33."""
_VIEWS = 96
_BALL_VIEWS = 4
_NEAREST_M, _FARTHEST_M = 0.35, 2.5
_STILL = np.zeros(3)


class BlobFinder:
    """Call it with a frame of that camera. Without `colors` it has those of `default_colors`."""

    def __init__(self, camera: CameraSettings, colors: BlobColors | None) -> None:
        self._camera, self._given, self._colors = camera, colors, colors or default_colors(camera)
        self._least_px = round(camera.width * camera.height * _LEAST_SHARE)
        self.space = spaces.Box(-1, 1, (len(BLOB_COLORS) * len(FEATURES),), np.float32)

    def __call__(self, image: Bytes) -> Singles:
        """`FEATURES` for each of `BLOB_COLORS` in turn, and zeros for a colour that is not seen."""
        height, width, _ = image.shape
        labels, rows = (
            self._colors.color_map.segment(as_rgb(image, self._camera.color_space)),
            self._colors.rows,
        )
        features = np.zeros((len(BLOB_COLORS), len(FEATURES)), np.float32)
        largest = {rows[blob.label]: blob for blob in reversed(find_blobs(labels, rows, self._least_px))}
        for row, (_, area, left, top, right, bottom) in largest.items():
            center = (left + right) / width - 1, (top + bottom) / height - 1
            extent = (right - left) / width, (bottom - top) / height, math.sqrt(area / labels.size)
            features[row] = 1, *center, *extent
        return features.reshape(-1)

    def __reduce__(self) -> tuple[Any, ...]:
        """The default map is ten megabytes, and is the same wherever it is learned."""
        return BlobFinder, (self._camera, self._given)


@functools.lru_cache(maxsize=4)
def default_colors(camera: CameraSettings) -> BlobColors:
    """A map learned from labelled pictures of the standard field, taken by that camera in the default light.

    It stands for the map that a team makes before a match: it knows nothing of an episode or its light.
    """
    shrink = min(SIZES["full"] / max(camera.width, camera.height), 1)
    size = {side: max(round(getattr(camera, side) * shrink), 16) for side in ("width", "height")}
    pictures = list(_labelled_pictures(camera.model_copy(update=size)))
    images = np.array([image for image, _ in pictures])
    labels = np.array([_without_edges(labels) for _, labels in pictures])
    models: dict[int, ColorModel] = {}
    for label in range(len(COLORS)):
        if len(pixels := images[labels == label]):
            odds = len(pixels) / labels.size / (OTHER_ODDS if label == OTHER else 1)
            models[label] = _Weighted(Histogram.fit(pixels).counts, odds)
    return blob_colors(ColorMap(models))


@dataclass(frozen=True, eq=False)
class _Weighted(Histogram):
    """A colour as likely as it was common. With equal odds, look-alike clutter often passes for the ball."""

    odds: float

    @functools.cached_property
    def density(self) -> Singles:
        return Histogram(self.counts).density * np.float32(self.odds)


def _without_edges(labels: Bytes) -> Bytes:
    """The pixels along an object's outline are mixed with what lies behind it."""
    around = np.ones((3, 3), np.uint8)
    is_edge = cv2.erode(labels, around) != cv2.dilate(labels, around)
    is_object = np.isin(labels, [COLORS.index(color) for color in BLOB_COLORS])
    return np.where(is_edge & is_object, np.uint8(UNLABELLED), labels)


def _labelled_pictures(settings: CameraSettings) -> Iterator[tuple[Bytes, Bytes]]:
    """Views of the ball, the targets and two robots in turn, from near and far."""
    rng, world = np.random.default_rng(0), SoccerSettings(robots=2)
    pitch, lamps = Pitch(world), Lamps(Lighting(), rng)
    camera, height_m = Camera(pitch.bodies, settings), robot.camera_over_ground(robot.STANCE, (0, 0))[2, 3]
    fixed = [target.pose[:2] for target in pitch.targets] + [pose[:2] for _, pose in world.stations]
    for view in range(_VIEWS):
        ball = pitch.free_place(field.LINES_HALF_M, rng)
        subjects = [ball] * _BALL_VIEWS + fixed
        subject = subjects[view % len(subjects)]
        x, y = pitch.free_place(field.LINES_HALF_M, rng, functools.partial(_is_in_sight, subject, rng))
        down_rad, aside_rad = (rng.uniform(-0.3, 0.3, 2) * settings.pinhole.horizontal_fov_rad).tolist()
        heading_rad = math.atan2(subject[1] - y, subject[0] - x) + aside_rad
        camera.reset(view)
        place = transform((x, y, height_m), (0, down_rad, heading_rad))
        image = camera.capture(pitch.placements(ball, rng), place, _STILL, lamps, 0.0)
        yield as_rgb(image, settings.color_space), camera.renderer.labels()


def _is_in_sight(subject: tuple[float, ...], rng: np.random.Generator, x: float, y: float) -> bool:
    """Near places are few, so far ones are thinned."""
    range_m = math.dist(subject, (x, y))
    return _NEAREST_M < range_m < _FARTHEST_M and rng.random() < (_NEAREST_M / range_m) ** 2
