"""From actions to joint speeds: the head's angles, and an omnidirectional trot."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from chromagym.arrays import Floats, Records
from chromagym.jit import pixel_kernel
from chromagym.sim import state as layout
from chromagym.world import robot
from chromagym.world.scene import Box, Sphere

_RAMP_FRAMES = 9
"""From standing to top speed."""
_SERVO_MARGIN = 0.9
"""Share of its top speed that a servo is asked for: impacts add the rest."""


@dataclass(frozen=True)
class Trot:
    """The path of a paw: straight back on the ground, then forward in an arch."""

    lift_m: float = 0.0066
    duty: float = 0.6126
    """Share of the cycle on the ground."""
    ease: float = -0.654
    """0 swings forward at a steady speed; below 0, the middle of the swing is slower than its ends."""
    skew: float = 0.922
    """Above 1, the arch peaks late."""
    stride: tuple[float, float, float] = (0.982, 0.988, 0.925)
    """Makes up for slip, forward, sideways and turning."""


def rig(trot: Trot, stance: Floats = robot.STANCE) -> Records:
    """The constants that the kernels need. The caller adds the gait's measured response."""
    links = robot.links_over_ground(stance)
    footing = [links[int(link)] @ (x, y, z, 1) - links[0, :, 3] for link, x, y, z, _ in robot.PAWS]
    phase = np.arange(layout.CYCLE) / layout.CYCLE
    swing = np.clip((phase - trot.duty) / (1 - trot.duty), 0, 1)
    returned = swing - trot.ease * np.sin(math.tau * swing) / math.tau
    stroke = trot.duty * (0.5 + returned) - np.minimum(phase, trot.duty)
    record = layout.blank(layout.RIG)
    for name, value in {
        "limits": robot.JOINT_LIMITS,
        "speeds": robot.JOINT_SPEEDS * _SERVO_MARGIN,
        "stance": stance,
        "paws": robot.PAWS,
        "discs": _discs(),
        "lens": robot.CAMERA_IN_HEAD,
        "head": robot.HEAD,
        "top_speeds": robot.TOP_SPEEDS,
        "footing": footing,
        "stride": trot.stride,
        "stroke_s": stroke * layout.CYCLE * layout.FRAME_S,
        "lift_m": trot.lift_m * np.sin(math.pi * swing**trot.skew),
    }.items():
        record[name] = value
    return record


def _discs() -> list[tuple[float, ...]]:
    """Two discs that fill the skirt, and the head's."""
    skirt, head = robot.HULLS["skirt"], robot.HULLS["head"]
    assert isinstance(skirt.solid, Box)
    assert isinstance(head.solid, Sphere)
    length, width, _ = skirt.solid.size
    trunk = [(0, skirt.position[0] + end * (length - width) / 2, 0, 0, width / 2) for end in (1, -1)]
    return [*trunk, (robot.HEAD, *head.position, head.solid.radius)]


@pixel_kernel
def drive(rig: Any, tree: Records, state: Any, action: Floats) -> None:
    """Set the joints' `rates` for the coming frame. An action of 6 trots; one of 15 names every angle."""
    direct = len(action) == layout.JOINTS
    for joint in range(layout.JOINTS if direct else 3):
        share, rest = action[joint if direct else 3 + joint], rig.stance[joint]
        state.targets[joint] = rest + abs(share) * (rig.limits[joint, int(share > 0)] - rest)
    if not direct:
        _pace(state, action)
        for leg in range(4):
            _step(rig, tree, state, leg)
        _expect(rig, state)
    for joint in range(layout.JOINTS):
        target = min(max(state.targets[joint], rig.limits[joint, 0]), rig.limits[joint, 1])
        rate = (target - state.joints[joint]) / layout.FRAME_S
        state.rates[joint] = min(max(rate, -rig.speeds[joint]), rig.speeds[joint])


@pixel_kernel
def _pace(state: Any, action: Floats) -> None:
    """Ease towards the speeds asked for, slowed together if the legs cannot give them all at once."""
    effort = math.sqrt(
        action[0] ** 2 + action[1] ** 2 + action[2] ** 2 + abs(action[2]) * (abs(action[0]) + abs(action[1]))
    )
    moving = jolt = 0.0
    for axis in range(3):
        wanted = action[axis] * (robot.BACKWARD_SHARE if axis == 0 and action[0] < 0 else 1.0)
        change = wanted / max(effort, 1.0) - state.pace[axis]
        state.weights[8 + axis] = min(max(change, -1 / _RAMP_FRAMES), 1 / _RAMP_FRAMES)
        state.pace[axis] += state.weights[8 + axis]
        moving += abs(state.pace[axis])
        jolt += abs(state.weights[8 + axis])
    state.upset = min(0.96 * state.upset + jolt + 0.008 * moving, 1.5) * min(4 * state.stepping + 0.5, 1.0)
    state.stepping += min(max(min(50 * moving, 1.0) - state.stepping, -0.25), 0.25)
    state.phase = (state.phase + 1) % layout.CYCLE


@pixel_kernel
def _step(rig: Any, tree: Records, state: Any, leg: int) -> None:
    """Aim one leg. Diagonal legs move together, half a cycle from the other two."""
    phase = (state.phase + (layout.CYCLE // 2 if leg == 1 or leg == 2 else 0)) % layout.CYCLE
    ahead_s = rig.stroke_s[phase]
    forward = ahead_s * state.pace[0] * rig.top_speeds[0] * rig.stride[0]
    left = ahead_s * state.pace[1] * rig.top_speeds[1] * rig.stride[1]
    turn = ahead_s * state.pace[2] * rig.top_speeds[2] * rig.stride[2]
    x, y, z = rig.footing[leg, 0], rig.footing[leg, 1], rig.footing[leg, 2]
    cos, sin = math.cos(turn), math.sin(turn)
    lift = state.stepping * rig.lift_m[phase]
    reach(tree, rig.paws, leg, cos * x - sin * y + forward, sin * x + cos * y + left, z + lift, state.targets)


@pixel_kernel
def reach(tree: Records, paws: Floats, leg: int, x: float, y: float, z: float, angles: Floats) -> None:
    """Inverse kinematics: set the three angles that put a paw at a point in the body's frame."""
    knee = int(paws[leg, 0]) - 1
    root, thigh = tree[knee - 2].position, tree[knee].position
    # Mirrored, every leg is the front left one.
    ahead, outward = -tree[knee].sign, tree[knee - 1].sign
    x, y, z = ahead * (x - root[0]), outward * (y - root[1]), z - root[2]
    thigh_x, shin_x, offset = ahead * thigh[0], ahead * paws[leg, 1], outward * paws[leg, 2]
    thigh_m, shin_m = math.hypot(thigh_x, thigh[2]), math.hypot(shin_x, paws[leg, 3])
    cosine = (x * x + y * y + z * z - offset**2 - thigh_m**2 - shin_m**2) / (2 * thigh_m * shin_m)
    shin_angle = math.acos(min(max(cosine, -1.0), 1.0)) + math.atan2(thigh_x, -thigh[2])
    forward, down = thigh_x + shin_m * math.sin(shin_angle), shin_m * math.cos(shin_angle) - thigh[2]
    spread_down = math.sqrt(max(down**2 + offset**2 - y * y, 0.0))
    angles[knee] = shin_angle - math.atan2(shin_x, -paws[leg, 3])
    angles[knee - 1] = math.atan2(y, spread_down) - math.atan2(offset, down)
    angles[knee - 2] = math.atan2(x, -z) - math.atan2(forward, spread_down)


@pixel_kernel
def _expect(rig: Any, state: Any) -> None:
    """Look up how the body usually moves at this pace and phase, in a table measured on the physics."""
    for corner in range(8):
        row, weight = 0, state.stepping
        for axis in range(3):
            place = (state.pace[axis] + 1) / 2 * (layout.KNOTS - 1)
            knot = min(max(int(place), 0), layout.KNOTS - 2) + (corner >> axis & 1)
            row, weight = row * layout.KNOTS + knot, weight * (1 - abs(place - knot))
        state.rows[corner], state.weights[corner] = row, weight
    for axis in range(3):
        state.rows[8 + axis] = layout.KNOTS**3 + axis
    for output in range(layout.OUTPUTS):
        total = 0.0
        for term in range(layout.TERMS):
            total += rig.response[state.phase, state.rows[term], output] * state.weights[term]
        state.expected[output] = total
