"""Calibrations on disk. Whatever goes wrong here costs only the time to compute one again."""

import contextlib
import os
import sys
from pathlib import Path

import numpy as np

from chromagym.agents.base import Knowledge
from chromagym.agents.storage import load_knowledge, save_knowledge
from chromagym.checks import InputError

MAX_BYTES = 256 * 2**20
_SUFFIX = ".calibration.npz"


def folder() -> Path:
    """`CHROMAGYM_CACHE`, or `chromagym` in the user's cache folder."""
    if chosen := os.environ.get("CHROMAGYM_CACHE"):
        return Path(chosen).expanduser()
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(
        base or ("~/Library/Caches" if sys.platform == "darwin" else "~/.cache"), "chromagym"
    ).expanduser()


def load(key: str) -> Knowledge | None:
    """The entry, or None if it is missing or damaged."""
    try:
        path = _path(key)
        knowledge = load_knowledge(path)
    except (InputError, RuntimeError):  # RuntimeError: no home folder.
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return knowledge


def store(key: str, knowledge: Knowledge) -> None:
    """Write an entry atomically, and drop those used longest ago beyond `MAX_BYTES`.

    Knowledge that is not plain arrays by name would not come back the same, and is not stored.
    """
    if not isinstance(knowledge, dict) or not all(
        isinstance(name, str) and type(array) is np.ndarray and not array.dtype.hasobject
        for name, array in knowledge.items()
    ):
        return
    with contextlib.suppress(OSError, InputError, RuntimeError):
        folder().mkdir(parents=True, exist_ok=True)
        save_knowledge(knowledge, _path(key))
        _trim()


def _path(key: str) -> Path:
    return folder() / f"{key}{_SUFFIX}"


def _trim() -> None:
    entries = [(path.stat(), path) for path in folder().glob(f"{'[0-9a-f]' * 32}{_SUFFIX}")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
