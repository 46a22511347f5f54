"""Forward kinematics of a tree of revolute joints. Link 0 is the base, and joint i moves link i + 1."""

import math

import numpy as np

from chromagym.arrays import Floats, Records
from chromagym.jit import pixel_kernel

JOINT = np.dtype(
    [("parent", np.int64), ("position", np.float64, 3), ("axis", np.int64), ("sign", np.float64)]
)
"""A joint turns about its parent's x, y or z (`axis` 0, 1 or 2), or about the opposite (`sign` −1)."""


@pixel_kernel
def place(parent: Floats, position: Floats, child: Floats) -> None:
    """Make `child` the frame at `position` in `parent`, with the same axes."""
    for row in range(3):
        child[row, 3] = parent[row, 3]
        for column in range(3):
            child[row, column] = parent[row, column]
            child[row, 3] += parent[row, column] * position[column]


@pixel_kernel
def turn(frame: Floats, axis: int, angle: float) -> None:
    """Turn a frame about one of its own axes."""
    cos, sin = math.cos(angle), math.sin(angle)
    first, second = (axis + 1) % 3, (axis + 2) % 3
    for row in range(3):
        along, across = frame[row, first], frame[row, second]
        frame[row, first] = cos * along + sin * across
        frame[row, second] = cos * across - sin * along


@pixel_kernel
def orient(frame: Floats, roll: float, pitch: float, yaw: float) -> None:
    """Put a frame at the origin, turned as URDF defines the three angles."""
    for row in range(3):
        for column in range(4):
            frame[row, column] = row == column
    angles = (roll, pitch, yaw)
    for axis in range(2, -1, -1):
        turn(frame, axis, angles[axis])


@pixel_kernel
def pose_links(tree: Records, angles: Floats, links: Floats) -> None:
    """Fill in `links[1:]` from the base's transform, `links[0]`."""
    for index in range(len(tree)):
        joint = tree[index]
        place(links[joint["parent"]], joint["position"], links[index + 1])
        turn(links[index + 1], joint["axis"], joint["sign"] * angles[index])


@pixel_kernel
def clearance(links: Floats, paws: Floats) -> float:
    """Height of the lowest paw's underside. A row of `paws` is its link, its centre there and its radius."""
    lowest = math.inf
    for paw in range(len(paws)):
        link = int(paws[paw, 0])
        height = links[link, 2, 3] - paws[paw, 4]
        for axis in range(3):
            height += links[link, 2, axis] * paws[paw, 1 + axis]
        lowest = min(lowest, height)
    return lowest


@pixel_kernel
def stand(
    tree: Records, paws: Floats, angles: Floats, roll: float, pitch: float, yaw: float, links: Floats
) -> None:
    """Pose all links of a robot that stands at the origin on its lowest paw."""
    orient(links[0], roll, pitch, yaw)
    pose_links(tree, angles, links)
    lift = -clearance(links, paws)
    for link in range(len(links)):
        links[link, 2, 3] += lift
