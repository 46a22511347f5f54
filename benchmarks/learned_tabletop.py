"""Compare policies from `chromagym train train-tabletop` with `naive`, `hippo` and chance, scene by scene."""

import argparse
import csv
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from chromagym import make_agent
from chromagym.agents.base import Observation, Policy
from chromagym.arrays import Bools, Floats
from chromagym.scenarios.episode import play
from chromagym.scenarios.scoring.statistics import Estimate, estimate, paired
from chromagym.scenarios.training.folder import CURVE, WEIGHTS
from chromagym.world.things import IDENTITIES

POOLED = "Learned, pooled"
STYLES = {"Random": ("#555555", "^"), "naive": ("#009e73", "D"), "hippo": ("#d55e00", "s")}
LEARNED_STYLE = "#0072b2", "o"


class Scores(NamedTuple):
    """By scene."""

    right: Floats
    cost: Floats
    steps: Floats
    is_about_print: Bools

    def estimates(self) -> tuple[Estimate, Estimate]:
        return share(self.right), estimate(self.cost, is_binary=False)


class RandomAgent(Policy):
    """Takes any allowed action with equal chance."""

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, observation: Observation) -> Any:
        return self._rng.choice(observation["action_mask"].nonzero()[0])


def share(right: Floats) -> Estimate:
    return estimate(right, is_binary=set(right.tolist()) <= {0, 1})


def score(name: str, seeds: range, **env_args: float) -> Scores:
    rows = []
    with gym.make("chromagym:TabletopQuery-v0", **env_args) as env:
        agent = RandomAgent(env.observation_space) if name == "random" else make_agent(name, env)
        for seed in seeds:
            *earlier, last = play(env, agent, seed)
            is_about_print = env.get_wrapper_attr("question").noun in IDENTITIES
            rows.append((last.info["is_success"], last.info["cost"], len(earlier), is_about_print))
    right, cost, steps, prints = np.array(rows, float).T
    return Scores(right, cost, steps, prints > 0)


def training_minutes(folder: Path) -> float:
    with (folder / CURVE).open(newline="") as file:
        return float(list(csv.DictReader(file))[-1]["cpu_s"]) / 60


def shown(value: Estimate, scale: float = 1, sign: str = "") -> str:
    return f"{value.mean * scale:{sign}.1f} ({value.low * scale:.1f} to {value.high * scale:.1f})"


def print_tables(results: dict[str, Scores], minutes: dict[str, float]) -> None:
    print(
        "| Agent | Right, % | Cost | About prints, % | About the rest, % | Most steps | Training, CPU min |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, scores in results.items():
        (right, cost), prints = scores.estimates(), scores.is_about_print
        parts = [shown(share(scores.right[chosen]), 100) for chosen in (prints, ~prints)]
        longest = "" if name == POOLED else f"{scores.steps.max():.0f}"
        trained = f"{minutes[name]:.1f}" if name in minutes else ""
        print("|", " | ".join([name, shown(right, 100), shown(cost), *parts, longest, trained]), "|")
    print("\n| Learned, pooled, minus | Right, points | Cost |\n|---|---|---|")
    learned = results[POOLED]
    for name, other in results.items():
        if name.startswith(("naive", "hippo")):
            right, cost = paired(learned.right, other.right, True), paired(learned.cost, other.cost, False)
            print(f"| {name} | {shown(right, 100, '+')} | {shown(cost, sign='+')} |")
    print(f"\n{learned.is_about_print.sum()} of {len(learned.right)} questions are about prints.")


def draw(results: dict[str, Scores], path: Path) -> None:
    """Chance lies far below the rest, so it gets a strip of its own."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    for name, scores in results.items():
        axes, (right, cost) = below if name == "Random" else above, scores.estimates()
        color, marker = STYLES.get(name.split(",")[0], LEARNED_STYLE)
        place = cost.mean, 100 * right.mean
        if name.startswith("Learned") and name != POOLED:
            axes.plot(*place, marker, color=color, fillstyle="none")
            continue
        axes.plot(*place, marker, color=color)
        axes.hlines(place[1], cost.low, cost.high, color=color, alpha=0.4)
        axes.vlines(place[0], 100 * right.low, 100 * right.high, color=color, alpha=0.4)
        axes.annotate(name, place, (-6, 5), textcoords="offset points", ha="right", color=color, size=9)
    for axes in (above, below):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    below.set(xlabel="Mean cost of an answer", xlim=(0, None))
    figure.supylabel("Right answers, %", size="medium")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="one for each training seed")
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument(
        "--figure", type=Path, default=Path(__file__).parents[1] / "docs/learned-tabletop.png"
    )
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.episodes)
    folders = {f"Learned, {folder.name}": folder for folder in arguments.folders}
    if len(folders) < len(arguments.folders) or not all(
        (each / CURVE).is_file() for each in folders.values()
    ):
        parser.error("give folders that `chromagym train` wrote, each with a name of its own")
    minutes = {name: training_minutes(folder) for name, folder in folders.items()}
    results = {name: score(f"sb3:{folder / WEIGHTS}", seeds) for name, folder in folders.items()}
    # The policies meet the same scenes, so the pool has one value a scene: their mean.
    right, cost, steps, prints = np.mean(list(results.values()), axis=0)
    results |= {
        POOLED: Scores(right, cost, steps, prints > 0),
        "Random": score("random", seeds),
        "naive": score("naive", seeds),
        "hippo": score("hippo", seeds),
        "hippo, α = 2": score("hippo", seeds, alpha=2),
    }
    print_tables(results, minutes)
    draw(results, arguments.figure)


if __name__ == "__main__":
    main()
