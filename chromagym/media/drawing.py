"""Overlays of labels, and the picture of an answer."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from chromagym.arrays import Bytes
from chromagym.vision.background import Box, shrunk
from chromagym.vision.color_map import OTHER, ColorMap

_APART = 70
"""Inks that differ by less than this in every channel are hard to tell apart."""
_PICTURE_SIDE, _LEAST_SIDE = 1600, 640
_YELLOW, _PALE, _DARK = (255, 220, 0), (235, 235, 235), (20, 20, 20)


def inks_for(color_map: ColorMap) -> Bytes:
    """(256, 3): each label's own colour made vivid, or another where that is taken. Black for other."""
    inks = np.zeros((256, 3), np.uint8)
    levels = np.array([0, 128, 255])
    spare = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
    used = [inks[OTHER].astype(int)]
    for label, model in color_map.models.items():
        if label != OTHER:
            hue, saturation, value = colorsys.rgb_to_hsv(*np.clip(model.mean / 255, 0, 1))
            vivid = colorsys.hsv_to_rgb(hue, min(1.5 * saturation, 1), min(0.5 + value, 1))
            choices = np.vstack([np.rint(255 * np.array(vivid)), spare]).astype(int)
            gaps = abs(choices[:, None] - np.array(used)).max(axis=2).min(axis=1)
            inks[label] = choices[0 if gaps[0] >= _APART else gaps.argmax()]
            used.append(inks[label].astype(int))
    return inks


def overlaid(image: Bytes, labels: Bytes, inks: Bytes) -> Bytes:
    """Each pixel mostly in its label's ink, so that the unlabelled ones are dim."""
    painted = cv2.applyColorMap(labels, inks[:, None])
    return np.asarray(cv2.addWeighted(painted, 0.6, image, 0.4, 0, dst=painted))


def annotated(image: Bytes, caption: str, boxes: Sequence[tuple[Box, str, bool]]) -> Bytes:
    """The photo above a caption. Each box has its words, and is yellow if it is part of the answer."""
    picture = Image.fromarray(shrunk(image, _PICTURE_SIDE))
    if (growth := _LEAST_SIDE / max(picture.size)) > 1:
        picture = picture.resize((round(picture.width * growth), round(picture.height * growth)))
    scale, unit = picture.width / image.shape[1], max(picture.size) / _LEAST_SIDE
    small, large = (ImageFont.load_default(round(size * unit)) for size in (12, 15))
    width = max(picture.width, round(large.getlength(caption) + 16 * unit))
    page = Image.new("RGB", (width, picture.height + round(28 * unit)), _DARK)
    page.paste(picture)
    pen = ImageDraw.Draw(page)
    for (x, y, across, down), words, is_marked in sorted(boxes, key=lambda entry: entry[2]):
        corners = x * scale, y * scale, (x + across) * scale, (y + down) * scale
        ink, stroke = (_YELLOW, round(3 * unit)) if is_marked else (_PALE, round(unit))
        pen.rectangle(corners, None, _DARK, stroke + 1)
        pen.rectangle(corners, None, ink, stroke)
        if words:
            length, height = small.getlength(words) + 6 * unit, 16 * unit
            left, top = max(min(corners[0], width - length), 0), max(corners[1] - height, 0)
            pen.rectangle((left, top, left + length, top + height), ink)
            pen.text((left + 3 * unit, top + height / 2), words, _DARK, small, "lm")
    pen.text((8 * unit, picture.height + 14 * unit), caption, _PALE, large, "lm")
    return np.array(page)
