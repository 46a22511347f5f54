import gc
import importlib.util
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core import types

from chromagym import first_use

HEADER = "import numpy as np\nfrom chromagym.jit import inlined, kernel, pixel_kernel, stage\n"


@pytest.fixture
def declared(tmp_path):
    """Kernels in a new folder, so that each test compiles afresh."""

    def declare(source):
        (tmp_path / "mine.py").write_text(HEADER + source)
        spec = importlib.util.spec_from_file_location("mine", tmp_path / "mine.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return vars(module)

    return declare


def test_kernels_of_every_kind_call_each_other(declared):
    names = declared("""
@inlined
def twice(value): return value + value
@stage
def total(values, start):
    for value in values:
        start += twice(value)
    return start
@pixel_kernel
def first(values): return min(values[0], twice(1))
@kernel
def squares(count): return np.array([index**2 for index in range(count)]) + 1
@kernel
def outer(count): return total(start=0.5, values=squares(count)), first(squares(count))
""")
    assert names["outer"](4) == (0.5 + 2 * (1 + 2 + 5 + 10), 1)
    assert names["first"](np.array([7.5])) == 2


def test_arrays_that_pass_through_kernels_are_released(declared):
    names = declared("""
@pixel_kernel
def head(values): return values[:1][0]
@kernel
def tail(values): return np.ascontiguousarray(values)[1:]
@kernel
def both(values): return head(values) + tail(values).sum() + head(values)
""")
    values = np.arange(1.0, 4.0)
    assert names["both"](values) == 7
    gc.collect()
    references = sys.getrefcount(values)
    for _ in range(10):
        names["both"](values)
    assert sys.getrefcount(values) == references


def test_a_failed_compilation_names_its_cause_and_leaves_numba_as_it_was(declared):
    resolve = types.BaseFunction.get_call_type
    names = declared("@inlined\ndef inner(a): return a.absent\n@kernel\ndef outer(a): return inner(a)")
    with pytest.raises(numba.TypingError, match="absent"):
        names["outer"](1.0)
    assert types.BaseFunction.get_call_type is resolve
    assert gc.isenabled()
    assert numba.njit(lambda a, b: min(a, b) / 2)(3, 4) == 1.5


def test_a_watcher_is_told_once_and_only_within_its_block(declared):
    names, told = declared("@kernel\ndef same(value): return value"), []
    with first_use.watching(lambda: told.append("early")):
        pass
    with first_use.watching(lambda: told.append("compiling")):
        assert (names["same"](1), names["same"](True)) == (1, True)
    assert told == ["compiling"]


def test_loading_from_disk_is_not_compiling_and_the_library_is_silent(declared, tmp_path):
    declared("@kernel\ndef ones(count): return np.ones(count)")
    program = """
import mine
from chromagym import first_use
with first_use.watching(lambda: print("compiling")):
    print(mine.ones(3).sum())
"""
    runs = [
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
        for _ in "12"
    ]
    assert [(run.stdout, run.stderr) for run in runs] == [("compiling\n3.0\n", ""), ("3.0\n", "")]
