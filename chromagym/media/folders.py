"""The files that a user's paths stand for, and what their names say."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from chromagym.files import cannot, read_within

LEGEND = "legend.json"
"""It marks a folder of our own results, which are nothing to learn from."""
_MAX_LEGEND_BYTES = 1 << 20

_MASK = r"masks?|labels?|labelids|gt|seg|segmentation(?:class)?|annotations?|ground[-_ ]?truths?"
_IMAGE = r"(?:jpeg)?images?|imgs?|photos?|frames?|rgb"


def files_in(paths: Iterable[Path], suffixes: Collection[str], *, deep: bool) -> list[Path]:
    """Each file once. A folder gives those with these suffixes, hidden ones aside, with 9 before 10."""
    found: dict[Path, Path] = {}
    for path in paths:
        try:
            path.stat()
            for file in _listed(path, suffixes, deep, frozenset()) if path.is_dir() else [path]:
                found.setdefault(file.absolute(), file)
        except OSError as error:
            raise cannot("read", error.filename, error) from None
    return list(found.values())


def _listed(folder: Path, suffixes: Collection[str], deep: bool, above: frozenset[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if path.suffix.lower() in suffixes:
                yield path
        elif deep and path.resolve() not in above and not is_our_legend(path / LEGEND):
            yield from _listed(path, suffixes, deep, above | {folder.resolve()})


def is_our_legend(path: Path) -> bool:
    """Data sets have files of that name too."""
    try:
        document = json.loads(read_within(path, _MAX_LEGEND_BYTES))
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and document.keys() == {"format", "colors"}


def _natural(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), plain(path.name)), path.name


def plain(text: str) -> str:
    """The same however its case and accents were typed."""
    return unicodedata.normalize("NFC", text).casefold().strip()


def mask_subject(name: str) -> str | None:
    """`a` for `a_mask` or `label-a`; None for a name that is not a mask's."""
    return _without(_MASK, plain(name))


def subject(name: str) -> str:
    """What an image's name and its mask's have in common: `7` for `img_7`, `mask_7` and `img_7_mask`."""
    name = plain(name)
    for words in (_MASK, _IMAGE):
        rest = _without(words, name)
        name = name if rest is None else rest
    return name


def _without(words: str, name: str) -> str | None:
    rest, count = re.subn(rf"(?:^|[-_. ]+|(?<=\d))(?:{words})$", "", name)
    if not count:
        rest, count = re.subn(rf"^(?:{words})(?:[-_. ]+|(?=\d))", "", name)
    return rest if count else None
