"""What an agent has learned, as a versioned NumPy archive with no pickle in it."""

import os
import zipfile
from pathlib import Path

import numpy as np

from chromagym.agents.base import Knowledge
from chromagym.checks import InputError
from chromagym.files import replacing

FORMAT = 1
MAX_BYTES = 2**30
"""Unpacked. One light takes about 1.5 MB."""


def save_knowledge(knowledge: Knowledge, path: str | os.PathLike[str]) -> None:
    """Write it atomically, under exactly that name."""
    try:
        with replacing(Path(path)) as partial, partial.open("xb") as file:
            names = np.array(list(knowledge), str)
            np.savez_compressed(
                file, *knowledge.values(), names=names, chromagym_knowledge=FORMAT, allow_pickle=False
            )
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from None


def load_knowledge(path: str | os.PathLike[str]) -> Knowledge:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 20} MB")
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays["chromagym_knowledge"])) > FORMAT:
                raise InputError(f"{path} has format {version}, which needs a newer chromagym")
            return {name: arrays[f"arr_{index}"] for index, name in enumerate(arrays["names"].tolist())}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}") from None
    except Exception:  # A damaged archive raises from zipfile, zlib, NumPy or its header's parser.
        raise InputError(f"{path} is damaged, or is not a file that an agent saved") from None
