"""The SQLite file in which sweeps are kept: its tables, and opening it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from chromagym.checks import InputError

STORE = "sweep.sqlite"
FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"chgy")
_PATIENCE_S = 120

# A cell is one set of settings under one state of the code, and owns its episodes. A plan is what one
# command asked for, and only points at cells. Seeds are text, since they may exceed 64 bits.
_TABLES = """
CREATE TABLE cells (id INTEGER PRIMARY KEY, key TEXT UNIQUE, agent TEXT, settings TEXT, version TEXT,
    fingerprint TEXT);
CREATE TABLE episodes (id INTEGER PRIMARY KEY, cell INTEGER, seed TEXT, metrics TEXT, error TEXT,
    success REAL, quality REAL, UNIQUE (cell, seed));
CREATE TABLE details (episode INTEGER PRIMARY KEY, timeline TEXT, events TEXT);
CREATE TABLE frames (episode INTEGER, time_s REAL, jpeg BLOB);
CREATE INDEX frames_by_episode ON frames (episode);
CREATE TABLE plans (id INTEGER PRIMARY KEY, key TEXT UNIQUE, turn INTEGER, scenario TEXT, source TEXT,
    overrides TEXT, version TEXT);
CREATE TABLE grid (plan INTEGER, position INTEGER, cell INTEGER, swept TEXT,
    PRIMARY KEY (plan, position)) WITHOUT ROWID;
CREATE INDEX grid_by_cell ON grid (plan, cell);
CREATE TABLE seeds (plan INTEGER, position INTEGER, seed TEXT, PRIMARY KEY (plan, position)) WITHOUT ROWID;
CREATE INDEX seeds_by_seed ON seeds (plan, seed);
CREATE TABLE exports (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;
"""


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """The store in that folder, which must exist."""
    if not (folder / STORE).is_file():
        raise InputError(f"{folder} holds no sweep: there is no {STORE} in it")
    # Not read-only, since the first to open it after a kill rolls the last write back.
    with _connected(folder, "rw") as store:
        if _is_blank(store):
            raise InputError(f"{folder} holds no sweep yet")
        _check_format(store, folder / STORE)
        yield store


@contextlib.contextmanager
def creating(folder: Path) -> Iterator[sqlite3.Connection]:
    """The store in that folder, made if there is none."""
    with _connected(folder, "rwc") as store:
        with explained(folder):
            if _is_blank(store):
                stamp = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
                store.executescript(f"PRAGMA page_size = 1024; BEGIN; {stamp} {_TABLES} COMMIT;")
        _check_format(store, folder / STORE)
        yield store


@contextlib.contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn SQLite's complaints about the file into errors that say what to do."""
    path = folder / STORE
    try:
        yield
    except sqlite3.DatabaseError as error:
        kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if kind in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise InputError(
                f"Cannot write {path}: {error}. Is the disk full, or a quota reached? "
                "The episodes stored so far are safe; make room and run the same command again."
            ) from None
        if kind in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise InputError(f"{path} is damaged or is not a sweep's store ({error}). Move it.") from None
        if kind in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY):
            raise InputError(f"Cannot use {path}: {error}") from None
        raise


@contextlib.contextmanager
def _connected(folder: Path, mode: str) -> Iterator[sqlite3.Connection]:
    # The default journal rather than WAL, which does not work on a cluster's network file system.
    address = f"{(folder / STORE).absolute().as_uri()}?mode={mode}"
    with explained(folder), contextlib.closing(sqlite3.connect(address, _PATIENCE_S, uri=True)) as store:
        yield store


def _is_blank(store: sqlite3.Connection) -> bool:
    return store.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _check_format(store: sqlite3.Connection, path: Path) -> None:
    if store.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is not a sweep's store. Move it, or choose another folder.")
    if (found := store.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise InputError(f"{path} has format {found}, and this chromagym reads up to {FORMAT}. Upgrade it.")
