"""A tabletop run's video: a slide a step, with the camera's frame beside the agent's beliefs."""

import math
import textwrap
from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np

from chromagym.arrays import Bytes
from chromagym.scenarios import panels
from chromagym.scenarios.running.transcript import PICTURE_WIDTH_PX, Moment, Spot, Transcript

SLIDE_SIZE = (1040, 480)
SLIDE_RATE_HZ = 1
_LEFT = PICTURE_WIDTH_PX + 20
_FIRST_ROW, _ROW_PX, _ROWS = 160, 18, 16
_BAR_LEFT, _BAR_PX = _LEFT + 40, 110
_TROUGH = (52, 55, 63)


def slides(transcript: Transcript) -> Iterator[Bytes]:
    """RGB frames of `SLIDE_SIZE`."""
    for moment in transcript.moments:
        slide = np.full((SLIDE_SIZE[1], SLIDE_SIZE[0], 3), panels.BACKGROUND, np.uint8)
        picture = _boxed(moment, transcript.frame_size)
        slide[: picture.shape[0], : picture.shape[1]] = picture
        panels.write(slide, transcript.question, (_LEFT, 32), 20)
        panels.write(slide, f"Step {moment.number} · {moment.time_s:.1f} s · {moment.light}", (_LEFT, 58), 14)
        panels.write(
            slide,
            textwrap.shorten(f"{moment.action}: {moment.outcome}", 32, placeholder="…"),
            (_LEFT, 98),
            22,
        )
        shown = sorted(moment.spots, key=lambda spot: not spot.is_active)[:_ROWS]
        believed = [spot for spot in moment.spots if spot in shown and not math.isnan(spot.belief.match)]
        if believed:
            panels.write(slide, "Chance of a match, and likely content", (_LEFT, _FIRST_ROW - 24), 14)
        for row, spot in enumerate(believed):
            _bar(slide, spot, _FIRST_ROW + row * _ROW_PX)
        if moment is transcript.moments[-1]:
            verdict = (
                "Right" if transcript.metrics["success"] else f"Wrong. The truth: {transcript.answer.true}"
            )
            panels.write(
                slide, textwrap.shorten(verdict, 42, placeholder="…"), (_LEFT, SLIDE_SIZE[1] - 16), 18
            )
        yield slide


def _boxed(moment: Moment, frame_size: tuple[int, int]) -> Bytes:
    scale = min(PICTURE_WIDTH_PX / frame_size[0], SLIDE_SIZE[1] / frame_size[1])
    image = cast(Bytes, cv2.imdecode(np.frombuffer(moment.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
    picture = cast(Bytes, cv2.resize(image, [max(round(side * scale), 1) for side in frame_size]))
    for spot in moment.spots:
        panels.box_region(picture, spot.name, [value * scale for value in spot.box], _ink(spot))
    return picture


def _bar(slide: Bytes, spot: Spot, baseline: int) -> None:
    panels.write(slide, spot.name, (_LEFT, baseline), 14)
    for color, share in ((_TROUGH, 1.0), (_ink(spot), spot.belief.match)):
        slide[baseline - 11 : baseline, _BAR_LEFT : _BAR_LEFT + round(share * _BAR_PX)] = color
    panels.write(slide, f"{spot.belief.match:.0%}", (_BAR_LEFT + _BAR_PX + 8, baseline), 14)
    panels.write(slide, spot.belief.content, (_BAR_LEFT + _BAR_PX + 56, baseline), 14)


def _ink(spot: Spot) -> tuple[int, int, int]:
    return panels.region_ink(is_active=spot.is_active, is_marked=spot.is_marked)
