"""Following a slow change of light, a colour at a time (the paper's equations 5 to 7)."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from chromagym.agents.base import Detection
from chromagym.agents.detection import GREEN, ORANGE, WHITE, Frame, detect
from chromagym.agents.light_meter import Reading
from chromagym.agents.projection import SAME_COLOR, appearance, is_near, locate
from chromagym.agents.samples import Samples, rounded, shaded, typical
from chromagym.agents.senses import Palette, View
from chromagym.agents.viewpoints import sights
from chromagym.arrays import Bytes, Singles
from chromagym.vision import OTHER, ColorMap, Vignette
from chromagym.vision.color_models import merged
from chromagym.world import field
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS

_CHANGE_THRESHOLD = 0.8
"""Equation 5's, on an object's interior. On its whole box a ball's ratio could never pass π/4."""
_FRAMES, _FAILING_SHARE = 3, 0.6
_DRIFT = 0.06  # In the carpet's `appearance`. Its shading over the field seldom reaches this.
_STILL_KNOWN = 0.2  # The ratio under which the change is no minor one.
_LEAST_PIXELS, _MOST_PIXELS = 12, 300
_MODEL_PIXELS = 2000
_PAUSE_S = 0.3
_SLACK_RAD = 0.08
_LIKELY = 0.7 * SAME_COLOR


class Region(NamedTuple):
    """Some pixels that are known to show a colour, and whether the colour map fails on them."""

    label: int
    fails: bool
    pixels: Bytes


class MinorAdaptation:
    """`observe` a few frames a second, and `update` whichever colour that names."""

    def __init__(self, briefing: SoccerBriefing, carpet: Singles, rng: np.random.Generator) -> None:
        """`carpet` is its `appearance` in the light in which the colours were learned."""
        self._briefing, self._rng = briefing, rng
        self._carpet = carpet
        self._carpet_when_learned = dict.fromkeys(range(len(COLORS)), carpet)
        self._recent: dict[int, list[Region]] = {}
        self._updated_s = dict.fromkeys(range(len(COLORS)), -math.inf)

    def observe(self, view: View, palette: Palette, carpet: Reading | None, lens: Vignette) -> int | None:
        """The paper's minorChange: the label of a colour that has kept failing, if any.

        A colour fails by equation 5, or when the carpet has drifted since it was last learned. The ratio
        alone warns too late: a flat colour goes from whole to lost in a second or two, mostly out of view.
        """
        regions = list(self._detected(view.frame, view.detections))
        if carpet and carpet.green_share > _STILL_KNOWN:
            self._carpet = (self._carpet + carpet.look(lens)) / 2
            regions += self._ground(view, palette)
            regions += self._recovered(view, palette, {region.label for region in regions})
        for region in regions:
            if region.label in palette.color_map.models and len(region.pixels) >= _LEAST_PIXELS:
                self._recent[region.label] = [*self._recent.get(region.label, ()), region][-_FRAMES:]
        due = [
            label
            for label, recent in self._recent.items()
            if sum(region.fails for region in recent) >= _FAILING_SHARE * _FRAMES
            and view.time_s - self._updated_s[label] > _PAUSE_S
        ]
        return min(due, key=self._updated_s.__getitem__, default=None)

    def update(self, palette: Palette, label: int, time_s: float) -> Palette:
        """The paper's minorUpdate: merge the colour's recent pixels into its model, and rebuild the map."""
        pixels = np.concatenate([region.pixels for region in self._recent.pop(label) if region.fails])
        fresh = shaded(self._rng.choice(pixels, _MODEL_PIXELS), self._rng)
        models = palette.color_map.models
        # A merge goes halfway, so the colour stays due until it has caught up.
        self._carpet_when_learned[label] = (self._carpet_when_learned[label] + self._carpet) / 2
        self._updated_s[label] = time_s
        return Palette(ColorMap({**models, label: merged(models[label], fresh)}), palette.vignette)

    def _drift(self, label: int) -> float:
        return math.dist(self._carpet.tolist(), self._carpet_when_learned[label].tolist())

    def _detected(self, frame: Frame, detections: Iterable[Detection]) -> Iterator[Region]:
        for detection in detections:
            for label, rows, columns in _interiors(detection):
                labels = frame.labels[rows, columns]
                ratio = int(np.count_nonzero(labels == label)) / max(labels.size, 1)  # Equation 5.
                if ratio > _STILL_KNOWN:
                    fails = ratio <= _CHANGE_THRESHOLD or self._drift(label) > _DRIFT
                    pixels = frame.image[rows, columns].reshape(-1, 3)
                    yield Region(label, fails, _alike(pixels) if fails else pixels)

    def _ground(self, view: View, palette: Palette) -> Iterator[Region]:
        """Carpet, tape and background, which are found by geometry as in learning."""
        if max(self._drift(GREEN), self._drift(OTHER)) > _DRIFT:
            ground = Samples(self._briefing.color_space, self._rng)
            ground.survey(view, sights(self._briefing, view.recent_ball))
            for label, (batch, *_) in ground.batches.items():
                even = palette.vignette.undo_pixels(batch.pixels, batch.radii_squared)
                yield Region(label, self._drift(label) > _DRIFT, rounded(even))

    def _recovered(self, view: View, palette: Palette, found: set[int]) -> Iterator[Region]:
        """Colours that were lost while out of view. The carpet's drift tells roughly what to look for."""
        models = palette.color_map.models
        likely = {
            label: appearance(rounded(models[label].mean)) + self._carpet - self._carpet_when_learned[label]
            for label in models.keys() - found - {OTHER, GREEN, WHITE}
            if self._drift(label) > 2 * _DRIFT
        }
        if ORANGE in likely:  # The map does not say where the ball is, but its shape gives it away.
            frame = view.frame
            is_orange = is_near(appearance(frame.image), likely[ORANGE], _LIKELY)
            frame = dataclasses.replace(frame, labels=np.where(is_orange, np.uint8(ORANGE), frame.labels))
            balls = [seen for seen in detect(frame, (), view.pose) if seen.name == field.BALL.name]
            yield from self._detected(frame, balls)
        for sight in sights(self._briefing, None) if likely else ():
            labels = likely.keys() & map(COLORS.index, sight.colors)
            if labels and (located := locate(view, sight, COLORS[min(labels)], _SLACK_RAD)):
                for label in labels.intersection(located.patches):
                    patch = located.patches[label]
                    pixels = _alike(view.frame.image[patch.rows, patch.columns])
                    if len(pixels) and is_near(typical(pixels), likely[label], _LIKELY):
                        yield Region(label, True, pixels)
                return


def _alike(pixels: Bytes) -> Bytes:
    """Some of the pixels, less those unlike the rest."""
    pixels = pixels[:: 1 + len(pixels) // _MOST_PIXELS]
    return pixels[is_near(appearance(pixels), typical(pixels), 1.2 * SAME_COLOR)]


def _interiors(detection: Detection) -> Iterator[tuple[int, slice, slice]]:
    """The label, rows and columns of each rectangle that lies well within one colour of an object."""
    left, top, width, height = detection.box

    def rectangle(across: float, upper: float, lower: float) -> tuple[slice, slice]:
        margin = round(width * across)
        return slice(top + round(height * upper), top + round(height * lower)), slice(
            left + margin, left + width - margin
        )

    first, _, second = detection.name.partition("-")
    if detection.name == field.BALL.name:
        yield ORANGE, *rectangle(0.16, 0.16, 0.84)
    elif second == "goal":
        yield COLORS.index(first), *rectangle(0.1, 0.2, 0.8)
    elif top > 0:  # Else the bands do not halve the box.
        yield COLORS.index(first), *rectangle(0.15, 0.08, 0.42)
        yield COLORS.index(second), *rectangle(0.15, 0.58, 0.92)
        yield WHITE, *rectangle(0.15, 1.1, 1.8)
