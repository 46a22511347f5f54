"""Word that a kernel is being compiled, and not loaded from disk. Listening for it does not import numba."""

import contextlib
from collections.abc import Callable, Iterator

_watchers: list[Callable[[], object]] = []


@contextlib.contextmanager
def watching(tell: Callable[[], object]) -> Iterator[None]:
    """Call `tell` the first time that this block compiles."""
    _watchers.append(tell)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            _watchers.remove(tell)


def report() -> None:
    while _watchers:
        _watchers.pop()()
