import concurrent.futures
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import chromagym
from chromagym.scenarios import cache, calibrations, fingerprint
from chromagym.scenarios.calibrations import calibrated, calibration_key
from chromagym.scenarios.fingerprint import code_fingerprint
from chromagym.scenarios.scenario import Scenario

pytestmark = pytest.mark.usefixtures("toy_agents")
SMALL = {"locomotion": "glide", "camera": {"width": 52, "height": 40}}
METER = Scenario(env="AiboFindBall-v0", env_args=SMALL, agent="toy_agents:Meter", calibrate=[{"lux": 900}])
PROJECT = {
    "mine/__init__.py": "",
    "mine/agent.py": """
import importlib, os, pathlib
import pydantic
from . import near
raise SystemExit("only read, never run")
def make(briefing):
    import lazy
    importlib.import_module("by_name")
    open("settings/gains.yaml"), pathlib.Path(__file__).parent / "tables" / "lut.bin"
    open("notes.txt", "a"), os.environ.get("MINE_MODEL"), f"models/{briefing.task}", "models"
""",
    "mine/near.py": "from .deep.inner import thing\n",
    "mine/deep/inner.py": "thing = 1\n",
    "mine/tables/lut.bin": "1",
    "mine/weights.npz": "1",
    "models/find-ball.pt": "1",
    "settings/gains.yaml": "1",
    "elsewhere/model.bin": "1",
    "lazy.py": "",
    "by_name.py": "",
    "unrelated.py": "",
    "notes.txt": "",
    "out/episodes.csv": "",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CHROMAGYM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def project(tmp_path, monkeypatch):
    def write(name, newline="\n"):
        for file, text in PROJECT.items():
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_text(text, newline=newline)
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setenv("MINE_MODEL", str(tmp_path / name / "elsewhere/model.bin"))

    monkeypatch.setattr(sys, "path", sys.path.copy())
    write("one")
    return write


def steps_to_calibrate(cell):
    ticks = []
    return calibrated(cell, lambda: ticks.append(1)), len(ticks)


@pytest.mark.parametrize(
    ("change", "is_shared"),
    [
        ({"env_args.lux": 400, "seeds": 9, "env_args.time_limit_s": 3}, True),
        ({"env_args.lighting": "dusk", "env": "AiboGoToPose-v0"}, True),
        ({"calibrate.0.lux": "900 lux", "env_args.clutter": 18}, True),
        ({"calibrate.0.lux": 901}, False),
        ({"calibrate.0.spectrum": "FL11"}, False),
        ({"agent": "toy_agents:Idle"}, False),
        ({"env_args.locomotion": "walk"}, False),
        ({"env_args.camera.width": 64}, False),
        ({"env_args.layout": 3}, False),
        ({"env_args.robots": 2}, False),
        ({"env_args.clutter": 0}, False),
        ({"agent_args.gain": 2}, False),
    ],
)
def test_cells_share_a_calibration_unless_it_could_differ(change, is_shared):
    assert (calibration_key(METER.cell(change, "")) == calibration_key(METER)) == is_shared


def test_nothing_to_learn():
    assert calibration_key(METER.cell({"calibrate": []}, "")) is None
    assert calibrated(METER.cell({"agent": "toy_agents:Idle"}, "")) is None


def test_a_calibration_is_computed_once_and_again_if_damaged(folder, monkeypatch):
    first, steps = steps_to_calibrate(METER)
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    for content, expected in ((whole, 0), (b"", 40), (whole[:-30], 40), (whole[:70] + b"x" + whole[71:], 40)):
        entry.write_bytes(content)
        knowledge, more = steps_to_calibrate(METER)
        assert (steps, more) == (40, expected)
        np.testing.assert_equal(knowledge, first)
    monkeypatch.delattr(calibrations, "learn_colors")
    with METER.make_env() as env:
        assert chromagym.make_agent(METER.agent, env, METER.calibrate).levels == list(first["levels"])


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file")
    assert [steps_to_calibrate(METER)[1] for _ in range(2)] == [40, 40]


def test_objects_are_never_pickled(folder):
    cache.store("a" * 32, {"thing": np.array([{}], object)})
    assert cache.load("a" * 32) is None
    cache.store("a" * 32, {"file": np.arange(2), "a/b": np.array("text")})
    np.testing.assert_equal(cache.load("a" * 32), {"file": [0, 1], "a/b": "text"})


def test_concurrent_writers_never_show_half_an_entry(folder):
    def write_and_read(value):
        cache.store("a" * 32, {"values": np.full(100_000, value)})
        return len(set(cache.load("a" * 32)["values"].tolist()))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(24))) == {1}
    assert len(list(folder.iterdir())) == 1


def test_the_cache_drops_what_was_used_longest_ago_and_nothing_else(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25_000)
    folder.mkdir()
    (folder / "mine.npz").write_bytes(bytes(50_000))
    knowledge = {"noise": np.random.default_rng(0).integers(0, 256, 10_000, np.uint8)}
    for age, letter in enumerate("ab"):
        cache.store(letter * 32, knowledge)
        os.utime(next(folder.glob(f"{letter}*")), (age, age))
    cache.load("a" * 32)
    cache.store("c" * 32, knowledge)
    assert sorted(path.name[0] for path in folder.iterdir()) == ["a", "c", "m"]


@pytest.mark.parametrize("file", PROJECT)
def test_the_fingerprint_follows_what_the_agent_draws_on(project, file):
    before = code_fingerprint("mine.agent:make")
    with Path(file).open("a") as edited:
        edited.write("# edited")
    is_irrelevant = file in ("unrelated.py", "notes.txt", "out/episodes.csv")
    assert (code_fingerprint("mine.agent:make") == before) == is_irrelevant


def test_the_fingerprint_is_the_same_in_another_folder_and_process(project):
    here = code_fingerprint("mine.agent:make")
    project("dossier à part", "\r\n")
    code = "from chromagym.scenarios.fingerprint import *; print(code_fingerprint('mine.agent:make'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == here


def test_the_fingerprint_follows_assets_and_libraries(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_own_fingerprint", fingerprint._own_fingerprint.__wrapped__)
    before = code_fingerprint("static")
    monkeypatch.setattr(
        fingerprint.assets, "__path__", [shutil.copytree(fingerprint.assets.__path__[0], tmp_path / "a")]
    )
    assert code_fingerprint("static") == before
    (tmp_path / "a/ers7.urdf").write_text("")
    edited = code_fingerprint("static")
    monkeypatch.setattr(fingerprint.importlib.metadata, "version", lambda _: "0")
    assert len({before, edited, code_fingerprint("static")}) == 3


def test_code_edited_after_its_import_stays_out_of_the_cache(project, folder):
    Path("edited_later.py").write_text("from toy_agents import Meter\n")
    cell = METER.cell({"agent": "edited_later:Meter"}, "")
    assert [steps_to_calibrate(cell)[1] for _ in range(2)] == [40, 0]
    Path("edited_later.py").write_text("from toy_agents import Meter\nMeter = None\n")
    assert steps_to_calibrate(cell)[1] == 40
    assert len(list(folder.iterdir())) == 1
