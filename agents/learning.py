"""Learning the colours unaided, from where the map says that they are (the paper's section 4.1)."""

import math
from collections.abc import Sequence

import numpy as np

from chromagym.agents import motion
from chromagym.agents.base import Event
from chromagym.agents.behaviors import Search
from chromagym.agents.detection import GREEN, ORANGE, WHITE, Frame, as_ball
from chromagym.agents.motion import Action
from chromagym.agents.projection import is_near, locate
from chromagym.agents.samples import Batch, Samples
from chromagym.agents.senses import Palette, View
from chromagym.agents.viewpoints import Lesson, Place, Planner, Sight, Visit, sights
from chromagym.arrays import Singles
from chromagym.vision import OTHER, ColorMap, Histogram, find_blobs
from chromagym.world import field
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import wrap

_SCAN_RAD_S = 1.3
_SAMPLE_EVERY_S = 0.19
_SURVEY_EVERY_S = 0.6
_LEAST_SIGHTINGS = 3
_SLACK_RAD = 0.25  # How far an object may lie from its projection, while the pose rests on odometry.
_LOCALIZED_SLACK_RAD = 0.06

Sighting = dict[int, tuple[Batch, Singles]]


class Scan:
    """One turn on the spot, nodding so that both carpet and room cross the whole image."""

    def __init__(self, view: View, step_s: float) -> None:
        self._heading_rad, self._turned_rad = view.odometry.theta, 0.0
        self._rate_rad_s = min(_SCAN_RAD_S, 0.4 / step_s)

    @property
    def is_over(self) -> bool:
        return self._turned_rad > math.tau

    def act(self, view: View) -> Action:
        self._turned_rad += abs(wrap(view.odometry.theta - self._heading_rad))
        self._heading_rad = view.odometry.theta
        return motion.turn(self._rate_rad_s) + motion.look(0, -0.2 + 0.2 * math.sin(3 * self._turned_rad))


class Hunt:
    """Look for a ball whose place and colour are both unknown: something round that is no field colour."""

    def __init__(self, briefing: SoccerBriefing, samples: Samples) -> None:
        self._briefing, self._search = briefing, Search(briefing)
        self._familiar = ColorMap({GREEN: Histogram.fit(samples.blends((GREEN, WHITE, OTHER)))})
        self._candidates: list[Place] = []
        self.ball: Place | None = None

    @property
    def is_over(self) -> bool:
        return self.ball is not None

    def act(self, view: View) -> Action:
        seen = view.frame
        frame = Frame(seen.image, self._familiar.segment(seen.image), seen.pinhole, seen.camera)
        for blob in find_blobs(frame.labels, (OTHER,), min_area=6)[:6]:
            if ball := as_ball(frame, blob):
                place = motion.spot(view.pose, ball.range_m, ball.bearing_rad)
                agreeing = [old for old in self._candidates if math.dist(old, place) < 0.15 * ball.range_m]
                self._candidates.append(place)
                if len(agreeing) >= _LEAST_SIGHTINGS - 1 and self._is_plausible(place):
                    x, y = np.mean([*agreeing, place], axis=0).tolist()
                    self.ball = x, y
        return self._search.act(view)

    def _is_plausible(self, place: Place) -> bool:
        is_on_carpet = all(abs(along) < half for along, half in zip(place, field.CARPET_HALF_M, strict=True))
        return is_on_carpet and all(
            math.dist(place, sight.pose[:2]) > 0.25 for sight in sights(self._briefing, None)
        )


class Learning:
    """Scan for green and white, visit an object for each other colour, and scan again once localised.

    `act` returns None when that is done. `palette` is always the best so far.
    """

    def __init__(
        self,
        briefing: SoccerBriefing,
        colors: Sequence[str],
        planner: Planner,
        events: list[Event],
        rng: np.random.Generator,
    ) -> None:
        self._briefing, self._planner, self._events = briefing, planner, events
        self._wanted = list(colors)
        self._samples = Samples(briefing.color_space, rng)
        self.palette = Palette.from_arrays({})
        self._ball = briefing.ball
        self._activity: Scan | Hunt | Visit | None = None
        self._missed: list[Lesson] = []
        self._sightings: list[Sighting] = []
        self._activities = 0
        self._is_closing = False
        self._sampled_s = self._surveyed_s = -math.inf

    def act(self, view: View) -> Action | None:
        if self._activity is None:
            self._activity = Scan(view, self._briefing.step_s)
        elif self._activity.is_over:
            self._conclude(view)
            self._activity = self._next_activity(view)
            self._activities += 1
            if self._activity is None:
                return None
        if view.time_s - self._sampled_s > _SAMPLE_EVERY_S:
            self._sampled_s = view.time_s
            self._sample(view)
        return self._activity.act(view)

    def _next_activity(self, view: View) -> Scan | Hunt | Visit | None:
        known = self.palette.colors
        wanted = [color for color in self._wanted if color not in known]
        if "green" not in known:
            return Scan(view, self._briefing.step_s)
        if lesson := self._planner(self._briefing, view.pose, wanted, self._ball, self._missed):
            return Visit(self._briefing, lesson, self._ball)
        if "orange" in wanted:
            return Hunt(self._briefing, self._samples)
        if "pink" in known and not self._is_closing:
            self._is_closing = True
            return Scan(view, self._briefing.step_s)
        return None

    def _sample(self, view: View) -> None:
        activity, known = self._activity, sights(self._briefing, self._ball)
        if isinstance(activity, Scan) or view.time_s - self._surveyed_s > _SURVEY_EVERY_S:
            self._surveyed_s = view.time_s
            self._samples.survey(view, known)
        if isinstance(activity, Visit) and activity.is_looking:
            lesson = activity.lesson
            sighting = self._sighting(
                view, lesson.sight, lesson.color, _SLACK_RAD * (1 + min(len(self._missed), 3) / 3)
            )
            label = COLORS.index(lesson.color)
            if label in sighting and self._samples.nearest_color(sighting[label][1]) in (None, label):
                self._sightings.append(sighting)
        elif self._is_closing:
            for sight in known:
                self._keep(self._sighting(view, sight, sight.colors[0], _LOCALIZED_SLACK_RAD))

    def _sighting(self, view: View, sight: Sight, color: str, slack_rad: float) -> Sighting:
        """The pixels of each colour of an object, where it is found near its projection."""
        surface = hash((self._activities, sight.pose)) % 2**32
        patches = locate(view, sight, color, slack_rad)
        return {
            label: self._samples.cut(view, patch, surface)
            for label, patch in patches.items()
            if label != OTHER
        }

    def _keep(self, sighting: Sighting, new_label: int | None = None) -> None:
        """Add the patches that look like the colour that they should be."""
        for label, (batch, look) in sighting.items():
            is_first_white = label == WHITE and label not in self._samples.looks and new_label is not None
            if label == new_label or is_first_white or self._samples.nearest_color(look) == label:
                self._samples.add(label, batch)

    def _conclude(self, view: View) -> None:
        """Take in what the activity found, and rebuild the palette."""
        if isinstance(self._activity, Hunt):
            self._ball = self._activity.ball
            return
        if isinstance(self._activity, Visit):
            self._judge(self._activity.lesson, view.time_s)
        known, self.palette = self.palette.colors, self._samples.palette()
        new = [color for color in self.palette.colors if color not in known]
        self._events += [Event(view.time_s, "color-learned", color) for color in new]

    def _judge(self, lesson: Lesson, time_s: float) -> None:
        """A lesson counts if enough frames agree on the colour."""
        label = COLORS.index(lesson.color)
        sightings, self._sightings = self._sightings, []
        looks = np.array([sighting[label][1] for sighting in sightings]).reshape(-1, 3)
        agreeing = max((is_near(looks, look, 0.2) for look in looks), key=np.count_nonzero, default=[])
        if np.count_nonzero(agreeing) >= _LEAST_SIGHTINGS:
            for index in np.flatnonzero(agreeing):
                self._keep(sightings[index], label)
            return
        self._missed.append(lesson)
        self._events.append(Event(time_s, "color-missed", lesson.color))
        if label == ORANGE and (
            self._briefing.ball is None or sum(miss.color == "orange" for miss in self._missed) > 1
        ):
            self._ball = None
