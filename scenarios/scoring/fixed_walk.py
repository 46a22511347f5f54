"""A function from image to labels as an agent, and the walk on which it is scored."""

import math
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from chromagym.agents.base import Observation, Percept
from chromagym.arrays import Bytes, Singles
from chromagym.scenarios.episode import checked_labels
from chromagym.world import field, robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.scene import Pose

RADIUS_M = 0.5
_FROM_BEACON_M, _ROOM_M = 0.9, 0.35
_SIDESTEP_M_S = 0.16
_GAIN_PER_S = 1.5
_PAN_RAD, _PAN_PERIOD_S = 0.35, 5.0


class Segmenter:
    """Shows what a function makes of each image, and stands still."""

    def __init__(self, name: str, segment: Callable[[Bytes], Any], briefing: SoccerBriefing) -> None:
        briefing.check_has_image(repr(name))
        self._what, self._segment = f"What {name!r} returns for an image", segment
        self._action_shape = briefing.action_space.shape

    def reset(self, seed: int | None = None) -> None:
        pass

    def act(self, observation: Observation) -> Singles:
        image = observation["image"]
        labels = checked_labels(self._segment(image.copy()), image, self._what)
        self.percept = Percept(labels, (), Pose(math.nan, math.nan, math.nan), ())
        return np.zeros(self._action_shape, np.float32)


class FixedWalk(gym.Wrapper[Any, Any, Any, Any]):
    """Circles the ball, facing it, while the field's landmarks pass behind. Actions are ignored.

    It steers by the true pose, so the views depend on the seed and never on the light.
    """

    def __init__(self, env_args: Mapping[str, Any]) -> None:
        keywords = {key: value for key, value in env_args.items() if key != "goals"}
        if keywords.get("locomotion") == "joints":
            del keywords["locomotion"]
        # So many rounds that only the time limit ends the walk.
        keywords.update(truth=True, rounds=10**9)
        super().__init__(gym.make("AiboFindBall-v0", **keywords))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        settings, places = self.get_wrapper_attr("settings"), {}
        if not (settings.start or settings.ball):
            heading = np.random.default_rng(seed).uniform(-math.pi, math.pi)
            x, y = _by_a_beacon(self.get_wrapper_attr("briefing"))
            start = x - RADIUS_M * math.cos(heading), y - RADIUS_M * math.sin(heading), heading
            places = {"start": start, "ball": (x, y)}
        observation, self._info = self.env.reset(seed=seed, options=places | (options or {}))
        return observation, self._info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:  # noqa: ARG002
        truth, step_s = self._info["truth"], self.get_wrapper_attr("briefing").step_s
        range_m, bearing_rad = Pose(*truth["pose"].tolist()).relative(*truth["ball"].tolist())
        gain = min(_GAIN_PER_S, 1 / step_s)
        left = _SIDESTEP_M_S if range_m < 2 * RADIUS_M else 0.0
        forward = gain * (range_m - RADIUS_M) * max(math.cos(bearing_rad), 0)
        body = robot.body_action(forward, left, gain * bearing_rad - left / RADIUS_M)
        neck, _, nod = robot.HEAD_REST
        pan = _PAN_RAD * math.sin(math.tau * self._info["time_s"] / _PAN_PERIOD_S)
        steered = np.array([*body, *robot.head_action(neck, pan, nod)], np.float32)
        observation, _, terminated, truncated, self._info = self.env.step(steered)
        return observation, 0.0, terminated, truncated, self._info


def _by_a_beacon(briefing: SoccerBriefing) -> tuple[float, float]:
    """A free place for the circle from which pink is more than a speck; failing that, the centre spot."""
    obstacles = [(target.pose, target.half_width_m) for target in briefing.targets if target.is_goal]
    obstacles += [(pose, 0.1) for _, pose in briefing.robots]
    for x, y, facing in (target.pose for target in briefing.targets if not target.is_goal):
        place = x + _FROM_BEACON_M * math.cos(facing), y + _FROM_BEACON_M * math.sin(facing)
        is_inside = all(
            abs(along) + RADIUS_M < half for along, half in zip(place, field.LINES_HALF_M, strict=True)
        )
        if is_inside and all(
            math.dist(place, pose[:2]) > RADIUS_M + _ROOM_M + size for pose, size in obstacles
        ):
            return place
    return 0.0, 0.0
