"""Visibility and light: from a scene and a viewpoint to the signal that reaches the sensor."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import cv2
import numpy as np

from chromagym.arrays import Bytes, Floats, Ints, Singles
from chromagym.sim.render import prints, shading, shadows, solids, tape, tiles, visibility
from chromagym.world.camera import Pinhole
from chromagym.world.materials import COLORS, MATERIAL_INDEX, MATERIALS
from chromagym.world.scene import Body, Box, Cylinder, Prism, Shape, Solid, transform

Look: TypeAlias = Callable[[Floats, Floats, int, int], tuple[Singles, Ints]]
"""Another source of visibility: (origin, rays, width, height) to each pixel's depth and shape."""

_GLOSS = np.array([material.gloss for material in MATERIALS.values()], np.float32)
_TAPE, _INK = MATERIAL_INDEX["tape"], MATERIAL_INDEX["ink"]
_LABELS = np.array([COLORS.index(material.color) for material in MATERIALS.values()], np.uint8)
_STILL = np.zeros(3)


def padded(size: int) -> int:
    """The next whole number of tiles, in pixels."""
    return -(-size // tiles.SIZE) * tiles.SIZE


def aligned(*shape: int) -> Singles:
    """Zeros that start on a cache line, so that no packet straddles two."""
    spare = np.zeros(math.prod(shape) + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _kind_and_half(solid: Solid) -> tuple[int, Sequence[float]]:
    if isinstance(solid, Box | Prism):
        return solids.BOX if isinstance(solid, Box) else solids.PRISM, [edge / 2 for edge in solid.size]
    if isinstance(solid, Cylinder):
        return solids.CYLINDER, (solid.radius, solid.radius, solid.length / 2)
    return solids.SPHERE, (solid.radius,) * 3


def _palette(mixed: Sequence[Shape]) -> Singles:
    """What takes a response by material to one with a row for each mixed paint, before the perfect white."""
    palette = np.insert(np.eye(len(MATERIALS) + 1, dtype=np.float32), [-1] * len(mixed), 0, axis=0)
    for shares, shape in zip(palette[len(MATERIALS) : -1], mixed, strict=True):
        for material, share in shape.mixed_with:
            shares[MATERIAL_INDEX[material]] += share
        shares[MATERIAL_INDEX[shape.material]] += 1 - shares.sum()
    return palette


class Renderer:
    """Draws one list of bodies through one pinhole. Call `see`, then `shade`, `labels` or `depth`."""

    def __init__(self, bodies: Sequence[Body], pinhole: Pinhole) -> None:
        self.pinhole, self._rays = pinhole, pinhole.rays
        height, width = padded(pinhole.height), padded(pinhole.width)
        rows, columns = height // tiles.SIZE, width // tiles.SIZE
        self._views = np.zeros(1, tiles.VIEW)
        self.whole: tiles.Window = (0, 0, width, height)
        self._nearness, self._seen, self._taped = aligned(3, height, width)
        self._spans = aligned(len(tiles.PLANES), rows, columns + tiles.SIZE)
        self._anywhere: Singles = self._spans[:2] + np.array([np.inf, 0], np.float32)[:, None, None]
        self._found = np.zeros((rows * columns, 2), np.int32)
        self._scratch = np.zeros(2, solids.SOLID)
        self._shaded = np.zeros((0, rows, columns), np.int64)
        self._stretches = aligned(shading.STRETCHES * shading.STRETCH.itemsize // 4).view(shading.STRETCH)
        self._footprints = aligned(tiles.SIZE, 4, tiles.SIZE)
        self._steady = np.ones((1, height), np.float32)
        self._labels_given: Bytes | None = None
        self.describe(bodies)

    def describe(self, bodies: Sequence[Body]) -> None:
        """Draw these bodies from now on."""
        owners = [index for index, body in enumerate(bodies) for _ in body.shapes]
        shapes = [shape for body in bodies for shape in body.shapes]
        self._owners = np.array(owners)
        self._mounts = np.array([transform(shape.position, shape.rpy) for shape in shapes])
        self._solids = np.zeros(len(shapes), solids.SOLID)
        kinds, halves = zip(*(_kind_and_half(shape.solid) for shape in shapes), strict=True)
        self._solids["kind"], self._solids["half"] = kinds, halves
        self._casters = np.flatnonzero([bodies[owner].casts_shadow for owner in owners])
        self._materials = np.array([MATERIAL_INDEX[shape.material] for shape in shapes])
        # Two more entries, for the indices of tape and of nothing.
        self._label_of = np.append(_LABELS[self._materials], [_LABELS[_TAPE], 0]).astype(np.uint8)
        carpet = next((index for index, owner in enumerate(owners) if bodies[owner].markings), len(shapes))
        self._ground = (
            carpet,
            next((i for i, shape in enumerate(shapes) if shape.material == "floor"), carpet),
        )
        self._markings = tape.bounds([marking for body in bodies for marking in body.markings])
        self._has_tape = any(body.markings for body in bodies)
        mixed = [index for index, shape in enumerate(shapes) if shape.mixed_with]
        self._palette = _palette([shapes[index] for index in mixed]) if mixed else None
        self._given_response: Singles | None = None
        self._materials[mixed] = len(MATERIALS) + np.arange(len(mixed))
        self._gloss = _GLOSS if self._palette is None else self._palette[:-1, :-1] @ _GLOSS
        self._prints = prints.listed(shapes, self._materials)
        self._materials[self._prints["solid"]] = shading.PRINTED
        # A window's outlines are filtered against the pixels around it, which must name no former solid.
        self._seen.fill(visibility.NOTHING)
        self._taped.fill(0)

    def see(
        self,
        poses: Floats,
        camera: Floats,
        spin: Floats = _STILL,
        readout_s: float = 0.0,
        look: Look | None = None,
        window: tiles.Window | None = None,
    ) -> None:
        """Find the surface in each pixel. `spin` is the camera's angular velocity, in its own frame.

        With a `window`, this and `shade` work only there, and the pixels along its border come out wrong.
        """
        views, nearness, seen = self._views, self._nearness, self._seen
        tiles.aim(views, camera, self._rays, spin, readout_s, self.pinhole.height, window or self.whole)
        visibility.place(self._solids, self._mounts, self._owners, poses)
        if look is None:
            visibility.cast(self._solids, views, nearness, seen, self._anywhere, self._spans, self._found)
        else:
            depth, shapes = look(
                views["origin"][0].astype(float), views["rays"][0].astype(float), *seen.shape[::-1]
            )
            nearness[:] = np.where(shapes >= 0, 1 / depth, 0)
            seen[:] = np.where(shapes == len(self._solids), self._ground[0], shapes)
            self._labels_given = self._label_of[shapes[: self.pinhole.height, : self.pinhole.width]]
            visibility.adopt(self._solids, views, self._spans)
        visibility.measure(views, nearness, seen, self._taped, self._spans)
        if self._has_tape:
            ground = *self._markings, self._ground
            tape.cover(*ground, views, seen, self._anywhere, self._spans, self._found, self._taped)

    def shade(self, sources: Singles, response: Singles, flicker: Singles | None, signal: Singles) -> None:
        """Fill in `signal`, 3 × height × width in whole tiles, under a light as `Lamps` describes it.

        A changed `response` must be a new array.
        """
        if response is not self._given_response:
            self._take_light(response)
        response, lit, visible = self._response, self._lit, (self._views, self._nearness, self._seen)
        shadows.cast(
            self._solids,
            self._casters,
            sources,
            lit,
            *visible,
            self._spans,
            self._found,
            self._scratch,
            self._shaded,
        )
        finishes = self._solids, self._materials, self._gloss, _TAPE, self._ground[0]
        lights = sources, response, self._steady if flicker is None else flicker, lit, self._shaded
        shading.shade(*finishes, *lights, *visible, self._taped, self._spans, self._stretches, signal)
        if len(self._prints):
            inked = self._solids, self._prints, self._gloss, prints.atlas().sums, _INK
            prints.apply(*inked, *lights, *visible, self._spans, self._found, self._footprints, signal)
        visibility.filter_edges(
            self._solids, self._ground, self._views, self._seen, self._taped, self._spans, signal
        )

    def _take_light(self, response: Singles) -> None:
        if len(self._steady) != len(response):
            self._shaded = np.zeros((len(response) - 1, *self._shaded.shape[1:]), np.int64)
            self._steady = np.ones((len(response), len(self._seen)), np.float32)
        # The signal is linear in the reflectance, so it mixes as spectra do.
        self._response = response if self._palette is None else self._palette @ response
        self._given_response = response
        self._lit = response[:-1, -1, 1].nonzero()[0].astype(np.uint32)

    def labels(self) -> Bytes:
        """The index into `COLORS` of the surface at the centre of each pixel."""
        if self._labels_given is not None:
            return self._labels_given.copy()
        labels = np.empty((self.pinhole.height, self.pinhole.width), np.uint8)
        visibility.label(self._seen, self._taped, self._label_of, labels)
        return labels

    def owners(self) -> Bytes:
        """The index of the body at the centre of each pixel, up to 255. Nothing counts as body 0."""
        owners = np.empty((self.pinhole.height, self.pinhole.width), np.uint8)
        owner_of = np.append(self._owners, [0, 0]).astype(np.uint8)
        visibility.label(self._seen, self._taped, owner_of, owners)
        return owners

    def shares(self) -> Floats:
        """The share of the picture that each of `COLORS` fills."""
        labels = self.labels()
        counts = cv2.calcHist([labels], [0], None, [len(COLORS)], [0, len(COLORS)])
        return np.divide(counts.ravel(), labels.size, dtype=float)

    def depth(self) -> Singles:
        """Each pixel's distance along the optical axis, in metres."""
        with np.errstate(divide="ignore"):
            return np.asarray(1 / self._nearness[: self.pinhole.height, : self.pinhole.width], np.float32)
