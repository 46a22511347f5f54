"""The pinhole camera. Its frame is the robot's: x forward, y left, z up."""

import math
from dataclasses import dataclass

import numpy as np

from chromagym.arrays import Floats

FRAME_RATE_HZ = 30


@dataclass(frozen=True)
class Pinhole:
    """Square pixels, with pixel (0, 0) centred at the top left. The defaults are the ERS-7's."""

    width: int = 208
    height: int = 160
    horizontal_fov_rad: float = math.radians(56.9)

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(self.horizontal_fov_rad / 2)

    @property
    def rays(self) -> Floats:
        """The matrix that takes (column, row, 1) to that pixel's ray, scaled to a depth of 1."""
        pitch = 1 / self.focal_px
        left, top = pitch * (self.width - 1) / 2, pitch * (self.height - 1) / 2
        return np.array([[0, 0, 1], [-pitch, 0, left], [0, -pitch, top]])

    def project(self, points: Floats, camera: Floats) -> tuple[Floats, Floats]:
        """Pixels (column, row) and depths of world points, seen from the 3 × 4 transform `camera`."""
        scaled = (points - camera[:, 3]) @ camera[:, :3] @ np.linalg.inv(self.rays).T
        return scaled[..., :2] / scaled[..., 2:], scaled[..., 2]
