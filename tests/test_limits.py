"""The limits in docs/files.md refuse, in one process whose memory and processor time are capped."""

import functools
import gzip
import json
import os
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
from PIL import Image

from chromagym import pomdp
from chromagym.agents.storage import load_knowledge
from chromagym.checks import InputError
from chromagym.envs.workers import WorkerVectorEnv
from chromagym.media import NamedColors, ask, learn_colors, read_image
from chromagym.media.video import Video
from chromagym.pomdp.sensing import SensingProblem, solve_sensing
from chromagym.scenarios.gating.baseline import read_baseline
from chromagym.scenarios.gating.regress import regress
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.reporting.report import write_report
from chromagym.scenarios.sweeping.pool import open_pool
from chromagym.scenarios.sweeping.shipping import pack

SPARE_BYTES = 2**30
CPU_S = 120  # Over ten times the need, and far short of what any of these would take unchecked.
HUGE = 10**12
ALIASES = "a0: &a0 [0]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 30}]\n" for n in range(9))


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def hollow(name):
    """A file of 8 GiB that takes no room."""
    os.truncate(saved(name, ""), 2**33)
    return Path(name)


def swollen():
    """An archive that claims to unpack to 3 GiB."""
    with zipfile.ZipFile("swollen.npz", "w") as archive:
        archive.writestr("a.npy", "")
        archive.infolist()[0].file_size = 3 * 2**30
    return "swollen.npz"


def model(states=1, actions=1, observations=1, entries="T: * identity\nO: * uniform"):
    head = f"discount: 0.9\nstates: {states}\nactions: {actions}\nobservations: {observations}\n"
    return pomdp.read(saved("a.pomdp", head + entries))


def unpacked(piece, count):
    return pomdp.read(saved("a.pomdp.gz", gzip.compress(piece * 10**6) * count))


def sensing(operators):
    tables = tuple([[chance, 1 - chance], [0.1, 0.9]] for chance in np.linspace(0.5, 0.9, operators))
    return solve_sensing(SensingProblem([0.5, 0.5], tables, np.ones(operators), 100 * np.eye(2)))


def scenario(lines):
    return load_scenario(saved("a.yaml", f"env: AiboFindBall-v0\n{lines}"))


def drawing(shapes, **keys):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)).save("a.png")
    shapes = [{"label": "a", "shape_type": "point", "points": [[1, 1]]} | shape for shape in shapes]
    return learn_colors(saved("a.json", json.dumps({"imagePath": "a.png", "shapes": shapes, **keys})))


field = functools.partial(gym.make, "chromagym:AiboGoToPose-v0")
table = functools.partial(gym.make, "chromagym:TabletopQuery-v0")

# What the message must say, and a call that goes past the limit.
LIMITS = [
    ("128,000,000 characters", lambda: unpacked(b" ", 4000)),
    ("40,000,000 words", lambda: unpacked(b"0 ", 41)),
    ("states must be from 1 to 1,000,000", lambda: model(states=HUGE)),
    ("actions must be from 1 to 5,000", lambda: model(actions=HUGE)),
    ("observations must be from 1 to 100,000", lambda: model(observations=HUGE)),
    ("limit of 10,000,000", lambda: model(100_000, 5000)),
    ("T past the limit of 20,000,000", lambda: model(100_000, entries="T: * uniform")),
    ("O past the limit of 20,000,000", lambda: model(100_000, 1, 100_000)),
    ("R past the limit", lambda: model(1000, 1, 1000, "T: * uniform\nO: * uniform\nR: 0 : 0 : 0 : 0 1")),
    ("within ±1e+15", lambda: model(entries="R: * : * : * : * 1e16")),
    ("63 operators", lambda: sensing(64)),
    ("episodes must be from 1 to 10,000,000", lambda: pomdp.simulate(model(), None, HUGE)),
    ("limit of 2,048 MiB", lambda: pomdp.load_solution(model(), swollen())),
    ("limit of 1,024 MiB", lambda: load_knowledge(swollen())),
    ("limit of 256 MiB", lambda: NamedColors.load(swollen())),
    ("limit of 256 KiB", lambda: load_scenario(hollow("a.yaml"))),
    ("100,000 values", lambda: scenario(ALIASES)),
    ("20 deep", lambda: scenario("a: " + "[" * 200_000)),
    ("100 characters", lambda: scenario("seeds: " + "9" * 101)),
    ("1,000,000 episodes", lambda: scenario(f"seeds: {HUGE}")),
    ("1,000,000 episodes", lambda: scenario(f"sweep: { ({f'agent_args.{n}': [0, 1] for n in range(60)}) }")),
    ("1,000 values", lambda: scenario(f"sweep: {{env_args.lux: {list(range(1001))}}}")),
    ("limit of 32", lambda: scenario(f"calibrate: {[{'lux': 400}] * 33}")),
    ("1,000 checkpoints", lambda: scenario(f"train: {{steps: {HUGE}, evaluate: {{every: 1}}}}")),
    ("less than or equal to 256", lambda: scenario(f"train: {{envs: {HUGE}}}")),
    ("less than or equal to 256", lambda: scenario(f"train: {{threads: {HUGE}}}")),
    ("less than or equal to 1000", lambda: scenario(f"train: {{evaluate: {{episodes: {HUGE}}}}}")),
    ("limit of 64 MiB", lambda: read_baseline(hollow("a.json"))),
    ("limit of 1,000", lambda: regress("constant", assignments=["seeds=1000000"])),
    ("from 1 to 1024", lambda: open_pool(HUGE)),
    ("256 MiB of files", lambda: pack((hollow("a.bin"),))),
    ("from 1 to 12 sweeps", lambda: write_report([None] * 13, Path())),
    ("less than or equal to 4096", lambda: field(camera={"width": 10**6})),
    ("limit of 10000", lambda: field(lighting=[{"at": 1}] * 10**6)),
    ("limit of 32", lambda: field(lighting={"lamps": [{"position": [0, 0, 2]}] * 10**6})),
    ("from 0 to 16", lambda: field(robots=HUGE)),
    ("at most 16", lambda: field(robots=[("red", 1, 1, 0)] * 10**6)),
    ("less than or equal to 40", lambda: field(clutter=HUGE)),
    ("less than or equal to 300", lambda: field(frame_skip=HUGE)),
    ("less than or equal to 1000", lambda: field(goals=HUGE)),
    ("less than or equal to 4096", lambda: WorkerVectorEnv(field, HUGE, 1)),
    ("from 0 to 16", lambda: table(objects=HUGE)),
    ("from 1 to 12", lambda: table(operators=["color"] * 10**6)),
    ("300 characters", lambda: table(query="is there a " * 10**6)),
    ("120 million pixels", lambda: read_image(saved("a.ppm", "P6 12000 12000 255\n"))),
    ("120 million pixels", lambda: read_image(saved("a.ppm", "P6 999999 999999 255\n"))),
    ("200,000,000 at most", lambda: ask(np.zeros((14_200, 14_200, 3), np.uint8), "find a square")),
    ("8190 pixels a side", lambda: Video(saved("a.y4m", b"YUV4MPEG2 W8192 H2\nFRAME\n" + bytes(24576)))),
    ("limit of 256 MiB", lambda: learn_colors(hollow("a.json"))),
    ("at most 10000 items", lambda: drawing([{}] * 10_001)),
    ("at most 100000 items", lambda: drawing([{"points": [[1, 1]] * 100_001}])),
    ("50,000 pixels", lambda: drawing([{"shape_type": "circle", "points": [[999_999, 2], [9, 3]]}])),
    ("limit of 120,000,000", lambda: drawing([{}], imageWidth=10**6, imageHeight=10**6)),
    ("254 colours", lambda: drawing([{"label": f"a{number}"} for number in range(255)])),
]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_each_limit_refuses_within_little_memory_and_time(tmp_path):
    # Each thread reserves address space, so the room that is left would depend on the number of cores.
    env = os.environ | dict.fromkeys(("MALLOC_ARENA_MAX", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    command = [sys.executable, "-P", __file__]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    for path in tmp_path.iterdir():
        path.unlink()
    assert done.returncode == 0, done.stderr
    for (cause, _), line in zip(LIMITS, done.stdout.splitlines(), strict=True):
        assert cause in json.loads(line)


def print_refusals():
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
    for _, call in LIMITS:
        try:
            call()
            print(json.dumps("accepted"))  # noqa: T201
        except InputError as error:
            print(json.dumps(str(error)))  # noqa: T201


if __name__ == "__main__":
    print_refusals()
