"""The robot's constants and its changing state as two records, which a kernel takes at little cost."""

import numpy as np

from chromagym.arrays import Records
from chromagym.world import robot
from chromagym.world.camera import FRAME_RATE_HZ

FRAME_S = 1 / FRAME_RATE_HZ
JOINTS = len(robot.JOINT_NAMES)
CYCLE = 12
"""Frames in which each paw takes one step."""
KNOTS = 11
"""The trot's response is tabulated at this many values of each of the three speeds."""
TERMS = 11
"""Rows of that table in use at once: eight knots around the pace, and one for each speed's change."""
OUTPUTS = 6
"""Its columns: the three speeds, roll, pitch, and the height of the lowest paw's underside."""
SWAY_MEMORY = 0.7
"""The share of an irregular roll, pitch or hop that is left a frame later."""

RIG = np.dtype(
    [
        ("limits", float, (JOINTS, 2)),
        ("speeds", float, JOINTS),
        ("stance", float, JOINTS),
        ("paws", float, robot.PAWS.shape),
        ("discs", float, (3, 5)),  # The outline from above, in rows like those of the paws.
        ("lens", float, 3),  # The camera in the head's frame.
        ("head", np.int64),
        ("top_speeds", float, 3),
        ("footing", float, (4, 3)),  # Where each paw stands, in the body's frame.
        ("stride", float, 3),  # Paw speed that gives a unit of body speed, for each of the three speeds.
        ("stroke_s", float, CYCLE),  # How far a paw is ahead of its footing, in seconds of the body's travel.
        ("lift_m", float, CYCLE),
        ("response", float, (CYCLE, KNOTS**3 + 3, OUTPUTS)),
        ("scatter", float, OUTPUTS),  # The sd of what the response leaves unexplained, at an upset of 1.
    ]
)

STATE = np.dtype(
    [
        ("phase", np.int64),
        ("pace", float, 3),  # The gait's speeds as shares of the top ones. They follow the action.
        ("stepping", float),  # The share of their full lift that the paws have.
        ("upset", float),  # How irregular the steps are: about 1 after a sharp change of pace, then fading.
        ("rows", np.int64, TERMS),
        ("weights", float, TERMS),
        ("expected", float, OUTPUTS),  # The response at this pace and phase.
        ("stray", float, OUTPUTS),  # In `glide`, how far the body is from that.
        ("targets", float, JOINTS),
        ("rates", float, JOINTS),
        ("joints", float, JOINTS),
        ("pose", float, 3),
        ("camera", float, (3, 4)),
        ("spin", float, 3),
        ("tilt", float, 2),
        ("odometry", float, 3),
        ("misjudged", float, 4),  # Odometry's errors: a share of each speed, and radians a metre.
        ("paw_places", float, (4, 3)),
        ("scratch", float, (3, 4)),
    ]
)


def blank(record: np.dtype[np.void]) -> Records:
    return np.zeros(1, record)
