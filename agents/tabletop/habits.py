"""What `hippo-plus` learns from the survey: what a region holds, and how each operator will behave on it.

An operator has a few *habits*, each a distribution over its outcomes, such as "always circle" or "circle in
a third of the looks, else empty". A region draws one habit and keeps it, which is why repeats agree.
"""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from chromagym.agents.tabletop.cues import Cues, Scale, survey_cues
from chromagym.agents.tabletop.network import Network, fit_network
from chromagym.agents.tabletop.statistics import IS_MULTIPLE, Statistics, observation_function
from chromagym.agents.tabletop.survey import Survey
from chromagym.arrays import Floats, Ints
from chromagym.world.things import CONTENTS, EMPTY, MULTIPLE, PAINTS, Kind

NOTHING = CONTENTS.index(Kind(EMPTY))
_FORMS = np.unique([str((kind.color == MULTIPLE, *kind[1:])) for kind in CONTENTS], return_inverse=True)[1]
_PAINTS = np.unique([kind.color for kind in CONTENTS], return_inverse=True)[1]
_TRAITS = np.hstack([np.eye(_FORMS.max() + 1)[_FORMS], np.eye(_PAINTS.max() + 1)[_PAINTS]])
"""By content: its form and its paint, one-hot."""
_EM_ROUNDS = 60
_MOST_PAIRS = 24
"""Pairs of outcomes that get habits of their own."""
_DOUBT, _HABIT_DOUBT = 0.01, 0.3
"""The weight kept on the survey's plain frequencies, in case the cues mislead.

Habits need more: a spectrum that the survey never held can leave a familiar surround.
"""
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
    outline: Scale
    light: Scale
    tables: list[Floats]
    """By operator, habit and outcome."""
    usual: tuple[Floats, ...]
    """By operator, content and outcome, over all habits."""
    contents: Network
    operators: list[Network]
    splitters: Network
    """Its classes are the sets of splitters that give pieces, as binary numbers."""
    plain: Outlook
    """With no cues."""
    retry: float
    """The chance that a split works on several objects, once each splitter has failed."""
    heirs: list[Floats]
    """By operator, outcome and content: the chance that a piece's parent gave that outcome."""
    kin: Floats
    """By splitter, whether it gave more than two pieces, and two contents: how much likelier than by chance
    two of its pieces are to have those paints."""

    def outlook(self, cues: Cues, trust: float) -> Outlook:
        """For one region. `trust`, from 0 to 1, is the weight of its cues against the plain frequencies."""
        seen = np.concatenate([self.outline(cues.outlines), cues.origins])
        lit = np.concatenate([seen, self.light(cues.lights)])
        inputs = np.hstack([np.tile(lit, (len(CONTENTS), 1)), _TRAITS])
        plain, weight = self.plain, trust * self.outline.familiarity(cues.outlines)
        paints = plain.frequencies / np.bincount(_FORMS, plain.frequencies)[_FORMS]

        def blend(own: Floats, usual: Floats, doubt: float = _DOUBT) -> Floats:
            return usual + weight * (1 - doubt) * (own - usual)

        return Outlook(
            blend(self.contents.chances(seen[None])[0, _FORMS] * paints, plain.frequencies),
            [
                blend(own.chances(inputs), usual, _HABIT_DOUBT)
                for own, usual in zip(self.operators, plain.habits, strict=True)
            ],
            blend((self.splitters.chances(inputs) @ _members(len(plain.apart))).T, plain.apart),
        )


@functools.lru_cache(16)
def fit_habits(statistics: Statistics) -> Habits:
    survey, names = statistics.survey, [tool.name for tool in statistics.splitters]
    cues, contents = survey_cues(survey, names), without_scraps(survey)
    outline, light = Scale.of(cues.outlines), Scale.of(cues.lights)
    seen = np.hstack([outline(cues.outlines), cues.origins])
    inputs = np.hstack([seen, light(cues.lights), _TRAITS[contents]])
    tables, networks, usual, heirs = [], [], [], []
    pieces = np.flatnonzero(survey.parents >= 0)
    for tool in statistics.operators:
        outcomes, size = survey.outcomes[tool.name], len(tool.outcomes)
        table, shares, likelihoods = mixture(np.eye(size)[outcomes].sum(axis=1))
        tables.append(table)
        networks.append(fit_network(inputs, likelihoods, 2, 32, 1500))
        usual.append(_by_content(contents, likelihoods, shares))
        heirs.append(_heirs(contents[pieces], outcomes[survey.parents[pieces]], size))
    cuts = sum((survey.pieces[name] > 1) << index for index, name in enumerate(names))
    stuck = np.flatnonzero((cuts == 0) & IS_MULTIPLE[contents])
    return Habits(
        outline,
        light,
        tables,
        statistics.likelihoods,
        fit_network(seen, np.eye(_FORMS.max() + 1)[_FORMS[contents]], 6, 48, 1500),
        networks,
        fit_network(inputs, np.eye(2 ** len(names))[cuts], 1, 16, 600),
        Outlook(statistics.frequencies(), usual, statistics.apart),
        (np.isin(stuck, survey.parents).sum() + 0.5) / (len(stuck) + 1),
        heirs,
        _kin(survey, contents, cues.origins),
    )


def without_scraps(survey: Survey) -> Ints:
    """The contents, but where a split left one object in two pieces, the smaller one holds nothing."""
    contents, pieces = survey.contents.astype(int), np.flatnonzero(survey.parents >= 0)
    surplus = np.bincount(survey.parents[pieces], survey.objects[pieces], len(contents)) - survey.objects
    areas = survey.boxes[:, 2:].astype(float).prod(axis=1) * survey.fills
    for piece in sorted(pieces[survey.objects[pieces] == 1], key=areas.__getitem__):
        parent = survey.parents[piece]
        if surplus[parent] > 0 and np.sum(contents[survey.parents == parent] == contents[piece]) > 1:
            contents[piece], surplus[parent] = NOTHING, surplus[parent] - 1
    return contents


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


def _heirs(contents: Ints, outcomes: Ints, size: int) -> Floats:
    if not len(contents):
        return np.ones((size, len(CONTENTS)))
    return observation_function(contents, outcomes, size).T


def _kin(survey: Survey, contents: Ints, origins: Floats) -> Floats:
    """A split by colour gives unlike paints, and one that follows its failure gives like ones."""
    is_plain = ~IS_MULTIPLE & (np.arange(len(CONTENTS)) != NOTHING)
    tallies = np.ones((origins.shape[1], 2, 2))
    for parent in np.unique(survey.parents[survey.parents >= 0]):
        family = np.flatnonzero(survey.parents == parent)
        paints = _PAINTS[contents[family][is_plain[contents[family]]]]
        for first, second in itertools.combinations(paints, 2):
            tallies[origins[family[0]].argmax(), int(len(family) > 2), int(first == second)] += 1
    by_chance = 1 / len(PAINTS)
    ratios = tallies / tallies.sum(axis=2, keepdims=True) / (1 - by_chance, by_chance)
    return np.where(is_plain[:, None] & is_plain, ratios[..., (_PAINTS[:, None] == _PAINTS).astype(int)], 1)


def _members(count: int) -> Ints:
    return np.asarray(np.arange(2**count)[:, None] >> np.arange(count) & 1)
