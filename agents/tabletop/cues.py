"""What is known of a region before any look: its outline, its place among its neighbours, and the light."""

from typing import NamedTuple

import numpy as np

from chromagym.agents.tabletop.survey import Survey
from chromagym.arrays import Floats

LOG_AREA = 3
"""Its column among the outline cues."""
_TOUCH_PX = 3
_BRIGHT = 0.9
_FAR = 3.0
"""Standard deviations past the survey's range, at which a cue is held to say nothing."""


class Cues(NamedTuple):
    """A row a region."""

    outlines: Floats
    lights: Floats
    origins: Floats
    """By splitter: 1 if it made the region."""


def outline_cues(boxes: Floats, fills: Floats) -> Floats:
    """For regions that were found together or came of one split. Leading axes hold several such families.

    The height in the picture gives the distance, and so the true size. A box that a nearer one overlaps is
    often that of a partly hidden object.
    """
    lows, sizes = boxes[..., :2], np.maximum(boxes[..., 2:], 1)
    highs, areas = lows + sizes, sizes.prod(axis=-1)
    spans = np.minimum(highs[..., None, :], highs[..., None, :, :]) + _TOUCH_PX
    spans = np.maximum(spans - np.maximum(lows[..., None, :], lows[..., None, :, :]), 0)
    covered = spans.prod(axis=-1) * (1 - np.eye(boxes.shape[-2])) / areas[..., None]
    shares = covered / (covered.sum(axis=-1, keepdims=True) + 1e-9)
    columns = [
        *np.moveaxis(np.log(sizes), -1, 0),
        np.log(sizes[..., 0] / sizes[..., 1]),
        np.log(areas * np.maximum(fills, 0.01)),
        fills,
        np.abs(fills - np.pi / 4) ** 0.5,
        lows[..., 1] + sizes[..., 1] / 2,
        np.minimum(covered.sum(axis=-1), 1.5),
        (shares * np.log(highs[..., None, :, 1] / highs[..., 1, None])).sum(axis=-1),
    ]
    return np.stack(columns, axis=-1)


def light_cues(surrounds: Floats) -> Floats:
    """Brightness, two ratios for the colour, and how near each channel is to clipping."""
    red, green, blue = np.log(surrounds + 0.02).T
    return np.column_stack([green, red - green, blue - green, np.maximum(surrounds - _BRIGHT, 0)])


def survey_cues(survey: Survey, splitters: list[str]) -> Cues:
    """A piece is put down to the first splitter that cut its parent, as the survey tries them in turn."""
    rows = len(survey.contents)
    _, families, sizes = np.unique(
        survey.scenes.astype(np.int64) * (rows + 1) + survey.parents, return_inverse=True, return_counts=True
    )
    order = np.argsort(families, kind="stable")
    parts = []
    for size in np.unique(sizes):
        members = order[sizes[families[order]] == size].reshape(-1, size)
        cues = outline_cues(survey.boxes[members].astype(float), survey.fills[members])
        parts.append((members.ravel(), cues.reshape(members.size, -1)))
    places, outlines = map(np.concatenate, zip(*parts, strict=True))
    cutters = np.argmax([survey.pieces[name][survey.parents] > 1 for name in splitters], axis=0)
    origins = np.eye(len(splitters))[cutters] * (survey.parents >= 0)[:, None]
    return Cues(outlines[np.argsort(places)], light_cues(survey.surrounds.astype(float)), origins)


class Scale(NamedTuple):
    """Standardises one kind of cue, and keeps it within the range that the survey saw."""

    mean: Floats
    spread: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, cues: Floats) -> "Scale":
        return cls(cues.mean(axis=0), cues.std(axis=0) + 0.01, cues.min(axis=0), cues.max(axis=0))

    def __call__(self, cues: Floats) -> Floats:
        return np.asarray((cues.clip(self.low, self.high) - self.mean) / self.spread)

    def familiarity(self, cues: Floats) -> float:
        """1 within the survey's range, falling to 0 outside it."""
        beyond = np.abs(cues - cues.clip(self.low, self.high)) / self.spread
        return max(1 - float(beyond.max()) / _FAR, 0.0)
