"""A real scheduler and two workers on 127.0.0.1, each in a folder of its own."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from chromagym.checks import InputError
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping.pool import open_pool
from chromagym.scenarios.sweeping.sweep import Request, sweep_many

pytest.importorskip("distributed")
from chromagym.scenarios.sweeping import cluster


@contextlib.contextmanager
def dask(program, folder, *arguments):
    folder.mkdir()
    command = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *arguments]
    environment = os.environ | {"CHROMAGYM_CACHE": str(folder), "DASK_TEMPORARY_DIRECTORY": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cluster_that_loses_a_worker_gives_the_local_rows(desk, pool, tmp_path, monkeypatch):
    grid = "agent=unruly:Student,unruly:Slow,unruly:Unruly", "calibrate=[{lux: 800}]", "seeds=0,1,2,4,6,7"
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(cluster, "CONNECT_S", 2.0)  # Also how long Dask waits for a lost scheduler.
    with contextlib.ExitStack() as stack:
        card = tmp_path / "scheduler.json"
        scheduler = stack.enter_context(
            dask("scheduler", tmp_path / "hub", "--port", "0", "--scheduler-file", card)
        )
        options = "--scheduler-file", card, "--nthreads", "1", "--no-nanny"
        workers = [stack.enter_context(dask("worker", tmp_path / name, *options)) for name in "ab"]
        desk.sweep(pool, tmp_path / "local", *grid)
        desk.calls()
        desk.until(lambda: card.exists() and card.read_text().endswith("}"))
        remote = stack.enter_context(open_pool(scheduler=json.loads(card.read_text())["address"]))
        desk.until(lambda: remote.size == 2)
        bereaved = []

        def kill_one_midway(progress):
            if progress.done >= 5 and not bereaved:
                bereaved.extend(psutil.Process(workers[0].pid).children(recursive=True))
                if bereaved:
                    workers[0].kill()

        desk.sweep(remote, tmp_path / "remote", *grid, on_progress=kill_one_midway)
        assert bereaved
        desk.until_gone(bereaved)
        assert desk.calls() == []  # The agents ran in other folders.
        tables = [(tmp_path / name / "episodes.csv").read_bytes() for name in ("local", "remote")]
        assert tables[0] == tables[1]

        shutil.copy(Path(__file__).parents[1] / "table_agents.py", desk.folder)
        Path("sizes.py").write_text("from table_agents import SIZE\n")
        Path("answer.txt").write_text("yes")
        table = Scenario(
            env="TabletopQuery-v0",
            env_args={"operators": ["sizes:SIZE"], "objects": ["red mug"], "query": "is there a mug?"},
            agent="table_agents:Script",
            agent_args={"looks": 1, "answer_file": "answer.txt"},
        )
        (episode,) = sweep_many([Request(table, tmp_path / "table", "table")], remote)[0].episodes()
        assert (episode.error, episode.metrics["success"], episode.metrics["looks"]) == (None, 1, 1)

        with monkeypatch.context() as patch:
            patch.setattr(cluster, "code_fingerprint", lambda: "another version")
            with pytest.raises(InputError, match=r"127\.0\.0\.1:\d+ has other chromagym code"):
                desk.sweep(remote, tmp_path / "refused", "agent=unruly:Slow")

        def lose_the_scheduler(progress):
            if progress.done:
                scheduler.kill()

        with pytest.raises(InputError, match="Lost the Dask scheduler"):
            desk.sweep(
                remote, tmp_path / "lost", "agent=unruly:Slow", "seeds=50", on_progress=lose_the_scheduler
            )


def test_an_unreachable_scheduler_is_explained(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            open_pool(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.delitem(sys.modules, "chromagym.scenarios.sweeping.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install 'chromagym\[cluster\]'"):
        open_pool(scheduler="unused")
