"""The modules, data files and libraries that a user's module draws on, found by reading its source."""

import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from chromagym.files import stamp
from chromagym.scenarios.mentions import Mentions, mentions_in

Source: TypeAlias = str | Path
"""Something of a user's that results depend on: a `module:attribute` name, or a file."""

WEIGHTS = {
    ".ckpt",
    ".h5",
    ".joblib",
    ".keras",
    ".npy",
    ".npz",
    ".onnx",
    ".pkl",
    ".pt",
    ".pth",
    ".safetensors",
}
_TEXT = {".py", ".csv", ".json", ".toml", ".txt", ".urdf", ".yaml", ".yml"}
_SUFFIXES = importlib.machinery.all_suffixes()


@dataclass
class Ingredients:
    modules: dict[str, Path] = field(default_factory=dict)
    data: set[Path] = field(default_factory=set)
    settings: set[str] = field(default_factory=set)
    """Versions of installed libraries, and values of environment variables."""

    @property
    def paths(self) -> set[Path]:
        return {*self.modules.values(), *self.data}

    def digests(self) -> list[str]:
        """A line for each, free of this machine's folders."""
        modules = [f"{name} {file_digest(path)}" for name, path in self.modules.items()]
        return sorted([*modules, *(f"{path.name} {file_digest(path)}" for path in self.data), *self.settings])


def module_of(source: Source) -> str | None:
    return source.partition(":")[0] if isinstance(source, str) and ":" in source else None


def files_named(value: Any) -> list[Path]:
    """The files that texts in `value` name, at any depth."""
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        return [path for item in items for path in files_named(item)]
    path = Path(_expanded(str(value))) if isinstance(value, str | Path) else None
    return [path] if path and path.suffix != ".log" and _is_file(path) else []


def ingredients_of(*sources: Source) -> Ingredients:
    """Follows imports wherever they stand. Installed libraries count by their versions."""
    found = Ingredients(data={source.resolve() for source in sources if isinstance(source, Path)})
    for own in map(_follow, filter(None, map(module_of, sources))):
        found = Ingredients(found.modules | own.modules, found.data | own.data, found.settings | own.settings)
    return found


def _follow(module: str) -> Ingredients:
    found, seen = Ingredients(), set()
    waiting: list[tuple[str, Sequence[Path]]] = [(module, ())]
    while waiting:
        name, nearby = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top in ("", "chromagym", "__main__") or top in sys.stdlib_module_names:
            continue
        seen.add(name)
        waiting.append((name.rpartition(".")[0], nearby))
        if (path := _locate(name, nearby)) is None:
            continue
        if top != module.partition(".")[0] and (versions := _versions(top, path)):
            found.settings |= versions
            continue
        found.modules[name] = path
        if path.suffix == ".py":
            waiting += _read_module(name, path, found)
    return found


def file_digest(path: Path) -> str:
    """Of the content, with a text file's line endings made alike."""
    return _digest(path, stamp(path))


@functools.lru_cache(4096)
def _digest(path: Path, _stamp: tuple[int, ...]) -> str:
    if path.suffix in _TEXT:
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _locate(name: str, nearby: Sequence[Path]) -> Path | None:
    """The module's file, without importing its packages."""
    top, *rest = name.split(".")
    stems = [Path.cwd() / top]
    with contextlib.suppress(ValueError):  # A module made in memory has no spec.
        if spec := importlib.util.find_spec(top):
            stems += map(Path, spec.submodule_search_locations or ())
            if spec.origin and spec.has_location and not spec.submodule_search_locations:
                stems.append(Path(spec.origin).with_name(top))
            # Otherwise the current folder has yet to be put first on the path.
            if top in sys.modules or str(Path.cwd()) in sys.path:
                stems.append(stems.pop(0))
    for stem in (stem.joinpath(*rest) for stem in [*stems, *(folder / top for folder in nearby)]):
        for path in (stem / "__init__.py", *(Path(f"{stem}{suffix}") for suffix in _SUFFIXES)):
            if _is_file(path):
                return path
    return None


def _versions(top: str, path: Path) -> set[str]:
    if not {"site-packages", "dist-packages"} & set(path.parts):
        return set()
    if top in ("cv2", "gymnasium", "numba", "numpy", "scipy"):  # chromagym's own fingerprint has these.
        return {top}
    return {f"{name} {importlib.metadata.version(name)}" for name in _distributions().get(top, ())}


@functools.cache
def _distributions() -> Mapping[str, list[str]]:
    return importlib.metadata.packages_distributions()


def _read_module(name: str, path: Path, found: Ingredients) -> list[tuple[str, Sequence[Path]]]:
    """Adds the module's data to `found`. Returns its imports, with folders it may have put on the path."""
    mentions = _mentions(path, stamp(path))
    values = {key: os.environ[key] for key in mentions.variables if key in os.environ}
    # A path differs between machines, so only what it leads to counts.
    found.settings |= {f"{key}={value}" for key, value in values.items() if not Path(value).is_absolute()}
    texts = mentions.texts | set(values.values())
    roots = [path.parent, *path.parents[1 : name.count(".") + 2], Path.cwd()]
    folders = [place for root in roots for text in texts if _is_folder(place := root / _expanded(text))]
    places = [folder / _expanded(text) for folder in {*roots, *folders} for text in texts]
    for folder in {path.parent, *folders}:
        with contextlib.suppress(OSError):
            places += [place for place in folder.iterdir() if place.suffix in WEIGHTS]
    found.data |= {place.resolve() for place in places if place.suffix != ".log" and _is_file(place)}
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imports = set(mentions.imports)
    if mentions.has_computed_import:
        imports |= {f"{package}.{sibling.stem}".lstrip(".") for sibling in path.parent.glob("*.py")}
        imports |= {text for text in texts if all(part.isidentifier() for part in text.split("."))}
    names = []
    for relative in sorted(imports):
        with contextlib.suppress(ImportError):
            names.append(importlib.util.resolve_name(relative, package))
    return [(each, [path.parent, *sorted(folders)]) for each in names]


def _expanded(text: str) -> str:
    return os.path.expanduser(text)  # noqa: PTH111 (pathlib's raises for an unknown user)


def _is_file(path: Path) -> bool:
    is_virtual = path.parts[1:2] in (("proc",), ("sys",))
    return not is_virtual and os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113 (never raises)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (never raises)


@functools.lru_cache(1024)
def _mentions(path: Path, _stamp: tuple[int, ...]) -> Mentions:
    return mentions_in(path.read_bytes())
