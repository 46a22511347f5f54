"""Time the tabletop's frames beside stock `getCameraImage` on the same scenes, on one core, in one run."""

import math
import os
import statistics
import time
from collections.abc import Callable

import numpy as np

from chromagym.envs.table import CAMERA, Conditions, Table
from chromagym.sim import meshes
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import choose_lighting
from chromagym.sim.physics import Client, position_and_quaternion, pybullet
from chromagym.world.scene import Box, Cylinder, Shape, transform
from chromagym.world.things import KINDS

COUNTS = 1, 4, 8, 16
CONDITIONS = {"benign": Conditions(), "shaken, crowded": Conditions(shake=2, crowding=0.3, paint_spread=0.5)}
SCENES, FRAMES, STOCK_FRAMES = 7, 20, 2
BOX = 260, 180, 120, 120


class Stock:
    """PyBullet alone, with less to do: plain colours, one light and no shadows."""

    def __init__(self, table: Table) -> None:
        self.client = client = Client()
        self._add(Shape(Box((1.5, 1.4, 0.04)), "table", (0, 0.1, -0.02)), transform())
        for body, pose in zip(table.scene.bodies[1:], table.scene.poses[1:], strict=True):
            for shape in body.shapes:
                self._add(shape, pose)
        ahead, _, up, eye = table.viewpoint.T
        self.view = client.computeViewMatrix(eye, eye + ahead, up)
        fov_deg = 2 * math.degrees(math.atan(CAMERA.height / 2 / CAMERA.pinhole.focal_px))
        self.projection = client.computeProjectionMatrixFOV(fov_deg, CAMERA.width / CAMERA.height, 0.1, 5)

    def _add(self, shape: Shape, pose: np.ndarray) -> None:
        solid = shape.solid
        if isinstance(solid, Box):
            seen = {"shapeType": pybullet.GEOM_BOX, "halfExtents": np.divide(solid.size, 2).tolist()}
        elif isinstance(solid, Cylinder):
            seen = {"shapeType": pybullet.GEOM_CYLINDER, "radius": solid.radius, "length": solid.length}
        else:
            corners = meshes.of_solid(solid).reshape(-1, 3).tolist()
            seen = {
                "shapeType": pybullet.GEOM_MESH,
                "vertices": corners,
                "indices": list(range(len(corners))),
            }
        frame = pose @ np.vstack([transform(shape.position, shape.rpy), (0, 0, 0, 1)])
        visual = self.client.createVisualShape(**seen)
        self.client.createMultiBody(0, -1, visual, *position_and_quaternion(frame))

    def frame(self, _index: int) -> tuple:
        return self.client.getCameraImage(CAMERA.width, CAMERA.height, self.view, self.projection)


def mean_ms(work: Callable[[int], object], count: int) -> float:
    """After one call to warm up."""
    work(count)
    start = time.perf_counter()
    for index in range(count):
        work(index)
    return (time.perf_counter() - start) / count * 1e3


def scene_ms(table: Table, count: int, seed: int) -> list[float]:
    """Stock's frame, our frame, our box and our reset. In turn, so that a busy moment slows them all."""
    rng = np.random.default_rng(seed)
    kinds = [KINDS[index] for index in rng.integers(len(KINDS), size=count)]
    reset_ms = mean_ms(lambda _: table.reset(kinds, rng), 3)
    lamps = Lamps(choose_lighting(), rng)
    return [
        mean_ms(Stock(table).frame, STOCK_FRAMES),
        mean_ms(lambda index: table.frame(lamps, index / 30), FRAMES),
        mean_ms(lambda index: table.frame(lamps, index / 30, BOX), FRAMES),
        reset_ms,
    ]


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"{'Times in ms':16}{'objects':>8}{'stock':>8}{'frame':>8}{'× stock':>9}{'box':>9}{'reset':>8}")
    for name, conditions in CONDITIONS.items():
        table = Table(conditions=conditions)
        for count in COUNTS:
            times = [scene_ms(table, count, 10_000 + scene) for scene in range(SCENES)]
            stock, frame, box, reset = map(statistics.median, zip(*times, strict=True))
            print(f"{name:16}{count:8}{stock:8.1f}{frame:8.2f}{stock / frame:9.1f}{box:9.2f}{reset:8.1f}")


if __name__ == "__main__":
    main()
