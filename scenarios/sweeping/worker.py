"""One worker process, which runs users' code and so may raise, exit, crash or hang at any moment."""

import contextlib
import ctypes
import errno
import gc
import mmap
import multiprocessing
import os
import pickle
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from numba.core import event

from chromagym.checks import InputError
from chromagym.scenarios.sweeping.jobs import Job
from chromagym.scenarios.sweeping.pool import Failure

_LONGEST_CAUSE = 500
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PR_SET_PDEATHSIG = 1


class Pulse(event.Listener):  # type: ignore[misc]
    """A count of progress, in memory shared with the foreman, who can read it even if C code hangs."""

    def __init__(self) -> None:
        self._counts = memoryview(mmap.mmap(-1, 16)).cast("q")
        self._seen = 0

    def tick(self) -> None:
        self._counts[0] += 1

    def on_start(self, _: object) -> None:
        self._counts[1] += 1

    def on_end(self, _: object) -> None:
        self._counts[1] -= 1
        self.tick()

    def has_moved(self) -> bool:
        """Whether it has ticked since the last call, or numba is compiling."""
        before, self._seen = self._seen, self._counts[0]
        return self._seen != before or self._counts[1] > 0


class Worker:
    """The foreman's end. The new process closes `others`, so that each line ends when its owner does."""

    def __init__(self, others: Sequence[Connection]) -> None:
        self.line, far_end = multiprocessing.Pipe()
        self._pulse = Pulse()
        with far_end:
            arguments = far_end, [self.line, *others], self._pulse
            self._process = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
            self._process.start()
        self._ticket: int | None = None
        self._stall_s = self._quiet_s = 0.0

    @property
    def is_busy(self) -> bool:
        return self._ticket is not None

    @property
    def is_usable(self) -> bool:
        return not self.line.closed

    def start(self, ticket: int, job: Job) -> None:
        self._ticket, self._stall_s, self._quiet_s = ticket, job.stall_s, 0.0
        with contextlib.suppress(OSError):  # `check` reports a dead worker.
            self.line.send(job)

    def check(self, waited_s: float) -> tuple[int, bytes] | None:
        """The ticket and pickled answer of its job, once that is over one way or another."""
        answer = self._answer(waited_s)
        if answer is None or self._ticket is None:
            return None
        ticket, self._ticket = self._ticket, None
        return ticket, answer

    def stop(self) -> None:
        """End it, and any process that an agent has started."""
        if self.is_usable:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid or 0, signal.SIGKILL)
            self._process.kill()
            self._process.join()
            self.line.close()

    def _answer(self, waited_s: float) -> bytes | None:
        is_dead = not self._process.is_alive()
        try:
            if self.line.poll():
                answer, has_failed = self.line.recv()
                if has_failed:  # Whatever state the agent left behind must not reach the next episode.
                    self.stop()
                return bytes(answer)
        except (EOFError, OSError):
            is_dead = True
            self._process.join(1)
        if is_dead:
            self.stop()
            return pickle.dumps(Failure(_death(self._process.exitcode or 0)))
        self._quiet_s = 0.0 if self._pulse.has_moved() else self._quiet_s + waited_s
        if self.is_busy and self._quiet_s > self._stall_s:
            self.stop()
            return pickle.dumps(Failure(f"Timeout: hung for {self._stall_s:g} s without finishing a step"))
        return None


def _serve(line: Connection, others: Sequence[Connection], pulse: Pulse) -> None:
    for number in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    os.setpgid(0, 0)
    gc.set_threshold(700)  # Python's default, since an agent's garbage may be large.
    if sys.platform == "linux":  # Even a hung worker then dies with a foreman that is killed.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    for other in others:
        other.close()
    event.register("numba:compiler_lock", pulse)
    while True:
        try:
            job = line.recv()
        except (EOFError, OSError):
            return
        answer = _attempt(job, pulse)
        for stream in (sys.stdout, sys.stderr):  # Workers end by being killed.
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        line.send((pickle.dumps(answer), isinstance(answer, Failure)))


def _attempt(job: Job, pulse: Pulse) -> Any:
    try:
        return job.run(pulse.tick)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return Failure(f"A worker cannot write: {error}. Is the disk full?", is_fatal=True)
        return Failure(_cause(error))


def _cause(error: BaseException) -> str:
    """One line that is the same in every process: no addresses, and no folder in the place's name."""
    if isinstance(error, InputError):
        text, place = str(error), ""
    else:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).parent == Path.cwd()]
        frame = (own or frames)[-1]
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
        place = f" ({Path(frame.filename).name}, line {frame.lineno})"
    text = re.sub(r" at 0x[0-9a-f]+", "", text)
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)[:_LONGEST_CAUSE] + place


def _death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"The worker process died: exit status {exit_code}"
    names = {each.value: each.name for each in signal.Signals}
    return f"The worker process died: killed by {names.get(-exit_code, f'signal {-exit_code}')}"
