"""Why an operator repeats its mistakes, as `hippo-plus` learns it from the survey.

An operator has a few *habits*, each a distribution over its outcomes, such as "always circle" or "circle in
a third of the looks, else empty". A region draws one habit and keeps it, which is why repeats agree.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from chromagym.agents.tabletop.lineage import without_scraps
from chromagym.agents.tabletop.statistics import IS_MULTIPLE, Statistics
from chromagym.arrays import Floats, Ints
from chromagym.world.things import CONTENTS

_EM_ROUNDS = 60
_MOST_PAIRS = 24
"""Pairs of outcomes that get habits of their own."""
_SLIP = 1e-3
"""The chance of an outcome that a habit has never given."""


class Outlook(NamedTuple):
    """What to expect of one region, by content."""

    frequencies: Floats
    habits: list[Floats]
    """By operator: the chance of each of its habits."""
    apart: Floats
    """By splitter: the chance that a first try gives pieces."""


@dataclass(frozen=True, eq=False)
class Habits:
    tables: list[Floats]
    """By operator, habit and outcome."""
    usual: tuple[Floats, ...]
    """By operator, content and outcome, over all habits."""
    evidence: list[Floats]
    """By operator, region of the survey and habit: the likelihood of the region's outcomes."""
    plain: Outlook
    """With no cues."""
    retry: float
    """The chance that a split works on several objects, once each splitter has failed."""


@functools.lru_cache(16)
def fit_habits(statistics: Statistics) -> Habits:
    survey, contents = statistics.survey, without_scraps(statistics.survey)
    mixtures = [
        mixture(np.eye(len(tool.outcomes))[survey.outcomes[tool.name]].sum(axis=1))
        for tool in statistics.operators
    ]
    plain = [_by_content(contents, likelihoods, shares) for _, shares, likelihoods in mixtures]
    is_cut = np.any([survey.pieces[tool.name] > 1 for tool in statistics.splitters], axis=0)
    stuck = np.flatnonzero(~is_cut & IS_MULTIPLE[contents])
    return Habits(
        [table for table, *_ in mixtures],
        statistics.likelihoods,
        [likelihoods for *_, likelihoods in mixtures],
        Outlook(statistics.frequencies(), plain, statistics.apart),
        (np.isin(stuck, survey.parents).sum() + 0.5) / (len(stuck) + 1),
    )


def mixture(counts: Floats) -> tuple[Floats, Floats, Floats]:
    """An operator's habits by EM from each region's counts, their shares, and each region's likelihoods.

    It starts with a habit for each outcome alone, and one for each pair that a region has given.
    """
    patterns, rows, repeats = np.unique(counts, axis=0, return_inverse=True, return_counts=True)
    together = np.triu((patterns > 0).T * repeats @ (patterns > 0), 1)
    pairs = np.argsort(-together, axis=None, kind="stable")[
        : min(np.count_nonzero(together > 2), _MOST_PAIRS)
    ]
    alone = np.eye(counts.shape[1])
    first, second = (alone[own] for own in np.unravel_index(pairs, together.shape))
    table = np.vstack([alone, 0.7 * first + 0.3 * second, 0.3 * first + 0.7 * second]) + _SLIP
    shares = np.ones(len(table))
    for _ in range(_EM_ROUNDS):
        likelihoods = softmax(patterns @ np.log(table).T, axis=1)
        weights = likelihoods * shares
        weights *= (repeats / weights.sum(axis=1))[:, None]
        shares, seen = weights.sum(axis=0), weights.T @ patterns + table
        table = seen / seen.sum(axis=1, keepdims=True) * (1 - _SLIP) + _SLIP / len(alone)
    return table, shares / shares.sum(), likelihoods[rows.ravel()]


def _by_content(contents: Ints, likelihoods: Floats, shares: Floats) -> Floats:
    """The habits' shares for each content, by a few more rounds of EM, with half a region of doubt."""
    members, table = np.eye(len(CONTENTS))[:, contents], np.tile(shares, (len(CONTENTS), 1))
    for _ in range(5):
        weights = table[contents] * likelihoods
        table = members @ (weights / weights.sum(axis=1, keepdims=True)) + 0.25 * shares + 0.25 / len(shares)
        table /= table.sum(axis=1, keepdims=True)
    return table
