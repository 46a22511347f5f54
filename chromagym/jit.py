"""numba with this project's settings, and a disk cache that cannot go stale."""

import functools
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from chromagym import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in `fastmath` except the promises that there are no NaNs and no infinities.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp", "afn"}
_OPTIONS = {"nopython": True, "error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
_COMPILED: set[Callable[..., Any]] = set()


def kernel(function: Function) -> Function:
    """Compile a function."""
    return cast(Function, compiling.Kernel(function, _declare(function, allocates=True)))


def pixel_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that passing arrays costs no reference counting."""
    return cast(Function, compiling.Kernel(function, _declare(function)))


def stage(function: Function) -> Function:
    """As `pixel_kernel`, for a large function that only kernels call."""
    _declare(function)
    return function


def inlined(function: Function) -> Function:
    """Make a small function that allocates nothing part of each kernel that calls it."""
    _declare(function, is_inlined=True)
    return function


def _declare(function: Function, *, allocates: bool = False, is_inlined: bool = False) -> dict[str, Any]:
    """Let kernels call the function. Returns its options."""
    if not is_inlined:
        # numba watches only the kernel's own file. Its cache files are named after the function, so a name
        # that holds a checksum of the files it draws on is compiled afresh when one of them changes.
        function.__qualname__ += f"_{_checksum(_sources(function)):08x}"
    options = {**_OPTIONS, "_nrt": allocates, "forceinline": is_inlined}
    compiling.link(function, options)
    _COMPILED.add(function)
    return options


def _sources(function: Callable[..., Any]) -> frozenset[str]:
    """Files of the kernels, and of our modules, that the function's module has imported."""
    names = function.__globals__.values()
    functions = [value.py_func if isinstance(value, compiling.Kernel) else value for value in names]
    kernels = [value for value in functions if inspect.isfunction(value) and value in _COMPILED]
    modules = [value for value in names if inspect.ismodule(value) and value.__name__.startswith("chromagym")]
    return frozenset(inspect.getfile(value) for value in kernels + modules)


@functools.cache
def _checksum(files: frozenset[str]) -> int:
    texts = sorted(Path(file).read_bytes() for file in files | {__file__, compiling.__file__})
    return zlib.crc32(b"".join(texts))
