"""Setting a question and its objects, and marking the answer."""

from collections.abc import Sequence

import numpy as np

from chromagym.arrays import Bools, Bytes
from chromagym.checks import InputError
from chromagym.vision.regions import Region
from chromagym.world.questions import FORMS, Question
from chromagym.world.things import (
    CHANCES,
    FEATURES,
    IDENTITIES,
    KINDS,
    MAX_OBJECTS,
    PAINTS,
    SHAPES,
    Kind,
)

_PLANTED = {"exists": 0.5, "find": 1.0, "count": 0.75, "color": 1.0, "shape": 1.0}
"""The chance that one object is chosen to match. People ask about what may well be there."""


def draw_question(objects: int | Sequence[Kind], rng: np.random.Generator) -> Question:
    """One of any form that suits that many objects, or those."""
    while True:
        form = FORMS[rng.integers(len(FORMS))]
        kind = _draw_kinds(np.ones(len(KINDS), bool), 1, rng)[0]
        noun = kind.shape if kind.shape in SHAPES else kind.identity
        namings = ((None, noun), (kind.color, None), (kind.color, noun))
        naming = namings[form == "shape"] if form in FEATURES else namings[rng.integers(3)]
        if _suits(question := Question(form, *naming), objects):
            return question


def check_question(question: Question, objects: int | Sequence[Kind]) -> None:
    """Refuse "what colour is the mug?" unless there can be just one mug."""
    if not _suits(question, objects):
        raise InputError(f'query: "{question}" needs exactly one such object, with a {question.form}')


def _suits(question: Question, objects: int | Sequence[Kind]) -> bool:
    if question.form not in FEATURES:
        return True
    if isinstance(objects, int):
        return objects == 1 or (objects > 1 and not all(map(question.matches, KINDS)))
    found = [kind for kind in objects if question.matches(kind)]
    return len(found) == 1 and _has_answer(question, found[0])


def draw_objects(question: Question, count: int, rng: np.random.Generator) -> list[Kind]:
    """Yes and no are equally likely, and a question about "the" object has just one."""
    matching = np.array([question.matches(kind) for kind in KINDS])
    is_planted = count > 0 and rng.random() < _PLANTED[question.form]
    is_barred = question.form in FEATURES or (question.form == "exists" and not is_planted)
    rest = ~matching if is_barred and not matching.all() else np.ones_like(matching)
    fitting = matching & [_has_answer(question, kind) for kind in KINDS]
    kinds = _draw_kinds(fitting, int(is_planted), rng) + _draw_kinds(rest, count - is_planted, rng)
    return [kinds[index] for index in rng.permutation(count)]


def _has_answer(question: Question, kind: Kind) -> bool:
    return question.form != "shape" or kind.shape in SHAPES


def _draw_kinds(allowed: Bools, count: int, rng: np.random.Generator) -> list[Kind]:
    chances = np.multiply(CHANCES, allowed)
    return [KINDS[index] for index in rng.choice(len(KINDS), count, p=chances / chances.sum())]


def read_kind(text: object) -> Kind:
    """The kind called "red circle" or "blue mug"."""
    kinds = {str(kind): kind for kind in KINDS}
    if (name := " ".join(str(text).lower().split())) not in kinds:
        colors, nouns = ", ".join(PAINTS), ", ".join((*SHAPES, *IDENTITIES))
        raise InputError(f"{text!r:.60} is not a colour ({colors}) and then one of {nouns}")
    return kinds[name]


class Key:
    """Which objects a region holds, by the first frame's true owners of the pixels."""

    def __init__(self, owners: Bytes) -> None:
        self._owners = owners
        self._visible_px = np.bincount(owners[::2, ::2].ravel(), minlength=MAX_OBJECTS + 1)[1:] * 4

    def objects_in(self, region: Region) -> list[int]:
        """Those with a third of their visible pixels in it, or that fill half of it."""
        x, y, width, height = region.box
        inside_px = np.bincount(
            self._owners[y : y + height, x : x + width][region.mask], minlength=MAX_OBJECTS + 1
        )[1:]
        is_held = (3 * inside_px > self._visible_px) | (2 * inside_px > region.area)
        return [int(index) for index in is_held.nonzero()[0]]

    def is_right(self, truth: str | int | tuple[int, ...], answer: str, marked: Sequence[Region]) -> bool:
        """Marks locate rightly if each holds something, and together they hold just the objects sought."""
        if isinstance(truth, str):
            return answer == truth
        if isinstance(truth, int):
            return len(marked) == truth
        held = [self.objects_in(region) for region in marked]
        return all(held) and set().union(*held) == set(truth)
