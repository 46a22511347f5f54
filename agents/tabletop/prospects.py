"""`hippo-plus`'s belief about one region, and what each further look at it might show."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chromagym.agents.tabletop.habits import Habits, Outlook
from chromagym.agents.tabletop.spells import relit
from chromagym.agents.tabletop.states import States
from chromagym.arrays import Floats, Ints

_GLIMPSES = 0.002, 0.05
"""The share of a region's looks that escape its habit: one of these. A survey is too short to say."""
_STRAY = 0.15
"""The share of those that give any outcome at all, as when a neighbour's pixels get in."""
_FADING = 0.7
"""Each failure of a splitter leaves this share of its chance on the next try."""


@dataclass(frozen=True, eq=False)
class Prospect:
    """All is from the region's own cues and looks, without the question's presumption."""

    states: States
    belief: Floats
    """By state."""
    outcomes: Floats
    """By look, its next outcome and state. A split's outcomes are "whole" and "apart"."""

    @functools.cached_property
    def joint(self) -> Floats:
        """By look, its next outcome and verdict: the chance of both."""
        return self.outcomes @ self._verdicts

    @functools.cached_property
    def several(self) -> Floats:
        """The part of `joint` in which the region holds several objects."""
        return np.asarray(self.outcomes * self.states.is_multiple @ self._verdicts)

    @functools.cached_property
    def _verdicts(self) -> Floats:
        """By state and verdict: the findings, and then `needs_split`."""
        states = self.states
        verdicts = np.eye(states.finding_count + 1)[np.where(states.needs_split, -1, states.findings)]
        return np.asarray(verdicts * self.belief[:, None])

    def given(self, likelihood: Floats) -> "Prospect":
        """After other evidence, by content."""
        belief = self.belief * likelihood[self.states.contents]
        return Prospect(self.states, belief / belief.sum(), self.outcomes)

    def cut_chance(self, look: int) -> float:
        """The chance that this split, having given pieces, has only cut up one object."""
        return float(1 - self.several[look, 1].sum() / self.joint[look, 1].sum())

    def if_single(self) -> Floats:
        """The belief by content, given that the region holds no more than one object."""
        alone = self.states.by_content(self.belief * ~self.states.is_multiple)
        return np.asarray(alone / alone.sum())


def with_glimpses(table: Floats, usual: Floats) -> Floats:
    """By state, habit and outcome, with each habit once for each of `_GLIMPSES`.

    A look that escapes its habit gives what is usual for the state, so a rare label among blanks is evidence.
    """
    escapes = (1 - _STRAY) * usual[:, None] + _STRAY / table.shape[1]
    return np.hstack([table + share * (escapes - table) for share in _GLIMPSES])


def prospect(
    habits: Habits,
    runs: Sequence[tuple[Outlook, Ints]],
    states: States,
    failures: Ints,
    is_correlated: bool = True,
) -> Prospect:
    """Eq. 12 over contents and habits. Given the content, the operators' habits are independent.

    `runs` holds the outlook and the counts of outcomes under each light in turn.
    """
    outlook, counts = runs[-1]
    logs = np.log(states.prior(outlook.frequencies))
    outcomes = np.zeros((len(counts) + len(failures), counts.shape[1], len(logs)))
    for look, plain in enumerate(habits.tables):
        table, size = with_glimpses(plain, states.likelihood(habits.usual[look])), plain.shape[1]
        chances = [
            np.tile(states.likelihood(own.habits[look]), len(_GLIMPSES)) / len(_GLIMPSES) for own, _ in runs
        ]
        joint = chances[0]
        for index, (_, own) in enumerate(runs):
            joint = relit(joint, chances[index - 1], chances[index]) if index else joint
            if not (seen := own[look, :size]).any():
                continue
            if is_correlated:
                fits = np.log(table) @ seen
                joint = joint * np.exp(fits - fits.max()) + 1e-300
            else:
                logs += np.log(np.einsum("sh,sho->so", joint, table)) @ seen
            logs += np.log(evidence := joint.sum(axis=1))
            joint = joint / evidence[:, None]
        outcomes[look, :size] = np.einsum("sh,sho->os", joint, table)
    for look, (first, tries) in enumerate(zip(outlook.apart, failures, strict=True), len(counts)):
        later = np.minimum(first, habits.retry) * _FADING ** np.arange(tries)[:, None]
        apart = np.vstack([first, later])[:, states.contents]
        logs += np.log1p(-apart[:-1]).sum(axis=0)
        outcomes[look, :2] = 1 - apart[-1], apart[-1]
    belief = np.exp(logs - logs.max())
    return Prospect(states, belief / belief.sum(), outcomes)
