"""Paired comparisons of two arms, on the seeds and cells that both have played."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from chromagym.scenarios.reporting.arms import Arm, Condition, merit, value_text
from chromagym.scenarios.scenario import EPISODE_KEYS
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.scoring.statistics import Estimate, paired
from chromagym.scenarios.sweeping.results import Results


@dataclass(frozen=True)
class Difference:
    """One metric over all the shared cells. `change` is the arm less the reference; its `n` counts seeds."""

    metric: str
    arm_mean: float
    reference_mean: float
    change: Estimate
    pairs: int

    @property
    def verdict(self) -> str:
        """ "better" or "worse" if the interval leaves out zero, or else "unclear"."""
        if self.change.low > 0 or self.change.high < 0:
            return "better" if merit(self.metric, self.change.mean) > 0 else "worse"
        return "unclear"


@dataclass(frozen=True)
class Comparison:
    arm: Arm
    reference: Arm

    @property
    def shared(self) -> list[Condition]:
        return [condition for condition in self.arm.cells if condition in self.reference.cells]

    @property
    def obstacle(self) -> str | None:
        """Why no episode can be paired, if none can."""
        if not self.shared:
            return "they have no cell in common"
        if all(set(self.arm.seeds[cell]).isdisjoint(self.reference.seeds[cell]) for cell in self.shared):
            return "they have no seed in common"
        return None

    def pairs(self, condition: Condition, metric: str) -> list[tuple[int, float, float]]:
        """Seed, the arm's value and the reference's, wherever both are defined."""
        ours, theirs = self.arm.by_seed(condition, metric), self.reference.by_seed(condition, metric)
        return [(seed, value, theirs[seed]) for seed, value in ours.items() if seed in theirs]

    def estimates(self, metric: str) -> dict[Condition, Estimate]:
        """The difference in each shared cell."""
        found = {condition: self.pairs(condition, metric) for condition in self.shared}
        is_binary = METRICS[metric].is_binary
        return {
            condition: paired([pair[1] for pair in pairs], [pair[2] for pair in pairs], is_binary)
            for condition, pairs in found.items()
        }

    def pooled(self, metric: str) -> Difference | None:
        """A seed sets the same scene in every cell, so each seed's mean over the cells is one observation."""
        ours: dict[int, list[float]] = defaultdict(list)
        theirs: dict[int, list[float]] = defaultdict(list)
        for condition in self.shared:
            for seed, one, other in self.pairs(condition, metric):
                ours[seed].append(one)
                theirs[seed].append(other)
        if not ours:
            return None
        first, second = list(map(fmean, ours.values())), list(map(fmean, theirs.values()))
        change = paired(first, second, METRICS[metric].is_binary)
        return Difference(metric, fmean(first), fmean(second), change, sum(map(len, ours.values())))


def comparisons(sweeps: Sequence[Sequence[Arm]]) -> Iterator[Comparison]:
    """Each later sweep against the first, by agent where they share any; then the agents of each sweep."""
    for later in sweeps[1:]:
        every = [Comparison(arm, reference) for arm in later for reference in sweeps[0]]
        yield from [each for each in every if each.arm.agent == each.reference.agent] or every
    for arms in sweeps:
        for reference, arm in itertools.combinations(arms, 2):
            yield Comparison(arm, reference)


def differing_settings(first: Results, second: Results) -> list[tuple[str, str, str]]:
    """Each dotted key on which two sweeps differ, with its value in each."""
    one, other = _settings(first), _settings(second)
    return [
        (key, one.get(key, "not set"), other.get(key, "not set"))
        for key in one | other
        if one.get(key) != other.get(key)
    ]


def _settings(results: Results) -> dict[str, str]:
    scenario = results.scenario
    document = scenario.model_dump(mode="json", include=set(EPISODE_KEYS))
    fixed = {key: value_text(key, value) for key, value in _leaves(document, "") if value is not None}
    swept = {
        key: "swept: " + ", ".join(sorted((value_text(key, value) for value in values), key=_by_length))
        for key, values in scenario.sweep.items()
    }
    return {"chromagym version": results.version, **fixed, **swept}


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text


def _leaves(node: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict | list):
        for part, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _leaves(child, f"{key}.{part}" if key else str(part))
    else:
        yield key, node
