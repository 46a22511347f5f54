"""How surely an agent learns its colours, and how well it then places objects and itself, while it walks."""

import argparse
import math
from collections import defaultdict

import gymnasium as gym
import numpy as np
from scipy import stats

import chromagym
from chromagym.scenarios.episode import briefing_of, play
from chromagym.world.scene import Pose, wrap

FIRST_SEED = 10_000
LIGHT = {"lux": 1000, "kelvin": 3200}
NEAR_M = (0.5, 1.5)


def mean_and_margin(values: list[float], digits: int = 1) -> str:
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.{digits}f} ± {margin:.{digits}f}"


def learning(agent_name: str, episodes: int) -> None:
    """Each episode has its own layout, start and light, and 0, 2 or 4 standing robots."""
    successes, times_s, pushes = 0, [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + episodes):
        lux, kelvin = np.random.default_rng(seed).uniform((400, 2300), (1600, 4000)).tolist()
        world = {"layout": seed, "robots": seed % 3 * 2, "lux": lux, "kelvin": kelvin}
        with gym.make("chromagym:AiboColorLearning-v0", **world, truth=True) as env:
            agent = chromagym.make_agent(agent_name, env)
            for last in play(env, agent, seed):  # noqa: B007
                pass
            successes += last.info.get("is_success", False) and not agent.is_learning
            pushes += math.dist(last.info["truth"]["ball"], briefing_of(env).ball) > 0.02
            times_s.append(last.time_s)
    low, high = stats.binomtest(successes, episodes).proportion_ci(method="wilson")
    print(f"Learned every colour: {successes}/{episodes} ({low:.0%}–{high:.0%})")
    print(f"Time to learn: {mean_and_margin(times_s, 0)} s. Touched the ball: {pushes}/{episodes}")


def placing(agent_name: str, episodes: int) -> None:
    """Means are taken in each episode first, since its frames are not independent."""
    means = defaultdict(list)
    with gym.make("chromagym:AiboGoToPose-v0", **LIGHT, truth=True) as env:
        agent = chromagym.make_agent(agent_name, env, calibrate=[LIGHT])
        places = {target.body.name: target.pose[:2] for target in briefing_of(env).targets}
        for seed in range(FIRST_SEED, FIRST_SEED + episodes):
            errors = defaultdict(list)
            for step in play(env, agent, seed):
                true, places["ball"] = Pose(*step.info["truth"]["pose"]), step.info["truth"]["ball"]
                for name, pose in (("pose", step.percept.pose), ("odometry", step.observation["odometry"])):
                    errors[name, "cm"].append((100 * math.dist(true[:2], pose[:2]), wrap(true[2] - pose[2])))
                for name, range_m, bearing_rad, _ in step.percept.detections:
                    true_m, true_rad = true.relative(*places[name])
                    if NEAR_M[0] <= true_m <= NEAR_M[1]:
                        kind = "ball" if name == "ball" else "goal" if name.endswith("goal") else "beacon"
                        errors[kind, "%"].append((100 * (range_m / true_m - 1), wrap(bearing_rad - true_rad)))
            for key, values in errors.items():
                means[key].append(np.abs(values).mean(axis=0))
    for (name, unit), values in means.items():
        if len(values) > 1:
            distances, angles = np.transpose(values)
            spreads = f"{mean_and_margin(distances)} {unit}, {mean_and_margin(np.degrees(angles), 2)}°"
            print(f"Mean error of {name}: {spreads}, n = {len(values)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="static")
    parser.add_argument("--episodes", type=int, default=30, help="of learning; walking to poses gets a fifth")
    given = parser.parse_args()
    if given.episodes < 10:
        parser.error("--episodes must be 10 or more")
    learning(given.agent, given.episodes)
    placing(given.agent, given.episodes // 5)


if __name__ == "__main__":
    main()
