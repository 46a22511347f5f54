"""The baseline file: for each cell of each scenario, its settings and what each seed scored."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import pydantic
from pydantic import Field, StrictFloat, StrictInt

from chromagym.checks import InputError
from chromagym.files import read_within, size_text, writing
from chromagym.validation import Settings, parse

FORMAT = "chromagym baseline"
VERSION = 1
MAX_SEEDS = 1_000
MAX_BYTES = 64 * 1024 * 1024


class Entry(Settings):
    """One cell. Each of `metrics` has a value for each seed, or None where it is undefined."""

    cell: dict[str, Any]
    settings: dict[str, Any]
    means: dict[str, Any] = Field({}, description="For the reader of a diff; never compared.")
    seeds: list[StrictInt] = Field(min_length=1, max_length=MAX_SEEDS, fail_fast=True)
    metrics: dict[str, Annotated[list[StrictFloat | None], pydantic.FailFast()]] = Field(min_length=1)

    @pydantic.model_validator(mode="after")
    def _is_square(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise InputError("a seed is listed twice")
        for name, values in self.metrics.items():
            if len(values) != len(self.seeds):
                raise InputError(f"{name} has {len(values)} values for {len(self.seeds)} seeds")
        return self


Baseline: TypeAlias = Mapping[str, Sequence[Entry]]


class _File(Settings):
    format: str
    version: int
    scenarios: dict[str, list[Entry]]

    @pydantic.model_validator(mode="after")
    def _cells_are_distinct(self) -> Self:
        for name, entries in self.scenarios.items():
            for key, count in Counter(cell_key(entry.cell) for entry in entries).items():
                if count > 1:
                    raise InputError(f"scenarios.{name}: the cell {key} is listed twice")
        return self


def plain(value: Any) -> Any:
    """`value` as it reads back from JSON, where 400.0 and 400 are one number."""
    return json.loads(json.dumps(value, default=str), parse_float=_whole_if_possible)


def _whole_if_possible(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


def cell_key(cell: Mapping[str, Any]) -> str:
    return json.dumps(plain(cell), sort_keys=True, ensure_ascii=False)


def rounded(value: float) -> float | None:
    """A value as it is stored and compared: to four significant figures."""
    return float(f"{value:.4g}") if math.isfinite(value) else None


def read_baseline(path: Path) -> Baseline:
    if not os.path.lexists(path):
        raise InputError(f"Cannot read the baseline {path}: there is no such file; create it with --update")
    text = read_within(path, MAX_BYTES)
    try:
        document = json.loads(text, object_pairs_hook=_without_duplicates)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a {FORMAT}, or is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'{path} is not a {FORMAT}: it lacks "format": "{FORMAT}"')
    if (version := document.get("version")) != VERSION:
        raise InputError(
            f"{path}: its format has version {version!r:.20}, and this chromagym reads {VERSION}"
        )
    return parse(_File, document, str(path)).scenarios


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"duplicate key {key!r:.60}")
    return dict(pairs)


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Replace the file in one step. Each metric has a line, so that a diff shows what moved."""
    scenarios = {name: [entry.model_dump() for entry in baseline[name]] for name in sorted(baseline)}
    text = _layout(plain({"format": FORMAT, "version": VERSION, "scenarios": scenarios}), ()) + "\n"
    data = text.encode(errors="backslashreplace")
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: would pass the limit of {size_text(MAX_BYTES)} for a baseline")
    with writing(path) as partial:
        partial.write_bytes(data)


def _layout(value: Any, path: tuple[str | int, ...]) -> str:
    if (len(path) > 3 and path[3:] != ("metrics",)) or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        brackets = "{}"
        items = [f"{_layout(key, path)}: {_layout(item, (*path, key))}" for key, item in value.items()]
    else:
        brackets, items = "[]", [_layout(item, (*path, index)) for index, item in enumerate(value)]
    indent = "\n" + "  " * len(path)
    return brackets[0] + ",".join(f"{indent}  {item}" for item in items) + indent + brackets[1]
