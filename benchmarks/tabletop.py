"""Time the tabletop's steps beside stock `getCameraImage` on the same scenes, on one core, in one run."""

import math
import statistics
import time
from collections.abc import Callable

import gymnasium as gym
import numpy as np

from chromagym.envs.table import CAMERA, Table
from chromagym.sim import meshes
from chromagym.sim.physics import Client, position_and_quaternion, pybullet
from chromagym.vision.operators import Operator
from chromagym.world.scene import Box, Cylinder, Shape, transform
from envs import use_one_core  # noqa: TID251  The script beside this one.

COUNTS = 1, 4, 8, 16
SCENES, FRAMES, STOCK_FRAMES = 7, 20, 2
IDLE = Operator("idle", ("done",), lambda _image, _mask: "done")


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


def scene_ms(whole: gym.Env, windowed: gym.Env, count: int, seed: int) -> list[float]:
    """Stock's frame, a step that gives the whole image, a default step with a look, and a reset, in turn."""
    reset_ms = mean_ms(lambda _: whole.reset(seed=seed, options={"objects": count}), 2)
    windowed.reset(seed=seed, options={"objects": count})
    return [
        mean_ms(Stock(whole.unwrapped.table).frame, STOCK_FRAMES),
        mean_ms(lambda _: whole.step(whole.unwrapped.briefing.mark(0)), FRAMES),
        mean_ms(lambda _: windowed.step(0), FRAMES),
        reset_ms,
    ]


def main() -> None:
    use_one_core()
    print(
        "| Difficulty | Objects | Stock, ms | Whole image, ms | × stock | A look, ms | × stock | Reset, ms |"
    )
    print("|---" * 8 + "|")
    for difficulty in ("easy", "paper"):
        whole, windowed = (
            gym.make("chromagym:TabletopQuery-v0", difficulty=difficulty, operators=[IDLE], image=image)
            for image in (True, False)
        )
        for count in COUNTS:
            times = [scene_ms(whole, windowed, count, 10_000 + scene) for scene in range(SCENES)]
            stock, full, window, reset = map(statistics.median, zip(*times, strict=True))
            steps = " | ".join(f"{ms:.2f} | {stock / ms:.0f}" for ms in (full, window))
            print(f"| {difficulty} | {count} | {stock:.0f} | {steps} | {reset:.0f} |")


if __name__ == "__main__":
    main()
