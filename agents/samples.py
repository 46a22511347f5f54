"""Pixels gathered for each colour, and the palette that they give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromagym.agents.detection import GREEN, WHITE
from chromagym.agents.projection import SAME_COLOR, Patch, appearance, is_near
from chromagym.agents.senses import Palette, View
from chromagym.agents.viewpoints import Sight
from chromagym.arrays import Bools, Bytes, Floats, Ints, Singles
from chromagym.vision import OTHER, ColorMap, Histogram, Vignette, fit_color_model
from chromagym.vision.vignette import squared_radii
from chromagym.world import field
from chromagym.world.scene import Ring

_PIXELS_A_PATCH = 200
_PIXELS_A_SURVEY = 700
_PIXELS_A_MODEL = 12_000
_LEAST_PIXELS = 40
_SHADING_SD = 0.1
"""Of log level. A surface turns up in better and worse light than where it was sampled."""
_FRINGE_SHARE, _MOST_MIXED = 0.1, 0.35
_TAPE_WEIGHT = 10.0
UNEVEN = -1  # The surface of pixels that say nothing about the lens.


class Batch(NamedTuple):
    pixels: Bytes
    """RGB, with the lens's unevenness still in."""
    radii_squared: Floats
    surfaces: Ints


def typical(pixels: Bytes) -> Singles:
    return np.asarray(np.median(appearance(pixels), axis=0))


class Samples:
    """The batches of pixels gathered so far, by label."""

    def __init__(self, color_space: str, rng: np.random.Generator) -> None:
        self._color_space, self._rng = color_space, rng
        self.batches: dict[int, list[Batch]] = {}
        self.looks: dict[int, Singles] = {}
        """The typical `appearance` of each colour in the latest palette."""

    def add(self, label: int, batch: Batch) -> None:
        if len(batch.pixels):
            self.batches.setdefault(label, []).append(batch)

    def forget(self, label: int) -> None:
        self.batches.pop(label, None)
        self.looks.pop(label, None)

    def cut(self, view: View, patch: Patch, surface: int) -> tuple[Batch, Singles]:
        """A patch's pixels, less those unlike the rest, and their typical appearance."""
        chosen = self._rng.permutation(len(patch.rows))[:_PIXELS_A_PATCH]
        columns, rows, parts = (values[chosen] for values in patch)
        pixels = view.frame.image[rows, columns]
        look = typical(pixels)
        kept = is_near(appearance(pixels), look, 1.2 * SAME_COLOR)
        return self._batch(view, columns[kept], rows[kept], 16 * surface + parts[kept]), look

    def nearest_color(self, look: Singles, within: float = SAME_COLOR) -> int | None:
        """The known colour that an appearance could be, if any."""
        apart = {label: math.dist(look, known) for label, known in self.looks.items() if label != OTHER}
        return min((label for label in apart if apart[label] < within), key=apart.__getitem__, default=None)

    def survey(self, view: View, sights: Sequence[Sight]) -> None:
        """Sample carpet, tape and background, by where the pose says that random pixels' rays end."""
        pinhole, camera = view.frame.pinhole, view.camera_on_field
        columns, rows = self._rng.integers((pinhole.width, pinhole.height), size=(_PIXELS_A_SURVEY, 2)).T
        east, north, up = camera[:, :3] @ pinhole.rays @ (columns, rows, np.ones(len(rows)))
        x0, y0, z0 = camera[:, 3]
        along = z0 / np.maximum(-up, 1e-3)
        x, y, level = x0 + along * east, y0 + along * north, np.hypot(east, north)
        range_m, margin_m = along * level, 0.15 + 0.1 * np.minimum(along * level, 6)
        is_free = np.ones(len(rows), bool)
        for sight in sights:
            away_m = math.hypot(sight.pose.x - x0, sight.pose.y - y0)
            toward = (east * (sight.pose.x - x0) + north * (sight.pose.y - y0)) / (level * away_m)
            is_free &= (
                (toward < math.cos(min(math.atan2(sight.radius_m, away_m) + 0.15, math.pi)))
                | (range_m < away_m - sight.radius_m - 0.1)
                | (z0 + up / level * away_m > 0.55)
            )
        beyond_m = np.maximum(np.abs(x) - field.CARPET_HALF_M[0], np.abs(y) - field.CARPET_HALF_M[1])
        pixels = view.frame.image[rows, columns]
        looks, unknown = appearance(pixels), np.full(len(rows), UNEVEN)

        def keep(label: int, chosen: Bools, surfaces: Ints) -> None:
            self.add(label, self._batch(view, columns[chosen], rows[chosen], surfaces[chosen]))

        on_carpet = is_free & (beyond_m < -margin_m / 2)
        if np.count_nonzero(on_carpet) < _LEAST_PIXELS:
            return
        carpet = np.median(pixels[on_carpet], axis=0)
        green = self.looks.get(GREEN, appearance(carpet.astype(np.uint8)))
        is_green = is_near(looks, green, 1.5 * SAME_COLOR)
        tiles = np.rint(x / 0.3).astype(int) * 100 + np.rint(y / 0.3).astype(int)
        keep(GREEN, on_carpet & is_green, tiles + 10_000)
        # Tape is brighter than carpet in every channel, which no paint is, and far brighter than the floor.
        is_bright = (pixels > 1.3 * carpet).all(axis=1) & (pixels.sum(axis=1) > 2.3 * carpet.sum())
        keep(WHITE, on_carpet & is_bright & (range_m < 1.2) & (_from_tape_m(x, y) < margin_m), unknown)
        keep(OTHER, is_free & (beyond_m > margin_m) & ~is_near(looks, green), unknown)

    def palette(self) -> Palette:
        """Measure the lens on all the samples, undo it, and fit a model to each colour."""
        joined = {
            label: Batch(*map(np.concatenate, zip(*own, strict=True))) for label, own in self.batches.items()
        }
        joined = {label: batch for label, batch in joined.items() if len(batch.pixels) >= _LEAST_PIXELS}
        chosen = {label: self._draw(batch) for label, batch in joined.items()}
        vignette = _measure(joined)
        even = {
            label: vignette.undo_pixels(pixels[chosen[label]], radii_squared[chosen[label]])
            for label, (pixels, radii_squared, _) in joined.items()
        }
        self.looks = {label: typical(rounded(pixels)) for label, pixels in even.items()}
        if GREEN in even and WHITE in even:
            even[GREEN] = self._fringed(even[GREEN], even[WHITE])
        # The background is many paints, even where a test on a few pixels cannot tell.
        models = {
            label: (Histogram.fit if label == OTHER else fit_color_model)(shaded(pixels, self._rng))
            for label, pixels in even.items()
        }
        return Palette(ColorMap(models), vignette)

    def _draw(self, batch: Batch) -> Ints:
        """The pixels for a model. Tape is thin, and would be swamped by the white of beacons and goals."""
        is_surveyed = batch.surfaces == UNEVEN
        weights = np.where(is_surveyed, _TAPE_WEIGHT, 1.0)
        return self._rng.choice(len(weights), _PIXELS_A_MODEL, p=weights / weights.sum())

    def _fringed(self, pixels: Floats, beside: Floats) -> Floats:
        """With a few of them partly mixed with another colour, as the carpet is beside a blurred line."""
        shape = len(pixels), 1
        mixed = (self._rng.random(shape) < _FRINGE_SHARE) * self._rng.uniform(0, _MOST_MIXED, shape)
        return np.asarray(np.sqrt((1 - mixed) * pixels**2 + mixed * beside**2))

    def blends(self, labels: Sequence[int]) -> Bytes:
        """Random shades and mixtures of the usual pixels of these colours, as edges and shadows make them."""
        usual = []
        for label in filter(self.looks.__contains__, labels):
            pixels = np.concatenate([batch.pixels for batch in self.batches[label]])
            pixels = pixels[is_near(appearance(pixels), self.looks[label])]
            usual.append(self._rng.choice(pixels, _PIXELS_A_MODEL) if len(pixels) else pixels)
        one, other = self._rng.choice(np.concatenate(usual), (2, 3 * _PIXELS_A_MODEL)).astype(float)
        share, shade = self._rng.random((2, len(one), 1))
        mixed = np.sqrt(share * one**2 + (1 - share) * other**2) * (0.5 + 0.7 * shade)
        return np.asarray(np.minimum(mixed, 255), np.uint8)

    def _batch(self, view: View, columns: Ints, rows: Ints, surfaces: Ints) -> Batch:
        pixels = Vignette().undo(view.raw_image[None, rows, columns], self._color_space)[0]
        pinhole = view.frame.pinhole
        radii_squared = squared_radii(columns, rows, pinhole.width, pinhole.height)
        if view.drift:
            lens, gains = view.drift
            pixels = rounded(
                lens.apply_pixels(lens.undo_pixels(pixels, radii_squared) / gains, radii_squared)
            )
        return Batch(pixels, radii_squared, surfaces)


def shaded(pixels: Bytes | Floats, rng: np.random.Generator) -> Bytes:
    """The pixels, each in slightly better or worse light."""
    return rounded(pixels * rng.lognormal(0, _SHADING_SD, (len(pixels), 1)))


def rounded(pixels: Floats) -> Bytes:
    return np.asarray(np.clip(np.rint(pixels), 0, 255), np.uint8)


def _measure(batches: dict[int, Batch]) -> Vignette:
    even = [
        (pixels[surfaces != UNEVEN], radii[surfaces != UNEVEN], 16 * surfaces[surfaces != UNEVEN] + label)
        for label, (pixels, radii, surfaces) in batches.items()
    ]
    if not any(len(pixels) for pixels, _, _ in even):
        return Vignette()
    return Vignette.measure(*map(np.concatenate, zip(*even, strict=True)))


def _from_tape_m(x: Floats, y: Floats) -> Floats:
    """Roughly, the distance to the nearest line."""
    distances = [
        np.abs(np.hypot(x - mark.center[0], y - mark.center[1]) - mark.radius)
        if isinstance(mark, Ring)
        else np.maximum(
            np.abs(x - mark.center[0]) - mark.size[0] / 2, np.abs(y - mark.center[1]) - mark.size[1] / 2
        )
        for mark in field.CARPET.markings
    ]
    return np.asarray(np.min(distances, axis=0))
