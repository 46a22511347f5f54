"""Time the solver for models that only sense and answer: on HiPPo's regions, and on files against SARSOP."""

import argparse
import csv
import statistics
import time
from pathlib import Path

import numpy as np

from chromagym import pomdp
from chromagym.pomdp.sensing import SensingProblem, solve_sensing
from chromagym.world.things import CONTENTS, EMPTY, FEATURES, MULTIPLE

QUESTIONS = {
    "blue": lambda kind: kind.color == "blue",
    "blue circle": lambda kind: kind[:2] == ("blue", "circle"),
    "mug": lambda kind: kind.identity == "mug",
    "which color": lambda kind: kind.color,
}


def region(question: str, alpha: float, levels: int = 1) -> SensingProblem:
    """One region, with made-up operators that err differently in each state and level of difficulty."""
    rng = np.random.default_rng(10_000)
    likelihoods = []
    for feature, (accuracy, labels) in enumerate(zip((0.85, 0.72, 0.8), FEATURES.values(), strict=True)):
        truth = np.eye(5)[[(EMPTY, *labels, MULTIPLE).index(kind[feature]) for kind in CONTENTS] * levels]
        right = accuracy + rng.uniform(-0.1, 0.1, (len(truth), 1))
        likelihoods.append(right * truth + (1 - right) * rng.dirichlet([3] * 5, len(truth)))
    replies = np.array([QUESTIONS[question](kind) for kind in CONTENTS] * levels)
    correct = replies == np.unique(replies)[:, None]
    prior = (correct / correct.sum(axis=1, keepdims=True)).mean(axis=0)
    return SensingProblem(
        prior, tuple(likelihoods), np.array([2.5, 1.25, 20]), 100 * alpha * (2 * correct - 1)
    )


def regions() -> None:
    print("| Question | States | α | Lower | Upper | Nodes | Solve and profile, ms |\n" + "|---" * 7 + "|")
    for question in QUESTIONS:
        for levels, alpha in ((1, 0.2), (1, 1), (1, 5), (8, 1)):
            problem, start = region(question, alpha, levels), time.process_time()
            policy = solve_sensing(problem, gap=0.5 * alpha, max_nodes=25_000)
            policy.profile()
            spent_ms = 1e3 * (time.process_time() - start)
            found = f"{policy.lower:.2f} | {policy.upper:.2f} | {policy.nodes}"
            print(f"| {question} | {len(problem.prior)} | {alpha} | {found} | {spent_ms:.1f} |")


def files(folder: Path, timeout_s: float) -> None:
    print("\n| File | SARSOP's bounds | Its seconds | Our bounds | Our ms | Speed-up |\n" + "|---" * 6 + "|")
    speedups = []
    for row in sorted(
        csv.DictReader((folder / "sarsop.csv").read_text().splitlines()), key=lambda r: r["file"]
    ):
        path = folder / row["file"]
        if path.parent.name != "hippo":
            continue
        model, start = pomdp.read(path), time.process_time()
        solution = pomdp.solve(model, gap=0.1, timeout_s=timeout_s)
        spent_s, theirs_s = time.process_time() - start, min(float(row["solve_s"]), 20)
        closed = solution.gap <= 0.1
        if path.name.startswith("ll"):
            speedups.append(theirs_s / (spent_s if closed else 20))
        speedup = f"{theirs_s / spent_s:.0f}" if closed else "gap not reached"
        print(
            f"| {path.stem} | {float(row['lower']):.2f} to {float(row['upper']):.2f} | {theirs_s:.2f} "
            f"| {solution.lower:.2f} to {solution.upper:.2f} | {1e3 * spent_s:.1f} | {speedup} |"
        )
    print(f"\nGeometric mean on the ll files: {statistics.geometric_mean(speedups):.0f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds sarsop.csv and hippo/*.pomdp")
    parser.add_argument("--timeout", type=float, default=20)
    arguments = parser.parse_args()
    solve_sensing(region("blue", 1))  # Compiles.
    regions()
    if arguments.folder:
        files(arguments.folder, arguments.timeout)
