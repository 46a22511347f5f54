"""When the light changes, each look is read by the light in which it was taken, and habits may change."""

from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Ints

_NEW_LIGHT = 0.12
"""The light has changed once a channel of a region's surround has, by this much of its logarithm."""
_MOST_SPELLS = 4
"""A light that flickers brings nothing new after a few changes."""
_REDRAWN = 0.1
"""The chance that a habit is drawn afresh when the light changes, beyond what the cues call for."""


class Spell(NamedTuple):
    """A run of looks at a region under one light."""

    surround: Floats
    counts: Ints
    """By operator and outcome."""


def with_looks(spells: list[Spell], counts: Ints, surround: Floats) -> list[Spell]:
    """Given a region's counts so far and its latest surround. New looks join the last spell or begin one."""
    earlier = [spell for spell in spells if spell.counts.any()]
    if earlier and np.abs(np.log((earlier[-1].surround + 0.02) / (surround + 0.02))).max() <= _NEW_LIGHT:
        surround = earlier.pop().surround
    earlier = earlier[: _MOST_SPELLS - 1]
    return [*earlier, Spell(surround, counts - sum(spell.counts for spell in earlier))]


def relit(joint: Floats, before: Floats, after: Floats) -> Floats:
    """A belief by state and habit, carried from a light where the habits' chances are `before` to `after`.

    As few regions change their habit as will give the new chances, and a share `_REDRAWN` besides.
    """
    kept = (1 - _REDRAWN) * np.minimum(before, after)
    staying, gained = joint * kept / before, after - kept
    leaving = (joint - staying).sum(axis=1, keepdims=True)
    return np.asarray(staying + leaving * gained / gained.sum(axis=1, keepdims=True))
