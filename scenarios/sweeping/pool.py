"""Where jobs run: on this machine's worker processes, or on a Dask cluster's."""

import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from multiprocessing import Pipe
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from chromagym import first_use
from chromagym.checks import InputError

if TYPE_CHECKING:
    from chromagym.scenarios.sweeping.jobs import Job

STALL_S = 60.0
MAX_JOBS = 1024
COMPILING = -1
"""In place of a ticket: the foreman or a worker has begun to compile."""
# One thread a worker, since the workers fill the cores, and sums then round alike however many there are.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_ENVIRONMENT = dict.fromkeys(_THREAD_COUNTS, "1") | {"PYTHONHASHSEED": "0"}

# Start-up is the part of a sweep that more cores cannot shorten, and much of it goes to collecting garbage.
RARE_COLLECTIONS = 100_000
_FOREMAN = f"import gc; gc.set_threshold({RARE_COLLECTIONS}); import {__package__}.foreman as it; it.main()"


class Failure(NamedTuple):
    """Why a job gave no result."""

    cause: str
    is_fatal: bool = False
    """Not the job's own fault, so the sweep stops and nothing is recorded."""


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many jobs can run at once just now."""

    def submit(self, job: "Job") -> Future[Any]:
        """The job's result, or its `Failure`."""

    def close(self) -> None:
        """Stop at once, dropping unfinished jobs."""


def open_pool(jobs: int | None = None, scheduler: str | None = None) -> contextlib.closing[Pool]:
    """A pool for a `with` block: `jobs` local workers, by default one a core, or a Dask scheduler's."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}")
    if scheduler is None:
        return contextlib.closing(LocalPool(jobs or core_count(), Path.cwd()))
    if jobs is not None:
        raise InputError("Give --jobs or --scheduler, not both: a cluster runs a job on each of its threads")
    try:
        from chromagym.scenarios.sweeping.cluster import ClusterPool
    except ModuleNotFoundError as error:
        raise InputError(f"--scheduler needs Dask ({error}): pip install 'chromagym[cluster]'") from None
    return contextlib.closing(ClusterPool(scheduler))


class LocalPool:
    """Hands jobs to a foreman process, which looks for agents' modules in `folder`.

    The foreman is a fresh interpreter, so it is safe to fork whatever this process has loaded or started.
    """

    def __init__(
        self, size: int, folder: Path, paths: Sequence[str] = (), variables: Mapping[str, str] | None = None
    ) -> None:
        self.size = size
        self._line, far_end = Pipe()
        with far_end:
            self._foreman = subprocess.Popen(
                [sys.executable, "-P", "-c", _FOREMAN, *map(str, (far_end.fileno(), size, os.getpid()))],
                cwd=folder,
                env={**os.environ, **(variables or {}), **_ENVIRONMENT, "PYTHONPATH": import_path(*paths)},
                stdin=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                start_new_session=True,  # Ctrl-C is for this process to act on.
            )
        self._tickets = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._sending = threading.Lock()
        self._end: Failure | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def has_ended(self) -> bool:
        return self._end is not None

    def submit(self, job: "Job") -> Future[Any]:
        return self.submit_pickled(pickle.dumps(job))

    def submit_pickled(self, job: bytes) -> Future[Any]:
        future: Future[Any] = Future()
        with self._sending:
            if self._end is not None:
                future.set_result(self._end)
                return future
            ticket = next(self._tickets)
            self._waiting[ticket] = future
            with contextlib.suppress(OSError):  # The listener reports a dead foreman.
                self._line.send((ticket, job))
        return future

    def close(self) -> None:
        self._foreman.terminate()
        self._foreman.wait()
        self._listener.join()
        self._line.close()

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                ticket, answer = self._line.recv()
                if ticket == COMPILING:
                    first_use.report()
                else:
                    self._waiting.pop(ticket).set_result(pickle.loads(answer))
        with self._sending:
            self._end = Failure("The process that supervises the workers has died.", is_fatal=True)
            while self._waiting:
                self._waiting.popitem()[1].set_result(self._end)


def import_path(*first: str) -> str:
    """A PYTHONPATH with which another interpreter finds what this one does."""
    return os.pathsep.join(map(str, [*first, *sys.path]))


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
