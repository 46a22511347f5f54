"""The 6 × 9 × 12 pose cells, and sets of colours as bits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chromagym.arrays import Floats, Ints
from chromagym.world import field
from chromagym.world.scene import Pose

PLANNED = ("orange", "yellow", "blue", "pink", "red", "navy")
"""The colours that take a walk. Green and white are learned on the spot."""
COLOR_SETS = 1 << len(PLANNED)


def color_set(colors: Iterable[str]) -> int:
    """Bit i says whether `PLANNED[i]` is among the colours."""
    return sum(1 << PLANNED.index(color) for color in set(colors) if color in PLANNED)


def flags(color_sets: Ints | int) -> Ints:
    """Each set as a row of zeros and ones: the c of equation 8."""
    return np.asarray(np.asarray(color_sets)[..., None] >> np.arange(len(PLANNED)) & 1)


def wrapped(angles_rad: Floats) -> Floats:
    return np.asarray(angles_rad - math.tau * np.rint(angles_rad / math.tau))


@dataclass(frozen=True)
class Grid:
    """Cells over the area inside the lines, numbered with the heading running fastest."""

    shape: tuple[int, int, int] = (9, 6, 12)
    """Along x, along y, and headings."""

    @cached_property
    def pitch(self) -> Floats:
        return np.asarray(
            np.divide([2 * field.LINES_HALF_M[0], 2 * field.LINES_HALF_M[1], math.tau], self.shape)
        )

    @cached_property
    def indices(self) -> Ints:
        return np.indices(self.shape).reshape(3, -1).T

    @cached_property
    def poses(self) -> Floats:
        """The middle of each cell."""
        x, y, theta = ((self.indices + np.array([0.5, 0.5, 0])) * self.pitch - (*field.LINES_HALF_M, 0)).T
        return np.column_stack([x, y, wrapped(theta)])

    @cached_property
    def moves(self) -> Floats:
        """Every difference between two cells' poses."""
        along, across, headings = self.shape
        steps = np.indices((2 * along - 1, 2 * across - 1, headings)).reshape(3, -1).T
        x, y, theta = ((steps - (along - 1, across - 1, 0)) * self.pitch).T
        return np.column_stack([x, y, wrapped(theta)])

    def move_between(self, starts: Ints, ends: Ints) -> Ints:
        """The row of `moves` that leads from each start cell to each end cell."""
        along, across, headings = self.shape
        x, y, theta = self.indices[ends].T[:, None] - self.indices[starts].T[:, :, None]
        return np.asarray(((x + along - 1) * (2 * across - 1) + y + across - 1) * headings + theta % headings)

    def pose(self, cell: int) -> Pose:
        return Pose(*self.poses[cell].tolist())

    def cell_at(self, poses: Floats) -> Ints:
        """The nearest cell to each pose."""
        steps = np.rint((poses - self.poses[0]) / self.pitch).astype(int)
        return np.asarray(
            np.ravel_multi_index(tuple(np.moveaxis(steps, -1, 0)), self.shape, ("clip", "clip", "wrap"))
        )


GRID = Grid()
