"""The table, the objects that stand on it, and where the camera hangs. The table's top is the plane z = 0."""

import dataclasses
import math
from typing import Annotated, Self

import numpy as np
import pydantic

from chromagym.arrays import Floats
from chromagym.checks import InputError
from chromagym.validation import Settings
from chromagym.world.camera import Pinhole
from chromagym.world.scene import Body, Box, Cylinder, Prism, Shape, transform
from chromagym.world.things import EMPTY, IDENTITIES, MAX_OBJECTS, SHAPES, Kind

TABLE = Body("table", (Shape(Box((8, 6, 0.04)), "table", (0, 0, -0.02)),), casts_shadow=False)
FORMS = (*SHAPES, *IDENTITIES)
SLANT_RAD = math.radians(50)
"""How far below the horizontal the camera looks. It faces north, +y."""
VIEW_M = (0.91, 0.6825)
"""The least width and height that the camera takes in, at the distance of the table's centre."""
LOOK_ALIKES = {"red": ("ochre", "violet"), "green": ("ochre", "turquoise"), "blue": ("turquoise", "violet")}
"""Each lies midway between two paints."""

_WIDEST_DEG = 60
_THICKNESS = 0.13  # Of a plain object, as a share of its width.
_DENSITY_KG_M3 = 600
_MOST_GREY = 0.4
_Share = Annotated[float, pydantic.Field(ge=0, le=1)]
_Size = Annotated[float, pydantic.Field(ge=0.03, le=0.13)]


class Conditions(Settings):
    """The physical causes of difficulty. The defaults are benign."""

    shake: Annotated[float, pydantic.Field(ge=0, le=20)] = 0.0
    """The camera's tremor about each axis (RMS), in pixels of the default camera. Fresh in every frame."""
    crowding: _Share = 0.0
    """The chance that an object is dropped against or onto another."""
    paint_spread: _Share = 0.0
    """The largest share of a look-alike hue in an object's paint. Paints also fade towards grey."""
    size_m: tuple[_Size, _Size] = (0.07, 0.125)
    """The least and the greatest width of a plain object. Textured ones follow the greatest."""

    @pydantic.model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.size_m[0] > self.size_m[1]:
            raise ValueError(f"size_m must be the least and then the greatest width, not {self.size_m}")
        return self


def viewpoint(pinhole: Pinhole) -> Floats:
    """The camera's transform: aimed at the table's centre, from as far as takes in `VIEW_M`."""
    sides_px = pinhole.width, pinhole.height
    if (widest_deg := 2 * math.degrees(math.atan(max(sides_px) / 2 / pinhole.focal_px))) > _WIDEST_DEG + 1e-6:
        raise InputError(
            f"camera: it takes in {widest_deg:.0f}°, but the table fills {_WIDEST_DEG}°; lower fov_deg"
        )
    distance_m = pinhole.focal_px * max(span / side for span, side in zip(VIEW_M, sides_px, strict=True))
    place = (0, -distance_m * math.cos(SLANT_RAD), distance_m * math.sin(SLANT_RAD))
    return transform(place, (0, SLANT_RAD, math.pi / 2))


def form_of(kind: Kind) -> str:
    return kind.identity if kind.shape == EMPTY else kind.shape


def stock(size_m: tuple[float, float]) -> tuple[Body, ...]:
    """`MAX_OBJECTS` sizes of each of `FORMS` in turn, unpainted. A body's origin is its centre of mass."""
    least, most = size_m
    bodies = []
    for form in FORMS:
        for width in np.linspace(least if form in SHAPES else 0.9 * most, most, MAX_OBJECTS).tolist():
            height = {"mug": width, "box": width / 2}.get(form, _THICKNESS * width)
            bodies.append(Body(form, _shapes(form, width, height), _DENSITY_KG_M3 * width**2 * height))
    return tuple(bodies)


def _shapes(form: str, width: float, height: float) -> tuple[Shape, ...]:
    match form:
        case "circle":
            return (Shape(Cylinder(width / 2, height), "white"),)
        case "triangle":
            base, depth = 1.15 * width, 1.15 * width * math.sqrt(3) / 2
            return (Shape(Prism((base, depth, height)), "white", (0, depth / 6, 0)),)
        case "square":
            return (Shape(Box((0.9 * width, 0.9 * width, height)), "white"),)
        case "picture":
            return (Shape(Box((1.28 * width, 0.96 * width, height / 2)), "white", texture=form),)
        case "box":
            return (Shape(Box((width, width, height)), "white", texture=form),)
    radius, bar = height * 8 / 3 / math.tau, 0.1 * height  # The print is 8/3 as long as it is high.
    rung = Box((2.2 * bar, 1.4 * bar, bar))
    return (
        Shape(Cylinder(radius, height), "white", texture=form),
        # Solids are convex, so the hollow is a darker disc within the rim.
        Shape(
            Cylinder(0.86 * radius, 0.002), "white", (0, 0, height / 2 - 0.0005), mixed_with=(("ink", 0.55),)
        ),
        *(Shape(rung, "white", (-radius - bar, 0, side * 2.5 * bar)) for side in (1, -1)),
        Shape(Box((bar, 1.4 * bar, 6 * bar)), "white", (-radius - 2.6 * bar, 0, 0)),
    )


def painted(body: Body, color: str, spread: float, rng: np.random.Generator) -> Body:
    """The body in a paint that has strayed towards one of its look-alikes, and towards grey."""
    side, strayed, faded = rng.random(3).tolist()
    grey = faded * spread * _MOST_GREY
    mixture = (f"{LOOK_ALIKES[color][side < 0.5]}-paint", strayed * spread * (1 - grey)), ("grey", grey)
    shapes = []
    for shape in body.shapes:
        left = 1 - sum(share for _, share in shape.mixed_with)
        mixed_with = (*shape.mixed_with, *((name, share * left) for name, share in mixture if share))
        shapes.append(dataclasses.replace(shape, material=f"{color}-paint", mixed_with=mixed_with))
    return dataclasses.replace(body, shapes=tuple(shapes))
