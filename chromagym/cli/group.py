"""A group of commands whose `--help` is quick."""

from typing import Any

from typer.core import TyperGroup


class Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        # With a default of None, typer imports pydantic to check it, which takes a third of the time.
        if option := super().get_help_option(ctx):
            option.default = False
        return option
