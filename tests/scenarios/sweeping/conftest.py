import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.sweeping.pool import open_pool
from chromagym.scenarios.sweeping.sweep import Request, sweep_many

SHORT = {"locomotion": "glide", "time_limit_s": 0.2, "lux": 1000, "camera": {"width": 52, "height": 40}}


class Desk:
    """A user's folder, with a scenario file and a module of agents."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(Path(__file__).with_name("unruly.py"), folder)
        scenario = {"env": "AiboFindBall-v0", "env_args": SHORT, "agent": "unruly:Walker", "seeds": 2}
        (folder / "my short é.yaml").write_text(json.dumps(scenario))
        self.source, self.started = "my short é.yaml", []

    def sweep(self, pool, out, *assignments, **options):
        request = Request(load_scenario(self.source), out, self.source, assignments)
        return sweep_many([request], pool, **options)[0]

    def calls(self):
        """What the agents have logged since the last call."""
        log = self.folder / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(lines)

    def start(self, *arguments, **options):
        # Tests that a shell runs in the background would pass on an ignored SIGINT.
        program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        program += "from chromagym.cli.main import app; app()"
        command = [sys.executable, "-P", "-c", program, "sweep", self.source, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.started.append(subprocess.Popen(command, cwd=self.folder, **pipes, **options))
        return self.started[-1]

    @staticmethod
    def until(condition):
        for _ in range(6000):
            if condition():
                return
            time.sleep(0.02)
        pytest.fail("It never happened")

    def until_gone(self, processes):
        def is_gone(process):
            try:
                return process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        self.until(lambda: all(map(is_gone, processes)))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("desk"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(desk.folder)
        patch.setenv("CHROMAGYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield desk
    for process in desk.started:
        with process:
            process.kill()


@pytest.fixture(scope="module")
def pool(desk):
    with open_pool(2) as pool:
        yield pool
