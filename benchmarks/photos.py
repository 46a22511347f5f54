"""How often `ask` is right on single simulated frames saved as JPEG, and whether its confidence says so."""

import argparse
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

from chromagym.media import ask
from chromagym.media.asking import DEFAULT_AGENT

CASES = {"steady": {"shake": 0, "crowding": 0.2, "paint_spread": 0.35}, "shaken": "paper"}


def is_right(answer, env):
    """A box locates an object if it holds two thirds of its visible pixels."""
    truth = env.question.true_answer(env.kinds)
    if not isinstance(truth, tuple):
        return answer.answer == truth
    owners = env.table.owners()
    held = [
        {i for i in truth if 3 * np.sum(owners[y : y + h, x : x + w] == i + 1) > 2 * np.sum(owners == i + 1)}
        for x, y, w, h in answer.regions
    ]
    return all(held) and set().union(*held) == set(truth)


def measure(difficulty, seeds, agent, folder):
    env = gym.make("chromagym:TabletopQuery-v0", difficulty=difficulty).unwrapped
    photo, empty, rows = folder / "photo.jpg", folder / "empty.jpg", {"guessed": [], "given": []}
    env.reset(seed=0)
    env.table.reset((), np.random.default_rng(0))
    Image.fromarray(env.picture()).save(empty, quality=90)
    for seed in seeds:
        env.reset(seed=seed)
        Image.fromarray(env.picture()).save(photo, quality=90)
        for name, background in ("guessed", None), ("given", empty):
            began = time.process_time()
            answer = ask(photo, str(env.question), background, agent)
            rows[name].append((is_right(answer, env), answer.confidence or 0, time.process_time() - began))
    env.close()
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--agent", default=DEFAULT_AGENT)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.scenes)
    print("| Camera | Background | Right, ± s.e. | Mean confidence | Right when over 80% sure | Median CPU |")
    print("|---|---|---|---|---|---|")
    for case, difficulty in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            for name, rows in measure(difficulty, seeds, args.agent, Path(folder)).items():
                right, confidence, cpu_s = np.array(rows).T
                sure = right[confidence > 0.8]
                print(
                    f"| {case} | {name} | {right.mean():.0%} ± {100 * right.std() / len(right) ** 0.5:.0f} | "
                    f"{confidence.mean():.0%} | {sure.sum():.0f} of {len(sure)} | "
                    f"{1000 * np.median(cpu_s):.0f} ms |"
                )


if __name__ == "__main__":
    main()
