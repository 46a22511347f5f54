"""A user's mistake ends a command with its message and exit status 2."""

import functools
from collections.abc import Callable
from typing import ParamSpec

import typer

from chromagym.checks import InputError

Arguments = ParamSpec("Arguments")


def without_traceback(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    @functools.wraps(command)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except InputError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from None

    return guarded
