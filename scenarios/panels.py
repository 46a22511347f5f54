"""Drawing on frames: a soccer video's overview, camera and segmentation, and the table's regions."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from chromagym.agents.base import Detection, Percept
from chromagym.arrays import Bytes
from chromagym.world.materials import COLORS

PANEL_SIZE = (312, 240)
_CAPTION_PX = 32
FRAME_SIZE = (3 * PANEL_SIZE[0], PANEL_SIZE[1] + _CAPTION_PX)

LABEL_RGB = {
    "other": (38, 40, 46),
    "green": (38, 140, 72),
    "white": (240, 240, 240),
    "orange": (255, 128, 0),
    "yellow": (250, 220, 40),
    "blue": (60, 170, 240),
    "pink": (250, 110, 190),
    "red": (210, 30, 40),
    "navy": (50, 60, 170),
}
_PALETTE = np.array([LABEL_RGB[color] for color in COLORS], np.uint8)
BACKGROUND, INK = (16, 17, 20), (235, 235, 235)
_ACTIVE, _MARKED = (0, 200, 255), (255, 220, 0)
_FONT, _FONT_WEIGHT = cv2.FontFace("sans"), 450


def side_by_side(overview: Bytes, image: Bytes, percept: Percept | None) -> Bytes:
    """The three panels, from an overview of `PANEL_SIZE` and an RGB camera image of any size."""
    frame = np.full((FRAME_SIZE[1], FRAME_SIZE[0], 3), BACKGROUND, np.uint8)
    scale = min(PANEL_SIZE[0] / image.shape[1], PANEL_SIZE[1] / image.shape[0])
    panels = [overview, scaled(image, scale, cv2.INTER_AREA)]
    if percept is None:
        write(frame, "This agent shows no percept", (2 * PANEL_SIZE[0] + 56, PANEL_SIZE[1] // 2), 15)
    else:
        panels.append(scaled(_PALETTE[percept.labels], scale, cv2.INTER_NEAREST_EXACT))
        for detection in percept.detections:
            _outline(panels[-1], detection, scale)
    for index, panel in enumerate(panels):
        height, width = panel.shape[:2]
        left, top = index * PANEL_SIZE[0] + (PANEL_SIZE[0] - width) // 2, (PANEL_SIZE[1] - height) // 2
        frame[top : top + height, left : left + width] = panel
    for edge in (PANEL_SIZE[0], 2 * PANEL_SIZE[0]):
        frame[:, edge - 1 : edge + 1] = BACKGROUND
    return frame


def caption(frame: Bytes, *texts: str) -> None:
    """Write one text under each panel."""
    for index, text in enumerate(texts):
        write(frame, text, (index * PANEL_SIZE[0] + 10, FRAME_SIZE[1] - 11), 15)


def region_ink(*, is_active: bool, is_marked: bool) -> tuple[int, int, int]:
    return _MARKED if is_marked else _ACTIVE if is_active else INK


def box_region(picture: Bytes, name: str, box: Sequence[float], ink: tuple[int, int, int]) -> None:
    """Outline and name a region of the table, legibly under any light."""
    corners = [round(value) for value in box]
    cv2.rectangle(picture, corners, ink, 1 if ink == INK else 3)
    _tag(picture, name, corners)


def scaled(image: Bytes, scale: float, interpolation: int) -> Bytes:
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return cast(Bytes, cv2.resize(image, size, interpolation=interpolation))


def _outline(panel: Bytes, detection: Detection, scale: float) -> None:
    left, top, width, height = (round(value * scale) for value in detection.box)
    for color, thickness in ((BACKGROUND, 3), (INK, 1)):
        cv2.rectangle(panel, (left - 3, top - 3), (left + width + 2, top + height + 2), color, thickness)
    _tag(panel, f"{detection.name} {detection.range_m:.1f} m", (left, top, width, height))


def _tag(panel: Bytes, text: str, box: Sequence[int]) -> None:
    """Write a name above a box, or below it where there is no room."""
    left, top, _, height = box
    text_width = cv2.getTextSize((0, 0), text, (0, 0), _FONT, 13, _FONT_WEIGHT)[2] + 8
    x = max(0, min(left - 4, panel.shape[1] - text_width))
    y = top - 22 if top >= 22 else min(top + height + 5, panel.shape[0] - 18)
    cv2.rectangle(panel, (x, y), (x + text_width, y + 17), BACKGROUND, cv2.FILLED)
    write(panel, text, (x + 4, y + 13), 13)


def write(image: Bytes, text: str, origin: tuple[int, int], size_px: int) -> None:
    cv2.putText(image, text, origin, INK, _FONT, size_px, _FONT_WEIGHT)
