"""What follows from the links' poses: the camera's place and spin, the tilt sensor, and odometry."""

import math
from typing import Any

from chromagym.arrays import Floats
from chromagym.jit import pixel_kernel
from chromagym.sim import state as layout
from chromagym.world import kinematics

TILT_NOISE_RAD = 0.002
MISJUDGED_SD = (0.015, 0.025, 0.015, 0.035)
"""How far carpets and robots are from the calibration: a share of each speed, and radians a metre."""

_PLANTED_M = 0.002


@pixel_kernel
def sense(rig: Any, state: Any, links: Floats, noise: Floats) -> None:
    """Update the camera, its spin over the frame, and the tilt. `noise` starts with two standard normals."""
    before, now = state.camera, state.scratch
    kinematics.place(links[rig.head], rig.lens, now)
    sine = 0.0
    for axis in range(3):
        first, second = (axis + 1) % 3, (axis + 2) % 3
        twist = 0.0
        for row in range(3):
            twist += before[row, second] * now[row, first] - before[row, first] * now[row, second]
        state.spin[axis] = twist / 2
        sine += twist * twist / 4
    sine = min(max(math.sqrt(sine), 1e-9), 1.0)
    for row in range(3):
        state.spin[row] *= math.asin(sine) / sine / layout.FRAME_S
        for column in range(4):
            before[row, column] = now[row, column]
    body = links[0]
    state.tilt[0] = math.atan2(body[2, 1], body[2, 2]) + TILT_NOISE_RAD * noise[0]
    state.tilt[1] = math.atan2(-body[2, 0], math.hypot(body[2, 1], body[2, 2])) + TILT_NOISE_RAD * noise[1]


@pixel_kernel
def travel(pose: Floats, forward_m_s: float, left_m_s: float, turn_rad_s: float) -> None:
    """Move a pose on by one frame."""
    heading = pose[2] + turn_rad_s * layout.FRAME_S / 2
    cos, sin = math.cos(heading), math.sin(heading)
    pose[0] += (cos * forward_m_s - sin * left_m_s) * layout.FRAME_S
    pose[1] += (sin * forward_m_s + cos * left_m_s) * layout.FRAME_S
    pose[2] = (pose[2] + turn_rad_s * layout.FRAME_S + math.pi) % math.tau - math.pi


@pixel_kernel
def reckon(state: Any) -> None:
    """Dead reckoning from the speeds that the robot expects to have."""
    speeds, error = state.expected, state.misjudged
    turn = speeds[2] * (1 + error[2]) + speeds[0] * error[3]
    travel(state.odometry, speeds[0] * (1 + error[0]), speeds[1] * (1 + error[1]), turn)


@pixel_kernel
def expect_from_paws(rig: Any, state: Any, links: Floats) -> None:
    """With no gait to go by: the speeds that best keep the lowest paws still, by least squares."""
    ground = kinematics.clearance(links, rig.paws)
    cos, sin = math.cos(state.pose[2]), math.sin(state.pose[2])
    count = sum_x = sum_y = sum_dx = sum_dy = spread = swirl = 0.0
    for leg in range(4):
        kinematics.place(links[int(rig.paws[leg, 0])], rig.paws[leg, 1:4], state.scratch)
        east, north = state.scratch[0, 3] - state.pose[0], state.scratch[1, 3] - state.pose[1]
        x, y = cos * east + sin * north, cos * north - sin * east
        height, last = state.scratch[2, 3] - rig.paws[leg, 4] - ground, state.paw_places[leg]
        weight = math.exp(-((max(height, last[2]) / _PLANTED_M) ** 2)) + 1e-9
        dx, dy = last[0] - x, last[1] - y
        count, spread, swirl = (
            count + weight,
            spread + weight * (x * x + y * y),
            swirl + weight * (x * dy - y * dx),
        )
        sum_x, sum_y, sum_dx, sum_dy = (
            sum_x + weight * x,
            sum_y + weight * y,
            sum_dx + weight * dx,
            sum_dy + weight * dy,
        )
        last[0], last[1], last[2] = x, y, height
    # The small constant leaves the turn at zero when the robot stands on a single paw.
    turn = (swirl - (sum_x * sum_dy - sum_y * sum_dx) / count) / (
        spread - (sum_x**2 + sum_y**2) / count + 1e-6
    )
    state.expected[0] = (sum_dx + turn * sum_y) / count / layout.FRAME_S
    state.expected[1] = (sum_dy - turn * sum_x) / count / layout.FRAME_S
    state.expected[2] = turn / layout.FRAME_S
