"""format-1/ was written by chromagym 0.1.0. Never regenerate it: every later version must open it."""

import contextlib
import csv
import shutil
import sqlite3
from pathlib import Path

import pytest

from chromagym.checks import InputError
from chromagym.scenarios.sweeping.store import read_results


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "old")


def test_the_first_format_still_opens(folder):
    results = read_results(folder)
    played, failed = results.episodes()
    with (folder / "episodes.csv").open(encoding="utf-8") as file:
        first, second = csv.DictReader(file)
    assert (results.version, results.planned, played.cell) == ("0.1.0", 2, {"env_args.lux": "400 lux"})
    assert played.metrics["return"] == float(first["return"])
    assert (played.error, failed.error) == (None, second["error"])
    assert results.detail(played).frames[0][1].startswith(b"\xff\xd8")
    assert results.replay(failed) == (
        "chromagym run sample.yaml --set agent=unruly:Unruly --set 'env_args.lux=400 lux' --seed 1"
    )


def test_a_newer_format_is_refused(folder):
    with contextlib.closing(sqlite3.connect(folder / "sweep.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="has format 99"):
        read_results(folder)


def test_a_truncated_or_absent_store_is_explained(folder):
    path = folder / "sweep.sqlite"
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        read_results(folder)
    with pytest.raises(InputError, match="holds no sweep"):
        read_results(folder / "elsewhere")
