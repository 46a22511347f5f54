"""Where a ray enters a convex solid, and the normal there.

Rays are measured by *nearness*, 1/t. For rays from one origin, a plane's nearness is linear in the
direction, so no division is needed. Zero is a miss.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.vectors import Vector, along, column_of, cross, dot, fixed, minus, row_of, scaled

BOX, CYLINDER, SPHERE, PRISM = range(4)

SOLID = np.dtype(
    [
        ("kind", "i4"),
        ("half", "f4", 3),  # Half the size along each axis.
        ("axes", "f4", (3, 3)),  # Rows: the solid's own axes, in the world.
        ("center", "f4", 3),
        # The rest describes it from one origin, in its own axes, and is set by `sight`.
        ("origin", "f4", 3),
        ("rays", "f4", (3, 3)),
        ("near", "f4", 3),  # Nearness of the nearer face across each axis, per unit of direction.
        ("far", "f4", 3),
        ("outside", "i4"),  # A bit for each axis on which the origin lies beyond the faces.
        ("curved", "f4"),  # 1 / (squared distance of the origin from the axis or centre − squared radius).
        ("slanted", "f4", 3),  # A prism's sides: nearness of each per unit of outward direction; their slope.
    ],
    align=True,
)
Solid: TypeAlias = Any

_UNBOUNDED = 1e30
_GRAZE_M = np.float32(1e-6)


@pixel_kernel
def sight(solid: Solid, origin: Vector, view: Any) -> None:
    """Prepare a solid for rays from `origin`, and turn the view's rays into its axes."""
    offset = minus(origin, solid.center)
    solid.outside = 0
    for axis in range(3):
        direction = row_of(solid.axes, axis)
        start, half = dot(direction, offset), solid.half[axis]
        solid.origin[axis] = start
        for column in range(3):
            solid.rays[axis, column] = dot(direction, column_of(view.rays, column))
        side, gap = np.float32(1 if start >= 0 else -1), abs(start) - half
        if gap > 0:
            solid.outside |= 1 << axis
        solid.near[axis] = -side / (max(gap, _GRAZE_M) if gap > 0 else min(gap, -_GRAZE_M))
        solid.far[axis] = -side / (abs(start) + half)
    height = solid.origin[2] if solid.kind == SPHERE else 0.0
    solid.curved = 1 / (solid.origin[0] ** 2 + solid.origin[1] ** 2 + height**2 - solid.half[0] ** 2)
    if solid.kind == PRISM:
        slope = solid.slanted[2] = 2 * solid.half[1] / solid.half[0]
        for index in range(2):
            inside = solid.half[1] - solid.origin[1] - (1 - 2 * index) * slope * solid.origin[0]
            solid.slanted[index] = 1 / (max(inside, _GRAZE_M) if inside >= 0 else min(inside, -_GRAZE_M))


class Sight(NamedTuple):
    """What `entry` needs of a sighted solid. Unlike the record, it can stay in registers during a loop."""

    kind: int
    outside: int
    origin: Vector
    near: Vector
    far: Vector
    squared_radius: float
    curved: float
    slanted: Vector


@inlined
def held(solid: Solid) -> Sight:
    origin, near, far = fixed(solid.origin), fixed(solid.near), fixed(solid.far)
    squared_radius = solid.half[0] * solid.half[0]
    return Sight(
        solid.kind, solid.outside, origin, near, far, squared_radius, solid.curved, fixed(solid.slanted)
    )


@inlined
def _between_faces(
    solid: Sight, axis: int, direction: Vector, enter: Lanes, leave: Lanes
) -> tuple[Lanes, Lanes]:
    """Narrow a span of nearness to its part between the two faces across an axis."""
    near, leave = direction[axis] * solid.near[axis], simd.maximum(leave, direction[axis] * solid.far[axis])
    if solid.outside >> axis & 1:
        return simd.minimum(enter, near), leave
    return enter, simd.maximum(leave, near)


@inlined
def _behind_plane(nearness: float, outward: Lanes, enter: Lanes, leave: Lanes) -> tuple[Lanes, Lanes]:
    """Narrow a span of nearness to one side of a plane. `nearness` is negative from the other side."""
    if nearness < 0:
        return simd.minimum(enter, outward * nearness), leave
    return enter, simd.maximum(leave, outward * nearness)


@inlined
def entry(solid: Sight, direction: Vector) -> Lanes:
    """Nearness at which each ray, given in the solid's axes, enters it."""
    enter, leave, origin = simd.splat(_UNBOUNDED), simd.splat(0), solid.origin
    if solid.kind == BOX:
        enter, leave = _between_faces(solid, 0, direction, enter, leave)
        enter, leave = _between_faces(solid, 1, direction, enter, leave)
        enter, leave = _between_faces(solid, 2, direction, enter, leave)
    elif solid.kind == SPHERE:
        # The discriminant as a cross product keeps its digits even from as far away as the sun.
        miss = cross(origin, direction)
        reach = dot(direction, direction) * solid.squared_radius - dot(miss, miss)
        enter = simd.where(reach > 0, (simd.sqrt(reach) - dot(origin, direction)) * solid.curved, 0)
    elif solid.kind == PRISM:
        sideways = direction[0] * solid.slanted[2]
        enter, leave = _behind_plane(solid.slanted[0], direction[1] + sideways, enter, leave)
        enter, leave = _behind_plane(solid.slanted[1], direction[1] - sideways, enter, leave)
        enter, leave = _between_faces(solid, 1, direction, enter, leave)
        enter, leave = _between_faces(solid, 2, direction, enter, leave)
    else:
        miss = direction[1] * origin[0] - direction[0] * origin[1]
        reach = (
            direction[0] * direction[0] + direction[1] * direction[1]
        ) * solid.squared_radius - miss * miss
        middle = (direction[0] * origin[0] + direction[1] * origin[1]) * -solid.curved
        chord = simd.sqrt(simd.maximum(reach, 0)) * solid.curved
        leave = simd.maximum(leave, middle - chord)
        if solid.curved > 0:
            enter = middle + chord
        enter, leave = _between_faces(solid, 2, direction, enter, leave)
    return simd.where((enter > leave) & (enter < _UNBOUNDED), enter, 0)


@inlined
def only_face(solid: Solid) -> int:
    """The axis of a box's face, if the origin sees no other. Else −1."""
    is_alone = solid.kind == BOX and solid.outside in (1, 2, 4)
    return int(solid.outside >> 1) if is_alone else -1


@inlined
def face_normal(solid: Solid, axis: int) -> Vector:
    """The world normal of the face across an axis that is on the origin's side."""
    return scaled(row_of(solid.axes, axis), simd.splat(1 if solid.origin[axis] > 0 else -1))


@inlined
def normal_at(solid: Solid, point: Vector) -> Vector:
    """The world normal at points of the surface, which are given in the solid's axes."""
    axis = only_face(solid)
    if axis >= 0:
        return face_normal(solid, axis)
    x, y, z = point
    past_x, past_y = simd.absolute(x) - solid.half[0], simd.absolute(y) - solid.half[1]
    past_z = simd.absolute(z) - solid.half[2]
    if solid.kind == BOX:
        on_z = past_z >= simd.maximum(past_x, past_y)
        x, y = simd.where(past_x >= past_y, x, 0), simd.where(past_x >= past_y, 0, y)
        x, y, z = simd.where(on_z, 0, x), simd.where(on_z, 0, y), simd.where(on_z, z, 0)
    elif solid.kind == CYLINDER:
        on_z = past_z >= simd.sqrt(x * x + y * y) - solid.half[0]
        x, y, z = simd.where(on_z, 0, x), simd.where(on_z, 0, y), simd.where(on_z, z, 0)
    elif solid.kind == PRISM:
        slope, half = solid.slanted[2], solid.half[1]
        past_side, past_base = simd.absolute(x) * slope + y - half, -half - y
        on_z, on_base = past_z >= simd.maximum(past_side, past_base), past_base >= past_side
        x, y = simd.where(on_base, 0, simd.where(x > 0, slope, -slope)), simd.where(on_base, -1, 1)
        x, y, z = simd.where(on_z, 0, x), simd.where(on_z, 0, y), simd.where(on_z, z, 0)
    axes = solid.axes
    normal = along(along(scaled(row_of(axes, 0), x), row_of(axes, 1), y), row_of(axes, 2), z)
    return scaled(normal, 1 / simd.sqrt(x * x + y * y + z * z + 1e-20))
