"""What the robot bumps into: simplified bodies for PyBullet, and their outlines on the ground for `glide`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chromagym.arrays import Floats, Records
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.dynamics import MAX_SHAPES
from chromagym.world.scene import Body, Box, Cylinder, Prism, Shape, Sphere, transform

OUTLINE = np.dtype(
    [
        ("body", np.int64),
        ("is_loose", np.int64),
        ("center", float, 3),
        ("half", float, 3),
        ("rounding", float),
        ("reach", float),  # No part of it is farther than this from its body's origin, on the ground.
    ]
)
"""An upright box in its body's frame, widened on the ground by `rounding`."""

_OVERHEAD_M = 0.3


def solid_part(body: Body) -> Body:
    """The body without its floors, for which one plane stands; if it is intricate, the box around it."""
    if body.mass_kg == 0:
        body = replace(body, shapes=tuple(shape for shape in body.shapes if _bounds([shape])[1][2] > 1e-9))
    if len(body.shapes) <= MAX_SHAPES:
        return body
    low, high = _bounds(body.shapes)
    (x, y, z), (length, width, height) = ((low + high) / 2).tolist(), (high - low).tolist()
    return replace(body, shapes=(Shape(Box((length, width, height)), body.shapes[0].material, (x, y, z)),))


def _bounds(shapes: Sequence[Shape]) -> tuple[Floats, Floats]:
    centers, halves = (
        np.array([shape.position for shape in shapes]),
        np.array(list(map(_half_extent, shapes))),
    )
    return (centers - halves).min(axis=0), (centers + halves).max(axis=0)


def _half_extent(shape: Shape) -> Floats:
    solid, axes = shape.solid, np.abs(transform(rpy=shape.rpy)[:, :3])
    if isinstance(solid, Box | Prism):
        return np.asarray(axes @ np.array(solid.size) / 2)
    if isinstance(solid, Cylinder):
        return np.asarray(axes[:, 2] * solid.length / 2 + solid.radius * np.hypot(axes[:, 0], axes[:, 1]))
    return np.full(3, solid.radius)


def outlines(bodies: Sequence[Body]) -> Records:
    """A row for each shape. A body is taken to stand upright, unless it is a ball."""
    rows = []
    for index, body in enumerate(bodies):
        for shape in body.shapes:
            half, solid = _half_extent(shape), shape.solid
            is_round = isinstance(solid, Sphere) or (isinstance(solid, Cylinder) and not any(shape.rpy[:2]))
            rounding = half[0] if is_round else 0.0
            reach = math.hypot(*shape.position[:2]) + math.hypot(*half[:2])
            core = half - (rounding, rounding, 0)
            rows.append((index, body.mass_kg > 0, shape.position, core, rounding, reach))
    return np.array(rows, OUTLINE)


@inlined
def _squared_range(frame: Floats, x: float, y: float) -> float:
    east, north = x - frame[0, 3], y - frame[1, 3]
    return float(east * east + north * north)


@inlined
def is_beyond(outlines: Records, row: int, poses: Floats, x: float, y: float, gap_m: float) -> bool:
    """A quick test: if true, the `gap` is wider than `gap_m`."""
    reach_m = outlines[row].reach + gap_m
    return bool(_squared_range(poses[outlines[row].body], x, y) > reach_m * reach_m)


@inlined
def loose_within(outlines: Records, poses: Floats, x: float, y: float, range_m: float) -> bool:
    """Whether the origin of a body with mass is that close to a point on the ground."""
    for row in range(len(outlines)):
        if outlines[row].is_loose and _squared_range(poses[outlines[row].body], x, y) <= range_m * range_m:
            return True
    return False


@pixel_kernel
def gap(outlines: Records, row: int, poses: Floats, x: float, y: float) -> tuple[float, float, float]:
    """Distance on the ground from an outline to a point, negative inside, and the direction away from it."""
    outline = outlines[row]
    frame, center, half = poses[outline.body], outline.center, outline.half
    if abs(frame[2, 3] + center[2] - _OVERHEAD_M / 2) > half[2] + _OVERHEAD_M / 2:
        return math.inf, 0.0, 0.0
    scale = math.sqrt(frame[0, 0] ** 2 + frame[1, 0] ** 2)
    cos, sin = (frame[0, 0] / scale, frame[1, 0] / scale) if scale > 1e-6 else (1.0, 0.0)
    east, north = x - frame[0, 3], y - frame[1, 3]
    along, across = cos * east + sin * north - center[0], cos * north - sin * east - center[1]
    past_end, past_side = abs(along) - half[0], abs(across) - half[1]
    if max(past_end, past_side) > 0:
        past_end, past_side = max(past_end, 0.0), max(past_side, 0.0)
        distance = math.sqrt(past_end**2 + past_side**2)
        out_x, out_y = past_end / distance, past_side / distance
    else:
        distance = max(past_end, past_side)
        out_x, out_y = (1.0, 0.0) if past_end > past_side else (0.0, 1.0)
    out_x, out_y = math.copysign(out_x, along), math.copysign(out_y, across)
    return distance - outline.rounding, cos * out_x - sin * out_y, sin * out_x + cos * out_y
