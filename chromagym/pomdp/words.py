"""A model file as a row of words. Each distinct word is looked at once; the rest is work on arrays."""

import collections
import dataclasses
import gzip
import itertools
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from chromagym.arrays import Floats, Ints
from chromagym.checks import InputError
from chromagym.files import cannot

MOST_CHARACTERS = 128_000_000
MOST_WORDS = 40_000_000
COLON, END = 0, 1  # The codes of ":" and of what follows the last word.
_PADDING = 10  # Longer than the head of any entry, so that looking ahead is always safe.
_PIECE = 1 << 18
_COMMENT = re.compile(r"#[^\n]*")
_SPACE = re.compile(r"\s")
NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")


@dataclasses.dataclass(frozen=True)
class Words:
    path: Path
    text: str  # Without comments, and with spaces around colons.
    codes: Ints  # For each word of the file, its place in the vocabulary.
    count: int
    vocabulary: list[str]
    numbers: Floats  # For each word of the vocabulary, its value or NaN.

    def __getitem__(self, position: int) -> str:
        return self.vocabulary[int(self.codes[position])]

    def quoted(self, position: int) -> str:
        return repr(self[position][:40]) if position < self.count else "the end of the file"

    def values(self, positions: Ints) -> Floats:
        """The numbers at these positions."""
        values = self.numbers[self.codes[positions]]
        for position in positions[~np.isfinite(values)][:1]:
            raise self.error(position, f"expected a number such as 0.25, not {self.quoted(position)}")
        return values

    def error(self, position: int, cause: str) -> InputError:
        """An error that names the line of the word at `position`."""
        left, line = min(position, self.count - 1), 1
        for piece in _pieces(self.text):
            if left < (count := len(piece.split())):
                rest = piece.split(None, max(left, 0))[-1] if count else piece
                line += piece.count("\n", 0, len(piece) - len(rest))
                break
            left, line = left - count, line + piece.count("\n")
        return InputError(f"{self.path}, line {line}: {cause}")


def read_words(path: Path) -> Words:
    text = _COMMENT.sub("", _read_text(path)).replace(":", " : ")
    if len(text) > 2 * MOST_WORDS:
        _check_word_count(path, text)
    vocabulary = collections.defaultdict(itertools.count(2).__next__, {":": COLON, "": END})
    parts = [np.fromiter(map(vocabulary.__getitem__, piece.split()), np.int32) for piece in _pieces(text)]
    codes = np.concatenate([*parts, np.full(_PADDING, END, np.int32)])
    numbers = np.array([float(word) if NUMBER.fullmatch(word) else np.nan for word in vocabulary])
    return Words(path, text, codes, len(codes) - _PADDING, list(vocabulary), numbers)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _read_text(path: Path) -> str:
    try:
        opener = gzip.open if is_compressed(path) else open
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise cannot("read", path, error) from None
    if len(text) > MOST_CHARACTERS:
        line = text.count("\n") + 1
        raise InputError(
            f"{path}, line {line}: the text goes past the limit of {MOST_CHARACTERS:,} characters"
        )
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text (a compressed file's name must end in .gz)")
    return text


def _check_word_count(path: Path, text: str) -> None:
    count, line = 0, 1
    for piece in _pieces(text):
        count, line = count + len(piece.split()), line + piece.count("\n")
        if count > MOST_WORDS:
            raise InputError(f"{path}, line {line}: the file goes past the limit of {MOST_WORDS:,} words")


def _pieces(text: str) -> Iterator[str]:
    """The text cut between words, so that only a few of them exist as strings at a time."""
    start = 0
    while start < len(text):
        space = _SPACE.search(text, start + _PIECE)
        end = space.start() if space else len(text)
        yield text[start:end]
        start = end
