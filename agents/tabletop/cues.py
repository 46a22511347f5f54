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
    layouts: Floats
    lights: Floats
    origins: Floats
    """By splitter: 1 if it made the region."""


def outline_cues(boxes: Floats, fills: Floats) -> Floats:
    """For regions that were found together or came of one split. Leading axes hold several such families.

    The height in the picture gives the distance, and so the true size. A box that a nearer one overlaps is
    often that of a partly hidden object.
    """
    lows, sizes = boxes[..., :2], np.maximum(boxes[..., 2:], 1)
    bottoms, (_, covered, shares) = lows[..., 1] + sizes[..., 1], _overlaps(lows, sizes)
    columns = [
        *np.moveaxis(np.log(sizes), -1, 0),
        np.log(sizes[..., 0] / sizes[..., 1]),
        _log_areas(sizes, fills),
        fills,
        np.abs(fills - np.pi / 4) ** 0.5,
        lows[..., 1] + sizes[..., 1] / 2,
        np.minimum(covered.sum(axis=-1), 1.5),
        (shares * _less_own(np.log(bottoms))).sum(axis=-1),
    ]
    return np.stack(columns, axis=-1)


def layout_cues(boxes: Floats, fills: Floats, parent_box: Floats, parent_fill: Floats) -> Floats:
    """How each of a family lies against those that it touches, and within its parent, if that has a fill.

    Which side of an object is hidden, and how much of it, decides what its box and fill say of its shape.
    """
    lows, sizes = boxes[..., :2], np.maximum(boxes[..., 2:], 1)
    (left, top), (width, height) = np.moveaxis(lows, -1, 0), np.moveaxis(sizes, -1, 0)
    (spans, covered, shares), log_areas = _overlaps(lows, sizes), _log_areas(sizes, fills)
    pairs = [
        np.abs(_less_own(left + width / 2)) / width[..., None],
        *(_less_own(top + part * height) / height[..., None] for part in (0, 0.5, 1)),
        *np.moveaxis(spans / sizes[..., None, :], -1, 0),
        fills[..., None, :],
        _less_own(log_areas),
    ]
    whole, whole_fill = np.maximum(parent_box[..., None, 2:], 1), parent_fill[..., None]
    within = [
        np.exp(log_areas - _log_areas(whole, whole_fill)),
        *np.moveaxis(sizes / whole, -1, 0),
        (top - parent_box[..., None, 1]) / whole[..., 1],
        whole_fill + np.zeros_like(fills),
    ]
    columns = [
        left + width / 2,
        (covered > 0).sum(axis=-1),
        *((shares * pair).sum(axis=-1) for pair in pairs),
        *(own * (whole_fill > 0) for own in within),
    ]
    return np.stack(columns, axis=-1)


def _overlaps(lows: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """By region and other: the sides of their boxes' overlap, its share of the box, and of all overlaps."""
    highs = lows + sizes
    spans = np.minimum(highs[..., None, :], highs[..., None, :, :]) + _TOUCH_PX
    spans = np.maximum(spans - np.maximum(lows[..., None, :], lows[..., None, :, :]), 0)
    covered = spans.prod(axis=-1) * (1 - np.eye(lows.shape[-2])) / sizes.prod(axis=-1)[..., None]
    return spans, covered, covered / (covered.sum(axis=-1, keepdims=True) + 1e-9)


def _less_own(values: Floats) -> Floats:
    """By region and other: the other's value less the region's."""
    return values[..., None, :] - values[..., None]


def _log_areas(sizes: Floats, fills: Floats) -> Floats:
    return np.asarray(np.log(sizes.prod(axis=-1) * np.maximum(fills, 0.01)))


def light_cues(surrounds: Floats) -> Floats:
    """Brightness, two ratios for the colour, and how near each channel is to clipping."""
    red, green, blue = np.log(surrounds + 0.02).T
    return np.column_stack([green, red - green, blue - green, np.maximum(surrounds - _BRIGHT, 0)])


def survey_cues(survey: Survey, splitters: list[str]) -> Cues:
    rows, boxes, fills = len(survey.contents), survey.boxes.astype(float), survey.fills.astype(float)
    _, families, sizes = np.unique(
        survey.scenes.astype(np.int64) * (rows + 1) + survey.parents, return_inverse=True, return_counts=True
    )
    order = np.argsort(families, kind="stable")
    parts = []
    for size in np.unique(sizes):
        members = order[sizes[families[order]] == size].reshape(-1, size)
        family, parents = (boxes[members], fills[members]), survey.parents[members[:, 0]]
        cues = outline_cues(*family), layout_cues(*family, boxes[parents], fills[parents] * (parents >= 0))
        parts.append((members.ravel(), *(own.reshape(members.size, -1) for own in cues)))
    places, outlines, layouts = map(np.concatenate, zip(*parts, strict=True))
    back, lights = np.argsort(places), light_cues(survey.surrounds.astype(float))
    return Cues(outlines[back], layouts[back], lights, survey_origins(survey, splitters))


def survey_origins(survey: Survey, splitters: list[str]) -> Floats:
    """A piece is put down to the first splitter that cut its parent, as the survey tries them in turn."""
    cutters = np.argmax([survey.pieces[name][survey.parents] > 1 for name in splitters], axis=0)
    return np.asarray(np.eye(len(splitters))[cutters] * (survey.parents >= 0)[:, None])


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
