"""The field, the room and the robots assembled, and the free places among them."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from chromagym.arrays import Floats
from chromagym.checks import InputError
from chromagym.envs.settings import SoccerSettings
from chromagym.world import field, robot, room
from chromagym.world.scene import Pose, on_ground

Spot: TypeAlias = tuple[float, float]

BALL = 0
"""The ball's index among the bodies."""
ROBOT_CLEARANCE_M = 0.3

_ROBOT_RADIUS_M = 0.17
_TRIES = 2000


def ball_transform(x: float, y: float) -> Floats:
    return on_ground(Pose(x, y), field.BALL_RADIUS_M)


class Pitch:
    """The bodies of a soccer env, besides its own robot."""

    def __init__(self, settings: SoccerSettings) -> None:
        self.targets = field.layout(settings.layout)
        standing = [
            (robot.standing_robot(f"robot {index}", uniform), pose)
            for index, (uniform, pose) in enumerate(settings.stations)
        ]
        fixed = [(target.body, target.pose) for target in self.targets] + standing
        self._clutter = settings.clutter
        self.bodies = (
            field.BALL,
            field.CARPET,
            room.ROOM,
            *(body for body, _ in fixed),
            *room.clutter(self._clutter),
        )
        poses = [Pose(0, 0)] * 2 + [pose for _, pose in fixed] + [Pose(0, 0)] * self._clutter
        self._places = np.array([ball_transform(0, 0), *map(on_ground, poses)])
        self._obstacles = [(body.name, (pose.x, pose.y), _ROBOT_RADIUS_M) for body, pose in standing]
        for target in self.targets:
            self._obstacles += [(target.body.name, (x, y), radius_m) for x, y, radius_m in _discs(target)]

    def placements(self, ball: Spot, rng: np.random.Generator) -> Floats:
        """A transform for each body, with the clutter scattered afresh."""
        places = self._places.copy()
        places[BALL, :2, 3] = ball
        entries = [
            (math.cos(theta), -math.sin(theta), 0.0, x, math.sin(theta), math.cos(theta), 0.0, y)
            for x, y, theta in room.scatter(self._clutter, rng)
        ]
        places[len(places) - self._clutter :, :2] = np.array(entries).reshape(-1, 2, 4)
        return places

    def obstacle_near(self, x: float, y: float, clearance_m: float) -> str | None:
        """The name of a target or a standing robot that comes within `clearance_m` of a place."""
        for name, center, radius_m in self._obstacles:
            if math.dist(center, (x, y)) < radius_m + clearance_m:
                return name
        return None

    def free_place(
        self,
        half_m: tuple[float, float],
        rng: np.random.Generator,
        suits: Callable[[float, float], bool] = lambda _x, _y: True,
    ) -> Spot:
        """A uniform draw from the places in a centred rectangle that suit, and have room for a robot."""
        for _ in range(_TRIES):
            x, y = half_m[0] * rng.uniform(-1, 1), half_m[1] * rng.uniform(-1, 1)
            if suits(x, y) and not self.obstacle_near(x, y, ROBOT_CLEARANCE_M):
                return x, y
        raise InputError("robots: they leave no free place for the start or the ball; move them, or set both")

    def free_pose(
        self, half_m: tuple[float, float], rng: np.random.Generator, away_from: Spot | None
    ) -> Pose:
        """A free place that is clear of the ball at `away_from`, and any heading."""

        def is_clear(x: float, y: float) -> bool:
            return away_from is None or math.dist(away_from, (x, y)) > ROBOT_CLEARANCE_M

        return Pose(*self.free_place(half_m, rng, is_clear), rng.uniform(-math.pi, math.pi))

    def check_free(self, start: Pose | None, ball: Spot | None) -> None:
        """Refuse a start or a ball that lies inside something."""
        half_width_m = 0.09
        for key, place, radius_m in (("start", start, half_width_m), ("ball", ball, field.BALL_RADIUS_M)):
            if place and (name := self.obstacle_near(place[0], place[1], radius_m)):
                raise InputError(f"{key}: {place[:2]} is inside {name}")
        if start and ball and math.dist(start[:2], ball) < half_width_m + field.BALL_RADIUS_M:
            raise InputError(f"ball: {ball} is under the robot, which starts at {start[:2]}")


def _discs(target: field.Target) -> list[tuple[float, float, float]]:
    """Discs (x, y, radius) that outline a beacon, or a goal's walls."""
    x, y, theta = target.pose
    if not target.is_goal:
        return [(x, y, field.BEACON_RADIUS_M)]
    depth, half = field.GOAL_DEPTH_M, field.GOAL_WIDTH_M / 2
    walls = [(-depth, left) for left in np.linspace(-half, half, 11).tolist()]
    walls += [
        (-back, left) for back in np.linspace(0, depth, 4, endpoint=False).tolist() for left in (-half, half)
    ]
    cos, sin = math.cos(theta), math.sin(theta)
    return [(x + ahead * cos - left * sin, y + ahead * sin + left * cos, 0.02) for ahead, left in walls]
