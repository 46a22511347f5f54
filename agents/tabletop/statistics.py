"""What the survey says of the operators and the scenes: observation functions, and priors by size."""

import functools
import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from chromagym.agents.tabletop.survey import Survey
from chromagym.arrays import Floats, Ints
from chromagym.checks import InputError
from chromagym.world.board import TabletopBriefing, Tool
from chromagym.world.things import CONTENTS, EMPTY, MULTIPLE

IS_MULTIPLE = np.array([kind.is_multiple for kind in CONTENTS])
_GROUPINGS = tuple(
    np.unique([str(key(kind)) for kind in CONTENTS], return_inverse=True)[1]
    for key in (
        lambda _: None,
        lambda kind: kind.is_multiple,
        lambda kind: kind.color,
        lambda kind: kind.shape,
        lambda kind: kind.identity,
        lambda kind: (kind.color, kind.is_multiple),
        lambda kind: (kind.shape, kind.identity),
        lambda kind: (kind.color, kind.is_multiple, kind.identity == EMPTY),
        lambda kind: kind,
    )
)
"""What an operator's outcome may depend on, from nothing to the whole of a region's content."""
_KEPT_INFORMATION = 0.95
_FORMS = np.array([str((kind.color == MULTIPLE, *kind[1:])) for kind in CONTENTS])
_SAME_FORM = _FORMS[:, None] == _FORMS
_SIZE_SPREAD = 0.15
"""Regions count as alike in size within about this much of the logarithm."""


@dataclass(frozen=True)
class Statistics:
    """Tables with a row for each of `CONTENTS`. Equal surveys and tools give equal keys for caches."""

    survey: Survey = field(compare=False)
    digest: bytes
    operators: tuple[Tool, ...]
    splitters: tuple[Tool, ...]

    @classmethod
    def fit(cls, survey: Survey, briefing: TabletopBriefing) -> "Statistics":
        _check_tools(survey, briefing)
        digest = hashlib.blake2b()
        for name, rows in survey.as_knowledge().items():
            digest.update(name.encode() + rows.tobytes())
        return _first_equal(cls(survey, digest.digest(), briefing.operators, briefing.splitters))

    @functools.cached_property
    def likelihoods(self) -> tuple[Floats, ...]:
        """By operator: the chance of each outcome, the paper's O."""
        return tuple(
            observation_function(self.survey.contents, self.survey.outcomes[tool.name], len(tool.outcomes))
            for tool in self.operators
        )

    @functools.cached_property
    def census(self) -> Survey:
        """Every region that was met, whether or not an operator looked at it."""
        return self.survey.with_sketch()

    @functools.cached_property
    def _met(self) -> Survey:
        """Without the bits of single objects, which no planner means to make. Only parents' signs hold."""
        kept = ~self.census.is_bit
        return Survey.from_knowledge({name: rows[kept] for name, rows in self.census.as_knowledge().items()})

    @functools.cached_property
    def apart(self) -> Floats:
        """By splitter: the chance that one try gives pieces."""
        return np.array([self._chance(self._met.pieces[tool.name] > 1) for tool in self.splitters])

    @functools.cached_property
    def separable(self) -> Floats:
        """The chance that some splitter parts the objects of a region that holds several."""
        return self._chance(np.any([self._met.parted[tool.name] for tool in self.splitters], axis=0))

    @functools.cached_property
    def piece_px(self) -> float:
        """The median size of a region that holds no more than one object."""
        is_single = ~IS_MULTIPLE[self._met.contents]
        return float(np.exp(np.median(self._log_sizes[is_single] if is_single.any() else self._log_sizes)))

    @functools.cached_property
    def _log_sizes(self) -> Floats:
        return np.asarray(np.log(self._met.boxes[:, 2:].astype(float).prod(axis=1)))

    @functools.cached_property
    def _log_size_range(self) -> Floats:
        return np.quantile(self._log_sizes, [0.005, 0.995])

    def _chance(self, happened: Any) -> Floats:
        return observation_function(self._met.contents, happened[:, None].astype(int), 2)[:, 1]

    def frequencies(self, size_px: float | None = None, is_piece: bool = False) -> Floats:
        """How often each content was met, among all regions or those of about this size and origin."""
        survey = self._met
        overall = np.bincount(survey.contents, minlength=len(CONTENTS)) + 0.5
        if size_px is None:
            return np.asarray(overall / overall.sum())
        weights = self._nearness(size_px) * ((survey.parents >= 0) == is_piece)
        near = np.bincount(survey.contents, weights, len(CONTENTS)) + 4 * overall / overall.sum()
        # Size says nothing of the paint, so contents that differ only in it keep their overall ratios.
        near = overall * (_SAME_FORM @ near) / (_SAME_FORM @ overall)
        return np.asarray(near / near.sum())

    def crowd(self, size_px: float) -> float:
        """The mean number of objects in the regions of about this size that hold several."""
        weights = self._nearness(size_px) * (self._met.objects > 1)
        return 2 + float(weights @ (self._met.objects - 2.0) / (weights.sum() + 1))

    def _nearness(self, size_px: float) -> Floats:
        gaps = (self._log_sizes - np.clip(np.log(size_px), *self._log_size_range)) / _SIZE_SPREAD
        return np.asarray(np.exp(-(gaps**2) / 2))


@functools.lru_cache(16)
def _first_equal(statistics: Statistics) -> Statistics:
    """So that a new agent finds the tables already fitted."""
    return statistics


def observation_function(contents: Ints, outcomes: Ints, size: int) -> Floats:
    """P(outcome | content), from a row of looks a region.

    Contents are pooled in the coarsest way that keeps nearly all the information (Akaike's criterion). A
    planner would try to tell contents apart by the faint differences left, with a dozen looks. A region
    counts once however often it was looked at. Half a region of doubt keeps every outcome possible.
    """
    seen = np.zeros((len(CONTENTS), size))
    np.add.at(seen, (contents[:, None], outcomes), 1 / outcomes.shape[1])
    doubt = 0.25 / size + 0.25 * seen.sum(axis=0) / seen.sum()
    fits = []
    for groups in _GROUPINGS:
        pooled = (groups[:, None] == groups) @ seen + doubt
        table = pooled / pooled.sum(axis=1, keepdims=True)
        freedom = (groups.max() + 1) * (np.count_nonzero(seen.sum(axis=0)) - 1)
        fits.append(((seen * np.log(table)).sum() - freedom, table))
    gains = np.array([score for score, _ in fits]) - fits[0][0]
    return np.asarray(fits[np.argmax(gains >= _KEPT_INFORMATION * gains.max())][1])


def _check_tools(survey: Survey, briefing: TabletopBriefing) -> None:
    for tools, tables in (briefing.operators, survey.outcomes), (briefing.splitters, survey.pieces):
        for tool in tools:
            if tool.name not in tables or (tool.outcomes and tables[tool.name].max() >= len(tool.outcomes)):
                raise InputError(
                    f"This agent's survey has not measured {tool.name!r} as the env has it; "
                    "make_agent(name, env) measures an env's own operators"
                )
