"""Dotted keys, such as `env_args.lighting.1.lux`, into nested dicts and lists."""

from collections.abc import Iterable, Mapping
from typing import Any

from chromagym.checks import InputError
from chromagym.scenarios.plain_yaml import MAX_DEPTH, read_yaml


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set KEY=VALUE` options. Each VALUE is YAML."""
    values = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, such as env_args.lux=400")
        if key in values:
            raise InputError(f"--set {key}: given twice")
        values[key] = read_yaml(text, f"--set {key}")
    return values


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
