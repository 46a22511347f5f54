"""What the soccer envs share: the robot on its pitch, its senses, time, and the Gymnasium interface."""

import abc
import functools
import math
import time
from typing import Any, ClassVar, TypeAlias

import cv2
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from chromagym.arrays import Bytes, Floats
from chromagym.checks import InputError
from chromagym.envs import overview
from chromagym.envs.base import BaseEnv
from chromagym.envs.blobs import BlobFinder
from chromagym.envs.pitch import BALL, Pitch, Spot
from chromagym.envs.settings import EpisodeOptions, SoccerSettings
from chromagym.sim.camera import Camera
from chromagym.sim.lamps import Lamps
from chromagym.sim.mechanics import Mechanics
from chromagym.validation import parse
from chromagym.vision.images import as_rgb
from chromagym.world import robot
from chromagym.world.briefing import SoccerBriefing, Task
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.scene import Pose

Observation: TypeAlias = dict[str, NDArray[Any]]
Terms: TypeAlias = dict[str, float]

POSE_SPACE_HIGH = np.array([1e4, 1e4, math.pi], np.float32)
"""Odometry runs on while the robot pushes against a wall, so its bounds are far wider than the room."""

_FALL_PENALTY = 5.0
_VIEW_SIZE = (416, 320)
_STILL = np.zeros(3)
_NO_OPTIONS = EpisodeOptions()


class SoccerEnv(BaseEnv[SoccerSettings], abc.ABC):
    """A task fills in `_begin` and `_score`."""

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": FRAME_RATE_HZ}  # noqa: RUF012
    Settings: ClassVar[type[SoccerSettings]] = SoccerSettings
    task: ClassVar[Task]
    alert_m: ClassVar[float] = math.inf
    """While the robot is farther than this from a ball at rest, `_score` may get several frames at once.

    `_frames_to_score` says how many. They all belong to one step.
    """

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        settings = self.settings
        self.metadata = self.metadata | {"render_fps": FRAME_RATE_HZ / settings.frame_skip}
        self._pitch = Pitch(settings)
        build = functools.partial(
            Mechanics, self._pitch.bodies, settings.locomotion, drawable=settings.renderer == "pybullet"
        )
        self._mechanics = self._with_window(build)
        self._camera = Camera(self._mechanics.bodies, settings.camera)
        has_blobs = settings.observation == "blobs"
        self._blobs = BlobFinder(settings.camera, settings.color_map) if has_blobs else None
        self._spectator: Camera | None = None
        self._kick_off = round(settings.wait_s * FRAME_RATE_HZ)
        limit_s = settings.time_limit_s or self.default_time_limit_s
        self._last_frame = self._kick_off + math.ceil(limit_s * FRAME_RATE_HZ - 1e-6)
        self._head = np.zeros(len(robot.JOINT_NAMES) if settings.locomotion == "joints" else 6)
        self._head[slice(3) if settings.locomotion == "joints" else slice(3, 6)] = 1
        self._shown_s = 0.0
        joints = len(robot.JOINT_NAMES)
        self.action_space = spaces.Box(-1, 1, (joints if settings.locomotion == "joints" else 6,), np.float32)
        self.observation_space = senses = spaces.Dict(self._senses())
        self.briefing = SoccerBriefing(
            task=self.task,
            observation_space=senses,
            action_space=self.action_space,
            locomotion=settings.locomotion,
            step_s=settings.frame_skip / FRAME_RATE_HZ,
            camera=settings.camera.pinhole,
            color_space=settings.camera.color_space,
            targets=self._pitch.targets,
            robots=settings.stations,
            ball=self._known_ball(),
        )

    @property
    @abc.abstractmethod
    def default_time_limit_s(self) -> float: ...

    @abc.abstractmethod
    def _begin(self, start: Pose | None, ball: Spot | None, rng: np.random.Generator) -> tuple[Pose, Spot]:
        """Start the task's episode. Returns the robot's and the ball's places, drawing those not given."""

    @abc.abstractmethod
    def _score(self, is_seen: bool) -> tuple[Terms, bool | None]:
        """This frame's reward terms, and whether the task succeeded, once it has ended.

        With `is_seen`, the frame is the last of a step that is not cut short, and the camera has taken it.
        """

    def _progress(self) -> dict[str, Any]:
        """The task's own entries of `info`."""
        return {}

    def _known_ball(self) -> Spot | None:
        return None

    def _senses(self) -> dict[str, spaces.Space[Any]]:
        camera = self.settings.camera
        image = spaces.Box(0, 255, (camera.height, camera.width, 3), np.uint8)
        return {
            self.settings.observation: self._blobs.space if self._blobs else image,
            "joints": spaces.Box(-math.pi, math.pi, (len(robot.JOINT_NAMES),), np.float32),
            "tilt": spaces.Box(-math.tau, math.tau, (2,), np.float32),
            "odometry": spaces.Box(-POSE_SPACE_HIGH, POSE_SPACE_HIGH),
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._check_open()
        chosen = _NO_OPTIONS if options is None else parse(EpisodeOptions, options, "reset options")
        lighting = self.settings.light_for(chosen)
        super().reset(seed=seed)
        streams = self.np_random.integers(2**62, size=5).tolist()
        task_rng, room_rng, body_rng, light_rng = map(np.random.default_rng, streams[:4])
        given = chosen.start or self.settings.start
        self._is_running = False  # Until the places have passed their check.
        start, ball = self._begin(
            Pose(*given) if given else None, chosen.ball or self.settings.ball, task_rng
        )
        self._pitch.check_free(start, ball)
        self._mechanics.reset(self._pitch.placements(ball, room_rng), start, body_rng)
        camera, reflectances = self._vary(self.settings.camera, streams[4])
        self.lamps = Lamps(lighting, light_rng, reflectances)
        self._camera.reset(streams[4], camera)
        self._frame, self._is_running = 0, True
        self._capture()
        return self._observe(), self._info()

    def step(self, action: NDArray[Any]) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._check_can_step()
        command = self._checked(action)
        terms: Terms = {}
        body = self._mechanics
        full_end = self._frame + self.settings.frame_skip
        end = min(full_end, self._last_frame) if self._frame < self._last_frame else full_end
        while True:
            is_waiting = self._frame < self._kick_off
            most = (min(end, self._kick_off) if is_waiting else end) - self._frame
            self._frames_to_score = body.step(
                command * self._head if is_waiting else command, most, self.alert_m
            )
            self._frame += self._frames_to_score
            is_seen = self._frame == full_end
            if is_seen:
                self._capture()
            earned, success = self._score(is_seen)
            terms = {name: terms[name] + value for name, value in earned.items()} if terms else earned
            fallen = body.fallen
            terminated = fallen or success is not None
            if terminated or self._frame == end:
                break
        if not is_seen:
            self._capture()
        terms["fall"] = -_FALL_PENALTY if fallen else 0.0
        truncated = self._frame >= self._last_frame and not terminated
        info = self._info()
        info["reward_terms"] = terms
        if terminated or truncated:
            info["is_success"] = bool(success)
        if self.render_mode == "human":
            self._keep_real_time()
        return self._observe(), sum(terms.values()), terminated, truncated, info

    def render(self) -> Bytes | None:
        """With `render_mode="rgb_array"`, the overview and the robot's view side by side."""
        if self.render_mode != "rgb_array":
            return None
        (width, height), camera = _VIEW_SIZE, self.settings.camera
        spectators, image = self.overview(width, height), as_rgb(self._image, camera.color_space)
        size = (2 * max(round(camera.width * height / camera.height / 2), 1), height)
        method = cv2.INTER_AREA if camera.height > height else cv2.INTER_NEAREST
        return np.hstack([spectators, cv2.resize(image, size, interpolation=method)])

    def overview(self, width: int = _VIEW_SIZE[0], height: int = _VIEW_SIZE[1]) -> Bytes:
        """The robot and the ball as a spectator sees them, in RGB."""
        self._check_running()
        spectator = self._spectator
        if spectator is None or (spectator.settings.width, spectator.settings.height) != (width, height):
            settings = overview.settings(self.settings.camera, width, height)
            spectator = self._spectator = Camera(self._mechanics.bodies, settings)
        spectator.reset(0)
        place = overview.viewpoint(self._mechanics.pose, self._ball)
        return spectator.capture(self._mechanics.poses, place, _STILL, self.lamps, self._time_s)

    @property
    def image(self) -> Bytes:
        """The camera's latest frame, whatever the observation holds."""
        self._check_running()
        return self._image

    def close(self) -> None:
        super().close()
        self._mechanics.close()

    @property
    def _time_s(self) -> float:
        return self._frame / FRAME_RATE_HZ

    @property
    def _ball(self) -> Spot:
        poses = self._mechanics.poses
        return poses.item(BALL, 0, 3), poses.item(BALL, 1, 3)

    def _checked(self, action: Any) -> Floats:
        """The action as floats, clipped to the space."""
        try:
            command = np.asarray(action, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"action must be an array of numbers, not {action!r:.60}") from None
        if command.shape != self.action_space.shape:
            raise InputError(f"action has shape {command.shape}, not {self.action_space.shape}")
        values = command.tolist()
        if not all(map(math.isfinite, values)):
            raise InputError(f"action holds NaN or infinity: {values}")
        return np.ascontiguousarray(command) if max(map(abs, values)) <= 1 else command.clip(-1, 1)

    def _capture(self) -> None:
        body = self._mechanics
        look = body.look if self.settings.renderer == "pybullet" else None
        self._image = self._camera.capture(body.poses, *body.viewpoint, self.lamps, self._time_s, look)

    def _observe(self) -> Observation:
        body = self._mechanics
        if self._blobs:
            sight: NDArray[Any] = self._blobs(self._image)
        else:
            sight = self._image.copy() if self.render_mode else self._image
        return {
            self.settings.observation: sight,
            "joints": body.read("joints", np.float32),
            "tilt": body.read("tilt", np.float32),
            "odometry": body.read("odometry", np.float32),
        }

    def _info(self) -> dict[str, Any]:
        info = {"time_s": self._time_s, **self._progress()}
        if self.settings.truth:
            renderer = self._camera.renderer
            info["truth"] = {
                "labels": renderer.labels(),
                "depth": renderer.depth(),
                "pose": np.array(self._mechanics.pose),
                "ball": np.array(self._ball),
                **self._conditions(self._time_s),
            }
        return info

    def _keep_real_time(self) -> None:
        time.sleep(max(self._shown_s + self.briefing.step_s - time.monotonic(), 0))
        self._shown_s = time.monotonic()
