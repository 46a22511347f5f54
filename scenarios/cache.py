"""Calibrations on disk. Whatever goes wrong here costs only the time to compute one again."""

import contextlib
import io
import os
import sys
import uuid
import zipfile
from pathlib import Path

import numpy as np

from chromagym.agents.base import Knowledge

MAX_BYTES = 256 * 2**20
_SUFFIX = ".calibration"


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
        path = folder() / f"{key}{_SUFFIX}.npz"
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as entry:
            names = entry["names"].tolist()
            knowledge = {name: entry[f"arr_{index}"] for index, name in enumerate(names)}
    except Exception:  # A damaged archive raises from zipfile, zlib, NumPy or its header's parser.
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
    with contextlib.suppress(OSError, RuntimeError, zipfile.LargeZipFile):  # RuntimeError: no home folder.
        folder().mkdir(parents=True, exist_ok=True)
        partial = folder() / f"{uuid.uuid4().hex}{_SUFFIX}.partial"
        try:
            with partial.open("xb") as file:
                np.savez_compressed(file, *knowledge.values(), names=np.array(list(knowledge), str))
            partial.replace(folder() / f"{key}{_SUFFIX}.npz")
        finally:
            partial.unlink(missing_ok=True)
        _trim()


def _trim() -> None:
    entries = [(path.stat(), path) for path in folder().glob(f"{'[0-9a-f]' * 32}{_SUFFIX}.*")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
