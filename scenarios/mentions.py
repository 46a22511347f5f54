"""What a module's source imports, and the strings in it that could name files. None of it runs."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

_WRITERS = {"FileHandler", "dump", "imwrite", "makedirs", "mkdir", "save", "savez", "to_csv", "touch"}
_WRITERS |= {"write_bytes", "write_text"}


@dataclass
class Mentions:
    imports: set[str] = field(default_factory=set)
    """With leading dots if relative."""
    texts: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    has_computed_import: bool = False


def mentions_in(source: bytes) -> Mentions:
    mentions = Mentions()
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # Importing it will say so.
        return mentions
    written: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            mentions.imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            mentions.imports |= {base + alias.name for alias in node.names}
        elif isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith("environ"):
            mentions.variables |= set(_texts(node.slice))
        elif isinstance(node, ast.Call):
            called, texts = ast.unparse(node.func), list(_texts(*node.args[:1]))
            verb = called.rpartition(".")[2]
            mentions.has_computed_import |= verb in ("import_module", "__import__")
            if called.endswith(("environ.get", "getenv")):
                mentions.variables |= set(texts)
            if verb in _WRITERS or (verb == "open" and {"a", "ab", "w", "wb"} & set(_texts(node))):
                written |= {*texts, *_texts(node.func)}
    mentions.texts = set(_texts(nodes[0])) - written
    return mentions


def _texts(*trees: ast.AST) -> Iterator[str]:
    """The string literals that could be paths."""
    for node in (node for tree in trees for node in ast.walk(tree)):
        text = node.value if isinstance(node, ast.Constant) else None
        if isinstance(text, str) and text.strip("./") and len(text) < 256 and text.isprintable():
            yield text
