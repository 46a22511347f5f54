"""Triangles for solids and markings: arrays of shape (n, 3, 3), anticlockwise from outside."""

import math

import numpy as np

from chromagym.arrays import Floats
from chromagym.world.scene import Box, Cylinder, Prism, Ring, Shape, Solid, Stripe, transform

_SIDES = 48
_TOLERANCE_M = 0.0001


def of_shape(shape: Shape) -> Floats:
    """In its body's frame."""
    return np.asarray(of_solid(shape.solid) @ transform(rpy=shape.rpy)[:, :3].T + shape.position)


def of_solid(solid: Solid) -> Floats:
    if isinstance(solid, Box):
        corner = math.sqrt(0.5)
        return np.asarray(_lathe([0, corner, corner, 0], [-0.5, -0.5, 0.5, 0.5], 4) * solid.size)
    if isinstance(solid, Prism):
        # Three sides put the apex towards −x, and the base half as far on the other side.
        x, y, z = np.moveaxis(_lathe([0, 1, 1, 0], [-0.5, -0.5, 0.5, 0.5], 3), -1, 0)
        return np.asarray(np.stack([y / math.sqrt(3), -(x + 0.25) / 1.5, z], axis=-1) * solid.size)
    sides = min(_SIDES, 2 * math.ceil(math.pi / 2 * math.sqrt(solid.radius / (2 * _TOLERANCE_M))) + 4)
    if isinstance(solid, Cylinder):
        radius, half = solid.radius, solid.length / 2
        return _lathe([0, radius, radius, 0], [-half, -half, half, half], sides)
    latitude = np.linspace(0, math.pi, sides // 2 + 1)
    return solid.radius * _lathe(np.sin(latitude).tolist(), (-np.cos(latitude)).tolist(), sides)


def of_marking(marking: Stripe | Ring, height_m: float) -> Floats:
    """A flat face, just above the carpet."""
    if isinstance(marking, Stripe):
        face = _lathe([1, 0], [0, 0], 4) * np.array([*marking.size, 0]) * math.sqrt(0.5)
    else:
        face = _lathe(
            [marking.radius + marking.width / 2, marking.radius - marking.width / 2], [0, 0], _SIDES
        )
    return np.asarray(face + np.array([*marking.center, height_m]))


def _lathe(radii: list[float], heights: list[float], sides: int) -> Floats:
    """A profile turned about z."""
    angle = (np.arange(sides + 1) + 0.5) * math.tau / sides
    x, y = np.outer(radii, np.cos(angle)), np.outer(radii, np.sin(angle))
    grid = np.stack([x, y, np.outer(heights, np.ones(sides + 1))], axis=-1)
    corners = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    halves = [np.stack([corners[0], corners[second], corners[second + 1]], axis=-2) for second in (1, 2)]
    triangles = np.concatenate(halves).reshape(-1, 3, 3)
    area = np.linalg.norm(
        np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1
    )
    return np.asarray(triangles[area > 1e-12])
