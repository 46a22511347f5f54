"""Exact one-sided rank tests of whether scores have fallen. They assume no distribution, and allow ties.

Each returns the chance of a fall at least this large if `before` and `after` are draws of the same thing.
Scores may be minus infinity.
"""

import functools
import math

import numpy as np

from chromagym.arrays import Floats, Ints

_BLOCK = 32


def paired_p(before: Floats, after: Floats) -> float:
    """Wilcoxon's signed-rank test, seed by seed: every way to swap a seed's two scores is counted."""
    differs = before != after
    falls = before[differs] - after[differs]
    ranks = _doubled_ranks(np.abs(falls))
    risen = int(ranks[falls < 0].sum())
    chances = np.zeros(risen + 1)
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[: max(0, risen + 1 - rank)].copy()
        chances /= 2
    return min(1.0, float(chances.sum()))


def unpaired_p(before: Floats, after: Floats) -> float:
    """The rank-sum test: every way to deal the scores to two runs is counted. On 0 and 1 it is Fisher's.

    Longer runs are ranked in blocks of 32 seeds, which keeps it exact and quick.
    """
    blocks = math.ceil(len(before) / _BLOCK)
    chances, observed = np.ones(1), 0
    for old, new in zip(np.array_split(before, blocks), np.array_split(after, blocks), strict=True):
        ranks = _doubled_ranks(np.concatenate([old, new]))
        least = int(np.sort(ranks)[: len(new)].sum())
        chances = np.convolve(chances, _sums_of_half(tuple(sorted(ranks.tolist())))[least:])
        observed += int(ranks[len(old) :].sum()) - least
    return min(1.0, float(chances[: observed + 1].sum()))


def _doubled_ranks(values: Floats) -> Ints:
    """Ties share their mean rank, which is whole once doubled."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Ints = (2 * np.cumsum(counts) - counts + 1)[places]
    return ranks


@functools.lru_cache(256)  # Scores with no ties all have the same ranks.
def _sums_of_half(ranks: tuple[int, ...]) -> Floats:
    """The chance of each total, when half of these rising ranks are drawn without replacement."""
    size = len(ranks) // 2
    ways = np.zeros((size + 1, sum(ranks[size:]) + 1))  # By how many are drawn, and their total.
    ways[0, 0] = 1
    for seen, rank in enumerate(ranks):
        fewest, most = max(0, seen - size), min(seen, size - 1)
        reach = sum(ranks[seen - most : seen]) + 1
        ways[fewest + 1 : most + 2, rank : rank + reach] += ways[fewest : most + 1, :reach].copy()
    chances: Floats = ways[size] / math.comb(len(ranks), size)
    return chances
