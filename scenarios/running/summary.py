"""What happened in a recording, in plain sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chromagym.phrases import listed
from chromagym.scenarios.running.events import adaptations
from chromagym.scenarios.running.recording import Chapter, Recording, Sample, Sight
from chromagym.scenarios.scoring.metrics import mean_iou, pixel_accuracy

_BLIND_IOU = 0.15
_BLIND_FOUND = 0.1
_SHORTEST_SPAN_S = 1.0


@dataclass(frozen=True)
class Vision:
    """How well an agent saw over some steps. NaN where there was nothing to measure."""

    pixel_accuracy: float
    mean_iou: float
    ball_found: float
    """The share of the frames with the ball in view in which it was found."""

    @classmethod
    def over(cls, samples: Sequence[Sample]) -> "Vision":
        counts = np.sum([sample.counts for sample in samples], axis=0)
        sights = [sample.ball for sample in samples]
        found, missed = sights.count(Sight.FOUND), sights.count(Sight.MISSED)
        return cls(
            pixel_accuracy(counts), mean_iou(counts), found / (found + missed) if found + missed else math.nan
        )

    @property
    def is_blind(self) -> bool:
        return self.mean_iou < _BLIND_IOU and (math.isnan(self.ball_found) or self.ball_found < _BLIND_FOUND)


def summarize(recording: Recording) -> list[str]:
    """A few sentences for each stage: learning, the first light, the last light and the outcome."""
    if recording.rival is None:
        return _stages(recording)
    return [
        f"{each.scenario.agent}: {line}" for each in (recording, recording.rival) for line in _stages(each)
    ]


def _stages(recording: Recording) -> list[str]:
    lines = [_learning(chapter, is_first=not index) for index, chapter in enumerate(recording.calibrations)]
    if recording.scenario.calibrate and not recording.calibrations:
        lines.append("The agent does not learn colours, so there was no calibration.")
    lines += _lights(recording.episode) + adaptations(recording.episode.events)
    if colors := _learned(recording.episode):
        lines.append(f"During the episode it learned {colors}.")
    if recording.is_fixed_walk:
        return [*lines, "The agent only labels images, so the robot circled the ball on a fixed walk."]
    return [*lines, _outcome(recording.episode, recording.scenario.env_args.get("rounds", 1))]


def _learning(chapter: Chapter, *, is_first: bool) -> str:
    opening = "Knowing no colours, the robot" if is_first else "Next it"
    last = chapter.samples[-1]
    return (
        f"{opening} learned {_learned(chapter) or 'by itself'} in {last.time_s:.0f} s, under {_light(last)}."
    )


def _learned(chapter: Chapter) -> str:
    colors = [str(event.detail) for event in chapter.events if event.kind == "color-learned"]
    return listed(list(dict.fromkeys(colors)))


def _lights(episode: Chapter) -> list[str]:
    samples = episode.samples
    lights = [_light(sample) for sample in samples]
    changes = [index for index in range(1, len(samples)) if lights[index] != lights[index - 1]]
    if not changes:
        return [f"The light on the centre spot stayed at {lights[0]}.{_seeing(episode, samples)}"]
    start_s, end_s = samples[changes[0]].time_s, samples[changes[-1]].time_s
    before, after = samples[: changes[0]], samples[changes[-1] :]
    change = f"At {start_s:.1f} s" if len(changes) == 1 else f"Between {start_s:.1f} s and {end_s:.1f} s"
    ending = f"{change} the light changed, ending at {lights[-1]}."
    if samples[-1].time_s - end_s < _SHORTEST_SPAN_S:
        after = samples[changes[0] :]
    if Vision.over(after).is_blind and not Vision.over(before).is_blind:
        ending += " The robot went blind."
    return [
        f"The episode began under {lights[0]}.{_seeing(episode, before)}",
        ending + _seeing(episode, after),
    ]


def _seeing(episode: Chapter, samples: Sequence[Sample]) -> str:
    vision = Vision.over(samples)
    if math.isnan(vision.pixel_accuracy) or len(samples) < min(2, len(episode.samples)):
        return ""
    text = f" From {samples[0].time_s:.1f} s to {samples[-1].time_s:.1f} s it labelled "
    text += f"{vision.pixel_accuracy:.0%} of pixels correctly"
    if not math.isnan(vision.mean_iou):
        text += f" (mean IoU {vision.mean_iou:.2f})"
    if not math.isnan(vision.ball_found):
        text += f" and found the ball in {vision.ball_found:.0%} of the frames with it in view"
    if false_alarms := sum(sample.ball is Sight.FALSE_ALARM for sample in samples):
        text += f". In {false_alarms} of {len(samples)} frames it saw a ball where there was none"
    return text + "."


def _outcome(episode: Chapter, rounds: int) -> str:
    times = [f"{time_s:.1f} s" for time_s in episode.reached_s]
    reached = f"at {listed(times)}" if len(times) <= 6 else f"{len(times)} times"
    ending = "succeeded" if episode.is_success else "ended without success"
    opening = f"It reached the ball {reached}. " if times else ""
    if times and not episode.is_success:
        opening += f"The task was to reach it {rounds} times. "
    opening += "It fell over. " if episode.has_fallen else ""
    return f"{opening}The episode {ending} after {episode.samples[-1].time_s:.1f} s."


def _light(sample: Sample) -> str:
    return f"{sample.lux:.0f} lux, {sample.kelvin:.0f} K"
