"""The gate's verdict on each cell: its errors, its `expect` lines, and its baseline."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from chromagym.arrays import Floats
from chromagym.scenarios.gating import drift
from chromagym.scenarios.gating.baseline import Baseline, Entry, cell_key, plain, rounded
from chromagym.scenarios.scenario import EPISODE_KEYS, Expectation, Scenario
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.scoring.statistics import estimate
from chromagym.scenarios.sweeping.plan import describe
from chromagym.scenarios.sweeping.results import Episode

# Few, since each one costs the others power. A scenario adds to them with its `expect` lines.
GATED = ("success", "time_s", "mean_iou", "cost")

Kind = Literal["failure", "warning", "improvement"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    text: str
    replay: str = ""


@dataclass(frozen=True)
class Verdict:
    """What was found in one cell of one scenario."""

    scenario: str
    cell: str
    means: dict[str, float]
    findings: tuple[Finding, ...]
    has_errors: bool = False

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "failure"]


@dataclass(frozen=True)
class Played:
    """One cell's episodes."""

    scenario: Scenario
    episodes: Sequence[Episode]
    replay: Callable[[Episode], str]

    @property
    def cell(self) -> dict[str, Any]:
        return {"agent": self.episodes[0].agent, **self.episodes[0].cell}

    @property
    def errors(self) -> list[Episode]:
        return [episode for episode in self.episodes if episode.error is not None]

    @property
    def expectations(self) -> list[Expectation]:
        cell = {"env": self.scenario.env, **self.cell}
        return [line for line in self.scenario.expect if all(cell[k] == v for k, v in line.where.items())]

    def values(self, metric: str) -> Floats:
        return np.array([episode.metrics.get(metric, math.nan) for episode in self.episodes], float)

    def means(self) -> dict[str, float]:
        """Of the gated metrics that are defined."""
        names = dict.fromkeys([*GATED, *(line.metric for line in self.expectations)])
        return {name: mean for name in names if not math.isnan(mean := _mean(self.values(name)))}

    def settings(self) -> dict[str, Any]:
        cell = self.scenario.cell(self.episodes[0].cell, "sweep")
        settings: dict[str, Any] = plain(cell.model_dump(include=set(EPISODE_KEYS), exclude_none=True))
        return settings

    def entry(self) -> Entry:
        """The cell as a baseline keeps it."""
        means = self.means()
        return Entry(
            cell=plain(self.cell),
            settings=self.settings(),
            means={name: rounded(mean) for name, mean in means.items()},
            seeds=[episode.seed for episode in self.episodes],
            metrics={name: [rounded(value) for value in self.values(name)] for name in means},
        )


def judge(cells: Sequence[Played], baseline: Baseline, required: Collection[str]) -> list[Verdict]:
    """A verdict for each cell. One that `baseline` does not cover fails if its scenario is in `required`."""
    entries = {(name, cell_key(entry.cell)): entry for name in baseline for entry in baseline[name]}
    matched = [entries.get((played.scenario.name, cell_key(played.cell))) for played in cells]
    alpha = drift.level(sum(len(entry.metrics) for entry in matched if entry))
    verdicts = []
    for played, entry in zip(cells, matched, strict=True):
        name = played.scenario.name
        if played.errors:
            findings = [_errors(played)]
        else:
            findings = [*_unmet(played), *_against(played, entry, alpha, name in required)]
        verdicts.append(
            Verdict(name, describe(played.cell), played.means(), tuple(findings), bool(played.errors))
        )
    return verdicts


def _mean(values: Floats) -> float:
    return estimate(values, is_binary=False).mean


def _errors(played: Played) -> Finding:
    first = played.errors[0]
    count = f"{len(played.errors)} of {len(played.episodes)} episodes"
    return Finding("failure", f"{count} ended in an error, first: {first.error}", played.replay(first))


def _unmet(played: Played) -> Iterator[Finding]:
    for line in played.expectations:
        values = played.values(line.metric)
        mean = _mean(values)
        if math.isnan(mean):
            cause, shown = "is undefined in every episode, so its `expect` line cannot hold", 0
        elif line.min is not None and _exceeds(line.min, mean):
            cause, shown = f"is {mean:.4g}, under the expected {line.min:g}", int(np.nanargmin(values))
        elif line.max is not None and _exceeds(mean, line.max):
            cause, shown = f"is {mean:.4g}, over the expected {line.max:g}", int(np.nanargmax(values))
        else:
            continue
        yield Finding("failure", f"{line.metric} {cause}", played.replay(played.episodes[shown]))


def _exceeds(one: float, other: float) -> bool:
    return one > other and not math.isclose(one, other)  # The mean of three 0.1s is not 0.1.


def _against(played: Played, entry: Entry | None, alpha: float, is_required: bool) -> Iterator[Finding]:
    if entry and not (cause := _mismatch(played, entry)):
        yield from _compared(played, entry, alpha)
    elif is_required:
        cause = cause if entry else "the baseline does not have this cell"
        text = f"not compared: {cause}. If that is intended, run with --update"
        yield Finding("failure", text, played.replay(played.episodes[0]))
    elif entry:
        yield Finding("warning", f"not compared: {cause}")
    elif not played.expectations:
        yield Finding("warning", "checked only for errors: no baseline or `expect` line covers this cell")


def _mismatch(played: Played, entry: Entry) -> str | None:
    if changes := list(_changes(entry.settings, played.settings(), ())):
        return f"the settings changed since the baseline ({'; '.join(changes[:5])})"
    if set(entry.seeds).isdisjoint(episode.seed for episode in played.episodes):
        return "the baseline has none of these seeds"
    return None


def _changes(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _changes(old.get(key), new.get(key), (*path, key))
    elif old != new:
        was, now = ("unset" if value is None else f"{value!r:.100}" for value in (old, new))
        yield f"{'.'.join(path)} was {was}, is {now}"


def _compared(played: Played, entry: Entry, alpha: float) -> Iterator[Finding]:
    places = {seed: place for place, seed in enumerate(entry.seeds)}
    shared = [episode for episode in played.episodes if episode.seed in places]
    if len(shared) < (least := drift.least_seeds(alpha)):
        yield Finding(
            "warning",
            f"{len(shared)} seeds are too few to tell a regression from chance: use {least} or more",
        )
    elif len(shared) < len(played.episodes):
        yield Finding(
            "warning", f"only {len(shared)} of the {len(played.episodes)} seeds are in the baseline"
        )
    for name, stored in entry.metrics.items():
        before = np.array([stored[places[episode.seed]] for episode in shared], float)
        after = np.array([rounded(episode.metrics.get(name, math.nan)) for episode in shared], float)
        sign = -1 if name in METRICS and not METRICS[name].higher_is_better else 1
        has_vanished = np.isnan(after).all() and not np.isnan(before).any()
        change = "worse" if has_vanished else drift.drift(sign * before, sign * after, alpha)
        text = f"{name} is {_described(after)}, {change} than the baseline's {_described(before)}"
        if change == "worse":
            falls = np.where(np.isnan(before), -np.inf, np.nan_to_num(sign * (before - after), nan=np.inf))
            yield Finding("failure", text, played.replay(shared[int(falls.argmax())]))
        elif change == "better":
            yield Finding("improvement", text)
    for name in played.means():
        if name not in entry.metrics:
            yield Finding("warning", f"{name} is not compared: the baseline does not have it")


def _described(values: Floats) -> str:
    undefined = int(np.isnan(values).sum())
    if undefined == len(values):
        return "undefined"
    return f"{_mean(values):.4g}" + (f" (undefined in {undefined} of {len(values)})" if undefined else "")
