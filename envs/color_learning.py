"""AiboColorLearning-v0: gather enough steady pixels of every colour in 6 minutes (the paper's Table 1).

The robot starts anywhere, and the briefing tells where the ball is. A colour's pixels count in a frame
taken while the camera turns at under 20°/s and in which it fills 0.5% of the picture or more. A colour is
learned when they add up to 15% of a picture. Red and navy are needed when robots wear them.
"""

import math
from typing import Any

import numpy as np

from chromagym.checks import InputError
from chromagym.envs.pitch import Spot
from chromagym.envs.soccer import SoccerEnv, Terms
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

STEADY_RAD_S = math.radians(20)
LEAST_SHARE, ENOUGH_SHARE = 0.005, 0.15
BALL_SPOT = (0.6, 0.0)

_FIELD_COLORS = ("green", "white", "orange", "yellow", "blue", "pink")
_START_HALF_M = (2.4, 1.5)
_COST_PER_S = 0.01


class AiboColorLearning(SoccerEnv):
    """Rewards: `pixels` (1 for each colour, as its pixels come in), `time`, `fall`."""

    task = "color-learning"
    default_time_limit_s = 360.0
    alert_m = 0.0

    def _known_ball(self) -> Spot:
        if self.settings.ball:
            return self.settings.ball
        if self._pitch.obstacle_near(*BALL_SPOT, 0.3):
            return self._pitch.free_place(_START_HALF_M, np.random.default_rng(0))
        return BALL_SPOT

    def _begin(self, start: Pose | None, ball: Spot | None, rng: np.random.Generator) -> tuple[Pose, Spot]:
        spot = self._known_ball()
        if ball and ball != spot:
            raise InputError("ball: the briefing tells agents its place, so set it in gym.make, not in reset")
        uniforms = {uniform for uniform, _ in self.settings.stations}
        self._gathered = {color: 0.0 for color in COLORS if color in _FIELD_COLORS or color in uniforms}
        return start or self._pitch.free_pose(_START_HALF_M, rng, away_from=spot), spot

    def _score(self, is_seen: bool) -> tuple[Terms, bool | None]:
        before = sum(self._gathered.values())
        if is_seen and math.hypot(*self._mechanics.spin.tolist()) < STEADY_RAD_S:
            for color, share in zip(COLORS, self._camera.renderer.shares().tolist(), strict=True):
                if color in self._gathered and share >= LEAST_SHARE:
                    self._gathered[color] = min(self._gathered[color] + share / ENOUGH_SHARE, 1.0)
        cost = _COST_PER_S * self._frames_to_score / FRAME_RATE_HZ
        terms = {"pixels": sum(self._gathered.values()) - before, "time": -cost}
        return terms, True if min(self._gathered.values()) == 1 else None

    def _progress(self) -> dict[str, Any]:
        return {"learned": tuple(color for color, share in self._gathered.items() if share == 1)}
