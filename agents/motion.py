"""Walking to places around obstacles, and pointing the head."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from chromagym.agents.localization import spot
from chromagym.agents.senses import Place, View
from chromagym.world import robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.scene import Point, Pose, wrap

Triple: TypeAlias = tuple[float, float, float]
"""Half an action: the body's three entries, or the head's."""
Action: TypeAlias = tuple[float, ...]

STAND: Triple = (0.0, 0.0, 0.0)
SCAN_PITCH_RAD = -0.1
"""Shows the carpet from 0.5 m on, and whole beacons from 1 m on."""
BALL_BERTH_M, ROBOT_BERTH_M = 0.35, 0.48

_TURN_GAIN, _WALK_GAIN = 4.0, 2.5  # Speed for each radian or metre still to go.
_SIDESTEP_WITHIN_M = 0.3
_LOOK_AHEAD_M = 1.2
_LOWEST_NOD_RAD = float(robot.JOINT_LIMITS[2, 0])


class Obstacle(NamedTuple):
    """A disc that the body's centre stays out of."""

    x: float
    y: float
    radius_m: float


def obstacles(briefing: SoccerBriefing, ball: Place | None = None) -> list[Obstacle]:
    """The standing robots, and the ball if it is given."""
    robots = [Obstacle(pose.x, pose.y, ROBOT_BERTH_M) for _, pose in briefing.robots]
    return [*robots, Obstacle(*ball, BALL_BERTH_M)] if ball else robots


def clear_bearing(pose: Pose, range_m: float, bearing_rad: float, avoid: Sequence[Obstacle]) -> float:
    """The bearing nearest to a goal's that passes every obstacle on the way."""
    goal = spot(pose, range_m, bearing_rad)
    blocked = []
    for x, y, radius_m in avoid:
        away_m, toward_rad = pose.relative(x, y)
        radius_m = min(radius_m, 0.9 * math.dist(goal, (x, y)))  # A goal beside an obstacle stays in reach.
        if away_m**2 - radius_m**2 < min(range_m, _LOOK_AHEAD_M) ** 2:
            # From inside the disc, only ways that lead out of it are open.
            half_rad = math.asin(radius_m / away_m) if away_m > radius_m else math.pi / 2 + radius_m - away_m
            blocked.append((toward_rad, half_rad))
    tangents = [wrap(toward + side * (half + 1e-3)) for toward, half in blocked for side in (1, -1)]
    ways = [
        way for way in (bearing_rad, *tangents) if all(abs(wrap(way - at)) > half for at, half in blocked)
    ]
    # Preferring straight on keeps it from dithering between the two sides.
    return min(ways, key=lambda way: abs(wrap(way - bearing_rad)) + 0.5 * abs(way), default=bearing_rad)


def turn(rate_rad_s: float) -> Triple:
    return robot.body_action(0, 0, rate_rad_s)


def walk(bearing_rad: float, step_s: float, speed_m_s: float = robot.TOP_SPEEDS[0]) -> Triple:
    """Turn to a bearing, and walk as soon as it lies ahead."""
    speed_m_s *= max(math.cos(min(1.3 * abs(bearing_rad), math.pi)), 0.0)
    return robot.body_action(
        speed_m_s, speed_m_s * math.sin(bearing_rad), _gain(_TURN_GAIN, step_s) * bearing_rad
    )


def walk_to(pose: Pose, goal: Pose, avoid: Sequence[Obstacle], step_s: float) -> Triple:
    """Head for a pose, and take the last steps sideways while turning to its heading."""
    range_m, bearing_rad = pose.relative(goal.x, goal.y)
    bearing_rad = clear_bearing(pose, range_m, bearing_rad, avoid)
    if range_m > _SIDESTEP_WITHIN_M:
        return walk(bearing_rad, step_s)
    speed_m_s = min(_gain(_WALK_GAIN, step_s) * range_m, robot.TOP_SPEEDS[1])
    turn_rad_s = _gain(_TURN_GAIN, step_s) * wrap(goal.theta - pose.theta)
    return robot.body_action(speed_m_s * math.cos(bearing_rad), speed_m_s * math.sin(bearing_rad), turn_rad_s)


def is_at(pose: Pose, goal: Pose, within_m: float, within_rad: float) -> bool:
    return math.dist(pose[:2], goal[:2]) < within_m and abs(wrap(goal.theta - pose.theta)) < within_rad


def _gain(per_s: float, step_s: float) -> float:
    """Lowered where steps are so long that it would overshoot."""
    return min(per_s, 0.5 / step_s)


def look(pan_rad: float, pitch_rad: float) -> Triple:
    """The neck bends only when nodding is not enough, since it rolls the picture of a panned head."""
    nod_rad = max(pitch_rad, _LOWEST_NOD_RAD)
    return robot.head_action(pitch_rad - nod_rad, pan_rad, nod_rad)


def direction_to(view: View, point: Point) -> tuple[float, float]:
    """The pan and pitch that centre a point on the field."""
    range_m, bearing_rad = view.pose.relative(point[0], point[1])
    x, y, z = view.frame.camera[:, 3].tolist()
    ahead, left = range_m * math.cos(bearing_rad) - x, range_m * math.sin(bearing_rad) - y
    return math.atan2(left, ahead), math.atan2(point[2] - z, math.hypot(ahead, left))


def look_around(time_s: float) -> Triple:
    """Sweep the head from side to side, to find landmarks."""
    return look(1.3 * math.sin(1.2 * time_s), SCAN_PITCH_RAD)
