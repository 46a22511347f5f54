"""The timeline under a run's video. Its x axis is the video's, counted in frames."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chromagym.agents.base import Event
from chromagym.scenarios.pages import svg_line
from chromagym.scenarios.running.recording import Chapter, Recording, Sight
from chromagym.scenarios.running.summary import Vision
from chromagym.scenarios.running.video import FRAME_RATE_HZ

_POOLED_FRAMES = 5
_MAX_MARKS = 300  # In each chapter.


@dataclass(frozen=True)
class Curve:
    name: str
    style: str
    path: str
    """SVG path data, with y from 0 at the top of the track to 100 at its foot."""
    readouts: list[str]
    """The value at each frame, as text."""


@dataclass(frozen=True)
class Track:
    low: str
    high: str
    curves: list[Curve]


@dataclass(frozen=True)
class Section:
    """A chapter's stretch of the video."""

    chapter: Chapter
    start: int

    def frame_at(self, time_s: float) -> float:
        return self.start + min(
            max(time_s * FRAME_RATE_HZ / self.chapter.speed, 0), len(self.chapter.frames) - 1
        )

    @property
    def events(self) -> list[Event]:
        reached = [Event(time_s, "ball-reached") for time_s in self.chapter.reached_s]
        return sorted([*self.chapter.events, *reached], key=lambda event: event.time_s)

    @property
    def marks(self) -> list[tuple[float, Event]]:
        """The first events, each with its frame."""
        return [(self.frame_at(event.time_s), event) for event in self.events[:_MAX_MARKS]]

    def ticks(self, frame_count: int) -> list[tuple[float, str]]:
        """Frames and labels of round times, far enough apart for a narrow screen."""
        least_s = frame_count / 10 * self.chapter.speed / FRAME_RATE_HZ
        every_s = next(
            step
            for power in itertools.count(-1)
            for unit in (1, 2, 5)
            if (step := unit * 10.0**power) >= least_s
        )
        count = max(0, math.floor((self.chapter.samples[-1].time_s - 0.8 * least_s) / every_s)) + 1
        return [(self.frame_at(index * every_s), f"{index * every_s:g} s") for index in range(count)]


@dataclass(frozen=True)
class Timeline:
    frame_count: int
    sections: list[Section]
    clock: list[str]
    """Chapter and simulated time at each frame."""
    tracks: list[Track]
    sights: list[Sight | None]

    @property
    def sight_spans(self) -> list[tuple[int, int, Sight | None]]:
        """First frame, length and kind of each run of equal sights."""
        spans, start = [], 0
        for sight, run in itertools.groupby(self.sights):
            spans.append((start, length := len(list(run)), sight))
            start += length
        return spans


def timeline_of(recording: Recording) -> Timeline:
    sections: list[Section] = []
    clock: list[str] = []
    samples, visions, rival_ious = [], [], []
    for chapter, rival in zip(recording.chapters, recording.rival_chapters, strict=True):
        sections.append(Section(chapter, len(clock)))
        visions += _visions(chapter)
        rival_ious += (
            [each.mean_iou for each in _visions(rival)] if rival else [math.nan] * len(chapter.frames)
        )
        for index, _ in chapter.frames:
            samples.append(chapter.samples[index])
            clock.append(f"{chapter.title}, {samples[-1].time_s:.1f} s")
    starts = [section.start for section in sections]

    def curve(name: str, style: str, form: str, values: Sequence[float], low: float, high: float) -> Curve:
        readouts = ["–" if math.isnan(value) else form.format(value) for value in values]
        return Curve(
            name, style, _path([(high - value) / (high - low) for value in values], starts), readouts
        )

    lux, kelvin = [sample.lux for sample in samples], [sample.kelvin for sample in samples]
    most_lux = max(1, round(max(lux)))
    warm, cool = 500 * math.floor(min(kelvin) / 500 - 0.1), 500 * math.ceil(max(kelvin) / 500 + 0.1)
    tracks = [
        Track("0", f"{most_lux}", [curve("Light", "lux", "{:.0f} lux", lux, 0, most_lux)]),
        Track(f"{warm}", f"{cool}", [curve("Colour temperature", "kelvin", "{:.0f} K", kelvin, warm, cool)]),
    ]
    if any(sample.ball for sample in samples):
        accuracy = curve(
            "Pixel accuracy", "accuracy", "{:.0%}", [each.pixel_accuracy for each in visions], 0, 1
        )
        iou = curve("Mean IoU", "iou", "{:.2f}", [each.mean_iou for each in visions], 0, 1)
        curves = [accuracy, iou]
        if recording.rival:
            theirs = curve(
                f"Mean IoU of {recording.rival.scenario.agent}", "rival", "{:.2f}", rival_ious, 0, 1
            )
            curves = [replace(iou, name=f"Mean IoU of {recording.scenario.agent}"), theirs]
        tracks.append(Track("0", "1", curves))
    return Timeline(len(clock), sections, clock, tracks, [sample.ball for sample in samples])


def _visions(chapter: Chapter) -> list[Vision]:
    """At each frame, pooled with the few before it."""
    indices = [index for index, _ in chapter.frames]
    return [
        Vision.over(chapter.samples[indices[max(frame - _POOLED_FRAMES + 1, 0)] : index + 1])
        for frame, index in enumerate(indices)
    ]


def _path(depths: Sequence[float], starts: Sequence[int]) -> str:
    """A line through the middle of each frame, broken at NaNs and where a chapter starts."""
    points = [(frame + 0.5, 100 * depth) for frame, depth in enumerate(depths)]
    return "".join(svg_line(points[first:end]) for first, end in itertools.pairwise([*starts, None]))
