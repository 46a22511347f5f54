"""AiboFindBall-v0: find the ball and walk to it (the paper's Table 3).

The robot starts near the centre, facing anywhere. The ball lies 1 to 2.5 m away. Success is to come within
0.3 m of it, facing it to 30°, in 30 s. With `rounds`, the ball then reappears elsewhere, that many times.
"""

import math
from typing import Annotated, Any

import numpy as np
import pydantic

from chromagym.envs.pitch import BALL, Spot, ball_transform
from chromagym.envs.settings import SoccerSettings
from chromagym.envs.soccer import SoccerEnv, Terms
from chromagym.sim.camera import WHOLE
from chromagym.sim.units import quantity
from chromagym.world import field
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.scene import Pose

REACH_M, FACING_RAD = 0.3, math.radians(30)
BALL_RANGE_M = (1.0, 2.5)

_START_HALF_M = (0.25, 0.25)
_REACH_REWARD = 10.0
_COST_PER_S = 0.1
_Range = Annotated[float, quantity(0.4, 2.8, {"m": 1})]


class FindBallSettings(SoccerSettings):
    rounds: Annotated[int, pydantic.Field(ge=1), WHOLE] = 1
    ball_range_m: tuple[_Range, _Range] = BALL_RANGE_M
    """The least and the greatest distance at which the ball appears."""

    @pydantic.field_validator("ball_range_m")
    @classmethod
    def _is_a_range(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if limits[1] - limits[0] < 0.2 - 1e-9:
            raise ValueError(f"must be [low, high], at least 0.2 m apart, not {list(limits)}")
        return limits


class AiboFindBall(SoccerEnv):
    """Rewards: `approach` (metres gained), `face` (half turns towards the ball), `reach`, `time`, `fall`."""

    Settings = FindBallSettings
    settings: FindBallSettings
    task = "find-ball"
    default_time_limit_s = 30.0
    alert_m = REACH_M + 1e-6

    def _begin(self, start: Pose | None, ball: Spot | None, rng: np.random.Generator) -> tuple[Pose, Spot]:
        start = start or self._pitch.free_pose(_START_HALF_M, rng, away_from=ball)
        self._rng, self._reached = rng, 0
        ball = ball or self._hide_ball(start)
        self._sighting = start.relative(*ball)
        return start, ball

    def _hide_ball(self, robot: Pose) -> Spot:
        nearest, farthest = self.settings.ball_range_m
        return self._pitch.free_place(
            field.LINES_HALF_M, self._rng, lambda x, y: nearest <= math.dist(robot[:2], (x, y)) <= farthest
        )

    def _score(self, is_seen: bool) -> tuple[Terms, bool | None]:
        pose, (range_before_m, bearing_before_rad) = self._mechanics.pose, self._sighting
        range_m, bearing_rad = self._sighting = pose.relative(*self._ball)
        rounds = self.settings.rounds
        has_reached = range_m <= REACH_M and abs(bearing_rad) <= FACING_RAD and self._reached < rounds
        self._reached += has_reached
        if has_reached and self._reached < rounds:
            ball = self._hide_ball(pose)
            self._mechanics.move(BALL, ball_transform(*ball))
            self._sighting = pose.relative(*ball)
            if is_seen:
                self._capture()
        terms = {
            "approach": range_before_m - range_m,
            "face": (abs(bearing_before_rad) - abs(bearing_rad)) / math.pi,
            "reach": _REACH_REWARD * has_reached,
            "time": -_COST_PER_S * self._frames_to_score / FRAME_RATE_HZ,
        }
        return terms, True if self._reached == rounds else None

    def _progress(self) -> dict[str, Any]:
        return {"reached": self._reached}
