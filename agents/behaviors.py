"""What a robot that knows its colours does in each task."""

import math
from typing import Protocol

import numpy as np

from chromagym.agents import motion
from chromagym.agents.base import Observation
from chromagym.agents.motion import STAND, Action
from chromagym.agents.senses import View
from chromagym.agents.viewpoints import Visit, colors_on_show, nearest_lesson
from chromagym.world import field, robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.scene import Pose, wrap

_SEARCH_TURNS_RAD_S = (robot.TOP_SPEEDS[2], 1.2)  # The slower turn blurs less.
_SEARCH_SPOTS = ((1.3, 0.7), (-1.3, 0.7), (-1.3, -0.7), (1.3, -0.7), (0.0, 0.0))
_FORGET_AFTER_S = 1.0
_STOP_SHORT_M = 0.24


class Behavior(Protocol):
    def act(self, view: View, observation: Observation) -> Action: ...


class Search:
    """Turn on the spot, fast and then slowly; then try from somewhere else."""

    def __init__(self, briefing: SoccerBriefing, leftward: bool = True) -> None:
        self._briefing, self._side = briefing, 1 if leftward else -1
        self._heading_rad: float | None = None
        self._turned_rad = self._pan_rad = 0.0
        self._spots = [
            place
            for place in _SEARCH_SPOTS
            if all(math.dist(place, (x, y)) > radius for x, y, radius in motion.obstacles(briefing))
        ] or [_SEARCH_SPOTS[-1]]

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
        range_m, bearing_rad = view.pose.relative(*self._spots[0])
        if range_m < 0.3:
            self._spots.append(self._spots.pop(0))
            self._turned_rad = 0.0
        way_rad = motion.clear_bearing(view.pose, range_m, bearing_rad, motion.obstacles(self._briefing))
        return motion.walk(way_rad, step_s) + motion.look_around(view.time_s)


class BallMemory:
    """Where the ball was last seen, in odometry's frame, which never jumps."""

    def __init__(self) -> None:
        self.place: tuple[float, float] | None = None
        self.seen_s = -math.inf

    def update(self, view: View) -> None:
        if ball := view.ball:
            self.place, self.seen_s = motion.spot(view.odometry, ball.range_m, ball.bearing_rad), view.time_s

    def is_fresh(self, view: View) -> bool:
        return view.time_s - self.seen_s <= _FORGET_AFTER_S


class FindBall:
    """Search until the ball is seen, then walk up to it with the head on it."""

    def __init__(self, briefing: SoccerBriefing, ball: BallMemory) -> None:
        self._briefing, self._ball = briefing, ball
        self._search: Search | None = None

    def act(self, view: View, observation: Observation) -> Action:  # noqa: ARG002
        place = self._ball.place
        range_m, bearing_rad = view.odometry.relative(*place) if place else (0.0, 0.0)
        if place is None or not self._ball.is_fresh(view):
            self._search = self._search or Search(self._briefing, leftward=bearing_rad >= 0)
            return self._search.act(view)
        self._search = None
        way_rad = motion.clear_bearing(view.pose, range_m, bearing_rad, motion.obstacles(self._briefing))
        speed_m_s = min(
            max(range_m - _STOP_SHORT_M, 0) / max(self._briefing.step_s, 0.2), robot.TOP_SPEEDS[0]
        )
        pan_rad, pitch_rad = motion.direction_to(view, view.odometry, (*place, field.BALL_RADIUS_M))
        body = motion.walk(way_rad if range_m > 0.3 else bearing_rad, self._briefing.step_s, speed_m_s)
        return body + motion.look(pan_rad, pitch_rad)


class GoToPose:
    """Walk to the observation's goal, looking around for landmarks all the while."""

    def __init__(self, briefing: SoccerBriefing, ball: BallMemory) -> None:
        self._briefing, self._ball = briefing, ball

    def act(self, view: View, observation: Observation) -> Action:
        goal, place = Pose(*np.asarray(observation["goal"]).tolist()), self._ball.place
        ball = motion.spot(view.pose, *view.odometry.relative(*place)) if place else None
        body = motion.walk_to(view.pose, goal, motion.obstacles(self._briefing, ball), self._briefing.step_s)
        return (STAND if motion.is_at(view.pose, goal, 0.015, 0.015) else body) + motion.look_around(
            view.time_s
        )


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
