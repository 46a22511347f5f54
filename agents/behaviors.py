"""What a robot that knows its colours does in each task."""

import math
from typing import Protocol

from chromagym.agents import motion
from chromagym.agents.base import Observation
from chromagym.agents.motion import STAND, Action
from chromagym.agents.senses import Place, View
from chromagym.agents.viewpoints import Visit, colors_on_show, nearest_lesson
from chromagym.world import field, robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.scene import Pose, wrap

_SEARCH_TURNS_RAD_S = (robot.TOP_SPEEDS[2], 1.5)  # The slower turn blurs less.
_SEARCH_SPOTS = [(x, y) for x in (0.0, 0.9, -0.9, 1.8, -1.8) for y in (0.0, 0.9, -0.9)]
_STOP_SHORT_M = 0.24


class Behavior(Protocol):
    def act(self, view: View, observation: Observation) -> Action: ...


class Search:
    """Turn on the spot, fast and then slowly; then try from somewhere else."""

    def __init__(self, briefing: SoccerBriefing, leftward: bool = True) -> None:
        self._briefing, self._side = briefing, 1 if leftward else -1
        self._heading_rad: float | None = None
        self._turned_rad = self._pan_rad = 0.0
        self._tried: list[Place] = []
        self._next: Place | None = None

    def act(self, view: View) -> Action:
        heading_rad, step_s = view.odometry.theta, self._briefing.step_s
        if self._heading_rad is not None:
            self._turned_rad += abs(wrap(heading_rad - self._heading_rad))
        self._heading_rad = heading_rad
        lap = int(self._turned_rad / math.tau)
        if lap < len(_SEARCH_TURNS_RAD_S):
            # Each frame must overlap the last, however long a step is.
            rate_rad_s = min(
                _SEARCH_TURNS_RAD_S[lap], 0.4 * self._briefing.camera.horizontal_fov_rad / step_s
            )
            self._pan_rad = min(self._pan_rad + 0.4 * rate_rad_s * step_s, 0.8)
            head = motion.look(self._side * self._pan_rad, -0.25 if lap else -0.15)
            return motion.turn(self._side * rate_rad_s) + head
        avoid = motion.obstacles(self._briefing)
        if self._next is None:
            self._tried.append(view.pose[:2])
            free = [at for at in _SEARCH_SPOTS if all(math.dist(at, (x, y)) > r for x, y, r in avoid)]
            self._next = min(free, key=lambda at: self._cost_m(at, view.pose), default=_SEARCH_SPOTS[0])
        range_m, bearing_rad = view.pose.relative(*self._next)
        if range_m < 0.2:
            self._next, self._turned_rad = None, math.tau * (len(_SEARCH_TURNS_RAD_S) - 1)
        way_rad = motion.clear_bearing(view.pose, range_m, bearing_rad, avoid)
        return motion.walk(way_rad, step_s) + motion.look_around(view.time_s)

    def _cost_m(self, place: Place, pose: Pose) -> float:
        """Near to here, but far from wherever it has looked already."""
        return math.dist(place, pose[:2]) + sum(
            8 * math.exp(-3 * math.dist(place, old) ** 2) for old in self._tried
        )


class FindBall:
    """Search until the ball is seen, then walk up to it with the head on it."""

    def __init__(self, briefing: SoccerBriefing) -> None:
        self._briefing = briefing
        self._search: Search | None = None

    def act(self, view: View, observation: Observation) -> Action:  # noqa: ARG002
        range_m, bearing_rad = view.pose.relative(*view.ball) if view.ball else (0.0, 0.0)
        if view.ball is None or not view.sees_ball:
            self._search = self._search or Search(self._briefing, leftward=bearing_rad >= 0)
            return self._search.act(view)
        self._search, step_s = None, self._briefing.step_s
        if range_m > _STOP_SHORT_M + 0.06:
            bearing_rad = motion.clear_bearing(
                view.pose, range_m, bearing_rad, motion.obstacles(self._briefing)
            )
        speed_m_s = min(max(range_m - _STOP_SHORT_M, 0) / max(step_s, 0.2), robot.TOP_SPEEDS[0])
        head = motion.look(*motion.direction_to(view, (*view.ball, field.BALL_RADIUS_M)))
        return motion.walk(bearing_rad, step_s, speed_m_s) + head


class GoToPose:
    """Walk to the observation's goal, looking around for landmarks all the while."""

    def __init__(self, briefing: SoccerBriefing) -> None:
        self._briefing = briefing

    def act(self, view: View, observation: Observation) -> Action:
        goal = Pose(*observation["goal"].tolist())
        avoid = motion.obstacles(self._briefing, view.recent_ball)
        has_arrived = motion.is_at(view.pose, goal, 0.015, 0.015)
        body = STAND if has_arrived else motion.walk_to(view.pose, goal, avoid, self._briefing.step_s)
        return body + motion.look_around(view.time_s)


class Tour:
    """Go and look at each colour without learning from it, then stand still."""

    def __init__(self, briefing: SoccerBriefing) -> None:
        self._briefing = briefing
        self._to_see = colors_on_show(briefing)
        self._visit: Visit | None = None

    def skip(self) -> None:
        self._to_see, self._visit = [], None

    def act(self, view: View, observation: Observation) -> Action:  # noqa: ARG002
        if self._visit is None or self._visit.is_over:
            lesson = nearest_lesson(self._briefing, view.pose, self._to_see, self._briefing.ball, ())
            if lesson is None:
                return STAND + STAND
            self._to_see.remove(lesson.color)
            self._visit = Visit(self._briefing, lesson, self._briefing.ball)
        return self._visit.act(view)
