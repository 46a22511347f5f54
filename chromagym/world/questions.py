"""Questions about the table: reading them from plain words, and their true answers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from chromagym.arrays import Singles
from chromagym.checks import InputError
from chromagym.world.things import EMPTY, FEATURES, IDENTITIES, PAINTS, SHAPES, Kind

Form: TypeAlias = Literal["exists", "find", "count", "color", "shape"]
FORMS: tuple[Form, ...] = get_args(Form)
ANSWERS = ("marks", "yes", "no", *PAINTS, *SHAPES)
"""What can be submitted. The marks answer "where", "which" and, by their number, "how many"."""
EXAMPLES = (
    "is there a blue triangle?",
    "where are the blue circles?",
    "which objects are blue?",
    "what colour is the mug?",
    "what shape is the red object?",
    "how many squares are there?",
)
MAX_CHARACTERS = 300

_NOUNS = (*SHAPES, *IDENTITIES)
_SLOTS = (*FORMS, *PAINTS, *_NOUNS)
CODE_SIZE = len(_SLOTS)

_FEATURE_OPENING = r"(?:what|which) {0} (?:is|has|does)|(?:what is|tell me) the {0} of"
_OPENINGS: tuple[tuple[Form, str], ...] = (
    ("color", _FEATURE_OPENING.format("colou?r")),
    ("shape", _FEATURE_OPENING.format("shape")),
    ("count", r"how many|count|what is the number of"),
    ("exists", r"(?:is|are) there|(?:do|can) you see|(?:is|are)(?= any)|is(?= the )"),
    (
        "find",
        r"where (?:is|are)|which|what(?= (?:objects?|things?) )|find|locate|show(?: me)?|point (?:to|at)",
    ),
)
_POLITE = re.compile(r"^(?:(?:can|could) you (?!see))|\bplease\b")
_PLACE = re.compile(
    r"\b(?:on (?:the|this|my) (?:table ?(?:top)?|desk)|in (?:the|this|my) (?:scene|image|photo|picture|view)"
    r"|(?:do|can) you see|in total)\b"
)
_FILLER = re.compile(
    r"an?|any|the|of|some|is|are|t?here|that|which|have|colou?red|shaped|(?:any|some)thing"
    r"|(?:object|thing|item|one)s?"
)
_SYNONYMS = {
    "round": "circle",
    "circular": "circle",
    "disc": "circle",
    "disk": "circle",
    "triangular": "triangle",
    "cup": "mug",
    "boxes": "box",
}


@dataclass(frozen=True)
class Question:
    """It is about the objects of a colour, of a shape or identity, or both. None stands for any."""

    form: Form
    color: str | None = None
    noun: str | None = None

    def matches(self, kind: Kind) -> bool:
        """Whether it is about one object of this kind."""
        is_one = kind.color != EMPTY and not kind.is_multiple
        return is_one and self.color in (None, kind.color) and self.noun in (None, kind.shape, kind.identity)

    @property
    def answers(self) -> tuple[str, ...]:
        """Those of `ANSWERS` that fit its form."""
        return FEATURES.get(self.form, ("yes", "no") if self.form == "exists" else ("marks",))

    def true_answer(self, kinds: Sequence[Kind]) -> str | int | tuple[int, ...]:
        """Yes or no, a label, a count, or the indices of the objects sought."""
        found = tuple(index for index, kind in enumerate(kinds) if self.matches(kind))
        if self.form == "exists":
            return "yes" if found else "no"
        if self.form in FEATURES:
            (only,) = found
            return str(getattr(kinds[only], self.form))
        return len(found) if self.form == "count" else found

    @property
    def code(self) -> Singles:
        """As the observation holds it: one-hot form, colour and noun."""
        return np.array([slot in (self.form, self.color, self.noun) for slot in _SLOTS], np.float32)

    @classmethod
    def from_code(cls, code: Singles) -> "Question":
        present = {slot for slot, flag in zip(_SLOTS, code.tolist(), strict=True) if flag}
        forms = [form for form in FORMS if form in present]
        if len(forms) != 1:
            raise InputError("observation['question'] is not the code of a question")
        color, noun = (
            next((label for label in group if label in present), None) for group in (PAINTS, _NOUNS)
        )
        return cls(forms[0], color, noun)

    def __str__(self) -> str:
        one = " ".join(filter(None, (self.color, self.noun or "object")))
        many = f"{one}es" if self.noun == "box" else f"{one}s"
        return {
            "exists": f"is there {'an' if one == 'object' else 'a'} {one}?",
            "find": f"where are the {many}?",
            "count": f"how many {many} are there?",
            "color": f"what colour is the {one}?",
            "shape": f"what shape is the {one}?",
        }[self.form]


def read_question(text: str) -> Question:
    """The question in `text`. No word is guessed at or passed over: what is not understood is an error."""
    if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
        raise _not_understood(text, f"a question is text of {MAX_CHARACTERS} characters at most")
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\ufeff", "")
    if re.search(r"\w\W*\?\W*(?!please\W*$)\b\w", plain):
        raise _not_understood(text, "it must be one question")
    plain = re.sub(r"\b(what|where)['\u2019]?s\b", r"\1 is", plain)
    plain = " ".join(re.sub(r"[?!.,'\"\u2018\u2019\u201c\u201d-]", " ", plain).split())
    plain = " ".join(_POLITE.sub("", plain).split())
    for form, opening in _OPENINGS:
        if start := re.match(rf"(?:{opening})\b", plain):
            return _about(form, _PLACE.sub("", plain[start.end() :]).split(), text)
    raise _not_understood(text, "it does not begin as any that I know")


def _about(form: Form, words: list[str], text: str) -> Question:
    if not words:
        raise _not_understood(text, "it does not say what it is about")
    if re.search(r"\bpictures? of\b", " ".join(words)):
        raise _not_understood(text, "a picture is one of the objects here, and I cannot tell what it is of")
    labels = {_label(word) for word in words if not _FILLER.fullmatch(word)}
    if form != "exists":
        labels.discard("all")
    if strange := sorted(labels - {*PAINTS, *_NOUNS}):
        known = ", ".join((*PAINTS, *_NOUNS))
        raise _not_understood(text, f"I do not know the word {strange[0]!r}, only {known}")
    colors, nouns = labels.intersection(PAINTS), labels.intersection(_NOUNS)
    if len(colors) > 1 or len(nouns) > 1:
        raise _not_understood(text, "it may name one colour, and one shape or object")
    question = Question(form, next(iter(colors), None), next(iter(nouns), None))
    if form == "shape" and question.noun in IDENTITIES:
        raise _not_understood(text, f"a {question.noun} has none of the shapes {', '.join(SHAPES)}")
    if labels.intersection(FEATURES.get(form, ())):
        raise _not_understood(text, "it holds its own answer")
    return question


def _label(word: str) -> str:
    for form in (word, word.removesuffix("s")):
        if (label := _SYNONYMS.get(form, form)) in (*PAINTS, *_NOUNS):
            return label
    return word


def _not_understood(text: object, cause: str) -> InputError:
    examples = "; ".join(f'"{example}"' for example in EXAMPLES)
    return InputError(f"I do not understand the question {text!r:.80}: {cause}. Examples: {examples}")
