"""`hippo-plus`'s belief about one region, and what each further look at it might show."""

from typing import NamedTuple

import numpy as np

from chromagym.agents.tabletop.habits import Habits, Outlook
from chromagym.agents.tabletop.states import States
from chromagym.arrays import Floats, Ints

_FADING = 0.7
"""Each failure of a splitter leaves this share of its chance on the next try."""


class Prospect(NamedTuple):
    """All is from the region's own cues and looks, without the question's presumption."""

    states: States
    belief: Floats
    """By state."""
    joint: Floats
    """By look, its next outcome and verdict: the chance of both.

    A split's outcomes are "whole" and "apart". The verdicts are the findings, and then `needs_split`.
    """
    several: Floats
    """The part of `joint` in which the region holds several objects."""

    def if_cut_up(self, look: int) -> Floats:
        """By content: the chance that this split, having given pieces, has only cut up one such object."""
        alone = self.states.by_content(self.belief * ~self.states.is_multiple)
        return np.asarray(alone / alone.sum() * (1 - self.several[look, 1].sum() / self.joint[look, 1].sum()))


def prospect(
    habits: Habits, outlook: Outlook, states: States, counts: Ints, failures: Ints, is_correlated: bool = True
) -> Prospect:
    """Eq. 12 over contents and habits. Given the content, the operators' habits are independent."""
    logs = np.log(states.prior(outlook.frequencies))
    outcomes = np.zeros((len(counts) + len(failures), counts.shape[1], len(logs)))
    for look, (table, chances) in enumerate(zip(habits.tables, outlook.habits, strict=True)):
        seen, joint = counts[look, : table.shape[1]], states.likelihood(chances)
        if is_correlated:
            fits = np.log(table) @ seen
            joint = joint * np.exp(fits - fits.max())
        else:
            logs += np.log(joint @ table) @ seen
        evidence = joint.sum(axis=1)
        logs += np.log(evidence)
        outcomes[look, : table.shape[1]] = (joint @ table).T / evidence
    for look, (first, tries) in enumerate(zip(outlook.apart, failures, strict=True), len(counts)):
        later = np.minimum(first, habits.retry) * _FADING ** np.arange(tries)[:, None]
        apart = np.vstack([first, later])[:, states.contents]
        logs += np.log1p(-apart[:-1]).sum(axis=0)
        outcomes[look, :2] = 1 - apart[-1], apart[-1]
    belief = np.exp(logs - logs.max())
    belief /= belief.sum()
    verdicts = np.eye(states.finding_count + 1)[np.where(states.needs_split, -1, states.findings)]
    verdicts *= belief[:, None]
    return Prospect(states, belief, outcomes @ verdicts, outcomes * states.is_multiple @ verdicts)
