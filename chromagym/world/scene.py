"""Shapes and rigid bodies: the one description behind the physics, the picture and the agent's map."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from chromagym.arrays import Floats

Point: TypeAlias = tuple[float, float, float]


class Pose(NamedTuple):
    """A place on the ground, in metres, and a heading from +x towards +y, in radians."""

    x: float
    y: float
    theta: float = 0.0

    def relative(self, x: float, y: float) -> tuple[float, float]:
        """Range and bearing from here to a point on the ground."""
        east, north = x - self.x, y - self.y
        return math.hypot(east, north), wrap(math.atan2(north, east) - self.theta)


def wrap(angle: float) -> float:
    """The same angle between −π and π."""
    return (angle + math.pi) % math.tau - math.pi


def transform(position: Point = (0, 0, 0), rpy: Point = (0, 0, 0)) -> Floats:
    """The 3 × 4 matrix [rotation | position] for roll, pitch and yaw as URDF defines them."""
    roll, pitch, yaw = rpy
    cr, cp, cy = math.cos(roll), math.cos(pitch), math.cos(yaw)
    sr, sp, sy = math.sin(roll), math.sin(pitch), math.sin(yaw)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, position[0]],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, position[1]],
            [-sp, cp * sr, cp * cr, position[2]],
        ]
    )


def on_ground(pose: Pose, height_m: float = 0.0) -> Floats:
    """The 3 × 4 transform of something upright at `pose`."""
    return transform((pose.x, pose.y, height_m), (0, 0, pose.theta))


@dataclass(frozen=True)
class Box:
    size: Point
    """Full edge lengths along x, y and z."""


@dataclass(frozen=True)
class Cylinder:
    """Its axis is z."""

    radius: float
    length: float


@dataclass(frozen=True)
class Sphere:
    radius: float


@dataclass(frozen=True)
class Prism:
    """A triangle drawn out along z. Its base runs along x and its apex points to +y."""

    size: Point
    """Full edge lengths of the box around it, whose centre is its origin."""


Solid: TypeAlias = Box | Cylinder | Sphere | Prism


@dataclass(frozen=True)
class Shape:
    """A convex solid, centred at `position` in its body's frame."""

    solid: Solid
    material: str
    position: Point = (0, 0, 0)
    rpy: Point = (0, 0, 0)
    mixed_with: tuple[tuple[str, float], ...] = ()
    """Other materials in its paint, each with its share of the reflectance spectrum."""
    texture: str | None = None
    """A print in ink, by its name in `textures`: on each face of a box, or once round a cylinder's side."""


@dataclass(frozen=True)
class Stripe:
    """A straight line taped on the carpet, parallel to an axis."""

    center: tuple[float, float]
    size: tuple[float, float]


@dataclass(frozen=True)
class Ring:
    """A circle taped on the carpet. The radius reaches the middle of the tape."""

    center: tuple[float, float]
    radius: float
    width: float


@dataclass(frozen=True)
class Body:
    """Shapes that move together. Where it stands is not part of it, so that a reset only moves things."""

    name: str
    shapes: tuple[Shape, ...]
    mass_kg: float = 0.0
    """Zero for a body that stays where it is put."""
    casts_shadow: bool = True
    markings: tuple[Stripe | Ring, ...] = ()
    """Tape on the body's top face, which lies at z = 0. In field coordinates."""
