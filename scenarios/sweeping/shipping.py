"""Getting a user's code to a worker, and making sure that the worker has just that code."""

import functools
import io
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

from chromagym.checks import InputError
from chromagym.scenarios.fingerprint import code_fingerprint
from chromagym.scenarios.user_code import WEIGHTS, Ingredients, Source, file_digest, ingredients_of, module_of

MAX_PARCEL_BYTES = 256 * 2**20


class Parcel(NamedTuple):
    """What a user's agent and operators need on a machine that has only the installed libraries."""

    archive: bytes
    import_folders: tuple[str, ...]
    """Relative to the archive's root, which stands for the current folder."""
    variables: dict[str, str]
    """Environment variables that its source reads."""


def manifest(sources: tuple[Source, ...]) -> frozenset[str]:
    """A line for each piece of code and file of weights, with its digest. Other files an agent may write."""
    found = ingredients_of(*sources)
    return _code_lines(found) | _weight_lines(found)


def first_difference(sources: tuple[Source, ...], wanted: frozenset[str]) -> str | None:
    """The name of something in that manifest which this process lacks, or has another version of."""
    found, code = _as_first_seen(sources)
    missing = wanted - code - _weight_lines(found)  # An agent may load its weights anew for each episode.
    return min(missing).rpartition(" ")[0] if missing else None


def pack(sources: tuple[Source, ...]) -> Parcel:
    """The modules that are not installed, and the data that they name under the current folder."""
    found, here = ingredients_of(*sources), Path.cwd().resolve()
    for source in filter(module_of, sources):
        if not ingredients_of(source).modules:
            raise InputError(f"{source!r}: no module {module_of(source)!r} is installed or lies in {here}")
    files = {path.relative_to(here): path for path in found.data if _is_own(path, here)}
    for name, path in found.modules.items():
        if _is_own(path, here):
            files[path.relative_to(here)] = path
        elif not _is_installed(path):
            depth = name.count(".") + (2 if path.name == "__init__.py" else 1)
            files[Path(*path.parts[-depth:])] = path
    if sum(path.stat().st_size for path in files.values()) > MAX_PARCEL_BYTES:
        raise InputError(
            f"{sources[0]!r} has more than {MAX_PARCEL_BYTES // 2**20} MiB of files to send. "
            "Install it on the workers, or keep its data outside this folder at a path that they can read."
        )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as writer:
        for place, path in files.items():
            writer.write(path, place)
    folders = [str(path.relative_to(here)) for path in map(Path, sys.path) if _is_own(path, here)]
    variables = dict(line.split("=", 1) for line in found.settings if "=" in line)
    return Parcel(archive.getvalue(), tuple(folders), variables)


def unpack(parcel: Parcel, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(parcel.archive)) as archive:
        archive.extractall(folder)


@functools.cache
def _as_first_seen(sources: tuple[Source, ...]) -> tuple[Ingredients, frozenset[str]]:
    """A process keeps the code that it first imported, whatever happens to the files."""
    found = ingredients_of(*sources)
    return found, _code_lines(found)


def _code_lines(found: Ingredients) -> frozenset[str]:
    modules = [f"module {name} {file_digest(path)}" for name, path in found.modules.items()]
    libraries = [f"library {line} " for line in found.settings if "=" not in line]
    return frozenset([f"chromagym {code_fingerprint()}", *modules, *libraries])


def _weight_lines(found: Ingredients) -> frozenset[str]:
    paths = [path for path in found.data if path.suffix in {*WEIGHTS, ".zip"} and path.exists()]
    return frozenset(f"file {path.name} {file_digest(path)}" for path in paths)


def _is_own(path: Path, here: Path) -> bool:
    return path.is_relative_to(here) and not _is_installed(path)


def _is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))
