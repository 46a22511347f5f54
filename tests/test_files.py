"""Stored files. Never regenerate one named *-format-N: every later version must open it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from chromagym import pomdp
from chromagym.agents.planning.planner import Planner
from chromagym.agents.storage import save_knowledge
from chromagym.checks import InputError
from chromagym.files import read_within, writing
from chromagym.media import NamedColors
from chromagym.media.folders import is_our_legend
from chromagym.media.pictures import write_picture
from chromagym.media.segmenting import Labeller
from chromagym.scenarios import cache
from chromagym.scenarios.gating.baseline import read_baseline, write_baseline

TESTS = Path(__file__).parent
SAMPLES = TESTS / "samples"
COLORS = TESTS / "media/colors-format-1.npz"
WRITERS = {
    "archive": lambda path: save_knowledge({"a": np.ones(3)}, path),
    "baseline": lambda path: write_baseline(path, {}),
    "model": lambda path: pomdp.write(pomdp.read(SAMPLES / "doors.pomdp"), path),
    "picture": lambda path: write_picture(path, np.zeros((2, 2), np.uint8)),
}


@pytest.mark.parametrize("kind", ["vectors", "counts"])
def test_a_policy_of_format_1_listens_until_one_side_leads_by_three(kind):
    model = pomdp.read(SAMPLES / "doors.pomdp")
    solution = pomdp.load_solution(model, SAMPLES / f"policy-{kind}-format-1.npz")
    controller, actions = solution.controller(), []
    for heard in (1, 0, 0, 0, 0):
        actions.append(controller.action())
        controller.observe(heard)
    assert (actions, controller.action()) == ([0] * 5, 1)
    # The gambler's ruin, for leads from −3 to 3.
    chain = np.eye(7) - 0.95 * (0.8 * np.eye(7, k=1) + 0.2 * np.eye(7, k=-1))
    chain[[0, -1]] = np.eye(7)[[0, -1]]
    assert solution.lower - 1e-6 < np.linalg.solve(chain, [-50, *[-1] * 5, 10])[3] < solution.upper + 1e-6


def test_a_baseline_of_format_1_opens():
    dim, bright = read_baseline(SAMPLES / "baseline-format-1.json")["lights"]
    assert (dim.cell["env_args.lux"], bright.seeds[0], bright.metrics["time_s"][-2]) == (500, 10_000, 9.433)


def test_a_planner_of_format_1_opens():
    planner = Planner.load(SAMPLES / "planner-format-1.npz")
    assert planner.feasibility.attempts.tolist() == [[5, 0, 0, 1], [7, 2, 3, 0]]


def test_the_cache_reads_knowledge_of_format_1(tmp_path, monkeypatch):
    monkeypatch.setenv("CHROMAGYM_CACHE", str(tmp_path))
    shutil.copy(TESTS / "agents/knowledge-format-1.npz", tmp_path / "key.calibration.npz")
    assert cache.load("key")


def test_robots_still_get_the_same_table_and_legend(tmp_path):
    colors = NamedColors.load(COLORS)
    assert colors.table("ycbcr", 4).tobytes() == (SAMPLES / "table-format-1.lut").read_bytes()
    assert is_our_legend(legend := SAMPLES / "legend-format-1.json")
    Labeller(colors, is_static=True).write_legend(tmp_path)
    assert json.loads((tmp_path / "legend.json").read_bytes()) == json.loads(legend.read_bytes())


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path, monkeypatch):
    def fail(_descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.png").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match=r"Cannot write .*a\.png: No space left"):
        write(path)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_only_a_file_is_replaced_and_a_link_is_followed(write, tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "folder.png").mkdir()
    (tmp_path / "link.png").symlink_to("real")
    write(tmp_path / "link.png")
    write(tmp_path / "new/a.png")
    assert (tmp_path / "real").read_bytes()
    for name in ("pipe.png", "folder.png", "real/a.png", "real/b/a.png", "a" * 300 + ".png"):
        with pytest.raises(InputError, match="Cannot write"):
            write(tmp_path / name)
    assert (tmp_path / "pipe.png").is_fifo()


def test_an_interruption_leaves_no_partial_file(tmp_path):
    def interrupted():
        with writing(tmp_path / "a") as partial:
            partial.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not any(tmp_path.iterdir())


def test_the_limit_holds_for_a_pipe_too():
    source, sink = os.pipe()
    with os.fdopen(source, "rb"), os.fdopen(sink, "wb", buffering=0) as file:
        file.write(bytes(1025))
        with pytest.raises(InputError, match="larger than the limit of 1 KiB"):
            read_within(Path(f"/dev/fd/{source}"), 1024)
