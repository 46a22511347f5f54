"""Where the time of a step with random actions goes, in microseconds."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np

from chromagym.sim import glide, walk
from chromagym.sim.render import sensor, shading, shadows, tape, tiles, visibility
from envs import ENV, use_one_core  # noqa: TID251  The script beside this one.

EPISODES, STEPS, ROUNDS = 6, 100, 5
COLUMNS = {
    "`walk`": {},
    "`glide`": {"locomotion": "glide"},
    "`glide`, 52 × 40": {"locomotion": "glide", "camera": "small"},
}
STAGES = {
    "Gait and physics": [(walk.Walker, "step"), (glide.Glider, "step")],
    "Visibility": [(tiles, "aim"), (visibility, "place"), (visibility, "cast"), (visibility, "measure")],
    "Lines": [(tape, "cover")],
    "Shadows": [(shadows, "cast")],
    "Shading": [(shading, "shade")],
    "Outlines": [(visibility, "filter_edges")],
    "Blur and sensor": [(sensor, "develop")],
}


def timed(function: Callable[..., Any], stage: str, spent_s: Counter[str]) -> Callable[..., Any]:
    def call(*given: Any) -> Any:
        start = time.perf_counter()
        result = function(*given)
        spent_s[stage] += time.perf_counter() - start
        return result

    return call


def replay(env: gym.Env, spent_s: Counter[str]) -> list[list[float]]:
    """For each step, the seconds of each stage and of the rest."""
    rows = []
    for seed in range(10_000, 10_000 + EPISODES):
        env.reset(seed=seed)
        for action in np.random.default_rng(seed).uniform(-1, 1, (STEPS, 6)).astype(np.float32):
            spent_s.clear()
            start = time.perf_counter()
            env.step(action)
            whole_s = time.perf_counter() - start
            rows.append([*(spent_s[stage] for stage in STAGES), whole_s - spent_s.total()])
    return rows


def main() -> None:
    use_one_core()
    envs, spent_s = [gym.make(ENV, **keywords) for keywords in COLUMNS.values()], Counter[str]()
    for env in envs:  # Compile the kernels before they are wrapped.
        env.reset()
        env.step(env.action_space.sample())
    with contextlib.ExitStack() as stack:
        for stage, parts in STAGES.items():
            for owner, name in parts:
                stack.enter_context(
                    mock.patch.object(owner, name, timed(getattr(owner, name), stage, spent_s))
                )
        rounds = [[replay(env, spent_s) for env in envs] for _ in range(ROUNDS)]
    means_us = np.min(rounds, axis=0).mean(axis=1).T * 1e6  # The least, to leave out interruptions.
    print(f"| µs | {' | '.join(COLUMNS)} |\n|---|---|---|---|")
    for name, row in zip((*STAGES, "Python and timers", "All"), (*means_us, means_us.sum(0)), strict=True):
        print(f"| {name} | {' | '.join(f'{each:.0f}' for each in row)} |")


if __name__ == "__main__":
    main()
