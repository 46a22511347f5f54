"""Timing each operator and split on regions of many sizes, and fitting eq. 14."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import nnls

from chromagym.arrays import Bytes, Floats
from chromagym.scenarios.operator_training.outcomes import training_scenes
from chromagym.vision import costs
from chromagym.vision.inspection import Inspection
from chromagym.vision.operators import OPERATORS, SPLITTERS
from chromagym.vision.regions import Patch

MAX_DEGREE = 3
_TRIES = 3


def measure_costs(scenes: int) -> dict[str, Any]:
    """The contents of `assets/costs.json`. A time includes finding the region again, but not the frame."""
    groups: dict[str, dict[str, Callable[[Patch], object]]] = {
        "operators": {name: operator.apply for name, operator in OPERATORS.items()},
        "splitters": dict(SPLITTERS),
    }
    sizes_px, times_s = [], {(group, name): list[float]() for group in groups for name in groups[group]}
    for env in training_scenes({}, (), scenes):
        frame, inspection = env.picture(), env.inspection
        for slot in range(len(inspection.regions)):
            sizes_px.append(inspection.region(slot).mask.size)
            for (group, name), own in times_s.items():
                own.append(min(_time_s(inspection, slot, frame, groups[group][name]) for _ in range(_TRIES)))
    typical_px = float(np.median(sizes_px))
    fits = {
        key: fit_polynomial(np.divide(sizes_px, typical_px), np.array(own)) for key, own in times_s.items()
    }
    unit_s = fits["operators", "color"].sum() / costs.PAPER_WEIGHTS["color"]
    table: dict[str, Any] = {
        "format": costs.FORMAT,
        "typical_px": typical_px,
        **{group: {} for group in groups},
    }
    for (group, name), fit in fits.items():
        is_weighed = group == "operators" and name in costs.PAPER_WEIGHTS
        weight = costs.PAPER_WEIGHTS[name] if is_weighed else fit.sum() / unit_s
        coefficients = fit * (weight / fit.sum()) / typical_px ** np.arange(len(fit))
        table[group][name] = [float(f"{each:.4g}") for each in coefficients]
    return table


def _time_s(inspection: Inspection, slot: int, frame: Bytes, tool: Callable[[Patch], object]) -> float:
    start_s = time.thread_time()
    tool(inspection.see(slot, lambda _: frame))
    return time.thread_time() - start_s


def fit_polynomial(sizes: Floats, times: Floats) -> Floats:
    """Coefficients, lowest power first, of the degree that the Bayesian information criterion picks.

    Errors are relative. No coefficient is negative, so that no size, however large, is free.
    """
    fits = [
        nnls(sizes[:, None] ** np.arange(degree + 1) / times[:, None], np.ones(len(times)))
        for degree in range(MAX_DEGREE + 1)
    ]
    criteria = [
        2 * len(times) * np.log(residual + 1e-9) + len(fit) * np.log(len(times)) for fit, residual in fits
    ]
    return np.asarray(fits[int(np.argmin(criteria))][0])
