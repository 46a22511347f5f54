"""One entry to both solvers."""

import functools
import math
import numbers
import time

import numpy as np

from chromagym.checks import InputError
from chromagym.pomdp.model import Model
from chromagym.pomdp.point_based import solve_point_based
from chromagym.pomdp.sensing import SensingProblem, solve_sensing
from chromagym.pomdp.sensing_model import as_sensing
from chromagym.pomdp.solution import Solution


def solve(model: Model, gap: float = 0.1, timeout_s: float = 20) -> Solution:
    """Tighten the bounds until they are within `gap`, or time or memory runs out. They hold either way."""
    if not isinstance(model, Model):
        raise InputError(f"Expected a model, from `pomdp.read` or `Model.build`, not {model!r:.60}")
    if not isinstance(gap, numbers.Real) or not 0 <= gap < math.inf:
        raise InputError(f"The gap must be a number from 0 up, not {gap}")
    if not isinstance(timeout_s, numbers.Real) or not 0 <= timeout_s < math.inf:
        raise InputError(f"The timeout must be a number of seconds from 0 up, not {timeout_s}")
    began = time.monotonic()
    sensing = as_sensing(model)
    left_s = max(timeout_s - (time.monotonic() - began), 0.0)
    if sensing is None:
        return solve_point_based(model, gap, left_s)
    _compile_sensing()
    return sensing.solution(solve_sensing(sensing.problem, gap, left_s))


@functools.cache
def _compile_sensing() -> None:
    """Solve a small problem, so that compiling takes nothing from a timeout."""
    sensor = np.array([[0.8, 0.2], [0.3, 0.7]])
    solve_sensing(SensingProblem(np.full(2, 0.5), (sensor,), np.ones(1), 100 * np.eye(2), 0.99))
