"""Time each agent's `act` beside the `env.step` that it drives, and the rebuilding of a colour map."""

import os
import time
import timeit

import gymnasium as gym
import numpy as np

import chromagym
from chromagym.agents.registry import AGENTS
from chromagym.vision import ColorMap

DAY, DUSK = {"lux": 1000, "kelvin": 3200}, {"lux": 400, "kelvin": 2300}
TASKS = {"AiboFindBall-v0": {"rounds": 99, "time_limit_s": 20}, "AiboGoToPose-v0": {"goals": 1}}
LIGHTS = {"constant": None, "drifting": [{"at": 0, "over": 20, **DUSK}], "random": "random"}


def times_ms(name: str, lighting: object) -> tuple[np.ndarray, np.ndarray]:
    """Of each `act` and each step."""
    clock = []
    for task, keywords in TASKS.items():
        with gym.make(f"chromagym:{task}", lighting=lighting, **keywords) as env:
            agent = chromagym.make_agent(name, env, calibrate=[DAY, DUSK])
            for seed in (10_000, 10_001):
                observation, info = env.reset(seed=seed)
                agent.reset(seed)
                while "is_success" not in info:
                    start = time.perf_counter()
                    action = agent.act(observation)
                    middle = time.perf_counter()
                    observation, *_, info = env.step(action)
                    clock.append((middle - start, time.perf_counter() - middle))
    acting, stepping = 1e3 * np.transpose(clock)
    return acting, stepping


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for name in ("paper", "adaptive"):  # Loads every kernel.
        times_ms(name, LIGHTS["drifting"])
    print("| Agent | Light | `act`, mean ms | Slowest, ms | `act` ÷ `step` |\n|---|---|---|---|---|")
    changing = [("paper", "drifting"), ("adaptive", "drifting"), ("adaptive", "random")]
    for name, light in [*((name, "constant") for name in AGENTS if name != "odometry"), *changing]:
        acting, stepping = times_ms(name, LIGHTS[light])
        ratio = acting.mean() / stepping.mean()
        print(f"| `{name}` | {light} | {acting.mean():.2f} | {acting.max():.1f} | {ratio:.2f} |")
    with gym.make("chromagym:AiboFindBall-v0", robots=2) as env:
        arrays = chromagym.make_agent("static", env, calibrate=[DAY]).palette.color_map.to_arrays()
    rebuild_ms = timeit.timeit(lambda: ColorMap.from_arrays(arrays), number=50) / 50 * 1e3
    print(f"Building the colour map from all nine models: {rebuild_ms:.1f} ms")


if __name__ == "__main__":
    main()
