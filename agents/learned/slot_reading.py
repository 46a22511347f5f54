"""A batch of tabletop observations as rows of numbers, one for each region, set beside the question."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from chromagym.arrays import Singles
from chromagym.checks import InputError, one_of
from chromagym.vision.operators import OPERATORS
from chromagym.world.questions import ANSWERS, FORMS, Question
from chromagym.world.things import PAINTS

GAIN = 12.0
"""Scales the few weights that act directly, so that they can travel far in the steps that Adam is given."""
EVIDENCE_SIZE, SUMMARY_SIZE, OUTLINE_SIZE = 9, 5, 3

_OUTCOMES = 5
"""Of each built-in operator: empty, three labels and unknown."""
_PSEUDO_COUNT = 0.3
_USUAL_LOG_SIDE, _USUAL_FILL = -2.0, 0.7


class Regions(NamedTuple):
    """A row for each occupied slot in the batch."""

    table: Tensor
    """Which observation the row is from."""
    slot: Tensor
    evidence: Tensor
    """By operator: tallies of its outcomes, and whether the question names or asks for one of its labels."""
    summary: Tensor
    """Whichever operators the question concerns: the least agreement with it, the most disagreement, how
    little is known, and the agreement and its lack if the region is marked."""
    outline: Tensor
    """Width, height and fill."""
    features: Tensor
    """All of those, and the failed splits, the mark and the question's form."""
    tries: Tensor
    """By operator, then by splitter."""
    votes: Tensor
    """By answer: its label's share of the outcomes."""


class SlotReader(nn.Module):
    """Labels enter only as the one named or another, so what is learned about red holds for blue."""

    names: Tensor
    asks: Tensor
    rivals: Tensor
    answers: Tensor

    def __init__(self, space: spaces.Space[object], operators: Sequence[str]) -> None:
        super().__init__()
        if not isinstance(space, spaces.Dict) or not {"question", "outcomes", "marks"} <= set(space):
            raise InputError("The slots network needs the observations of TabletopQuery-v0")
        labels = [OPERATORS[one_of("operator", name, OPERATORS)].labels for name in operators]
        self.slots, self.operators = spaces.flatdim(space["marks"]), len(labels)
        if spaces.flatdim(space["outcomes"]) != self.slots * self.operators * _OUTCOMES:
            raise InputError(
                f"The slots network is set for the operators {', '.join(operators)}, and the env has others. "
                "Name them in policy_kwargs, as operators"
            )
        self.tools = self.operators + spaces.flatdim(space["splits"]) // self.slots
        splitters = self.tools - self.operators
        self.size = self.operators * EVIDENCE_SIZE + SUMMARY_SIZE + OUTLINE_SIZE + splitters + 1 + len(FORMS)
        tables = {
            "names": np.transpose([_code(label) for own in labels for label in own]),
            "asks": [[form == name for name in operators] for form in FORMS],
            "rivals": [[(one == PAINTS) == (other == PAINTS) for one in labels] for other in labels],
            "answers": [[label == answer for answer in ANSWERS] for own in labels for label in own],
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.float32), persistent=False)
        self.empty = nn.Parameter(torch.zeros(self.operators))
        """By operator, the logit of how far "empty" counts against the label named."""

    def forward(self, observations: Mapping[str, Tensor]) -> Regions:
        table, slot = observations["boxes"][:, 2::4].nonzero(as_tuple=True)
        counts, splits, boxes, fills, marks = (
            torch.unflatten(observations[key], 1, (self.slots, -1))[table, slot]
            for key in ("outcomes", "splits", "boxes", "fills", "marks")
        )
        question, counts = observations["question"][table], counts.view(-1, self.operators, _OUTCOMES)
        empty, labels, unknown = counts[..., 0], counts[..., 1:-1], counts[..., -1]
        form = question[:, : len(FORMS)]
        wanted = (question @ self.names).view_as(labels)
        named, asked = wanted.sum(2), form @ self.asks
        agree, total, top, looks = (labels * wanted).sum(2), labels.sum(2), labels.amax(2), counts.sum(2)
        # An object has one noun, so a shape seen is against a mug, as a mug seen is against a circle.
        other = named * ((total - agree) @ self.rivals)
        tallies = torch.stack([agree, other, empty, unknown, total - top, top * asked, looks], 2)
        evidence = torch.cat([_levelled(tallies), named[..., None], asked[..., None]], 2)
        blank = named * empty * (GAIN * self.empty).sigmoid()
        against = other + blank
        weight = agree + against + _PSEUDO_COUNT
        fit = (agree / weight + 1 - named).amin(1, keepdim=True)
        clash = (against / weight).amax(1, keepdim=True)
        doubt = (1 - clash) * ((named + asked) / (1 + total + blank)).amax(1, keepdim=True)
        summary = 2 * torch.cat([fit, clash, doubt, fit * marks, (1 - fit) * marks], 1)
        outline = torch.cat([2 * (boxes[:, 2:].log() - _USUAL_LOG_SIDE), 5 * (fills - _USUAL_FILL)], 1)
        features = torch.cat([evidence.flatten(1), summary, outline, _levelled(splits), marks, form], 1)
        votes = (labels / (total[..., None] + 1)).flatten(1) @ self.answers
        return Regions(
            table, slot, evidence, summary, outline, features, torch.cat([looks, splits], 1), votes
        )


def _code(label: str) -> Singles:
    """A question's code with just that word set."""
    question = Question("find", color=label) if label in PAINTS else Question("find", noun=label)
    return question.code - Question("find").code


def _levelled(counts: Tensor) -> Tensor:
    """0, 1, 1.33 and so on up to 2: counts beyond those met in training bring no surprise."""
    return 2 * counts / (counts + 1)
