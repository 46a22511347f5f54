"""Learning the colours unaided, from where the map says that they are (the paper's section 4.1)."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromagym.agents import motion
from chromagym.agents.base import Event
from chromagym.agents.behaviors import Search
from chromagym.agents.detection import GREEN, ORANGE, WHITE, Frame, as_ball
from chromagym.agents.localization import spot
from chromagym.agents.motion import Action
from chromagym.agents.projection import SAME_COLOR, is_near, locate
from chromagym.agents.samples import Batch, Samples
from chromagym.agents.senses import Palette, Place, View
from chromagym.agents.viewpoints import Lesson, Planner, Sight, Visit, sights
from chromagym.arrays import Singles
from chromagym.vision import OTHER, ColorMap, Histogram, find_blobs
from chromagym.world import field
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import wrap

_GLANCE_S = 3.0
_SCAN_RAD_S = 1.3
_SAMPLE_EVERY_S = 0.19
_SURVEY_EVERY_S = 0.6
_LEAST_SIGHTINGS = 3
_AGREEING = 0.2  # How far apart in appearance two frames may find one colour.
_SLACK_RAD = 0.6  # How far an object may lie from its projection, while the pose rests on odometry.
_LOCALIZED_SLACK_RAD = 0.1


class Sighting(NamedTuple):
    """An object as found in one frame."""

    batches: dict[int, Batch]
    looks: dict[int, Singles]
    """The typical appearance of each batch. Both are by label."""
    range_m: float
    bearing_rad: float


class Glance:
    """Sweep the head to both sides. The body stands, since turning would cost the heading."""

    def __init__(self, step_s: float) -> None:
        self._step, self._phase = min(step_s / _GLANCE_S, 0.1), 0.0

    @property
    def is_over(self) -> bool:
        return self._phase > 1

    def act(self, view: View) -> Action:  # noqa: ARG002
        self._phase += self._step
        angle = math.tau * self._phase
        return motion.STAND + motion.look(1.5 * math.sin(angle), -0.2 + 0.2 * math.sin(3 * angle))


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
        return motion.turn(self._rate_rad_s) + motion.look(0, -0.1 + 0.12 * math.sin(3 * self._turned_rad))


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
        for blob in find_blobs(frame.labels, (OTHER,), min_area=6, most=12):
            if ball := as_ball(frame, blob):
                place = spot(view.pose, ball.range_m, ball.bearing_rad)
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


Activity = Glance | Scan | Hunt | Visit


class Learning:
    """Glance around for green and white, visit an object for each other colour, then turn once for more.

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
        self._activity: Activity = Glance(briefing.step_s)
        self._missed: list[Lesson] = []
        self._sightings: list[Sighting] = []
        self._activities = 0
        self._is_closing = False
        self._sampled_s = self._surveyed_s = -math.inf

    def act(self, view: View) -> Action | None:
        if self._activity.is_over:
            self._conclude(view)
            if (following := self._next_activity(view)) is None:
                return None
            self._activity = following
            self._activities += 1
        if view.time_s - self._sampled_s > _SAMPLE_EVERY_S:
            self._sampled_s = view.time_s
            self._sample(view)
        return self._activity.act(view)

    def _next_activity(self, view: View) -> Activity | None:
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
        if isinstance(activity, Glance | Scan) or view.time_s - self._surveyed_s > _SURVEY_EVERY_S:
            self._surveyed_s = view.time_s
            self._samples.survey(view, known)
        if isinstance(activity, Visit) and activity.is_looking:
            color, sight, _ = activity.lesson
            sighting = self._find(view, sight, color, _SLACK_RAD)
            if sighting and self._could_be(sighting, sight):
                self._sightings.append(sighting)
                activity.found_at = spot(view.pose, sighting.range_m, sighting.bearing_rad)
        elif self._is_closing:
            for sight in known:
                if sighting := self._find(view, sight, sight.colors[0], _LOCALIZED_SLACK_RAD):
                    self._keep(sighting)

    def _find(self, view: View, sight: Sight, color: str, slack_rad: float) -> Sighting | None:
        located = locate(view, sight, color, slack_rad)
        if located is None:
            return None
        surface = hash((self._activities, sight.pose)) % 2**32
        sighting = Sighting({}, {}, located.range_m, located.bearing_rad)
        for label, patch in located.patches.items():
            if label != OTHER:
                sighting.batches[label], sighting.looks[label] = self._samples.cut(view, patch, surface)
        return sighting

    def _could_be(self, sighting: Sighting, sight: Sight) -> bool:
        """Whether each of the object's known colours looks like itself, and each new one like none known."""
        for label in map(COLORS.index, sight.colors):
            expected, within = (label, SAME_COLOR) if label in self._samples.looks else (None, SAME_COLOR / 2)
            if (
                label not in sighting.looks
                or self._samples.nearest_color(sighting.looks[label], within) != expected
            ):
                return False
        return True

    def _keep(self, sighting: Sighting, is_verified: bool = False) -> None:
        """Add the patches that look like their colour, and from a verified sighting those of new colours."""
        for label, batch in sighting.batches.items():
            is_new = is_verified and label not in self._samples.looks
            if is_new or self._samples.nearest_color(sighting.looks[label]) == label:
                self._samples.add(label, batch)

    def _conclude(self, view: View) -> None:
        """Take in what the activity found, and rebuild the palette."""
        if isinstance(self._activity, Hunt):
            self._ball = self._activity.ball
            return
        if isinstance(self._activity, Visit):
            self._judge(self._activity.lesson, view)
        known, self.palette = self.palette.colors, self._samples.palette()
        new = [color for color in self.palette.colors if color not in known]
        self._events += [Event(view.time_s, "color-learned", color) for color in new]

    def _judge(self, lesson: Lesson, view: View) -> None:
        """A lesson counts if enough frames agree on the colour. Finding the object corrects the pose too."""
        label = COLORS.index(lesson.color)
        sightings, self._sightings = self._sightings, []
        looks = np.array([sighting.looks[label] for sighting in sightings]).reshape(-1, 3)
        agreeing: list[bool] = max(
            (is_near(looks, look, _AGREEING).tolist() for look in looks), key=sum, default=[]
        )
        if sum(agreeing) >= _LEAST_SIGHTINGS:
            for sighting in itertools.compress(sightings, agreeing):
                self._keep(sighting, is_verified=True)
                if label != ORANGE or self._ball == self._briefing.ball:
                    view.localizer.sight([(lesson.sight.pose, sighting.range_m, sighting.bearing_rad)])
            return
        self._missed.append(lesson)
        self._events.append(Event(view.time_s, "color-missed", lesson.color))
        if label == ORANGE and (
            self._briefing.ball is None or sum(miss.color == "orange" for miss in self._missed) > 1
        ):
            self._ball = None
