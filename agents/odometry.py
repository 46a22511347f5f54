"""The baseline for localisation: no camera at all."""

import numpy as np

from chromagym.agents import motion
from chromagym.agents.base import Observation, Policy
from chromagym.arrays import Singles
from chromagym.checks import InputError
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.scene import Pose


class OdometryAgent(Policy):
    """Walks to the goals of AiboGoToPose-v0 by dead reckoning alone."""

    def __init__(self, briefing: SoccerBriefing) -> None:
        if briefing.task != "go-to-pose" or briefing.locomotion == "joints":
            raise InputError("The odometry agent needs AiboGoToPose-v0, with locomotion='walk' or 'glide'")
        super().__init__(briefing.observation_space)
        self._briefing = briefing

    def reset(self, seed: int | None = None) -> None:
        """It remembers nothing."""

    def act(self, observation: Observation) -> Singles:
        self._check(observation)
        pose, goal = (Pose(*observation[key].tolist()) for key in ("odometry", "goal"))
        if motion.is_at(pose, goal, 0.015, 0.015):
            return np.zeros(6, np.float32)
        body = motion.walk_to(pose, goal, motion.obstacles(self._briefing), self._briefing.step_s)
        return np.array(body + motion.STAND, np.float32)
