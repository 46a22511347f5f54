import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.sim import dynamics, physics
from chromagym.sim.mechanics import Mechanics
from chromagym.world import field
from chromagym.world.scene import Body, Box, Pose, Shape, transform

PLACEMENTS = np.array([transform(), transform((0.3, 0, 0.042))])
SCRIPT = """
import multiprocessing, sys
import numpy as np
from chromagym.sim.mechanics import Mechanics
from chromagym.world import field
from chromagym.world.scene import Pose

def walk(body):
    for _ in range(20):
        body.step(np.full(6, 0.5))
    return body.poses.tobytes()

if __name__ == "__main__":
    body = Mechanics([field.CARPET], drawable=True, window="window" in sys.argv)
    body.reset(np.eye(3, 4)[None], Pose(0, 0), np.random.default_rng(0))
    walk(body)
    body.look(np.ones(3), np.eye(3), 8, 8)
    elsewhere = []
    for method in set(sys.argv) & {"fork", "spawn"}:
        with multiprocessing.get_context(method).Pool(1) as pool:
            elsewhere.append(pool.apply(walk, [body]))
    assert set(elsewhere) <= {walk(body)}
"""


def run(tmp_path, *arguments, wrapper=()):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [*wrapper, sys.executable, tmp_path / "script.py", *arguments], capture_output=True, timeout=120
    )
    return done.returncode, done.stdout, done.stderr


def test_other_processes_continue_exactly_and_nothing_is_printed(tmp_path):
    assert run(tmp_path, "fork", "spawn") == (0, b"", b"")


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_the_window_opens_and_closes_silently(tmp_path):
    assert run(tmp_path, "window", wrapper=["xvfb-run", "-a"]) == (0, b"", b"")


@pytest.mark.skipif(sys.platform != "linux", reason="X11")
def test_a_window_without_a_display_is_an_error(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="display"):
        Mechanics([], window=True)


def test_a_closed_client_never_touches_the_one_that_inherits_its_id():
    first = physics.Client()
    first.stepSimulation()
    first.close()
    second = physics.Client()
    first.close()
    with pytest.raises(InputError, match="closed"):
        first.stepSimulation()
    del first
    assert second.isConnected()


def test_a_dropped_client_is_released():
    body = Mechanics([field.CARPET])
    is_connected = body._world.client.isConnected
    assert is_connected()
    del body
    assert not is_connected()


@pytest.mark.skipif(sys.platform != "linux", reason="/proc")
def test_memory_stays_flat():
    def cycle(bodies, resets):
        for _ in range(bodies):
            body = Mechanics([field.CARPET, field.BALL])
            for seed in range(resets):
                body.reset(PLACEMENTS, Pose(0, 0), np.random.default_rng(seed))
                body.step(np.ones(6))
            used = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            body.close()
        return used / 1e6

    gc.collect()
    before = cycle(5, 5)
    assert cycle(1, 1000) - before < 5
    assert cycle(30, 1) - before < 10


def test_quaternions_give_back_the_rotation():
    client, rng = physics.Client(), np.random.default_rng(0)
    for rpy in [*rng.uniform(-4, 4, (50, 3)), *np.pi * np.eye(3)]:
        frame = transform(rpy=rpy)
        rotation = client.getMatrixFromQuaternion(physics.position_and_quaternion(frame)[1])
        assert rotation == pytest.approx(frame[:, :3].ravel())


def test_a_dropped_block_lands_on_a_table_and_sleeps():
    table = Body("table", (Shape(Box((1, 1, 0.1)), "white", (0, 0, 0.7)),))
    block = Body("block", (Shape(Box((0.1, 0.1, 0.1)), "red"),), mass_kg=0.1)
    world = dynamics.World([table, block], np.zeros((2, 3, 4)))
    world.reset(np.array([transform(), transform((0.2, 0, 0.9))]))
    for _ in range(60):
        world.advance()
    assert world.poses[1] == pytest.approx(transform((0.2, 0, 0.8)), abs=0.01)
    assert not world.awake
