"""One try at a colour: find its object in several frames, take its pixels, and see whether they work."""

import itertools
from typing import NamedTuple

import numpy as np

from chromagym.agents.localization import spot
from chromagym.agents.projection import SAME_COLOR, is_near, locate
from chromagym.agents.samples import Batch, Samples
from chromagym.agents.senses import Place, View
from chromagym.agents.verification import is_detected, is_dressed
from chromagym.agents.viewpoints import Lesson, Sight
from chromagym.arrays import Singles
from chromagym.vision import OTHER
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

SAMPLE_EVERY_S = 0.19

_LEAST_SIGHTINGS = 3
_AGREEING = 0.2  # How far apart in appearance two frames may find one colour.
_SLACK_RAD, _BALL_SLACK_RAD = 0.25, 0.6  # How far an object may lie from its projection.


class Sighting(NamedTuple):
    """An object as found in one frame."""

    batches: dict[int, Batch]
    looks: dict[int, Singles]
    """The typical appearance of each batch. Both are by label."""
    range_m: float
    bearing_rad: float


def find(
    samples: Samples, view: View, sight: Sight, color: str, slack_rad: float, occasion: int
) -> Sighting | None:
    """The object's pixels. Those of one `occasion` are taken to share their shading."""
    located = locate(view, sight, color, slack_rad)
    if located is None:
        return None
    surface = hash((occasion, sight.pose)) % 2**32
    sighting = Sighting({}, {}, located.range_m, located.bearing_rad)
    for label, patch in located.patches.items():
        if label != OTHER:
            sighting.batches[label], sighting.looks[label] = samples.cut(view, patch, surface)
    return sighting


def keep(samples: Samples, sighting: Sighting, is_verified: bool = False) -> None:
    """Add the patches that look like their colour, and from a verified sighting those of new colours."""
    for label, batch in sighting.batches.items():
        is_new = is_verified and label not in samples.looks
        if is_new or samples.nearest_color(sighting.looks[label]) == label:
            samples.add(label, batch)


class Attempt:
    """Call `look` while the head circles the object, then `try_out` while it is still."""

    def __init__(self, briefing: SoccerBriefing, lesson: Lesson, samples: Samples, occasion: int) -> None:
        self.lesson, self._samples, self._occasion = lesson, samples, occasion
        self._is_uniform = lesson.color in dict(briefing.robots)
        self._sightings: list[Sighting] = []
        self._pose: Pose | None = None  # From before the colour could sway it.
        self._has_samples = self.has_passed = False

    def look(self, view: View) -> Place | None:
        """Where the object is, if this frame shows it."""
        color, sight, _ = self.lesson
        slack_rad = _BALL_SLACK_RAD if color == "orange" else _SLACK_RAD
        sighting = find(self._samples, view, sight, color, slack_rad, self._occasion)
        if sighting is None or not self._could_be(sighting):
            return None
        self._sightings.append(sighting)
        return spot(view.pose, sighting.range_m, sighting.bearing_rad)

    def try_out(self, view: View) -> bool:
        """True when it has added samples: later views must then come from a palette fitted to them."""
        if self._pose is None:
            self._pose, self._has_samples = view.pose, self._judge()
            return self._has_samples
        if self._has_samples and not self.has_passed:
            sight = self.lesson.sight
            self.has_passed = (
                is_dressed(view, sight) if self._is_uniform else is_detected(view, self._pose, sight)
            )
        return False

    def _could_be(self, sighting: Sighting) -> bool:
        """Whether each of the object's known colours looks like itself, and each new one like none known."""
        for label in map(COLORS.index, self.lesson.sight.colors):
            expected, within = (label, SAME_COLOR) if label in self._samples.looks else (None, SAME_COLOR / 2)
            if (
                label not in sighting.looks
                or self._samples.nearest_color(sighting.looks[label], within) != expected
            ):
                return False
        return True

    def _judge(self) -> bool:
        """Keep the samples if enough frames agree on the colour."""
        label = COLORS.index(self.lesson.color)
        looks = np.array([sighting.looks[label] for sighting in self._sightings]).reshape(-1, 3)
        agreeing: list[bool] = max(
            (is_near(looks, look, _AGREEING).tolist() for look in looks), key=sum, default=[]
        )
        if sum(agreeing) < _LEAST_SIGHTINGS:
            return False
        for sighting in itertools.compress(self._sightings, agreeing):
            keep(self._samples, sighting, is_verified=True)
        return True
