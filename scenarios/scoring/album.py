"""The few small pictures that a sweep keeps of an episode."""

import cv2
import numpy as np

from chromagym.arrays import Bytes
from chromagym.scenarios.episode import Step
from chromagym.scenarios.panels import LABEL_RGB
from chromagym.vision.images import as_rgb
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS

_FRAMES, _FRAME_WIDTH_PX, _JPEG_QUALITY = 4, 208, 70
_PALETTE = np.array([[LABEL_RGB[color] for color in COLORS] + [(0, 0, 0)] * (256 - len(COLORS))], np.uint8)


class Album:
    """Evenly spaced views of an episode whose length is not known beforehand."""

    def __init__(self) -> None:
        self._views: list[tuple[float, Bytes, Bytes | None]] = []
        self._steps, self._every = 0, 4

    def add(self, step: Step) -> None:
        if self._steps % self._every == 0 or step.is_last:
            if len(self._views) == 4 * _FRAMES:
                self._views, self._every = self._views[::2], 2 * self._every
            labels = step.percept.labels.copy() if step.percept else None
            self._views.append((step.time_s, step.observation["image"].copy(), labels))
        self._steps += 1

    def frames(self, briefing: SoccerBriefing) -> list[tuple[float, bytes]]:
        chosen = sorted({round(index * (len(self._views) - 1) / (_FRAMES - 1)) for index in range(_FRAMES)})
        views = [self._views[index] for index in chosen]
        return [
            (round(time_s, 3), _beside(as_rgb(image, briefing.color_space), labels))
            for time_s, image, labels in views
        ]


def as_jpeg(image: Bytes, width_px: int, quality: int = _JPEG_QUALITY) -> bytes:
    """An RGB image, scaled to that width."""
    picture = cv2.cvtColor(_resized(image, width_px, cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _beside(image: Bytes, labels: Bytes | None) -> bytes:
    halves = [_resized(image, _FRAME_WIDTH_PX, cv2.INTER_AREA)]
    if labels is not None:
        small = _resized(labels, _FRAME_WIDTH_PX, cv2.INTER_NEAREST_EXACT)
        halves.append(np.asarray(cv2.LUT(cv2.cvtColor(small, cv2.COLOR_GRAY2RGB), _PALETTE)))
    return as_jpeg(np.hstack(halves), _FRAME_WIDTH_PX * len(halves))


def _resized(image: Bytes, width_px: int, interpolation: int) -> Bytes:
    size = width_px, max(1, round(width_px * image.shape[0] / image.shape[1]))
    return np.asarray(cv2.resize(image, size, interpolation=interpolation))
