"""Writing a file so that a crash leaves either the old one or the new."""

import contextlib
import os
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
