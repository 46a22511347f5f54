"""A Gymnasium vector env with several envs in each worker process."""

import contextlib
import copy
import itertools
import multiprocessing
import signal
import traceback
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from typing import Annotated, Any, Literal

import gymnasium as gym
import numpy as np
import pydantic
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv, utils
from numpy.typing import NDArray

from chromagym.checks import InputError
from chromagym.envs.keywords import choice
from chromagym.sim.camera import WHOLE
from chromagym.validation import Settings, parse

MAX_ENVS = 4096
_GRACE_S = 5.0


class _Request(Settings):
    num_envs: Annotated[int, pydantic.Field(ge=1, le=MAX_ENVS), WHOLE]
    workers: Annotated[int, pydantic.Field(ge=1), WHOLE]
    autoreset_mode: AutoresetMode
    context: Annotated[Literal["fork", "forkserver", "spawn"], choice("fork", "forkserver", "spawn")] | None


class WorkerVectorEnv(VectorEnv[Any, Any, Any]):
    """Gives what a `SyncVectorEnv` of `num_envs` gives, from `workers` processes.

    `AsyncVectorEnv` spends half as long on handing an env's step over as the env spends on taking it. Here
    one message steps all of a worker's envs, and the worker batches their `info`s.
    """

    def __init__(
        self,
        make_env: Callable[[], gym.Env[Any, Any]],
        num_envs: int,
        workers: int,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        context: str | None = None,
    ) -> None:
        self._pipes: list[Connection] = []
        self._processes: list[multiprocessing.process.BaseProcess] = []
        given = {
            "num_envs": num_envs,
            "workers": workers,
            "autoreset_mode": autoreset_mode,
            "context": context,
        }
        request = parse(_Request, given, "WorkerVectorEnv")
        if not callable(make_env):
            raise InputError(f"make_env must be a function that makes an env, not {make_env!r:.60}")
        with make_env() as env:
            self.metadata = {**env.metadata, "autoreset_mode": request.autoreset_mode}
            self.render_mode, space = env.render_mode, env.observation_space
            self.single_observation_space, self.single_action_space = space, env.action_space
        self.num_envs = count = request.num_envs
        self.observation_space = utils.batch_space(space, count)
        self.action_space = utils.batch_space(self.single_action_space, count)
        starter: Any = multiprocessing.get_context(request.context)
        # Its locks must outlive the start of every worker.
        self._memory = memory = utils.create_shared_memory(space, count, starter)
        self._observations = utils.read_from_shared_memory(space, memory, count)
        parts = np.array_split(range(count), min(request.workers, count))
        self._shares = [slice(int(part[0]), int(part[-1]) + 1) for part in parts]
        for share in self._shares:
            ours, theirs = starter.Pipe()
            job = utils.CloudpickleWrapper(make_env), share, count, request.autoreset_mode, memory
            process = starter.Process(target=_serve, args=(theirs, ours, *job), daemon=True)
            process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is None or isinstance(seed, int | np.integer):
            seed = [None if seed is None else int(seed) + index for index in range(self.num_envs)]
        requests = [{"seed": seeds, "options": options} for seeds in self._split("seed", list(seed))]
        if options and "reset_mask" in options:
            for request, mask in zip(requests, self._split("reset_mask", options["reset_mask"]), strict=True):
                request["options"] = options | {"reset_mask": mask}
        infos = [info for (info,) in self._ask("reset", requests)]
        return copy.deepcopy(self._observations), self._joined(infos)

    def step(self, actions: Any) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        replies = self._ask("step", [{"actions": part} for part in self._split("actions", actions)])
        *outcomes, infos = zip(*replies, strict=True)
        rewards, terminated, truncated = map(np.concatenate, outcomes)
        return copy.deepcopy(self._observations), rewards, terminated, truncated, self._joined(infos)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's attribute, or its result if it is a method."""
        request = {"name": name, "args": args, "kwargs": kwargs}
        return tuple(itertools.chain(*self._ask("call", [request] * len(self._shares))))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def close_extras(self, **_: Any) -> None:
        for pipe in self._pipes:
            with contextlib.suppress(OSError):
                pipe.send(None)  # Closing is not enough: any process forked since has a copy of this end.
            pipe.close()
        for process in self._processes:
            process.join(_GRACE_S)
            process.kill()

    def _split(self, name: str, batch: Any) -> list[Any]:
        if not hasattr(batch, "__len__") or len(batch) != self.num_envs:
            raise InputError(f"{name} must have an entry for each of {self.num_envs} envs, not {batch!r:.60}")
        return [batch[share] for share in self._shares]

    def _ask(self, method: str, requests: Iterable[dict[str, Any]]) -> list[Any]:
        """Every worker's reply. An env's error waits until all have answered, so that they stay in step."""
        if self.closed:
            raise InputError("This env is closed")
        messages = [ForkingPickler.dumps((method, request)) for request in requests]
        try:
            for pipe, message in zip(self._pipes, messages, strict=True):
                pipe.send_bytes(message)
            replies = [pipe.recv() for pipe in self._pipes]
        except BaseException as error:  # After an interrupt, the next reply would be to this request.
            self.close()
            if isinstance(error, EOFError | OSError):
                raise RuntimeError("A worker process has ended, so this env is closed") from error
            raise
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies

    def _joined(self, infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """One batched `info` from the workers'. Where one lacks a key, its envs get Gymnasium's blanks."""
        joined: dict[str, Any] = {}
        for key, example in dict(itertools.chain(*(info.items() for info in infos))).items():
            if isinstance(example, dict):
                joined[key] = self._joined([info.get(key, {}) for info in infos])
                continue
            shape, blank = (self.num_envs, *example.shape[1:]), None if example.dtype == object else 0
            joined[key] = whole = np.full(shape, blank, example.dtype)
            for info, share in zip(infos, self._shares, strict=True):
                if key in info:
                    whole[share] = info[key]
        return joined


def _serve(
    pipe: Connection,
    parents_end: Connection,
    make_env: Callable[[], gym.Env[Any, Any]],
    share: slice,
    count: int,
    autoreset_mode: AutoresetMode,
    memory: Any,
) -> None:
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    envs = SyncVectorEnv([make_env] * (share.stop - share.start), copy=False, autoreset_mode=autoreset_mode)
    shared = utils.read_from_shared_memory(envs.single_observation_space, memory, count)
    with contextlib.closing(envs), contextlib.suppress(EOFError, ConnectionError):
        for method, request in iter(pipe.recv, None):
            try:
                pipe.send(_answer(envs, method, request, shared, share))
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                pipe.send(error)


def _answer(envs: SyncVectorEnv, method: str, request: dict[str, Any], shared: Any, share: slice) -> Any:
    if method == "call":
        return envs.call(request["name"], *request["args"], **request["kwargs"])
    if not np.any((request.get("options") or {}).get("reset_mask", True)):
        return [{}]
    observations, *rest = getattr(envs, method)(**request)
    _write(observations, shared, share)
    return rest


def _write(batch: Any, shared: Any, share: slice) -> None:
    if isinstance(batch, dict):
        for key, part in batch.items():
            _write(part, shared[key], share)
    else:
        shared[share] = batch
