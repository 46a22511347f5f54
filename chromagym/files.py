"""Users' files: reading them within a limit, replacing them in one step, and importing their modules."""

import contextlib
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from chromagym.checks import InputError


def read_within(path: Path, max_bytes: int) -> bytes:
    """The file's content. A pipe has no size to ask for, so the limit is kept while reading."""
    try:
        with path.open("rb") as file:
            is_large = os.fstat(file.fileno()).st_size > max_bytes
            content = b"" if is_large else file.read(max_bytes + 1)
    except OSError as error:
        raise cannot("read", path, error) from None
    if is_large or len(content) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {size_text(max_bytes)}")
    return content


def stamp(path: Path) -> tuple[int, ...]:
    """A key for caches, which changes whenever the file does."""
    status = path.stat()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def size_text(count: int) -> str:
    return f"{count >> 20:,} MiB" if count >> 20 else f"{count >> 10} KiB"


def cannot(verb: str, path: str | os.PathLike[str], error: Exception) -> InputError:
    """The error for a failure to read or write, in the system's words."""
    return InputError(f"Cannot {verb} {path}: {getattr(error, 'strerror', None) or error}")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing`, in a folder that is made if need be, with an `InputError` for any failure."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device")
        with contextlib.suppress(FileExistsError):  # Writing will say that it is not a directory.
            path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            yield partial
    except OSError as error:
        raise cannot("write", path, error) from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path beside `path` to write to, which takes its place if the block succeeds. A link is followed."""
    target = Path(os.path.realpath(path))  # `resolve` raises a RuntimeError at a loop of links.
    partial = target.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def allow_local_imports() -> str:
    """Put the current folder on the path, and return it. It stays, so that users' code can unpickle later."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    return folder
