"""The stored episodes of the experiments, and the figures that come from them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from chromagym.scenarios.arenas import env_class
from chromagym.scenarios.scoring.statistics import Estimate, estimate, is_binary_metric, paired
from chromagym.scenarios.sweeping.results import Episode, Results

PLAY_S = "play_s"
"""Beside the metrics: the time since the kick-off, where a failure counts as the whole time limit."""
_UNPAIRED = ("agent", "env_args.alpha")


class Trial(NamedTuple):
    results: Results
    episode: Episode

    @property
    def twin_key(self) -> str:
        """The same for trials that differ only in their agent or α, or in how their light goes on."""
        swept = {key: value for key, value in self.episode.cell.items() if not key.startswith(_UNPAIRED)}
        return repr((self.results.scenario.calibrate, swept, self.episode.seed))

    def value(self, metric: str) -> float:
        """An undefined yes or no, as after an error, is a no."""
        if metric == PLAY_S:
            scenario = self.results.scenario
            settings = scenario.env_settings
            if self.value("success"):
                return float(self.value("time_s") - settings.wait_s)
            return float(settings.time_limit_s or env_class(scenario.env).default_time_limit_s)
        value = self.episode.metrics.get(metric, math.nan)
        return 0.0 if is_binary_metric(metric) and math.isnan(value) else value

    def first_s(self, kind: str, after_s: float = 0.0) -> float:
        """When the agent first told of that kind of event; NaN if it never did."""
        events = self.results.detail(self.episode).events
        return next((at_s for at_s, own, _ in events if own == kind and at_s >= after_s), math.nan)


@dataclass(frozen=True)
class Trials:
    all: Sequence[Trial]

    @classmethod
    def of(cls, sweeps: Iterable[Results]) -> "Trials":
        return cls([Trial(results, episode) for results in sweeps for episode in results.episodes()])

    def __iter__(self) -> Iterator[Trial]:
        return iter(self.all)

    def __len__(self) -> int:
        return len(self.all)

    def where(self, keep: Callable[[Trial], Any]) -> "Trials":
        return Trials([trial for trial in self if keep(trial)])

    def pick(self, source: str, agent: str = "paper") -> "Trials":
        return self.where(lambda trial: (trial.results.source, trial.episode.agent) == (source, agent))

    def split(self, key: str) -> dict[Any, "Trials"]:
        """By the value of a swept key."""
        groups: dict[Any, list[Trial]] = {}
        for trial in self:
            groups.setdefault(trial.episode.cell[key], []).append(trial)
        return {value: Trials(own) for value, own in groups.items()}

    def mean(self, metric: str) -> Estimate:
        return estimate((trial.value(metric) for trial in self), is_binary_metric(metric))

    def minus(self, others: "Trials", metric: str) -> Estimate:
        """The mean difference between twins. A trial with no twin is left out."""
        twins = {trial.twin_key: trial.value(metric) for trial in others}
        kept = [trial for trial in self if trial.twin_key in twins]
        own, theirs = [trial.value(metric) for trial in kept], [twins[trial.twin_key] for trial in kept]
        return paired(own, theirs, is_binary_metric(metric))
