"""AiboGoToPose-v0: walk to ten poses in turn (the paper's Table 1).

The observation's `goal` shows each pose for 20 s. It is scored by the true error when its time is up, so that
arriving reveals nothing. Success is a mean error within 0.2 m and 15°.
"""

import math
from typing import Annotated, Any

import numpy as np
import pydantic
from gymnasium import spaces

from chromagym.envs.pitch import ROBOT_CLEARANCE_M, Spot
from chromagym.envs.settings import SoccerSettings
from chromagym.envs.soccer import POSE_SPACE_HIGH, Observation, SoccerEnv, Terms
from chromagym.sim.camera import WHOLE
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.scene import Pose, wrap

GOAL_S = 20
CLOSE_M, CLOSE_RAD = 0.2, math.radians(15)

_GOAL_HALF_M = (2.1, 1.3)
_BALL_HALF_M = (2.6, 1.75)


class GoToPoseSettings(SoccerSettings):
    goals: Annotated[int, pydantic.Field(ge=1, le=1000), WHOLE] = 10


class AiboGoToPose(SoccerEnv):
    """Rewards: `position` (1 − metres off) and `heading` (− half turns off) at each goal's end; `fall`."""

    Settings = GoToPoseSettings
    settings: GoToPoseSettings
    task = "go-to-pose"

    @property
    def default_time_limit_s(self) -> float:
        return self.settings.goals * GOAL_S

    def _senses(self) -> dict[str, spaces.Space[Any]]:
        return super()._senses() | {"goal": spaces.Box(-POSE_SPACE_HIGH, POSE_SPACE_HIGH)}

    def _begin(self, start: Pose | None, ball: Spot | None, rng: np.random.Generator) -> tuple[Pose, Spot]:
        def is_aside(x: float, y: float) -> bool:
            is_clear = start is None or math.dist(start[:2], (x, y)) > ROBOT_CLEARANCE_M
            return is_clear and (abs(x) > 2.4 or abs(y) > 1.6)

        ball = ball or self._pitch.free_place(_BALL_HALF_M, rng, is_aside)
        self._goals = [self._pitch.free_pose(_GOAL_HALF_M, rng, ball) for _ in range(self.settings.goals)]
        self._errors: list[tuple[float, float, float]] = []
        return start or self._pitch.free_pose(_GOAL_HALF_M, rng, away_from=ball), ball

    @property
    def _goal(self) -> Pose:
        return self._goals[min(len(self._errors), len(self._goals) - 1)]

    def _score(self, is_seen: bool) -> tuple[Terms, bool | None]:  # noqa: ARG002
        terms = {"position": 0.0, "heading": 0.0}
        due = self._kick_off + (len(self._errors) + 1) * GOAL_S * FRAME_RATE_HZ
        if self._frame == due and len(self._errors) < len(self._goals):
            pose, goal = self._mechanics.pose, self._goal
            x_m, y_m, heading_rad = (
                abs(pose.x - goal.x),
                abs(pose.y - goal.y),
                abs(wrap(pose.theta - goal.theta)),
            )
            self._errors.append((x_m, y_m, heading_rad))
            terms = {"position": 1 - math.hypot(x_m, y_m), "heading": -heading_rad / math.pi}
        if len(self._errors) < len(self._goals):
            return terms, None
        east_m, north_m, turned_rad = np.transpose(self._errors)
        return terms, bool(np.hypot(east_m, north_m).mean() <= CLOSE_M and turned_rad.mean() <= CLOSE_RAD)

    def _observe(self) -> Observation:
        return super()._observe() | {"goal": np.array(self._goal, np.float32)}

    def _progress(self) -> dict[str, Any]:
        return {"goal_errors": tuple(self._errors)}
