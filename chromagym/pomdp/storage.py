"""A solution as a versioned NumPy archive with no pickle in it."""

import dataclasses
import hashlib
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from chromagym.checks import InputError
from chromagym.files import replacing
from chromagym.pomdp.model import Model
from chromagym.pomdp.sensing import SensingPolicy
from chromagym.pomdp.sensing_model import CountingPolicy, as_sensing
from chromagym.pomdp.solution import Solution
from chromagym.pomdp.vectors import VectorPolicy

FORMAT = 1
MOST_BYTES = 2**31  # Unpacked; more than a search can hold.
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
        "chromagym_solution": FORMAT,
        "model": _fingerprint(model),
        "bounds": [solution.lower, solution.upper],
        "is_sensing": isinstance(policy, CountingPolicy),
    }
    try:
        with replacing(Path(path)) as partial, partial.open("xb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from None


def load_solution(model: Model, path: str | os.PathLike[str]) -> Solution:
    """What `save_solution` wrote for this model."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MOST_BYTES >> 20} MB")
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays["chromagym_solution"])) > FORMAT:
                raise InputError(f"{path} has format {version}, which needs a newer chromagym")
            if str(arrays["model"]) != _fingerprint(model):
                raise InputError(f"{path} was solved for another model")
            if arrays["is_sensing"] and (sensing := as_sensing(model)):
                return sensing.solution(SensingPolicy.from_arrays(sensing.problem, arrays))
            lower, upper = arrays["bounds"].tolist()
            return Solution(lower, upper, VectorPolicy(model, *(arrays[name] for name in _VECTOR_ARRAYS)))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}") from None
    except Exception:  # A damaged archive raises from zipfile, zlib, NumPy or its header's parser.
        raise InputError(f"{path} is damaged, or is not a saved solution") from None


def _fingerprint(model: Model) -> str:
    """Of the numbers, in single precision so that another machine's rounding hardly ever matters."""
    digest = hashlib.sha256()
    tables = (*model.transitions, *model.observations)
    parts = [part for table in tables for part in (table.indptr, table.indices, table.data)]
    for part in (model.discount, model.start, model.rewards + 0.0, *parts):
        digest.update(np.asarray(part, "<f4").tobytes())
    return digest.hexdigest()
