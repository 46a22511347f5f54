"""The states of one region, as they bear on a question."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chromagym.agents.tabletop.statistics import IS_MULTIPLE
from chromagym.arrays import Bools, Floats, Ints
from chromagym.world.questions import Question
from chromagym.world.things import CHANCES, CONTENTS, EMPTY, FEATURES, KINDS, Kind, content_of

_MOST_OBJECTS = 5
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

    def by_content(self, belief: Floats) -> Floats:
        return np.bincount(self.contents, belief, len(CONTENTS)).astype(float)


class _Group(NamedTuple):
    """All that matters of some objects in one region."""

    content: Kind
    found: int
    """How many match: 0, 1, or 2 for more."""
    finding: int
    has_other: bool


def states_for(question: Question, crowd: float = 2.0) -> States:
    """Several objects are drawn independently. Their number is geometric from 2, with mean `crowd`."""
    more = 1 - 1 / (crowd - 1)
    chances = [1.0, *((1 - more) * more**extra for extra in range(_MOST_OBJECTS - 1))]
    groups: defaultdict[tuple[int, int, bool], Floats] = defaultdict(lambda: np.zeros(len(CONTENTS)))
    totals = np.zeros(len(CONTENTS))
    for chance, drawn in zip(chances, draws(question), strict=True):
        for (kind, found, finding, has_other), members in drawn.items() if chance else ():
            totals[content := CONTENTS.index(kind)] += chance * members.sum()
            is_excluded = question.form in FEATURES and found > 0 and (found > 1 or not finding)
            needs_split = {"count": found > 1, "find": found > 0 and has_other}.get(question.form, False)
            groups[content, finding, needs_split] += chance * members * (_RULED_OUT if is_excluded else 1)
    contents, findings, split = map(np.array, zip(*groups, strict=True))
    weights = np.array(list(groups.values()))
    masses = weights.sum(axis=1)
    return States(
        contents,
        findings,
        split,
        masses / totals[contents],
        weights / masses[:, None],
        finding_count(question),
    )


def finding_count(question: Question) -> int:
    return 1 + (len(question.answers) if question.form in FEATURES else 1)


@functools.cache
def draws(question: Question) -> list[dict[_Group, Floats]]:
    """For one object or none, then for 2, 3 and so on: each group's chance, shared among its members."""
    one_hot = np.eye(len(CONTENTS))
    singles = {}
    for index, (kind, chance) in enumerate(zip(KINDS, CHANCES, strict=True)):
        is_match = question.matches(kind)
        singles[_Group(kind, is_match, is_match * _finding(question, kind), not is_match)] = (
            chance * one_hot[index]
        )
    nothing = {_Group(Kind(EMPTY), 0, 0, False): one_hot[CONTENTS.index(Kind(EMPTY))]}
    drawn, last = [singles | nothing], singles
    for count in range(2, _MOST_OBJECTS + 1):
        joined: defaultdict[_Group, Floats] = defaultdict(lambda: np.zeros(len(CONTENTS)))
        for (group, members), (one, own) in itertools.product(last.items(), singles.items()):
            key = _Group(
                content_of([group.content, one.content]),
                min(group.found + one.found, 2),
                group.finding or one.finding,
                group.has_other or one.has_other,
            )
            joined[key] += ((count - 1) * members * own.sum() + own * members.sum()) / count
        drawn.append(last := dict(joined))
    return drawn


def _finding(question: Question, kind: Kind) -> int:
    if question.form not in FEATURES:
        return 1
    label = getattr(kind, question.form)
    return 0 if label == EMPTY else 1 + question.answers.index(label)
