"""Has a metric moved since the baseline by more than a redraw of the episodes would move it?"""

import math
from typing import Literal

import numpy as np

from chromagym.arrays import Floats
from chromagym.scenarios.gating.rank_tests import paired_p, unpaired_p

# For a whole run. What is left of 1% is for its `expect` lines.
FALSE_ALARM_RATE = 0.008
# The paired test sees any shift that all seeds share, however slight, such as another CPU's rounding.
LEAST_CHANGE = 0.02


def level(comparisons: int) -> float:
    """The p-value at which one test raises an alarm: Bonferroni's share, with two tests a comparison."""
    return FALSE_ALARM_RATE / (2 * max(1, comparisons))


def least_seeds(alpha: float) -> int:
    """With fewer seeds, not even a fall of every score below every earlier one is significant."""
    return next(count for count in range(1, 100) if 1 / math.comb(2 * count, count) <= alpha)


def drift(before: Floats, after: Floats, alpha: float) -> Literal["worse", "better"] | None:
    if has_fallen(before, after, alpha):
        return "worse"
    return "better" if has_fallen(after, before, alpha) else None


def has_fallen(before: Floats, after: Floats, alpha: float) -> bool:
    """Compare scores of the same seeds. Higher is better, and NaN is worst of all."""
    if np.isnan(before).all():
        return False
    if np.isnan(after).sum() <= np.isnan(before).sum():
        old, new = np.nanmean(before), np.nanmean(after)
        if old - new <= LEAST_CHANGE * abs(old):
            return False
    before, after = (np.where(np.isnan(scores), -np.inf, scores) for scores in (before, after))
    # Pairs show a mild change that most seeds share; ranks across seeds show a gross one in fewer seeds.
    return unpaired_p(before, after) <= alpha or paired_p(before, after) <= alpha
