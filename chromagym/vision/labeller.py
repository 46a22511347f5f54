"""The colour models as the present light leaves them: moved, widened, and tabulated on demand."""

from typing import NamedTuple

import numpy as np

from chromagym.arrays import Bytes, Floats
from chromagym.vision import relabel
from chromagym.vision.residuals import model_shifts
from chromagym.vision.surfaces import Surfaces, covariance_of

_REMEMBERED = 1 << 14
_SENSOR_NOISE = 2.5  # In levels. Undoing a dim light magnifies it.


class Aim(NamedTuple):
    """How the models differ from those that were learned."""

    shifts: Floats
    """Of each part, in log levels."""
    log_gains: Floats
    leak: float
    """The size of the leaks that may remain. At zero, nothing is widened."""

    def is_near(self, other: "Aim") -> bool:
        """Whether labels would hardly differ."""
        return bool(
            abs(self.leak - other.leak) < 0.01
            and np.abs(self.shifts - other.shifts).max() < 0.04
            and np.abs(self.log_gains - other.log_gains).max() < 0.2
        )


class Labeller:
    """Labels pictures. It keeps only a cache, so its answers depend on its arguments alone."""

    def __init__(self, surfaces: Surfaces) -> None:
        self._surfaces, self._leakiness = surfaces, surfaces.leakiness()
        self._table = np.zeros(relabel.ENTRIES, np.uint16)
        self._filled = np.zeros(_REMEMBERED, np.int32)
        self._aim: Aim | None = None

    def label(self, image: Bytes, aim: Aim, gains: Floats, patches: Floats) -> Bytes:
        """`gains` and `patches` are two sets of log gains for each tile."""
        if aim is not self._aim:
            self._take(aim)
        labels = np.empty(image.shape[:2], np.uint8)
        rows = image.reshape(len(image), -1)
        relabel.label_pixels(rows, gains, patches, self._models, self._table, self._filled, labels)
        return labels

    def _take(self, aim: Aim) -> None:
        self._aim, own = aim, self._surfaces
        wide = min(0.5 + 10 * aim.leak, 0.9) if aim.leak else 0.0
        noise = _SENSOR_NOISE**2 * np.maximum(np.exp(-2 * aim.log_gains) - 1, 0) * np.exp(-2 * own.means)
        variances = noise + (0.25 * aim.leak) ** 2 * self._leakiness
        widening = covariance_of(0.09, 0.01) + variances[:, None] * np.eye(3)
        parts = own.packed(widening, wide * own.shares * own.odds[own.owners])
        parts[:3] += aim.shifts.T
        sources = relabel.source_cells(model_shifts(own, aim.shifts))
        self._models = (own.densities, sources, parts, own.owners, own.labels, 1 - wide)
        count = self._filled[0]
        self._table[self._filled[1 : count + 1] if count < _REMEMBERED else slice(None)] = 0
        self._filled[0] = 0
