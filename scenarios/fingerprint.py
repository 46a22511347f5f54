"""A digest of all the code and data behind an agent's results, the same on any machine that has them."""

import functools
import hashlib
import importlib.metadata
import sys
import time
import uuid
from pathlib import Path

import chromagym
from chromagym import agents, assets, envs, scenarios
from chromagym.scenarios.user_code import Ingredients, file_digest, ingredients_of

LIBRARIES = ("gymnasium", "llvmlite", "numba", "numpy", "opencv-python-headless", "pybullet", "scipy")
_LOADED_AT_S = time.time()
_THIS_PROCESS = uuid.uuid4().hex
_first_seen: dict[Path, str | None] = {}


def code_fingerprint(agent_name: str) -> str:
    """Changes with chromagym, its libraries, and a user's agent. None of the agent's code runs."""
    parts = [_own_fingerprint()[0]]
    if ":" in agent_name:
        found = _ingredients(agent_name)
        # An agent with no source file, as in a notebook, equals nothing outside its own process.
        parts += found.digests() if found.modules else [_THIS_PROCESS]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]


def describes_running_code(agent_name: str) -> bool:
    """False if the agent has no source file, or any file may have been edited since its import."""
    if not _own_fingerprint()[1]:
        return False
    if ":" not in agent_name:
        return True
    found = _ingredients(agent_name)
    return bool(found.modules) and all(_first_seen[path] == file_digest(path) for path in found.paths)


def note_import(agent_name: str) -> None:
    """Call this before importing an agent's module, so that a later edit can be told."""
    _ingredients(agent_name)


def _ingredients(agent_name: str) -> Ingredients:
    module = agent_name.partition(":")[0]
    found = ingredients_of(module)
    for path in found.paths - _first_seen.keys():
        is_doubtful = module in sys.modules and path.stat().st_mtime > _LOADED_AT_S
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
    return "\n".join(lines), all(path.stat().st_mtime <= _LOADED_AT_S for path in files.values())


def _version(library: str) -> str:
    if library.startswith("opencv"):  # Several distributions provide cv2.
        return str(importlib.import_module("cv2").__version__)
    return importlib.metadata.version(library)
