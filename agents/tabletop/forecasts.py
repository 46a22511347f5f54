"""From a region's cues to what it holds, and to how each tool will behave on it."""

import functools
from dataclasses import dataclass

import numpy as np

from chromagym.agents.tabletop.cues import Cues, Scale, survey_cues
from chromagym.agents.tabletop.habits import Outlook, fit_habits
from chromagym.agents.tabletop.lineage import PAINT_OF, without_scraps
from chromagym.agents.tabletop.network import Network, fit_network
from chromagym.agents.tabletop.statistics import IS_MULTIPLE, Statistics
from chromagym.arrays import Bools, Floats, Ints
from chromagym.world.things import CONTENTS, MULTIPLE

_FORMS = np.unique([str((kind.color == MULTIPLE, *kind[1:])) for kind in CONTENTS], return_inverse=True)[1]
_TRAITS = np.hstack([np.eye(_FORMS.max() + 1)[_FORMS], np.eye(PAINT_OF.max() + 1)[PAINT_OF]])
"""By content: its form and its paint, one-hot."""
_DOUBT, _HABIT_DOUBT = 0.01, 0.3
"""The weight kept on the survey's plain frequencies, in case the cues mislead.

Habits need more: a spectrum that the survey never held can leave a familiar surround.
"""
_STEPS = 1000, 3000
"""The least and the most for the network of contents, which takes one for every ten rows."""


@dataclass(frozen=True, eq=False)
class Scales:
    """They make the networks' inputs, for one region or a row each."""

    outline: Scale
    layout: Scale
    light: Scale

    def placed(self, cues: Cues) -> Floats:
        return np.hstack([self.outline(cues.outlines), self.layout(cues.layouts), cues.origins])

    def lit(self, cues: Cues) -> Floats:
        """Too few regions were looked at to learn what their layout does to an operator."""
        return np.hstack([self.outline(cues.outlines), self.light(cues.lights), cues.origins])


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Outside the survey's range of outlines, it gives way to the plain frequencies."""

    scales: Scales
    plain: Outlook
    contents: Network
    operators: list[Network]
    splitters: Network
    """Its classes are the sets of splitters that give pieces, as binary numbers."""
    cuts: Network | None
    """From a split's largest piece: whether it parted objects or cut up one. None if no cut was seen."""

    def frequencies(self, cues: Cues) -> Floats:
        """By content. A piece is taken to come of several objects."""
        usual = self.plain.frequencies
        paints = usual / np.bincount(_FORMS, usual)[_FORMS]
        forms = self.contents.chances(self.scales.placed(cues)[None])[0, _FORMS]
        return _blend(forms * paints, usual, self.trust(cues) * (1 - _DOUBT))

    def outlook(self, cues: Cues, frequencies: Floats, has_failed: Bools) -> Outlook:
        """Habits are given the splitters that have failed: objects that leave no notch also pass for one."""
        inputs = np.hstack([np.tile(self.scales.lit(cues), (len(CONTENTS), 1)), _TRAITS])
        plain, trust = self.plain, self.trust(cues)
        apart = (self.splitters.chances(inputs) @ _members(len(plain.apart))).T
        inputs = np.hstack([inputs, np.outer(IS_MULTIPLE, has_failed)])
        return Outlook(
            frequencies,
            [
                _blend(own.chances(inputs), usual, trust * (1 - _HABIT_DOUBT))
                for own, usual in zip(self.operators, plain.habits, strict=True)
            ],
            _blend(apart, plain.apart, trust * (1 - _DOUBT)),
        )

    def cut_chance(self, largest: Cues, expected: float) -> float:
        """That a split only cut up one object. `expected` is that chance before the pieces were seen."""
        if self.cuts is None:
            return expected
        seen = self.cuts.chances(self.scales.placed(largest)[None])[0, 1]
        return float(expected + self.trust(largest) * (1 - _DOUBT) * (seen - expected))

    def trust(self, cues: Cues) -> float:
        """From 0 to 1: the weight of these cues against the plain frequencies."""
        return self.scales.outline.familiarity(cues.outlines)


@functools.lru_cache(16)
def fit_forecaster(statistics: Statistics) -> Forecaster:
    census, names = statistics.census, [tool.name for tool in statistics.splitters]
    cues, contents, habits = survey_cues(census, names), without_scraps(census), fit_habits(statistics)
    scales = Scales(*map(Scale.of, (cues.outlines, cues.layouts, cues.lights)))
    placed, lit = scales.placed(cues), np.hstack([scales.lit(cues), _TRAITS[contents]])
    kept = ~census.is_bit
    forms = np.eye(_FORMS.max() + 1)[_FORMS[contents[kept]]]
    cutters = np.column_stack([census.pieces[name] > 1 for name in names]) @ 2 ** np.arange(len(names))
    looked = len(statistics.survey.contents)
    rows, failures = _with_failures(cutters[:looked], IS_MULTIPLE[contents[:looked]], len(names))
    # A split lists its largest piece first.
    parents, largest = np.unique(census.parents, return_index=True)
    largest = largest[parents >= 0]
    is_cut = census.is_bit[largest]
    steps = int(np.clip(len(forms) // 10, *_STEPS))
    return Forecaster(
        scales,
        habits.plain,
        fit_network(placed[kept], forms, 3, 96, steps, 0.012),
        [fit_network(np.hstack([lit[rows], failures]), own[rows], 2, 32, 1500) for own in habits.evidence],
        fit_network(lit, np.eye(2 ** len(names))[cutters], 1, 32, steps // 2),
        fit_network(placed[largest], np.eye(2)[is_cut.astype(int)], 2, 32, 800) if is_cut.any() else None,
    )


def _with_failures(cutters: Ints, is_multiple: Bools, splitters: int) -> tuple[Ints, Ints]:
    """Every row with no splitter tried, and a row of several objects again for each set that failed on it."""
    sets = np.arange(2**splitters)
    rows, tried = np.nonzero((cutters[:, None] & sets == 0) & (is_multiple[:, None] | (sets == 0)))
    return rows, _members(splitters)[tried]


def _blend(own: Floats, usual: Floats, weight: float) -> Floats:
    return usual + weight * (own - usual)


def _members(count: int) -> Ints:
    return np.asarray(np.arange(2**count)[:, None] >> np.arange(count) & 1)
