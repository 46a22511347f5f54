"""The Four-Legged League field of 2005. The origin is the centre spot; +x points at the yellow goal."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from chromagym.checks import InputError, one_of
from chromagym.world.scene import Body, Box, Cylinder, Pose, Ring, Shape, Sphere, Stripe

CARPET_HALF_M = (3.0, 2.0)
LINES_HALF_M = (2.7, 1.8)
LINE_WIDTH_M = 0.025
CIRCLE_RADIUS_M = 0.18
PENALTY_AREA_M = (0.65, 1.3)
BALL_RADIUS_M = 0.042
GOAL_WIDTH_M, GOAL_DEPTH_M, GOAL_HEIGHT_M = 0.8, 0.3, 0.3
BEACON_RADIUS_M, BEACON_BASE_M, BEACON_BAND_M = 0.05, 0.2, 0.1

_BEACON_SETBACK_M = 0.15
_BOARD_M = 0.008
_CARPET_SLAB_M = 0.2  # Deep, so that nothing is ever pushed through it.


def _markings() -> tuple[Stripe | Ring, ...]:
    (end, side), (depth, width), tape = LINES_HALF_M, PENALTY_AREA_M, LINE_WIDTH_M
    stripes = [Stripe((0, 0), (tape, 2 * side - tape))]
    for sign in (1, -1):
        stripes += [
            Stripe((0, sign * side), (2 * end + tape, tape)),
            Stripe((sign * end, 0), (tape, 2 * side - tape)),
            Stripe((sign * (end - depth), 0), (tape, width + tape)),
            *(Stripe((sign * (end - depth / 2), y), (depth - tape, tape)) for y in (width / 2, -width / 2)),
        ]
    return (*stripes, Ring((0, 0), CIRCLE_RADIUS_M, tape))


CARPET = Body(
    "carpet",
    (
        Shape(
            Box((2 * CARPET_HALF_M[0], 2 * CARPET_HALF_M[1], _CARPET_SLAB_M)),
            "carpet",
            (0, 0, -_CARPET_SLAB_M / 2),
        ),
    ),
    casts_shadow=False,
    markings=_markings(),
)
BALL = Body("ball", (Shape(Sphere(BALL_RADIUS_M), "orange"),), mass_kg=0.026)


def _goal(color: str) -> Body:
    """Three walls, coloured inside and white outside. The origin is the middle of the mouth, facing out."""
    shapes = []
    for layer, material in enumerate((color, "white")):
        depth, width = GOAL_DEPTH_M + layer * _BOARD_M, GOAL_WIDTH_M + 2 * layer * _BOARD_M
        back = Box((_BOARD_M, width + 2 * _BOARD_M, GOAL_HEIGHT_M))
        shapes.append(Shape(back, material, (-depth - _BOARD_M / 2, 0, GOAL_HEIGHT_M / 2)))
        for sign in (1, -1):
            centre = (-depth / 2, sign * (width + _BOARD_M) / 2, GOAL_HEIGHT_M / 2)
            shapes.append(Shape(Box((depth, _BOARD_M, GOAL_HEIGHT_M)), material, centre))
    return Body(f"{color}-goal", tuple(shapes))


def _beacon(top: str, below: str) -> Body:
    band = Cylinder(BEACON_RADIUS_M, BEACON_BAND_M)
    return Body(
        f"{top}-{below}",
        (
            Shape(Cylinder(BEACON_RADIUS_M, BEACON_BASE_M), "white", (0, 0, BEACON_BASE_M / 2)),
            Shape(band, below, (0, 0, BEACON_BASE_M + BEACON_BAND_M / 2)),
            Shape(band, top, (0, 0, BEACON_BASE_M + 1.5 * BEACON_BAND_M)),
        ),
    )


@dataclass(frozen=True)
class Target:
    """A goal or a beacon on the boundary, facing the field."""

    body: Body
    colors: tuple[str, ...]
    """One for a goal; top, then below, for a beacon."""
    pose: Pose

    @property
    def is_goal(self) -> bool:
        return len(self.colors) == 1

    @property
    def half_width_m(self) -> float:
        return GOAL_WIDTH_M / 2 + 2 * _BOARD_M if self.is_goal else BEACON_RADIUS_M


_STANDARD = {
    ("yellow",): (2.7, 0.0),
    ("blue",): (-2.7, 0.0),
    ("pink", "yellow"): (1.35, 1.95),
    ("pink", "blue"): (-1.35, 1.95),
    ("yellow", "pink"): (1.35, -1.95),
    ("blue", "pink"): (-1.35, -1.95),
}
_BODIES = {colors: _goal(*colors) if len(colors) == 1 else _beacon(*colors) for colors in _STANDARD}
TARGET_NAMES = tuple(body.name for body in _BODIES.values())


def layout(choice: str | int | Mapping[str, tuple[float, float]] = "standard") -> tuple[Target, ...]:
    """The six targets: `"standard"`, a numbered random layout, or the standard one with some moved."""
    if isinstance(choice, int):
        return _random_layout(np.random.default_rng(choice))
    if isinstance(choice, str):
        one_of("layout", choice, ["standard"])
        choice = {}
    for name in choice:
        one_of("target", name, TARGET_NAMES)
    targets = []
    for colors, standard in _STANDARD.items():
        x, y = choice.get(_BODIES[colors].name, standard)
        targets.append(_on_boundary(colors, x, y))
        if math.dist((x, y), targets[-1].pose[:2]) > 0.5:
            raise InputError(f"{_BODIES[colors].name} at ({x}, {y}) is not on the boundary of the field")
    if crowded := _closer_than(0.0, targets):
        raise InputError(f"{crowded[0].body.name} and {crowded[1].body.name} overlap")
    return tuple(targets)


def _on_boundary(colors: tuple[str, ...], x: float, y: float) -> Target:
    """The target at the place on the boundary that is nearest to (x, y)."""
    end, side = LINES_HALF_M
    setback, margin = (0.0, GOAL_WIDTH_M / 2) if len(colors) == 1 else (_BEACON_SETBACK_M, 0.0)
    if abs(x) - end > abs(y) - side:
        along = min(max(y, margin - side), side - margin)
        pose = Pose(math.copysign(end + setback, x), along, math.pi if x > 0 else 0.0)
    else:
        along = min(max(x, margin - end), end - margin)
        pose = Pose(along, math.copysign(side + setback, y), math.copysign(math.pi / 2, -y))
    return Target(_BODIES[colors], colors, pose)


def _random_layout(rng: np.random.Generator) -> tuple[Target, ...]:
    end, side = LINES_HALF_M
    while True:
        targets = []
        for colors in _STANDARD:
            along, across = rng.uniform(-1, 1), rng.choice((-1.0, 1.0))
            x, y = (along, across) if rng.random() < end / (end + side) else (across, along)
            targets.append(_on_boundary(colors, float(x * end), float(y * side)))
        if not _closer_than(0.3, targets):
            return tuple(targets)


def _closer_than(gap_m: float, targets: list[Target]) -> tuple[Target, Target] | None:
    for one, other in itertools.combinations(targets, 2):
        if math.dist(one.pose[:2], other.pose[:2]) < one.half_width_m + other.half_width_m + gap_m:
            return one, other
    return None
