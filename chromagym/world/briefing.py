"""What an agent is told before it starts: what the paper gives its robot."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from gymnasium import spaces

from chromagym.checks import InputError
from chromagym.world.camera import Pinhole
from chromagym.world.field import Target
from chromagym.world.scene import Pose

Task: TypeAlias = Literal["find-ball", "color-learning", "go-to-pose"]


@dataclass(frozen=True)
class SoccerBriefing:
    """The task, the spaces, the map and the camera. `world.field` and `world.robot` hold the dimensions."""

    task: Task
    observation_space: spaces.Dict
    action_space: spaces.Box
    locomotion: Literal["walk", "glide", "joints"]
    step_s: float
    """Simulated time between two observations."""
    camera: Pinhole
    color_space: Literal["rgb", "ycbcr"]
    targets: tuple[Target, ...]
    robots: tuple[tuple[str, Pose], ...]
    """Uniform colour and place of each robot that stands on the field."""
    ball: tuple[float, float] | None
    """Where the ball starts, in the one task that tells."""

    def check_has_image(self, who: str) -> None:
        """Refuse an env whose observation has no image."""
        if "image" not in self.observation_space.spaces:
            raise InputError(f'{who} needs the camera\'s image, which observation="blobs" leaves out')
