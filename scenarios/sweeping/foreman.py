"""The process that forks workers, feeds them and watches them. It runs no user's code itself.

It imports and compiles once for all its workers. Since each worker holds one job, a crash or a hang is
always pinned on the right one.
"""

import contextlib
import gc
import mmap
import os
import pickle
import signal
import sys
import time
from collections import deque
from collections.abc import Hashable
from multiprocessing.connection import Connection, wait
from typing import NoReturn

from chromagym import first_use
from chromagym.scenarios.fingerprint import code_fingerprint
from chromagym.scenarios.sweeping.jobs import Job
from chromagym.scenarios.sweeping.pool import COMPILING
from chromagym.scenarios.sweeping.worker import Worker
from chromagym.scenarios.warming import warm_up

_POLL_S = 0.1


class Foreman:
    def __init__(self, line: Connection, size: int, owner_pid: int) -> None:
        self._line, self._size, self._owner_pid = line, size, owner_pid
        self._queue: deque[tuple[int, Job]] = deque()
        self._workers: list[Worker] = []
        self._rehearsed: set[Hashable] = set()
        self._compiling = mmap.mmap(-1, 1)  # A flag that workers share.

    def serve(self) -> NoReturn:
        signal.signal(signal.SIGTERM, self._quit)
        signal.signal(signal.SIGALRM, self._mind_owner)
        with contextlib.suppress(EOFError, ConnectionError), first_use.watching(self._flag_compiling):
            while True:
                self._mind_owner()
                self._turn()
        self._quit()

    def _turn(self) -> None:
        before_s = time.monotonic()
        wait([self._line, *(worker.line for worker in self._workers)], _POLL_S)
        # Capped, so that time spent suspended is not taken for a hang.
        waited_s = min(time.monotonic() - before_s, 2 * _POLL_S)
        answers = [answer for worker in self._workers if (answer := worker.check(waited_s))]
        self._workers = [worker for worker in self._workers if worker.is_usable]
        while self._line.poll():
            ticket, job = self._line.recv()
            self._queue.append((ticket, pickle.loads(job)))
        for answer in answers:
            self._line.send(answer)
        while self._queue and sum(worker.is_busy for worker in self._workers) < self._size:
            ticket, job = self._queue.popleft()
            self._rehearse(job)
            self._idle_worker().start(ticket, job)

    def _idle_worker(self) -> Worker:
        if all(worker.is_busy for worker in self._workers):
            gc.freeze()  # Or the worker's first collection would copy every page that it shares with us.
            self._workers.append(Worker([self._line, *(worker.line for worker in self._workers)]))
        return next(worker for worker in self._workers if not worker.is_busy)

    def _rehearse(self, job: Job) -> None:
        if job.kernels not in self._rehearsed:
            self._rehearsed.add(job.kernels)
            signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)  # Compiling takes long enough to be orphaned in.
            warm_up(job.cell)
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _flag_compiling(self) -> None:
        self._compiling[0] = True

    def _mind_owner(self, *_: object) -> None:
        """Quit if it has gone, and tell it of compiling."""
        if os.getppid() != self._owner_pid:
            self._quit()
        if self._compiling[0]:
            self._compiling[0] = False
            self._line.send((COMPILING, None))

    def _quit(self, *_: object) -> NoReturn:
        try:
            for worker in self._workers:
                worker.stop()
        finally:
            os._exit(0)


def main() -> None:
    descriptor, size, owner_pid = map(int, sys.argv[1:])
    code_fingerprint()  # Once for all workers, while the files are still those that were imported.
    Foreman(Connection(descriptor), size, owner_pid).serve()
