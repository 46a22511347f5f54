"""What a tabletop agent believes, read from its percept. In a user's, every field is optional."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from chromagym.checks import InputError
from chromagym.world.things import CONTENTS, KINDS, Kind

_ROUNDING = 1e-6


def _descriptions(kind: Kind) -> tuple[str, ...]:
    """From the fullest to the vaguest."""
    if kind not in KINDS:
        return (str(kind), *["several objects"] * kind.is_multiple)
    color, noun = str(kind).split()
    return str(kind), noun, f"{color} object"


_FITTING = {
    words: np.array([words in _descriptions(other) for other in CONTENTS])
    for level in range(3)
    for kind in CONTENTS
    for words in _descriptions(kind)[level : level + 1]
}


class Belief(NamedTuple):
    """About one region. NaN or empty where the agent does not say."""

    match: float
    """The chance that it holds what the question is about."""
    content: str
    """As much of what it holds as is likelier than not, such as "blue circle" or "blue object"."""
    content_chance: float


def confidence_of(percept: Any) -> float:
    """The agent's own probability that its answer is right."""
    return _chance(getattr(percept, "confidence", None), "percept.confidence")


def belief_in(percept: Any, slot: int) -> Belief:
    match = _chance(_entry(percept, "beliefs", slot), f"percept.beliefs[{slot}]")
    if (posterior := _entry(percept, "contents", slot)) is None:
        return Belief(match, "", math.nan)
    if np.shape(posterior) != (len(CONTENTS),):
        raise InputError(
            f"percept.contents[{slot}] must be {len(CONTENTS)} chances, one for each of CONTENTS"
        )
    for words, fits in _FITTING.items():
        if (chance := _chance(np.dot(posterior, fits), f"percept.contents[{slot}]")) > 0.5:
            return Belief(match, words, chance)
    return Belief(match, "", math.nan)


def _entry(percept: Any, field: str, slot: int) -> Any:
    if (by_slot := getattr(percept, field, None)) is None:
        return None
    if not isinstance(by_slot, Mapping):
        raise InputError(f"percept.{field} must be a dict by slot, not {by_slot!r:.60}")
    return by_slot.get(slot)


def _chance(given: Any, what: str) -> float:
    if given is None:
        return math.nan
    if not isinstance(given, numbers.Real) or abs(float(given) - 0.5) > 0.5 + _ROUNDING:
        raise InputError(f"{what} must be a probability from 0 to 1, not {given!r:.60}")
    return float(np.clip(float(given), 0, 1))
