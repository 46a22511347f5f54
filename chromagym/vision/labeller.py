"""The colour models as the present light leaves them: moved, widened, and tabulated on demand."""

from typing import NamedTuple

import numpy as np

from chromagym.arrays import Bytes, Floats
from chromagym.vision import relabel
from chromagym.vision.residuals import model_shifts
from chromagym.vision.surfaces import Surfaces, covariance_of

_REMEMBERED = 1 << 16
_SENSOR_NOISE = 2.5  # In levels. Undoing a dim light magnifies it.


class Aim(NamedTuple):
    """How the models differ from those that were learned."""

    shifts: Floats
    """Of each part, in log levels."""
    log_gains: Floats
    leak: float
    """The size of the leaks that may remain. At zero, nothing is widened."""

    def is_near(self, other: "Aim", slack: float) -> bool:
        """Whether labels would hardly differ. `slack` multiplies the tolerances."""
        return bool(
            abs(self.leak - other.leak) < 0.01 * slack
            and np.abs(self.shifts - other.shifts).max() < 0.04 * slack
            and np.abs(self.log_gains - other.log_gains).max() < 0.2 * slack
        )


class Labeller:
    """Labels pictures. It keeps only a cache, so its answers depend on its arguments alone."""

    def __init__(self, surfaces: Surfaces) -> None:
        self._surfaces, self._leakiness = surfaces, surfaces.leakiness()
        self._table = np.zeros(relabel.ENTRIES, np.uint16)
        self._filled = np.zeros(_REMEMBERED, np.int32)
        self._ends = np.bincount(surfaces.owners).cumsum()
        self._aim: Aim | None = None
        self._make_room(0)

    def label(self, image: Bytes, aim: Aim, gains: Floats, patches: Floats, base: Bytes | None) -> Bytes:
        """`gains` and `patches` are two sets of log gains for each tile.

        Given `base` labels, it changes those in place, and only in the tiles where the two sets differ.
        """
        if aim is not self._aim:
            self._take(aim)
        if 3 * (width := image.shape[1]) != self._lines.shape[2]:
            self._make_room(width)
        labels = np.empty(image.shape[:2], np.uint8) if base is None else base
        rows = image.reshape(len(image), -1)
        relabel.label_pixels(
            rows, gains, patches, base is None, self._models, self._memory, self._lines, labels
        )
        return labels

    def _make_room(self, width: int) -> None:
        self._lines = np.zeros((2, 3, 3 * width), np.uint16)
        scratch = np.zeros((4, len(self._surfaces.owners)), np.float32)
        planes, entries = np.zeros((3, width), np.uint8), np.zeros(width, np.uint32)
        self._memory = self._table, self._filled, scratch, np.zeros(3 * width, np.uint8), planes, entries

    def _take(self, aim: Aim) -> None:
        self._aim, own = aim, self._surfaces
        wide = min(0.5 + 10 * aim.leak, 0.9) if aim.leak else 0.0
        noise = _SENSOR_NOISE**2 * np.maximum(np.exp(-2 * aim.log_gains) - 1, 0) * np.exp(-2 * own.means)
        variances = noise + (0.25 * aim.leak) ** 2 * self._leakiness
        widening = covariance_of(0.09, 0.01) + variances[:, None] * np.eye(3)
        parts = own.packed(widening, wide * own.shares * own.odds[own.owners])
        parts[:3] += aim.shifts.T
        sources = relabel.source_cells(model_shifts(own, aim.shifts), own.is_filled)
        self._models = (own.densities.reshape(-1), sources, parts, self._ends, own.labels, 1 - wide)
        count = self._filled[0]
        self._table[self._filled[1 : count + 1] if count < _REMEMBERED else slice(None)] = 0
        self._filled[0] = 0
