"""The room around the field, and the clutter along its walls."""

import functools
import math

import numpy as np

from chromagym.arrays import Floats
from chromagym.world.materials import LOOK_ALIKE_CLUTTER, PLAIN_CLUTTER
from chromagym.world.scene import Body, Box, Cylinder, Pose, Shape, Solid

HALF_M = (4.2, 3.2)
HEIGHT_M = 3.0
FLOOR_M = -0.001
"""The floor's level: just under the carpet's, so that the two never tie for a pixel."""
MAX_CLUTTER = 40

_THICKNESS_M = 0.2
_CLUTTER_SETBACK_M = 0.35


def _shell() -> Body:
    (x, y), thick = HALF_M, _THICKNESS_M
    slab = Box((2 * (x + thick), 2 * (y + thick), thick))
    end, side = Box((thick, 2 * y, HEIGHT_M + thick)), Box((2 * (x + thick), thick, HEIGHT_M + thick))
    return Body(
        "room",
        (
            Shape(slab, "floor", (0, 0, FLOOR_M - thick / 2)),
            Shape(slab, "ceiling", (0, 0, HEIGHT_M + thick / 2)),
            *(Shape(end, "wall", (sign * (x + thick / 2), 0, HEIGHT_M / 2)) for sign in (1, -1)),
            *(Shape(side, "wall", (0, sign * (y + thick / 2), HEIGHT_M / 2)) for sign in (1, -1)),
        ),
        casts_shadow=False,
    )


ROOM = _shell()


def clutter(count: int) -> tuple[Body, ...]:
    """Cartons, cabinets and bins. Every third one has a colour close to one of the field's."""
    rng = np.random.default_rng(0)
    bodies = []
    for index in range(count):
        is_look_alike = index % 3 == 0
        material = LOOK_ALIKE_CLUTTER[index // 3 % 5] if is_look_alike else PLAIN_CLUTTER[index % 5]
        width, depth = rng.uniform(0.15, 0.5, 2).tolist()
        height = rng.uniform(0.15, 0.6 if is_look_alike else 1.2)
        solid: Solid = Cylinder(width / 2, height) if index % 4 == 1 else Box((depth, width, height))
        shape = Shape(solid, material, (0, 0, FLOOR_M + height / 2))
        bodies.append(Body(f"clutter-{index}", (shape,), casts_shadow=False))
    return tuple(bodies)


def scatter(count: int, rng: np.random.Generator) -> list[Pose]:
    """Places for `count` pieces of clutter, each in its own slot along the walls."""
    slots = rng.permutation(MAX_CLUTTER)[:count] + rng.uniform(0.4, 0.6, count)
    around_m, corners = _circuit()
    along_m = slots / MAX_CLUTTER * around_m[-1]
    east, north = (np.interp(along_m, around_m, axis).tolist() for axis in corners)
    return list(map(Pose, east, north, rng.uniform(-math.pi, math.pi, count).tolist()))


@functools.cache
def _circuit() -> tuple[Floats, Floats]:
    """The line that clutter stands on: the distance along it to each corner, and their x and y."""
    x, y = (half - _CLUTTER_SETBACK_M for half in HALF_M)
    return np.cumsum([0, 2 * x, 2 * y, 2 * x, 2 * y]), np.array([(x, -x, -x, x, x), (y, y, -y, -y, y)])
