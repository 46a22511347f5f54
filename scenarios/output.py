"""Writing results into a user's folder without harming what is there."""

import contextlib
import fcntl
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from chromagym.checks import InputError

REPORT = "report.html"


def default_folder(name: str) -> Path:
    """`out/` and the scenario's name, made safe as one folder name."""
    return Path("out", re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "scenario")


@contextlib.contextmanager
def staged(folder: Path, generator: str, attachments: Sequence[str] = ()) -> Iterator[Path]:
    """A scratch folder, whose report and attachments move into `folder` if the block succeeds.

    Files of those names are replaced only beside a report whose `generator` tag says that it is ours.
    """
    names = [REPORT, *attachments]  # The report first, since it vouches for the rest.
    with writing(folder):
        check_ours(folder, generator, names)
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.absolute())
    with scratch:
        yield Path(scratch.name)
        with writing(folder):
            check_ours(folder, generator, names)
            for name in names:
                Path(scratch.name, name).replace(folder / name)


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the folder."""
    try:
        yield
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror or error
        raise InputError(f"Cannot write to the folder {folder}: {cause}") from None


@contextlib.contextmanager
def locked(folder: Path, job: str) -> Iterator[None]:
    """Keep other jobs of that kind out of the folder. The system lets go however this process ends."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / f".{job}.lock").open("a")
    with lock:
        with writing(folder):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"Another {job} is running in {folder}. Wait for it, or choose another --out."
                ) from None
        yield


def check_ours(folder: Path, generator: str, names: Sequence[str]) -> None:
    if (folder / REPORT).is_file():
        with (folder / REPORT).open("rb") as report:
            if f'<meta name="generator" content="{generator}">'.encode() in report.read(1024):
                return
    for name in names:
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} is in the way, and is not part of a report by `{generator}`. "
                "Move it, or choose another --out."
            )
