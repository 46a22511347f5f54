"""What the survey says of the pieces of a split: how they take after their parent, and after each other."""

import functools
from typing import NamedTuple

import numpy as np

from chromagym.agents.tabletop.cues import survey_origins
from chromagym.agents.tabletop.statistics import IS_MULTIPLE, Statistics, observation_function
from chromagym.agents.tabletop.survey import Survey
from chromagym.arrays import Floats, Ints
from chromagym.world.things import CONTENTS, EMPTY, PAINTS, Kind

NOTHING = CONTENTS.index(Kind(EMPTY))
PAINT_OF = np.unique([kind.color for kind in CONTENTS], return_inverse=True)[1]
"""By content."""


class Lineage(NamedTuple):
    heirs: list[Floats]
    """By operator, outcome and content: the chance that a piece's parent gave that outcome."""
    kin: Floats
    """By splitter, whether it gave more than two pieces, and two contents: how much likelier than by chance
    two of its pieces are to have those paints."""


@functools.lru_cache(16)
def fit_lineage(statistics: Statistics) -> Lineage:
    survey, census = statistics.survey, statistics.census
    pieces = np.flatnonzero(survey.parents >= 0)
    contents = without_scraps(survey)[pieces]
    heirs = [
        _heirs(contents, survey.outcomes[tool.name][survey.parents[pieces]], len(tool.outcomes))
        for tool in statistics.operators
    ]
    return Lineage(heirs, _kin(census, survey_origins(census, [tool.name for tool in statistics.splitters])))


def without_scraps(survey: Survey) -> Ints:
    """The contents, but where a split left one object in two pieces, the smaller one holds nothing."""
    contents, pieces = survey.contents.astype(int), np.flatnonzero(survey.parents >= 0)
    parents = survey.parents[pieces]
    surplus = np.bincount(parents, survey.objects[pieces], len(contents)) - survey.objects
    alike = np.zeros((len(contents), len(CONTENTS)), int)
    np.add.at(alike, (parents, contents[pieces]), 1)
    suspects = pieces[(survey.objects[pieces] == 1) & (surplus[parents] > 0)]
    for piece in suspects[np.argsort(survey.areas_px[suspects], kind="stable")]:
        parent, content = survey.parents[piece], contents[piece]
        if surplus[parent] > 0 and alike[parent, content] > 1:
            contents[piece] = NOTHING
            surplus[parent] -= 1
            alike[parent, content] -= 1
    return contents


def _heirs(contents: Ints, outcomes: Ints, size: int) -> Floats:
    if not len(contents):
        return np.ones((size, len(CONTENTS)))
    return observation_function(contents, outcomes, size).T


def _kin(survey: Survey, origins: Floats) -> Floats:
    """A split by colour gives unlike paints, and one that follows its failure gives like ones."""
    is_plain = ~IS_MULTIPLE & (np.arange(len(CONTENTS)) != NOTHING)
    contents, pieces = without_scraps(survey), np.flatnonzero(survey.parents >= 0)
    _, eldest, families, sizes = np.unique(
        survey.parents[pieces], return_index=True, return_inverse=True, return_counts=True
    )
    paints = np.zeros((len(sizes), PAINT_OF.max() + 1))
    np.add.at(paints, (families, PAINT_OF[contents[pieces]]), is_plain[contents[pieces]])
    like, painted = (paints * (paints - 1)).sum(axis=1) / 2, paints.sum(axis=1)
    tallies = np.ones((origins.shape[1], 2, 2))
    kinds = origins[pieces[eldest]].argmax(axis=1), (sizes > 2).astype(int)
    np.add.at(tallies, kinds, np.column_stack([painted * (painted - 1) / 2 - like, like]))
    by_chance = 1 / len(PAINTS)
    ratios = tallies / tallies.sum(axis=2, keepdims=True) / (1 - by_chance, by_chance)
    return np.where(is_plain[:, None] & is_plain, ratios[..., (PAINT_OF[:, None] == PAINT_OF).astype(int)], 1)
