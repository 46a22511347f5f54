"""Single episodes for a report: the worst of each arm, its best for contrast, and the causes of errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from chromagym.scenarios.pages import svg_line
from chromagym.scenarios.reporting.arms import Arm
from chromagym.scenarios.sweeping.results import Episode

WORST_PER_ARM = 3
MAX_CAUSES = 8
MAX_EVENTS = 40
_CURVES = (
    ("lux", "Light", "{:.0f} lux"),
    ("kelvin", "Colour", "{:.0f} K"),
    ("mean_iou", "Mean IoU", "{:.2f}"),
)


@dataclass(frozen=True)
class Curve:
    """An SVG path in a box of 100 by 100, and its range in words."""

    key: str
    name: str
    path: str
    span: str
    is_score: bool
    """Scores run from 0 to 1, on a plot of their own."""


@dataclass(frozen=True)
class Exhibit:
    arm: Arm
    episode: Episode
    is_best: bool
    command: str
    duration_s: float
    curves: list[Curve]
    events: Sequence[tuple[float, str, str]]
    frames: list[tuple[float, bytes]]
    """Times, each with a JPEG."""


@dataclass(frozen=True)
class Cause:
    arm: Arm
    text: str
    count: int
    first: Episode


def causes(arms: Sequence[Arm]) -> list[Cause]:
    """The causes of errors, commonest first."""
    found = [Cause(arm, text, count, first) for arm in arms for text, (count, first) in arm.causes.items()]
    return sorted(found, key=lambda cause: -cause.count)


def exhibits(arm: Arm) -> list[Exhibit]:
    """The worst episodes that were played to their end, then the best."""
    worst = arm.results.worst(WORST_PER_ARM, arm.agent)
    shown = [_exhibit(arm, episode, is_best=False) for episode in worst]
    if arm.best and arm.best.row not in [episode.row for episode in worst]:
        shown.append(_exhibit(arm, arm.best, is_best=True))
    return shown


def _exhibit(arm: Arm, episode: Episode, is_best: bool) -> Exhibit:
    timeline, events, frames = arm.results.detail(episode)
    times = timeline.get("time_s", [])
    duration_s = max([*times, *(event[0] for event in events), 1e-3])
    curves = [
        _curve(key, name, form, [100 * time_s / duration_s for time_s in times], timeline[key])
        for key, name, form in _CURVES
        if any(map(math.isfinite, timeline.get(key, ())))
    ]
    return Exhibit(arm, episode, is_best, arm.results.replay(episode), duration_s, curves, events, frames)


def _curve(key: str, name: str, form: str, across: Sequence[float], values: Sequence[float]) -> Curve:
    defined = list(filter(math.isfinite, values))
    is_score = key == "mean_iou"
    top = 1.0 if is_score else max(defined) or 1.0
    path = svg_line((x, 100 - 100 * value / top) for x, value in zip(across, values, strict=True))
    ends = dict.fromkeys(form.format(value) for value in (min(defined), max(defined)))
    return Curve(key, name, path, " to ".join(ends), is_score)
