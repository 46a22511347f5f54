"""The carpet as a light meter. It is in nearly every view, and unlike the room it is the same everywhere."""

import functools
from typing import NamedTuple

import numpy as np

from chromagym.agents.detection import GREEN
from chromagym.agents.projection import SAME_COLOR, appearance, is_near
from chromagym.agents.samples import rounded
from chromagym.agents.senses import View
from chromagym.arrays import Bytes, Floats, Ints, Singles
from chromagym.vision import Vignette
from chromagym.vision.illumination import Snapshot
from chromagym.vision.vignette import squared_radii
from chromagym.world import field

_GRID = (32, 24)
_FARTHEST_M, _MARGIN_M = 2.0, 0.25
_CORNERS = 0.6  # Beyond this squared radius, an error in the measured vignetting would show.
_LEAST_PIXELS = 60


class Reading(NamedTuple):
    """Carpet pixels of one frame, or of several."""

    pixels: Bytes
    """RGB, with the lens's unevenness still in."""
    radii_squared: Floats
    labels: Bytes
    """What the colour map made of them."""

    @property
    def green_share(self) -> float:
        return int(np.count_nonzero(self.labels == GREEN)) / len(self.labels)

    def snapshot(self, lens: Vignette) -> Snapshot:
        return Snapshot.of(np.maximum(lens.undo_pixels(self.pixels, self.radii_squared), 0))

    def look(self, lens: Vignette) -> Singles:
        """The carpet's mean `appearance`."""
        mean = lens.undo_pixels(self.pixels, self.radii_squared).mean(axis=0)
        return appearance(rounded(mean))


def pooled(readings: list[Reading]) -> Reading:
    return Reading(*map(np.concatenate, zip(*readings, strict=True)))


@functools.cache
def _grid(width: int, height: int) -> tuple[Ints, Floats]:
    """Columns, rows and ones; and the squared radii."""
    across, down = ((np.arange(count) + 0.5) / count for count in _GRID)
    columns, rows = (each.ravel().astype(int) for each in np.meshgrid(across * width, down * height))
    radii_squared = squared_radii(columns, rows, width, height)
    inner = radii_squared < _CORNERS
    return np.array([columns, rows, np.ones_like(rows)])[:, inner], radii_squared[inner]


def read_carpet(view: View, color_space: str) -> Reading | None:
    """The commonest colour among the pixels whose rays meet the carpet, if there are enough.

    It uses no colour map, so it works in any light.
    """
    pinhole, camera = view.frame.pinhole, view.camera_on_field
    grid, radii_squared = _grid(pinhole.width, pinhole.height)
    rays = camera[:, :3] @ pinhole.rays @ grid
    along = camera[2, 3] / np.maximum(-rays[2], 1e-3)
    x, y = np.abs(camera[:2, 3:] + rays[:2] * along)
    end, side = field.CARPET_HALF_M
    (chosen,) = np.nonzero((along < _FARTHEST_M) & (x < end - _MARGIN_M) & (y < side - _MARGIN_M))
    if len(chosen) < _LEAST_PIXELS:
        return None
    columns, rows = grid[0, chosen], grid[1, chosen]
    pixels = Vignette().undo(view.raw_image[None, rows, columns], color_space)[0]
    looks = appearance(pixels)
    kept = is_near(looks, np.sort(looks, axis=0)[len(looks) // 2], 1.5 * SAME_COLOR)
    if kept.mean() < 0.7:  # The ball or a goal fills the view.
        return None
    return Reading(pixels[kept], radii_squared[chosen[kept]], view.frame.labels[rows[kept], columns[kept]])
