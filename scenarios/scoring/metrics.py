"""The metrics of an episode by name, and how well an agent's labels match the true ones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
import pydantic

from chromagym.arrays import Bytes, Floats, Ints
from chromagym.checks import one_of
from chromagym.jit import pixel_kernel
from chromagym.world.materials import COLORS

TIMELINE_POINTS = 60


@dataclass(frozen=True)
class MetricInfo:
    title: str
    unit: str
    higher_is_better: bool
    is_binary: bool = False


METRICS: Mapping[str, MetricInfo] = {
    "success": MetricInfo("Success", "", True, is_binary=True),
    "time_s": MetricInfo("Time", "s", False),
    "return": MetricInfo("Return", "", True),
    "pixel_accuracy": MetricInfo("Pixel accuracy", "", True),
    "mean_iou": MetricInfo("Mean IoU", "", True),
    "range_error_m": MetricInfo("Range error", "m", False),
    "relative_range_error": MetricInfo("Relative range error", "", False),
    "bearing_error_rad": MetricInfo("Bearing error", "rad", False),
    "pose_error_m": MetricInfo("Pose error", "m", False),
    "heading_error_rad": MetricInfo("Heading error", "rad", False),
    "goal_x_error_m": MetricInfo("Goal error in x", "m", False),
    "goal_y_error_m": MetricInfo("Goal error in y", "m", False),
    "goal_heading_error_rad": MetricInfo("Goal heading error", "rad", False),
    "detection_delay_s": MetricInfo("Detection delay", "s", False),
    "changes_reported": MetricInfo("Changes reported", "", True),
    "false_alarms": MetricInfo("False alarms", "", False),
    "recovery_s": MetricInfo("Time to recover", "s", False),
    "colors_right": MetricInfo("Colours learned rightly", "", True, is_binary=True),
    "faced_detection_rate": MetricInfo("Faced object: detection rate", "", True),
    "faced_range_error_m": MetricInfo("Faced object: range error", "m", False),
    "faced_relative_range_error": MetricInfo("Faced object: relative range error", "", False),
    "faced_bearing_error_rad": MetricInfo("Faced object: bearing error", "rad", False),
    "cost": MetricInfo("Cost", "", False),
    "looks": MetricInfo("Looks", "", False),
    "confidence": MetricInfo("Confidence", "", True),
}
"""In column order. A value that is undefined for an episode is NaN."""

Metric: TypeAlias = Annotated[
    str,
    pydantic.BeforeValidator(lambda name: one_of("metric", name, METRICS)),
    pydantic.WithJsonSchema({"enum": list(METRICS), "type": "string"}),
]


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float]
    """Each of `METRICS`; NaN where undefined."""
    timeline: dict[str, list[float]]
    """`time_s`, `lux`, `kelvin` and on the field `mean_iou`, at up to 60 times."""
    events: list[tuple[float, str, str]]
    frames: list[tuple[float, bytes]]
    """A few times from first to last, each with a JPEG of what the agent made of the image."""


def light_timeline(lights: Floats) -> tuple[dict[str, list[float]], Ints]:
    """From each step's time, lux and kelvin: those of evenly spaced steps, and which steps they are."""
    steps = np.linspace(0, len(lights) - 1, min(len(lights), TIMELINE_POINTS)).round().astype(int)
    times_s, lux, kelvin = lights[steps].T
    timeline = {"time_s": times_s.round(3), "lux": lux.round(1), "kelvin": kelvin.round()}
    return {name: values.tolist() for name, values in timeline.items()}, steps


def confusion(truth: Bytes, labels: Bytes) -> Ints:
    """Pixel counts by true colour (rows) and given colour (columns). Add them up to pool frames."""
    if truth.shape != labels.shape:
        raise ValueError(f"The labels have shape {labels.shape}, and the truth {truth.shape}")
    counts = np.zeros((len(COLORS), len(COLORS)), np.intp)
    _count_pairs(truth.ravel(), labels.ravel(), counts)
    return counts


@pixel_kernel
def _count_pairs(truth: Bytes, labels: Bytes, counts: Ints) -> None:
    """Most blocks of 16 pixels hold one pair only, which a few vector instructions can tell."""
    last, whole = len(counts) - 1, len(truth) // 16 * 16
    for start in range(0, whole, 16):
        true, given = truth[start : start + 16], labels[start : start + 16]
        differs = np.uint8(0)
        for pixel in range(16):
            differs = np.uint8(differs | (true[pixel] ^ true[0]) | (given[pixel] ^ given[0]))
        for pixel in range(16 if differs else 1):
            counts[min(true[pixel], last), min(given[pixel], last)] += 1 if differs else 16
    for pixel in range(whole, len(truth)):
        counts[min(truth[pixel], last), min(labels[pixel], last)] += 1


def pixel_accuracy(counts: Ints) -> float:
    """The share of pixels with the right label, "other" included; NaN if there are none."""
    return float(counts.trace() / counts.sum()) if counts.any() else math.nan


def mean_iou(counts: Ints) -> float:
    """Intersection over union, averaged over the colours truly in view, "other" aside; NaN if none is."""
    right, true, given = counts.diagonal()[1:], counts.sum(axis=1)[1:], counts.sum(axis=0)[1:]
    in_view = true > 0
    return float(np.mean(right[in_view] / (true + given - right)[in_view])) if in_view.any() else math.nan
