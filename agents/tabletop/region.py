"""The model of one region: the S, Z and O of the paper's lower POMDP, with the costs of eq. 11."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np

from chromagym.agents.tabletop.states import States, states_for
from chromagym.agents.tabletop.statistics import IS_MULTIPLE, Statistics
from chromagym.arrays import Bools, Floats, Ints
from chromagym.pomdp.sensing_problem import posterior
from chromagym.world.board import Board
from chromagym.world.questions import Question

_SURE = 0.97
"""No split is taken to work more often than this, or to fail more often where the objects are inseparable."""


@dataclass(frozen=True)
class RegionModel:
    """Repeats are independent and error rates are fixed, as in the paper.

    Its looks are the operators and then the splitters, whose outcomes are "whole" and "apart". Policies are
    cached by its fields. The hierarchy uses only its public members, so a subclass may have richer states.
    """

    statistics: Statistics
    question: Question
    size_px: float
    is_piece: bool

    @functools.cached_property
    def crowd(self) -> float:
        """How many objects it holds, if several."""
        return self.statistics.crowd(self.size_px)

    @functools.cached_property
    def states(self) -> States:
        """Those of several objects come twice: no splitter can part them, or one can."""
        plain = states_for(self.question, self.crowd)
        rows = np.concatenate([np.arange(len(plain.contents)), plain.is_multiple.nonzero()[0]])
        separable = (self.statistics.separable * IS_MULTIPLE)[plain.contents[rows]]
        shares = plain.shares[rows] * np.where(
            np.arange(len(rows)) < len(plain.contents), 1 - separable, separable
        )
        kept = {
            name: getattr(plain, name)[rows] for name in ("contents", "findings", "needs_split", "members")
        }
        return dataclasses.replace(plain, shares=shares, **kept)

    @functools.cached_property
    def is_separable(self) -> Bools:
        count = len(self.states.contents)
        return np.arange(count) >= count - np.count_nonzero(self.states.is_multiple) // 2

    @functools.cached_property
    def prior(self) -> Floats:
        """From scene statistics alone. A large region is more likely to hold several objects."""
        return self.states.prior(self.statistics.frequencies(self.size_px, self.is_piece))

    @functools.cached_property
    def likelihoods(self) -> tuple[Floats, ...]:
        """By look, state and outcome."""
        statistics, contents = self.statistics, self.states.contents
        apart = statistics.apart[:, contents]
        apart = np.where(self.states.is_multiple, 1 - _SURE, apart)
        works = np.minimum(statistics.apart / statistics.separable, _SURE)[:, contents]
        apart = np.where(self.is_separable, works, apart)
        splits = (np.column_stack([1 - own, own]) for own in apart)
        return (*map(self.states.likelihood, statistics.likelihoods), *splits)

    @functools.cached_property
    def costs(self) -> Floats:
        """By look."""
        tools = *self.statistics.operators, *self.statistics.splitters
        return np.array([tool.cost(self.size_px) for tool in tools])

    @property
    def piece(self) -> "RegionModel":
        """The model of what a split typically gives."""
        return shared(dataclasses.replace(self, size_px=self.statistics.piece_px, is_piece=True))

    def counts(self, board: Board, slot: int) -> list[Ints]:
        """By look, how often each outcome was seen."""
        tools = self.statistics.operators
        seen = [board.counts[slot, index, : len(tool.outcomes)] for index, tool in enumerate(tools)]
        return seen + [np.array([tries, 0]) for tries in board.splits[slot]]

    def belief(self, prior: Floats, counts: list[Ints]) -> Floats:
        """Eq. 12, for all of the looks at once."""
        return posterior(prior, self._outcome_rows, np.concatenate(counts))

    def prior_with(self, match: float) -> Floats:
        """The prior, scaled so that the region holds a match with this probability."""
        is_match = self.states.findings > 0
        natural = self.prior[is_match].sum()
        return np.asarray(self.prior * np.where(is_match, match / natural, (1 - match) / (1 - natural)))

    @functools.cached_property
    def _outcome_rows(self) -> Floats:
        return np.hstack(self.likelihoods).T


@functools.lru_cache(4096)
def shared(model: RegionModel) -> RegionModel:
    """The first of the models equal to this one, which has its tables worked out."""
    return model


def rounded_size(size_px: int, step: float) -> float:
    """The nearest power of `step`. A step of 1 keeps the size."""
    return float(step ** round(math.log(size_px, step)) if step > 1 else size_px)
