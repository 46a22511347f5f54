"""The colour models as the present light leaves them: moved, widened, and tabulated on demand."""

import numpy as np

from chromagym.arrays import Bytes, Floats
from chromagym.vision import relabel
from chromagym.vision.surfaces import Surfaces, covariance_of

_REMEMBERED = 1 << 14


class Labeller:
    """Labels pictures, given the gains of each tile."""

    def __init__(self, surfaces: Surfaces) -> None:
        self._surfaces = surfaces
        self._table = np.zeros(relabel.SIDE**3, np.uint16)
        self._filled = np.zeros(_REMEMBERED, np.int32)
        self.forget()

    def forget(self) -> None:
        self.shifts, self.doubt = np.zeros((len(self._surfaces.labels), 3)), -1.0

    def aim(self, shifts: Floats, doubt: float) -> None:
        """Move each model by its shift in log levels, and widen all by `doubt`."""
        if doubt == self.doubt and np.abs(shifts - self.shifts).max() < 0.02:
            return
        self.shifts, self.doubt, own = shifts.copy(), doubt, self._surfaces
        wide = 0.5 if doubt else 0.0
        parts = own.packed(
            covariance_of(0.06 * doubt, 0.02 * doubt + 0.005), wide * own.shares * own.odds[own.owners]
        )
        parts[:3] += shifts[own.owners].T
        self._models = (own.densities, relabel.source_cells(shifts), parts, own.owners, own.labels, 1 - wide)
        count = self._filled[0]
        self._table[self._filled[1 : count + 1] if count < _REMEMBERED else slice(None)] = 0
        self._filled[0] = 0

    def label(self, image: Bytes, gains: Floats, patches: Floats) -> Bytes:
        labels = np.empty(image.shape[:2], np.uint8)
        rows = image.reshape(len(image), -1)
        relabel.label_pixels(rows, gains, patches, self._models, self._table, self._filled, labels)
        return labels
