"""A pool on Dask distributed. Each Dask worker hands its tasks to a local pool of its own.

So an agent that crashes or hangs never takes a Dask worker down, and Dask's only task is transport.
"""

import contextlib
import pickle
import tempfile
import threading
import time
import uuid
import warnings
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

import distributed

from chromagym.checks import InputError
from chromagym.scenarios.fingerprint import code_fingerprint
from chromagym.scenarios.sweeping import shipping
from chromagym.scenarios.sweeping.pool import Failure, LocalPool

if TYPE_CHECKING:
    from chromagym.scenarios.sweeping.jobs import Job

CONNECT_S = 10.0
_RECOUNT_S = 2.0
_IDLE_S = 60.0
_dask: Any = distributed  # Most of it is not annotated.


class ClusterPool:
    def __init__(self, address: str) -> None:
        self._address, self._session = address, uuid.uuid4().hex
        try:
            self._client = _dask.Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address!r}: {error}. "
                "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from None
        self._executor = self._client.get_executor(pure=False, retries=2)
        self._parcels: dict[str, Any] = {}
        self._size, self._counted_s = 0, -_RECOUNT_S

    @property
    def size(self) -> int:
        if time.monotonic() - self._counted_s >= _RECOUNT_S and self._client.status == "running":
            with contextlib.suppress(OSError):  # The jobs report a lost scheduler.
                self._size = sum(self._client.nthreads(callback_timeout=CONNECT_S).values())
            self._counted_s = time.monotonic()
        return self._size

    def submit(self, job: "Job") -> Future[Any]:
        answer: Future[Any] = Future()
        if self._client.status != "running":
            answer.set_result(self._lost())
            return answer
        sources = job.cell.sources
        if (name := repr(sources)) not in self._parcels:
            # A task rather than scattered data, so that the scheduler can make it again if a worker dies.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                self._parcels[name] = self._client.submit(
                    bytes, pickle.dumps(shipping.pack(sources)), pure=False
                )
        arguments = (self._session + name, code_fingerprint(), self._parcels[name], pickle.dumps(job))
        task = self._executor.submit(_perform, *arguments)
        task.add_done_callback(lambda done: answer.set_result(self._answer_of(done)))
        return answer

    def close(self) -> None:
        if self._client.status == "running":
            with contextlib.suppress(Exception):  # Idle outposts close by themselves anyway.
                self._client.run(_dismiss, self._session, on_error="ignore", callback_timeout=CONNECT_S)
        self._client.close()

    def _answer_of(self, task: Future[Any]) -> Any:
        if task.cancelled() or self._client.status != "running":
            return self._lost()
        if (error := task.exception()) is not None:
            return Failure(
                f"The cluster could not run a job ({type(error).__name__}: {error}). "
                "Do its workers stay up, and have this version of chromagym?",
                is_fatal=True,
            )
        return task.result()

    def _lost(self) -> Failure:
        return Failure(f"Lost the Dask scheduler at {self._address}.", is_fatal=True)


class _Outpost:
    """One sweep's user code on one Dask worker: a folder with its files, and a local pool that runs there."""

    def __init__(self, parcel: shipping.Parcel, worker: Any) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="chromagym-", dir=worker.local_directory)
        folder = Path(self._scratch.name)
        shipping.unpack(parcel, folder)
        paths = [str(folder / each) for each in parcel.import_folders]
        self.pool = LocalPool(worker.state.nthreads, folder, paths, parcel.variables)
        self.busy, self.used_s = 0, time.monotonic()

    def close(self) -> None:
        self.pool.close()
        self._scratch.cleanup()


_outposts: dict[str, _Outpost] = {}
_lock = threading.Lock()


def _perform(name: str, fingerprint: str, parcel: bytes, job: bytes) -> Any:
    """Runs on a Dask worker. Its arguments are plain, so that it can refuse before it unpickles any."""
    worker = _dask.get_worker()
    if code_fingerprint() != fingerprint:
        return Failure(
            f"The worker at {worker.address} has other chromagym code, or other versions of its libraries. "
            "Install the same there, and restart it.",
            is_fatal=True,
        )
    with _lock:
        if name in _outposts and _outposts[name].pool.has_ended:
            _outposts.pop(name).close()
        if name not in _outposts:
            _outposts[name] = _Outpost(pickle.loads(parcel), worker)
            threading.Thread(target=_close_when_idle, args=(name, _outposts[name]), daemon=True).start()
        outpost = _outposts[name]
        outpost.busy += 1
    try:
        answer = outpost.pool.submit_pickled(job).result()
    finally:
        with _lock:
            outpost.busy -= 1
            outpost.used_s = time.monotonic()
    if isinstance(answer, Failure) and answer.is_fatal:
        if outpost.pool.has_ended:  # As when a batch job's time is up. Dask tries again.
            raise RuntimeError(answer.cause)
        return answer._replace(cause=f"On {worker.address}: {answer.cause}")
    return answer


def _close_when_idle(name: str, outpost: _Outpost) -> None:
    """A sweep that was killed never says goodbye."""
    while _outposts.get(name) is outpost:
        time.sleep(1)
        with _lock:
            is_idle = not outpost.busy and time.monotonic() - outpost.used_s > _IDLE_S
            if is_idle and _outposts.get(name) is outpost:
                _outposts.pop(name).close()


def _dismiss(session: str) -> None:
    with _lock:
        for name in [name for name in _outposts if name.startswith(session)]:
            _outposts.pop(name).close()
