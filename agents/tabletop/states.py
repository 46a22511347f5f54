"""The states of one region, as they bear on a question."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from chromagym.agents.tabletop.statistics import IS_MULTIPLE
from chromagym.arrays import Bools, Floats, Ints
from chromagym.world.questions import Question
from chromagym.world.things import CHANCES, CONTENTS, EMPTY, FEATURES, KINDS, Kind, content_of

_RULED_OUT = 0.02
"""What is left of the chance of an object that the question's wording excludes."""


@dataclass(frozen=True, eq=False)
class States:
    """One for each of `CONTENTS`, but those of several objects are told apart by what the question finds.

    A region's finding is 0 if nothing in it matches. Otherwise it is 1, or, where the question asks for a
    label, 1 plus the label's index.
    """

    contents: Ints
    findings: Ints
    needs_split: Bools
    """No verdict on the whole region is right: it holds two to count, or one to mark and one not to."""
    shares: Floats
    """Of its content's probability."""
    members: Floats
    """By state and content: the chance that one of its objects, taken at random, is of that kind."""
    finding_count: int

    @functools.cached_property
    def by_finding(self) -> Floats:
        """A one-hot row a state."""
        return np.eye(self.finding_count)[self.findings]

    @property
    def is_multiple(self) -> Bools:
        return np.asarray(IS_MULTIPLE[self.contents])

    def prior(self, frequencies: Floats) -> Floats:
        weights = frequencies[self.contents] * self.shares
        return np.asarray(weights / weights.sum())

    def likelihood(self, table: Floats) -> Floats:
        """An observation function by content, made one by state.

        The survey does not say which objects shared a region. So their measured row is tilted towards the
        outcomes that each would give alone: a pair that looks like a mug is likely to hold one.
        """
        alone = self.members @ table
        alike = (self.contents[:, None] == self.contents) * self.shares
        tilted = table[self.contents] * alone * alike.sum(axis=1, keepdims=True) / (alike @ alone)
        return np.asarray(tilted / tilted.sum(axis=1, keepdims=True))

    def crowded(self, objects: float) -> "States":
        """With "several" meaning this many and not two: each further one is another chance of a match."""
        alike, lacks = self.contents[:, None] == self.contents, self.findings == 0
        none, some = alike @ (self.shares * lacks), alike @ (self.shares * ~lacks)
        is_open = self.is_multiple & (none > 0) & (some > 0)
        left = (none / (none + some)) ** (objects / 2 - 1)
        factors = np.where(lacks, left, 1 + (1 - left) * none / np.where(is_open, some, 1))
        return replace(self, shares=self.shares * np.where(is_open, factors, 1))

    def by_content(self, belief: Floats) -> Floats:
        return np.bincount(self.contents, belief, len(CONTENTS)).astype(float)


@functools.cache
def states_for(question: Question) -> States:
    """Several objects are taken to be two, drawn independently."""
    groups: defaultdict[tuple[int, int, bool], Floats] = defaultdict(lambda: np.zeros(len(CONTENTS)))
    totals = np.zeros(len(CONTENTS))
    chances = {**dict(zip(KINDS, CHANCES, strict=True)), Kind(EMPTY): 1.0}
    for kinds in (*((kind,) for kind in chances), *itertools.product(KINDS, repeat=2)):
        content, chance = CONTENTS.index(content_of(kinds)), float(np.prod([chances[kind] for kind in kinds]))
        totals[content] += chance
        found = [kind for kind in kinds if question.matches(kind)]
        finding = _finding(question, found[0]) if found else 0
        if question.form in FEATURES and found and (len(found) > 1 or not finding):
            chance *= _RULED_OUT
        needs_split = len(found) > 1 if question.form == "count" else 0 < len(found) < len(kinds)
        members = groups[content, finding, needs_split and question.answers == ("marks",)]
        for kind in kinds:
            members[CONTENTS.index(kind)] += chance / len(kinds)
    contents, findings, split = map(np.array, zip(*groups, strict=True))
    weights = np.array(list(groups.values()))
    masses = weights.sum(axis=1)
    count = 1 + (len(question.answers) if question.form in FEATURES else 1)
    return States(contents, findings, split, masses / totals[contents], weights / masses[:, None], count)


def _finding(question: Question, kind: Kind) -> int:
    if question.form not in FEATURES:
        return 1
    label = getattr(kind, question.form)
    return 0 if label == EMPTY else 1 + question.answers.index(label)
