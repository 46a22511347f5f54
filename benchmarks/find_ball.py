"""How often an agent reaches the ball under the light it learned in, and after dusk falls."""

import argparse
import time

import gymnasium as gym
import numpy as np
from scipy import stats

import chromagym
from chromagym.scenarios.scoring.metrics import confusion, mean_iou, pixel_accuracy

FIRST_SEED = 10_000
DAY, DUSK = {"lux": 1000, "kelvin": 3200}, {"lux": 400, "kelvin": 2300}
LIGHTS = [DAY, *({"lux": lux, "kelvin": kelvin} for lux in (400, 1600) for kelvin in (2300, 4000))]
SCORE_EVERY = 10


def name(light: dict[str, int] | None) -> str:
    return f"{light['lux']} lux, {light['kelvin']} K" if light else "nothing"


def measure(agent_name: str, learned: dict[str, int] | None, light: dict[str, int], episodes: int) -> str:
    """A row of the table. An episode that fails counts for the whole time limit."""
    successes, times_s, counts, acting_s, steps = 0, [], [], 0.0, 0
    with gym.make("chromagym:AiboFindBall-v0", **light, truth=True) as env:
        agent = chromagym.make_agent(agent_name, env, calibrate=[learned] if learned else [])
        for seed in range(FIRST_SEED, FIRST_SEED + episodes):
            observation, info = env.reset(seed=seed)
            agent.reset(seed)
            while "is_success" not in info:
                start_s = time.thread_time()
                action = agent.act(observation)
                acting_s, steps = acting_s + time.thread_time() - start_s, steps + 1
                if steps % SCORE_EVERY == 0:
                    counts.append(confusion(info["truth"]["labels"], agent.percept.labels))
                observation, *_, info = env.step(action)
            successes += info["is_success"]
            times_s.append(info["time_s"])
    low, high = stats.binomtest(successes, episodes).proportion_ci(method="wilson")
    margin_s, pooled = stats.t.ppf(0.975, episodes - 1) * stats.sem(times_s), np.sum(counts, axis=0)
    return (
        f"| {name(learned)} | {name(light)} | {successes}/{episodes} ({low:.0%}–{high:.0%}) "
        f"| {np.mean(times_s):.1f} ± {margin_s:.1f} | {pixel_accuracy(pooled):.1%} | {mean_iou(pooled):.2f} "
        f"| {1000 * acting_s / steps:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="static")
    parser.add_argument(
        "--episodes", type=int, default=100, help="for each light; the last two rows get a fifth"
    )
    given = parser.parse_args()
    if given.episodes < 10:
        parser.error("--episodes must be 10 or more")
    print("| Learned under | Played under | Reached (95% CI) | Time, s | Pixels right | Mean IoU | act, ms |")
    print("|---" * 7 + "|")
    for light in LIGHTS:
        print(measure(given.agent, light, light, given.episodes), flush=True)
    print(measure(given.agent, DAY, DUSK, given.episodes // 5), flush=True)
    print(measure(given.agent, None, DAY, given.episodes // 5))


if __name__ == "__main__":
    main()
