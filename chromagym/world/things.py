"""The kinds of thing that stand on the table, and what a region of the picture can hold."""

from collections.abc import Sequence
from typing import NamedTuple

MAX_OBJECTS = 16
PAINTS = ("red", "green", "blue")
SHAPES = ("circle", "triangle", "square")
IDENTITIES = ("picture", "mug", "box")
FEATURES = {"color": PAINTS, "shape": SHAPES, "identity": IDENTITIES}
EMPTY, MULTIPLE = "empty", "multiple"
"""The paper's φ and M: a feature with none of its labels, or with several."""


class Kind(NamedTuple):
    """The true features of an object or a region. A plain object has a shape, a textured one an identity."""

    color: str
    shape: str = EMPTY
    identity: str = EMPTY

    @property
    def is_multiple(self) -> bool:
        return MULTIPLE in self

    def __str__(self) -> str:
        if self.is_multiple:
            return "several objects" if self.color == MULTIPLE else f"several {self.color} objects"
        return " ".join(label for label in self if label != EMPTY) or "nothing"


KINDS = (
    *(Kind(paint, shape=shape) for paint in PAINTS for shape in SHAPES),
    *(Kind(paint, identity=identity) for paint in PAINTS for identity in IDENTITIES),
)
CHANCES = tuple(1 / 12 if kind.shape in SHAPES else 1 / 36 for kind in KINDS)
"""Of each kind, for an object drawn at random: a quarter are textured."""
CONTENTS = (*KINDS, Kind(EMPTY), *(Kind(color, MULTIPLE, MULTIPLE) for color in (*PAINTS, MULTIPLE)))
"""The states of a region: those of the paper's product of features that can occur."""


def content_of(kinds: Sequence[Kind]) -> Kind:
    """The state of a region that holds these objects."""
    if len(kinds) < 2:
        return kinds[0] if kinds else Kind(EMPTY)
    colors = {kind.color for kind in kinds}
    return Kind(colors.pop() if len(colors) == 1 else MULTIPLE, MULTIPLE, MULTIPLE)
