"""Settings that pydantic checks."""

import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

import pydantic

from chromagym.checks import InputError, one_of

_MOST_CAUSES = 10


class Settings(pydantic.BaseModel):
    """Frozen, validated settings in which a misspelt key is an error."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _no_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                one_of("key", key, cls.model_fields)
        return given


Model = TypeVar("Model", bound=pydantic.BaseModel)


def parse(model: type[Model], given: Any, where: str) -> Model:
    """Validate `given`, or raise one `InputError` that lists each dotted key with its cause."""
    with refusing(where):
        return model.model_validate(given)


@contextlib.contextmanager
def refusing(where: str) -> Iterator[None]:
    """Turn pydantic's error into that `InputError`."""
    try:
        yield
    except pydantic.ValidationError as error:
        causes = [_describe(problem) for problem in error.errors(include_url=False)[:_MOST_CAUSES]]
        more = [f"and {left:,} more"] if (left := error.error_count() - len(causes)) else []
        raise InputError(f"{where}: {'; '.join(causes + more)}") from None


def _describe(problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        cause = "missing"
    else:
        cause = f"{problem['msg']}, not {problem['input']!r:.60}"
    return f"{key}: {cause}" if key else cause
