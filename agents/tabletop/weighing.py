"""`hippo-plus`'s view of the whole table: how much doubt each look would remove."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from chromagym.agents.tabletop.prospects import Prospect
from chromagym.agents.tabletop.scene import Scene, presumption, right_answers, transitions
from chromagym.agents.tabletop.states import finding_count
from chromagym.arrays import Bools, Floats, Ints
from chromagym.world.questions import Question
from chromagym.world.things import CHANCES, FEATURES, KINDS

_LEFT_TO_PIECES = 0.3
"""The share of a region's doubt that is charged to a split which parts it."""
_PIECES_COST = 4.0
_CUT_MATCH, _CUT_OTHER = 1.0, 0.1
"""The doubt, in nats, charged for cutting up one object. No operator can name its scraps."""
_IN_TURN = 0.3
"""A splitter goes before later ones unless its chance is under this share of the best."""
_SEARCH = 0.5
"""In "what colour" and "what shape", the weight of finding the object, beside that of the answer itself."""
_OBJECTS_A_REGION = 1.2
_UNFOUND = 0.1
"""Scales `hippo`'s chance that "where" has no match, which also covers matches that its model misses."""


@dataclass(frozen=True, eq=False)
class Weighing:
    question: Question
    prospects: list[Prospect]

    @functools.cached_property
    def scene(self) -> Scene:
        question, count = self.question, len(self.prospects)
        findings = np.array([own.belief @ own.states.by_finding for own in self.prospects])
        return Scene(findings.reshape(count, finding_count(question)), _weights(question, count))

    def merits(self, costs: Floats, is_open: Bools, operators: int) -> Floats:
        """By region and look: the doubt that it is expected to remove, in nats, for each unit of cost."""
        support = self.scene.support[:, None, None, self._findings]
        joint = np.array([own.joint for own in self.prospects]) * support
        several = np.array([own.several[operators:, 1] for own in self.prospects]) * support[:, 0]
        now, after = self._doubts(joint[:, :1].sum(axis=2, keepdims=True))[:, 0], self._doubts(joint)
        apart = joint[:, operators:, 1]
        alone, chances, parts = apart - several, apart.sum(axis=2), several.sum(axis=2)
        after[:, operators:, 1] -= apart[..., -1]
        after[:, operators:, 1] *= 1 - (1 - _LEFT_TO_PIECES) * parts / (chances + 1e-300)
        after[:, operators:, 1] += _CUT_OTHER * alone[..., 0] + _CUT_MATCH * alone[..., 1:].sum(axis=2)
        spent = np.hstack([costs[:, :operators], costs[:, operators:] + _PIECES_COST * chances])
        merits = (now - after.sum(axis=2)) / (spent + 1e-6) * is_open
        # The survey tries the splitters in turn, so the pieces that it knows best are made that way.
        splits, parts = merits[:, operators:], parts * (merits[:, operators:] > 0)
        chosen = np.argmax(parts > _IN_TURN * parts.max(axis=1, keepdims=True), axis=1)
        splits[:] = splits.max(axis=1, keepdims=True) * np.eye(splits.shape[1])[chosen]
        return np.asarray(merits * is_open)

    @property
    def _findings(self) -> Ints:
        """By verdict. A region that needs a split holds a match."""
        return np.array([*range(finding_count(self.question)), 1])

    def _doubts(self, joint: Floats) -> Floats:
        """By region, look and outcome: its chance, times the doubt that it leaves."""
        if self.question.answers == ("marks",):
            # A region that needs a split spoils the marks, however well that is known.
            return np.asarray(_entropy(joint) + joint[..., -1])
        doubts = _entropy(joint @ self._answers[:, None])
        if self.question.form in FEATURES:
            # Until some labels are known, ruling a region out tells nothing about the answer.
            is_match = np.eye(2)[np.minimum(self._findings, 1)]
            matches = self.scene.matches
            search = _entropy(np.column_stack([matches, 1 - matches])).sum() + 1e-12
            share = min(1, _entropy(right_answers(self.question) @ self.scene.summaries) / search)
            doubts += _SEARCH * share * _entropy(joint @ is_match)
        return doubts

    @functools.cached_property
    def _answers(self) -> Floats:
        """By region and its verdict: the chance of each answer in words."""
        scene, table = self.scene, transitions(finding_count(self.question))
        ends = scene.behind(right_answers(self.question) * scene.weights)[1:]
        answers = np.einsum("im,hmn,ian->iha", scene.ahead[:-1], table, ends)[:, self._findings]
        return np.asarray(answers / (answers.sum(axis=2, keepdims=True) + 1e-300))


@functools.lru_cache(1024)
def _weights(question: Question, regions: int) -> Floats:
    """From base rates. The regions' own priors would cancel what their outlines say."""
    chance = sum(share for kind, share in zip(KINDS, CHANCES, strict=True) if question.matches(kind))
    weights = presumption(question, np.full(regions, 1 - max(1 - chance, 0) ** _OBJECTS_A_REGION))
    return weights * (_UNFOUND, 1, 1) if question.form == "find" else weights


def _entropy(joint: Floats) -> Floats:
    """Over the last axis, times the chance of getting there."""
    return np.asarray(entr(joint).sum(axis=-1) - entr(joint.sum(axis=-1)))
