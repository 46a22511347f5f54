import contextlib
import csv
import math
import shlex
import sqlite3

import pytest

from chromagym.checks import InputError
from chromagym.scenarios.dotted import parse_assignments
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.scoring.outcome import score_episode
from chromagym.scenarios.sweeping.pool import open_pool
from chromagym.scenarios.sweeping.store import FILMED_EPISODES, read_results


def rows(folder):
    with (folder / "episodes.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_each_row_is_what_its_replay_command_plays(desk, pool, tmp_path):
    light = "env_args.lighting=[{at: 0, lux: 900}, {at: 0.1, lux: 1}]"
    axes = "env_args.lighting.1.lux=400 lux,1e3", "env_args.ball=[1, 0],[0.5, -1]"
    results = desk.sweep(pool, tmp_path, "agent=static", "env_args.lux=null", light, *axes)
    table = rows(tmp_path)
    assert [tuple(row.values())[:3] for row in table] == [
        (lux, ball, seed)
        for lux in ("400", "1000")
        for ball in ("[1, 0]", "[0.5, -1]")
        for seed in ("10000", "10001")
    ]
    for episode, row in zip(read_results(tmp_path).episodes(), table, strict=True):
        words = shlex.split(results.replay(episode))
        cell = load_scenario(words[2]).cell(parse_assignments(words[4:-2:2]), "--set")
        outcome = score_episode(cell, int(words[-1]), None)
        assert repr(episode.metrics) == repr(outcome.metrics)
        assert repr({name: float(row[name] or "nan") for name in outcome.metrics}) == repr(outcome.metrics)
        assert repr(results.detail(episode).timeline) == repr(outcome.timeline)


def test_an_unruly_agent_costs_only_its_own_episodes(desk, pool, tmp_path):
    seeds = f"seeds={list(range(13))}"
    desk.sweep(pool, tmp_path, "agent=unruly:Unruly,unruly:Walker", seeds, stall_s=1.5)
    table = rows(tmp_path)
    causes = {1: "ValueError: =1+1, said <object object> \\udcff é (unruly.py, line", 3: "SystemExit: 3"}
    causes |= {5: "exit status 7", 7: "SIGSEGV", 9: "SIGKILL", 11: "hung for 1.5 s"}
    for seed, (unruly, calm) in enumerate(zip(table[:13], table[13:], strict=True)):
        if seed in causes:
            assert causes[seed] in unruly["error"]
            assert (unruly["success"], unruly["time_s"]) == ("0", "")
        else:
            assert {**unruly, "agent": "unruly:Walker"} == calm
    desk.calls()
    again = "agent=unruly:Unruly", "seeds=0,1"
    assert desk.sweep(pool, tmp_path, *again).count() == (2, 1)
    assert desk.calls() == []
    desk.sweep(pool, tmp_path, *again, retry_errors=True)
    assert desk.calls() == ["play 1"]


def test_a_long_episode_or_compilation_is_no_hang_but_a_stuck_factory_is(desk, pool, tmp_path):
    agents = "agent=unruly:compiling_factory,unruly:Patient,unruly:stuck_factory"
    compiling, patient, stuck = desk.sweep(pool, tmp_path, agents, "seeds=1", stall_s=1).episodes()
    assert (compiling.error, patient.error) == (None, None)
    assert "hung" in stuck.error


def test_each_calibration_is_tried_once(desk, pool, tmp_path):
    desk.calls()
    axes = "calibrate=[{lux: 0}],[{lux: 500}],[{lux: 1000}]", "env_args.lux=300,600"
    episodes = list(desk.sweep(pool, tmp_path, "agent=unruly:Student", *axes).episodes())
    assert desk.calls().count("learn") == 3
    assert all(each.error.startswith("Calibration failed: RuntimeError: too dark") for each in episodes[:4])
    assert [each.error for each in episodes[4:]] == [None] * 8
    assert episodes[4].metrics["return"] != episodes[8].metrics["return"]


def test_a_folder_reuses_what_applies_and_keeps_the_rest(desk, pool, tmp_path):
    def plays(*assignments):
        desk.calls()
        results = desk.sweep(pool, tmp_path, *assignments)
        assert len(rows(tmp_path)) == results.planned
        return len(desk.calls())

    assert plays() == 2
    first, earlier = (tmp_path / "episodes.csv").read_bytes(), read_results(tmp_path)
    assert plays("seeds=3") == 1
    assert plays("seeds=3", "env_args.lux=500,1000") == 3
    assert plays("env_args.time_limit_s=0.1") == 2
    assert [each.metrics["time_s"] for each in earlier.episodes()] == pytest.approx([0.2, 0.2])
    assert plays() == 0
    assert (tmp_path / "episodes.csv").read_bytes() == first


def test_an_edited_agent_never_mixes_with_old_rows(desk, pool, tmp_path):
    module = desk.folder / "edited.py"
    original = (desk.folder / "unruly.py").read_text()
    module.write_text(original)
    desk.sweep(pool, tmp_path, "agent=edited:Walker")
    before = rows(tmp_path)
    module.write_text(original.replace("SPEED = 0.5", "SPEED = 0.25"))
    with pytest.raises(InputError, match=r"module edited .* not what the sweep began with"):
        desk.sweep(pool, tmp_path, "agent=edited:Walker", "seeds=4")
    with open_pool(1) as fresh:
        desk.sweep(fresh, tmp_path, "agent=edited:Walker")
    assert all(new["return"] != old["return"] for new, old in zip(rows(tmp_path), before, strict=True))
    module.write_text(original)
    desk.calls()
    desk.sweep(pool, tmp_path, "agent=edited:Walker")
    assert (rows(tmp_path), desk.calls()) == (before, [])


def test_only_the_worst_episodes_keep_their_frames(desk, pool, tmp_path):
    results = desk.sweep(pool, tmp_path, "agent=unruly:labels,unruly:Walker", "seeds=20")
    for agent, metric in (("unruly:labels", "mean_iou"), ("unruly:Walker", "return")):
        own = [each for each in results.episodes() if each.agent == agent]
        own.sort(key=lambda each: (each.metrics["success"] == 1, each.metrics[metric]))
        assert not any(math.isnan(each.metrics[metric]) for each in own)
        assert [each.row for each in results.worst(5, agent)] == [each.row for each in own[:5]]
        assert [bool(results.detail(each).frames) for each in own] == [n < FILMED_EPISODES for n in range(20)]


def test_a_large_sweep_submits_few_jobs_at_a_time(desk, pool, tmp_path):
    class Counting:
        size, count = pool.size, 0

        def submit(self, job):
            self.count += 1
            return pool.submit(job)

    def stop_at_ten(progress):
        if progress.done == 10:
            raise KeyboardInterrupt

    counting = Counting()
    with pytest.raises(KeyboardInterrupt):
        desk.sweep(counting, tmp_path, "seeds=10000", on_progress=stop_at_ten)
    assert counting.count < 20
    assert len(rows(tmp_path)) == 10


@pytest.mark.parametrize(
    ("assignments", "cause"),
    [
        (["agent=unruly:Walker,absent:make"], "no module 'absent'"),
        (["agent=unruly:Walkr"], "did you mean 'Walker'"),
        (["agent=quits:make"], "Importing agent 'quits:make': SystemExit: 4"),
        (["env_args.luxx=1,2"], "did you mean 'lux'"),
        (["env_args.lux=1,000"], "write 1000"),
        (["env_args.lux=400,400"], "listed twice"),
        (["name=a,b"], "cannot be swept"),
        (["seeds=1000000", "env_args.lux=1,2"], "limit of 1,000,000"),
        (
            ["env_args.kelvin=null,3000", "env_args.spectrum=null,D65"],
            "the cell env_args.kelvin=3000, env_args.sp",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(desk, pool, tmp_path, assignments, cause):
    (desk.folder / "quits.py").write_text("raise SystemExit(4)")
    with pytest.raises(InputError, match=cause):
        desk.sweep(pool, tmp_path / "out", *assignments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["episodes.csv", "sweep.sqlite", "a database", "an edited export"])
def test_a_users_file_is_never_overwritten(desk, pool, tmp_path, name):
    path = tmp_path / {"a database": "sweep.sqlite", "an edited export": "episodes.csv"}.get(name, name)
    if name == "an edited export":
        desk.sweep(pool, tmp_path)
    if name == "a database":
        with contextlib.closing(sqlite3.connect(path)) as mine:
            mine.execute("CREATE TABLE notes (text)")
    else:
        path.write_text("my own notes\n" * 20)
    before = path.read_bytes()
    with pytest.raises(InputError, match="Move it"):
        desk.sweep(pool, tmp_path)
    assert path.read_bytes() == before


def test_text_is_not_a_formula_and_numbers_stay_numbers(desk, pool, tmp_path):
    axes = 'env_args.lighting.description="=cmd()","@x, é"', "env_args.start.0=-1,-0.5 m"
    desk.sweep(pool, tmp_path, "env_args.lux=null", "env_args.start=[0, 0, 0]", "seeds=1", *axes)
    assert [tuple(row.values())[:2] for row in rows(tmp_path)] == [
        (text, number) for text in ("'=cmd()", "'@x, é") for number in ("-1", "-0.5")
    ]
