"""Learning the colours unaided, from where the map says that they are (the paper's section 4.1)."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chromagym.agents.activities import Glance, Hunt, Scan
from chromagym.agents.attempt import SAMPLE_EVERY_S, Attempt, find, keep
from chromagym.agents.base import Event
from chromagym.agents.detection import GREEN, WHITE
from chromagym.agents.motion import Action
from chromagym.agents.planning.planner import Plan, Planner
from chromagym.agents.samples import Samples
from chromagym.agents.senses import Palette, View
from chromagym.agents.verification import Audit
from chromagym.agents.viewpoints import SWEEP_S, Lesson, Visit, nearest_lesson, sights
from chromagym.vision import OTHER
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

_SURVEY_EVERY_S = 0.6
_MOST_RECHECKS, _MOST_PINK_MISSES = 2, 4
_LOCALIZED_SLACK_RAD = 0.1
_HURRIED_PACE = 0.65

Activity = Glance | Scan | Hunt | Visit


class Learning:
    """Glance around for green and white, follow a plan for the other colours, then turn once for more.

    A colour stays only if its object is then detected, and a landmark's only if a beacon bears it out.
    `act` returns None when that is done. `palette` is always the best so far.
    It adds to the caller's `events` and `plans`. In a `hurry` it sweeps its head and samples faster, and
    leaves as soon as a colour has passed.
    """

    def __init__(
        self,
        briefing: SoccerBriefing,
        colors: Sequence[str],
        planner: Planner,
        events: list[Event],
        plans: list[tuple[Pose, Plan]],
        rng: np.random.Generator,
        hurry: bool = False,
    ) -> None:
        self._hurry = hurry
        self._pace = min(max(_HURRIED_PACE, briefing.step_s / SAMPLE_EVERY_S), 1.0) if hurry else 1.0
        self._briefing, self._planner, self._events, self._plans = briefing, planner, events, plans
        self._wanted = list(colors)
        self.samples = Samples(briefing.color_space, rng)
        self.palette = Palette.from_arrays({})
        self._ball = briefing.ball
        self._activity: Activity = Glance(briefing.step_s)
        self._missed: list[Lesson] = []
        self._ahead: list[Lesson] = []  # What is left of the plan.
        self._attempt: Attempt | None = None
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
        is_still = isinstance(self._activity, Visit) and self._activity.is_still
        if is_still and self._attempt and self._attempt.try_out(view):
            self._refit()
        if self._activity.is_over or (self._hurry and self._attempt and self._attempt.has_passed):
            self._conclude(view)
            if (following := self._next_activity(view)) is None:
                return None
            self._activity = following
            self._activities += 1
            if isinstance(following, Visit):
                self._attempt = Attempt(self._briefing, following.lesson, self.samples, self._activities)
        if view.time_s - self._sampled_s > SAMPLE_EVERY_S * (self._pace if self._attempt else 1):
            self._sampled_s = view.time_s
            self._sample(view)
        return self._activity.act(view)

    def _start_over(self, view: View) -> None:
        """The pose was wrong, and so may be all that was sampled by it alone."""
        for label in (OTHER, GREEN, WHITE):
            self.samples.forget(label)
        if isinstance(self._activity, Visit) and self._activity.lesson.color not in self._announced:
            self._drop(self._activity.lesson.color, view)
        self._activity, self._ball = Glance(self._briefing.step_s), self._briefing.ball
        self._ahead, self._attempt, self._is_closing = [], None, False

    def _next_activity(self, view: View) -> Activity | None:
        briefing, known = self._briefing, self.palette.colors
        wanted = [color for color in self._wanted if color not in known]
        if "green" not in known or (view.localizer.is_lost and not isinstance(self._activity, Scan)):
            return Scan(view, briefing.step_s)
        if lesson := self._next_lesson(view, wanted):
            return Visit(briefing, lesson, self._ball, SWEEP_S * self._pace)
        if "orange" in wanted:
            return Hunt(briefing, self.samples)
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
                return Visit(briefing, lesson, self._ball, SWEEP_S * self._pace)
        return None

    def _next_lesson(self, view: View, wanted: Sequence[str]) -> Lesson | None:
        """The plan's next stop. A plan that no longer covers just what is wanted gives way to a new one."""
        placed = {color for color in wanted if color != "orange" or self._ball}
        if {lesson.color for lesson in self._ahead} != placed:
            known = self.palette.colors
            self._ahead = self._planner.plan(
                self._briefing, view.pose, known, wanted, self._ball, self._missed
            )
            if plan := tuple((lesson.color, lesson.viewpoint) for lesson in self._ahead):
                self._plans.append((view.pose, plan))
                self._events.append(Event(view.time_s, "planned", ", ".join(color for color, _ in plan)))
        return self._ahead.pop(0) if self._ahead else None

    def _sample(self, view: View) -> None:
        if view.localizer.is_lost and not isinstance(self._activity, Glance):
            return
        activity, known = self._activity, sights(self._briefing, self._ball)
        if isinstance(activity, Glance | Scan) or view.time_s - self._surveyed_s > _SURVEY_EVERY_S:
            self._surveyed_s = view.time_s
            self.samples.survey(view, known)
        if isinstance(activity, Visit) and activity.is_looking and self._attempt:
            activity.found_at = self._attempt.look(view) or activity.found_at
        elif self._is_closing and isinstance(activity, Scan):
            for sight in known:
                color, occasion = sight.colors[0], self._activities
                if sighting := find(self.samples, view, sight, color, _LOCALIZED_SLACK_RAD, occasion):
                    keep(self.samples, sighting)

    def _conclude(self, view: View) -> None:
        """Take in what the activity found."""
        attempt, self._attempt = self._attempt, None
        if isinstance(self._activity, Hunt):
            self._ball = self._activity.ball
        elif attempt is None:
            self._refit()
        elif not attempt.has_passed:
            self._miss(attempt.lesson, view)
        new = [color for color in self.palette.colors if color not in self._announced]
        self._announced.update(new)
        self._events += [Event(view.time_s, "color-learned", color) for color in new]

    def _miss(self, lesson: Lesson, view: View) -> None:
        self._missed.append(lesson)
        self._ahead = []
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
        self.samples.forget(COLORS.index(color))
        self._audit.forget(color)
        self._rechecks[color] = 0
        if color in self._announced:
            self._announced.remove(color)
            self._events.append(Event(view.time_s, "color-dropped", color))
            self._is_closing = False

    def _refit(self) -> None:
        self.palette = self.samples.palette()
