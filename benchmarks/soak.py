"""A million steps with random actions and lights. Exits with 1 on a NaN, a lost robot or ball, or a leak."""

import argparse
import gc
import math
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import psutil

from chromagym.envs.pitch import BALL
from chromagym.sim.lighting import PRESETS
from chromagym.world import field, robot, room

ROUNDS = 10
GROWTH_MB = 10
"""The most that memory may grow after the first fifth of the rounds."""
SMALL = {"camera": "small"}


class Lane(NamedTuple):
    env: str
    keywords: dict[str, Any]
    share: float
    """Of all steps."""
    shoves: bool = False
    """Whether the robot chases the ball, from the carpet's edge towards the walls."""


LANES = (
    Lane("AiboFindBall-v0", SMALL | {"locomotion": "glide", "randomize": "all"}, 0.35),
    Lane("AiboColorLearning-v0", SMALL | {"locomotion": "glide", "layout": 1}, 0.15),
    Lane("AiboGoToPose-v0", SMALL | {"locomotion": "glide", "robots": 8}, 0.2),
    Lane("AiboGoToPose-v0", SMALL | {"locomotion": "glide", "clutter": 40}, 0.1, shoves=True),
    Lane("AiboGoToPose-v0", SMALL | {"robots": 4}, 0.06, shoves=True),
    Lane("AiboFindBall-v0", {"camera": {"width": 52, "shutter": "auto", "white_balance": "auto"}}, 0.04),
    Lane("AiboFindBall-v0", SMALL | {"locomotion": "joints"}, 0.04),
    Lane("AiboGoToPose-v0", {"locomotion": "glide", "camera": {"shutter": 1 / 30}}, 0.035),
    Lane("AiboColorLearning-v0", {"robots": 16, "truth": True}, 0.021),
    Lane("TabletopQuery-v0", {"objects": 6, "randomize": "all"}, 0.004),
)


class SoakError(Exception):
    pass


def draw_light(rng: np.random.Generator) -> dict[str, Any]:
    if rng.random() < 0.5:
        return {"lighting": rng.choice(list(PRESETS)).item()}
    return {"lux": max(10 ** rng.uniform(-0.5, 5.3) - 1, 0), "kelvin": 1e6 / rng.uniform(40, 666)}


def draw_shove(rng: np.random.Generator) -> dict[str, Any]:
    """A ball in a corner of the carpet, and a robot that faces it from the inside."""
    x, y = rng.choice((-1, 1), 2) * rng.uniform((2.2, 1.5), field.CARPET_HALF_M)
    heading = math.atan2(y, x) + rng.uniform(-0.3, 0.3)
    return {"ball": (x, y), "start": (x - 0.25 * math.cos(heading), y - 0.25 * math.sin(heading), heading)}


def actions(env: Any, shoves: bool, rng: np.random.Generator) -> Iterator[Any]:
    """White noise, or commands held for up to 5 s. A fifth of the entries are at a limit."""
    longest = rng.choice((1, 15, 150))
    while True:
        if isinstance(env.action_space, gym.spaces.Discrete):
            allowed = np.flatnonzero(env._observe()["action_mask"])
            yield rng.choice(allowed) if rng.random() < 0.9 else rng.integers(env.action_space.n)
            continue
        action = rng.uniform(-1.25, 1.25, env.action_space.shape).clip(-1, 1)
        for _ in range(rng.integers(longest) + 1):
            if shoves:
                action[:3] = robot.body_action(1, 0, 3 * env._mechanics.pose.relative(*env._ball)[1])
            yield action


def check(env: Any, observation: dict[str, Any], reward: float, is_thorough: bool) -> None:
    if not math.isfinite(reward):
        raise SoakError(f"the reward is {reward}")
    if hasattr(env, "table"):
        camera, places = env.table._camera, dict(enumerate(env.table.scene.poses[1:, :, 3].tolist()))
    else:
        camera, poses = env._camera, env._mechanics.poses
        places = {
            "the ball": poses[BALL, :, 3].tolist(),
            "the robot": poses[-len(robot.LINKS), :, 3].tolist(),
        }
    for name, (x, y, z) in places.items():
        if not (abs(x) < room.HALF_M[0] and abs(y) < room.HALF_M[1] and 0 < z < 1):
            raise SoakError(f"{name} is at {x:.3f}, {y:.3f}, {z:.3f}")
    if is_thorough and observation not in env.observation_space:
        raise SoakError("an observation is outside its space")
    if is_thorough and not np.isfinite(camera.signal).all():  # A NaN would not show in 8 bits.
        raise SoakError("the camera's signal is not finite")


def play(env: Any, lane: Lane, steps: int, rng: np.random.Generator) -> None:
    """Take that many steps, in episodes of up to a minute."""
    while steps:
        seed, options = int(rng.integers(10_000, 2**31)), draw_light(rng)
        env.reset(seed=seed, options=options | (draw_shove(rng) if lane.shoves else {}))
        for step, action in zip(range(min(steps, 1800)), actions(env, lane.shoves, rng), strict=False):
            observation, reward, terminated, truncated, _ = env.step(action)
            steps -= 1
            try:
                check(env, observation, reward, is_thorough=step % 16 == 0 or terminated)
            except SoakError as error:
                raise SoakError(f"{lane}, seed {seed}, {options}, step {step}: {error}") from None
            if terminated or truncated:
                break


def soak(steps: int, seed: int, rounds: int = ROUNDS) -> Iterator[float]:
    """Play each lane in each round, and yield the megabytes in use after it."""
    rng = np.random.default_rng(seed)
    envs = [gym.make(f"chromagym:{lane.env}", **lane.keywords).unwrapped for lane in LANES]
    for _ in range(rounds):
        for env, lane in zip(envs, LANES, strict=True):
            play(env, lane, round(steps * lane.share / rounds), rng)
        gc.collect()
        yield psutil.Process().memory_info().rss / 1e6
    for env in envs:
        env.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=10_000)
    given, used_mb = parser.parse_args(), []
    try:
        for done, megabytes in enumerate(soak(given.steps, given.seed), 1):
            used_mb.append(megabytes)
            steps = given.steps * done // ROUNDS
            print(f"{steps:,} steps, {time.process_time():.0f} CPU s, {megabytes:.1f} MB", flush=True)
    except SoakError as error:
        sys.exit(f"Failed: {error}")
    if (growth_mb := used_mb[-1] - used_mb[ROUNDS // 5 - 1]) > GROWTH_MB:
        sys.exit(f"Failed: memory grew by {growth_mb:.0f} MB")
    print(f"No NaN, nothing lost, and memory grew by {growth_mb:.1f} MB after the first fifth")


if __name__ == "__main__":
    main()
