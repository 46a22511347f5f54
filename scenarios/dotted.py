"""Dotted keys, such as `env_args.lighting.1.lux`, into nested dicts and lists."""

import contextlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from chromagym.checks import InputError
from chromagym.scenarios.plain_yaml import MAX_DEPTH, read_yaml


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set KEY=VALUE` options. Each VALUE is YAML."""
    return {key: read_yaml(text, f"--set {key}") for key, text in _split(assignments).items()}


def parse_axes(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """The values of `--set KEY=A,B` options. A comma inside brackets, braces or quotes does not split."""
    axes = {key: read_yaml(f"[{text}\n]", f"--set {key}") for key, text in _split(assignments).items()}
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"--set {key}: expected values with commas between them, such as 400,800")
    return axes


def as_assignments(values: Mapping[str, Any]) -> list[str]:
    """The KEY=VALUE texts that `parse_assignments` reads as those values."""
    return [f"{key}={as_text(value)}" for key, value in values.items()]


def as_text(value: Any) -> str:
    """A value as one line of YAML, with no quotes around a plain name."""
    is_plain = isinstance(value, str) and re.fullmatch(r"\w[\w.:/ -]*", value) and ": " not in value
    with contextlib.suppress(InputError):
        if is_plain and read_yaml(value, "") == value:
            return str(value)
    return json.dumps(value, ensure_ascii=False)


def _split(assignments: Iterable[str]) -> dict[str, str]:
    texts = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, such as env_args.lux=400")
        if key in texts:
            raise InputError(f"--set {key}: given twice")
        texts[key] = text
    return texts


def assign(document: Any, values: Mapping[str, Any]) -> Any:
    """A copy of `document` with those values. Outer keys go first, so that none overwrites an inner one."""
    for key in sorted(values, key=lambda key: key.count(".")):
        if "" in key.split(".") or key.count(".") >= MAX_DEPTH:
            raise InputError(f"{key!r:.80} is not a dotted key, such as env_args.lighting.1.lux")
        document = _assign(document, key.split("."), 0, values[key])
    return document


def _assign(node: Any, parts: list[str], depth: int, value: Any) -> Any:
    if depth == len(parts):
        return value
    part = parts[depth]
    if isinstance(node, dict) or (node is None and not part.isdecimal()):
        node = node or {}
        key = next((key for key in node if str(key) == part), part)  # YAML reads `0:` as a number.
        return {**node, key: _assign(node.get(key), parts, depth + 1, value)}
    if isinstance(node, list):
        if part in map(str, range(len(node))):
            index = int(part)
            return [*node[:index], _assign(node[index], parts, depth + 1, value), *node[index + 1 :]]
        cause = f"is a list of {len(node)}, numbered from 0"
    else:
        cause = "is not given" if node is None else f"is {node!r:.60}"
    raise InputError(f"{'.'.join(parts)}: {'.'.join(parts[:depth])} {cause}, so it has no item {part!r}")
