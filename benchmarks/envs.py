"""Time `env.step` through `gym.make` beside stock PyBullet on the same field, on one core, in one run."""

import math
import os
import statistics
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np

from chromagym.envs.pitch import Pitch
from chromagym.envs.settings import SoccerSettings
from chromagym.sim.physics import pybullet
from chromagym.world import robot
from chromagym.world.scene import Box, Cylinder, Shape, Stripe, transform

ENV = "chromagym:AiboFindBall-v0"
ROUNDS, STEPS, STOCK_STEPS = 7, 900, 40
FIRST_FRAME = f"""
import time
start = time.perf_counter()
import gymnasium as gym
env = gym.make("{ENV}")
env.reset()
print(time.perf_counter() - start)
for _ in range(900):
    env.step(env.action_space.sample())
print(int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) / 1024)
"""


class Stock:
    """What one would write with PyBullet alone: default stepping, and `getCameraImage` with no shadows."""

    def __init__(self, with_room: bool) -> None:
        self.client = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        pybullet.setGravity(0, 0, -9.81, **self.client)
        pitch = Pitch(SoccerSettings())
        for body, place in zip(
            pitch.bodies, pitch.placements((1, 0.5), np.random.default_rng(0)), strict=True
        ):
            if with_room or not body.name.startswith(("room", "clutter")):
                for shape in body.shapes:
                    self._add(shape, place, body.mass_kg)
            for stripe in body.markings:
                if isinstance(stripe, Stripe):
                    self._add(Shape(Box((*stripe.size, 0.001)), "tape", (*stripe.center, 0)), place, None)
        self.dog = pybullet.loadURDF(str(robot.URDF), (0, 0, 0.13), **self.client)
        joints = [
            pybullet.getJointInfo(self.dog, index, **self.client) for index in range(self._joint_count())
        ]
        index_of = {joint[1].decode(): joint[0] for joint in joints}
        self.motors, self.lens = [index_of[name] for name in robot.JOINT_NAMES], index_of["camera"]
        self.projection = pybullet.computeProjectionMatrixFOV(45.2, 208 / 160, 0.01, 12)
        self.frame = 0

    def _joint_count(self) -> int:
        return pybullet.getNumJoints(self.dog, **self.client)

    def _add(self, shape: Shape, place: np.ndarray, mass_kg: float | None) -> None:
        solid = shape.solid
        if isinstance(solid, Box):
            seen = felt = {"shapeType": pybullet.GEOM_BOX, "halfExtents": np.divide(solid.size, 2).tolist()}
        elif isinstance(solid, Cylinder):
            both = {"shapeType": pybullet.GEOM_CYLINDER, "radius": solid.radius}
            seen, felt = both | {"length": solid.length}, both | {"height": solid.length}
        else:
            seen = felt = {"shapeType": pybullet.GEOM_SPHERE, "radius": solid.radius}
        frame = place[:, :3] @ transform(shape.position, shape.rpy)
        pybullet.createMultiBody(
            mass_kg or 0,
            -1 if mass_kg is None else pybullet.createCollisionShape(**felt, **self.client),
            pybullet.createVisualShape(**seen, **self.client),
            frame[:, 3] + place[:, 3],
            pybullet.getQuaternionFromEuler(robot.roll_pitch_yaw(frame)),
            **self.client,
        )

    def step(self) -> np.ndarray:
        self.frame += 1
        targets = robot.STANCE.copy()
        targets[1] = math.sin(self.frame / 10)
        targets[3::3] += 0.1 * math.sin(self.frame / 2) * np.array([1, -1, 1, -1])
        pybullet.setJointMotorControlArray(
            self.dog, self.motors, pybullet.POSITION_CONTROL, targets, **self.client
        )
        for _ in range(8):
            pybullet.stepSimulation(**self.client)
        eye, turn = pybullet.getLinkState(self.dog, self.lens, **self.client)[4:6]
        axes = np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3))
        view = pybullet.computeViewMatrix(eye, eye + axes[:, 0], axes[:, 2])
        return pybullet.getCameraImage(208, 160, view, self.projection, **self.client)[2]


def stock_ms(stock: Stock) -> float:
    start = time.perf_counter()
    for _ in range(STOCK_STEPS):
        stock.step()
    return (time.perf_counter() - start) / STOCK_STEPS * 1e3


def step_ms(env: gym.Env, actions: np.ndarray, seed: int) -> float:
    """Mean over short episodes, so that many starts and views are seen. Resets are left out."""
    spent_s = 0.0
    for episode, stretch in enumerate(np.split(actions, 6)):
        env.reset(seed=seed + episode)
        start = time.perf_counter()
        for action in stretch:
            env.step(action)
        spent_s += time.perf_counter() - start
    return spent_s / len(actions) * 1e3


def reset_ms(env: gym.Env) -> float:
    start = time.perf_counter()
    for seed in range(100):
        env.reset(seed=seed)
    return (time.perf_counter() - start) / 100 * 1e3


def use_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main() -> None:
    use_one_core()
    rng = np.random.default_rng(0)
    stocks = {"stock": Stock(with_room=True), "stock, no room": Stock(with_room=False)}
    envs = {locomotion: gym.make(ENV, locomotion=locomotion) for locomotion in ("walk", "glide")}
    for env in envs.values():
        step_ms(env, np.ones((6, 6), np.float32), 0)
    times: dict[str, list[float]] = {}
    for turn in range(ROUNDS):  # Interleaved, so that a busy moment slows every contestant.
        actions = {
            "random actions": rng.uniform(-1, 1, (STEPS, 6)),
            "held actions": np.repeat(
                rng.uniform((0, -1, -1, 0, -1, 0), (1, 1, 1, 0, 1, 0), (STEPS // 30, 6)), 30, 0
            ),
        }
        for name, stock in stocks.items():
            times.setdefault(name, []).append(stock_ms(stock))
        for locomotion, env in envs.items():
            for kind, chosen in actions.items():
                spent = step_ms(env, chosen.astype(np.float32), 10_000 + 10 * turn)
                times.setdefault(f"{locomotion}, {kind}", []).append(spent)
    medians = {name: statistics.median(spent) for name, spent in times.items()}
    print(f"{'':24}{'ms a step':>10}{'steps/s':>9}{'× stock':>9}{'× no room':>11}")
    for name, spent in medians.items():
        ratios = medians["stock"] / spent, medians["stock, no room"] / spent
        print(f"{name:24}{spent:10.3f}{1e3 / spent:9.0f}{ratios[0]:9.1f}{ratios[1]:11.1f}")
    print("reset, ms:", ", ".join(f"{name} {reset_ms(env):.2f}" for name, env in envs.items()))
    if sys.platform == "linux":
        first_s, peak_mb = map(float, subprocess.check_output([sys.executable, "-c", FIRST_FRAME]).split())
        print(f"import to first frame: {first_s:.2f} s; peak memory of the process: {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
