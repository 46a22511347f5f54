"""Users' files: replacing one so that a crash leaves the old or the new, and importing their modules."""

import contextlib
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path beside `path` to write to, which takes its place if the block succeeds. A link is followed."""
    target = path.resolve()
    partial = target.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def allow_local_imports() -> str:
    """Put the current folder on the path, and return it. It stays, so that users' code can unpickle later."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    return folder
