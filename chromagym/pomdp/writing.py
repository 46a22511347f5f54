"""Writing Cassandra's file format."""

import gzip
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from chromagym.checks import InputError
from chromagym.files import writing
from chromagym.pomdp.model import Model
from chromagym.pomdp.words import NUMBER, is_compressed


def write(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a file that `read` turns into exactly this model. A name that ends in `.gz` compresses it."""
    path = Path(path)
    opener = gzip.open if is_compressed(path) else open
    with writing(path) as partial, opener(partial, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(_lines(model))


def _lines(model: Model) -> Iterator[str]:
    states, actions, observations = model.state_names, model.action_names, model.observation_names
    yield f"discount: {_number(model.discount)}\nvalues: reward\n"
    for keyword, names in (("states", states), ("actions", actions), ("observations", observations)):
        yield f"{keyword}: {_declaration(keyword, names)}\n"
    yield f"start: {' '.join(map(_number, model.start.tolist()))}\n"
    for keyword, tables, columns in (
        ("T", model.transitions, states),
        ("O", model.observations, observations),
    ):
        for action, table in zip(actions, tables, strict=True):
            yield "\n"
            cells = table.tocoo()
            for row, column, value in zip(
                cells.row.tolist(), cells.col.tolist(), cells.data.tolist(), strict=True
            ):
                yield f"{keyword}: {action} : {states[row]} : {columns[column]} {_number(value)}\n"
    yield "\n"
    for action, rewards in zip(actions, model.rewards.tolist(), strict=True):
        for state, reward in zip(states, rewards, strict=True):
            if reward:
                yield f"R: {action} : {state} : * : * {_number(reward)}\n"


def _declaration(keyword: str, names: tuple[str, ...]) -> str:
    if names == tuple(map(str, range(len(names)))):
        return str(len(names))
    if len(names) == 1 and NUMBER.fullmatch(names[0]):
        raise InputError(f"'{keyword}: {names[0]}' would read as a count: choose a name that is not a number")
    return " ".join(names)


def _number(value: float) -> str:
    """The shortest digits that read back exactly, without the exponent that some parsers refuse."""
    text = repr(value)
    return np.format_float_positional(value, trim="0") if "e" in text else text
