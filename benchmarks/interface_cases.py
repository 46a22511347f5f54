"""What a row of `interfaces.py` is, and the two ways to measure one: a function's calls, or a program."""

import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from chromagym import first_use
from chromagym.cli.main import COMPILING

CLOCK = "BENCHMARK_CLOCK"
"""The variable that names a clock in `time`."""
_RSS_TO_MB = 1e-6 if sys.platform == "darwin" else 1.024e-3
# A process's peak starts from its parent's, so a small one stands between.
_LAUNCHER = """
import os, sys, time
start_s = time.perf_counter()
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence), 0)
print(time.perf_counter() - start_s, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Measurement(NamedTuple):
    times: Sequence[float | None]
    peak_mb: float


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    measure: Callable[[], Measurement]
    usual: "Case | None" = None
    job: float = 1.0
    """How many times larger this is than the usual case."""


@dataclass(frozen=True)
class Group:
    title: str
    times: Sequence[str]
    cases: Sequence[Case]
    prepare: Callable[[], object] = lambda: None


def timed(work: Callable[..., Any], *args: Any, **keywords: Any) -> tuple[float, Any]:
    """Milliseconds, and the result."""
    clock = getattr(time, os.environ[CLOCK])
    start_s = clock()
    result = work(*args, **keywords)
    return 1e3 * (clock() - start_s), result


def apart(work: Callable[..., Any], *args: Any) -> Measurement:
    """The times that `work` returns, in a fresh process. It is repeated if it had to compile."""
    for _ in range(2):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            measurement, has_compiled = process.submit(_measured, work, *args).result()
        if not has_compiled:
            break
    return measurement


def _measured(work: Callable[..., Any], *args: Any) -> tuple[Measurement, bool]:
    compiled: list[bool] = []
    os.environ.update(_no_calibrations())
    with first_use.watching(lambda: compiled.append(True)):
        times = work(*args)
    return Measurement(times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_TO_MB), any(compiled)


def program(words: Sequence[str], kernels: str | None = None) -> Measurement:
    """Seconds from start to exit, and the peak of its largest process.

    It is repeated if it had to compile, unless it is given its own folder of `kernels`.
    """
    for _ in range(2):
        variables = os.environ | _no_calibrations() | ({"NUMBA_CACHE_DIR": kernels} if kernels else {})
        command = [sys.executable, "-S", "-c", _LAUNCHER, *words]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise ChildProcessError(f"{' '.join(words)} ended with status {done.returncode}:\n{done.stderr}")
        if kernels or COMPILING not in done.stderr:
            break
        shutil.rmtree("out", ignore_errors=True)  # Or it would resume.
    wall_s, cpu_s, peak = map(float, done.stdout.split())
    return Measurement([cpu_s if os.environ[CLOCK] == "process_time" else wall_s], peak * _RSS_TO_MB)


def _no_calibrations() -> dict[str, str]:
    return {"CHROMAGYM_CACHE": str(Path(tempfile.mkdtemp(dir=".")).resolve())}
