"""Where to go to learn the next colour, and getting there."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chromagym.agents import motion
from chromagym.agents.localization import spot
from chromagym.agents.motion import STAND, Action, Obstacle
from chromagym.agents.senses import Place, View
from chromagym.world import field, robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Body, Pose, wrap

SWEEP_S = 2.4

_SETTLE_S, _STILL_S = 0.3, 1.2
_GIVE_UP_S = 35.0
_DIRECTIONS = 16


class Sight(NamedTuple):
    """A known object, and how to look at it."""

    body: Body
    pose: Pose
    colors: tuple[str, ...]
    height_m: float
    """Of the middle of its colours."""
    distance_m: float
    """From where it looks large, yet leaves room to sweep the head."""
    radius_m: float = 0.2
    """Of a circle about its origin that holds it."""
    within_rad: float = math.pi
    """How far off its own heading its colours show well."""


class Lesson(NamedTuple):
    """Learn `color` from `sight`, standing at `viewpoint`."""

    color: str
    sight: Sight
    viewpoint: Pose


def sights(briefing: SoccerBriefing, ball: Place | None) -> list[Sight]:
    """The targets, the standing robots, and the ball if its place is given."""
    bands_m = field.BEACON_BASE_M + field.BEACON_BAND_M
    found = [
        Sight(target.body, target.pose, target.colors, field.GOAL_HEIGHT_M / 2, 1.6, 0.55, 0.45)
        if target.is_goal
        else Sight(target.body, target.pose, target.colors, bands_m, 0.9)
        for target in briefing.targets
    ]
    for index, (color, pose) in enumerate(briefing.robots):
        found.append(Sight(robot.standing_robot(f"robot-{index}", color), pose, (color,), 0.1, 0.85))
    if ball:
        found.append(Sight(field.BALL, Pose(*ball), ("orange",), field.BALL_RADIUS_M, 0.6))
    return found


def colors_on_show(briefing: SoccerBriefing) -> list[str]:
    """The colours of the objects that the briefing places."""
    shown = {color for sight in sights(briefing, briefing.ball) for color in sight.colors}
    return [color for color in COLORS if color in shown]


def teaches(sight: Sight, color: str) -> bool:
    """Whether the colour is learned from that object. Yellow and blue come only from the goals."""
    return color in sight.colors and (color == "pink" or len(sight.colors) == 1)


def nearest_lesson(
    briefing: SoccerBriefing, pose: Pose, wanted: Sequence[str], ball: Place | None, missed: Sequence[Lesson]
) -> Lesson | None:
    """The nearest viewpoint of a `wanted` colour, away from those `missed`; None if there is none."""
    avoid = motion.obstacles(briefing, ball)
    lessons = [
        Lesson(color, sight, viewpoint)
        for sight in sights(briefing, ball)
        for color in sight.colors
        if color in wanted and teaches(sight, color)
        for viewpoint in viewpoints(sight)
    ]

    def cost_m(lesson: Lesson) -> float:
        place = lesson.viewpoint[:2]
        misses = sum(
            1 + 3 * (math.dist(place, miss.viewpoint[:2]) < 0.3)
            for miss in missed
            if miss.sight.pose == lesson.sight.pose
        )
        off_range_m = abs(math.dist(place, lesson.sight.pose[:2]) - lesson.sight.distance_m)
        blocked = obstructions(lesson.sight, lesson.viewpoint, avoid)
        return math.dist(pose[:2], place) + 3 * off_range_m + misses + 8 * blocked

    return min(lessons, key=cost_m, default=None)


def viewpoints(sight: Sight) -> Iterator[Pose]:
    """Poses inside the lines that face the sight."""
    for index, scale in itertools.product(range(_DIRECTIONS), (1, 0.8, 1.25)):
        around_rad = wrap(index * math.tau / _DIRECTIONS)
        x, y = spot(sight.pose, scale * sight.distance_m, around_rad)
        if (
            abs(around_rad) <= sight.within_rad
            and abs(x) < field.LINES_HALF_M[0] - 0.2
            and abs(y) < field.LINES_HALF_M[1] - 0.2
        ):
            yield Pose(x, y, wrap(sight.pose.theta + around_rad + math.pi))


def obstructions(sight: Sight, viewpoint: Pose, avoid: Sequence[Obstacle]) -> int:
    """How many obstacles stand on the viewpoint or in its line of sight."""
    count = 0
    away_m, toward_rad = viewpoint.relative(*sight.pose[:2])
    for x, y, radius_m in avoid:
        if (x, y) != sight.pose[:2]:
            range_m, bearing_rad = viewpoint.relative(x, y)
            bearing_rad -= toward_rad
            is_between = 0 < range_m * math.cos(bearing_rad) < away_m + 0.1
            count += range_m < radius_m + 0.05 or (
                is_between and range_m * abs(math.sin(bearing_rad)) < 0.8 * radius_m
            )
    return count


class Visit:
    """Walk to a lesson's viewpoint, move the head so that the sight circles the image, then hold it still."""

    def __init__(
        self, briefing: SoccerBriefing, lesson: Lesson, ball: Place | None, sweep_s: float = SWEEP_S
    ) -> None:
        self.lesson, self._sweep_s = lesson, sweep_s
        self._briefing, self._ball = briefing, ball
        self._walked_s = self._stood_s = 0.0
        self._aim = (0.0, 0.0)
        self.found_at: Place | None = None
        """Where the sight turned out to be, if the caller finds out."""

    @property
    def is_looking(self) -> bool:
        return _SETTLE_S < self._stood_s <= _SETTLE_S + self._sweep_s

    @property
    def is_still(self) -> bool:
        return self._stood_s > _SETTLE_S + self._sweep_s

    @property
    def is_over(self) -> bool:
        return self._stood_s > _SETTLE_S + self._sweep_s + _STILL_S

    def act(self, view: View) -> Action:
        _, sight, viewpoint = self.lesson
        camera, step_s = self._briefing.camera, self._briefing.step_s
        if not (
            self._stood_s or self._walked_s > _GIVE_UP_S or motion.is_at(view.pose, viewpoint, 0.12, 0.25)
        ):
            self._walked_s += step_s
            avoid = motion.obstacles(self._briefing, view.recent_ball or self._ball)
            return motion.walk_to(view.pose, viewpoint, avoid, step_s) + motion.look_around(view.time_s)
        self._stood_s += step_s
        swept = max(self._stood_s - _SETTLE_S, 0) / self._sweep_s
        if swept > 1:  # The aim is held, or the pose's jitter would shake the picture.
            return STAND + motion.look(*self._aim)
        self._aim = motion.direction_to(view, (*(self.found_at or sight.pose[:2]), sight.height_m))
        swing_rad = 0.33 * camera.horizontal_fov_rad * math.sqrt(swept)
        pan_rad = swing_rad * math.sin(math.tau * swept)
        pitch_rad = swing_rad * math.cos(math.tau * swept) * min(camera.height / camera.width, 1)
        return STAND + motion.look(self._aim[0] + pan_rad, self._aim[1] + pitch_rad)
