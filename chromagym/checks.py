"""Checks on what users type, with errors that name the culprit."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

import pydantic

_LONGEST_MESSAGE = 3000
_MOST_CAUSES = 10


class InputError(ValueError):
    """A user's mistake. The message is complete, so the command line shows it without a traceback."""

    def __init__(self, message: str) -> None:
        if len(message) > _LONGEST_MESSAGE:  # It quotes the input, which may be of any length.
            kept = _LONGEST_MESSAGE // 3
            message = f"{message[:kept]} ... {message[-kept:]}"
        super().__init__(message)


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest right one."""
    names = list(known)
    by_lower_case = {right.lower(): right for right in names}
    nearest = difflib.get_close_matches(str(name)[:200].lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f"; did you mean {by_lower_case[nearest[0]]!r}?" if nearest else "."
    return InputError(f"Unknown {kind} {name!r:.200}{hint} Known: {', '.join(names)}")


def one_of(kind: str, name: Any, known: Collection[str]) -> str:
    """Return `name` if it is among `known`."""
    if not isinstance(name, str) or name not in known:
        raise unknown(kind, name, known)
    return name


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
