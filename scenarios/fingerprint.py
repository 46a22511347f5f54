"""A digest of all the code and data behind an agent's results, the same on any machine that has them."""

import functools
import hashlib
import importlib.metadata
import sys
import uuid
from pathlib import Path

import chromagym
from chromagym import agents, assets, envs, scenarios
from chromagym.scenarios.user_code import Ingredients, Source, file_digest, ingredients_of, module_of

LIBRARIES = ("gymnasium", "llvmlite", "numba", "numpy", "opencv-python-headless", "pybullet", "scipy")
_THIS_PROCESS = uuid.uuid4().hex
_first_seen: dict[Path, str | None] = {}


def code_fingerprint(*sources: Source) -> str:
    """Changes with chromagym, its libraries, and a user's code and files. None of that code runs."""
    parts = [_own_fingerprint()[0]]
    for source in sources:
        found = _ingredients(source)
        # Code with no source file, as in a notebook, equals nothing outside its own process.
        parts += [_THIS_PROCESS] if module_of(source) and not found.modules else found.digests()
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]


def describes_running_code(*sources: Source) -> bool:
    """False if a module has no source file, or any file may have been edited since its import."""
    return _own_fingerprint()[1] and all(
        found.modules and all(_first_seen[path] == file_digest(path) for path in found.paths)
        for found in map(_ingredients, filter(module_of, sources))
    )


def note_import(name: str) -> None:
    """Call this before importing the module of a `module:attribute`, so that a later edit can be told."""
    _ingredients(name)


def _ingredients(source: Source) -> Ingredients:
    module, found = module_of(source), ingredients_of(source)
    for path in found.paths - _first_seen.keys():
        is_doubtful = module in sys.modules and path.stat().st_mtime > chromagym.IMPORTED_AT_S
        _first_seen[path] = None if is_doubtful else file_digest(path)
    return found


@functools.cache
def _own_fingerprint() -> tuple[str, bool]:
    """A line for each of chromagym's files and libraries, and whether no file is newer than this import."""
    root = Path(chromagym.__file__).parent
    folders = {path.name: path for path in root.iterdir() if path.is_dir()}
    for package in (agents, assets, envs, scenarios):  # In a checkout these lie beside the root.
        folders[package.__name__.partition(".")[2]] = Path(package.__path__[0])
    files = {path.name: path for path in root.glob("*.py")}
    for name, folder in folders.items():
        for path in folder.rglob("*.*" if name == "assets" else "*.py"):
            if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith("."):
                files[f"{name}/{path.relative_to(folder).as_posix()}"] = path
    lines = [f"{name} {file_digest(path)}" for name, path in sorted(files.items())]
    lines += [f"{name} {_version(name)}" for name in LIBRARIES]
    return "\n".join(lines), all(path.stat().st_mtime <= chromagym.IMPORTED_AT_S for path in files.values())


def _version(library: str) -> str:
    if library.startswith("opencv"):  # Several distributions provide cv2.
        return str(importlib.import_module("cv2").__version__)
    return importlib.metadata.version(library)
