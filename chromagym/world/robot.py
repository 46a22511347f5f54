"""The ERS-7 as plain data, read from its URDF, and what its actions and joint readings mean."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from chromagym import assets
from chromagym.arrays import Floats
from chromagym.checks import one_of
from chromagym.world import kinematics, urdf
from chromagym.world.scene import Body, Point, Shape, Sphere, transform

URDF = Path(assets.__file__).with_name("ers7.urdf")
_LINKS, _JOINTS = urdf.read(URDF)
CAMERA_IN_HEAD = np.array(_JOINTS.pop("camera").position)

JOINT_NAMES = tuple(_JOINTS)
"""Neck tilt, head pan, head nod; then swing, spread and knee of each leg: front left and right, then rear."""
JOINT_LIMITS = np.array([joint.limits_rad for joint in _JOINTS.values()])
JOINT_SPEEDS = np.array([joint.speed_rad_s for joint in _JOINTS.values()])
JOINT_TORQUES = np.array([joint.torque_n_m for joint in _JOINTS.values()])

_LINK_NAMES = ["trunk", *(joint.child for joint in _JOINTS.values())]
LINKS = tuple(Body(name, tuple(_LINKS[name].visuals.values())) for name in _LINK_NAMES)
HEAD = _LINK_NAMES.index("head")
TREE = np.array(
    [
        (_LINK_NAMES.index(joint.parent), joint.position, np.abs(joint.axis).argmax(), sum(joint.axis))
        for joint in _JOINTS.values()
    ],
    kinematics.JOINT,
)
PAWS = np.array(
    [
        (index, *shape.position, shape.solid.radius)
        for index, link in enumerate(_LINK_NAMES)
        for name, shape in _LINKS[link].collisions.items()
        if name.endswith("paw") and isinstance(shape.solid, Sphere)
    ]
)
"""A row a paw: its link, its centre in that link, and its radius."""
HULLS = {name: shape for link in _LINKS.values() for name, shape in link.collisions.items()}
"""The collision shapes by name, each in its link's frame."""

HEAD_REST = (math.radians(-6), 0.0, math.radians(-6))
STANCE = np.array([*HEAD_REST, *np.radians([-33.4, 4.56, 87.24] * 2 + [-44.96, 4.89, 98.95] * 2)])
"""The joint angles at action zero."""
TOP_SPEEDS = (0.37, 0.18, math.radians(130))
"""What an action of 1 asks for: forward and left in m/s, and turning left in rad/s."""
BACKWARD_SHARE = 0.75
"""The top speed backward, as a share of that forward."""

_UNIFORM = ("belly", "chest", "rump", "thigh")
_HEAD_LIMITS = JOINT_LIMITS[:3].tolist()


def body_action(forward_m_s: float, left_m_s: float, turn_rad_s: float) -> tuple[float, float, float]:
    """The first three entries of the action that asks for these speeds, or for the nearest in range."""
    forward, left, turn = TOP_SPEEDS
    forward *= BACKWARD_SHARE if forward_m_s < 0 else 1.0
    return _clip(forward_m_s / forward), _clip(left_m_s / left), _clip(turn_rad_s / turn)


def head_action(neck: float, pan: float, nod: float) -> tuple[float, float, float]:
    """The last three entries of the action that asks for these joint angles, or for the nearest in range."""
    neck, pan, nod = (
        _clip((angle - rest) / (upper - rest if angle > rest else rest - lower))
        for angle, rest, (lower, upper) in zip((neck, pan, nod), HEAD_REST, _HEAD_LIMITS, strict=True)
    )
    return neck, pan, nod


def _clip(share: float) -> float:
    return min(max(float(share), -1.0), 1.0)


def links_over_ground(joints: ArrayLike, tilt: Sequence[float] | Floats = (0.0, 0.0)) -> Floats:
    """Each link's transform in the frame on the ground under the body, with x along the heading."""
    links = np.empty((len(LINKS), 3, 4))
    angles = np.array(joints, np.float64).reshape(len(JOINT_NAMES))
    kinematics.stand(TREE, PAWS, angles, float(tilt[0]), float(tilt[1]), 0.0, links)
    return links


def camera_over_ground(joints: ArrayLike, tilt: Sequence[float] | Floats) -> Floats:
    """The camera's transform in that same frame, from the observation's `joints` and `tilt` alone."""
    camera = np.empty((3, 4))
    kinematics.place(links_over_ground(joints, tilt)[HEAD], CAMERA_IN_HEAD, camera)
    return camera


def standing_robot(name: str, uniform: str) -> Body:
    """A robot in its stance as one static body, dressed in "red" or "navy". The origin is on the ground."""
    return Body(name, _dressed(one_of("uniform", uniform, ("red", "navy"))))


@functools.cache
def _dressed(uniform: str) -> tuple[Shape, ...]:
    return tuple(
        _moved(replace(shape, material=uniform) if part.endswith(_UNIFORM) else shape, frame)
        for link, frame in zip(_LINK_NAMES, links_over_ground(STANCE), strict=True)
        for part, shape in _LINKS[link].visuals.items()
    )


def _moved(shape: Shape, frame: Floats) -> Shape:
    moved = frame[:, :3] @ transform(shape.position, shape.rpy)
    x, y, z = (moved[:, 3] + frame[:, 3]).tolist()
    return replace(shape, position=(x, y, z), rpy=roll_pitch_yaw(moved))


def roll_pitch_yaw(frame: Floats) -> Point:
    """The inverse of `scene.transform`'s rotation."""
    pitch = math.atan2(-frame[2, 0], math.hypot(frame[0, 0], frame[1, 0]))
    return math.atan2(frame[2, 1], frame[2, 2]), pitch, math.atan2(frame[1, 0], frame[0, 0])
