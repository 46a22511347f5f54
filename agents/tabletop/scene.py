"""The belief over the whole scene, the paper's 2^k states, in a form whose work grows only with k.

The regions are independent but for what the question presumes: that something matches, or just one thing.
That depends only on a summary of their findings: none, one with such a finding, or several.
"""

import functools
from dataclasses import dataclass

import numpy as np

from chromagym.arrays import Floats
from chromagym.world.questions import Form, Question
from chromagym.world.things import FEATURES, KINDS

PRESUMED: dict[Form, float] = {"exists": 0.5, "find": 0.9, "count": 0.7, "color": 0.99, "shape": 0.99}
"""How sure the asking of a question makes it that something matches. For "is there", the whole chance."""
_TWICE = 0.01
"""The weight left to several matches by a question about "the" object."""


@functools.cache
def transitions(findings: int) -> Floats:
    """By a region's finding, the summary before it and the summary after: 1 or 0."""
    table = np.zeros((findings, findings + 1, findings + 1))
    table[0] = np.eye(findings + 1)
    table[1:, 1:, -1] = 1
    table[1:, 0, 1:-1] = np.eye(findings - 1)
    return table


def presumption(question: Question, matches: Floats | None) -> Floats:
    """The weight of each summary, from each region's prior chance of a match, or None for a user's."""
    if question.form in FEATURES:
        return np.array([_TWICE**2, *np.ones(len(question.answers)), _TWICE])
    if matches is None or not len(matches) or all(map(question.matches, KINDS)):
        return np.ones(3)
    none, one, several = Scene(np.column_stack([1 - matches, matches]), np.ones(3)).summaries
    presumed = PRESUMED[question.form]
    wanted = 1 - presumed if question.form == "exists" else (1 - presumed) * none
    # Two matches are twice as likely to be asked about as one.
    return np.array([wanted / (1 - wanted) * (one + 2 * several) / none, 1, 2])


def right_answers(question: Question) -> Floats:
    """By answer in words and by summary: 1 where it is right."""
    if question.form == "exists":
        return np.array([[0.0, 1, 1], [1, 0, 0]])
    return np.eye(len(question.answers), len(question.answers) + 2, 1)


@dataclass(frozen=True, eq=False)
class Scene:
    """A joint state's probability is in proportion to its regions' `findings` times its summary's weight."""

    findings: Floats
    """By region and finding: the probability from that region's own prior and looks."""
    weights: Floats

    @functools.cached_property
    def steps(self) -> Floats:
        """By region: the chance of going from each summary to each other."""
        return np.tensordot(self.findings, transitions(len(self.weights) - 1), 1)

    @functools.cached_property
    def ahead(self) -> Floats:
        """For each i up to k: the chance of each summary of the regions before i."""
        rows = [np.eye(len(self.weights))[0]]
        for step in self.steps:
            rows.append(rows[-1] @ step)
        return np.array(rows)

    def behind(self, last: Floats) -> Floats:
        """For each i up to k: the expectation of `last`, given each summary of the regions before i."""
        rows = [last]
        for step in self.steps[::-1]:
            rows.append(rows[-1] @ step.T)
        return np.array(rows[::-1])

    @property
    def total(self) -> float:
        return float(self.ahead[-1] @ self.weights)

    @property
    def summaries(self) -> Floats:
        """The posterior of the whole scene's summary."""
        return np.asarray(self.ahead[-1] * self.weights / self.total)

    @property
    def matches(self) -> Floats:
        """By region: the posterior chance that it holds a match."""
        return np.asarray((self.findings * self.support)[:, 1:].sum(axis=1).clip(0, 1))

    @functools.cached_property
    def support(self) -> Floats:
        """By region and finding: the factor by which the other regions and the question scale its chance."""
        table = transitions(len(self.weights) - 1)
        factors = np.einsum("im,hmn,in->ih", self.ahead[:-1], table, self.behind(self.weights)[1:])
        return np.asarray(factors / self.total)
