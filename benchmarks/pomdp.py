"""The POMDP solvers against SARSOP, on the models in CHROMAGYM_DATA/pomdp."""

import argparse
import csv
import gzip
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from chromagym import pomdp

TIMEOUT_S = 20
CLASSICS = ("Hallway.pomdp", "TagAvoid.pomdp", "RockSample_5_5.pomdp", "RockSample_7_8.pomdp.gz")
PROGRESS = re.compile(r"^ *([\d.e+-]+) +\d+ +\d+ +(\S+) +(\S+) +\S+ +\d+ +\d+ *$", re.MULTILINE)


class Result(NamedTuple):
    lower: float
    upper: float
    solve_s: float

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    def __str__(self) -> str:
        return f"{self.lower:.3f} to {self.upper:.3f} | {self.solve_s:.3g} s"


def ours(model: pomdp.Model, gap: float, timeout_s: float = TIMEOUT_S) -> Result:
    """The median of five solves, or of as many as begin within a second."""
    results = []
    while len(results) < 5 and sum(result.solve_s for result in results) < 1:
        began = time.perf_counter()
        solution = pomdp.solve(model, gap, timeout_s)
        results.append(Result(solution.lower, solution.upper, time.perf_counter() - began))
    return sorted(results, key=lambda result: result.solve_s)[len(results) // 2]


def sarsop(path: Path, gap: float, binary: Path | None) -> Result:
    """By SARSOP's own clock, which leaves out reading the file. Without a binary, its recorded result."""
    if binary is None:
        with (path.parents[1] / "sarsop.csv").open() as file:
            row = next(row for row in csv.DictReader(file) if Path(row["file"]).name == path.name)
        return Result(*(float(row[key]) for key in Result._fields))
    with tempfile.TemporaryDirectory() as folder:
        with (
            (gzip.open if path.suffix == ".gz" else open)(path, "rb") as source,
            Path(folder, "model.pomdp").open("wb") as copy,
        ):
            shutil.copyfileobj(source, copy)
        command = [binary.resolve(), "model.pomdp", "--precision", str(gap), "--timeout", str(TIMEOUT_S)]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    seconds, lower, upper = map(float, PROGRESS.findall(output)[-1])
    return Result(lower, upper, seconds)


def sensing_table(folder: Path, binary: Path | None) -> None:
    print("| To gap 0.1 | SARSOP's bounds | Time | Our bounds | Time | Ratio |\n|---|---|---|---|---|---|")
    ratios, unfinished = [], 0
    for path in sorted(folder.glob("hippo/ll*.pomdp")):
        theirs, result = sarsop(path, 0.1, binary), ours(pomdp.read(path), 0.1)
        is_finished = result.gap <= 0.1
        unfinished += not is_finished
        ratios.append(min(theirs.solve_s, TIMEOUT_S) / (result.solve_s if is_finished else TIMEOUT_S))
        print(f"| {path.stem} | {theirs} | {result} | {ratios[-1]:,.0f}× |", flush=True)
    print(
        f"\nGeometric mean: {statistics.geometric_mean(ratios):,.0f}×. A solve that stops short of the gap "
        f"counts as {TIMEOUT_S} s; {unfinished} of ours did.\n"
    )


def classic_table(folder: Path, binary: Path | None) -> None:
    print("| Model | SARSOP's bounds | Time | Ours, to its gap | Time | Ours, in 2 s | Time | Reading |")
    print("|---|---|---|---|---|---|---|---|")
    for name in CLASSICS:
        began = time.perf_counter()
        model = pomdp.read(folder / "classic" / name)
        read_s = time.perf_counter() - began
        theirs = sarsop(folder / "classic" / name, 0.001, binary)
        matched, timed = ours(model, theirs.gap), ours(model, 0.001, 2)
        print(f"| {name.split('.')[0]} | {theirs} | {matched} | {timed} | {read_s:.2f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sarsop", type=Path, metavar="PATH", help="a pomdpsol binary, to time in this run")
    arguments = parser.parse_args()
    if "CHROMAGYM_DATA" not in os.environ:
        parser.error("set CHROMAGYM_DATA to the folder that holds pomdp/")
    folder = Path(os.environ["CHROMAGYM_DATA"], "pomdp")
    for name in ("classic/Tiger.pomdp", "hippo/hl2.pomdp"):  # Compiles both solvers.
        pomdp.solve(pomdp.read(folder / name))
    sensing_table(folder, arguments.sarsop)
    classic_table(folder, arguments.sarsop)


if __name__ == "__main__":
    main()
