"""Colours from labelled files."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Bytes
from chromagym.checks import InputError, one_of, unknown
from chromagym.media import labelme
from chromagym.media.colors import NamedColors
from chromagym.media.folders import plain
from chromagym.media.masks import MAX_COLORS, WHITE, Key, Mask, read_mask
from chromagym.media.pairing import Pair, pair_up
from chromagym.media.pictures import PathLike, Photo, read_photo, turned
from chromagym.vision.color_map import OTHER, UNLABELLED, ColorMap
from chromagym.vision.images import as_rgb

_PIXELS_EACH, _PIXELS_IN_ALL = 4_000_000, 100_000_000
"""Larger pictures and sets are thinned evenly to these."""
_UNEVEN = 3
"""Rounding leaves even steps this far apart, as in 63, 126, 189 and 255."""
_RESERVED: dict[str, Key] = {"other": OTHER, "background": OTHER, "_background_": OTHER, "__ignore__": None}


@dataclass(frozen=True, eq=False)
class Lesson:
    colors: NamedColors
    pairs: list[Pair]
    confusion: dict[int, dict[int, int]]
    """By taught label: how many of its pixels the map gives each label."""
    notes: list[str]


class _Example(NamedTuple):
    image: Bytes
    mask: Mask


def learn_colors(
    paths: PathLike | Iterable[PathLike],
    masks: PathLike | Iterable[PathLike] = (),
    *,
    names: Mapping[int | str, str] | None = None,
    rest_is_other: bool = False,
    color_space: str = "rgb",
) -> Lesson:
    """From images and their masks or LabelMe files, given as files or folders.

    `names` are by a mask's number or `#rrggbb`. With `rest_is_other`, unlabelled pixels are background.
    """
    one_of("colour space", color_space, ("rgb", "ycbcr"))
    pairs, left_out = pair_up(_paths(paths), _paths(masks))
    notes = []
    if left_out:
        listed = ", ".join(path.name for path in left_out[:5]) + ", ..." * (len(left_out) > 5)
        notes.append(f"Left out, as they pair with nothing: {listed}")
    budget = min(_PIXELS_EACH, _PIXELS_IN_ALL // len(pairs))
    examples = [_example(pair, budget, notes) for pair in pairs]
    is_white_named = str(WHITE) in {plain(str(key)) for key in names or ()}
    keys = _agreed([example.mask for example in examples], is_white_named, notes)
    labels, label_names = _numbering({key for own in keys for key in own}, names or {})
    labels[None] = OTHER if rest_is_other else UNLABELLED
    stored = [example.image for example in examples]
    images = [as_rgb(image, color_space) for image in stored]
    taught = [
        np.array([*map(labels.__getitem__, own), UNLABELLED], np.uint8)[example.mask.cells]
        for example, own in zip(examples, keys, strict=True)
    ]
    if not any(((own != OTHER) & (own != UNLABELLED)).any() for own in taught):
        raise InputError(
            f"The masks, such as {pairs[0].mask}, mark no colour: all is background or unlabelled"
        )
    color_map = ColorMap.learn(images, taught)
    if lost := [name for label, name in label_names.items() if label and label not in color_map.models]:
        notes.append(f"No pixel has the label {', '.join(lost)}")
    colors = NamedColors(
        color_map, label_names, ColorMap.learn(stored, taught) if color_space == "ycbcr" else None
    )
    return Lesson(colors, pairs, _confusion(color_map, images, taught), notes)


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str) or not isinstance(given, Iterable) else [*map(Path, given)]


def _example(pair: Pair, budget: int, notes: list[str]) -> _Example:
    """In its mask, one past the last key stands for a transparent pixel of the image."""
    photo, mask = _read(pair)
    cells, shape = mask.cells, photo.rgb.shape[:2]
    if cells.shape != shape:
        cells = turned(cells, photo.orientation)
    elif photo.orientation != 1 and turned(cells, photo.orientation).shape == shape:
        notes.append(f"{pair.image} is turned by its EXIF tag; its mask is taken to be upright")
    if cells.shape != shape:
        raise InputError(
            f"The mask {pair.mask} has the wrong size: it is {mask.cells.shape[1]} x {mask.cells.shape[0]}, "
            f"and {pair.image or 'its image'} is {shape[1]} x {shape[0]}"
        )
    if photo.hidden is not None:
        cells = np.where(photo.hidden, np.uint16(len(mask.keys)), cells)
    step = math.ceil(math.sqrt(cells.size / budget))
    cells = cells[::step, ::step].astype(np.min_scalar_type(len(mask.keys)))
    return _Example(photo.rgb[::step, ::step].copy(), Mask(cells, mask.keys, mask.inks))


def _read(pair: Pair) -> tuple[Photo, Mask]:
    if pair.image and pair.mask.suffix.lower() != ".json":
        return read_photo(pair.image), read_mask(pair.mask)
    drawing = labelme.read_drawing(pair.mask)
    if pair.image:
        photo = read_photo(pair.image)
    elif drawing.content:
        photo = read_photo(pair.mask, content=labelme.embedded(drawing.content, pair.mask))
    else:
        raise InputError(f"Found no image for {pair.mask}, which names {drawing.path!r}")
    cells, labels = labelme.drawn(drawing, (photo.rgb.shape[1], photo.rgb.shape[0]), pair.mask)
    return photo, Mask(cells, [None, *(_RESERVED.get(plain(label), label) for label in labels)])


def _agreed(masks: Sequence[Mask], is_white_named: bool, notes: list[str]) -> list[list[Key]]:
    """Each mask's keys, with what only the whole set can tell.

    Palettes that differ from file to file are colour codes. 255 is a colour if it is named, the only mark,
    or the last of even steps such as 85, 170 and 255. Otherwise it is unlabelled.
    """
    shown = {pair for mask in masks if mask.inks for pair in zip(mask.keys, mask.inks, strict=True)}
    is_one_palette = len(shown) == len({key for key, _ in shown}) == len({ink for _, ink in shown})
    has_codes = any(str(key).startswith("#") for mask in masks for key in mask.keys)
    keys = [mask.inks if mask.inks and (has_codes or not is_one_palette) else mask.keys for mask in masks]
    marks = sorted({key for own in keys for key in own if isinstance(key, int)} - {OTHER})
    if WHITE not in marks:
        return keys
    white: Key = None
    if marks == [WHITE] and not is_white_named:
        white = 1
    elif is_white_named or (np.ptp(np.diff([OTHER, *marks])) <= _UNEVEN and marks[0] > 1 + _UNEVEN):
        white = str(WHITE)
    else:
        notes.append(f"{WHITE} in a mask is taken as unlabelled. If it is a colour, give --name {WHITE}=NAME")
    return [[white if key == WHITE else key for key in own] for own in keys]


def _numbering(keys: set[Key], names: Mapping[int | str, str]) -> tuple[dict[Key, int], dict[int, str]]:
    """Numbers stay. Names take the free ones in alphabetical order, and keys of one name share a label."""
    typed = {plain(str(key)) for key in keys - {None}} | {str(OTHER)}
    renamed = {plain(str(key)): name.strip() for key, name in names.items()}
    if strange := sorted(renamed.keys() - typed):
        raise unknown("label", strange[0], sorted(typed))
    labels: dict[Key, int] = {}
    label_names = {OTHER: renamed.get(str(OTHER), "other")}
    by_name = {plain(label_names[OTHER]): OTHER}
    numbers = sorted(key for key in keys if isinstance(key, int))
    words = sorted((plain(renamed.get(plain(key), key)), key) for key in keys if isinstance(key, str))
    free = (label for label in range(1, MAX_COLORS + 1) if label not in numbers)
    ordered: list[int | str] = [*numbers, *(key for _, key in words)]
    for key in ordered:
        name = renamed.get(plain(str(key)), label_names[OTHER] if key == OTHER else str(key))
        if plain(name) not in by_name:
            label = key if isinstance(key, int) else next(free, None)
            if label is None:
                raise InputError(f"The masks hold more than the limit of {MAX_COLORS} colours")
            by_name[plain(name)], label_names[label] = label, name
        labels[key] = by_name[plain(name)]
    return labels, label_names


def _confusion(color_map: ColorMap, images: list[Bytes], taught: list[Bytes]) -> dict[int, dict[int, int]]:
    counts = np.zeros((256, 256), np.int64)
    for image, labels in zip(images, taught, strict=True):
        both = labels.astype(np.uint16) << 8 | color_map.segment(image)
        counts += np.bincount(both.ravel(), minlength=counts.size).reshape(counts.shape)
    return {
        label: {int(given): int(counts[label, given]) for given in np.flatnonzero(counts[label])}
        for label in color_map.models
    }
