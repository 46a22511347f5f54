"""Versioned NumPy archives with no pickle in them."""

import contextlib
import os
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromagym.checks import InputError
from chromagym.files import cannot, size_text, writing


@dataclass(frozen=True)
class Archive:
    """One kind of file."""

    key: str
    """The entry that holds the version."""
    version: int
    what: str
    """Completes "the file is not …"."""
    max_bytes: int
    """Unpacked."""

    def save(self, arrays: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
        """Write them atomically, under exactly that name."""
        with writing(Path(path)) as partial, partial.open("xb") as file:
            np.savez_compressed(file, allow_pickle=False, **{**arrays, self.key: self.version})

    @contextlib.contextmanager
    def open(self, path: str | os.PathLike[str]) -> Iterator[Mapping[str, NDArray[Any]]]:
        """The arrays. Whatever goes wrong in the block, as with a missing entry, is blamed on the file."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > self.max_bytes:
                    raise InputError(f"it unpacks to more than the limit of {size_text(self.max_bytes)}")
            with np.load(path, allow_pickle=False) as arrays:
                if (version := int(arrays[self.key])) > self.version:
                    raise InputError(f"it has format {version}, which needs a newer chromagym")
                yield arrays
        except (InputError, OSError) as error:
            raise cannot("read", path, error) from None
        except Exception:  # A damaged archive raises from zipfile, zlib, NumPy or its header's parser.
            raise InputError(f"{path} is damaged, or is not {self.what}") from None
