"""Masks of every kind, read into one form."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.media.pictures import decoded, hidden_in, is_grey, rgb_of

Key: TypeAlias = int | str | None
"""What a mask calls a colour: a number, a name or `#rrggbb`. None is unlabelled."""

MAX_COLORS = 254
WHITE = 255
_SOFT = 32
"""Smoothing and JPEG leave the black and the white of a binary mask within this many levels."""
_LEAST_RAMPS = 3


@dataclass(frozen=True, eq=False)
class Mask:
    cells: NDArray[Any]
    """By pixel: an index into `keys`."""
    keys: list[Key]
    inks: list[Key] | None = None
    """For numbers that the file shows as colours: each one's `#rrggbb`."""


def read_mask(path: Path) -> Mask:
    """Grey levels and palette indices are numbers. Other colours stand for themselves."""
    image = decoded(path)[0]
    hidden = hidden_in(image)
    if image.mode.startswith(("I", "F")):
        mask = _numbered(_deep_levels(np.asarray(image), path))
    elif image.mode == "P" and (indexed := _indexed(image)):
        mask = indexed
    else:
        rgb = rgb_of(image)
        grey = np.ascontiguousarray(rgb[..., 1]) if is_grey(rgb) else None
        is_lossy = _is_lossy(image, path)
        if grey is not None and _is_soft_binary(grey, is_lossy):
            mask = Mask(np.digitize(grey, (_SOFT, 256 - _SOFT)).astype(np.uint8), [0, None, WHITE])
        elif is_lossy:
            raise InputError(f"{path} is taken for a mask, but its format smears labels: save masks as PNG")
        elif grey is not None:
            mask = _without_ramps(_numbered(grey, are_inks=image.mode not in ("L", "LA")), grey)
        else:
            mask = _color_coded(rgb, path)
    if hidden is None:
        return mask
    cells = np.where(hidden, np.uint16(len(mask.keys)), mask.cells)
    return Mask(cells, [*mask.keys, None], mask.inks and [*mask.inks, None])


def _deep_levels(levels: NDArray[Any], path: Path) -> Bytes:
    """Of 16 or 32 bits: small numbers, or 8-bit levels that were stretched to 16."""
    levels = np.where(levels % 257 == 0, levels // 257, levels)
    if (wrong := levels[(levels < 0) | (levels > WHITE) | (levels % 1 != 0)]).size:
        raise InputError(f"The mask {path} holds {wrong[0]}; labels are whole numbers from 0 to {WHITE}")
    return levels.astype(np.uint8)


def _present(levels: Bytes) -> list[int]:
    return list(map(int, np.flatnonzero(cv2.calcHist([levels], [0], None, [256], [0, 256]))))


def _numbered(levels: Bytes, are_inks: bool = False) -> Mask:
    present = _present(levels)
    cells = np.searchsorted(present, np.arange(256)).astype(np.uint8)[levels]
    return Mask(cells, list(present), [_ink(level * 0x010101) for level in present] if are_inks else None)


def _indexed(image: Image.Image) -> Mask | None:
    """None for a palette of distinct greys, which is how an optimiser stores a grey mask."""
    mask, palette = _numbered(np.asarray(image)), bytes(image.getpalette() or ()).ljust(768, b"\0")
    colors = [palette[3 * index : 3 * index + 3] for index in _present(np.asarray(image))]
    if len(set(colors)) < len(colors):
        return mask
    if all(len(set(color)) == 1 for color in colors):
        return None
    return Mask(mask.cells, mask.keys, [_ink(int.from_bytes(color)) for color in colors])


def _is_lossy(image: Image.Image, path: Path) -> bool:
    if image.format == "WEBP":  # Pillow does not tell which of the two codings a file has.
        return b"VP8L" not in path.read_bytes()
    return image.format in ("JPEG", "MPO", "AVIF") or image.info.get("compression") == "jpeg"


def _around(grey: Bytes) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the greatest level in each pixel's square of nine."""
    square = np.ones((3, 3), np.uint8)
    return cv2.erode(grey, square), cv2.dilate(grey, square)


def _without_ramps(mask: Mask, grey: Bytes) -> Mask:
    """In a smoothed mask, a level that fills no square of nine pixels is an edge, and is left unlabelled.

    Thin labels are no sign of smoothing. Levels that lie only on slopes between others are.
    """
    least, most = _around(grey)
    off_slopes = _present(grey[(grey == least) | (grey == most)])
    if len(mask.keys) - len(off_slopes) < _LEAST_RAMPS or not (least == most).any():
        return mask
    solid = _present(grey[least == most])

    def kept(keys: list[Key]) -> list[Key]:
        return [key if level in solid else None for level, key in zip(mask.keys, keys, strict=True)]

    return Mask(mask.cells, kept(mask.keys), mask.inks and kept(mask.inks))


def _is_soft_binary(grey: Bytes, is_lossy: bool) -> bool:
    present = _present(grey)
    is_smeared = is_lossy or sum(WHITE - _SOFT < level < WHITE for level in present) >= 3
    is_between = (grey >= _SOFT) & (grey <= WHITE - _SOFT)
    if not is_smeared or is_between.mean() >= 0.1 or present[-1] <= WHITE - _SOFT:
        return False
    least, most = _around(grey)
    return bool((least == most)[is_between].sum() <= is_between.sum() / 10)  # A flat grey is a third label.


def _color_coded(rgb: Bytes, path: Path) -> Mask:
    """A colour that fills no square of four pixels is a smoothed edge, and is left unlabelled."""
    codes = rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]
    corner = codes[:-1, :-1]
    is_solid = (corner == codes[1:, :-1]) & (corner == codes[:-1, 1:]) & (corner == codes[1:, 1:])
    solid = np.unique(corner[is_solid])
    table = np.full(1 << 24, min(len(solid), MAX_COLORS + 1), np.uint8)
    table[solid] = np.arange(len(solid))
    cells = table[codes]
    if len(solid) > MAX_COLORS or np.mean(cells == len(solid)) > 0.5:
        raise InputError(
            f"{path} is taken for a mask but looks like a photo: a mask has {MAX_COLORS} flat colours at most"
        )
    return Mask(cells, [*map(_ink, solid.tolist()), None])


def _ink(code: int) -> Key:
    """Black is the background."""
    return f"#{code:06x}" if code else 0
