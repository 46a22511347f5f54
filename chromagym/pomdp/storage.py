"""A solution as a file."""

import dataclasses
import hashlib
import os
from typing import Any

import numpy as np

from chromagym.archives import Archive
from chromagym.checks import InputError
from chromagym.pomdp.model import Model
from chromagym.pomdp.sensing import SensingPolicy
from chromagym.pomdp.sensing_model import CountingPolicy, as_sensing
from chromagym.pomdp.solution import Solution
from chromagym.pomdp.vectors import VectorPolicy

_ARCHIVE = Archive("chromagym_solution", 1, "a saved solution", 2**31)  # More than a search can hold.
_VECTOR_ARRAYS = [field.name for field in dataclasses.fields(VectorPolicy) if field.name != "model"]


def save_solution(model: Model, solution: Solution, path: str | os.PathLike[str]) -> None:
    """Write the bounds and the policy that `solve` returned, atomically, under exactly that name."""
    policy = solution.policy
    arrays: dict[str, Any] = (
        policy.policy.to_arrays()
        if isinstance(policy, CountingPolicy)
        else {name: getattr(policy, name) for name in _VECTOR_ARRAYS}
    )
    arrays |= {
        "model": _fingerprint(model),
        "bounds": [solution.lower, solution.upper],
        "is_sensing": isinstance(policy, CountingPolicy),
    }
    _ARCHIVE.save(arrays, path)


def load_solution(model: Model, path: str | os.PathLike[str]) -> Solution:
    """What `save_solution` wrote for this model."""
    with _ARCHIVE.open(path) as arrays:
        if str(arrays["model"]) != _fingerprint(model):
            raise InputError("it was solved for another model")
        if arrays["is_sensing"] and (sensing := as_sensing(model)):
            return sensing.solution(SensingPolicy.from_arrays(sensing.problem, arrays))
        lower, upper = arrays["bounds"].tolist()
        return Solution(lower, upper, VectorPolicy(model, *(arrays[name] for name in _VECTOR_ARRAYS)))


def _fingerprint(model: Model) -> str:
    """Of the numbers, in single precision so that another machine's rounding hardly ever matters."""
    digest = hashlib.sha256()
    tables = (*model.transitions, *model.observations)
    parts = [part for table in tables for part in (table.indptr, table.indices, table.data)]
    for part in (model.discount, model.start, model.rewards + 0.0, *parts):
        digest.update(np.asarray(part, "<f4").tobytes())
    return digest.hexdigest()
