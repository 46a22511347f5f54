"""The command as a process: killed, interrupted, doubled and out of room."""

import os
import resource
import signal

import psutil
import pytest

from chromagym.checks import InputError
from chromagym.scenarios.sweeping.store import read_results

GRID = "agent=unruly:Slow", "env_args.lux=300,900", "seeds=8"
OPTIONS = [word for assignment in GRID for word in ("--set", assignment)]


def finished(folder):
    try:
        return read_results(folder).count()[0]
    except InputError:
        return 0


def test_a_killed_sweep_resumes_to_the_bytes_of_an_unbroken_one(desk, pool, tmp_path):
    out = tmp_path / "my résults?"
    first = desk.start(*OPTIONS, "--out", out, "--jobs", 1)
    desk.until(lambda: finished(out) >= 2)
    with pytest.raises(InputError, match="Another sweep is running"):
        desk.sweep(pool, out, "agent=static")
    first.kill()
    first.communicate()
    kept = finished(out)

    second = desk.start(*OPTIONS, "--out", out, "--jobs", 1, start_new_session=True)
    desk.until(lambda: finished(out) >= kept + 2)
    os.killpg(second.pid, signal.SIGINT)
    errors = second.communicate()[1]
    assert second.returncode == 130
    assert errors.splitlines() == [
        f"Reusing {kept} of 16 episodes.",
        "Interrupted. Finished episodes are kept; the same command resumes.",
    ]
    kept = finished(out)
    assert len((out / "episodes.csv").read_text().splitlines()) == 1 + kept < 17

    desk.calls()
    third = desk.start(*OPTIONS, "--out", out, "--jobs", 3)
    table = third.communicate()[0]
    assert (third.returncode, len(desk.calls())) == (0, 16 - kept)
    assert [line.split()[:2] for line in table.splitlines()[:3]] == [["lux", "n"], ["300", "8"], ["900", "8"]]
    assert (out / "report.html").is_file()
    desk.sweep(pool, tmp_path / "unbroken", *GRID)
    assert (out / "episodes.csv").read_bytes() == (tmp_path / "unbroken" / "episodes.csv").read_bytes()


def test_even_hung_workers_end_with_a_killed_sweep(desk, tmp_path):
    desk.calls()
    sweep = desk.start("--set", "agent=unruly:Stuck", "--out", tmp_path, "--jobs", 2, "--timeout", 900)
    log = desk.folder / "calls.log"
    desk.until(lambda: log.exists() and len(log.read_text().splitlines()) == 2)
    family = psutil.Process(sweep.pid).children(recursive=True)
    assert len(family) == 3
    sweep.kill()
    desk.until_gone(family)


def test_a_full_disk_is_explained_and_loses_nothing(desk, pool, tmp_path):
    desk.sweep(pool, tmp_path)
    room = (tmp_path / "sweep.sqlite").stat().st_size + 60_000

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    sweep = desk.start("--set", "seeds=30", "--out", tmp_path, preexec_fn=limit)
    errors = sweep.communicate()[1]
    assert sweep.returncode == 2
    assert "Is the disk full" in errors
    assert "Traceback" not in errors
    assert 2 < finished(tmp_path) < 30
    assert desk.sweep(pool, tmp_path, "seeds=30").count() == (30, 0)


def test_an_error_sets_the_exit_status_and_shows_its_replay(desk, tmp_path):
    sweep = desk.start("--set", "agent=unruly:Unruly", "--set", "seeds=2,3", "--out", tmp_path)
    errors = sweep.communicate()[1]
    assert sweep.returncode == 1
    assert "1 of 2 episodes ended in an error" in errors
    assert "chromagym run 'my short é.yaml' --set agent=unruly:Unruly --seed 3" in errors


def test_someone_elses_report_stops_it_at_once(desk, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    sweep = desk.start("--out", tmp_path)
    assert "is in the way" in sweep.communicate()[1]
    assert (sweep.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["report.html"])
