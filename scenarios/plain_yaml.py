"""YAML as plain data, refusing whatever would be dropped, misread or slow."""

import re
from collections.abc import Collection
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from chromagym.checks import InputError

MAX_BYTES = 256 * 1024
MAX_VALUES = 100_000
MAX_DEPTH = 20


def read_yaml(text: bytes | str, where: str, *, text_keys: Collection[str] = ()) -> Any:
    """The document's value. Under `text_keys`, at the top level, `1.10` or a date stays as it was typed."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{where}: larger than the limit of {MAX_BYTES // 1024} KiB")
    yaml = YAML(typ="safe", pure=True)
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        _check(root, (), MAX_VALUES)
        for key, value in root.value if isinstance(root, MappingNode) else ():
            if isinstance(value, ScalarNode) and isinstance(key, ScalarNode) and key.value in text_keys:
                value.tag = "tag:yaml.org,2002:str"
        return yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        raise InputError(f"{where}: {_syntax_cause(error)}") from None
    except ReaderError as error:
        cause = f"{error.reason} at position {error.position}"
        raise InputError(f"{where}: not plain text in UTF-8 or UTF-16 ({cause}); save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{where}: nested more than {MAX_DEPTH} deep") from None
    # ruamel.yaml lets Python's own errors through for an impossible date, a wrong tag or a wrong version.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise InputError(f"{where}: {error}") from None


def _check(node: Node, path: tuple[str, ...], budget: int) -> int:
    """Walk the document as aliases would expand it, and return what is left of the budget of values."""
    if budget == 0:
        raise InputError(f"more than {MAX_VALUES:,} values once its aliases are expanded")
    if len(path) > MAX_DEPTH:
        raise _at(node, path[:3], f"nested more than {MAX_DEPTH} deep, or contains itself")
    budget -= 1
    if isinstance(node, MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise _at(key, path, "a key must be a plain name")
            if key.value in lines:
                raise _at(key, (*path, key.value), f"duplicate key, first given on line {lines[key.value]}")
            lines[key.value] = key.start_mark.line + 1
            budget = _check(value, (*path, key.value), budget)
    elif isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            if index and node.flow_style and isinstance(item, ScalarNode) and re.match(r"0\d\d", item.value):
                raise _at(item, path, "a comma starts a new item; write 1000, not 1,000")
            budget = _check(item, (*path, str(index)), budget)
    return budget


def _at(node: Node, path: tuple[str, ...], cause: str) -> InputError:
    return InputError(": ".join(filter(None, [f"line {node.start_mark.line + 1}", ".".join(path), cause])))


def _syntax_cause(error: MarkedYAMLError) -> str:
    mark = error.problem_mark or error.context_mark
    cause = ", ".join(filter(None, [error.context, error.problem]))
    if "'\\t'" in cause:
        cause += "; indent with spaces, not tabs"
    elif "mapping values are not allowed" in cause:
        cause += "; check the indentation, look for no-break spaces, and put quotes around text with ': '"
    return f"line {mark.line + 1}, column {mark.column + 1}: {cause}"
