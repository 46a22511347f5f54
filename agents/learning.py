"""Learning the colours unaided, from where the map says that they are (the paper's section 4.1)."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from chromagym.agents.activities import Glance, Hunt, Scan
from chromagym.agents.base import Event
from chromagym.agents.detection import GREEN, WHITE
from chromagym.agents.localization import spot
from chromagym.agents.motion import Action
from chromagym.agents.projection import SAME_COLOR, is_near, locate
from chromagym.agents.samples import Batch, Samples
from chromagym.agents.senses import Palette, View
from chromagym.agents.verification import Audit, is_detected, is_dressed
from chromagym.agents.viewpoints import Lesson, Planner, Sight, Visit, nearest_lesson, sights
from chromagym.arrays import Singles
from chromagym.vision import OTHER
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

_SAMPLE_EVERY_S = 0.19
_SURVEY_EVERY_S = 0.6
_LEAST_SIGHTINGS = 3
_AGREEING = 0.2  # How far apart in appearance two frames may find one colour.
_SLACK_RAD, _BALL_SLACK_RAD = 0.25, 0.6  # How far an object may lie from its projection.
_MOST_RECHECKS, _MOST_PINK_MISSES = 2, 4
_LOCALIZED_SLACK_RAD = 0.1


class Sighting(NamedTuple):
    """An object as found in one frame."""

    batches: dict[int, Batch]
    looks: dict[int, Singles]
    """The typical appearance of each batch. Both are by label."""
    range_m: float
    bearing_rad: float


@dataclass
class Trial:
    """The test of a colour that a visit has just sampled."""

    pose: Pose
    """From before the colour could sway it."""
    has_samples: bool
    has_passed: bool = False


Activity = Glance | Scan | Hunt | Visit


class Learning:
    """Glance around for green and white, visit an object for each other colour, then turn once for more.

    A colour stays only if its object is then detected, and a landmark's only if a beacon bears it out.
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
        self._trial: Trial | None = None
        self._audit = Audit(sights(briefing, None))
        self._rechecks: Counter[str] = Counter()
        self._announced: set[str] = set()
        self._jumps: int | None = None
        self._activities = 0
        self._is_closing = False
        self._sampled_s = self._surveyed_s = -math.inf

    def act(self, view: View) -> Action | None:
        self._audit.watch(view)
        if self._jumps not in (None, view.localizer.jumps):
            self._start_over(view)
        self._jumps = view.localizer.jumps
        if isinstance(self._activity, Visit) and self._activity.is_still:
            self._try_out(self._activity.lesson, view)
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

    def _start_over(self, view: View) -> None:
        """The pose was wrong, and so may be all that was sampled by it alone."""
        for label in (OTHER, GREEN, WHITE):
            self._samples.forget(label)
        if isinstance(self._activity, Visit) and self._activity.lesson.color not in self._announced:
            self._drop(self._activity.lesson.color, view)
        self._activity, self._ball = Glance(self._briefing.step_s), self._briefing.ball
        self._sightings, self._trial, self._is_closing = [], None, False

    def _next_activity(self, view: View) -> Activity | None:
        briefing, known = self._briefing, self.palette.colors
        wanted = [color for color in self._wanted if color not in known]
        if "green" not in known or (view.localizer.is_lost and not isinstance(self._activity, Scan)):
            return Scan(view, briefing.step_s)
        if lesson := self._planner(briefing, view.pose, wanted, self._ball, self._missed):
            return Visit(briefing, lesson, self._ball)
        if "orange" in wanted:
            return Hunt(briefing, self._samples)
        if "pink" in known and not (self._is_closing and "white" in known):
            self._is_closing = True
            return Scan(view, briefing.step_s)
        for color in self._audit.doubts(known) if "pink" in known else ():
            self._rechecks[color] += 1
            if self._rechecks[color] > _MOST_RECHECKS:
                self._drop(color, view)
                self._refit()
                return self._next_activity(view)
            wearers = replace(briefing, targets=tuple(t for t in briefing.targets if color in t.colors))
            if lesson := nearest_lesson(wearers, view.pose, ["pink"], self._ball, self._missed):
                return Visit(briefing, lesson, self._ball)
        return None

    def _sample(self, view: View) -> None:
        if view.localizer.is_lost and not isinstance(self._activity, Glance):
            return
        activity, known = self._activity, sights(self._briefing, self._ball)
        if isinstance(activity, Glance | Scan) or view.time_s - self._surveyed_s > _SURVEY_EVERY_S:
            self._surveyed_s = view.time_s
            self._samples.survey(view, known)
        if isinstance(activity, Visit) and activity.is_looking:
            color, sight, _ = activity.lesson
            sighting = self._find(view, sight, color, _BALL_SLACK_RAD if color == "orange" else _SLACK_RAD)
            if sighting and self._could_be(sighting, sight):
                self._sightings.append(sighting)
                activity.found_at = spot(view.pose, sighting.range_m, sighting.bearing_rad)
        elif self._is_closing and isinstance(activity, Scan):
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

    def _try_out(self, lesson: Lesson, view: View) -> None:
        """Once the head is still, put a new colour in the palette, and see whether its object is detected."""
        if self._trial is None:
            self._trial = Trial(view.pose, self._judge(lesson))
            if self._trial.has_samples:
                self._refit()
        elif self._trial.has_samples and not self._trial.has_passed:
            self._trial.has_passed = (
                is_dressed(view, lesson.sight)
                if lesson.color in dict(self._briefing.robots)
                else is_detected(view, self._trial.pose, lesson.sight)
            )

    def _judge(self, lesson: Lesson) -> bool:
        """Keep a lesson's samples if enough frames agree on the colour."""
        label = COLORS.index(lesson.color)
        sightings, self._sightings = self._sightings, []
        looks = np.array([sighting.looks[label] for sighting in sightings]).reshape(-1, 3)
        agreeing: list[bool] = max(
            (is_near(looks, look, _AGREEING).tolist() for look in looks), key=sum, default=[]
        )
        if sum(agreeing) < _LEAST_SIGHTINGS:
            return False
        for sighting in itertools.compress(sightings, agreeing):
            self._keep(sighting, is_verified=True)
        return True

    def _conclude(self, view: View) -> None:
        """Take in what the activity found."""
        trial, self._trial = self._trial, None
        if isinstance(self._activity, Hunt):
            self._ball = self._activity.ball
        elif not isinstance(self._activity, Visit):
            self._refit()
        elif trial is None or not trial.has_passed:
            self._miss(self._activity.lesson, view)
        new = [color for color in self.palette.colors if color not in self._announced]
        self._announced.update(new)
        self._events += [Event(view.time_s, "color-learned", color) for color in new]

    def _miss(self, lesson: Lesson, view: View) -> None:
        self._missed.append(lesson)
        self._events.append(Event(view.time_s, "color-missed", lesson.color))
        misses = sum(miss.color == lesson.color for miss in self._missed)
        if lesson.color not in self._announced:
            self._drop(lesson.color, view)
        if lesson.color == "orange" and (self._briefing.ball is None or misses > 1):
            self._ball = None
        if lesson.color == "pink" and misses % _MOST_PINK_MISSES == 0:
            # Pink is sought beside the goals' colours, so one of those may be at fault.
            for color in self._audit.doubts(self.palette.colors):
                self._drop(color, view)
        self._refit()

    def _drop(self, color: str, view: View) -> None:
        """Forget a colour's samples, so that it is wanted again."""
        self._samples.forget(COLORS.index(color))
        self._audit.forget(color)
        self._rechecks[color] = 0
        if color in self._announced:
            self._announced.remove(color)
            self._events.append(Event(view.time_s, "color-dropped", color))
            self._is_closing = False

    def _refit(self) -> None:
        self.palette = self._samples.palette()
