"""Steps a second at full size from two worker processes and from one. It needs two idle cores."""

import argparse
import contextlib
import functools
import importlib.util
import multiprocessing
import statistics
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from chromagym.envs.workers import WorkerVectorEnv

ENV = "chromagym:AiboFindBall-v0"
ACTIONS = np.random.default_rng(0).uniform(-1, 1, (256, 32, 6)).astype(np.float32)


def rate(step: Callable[[int], Any], count: int, seconds: float) -> float:
    """Env steps a second, where each call steps `count` envs."""
    calls, start = 0, time.perf_counter()
    while (spent := time.perf_counter() - start) < seconds:
        step(calls % len(ACTIONS))
        calls += 1
    return calls * count / spent


def vector_rate(envs: Any, seconds: float) -> float:
    return rate(lambda turn: envs.step(ACTIONS[turn, : envs.num_envs]), envs.num_envs, seconds)


@functools.cache
def lone_env(frame_skip: int) -> gym.Env:
    env = gym.make(ENV, frame_skip=frame_skip)
    env.reset(seed=10_000)
    env.step(ACTIONS[0, 0])
    return env


def lone_rate(frame_skip: int, seconds: float) -> float:
    env = lone_env(frame_skip)
    return rate(lambda turn: any(env.step(ACTIONS[turn, 0])[2:4]) and env.reset(), 1, seconds)


def contestants(frame_skip: int) -> dict[str, Callable[[int], Any]]:
    """By name, what makes a vector env with that many workers."""
    make = functools.partial(gym.make, ENV, frame_skip=frame_skip)
    found = {
        "WorkerVectorEnv, 16 envs": lambda workers: WorkerVectorEnv(make, 16, workers),
        "WorkerVectorEnv, 8 envs": lambda workers: WorkerVectorEnv(make, 8, workers),
        "gym.make_vec, async": lambda workers: gym.make_vec(ENV, workers, "async", frame_skip=frame_skip),
    }
    if importlib.util.find_spec("stable_baselines3"):
        from stable_baselines3.common.vec_env import SubprocVecEnv

        method = multiprocessing.get_start_method()
        found["SubprocVecEnv"] = lambda workers: SubprocVecEnv([make] * workers, method)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frame-skip", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.4, help="of each contestant in a round")
    given = parser.parse_args()
    lone_env(given.frame_skip)  # Compiles the kernels before any worker needs them.
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(multiprocessing.Pool(2, lone_env, (given.frame_skip,)))
        job = [(given.frame_skip, given.seconds)]
        runs = {
            ("Independent processes", workers): lambda jobs=job * workers: sum(
                pool.starmap(lone_rate, jobs, 1)
            )
            for workers in (1, 2)
        }
        for name, build in contestants(given.frame_skip).items():
            for workers in (1, 2):
                envs = stack.enter_context(contextlib.closing(build(workers)))
                envs.reset()
                envs.step(ACTIONS[0, : envs.num_envs])
                runs[name, workers] = functools.partial(vector_rate, envs, given.seconds)
        # Interleaved, so that a busy moment slows every contestant.
        rounds = [{key: run() for key, run in runs.items()} for _ in range(given.rounds)]
    rates = {key: statistics.median(each[key] for each in rounds) for key in runs}
    print("| Steps/s | One worker | Two | Two ÷ one | Two ÷ a plain loop |\n|---|---|---|---|---|")
    for name in dict.fromkeys(name for name, _ in rates):
        one, two, plain = rates[name, 1], rates[name, 2], rates["Independent processes", 1]
        print(f"| {name} | {one:,.0f} | {two:,.0f} | {two / one:.2f} | {two / plain:.2f} |")


if __name__ == "__main__":
    main()
