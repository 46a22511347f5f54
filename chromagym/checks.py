"""Checks on what users type, with errors that name the culprit."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any

_LONGEST_MESSAGE = 3000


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
