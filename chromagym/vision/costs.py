"""What an episode charges for each operator and split: eq. 11, with the polynomials of eq. 14 as measured."""

import functools
import json
from collections.abc import Sequence
from importlib import resources

from chromagym.vision.operators import OPERATORS, SPLITTERS, Operator
from chromagym.world.board import Tool

FORMAT = 1
PAPER_WEIGHTS = {"color": 2.5, "shape": 1.25}
"""Eq. 11. Other built-in tools are weighed against colour by their measured times."""


@functools.cache
def _measured() -> dict[str, dict[str, list[float]]]:
    costs: dict[str, dict[str, list[float]]] = json.loads(
        (resources.files("chromagym.assets") / "costs.json").read_bytes()
    )
    return costs


def operator_tools(operators: Sequence[Operator]) -> tuple[Tool, ...]:
    """A user's operator costs its `weight` at the typical size, and grows with size as colour does."""
    measured = _measured()["operators"]
    tools = []
    for operator in operators:
        if operator == OPERATORS.get(operator.name):
            coefficients = measured[operator.name]
        else:
            coefficients = [each * operator.weight / PAPER_WEIGHTS["color"] for each in measured["color"]]
        tools.append(Tool(operator.name, tuple(coefficients), operator.outcomes))
    return tuple(tools)


def splitter_tools() -> tuple[Tool, ...]:
    return tuple(Tool(name, tuple(_measured()["splitters"][name])) for name in SPLITTERS)
