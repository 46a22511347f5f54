"""Which mask belongs to which image."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from chromagym.checks import InputError
from chromagym.media.folders import files_in, mask_subject, plain, subject
from chromagym.media.labelme import image_named_in, is_labelme
from chromagym.media.pictures import SUFFIXES

_HOW = (
    "Beside a.jpg, name its mask a_mask.png or its LabelMe file a.json; or keep them in images/ and masks/; "
    "or give the masks with --masks"
)


class Pair(NamedTuple):
    image: Path | None
    """None where a LabelMe file must hold the picture itself."""
    mask: Path


def pair_up(paths: Sequence[Path], mask_paths: Sequence[Path] = ()) -> tuple[list[Pair], list[Path]]:
    """The pairs, and the files that belong to none."""
    masks = files_in(mask_paths, SUFFIXES | {".json"}, deep=True)
    taken = {mask.absolute() for mask in masks}
    files = [
        path for path in files_in(paths, SUFFIXES | {".json"}, deep=True) if path.absolute() not in taken
    ]
    strangers = [path for path in files + masks if _is_json(path) and not is_labelme(path)]
    if named := [path for path in strangers if path in (*paths, *mask_paths)]:
        raise InputError(f'{named[0]} is not a LabelMe file: it has no "shapes"')
    known = [path for path in files if path not in strangers]
    masks = [path for path in masks if path not in strangers] if mask_paths else _masks_among(known, paths)
    taken = {mask.absolute() for mask in masks}
    images = [path for path in known if path.absolute() not in taken and not _is_json(path)]
    if not masks:
        where = ", ".join(map(str, mask_paths or paths))
        raise InputError(f"Found no mask or LabelMe file in {where}. {_HOW}")
    by_subject = defaultdict(list)
    for image in images:
        by_subject[subject(image.stem)].append(image)
        by_subject[subject(image.name)].append(image)
    pairs = [Pair(_image_of(mask, by_subject[subject(mask.stem)]), mask) for mask in masks]
    were_listed = {*images, *masks} <= {*paths, *mask_paths}
    is_nameless = len(masks) == 1 and not subject(masks[0].stem)  # Just "mask.png".
    if (were_listed or is_nameless) and len(images) == len(masks) and not any(pair.image for pair in pairs):
        pairs = list(map(Pair, images, masks))
    used = _checked(pairs)
    return pairs, [path for path in images if path.resolve() not in used] + strangers


def _checked(pairs: list[Pair]) -> dict[Path, Path]:
    """Each image's one mask."""
    masks: dict[Path, Path] = {}
    for image, mask in pairs:
        if image is None and not _is_json(mask):
            raise InputError(f"Found no image for the mask {mask}. {_HOW}")
        if image and (first := masks.setdefault(image.resolve(), mask)) != mask:
            raise InputError(f"{image} has two masks, {first} and {mask}. Choose with --masks")
    return masks


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _masks_among(files: list[Path], given: Sequence[Path]) -> list[Path]:
    """By the first of these signs that tells some files from the rest."""
    drawn = [path for path in files if _is_json(path)]
    pictures = [path for path in files if not _is_json(path)]
    jpegs = {(path.parent, plain(path.stem)) for path in pictures if path.suffix.lower() in (".jpg", ".jpeg")}
    named = [path for path in pictures if mask_subject(path.stem) is not None]
    signs = {path: _mask_folders(path, given) for path in pictures}
    shared = min(signs.values(), default=0)  # As in segmentation/images and segmentation/masks.
    if signed := list(dict.fromkeys(named + [path for path in pictures if signs[path] > shared])):
        return drawn + signed
    if drawn:
        return drawn
    twins = [p for p in pictures if p.suffix.lower() == ".png" and (p.parent, plain(p.stem)) in jpegs]
    return twins or (pictures[1:] if len(pictures) == 2 and pictures == list(given) else [])


def _mask_folders(path: Path, given: Sequence[Path]) -> int:
    """How many of its folders have a mask's name. Those above the ones that were given say nothing."""
    root = next((folder for folder in path.parents if folder in given), path.parent)
    return sum(mask_subject(name) is not None for name in path.parent.relative_to(root.parent).parts)


def _image_of(mask: Path, candidates: list[Path]) -> Path | None:
    if _is_json(mask) and (named := image_named_in(mask)):
        return named
    if _is_json(mask) and not candidates:
        beside = files_in([mask.parent], SUFFIXES, deep=False)
        candidates = [path for path in beside if plain(path.stem) == plain(mask.stem)]
    own_names = plain(mask.stem), mask_subject(mask.stem)

    def likeness(image: Path) -> tuple[bool, bool]:
        return _place(image) == _place(mask), plain(image.stem) in own_names

    best = max(map(likeness, candidates), default=None)
    rivals = [image for image in dict.fromkeys(candidates) if likeness(image) == best]
    if len(rivals) > 1:
        raise InputError(
            f"{mask} could be the mask of {' or '.join(map(str, rivals[:4]))}. "
            "Rename or move one, or give the files one by one"
        )
    return rivals[0] if rivals else None


def _place(path: Path) -> list[str]:
    """The same for `train/images` and `train/masks`."""
    return [name for name in map(subject, path.absolute().parent.parts) if name]
