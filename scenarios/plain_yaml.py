"""YAML as plain data, refusing whatever would be dropped, misread or slow."""

import re
from collections.abc import Collection
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from chromagym.checks import InputError
from chromagym.files import size_text

MAX_BYTES = 256 * 1024
MAX_VALUES = 100_000
MAX_DEPTH = 20
_LONGEST_NUMBER = 100
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {"map", "seq", "str", "int", "float", "bool", "null", "merge"}


def read_yaml(text: bytes | str, where: str, *, text_keys: Collection[str] = ()) -> Any:
    """The document's value, of JSON's types. Dates stay text, as does `1.10` under a top-level text key."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{where}: larger than the limit of {size_text(MAX_BYTES)}")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH + 1  # The scanner's time grows with the square of the depth.
    yaml.composer.warn_double_anchors = False  # YAML lets an anchor be set again.
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        _check(root, (), MAX_VALUES)
        for key, value in root.value if isinstance(root, MappingNode) else ():
            if isinstance(value, ScalarNode) and isinstance(key, ScalarNode) and key.value in text_keys:
                value.tag = _TAG + "str"
        return yaml.constructor.construct_document(root)
    except MaxDepthExceededError:
        raise InputError(f"{where}: nested more than {MAX_DEPTH} deep") from None
    except MarkedYAMLError as error:
        raise InputError(f"{where}: {_syntax_cause(error)}") from None
    except ReaderError as error:
        cause = f"{error.reason} at position {error.position}"
        raise InputError(f"{where}: not plain text in UTF-8 or UTF-16 ({cause}); save it as UTF-8") from None
    # ruamel.yaml lets Python's own errors through for a wrong tag or a wrong version.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise InputError(f"{where}: {error}") from None


def _check(node: Node, path: tuple[str, ...], budget: int) -> int:
    """Walk the document as aliases would expand it, and return what is left of the budget of values."""
    if budget == 0:
        raise InputError(f"more than {MAX_VALUES:,} values once its aliases are expanded")
    if len(path) > MAX_DEPTH:
        raise _at(node, path[:3], f"nested more than {MAX_DEPTH} deep, or contains itself")
    _make_plain(node, path)
    budget -= 1
    if isinstance(node, MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise _at(key, path, "a key must be a plain name")
            _make_plain(key, path)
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


def _make_plain(node: Node, path: tuple[str, ...]) -> None:
    """Values are later stored as JSON and sent to workers, so nothing may be read that JSON cannot hold."""
    tag = str(node.tag).removeprefix(_TAG)
    if tag in ("timestamp", "value"):  # A date, or a lone `=`.
        node.tag = _TAG + "str"
    elif tag not in _PLAIN_TAGS:
        raise _at(
            node, path, f"the tag {tag!r:.60} is not read; give plain text, numbers, lists and mappings"
        )
    elif tag in ("int", "float") and len(node.value) > _LONGEST_NUMBER:
        raise _at(node, path, f"a number is longer than the limit of {_LONGEST_NUMBER} characters")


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
