"""What `chromagym sweep` costs: its speed-up on two cores, its overhead, and its memory over many episodes.

    python benchmarks/sweep.py [--seeds 60] [--episodes 10000] [--repeats 3]

Times are of whole processes, start-up and report included, with kernels and the calibration cached.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from interface_commands import SHORT_EPISODES

from chromagym.checks import InputError
from chromagym.scenarios.sweeping.store import read_results

SCENARIO = """
env: AiboFindBall-v0
env_args: {{locomotion: glide}}
calibrate: [{{lux: 1000, kelvin: 3200}}]
seeds: {seeds}
sweep: {{env_args.lux: [700, 1000]}}
"""
BARE_LOOP = """
import sys
from chromagym.scenarios.calibrations import calibrated
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.scoring.outcome import score_episode

scenario = load_scenario(sys.argv[1])
knowledge = calibrated(scenario)
for values in scenario.grid():
    cell = scenario.cell(values, "sweep")
    for seed in scenario.seed_list:
        score_episode(cell, seed, knowledge)
"""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


def sweep_command(scenario: Path, jobs: int) -> list[str]:
    """Into a new folder, so that nothing is reused."""
    program = str(Path(sys.executable).with_name("chromagym"))
    return [
        program,
        "sweep",
        str(scenario),
        "--jobs",
        str(jobs),
        "--out",
        tempfile.mkdtemp(dir=scenario.parent),
    ]


def seconds(command: list[str]) -> float:
    start_s = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | ONE_THREAD)
    return time.perf_counter() - start_s


def speed(folder: Path, seeds: int, repeats: int) -> None:
    scenario = folder / "speed.yaml"
    scenario.write_text(SCENARIO.format(seeds=1))
    seconds(sweep_command(scenario, 2))
    scenario.write_text(SCENARIO.format(seeds=seeds))
    bare = [sys.executable, "-c", BARE_LOOP, str(scenario)]
    rounds = [
        [seconds(command) for command in (bare, sweep_command(scenario, 1), sweep_command(scenario, 2))]
        for _ in range(repeats)
    ]
    bare_s, one_s, two_s = map(statistics.median, zip(*rounds, strict=True))
    print(f"{2 * seeds} episodes: bare loop {bare_s:.1f} s, --jobs 1 {one_s:.1f} s, --jobs 2 {two_s:.1f} s")
    print(f"Overhead {one_s / bare_s - 1:.1%}, speed-up {one_s / two_s:.2f}×")


def memory(folder: Path, episodes: int) -> None:
    scenario = folder / "memory.yaml"
    scenario.write_text(SHORT_EPISODES.format(seeds=episodes, agent="adaptive"))
    command = sweep_command(scenario, 2)
    marks, peak_mb = [episodes // 10, episodes // 2, episodes * 9 // 10], 0.0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as sweep:
        while sweep.poll() is None:
            with contextlib.suppress(InputError, psutil.Error):  # It is starting, or ending.
                own_mb, *others_mb = (each.memory_info().rss / 1e6 for each in (sweep, *sweep.children(True)))
                peak_mb = max(peak_mb, own_mb)
                if marks and others_mb and (done := read_results(command[-1]).count()[0]) >= marks[0]:
                    marks.pop(0)
                    print(f"After {done:,} episodes: {own_mb:.0f} MB, largest worker {max(others_mb):.0f} MB")
            time.sleep(0.2)
    if sweep.returncode:
        raise subprocess.CalledProcessError(sweep.returncode, command)
    store_mb = Path(command[-1], "sweep.sqlite").stat().st_size / 1e6
    print(f"Peak with the export and report {peak_mb:.0f} MB; store {store_mb:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60, help="for each of two cells, in the timed sweeps")
    parser.add_argument("--episodes", type=int, default=10_000, help="in the sweep that measures memory")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder), options.seeds, options.repeats)
        memory(Path(folder), options.episodes)


if __name__ == "__main__":
    main()
