"""What lighting does to a learned policy: the table and the maps of docs/training.md.

FOLDER holds random-0, random-1, random-2 and fixed-0, fixed-1, fixed-2, as docs/training.md trains them.
Episodes are kept in FOLDER/scores, so a second run only draws. The first takes about ten minutes of CPU.
"""

import argparse
import csv
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import chromagym
from chromagym.scenarios.episode import play
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.scenario import FIRST_SEED
from chromagym.scenarios.scoring.statistics import estimate

SCENARIO = load_scenario("train-find-ball")
LUX, KELVIN = SCENARIO.sweep["env_args.lux"], SCENARIO.sweep["env_args.kelvin"]
TESTS = {
    "Unseen in range": {"lighting": "unseen-in-range"},
    "Unseen in range, `walk`": {"lighting": "unseen-in-range", "locomotion": "walk"},
    "Out of range": {"lighting": "out-of-range"},
}
ARMS = {
    "PPO, random light": ["random-0", "random-1", "random-2"],
    "PPO, one light": ["fixed-0", "fixed-1", "fixed-2"],
    "Random actions": ["chance"],
    "`paper`": ["paper"],
    "`adaptive`": ["adaptive"],
}
HOME = [{"lux": 1000, "kelvin": 3200}]


class Chance:
    def reset(self, seed):
        self._rng = np.random.default_rng([seed, 1])

    def act(self, _observation):
        return self._rng.uniform(-1, 1, 6)


def successes(folder, name, keywords, episodes):
    """The hand-written agents get the full camera and every frame, for which they were made."""
    is_written = name in ("paper", "adaptive")
    base = {"locomotion": "glide"} if is_written else SCENARIO.env_args
    with gym.make(SCENARIO.env, **base | keywords) as env:
        if is_written:
            agent = chromagym.make_agent(name, env, HOME)
        else:
            agent = Chance() if name == "chance" else chromagym.make_agent(f"sb3:{folder / name}", env)
        seeds = range(FIRST_SEED, FIRST_SEED + episodes)
        return [any(step.info.get("is_success") for step in play(env, agent, seed)) for seed in seeds]


def scores(folder, name):
    path = folder / "scores" / f"{name}.json"
    if not path.exists():
        in_test, in_cell = (200, 10) if "-" in name else (40, 5)
        cells = [[{"lux": lux, "kelvin": kelvin} for lux in LUX] for kelvin in KELVIN]
        found = {title: successes(folder, name, keywords, in_test) for title, keywords in TESTS.items()}
        found["map"] = [[successes(folder, name, light, in_cell) for light in row] for row in cells]
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(found))
    return json.loads(path.read_text())


def text(values):
    each = estimate(values, is_binary=True)
    return f"{100 * each.mean:.1f} ({100 * each.low:.0f}–{100 * each.high:.0f})"


def print_table(folder, results):
    print("| Agent |", " | ".join(TESTS), "| Training, CPU min |\n|" + "---|" * (len(TESTS) + 2))
    for arm, names in ARMS.items():
        for name in names:
            title, spent = arm, ""
            if len(names) > 1:
                with (folder / name / "curve.csv").open() as file:
                    last = list(csv.DictReader(file))[-1]
                title, spent = f"{arm}, seed {name[-1]}", f"{float(last['cpu_s']) / 60:.1f}"
            print(f"| {title} |", " | ".join(text(results[name][test]) for test in TESTS), f"| {spent} |")


def draw(results, path):
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    panels = list(figure.subplots(2, 3).flat)
    panels.pop(2).remove()
    for axes, (arm, names) in zip(panels, ARMS.items(), strict=True):
        played = np.concatenate([results[name]["map"] for name in names], axis=2)
        shares = 100 * played.mean(2)
        axes.imshow(shares, cmap="viridis", vmin=0, vmax=100, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color="k" if share > 55 else "w")
        left, right, top, bottom = LUX.index(400), LUX.index(1600), KELVIN.index(2300), KELVIN.index(4000)
        across, down = np.array([left - 0.5, right + 0.5]), np.array([top - 0.5, bottom + 0.5])
        axes.plot(across[[0, 1, 1, 0, 0]], down[[0, 0, 1, 1, 0]], color="#d55e00")
        axes.set(title=f"{arm.strip('`')}, n = {played.shape[2]} a cell", xlabel="lux", ylabel="kelvin")
        axes.set_xticks(range(len(LUX)), LUX)
        axes.set_yticks(range(len(KELVIN)), KELVIN)
    figure.text(
        0.7, 0.75, "Ball reached, % of episodes.\n\nThe box is the training range.", va="center", size=12
    )
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="Play these, and draw nothing.")
    options = parser.parse_args()
    results = {
        name: scores(options.folder, name) for name in options.only or np.concatenate([*ARMS.values()])
    }
    if not options.only:
        print_table(options.folder, results)
        draw(results, options.folder / "maps.png")
