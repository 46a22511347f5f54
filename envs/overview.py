"""A spectator's view that keeps the robot and the ball in the picture."""

import math

import numpy as np

from chromagym.arrays import Floats
from chromagym.sim.camera import CameraSettings
from chromagym.validation import refusing
from chromagym.world import room
from chromagym.world.scene import Pose, transform

_FOV_DEG = 60
_DOWNWARD_RAD = math.radians(27)
_WALL_CLEARANCE_M = 0.75  # Keeps it in front of the clutter.


@refusing("overview")
def settings(robots_camera: CameraSettings, width: int, height: int) -> CameraSettings:
    """A flawless camera with the robot's exposure and white balance, so that changes of light show."""
    return CameraSettings(
        width=width,
        height=height,
        fov_deg=_FOV_DEG,
        noise=0,
        vignetting=0,
        rolling_shutter=False,
        **robots_camera.model_dump(include={"white_balance", "shutter", "gain"}),
    )


def viewpoint(robot: Pose, ball: tuple[float, float]) -> Floats:
    """The camera's transform, on the −y side. It depends on the present alone: rendering has no state."""
    x, y = (robot.x + ball[0]) / 2, (robot.y + ball[1]) / 2
    distance_m = 1.1 + 0.9 * math.dist(robot[:2], ball)
    reach = np.subtract(room.HALF_M, _WALL_CLEARANCE_M)
    eye_x, eye_y = np.clip((x, y - distance_m * math.cos(_DOWNWARD_RAD)), -reach, reach).tolist()
    back_m, heading = Pose(eye_x, eye_y).relative(x, y + 0.05)
    up_m = min(math.sqrt(max(distance_m**2 - back_m**2, 0.1)), room.HEIGHT_M - 0.1)
    return transform((eye_x, eye_y, up_m), (0, math.atan2(up_m - 0.1, back_m), heading))
