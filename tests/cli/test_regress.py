import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from chromagym.cli.main import app
from chromagym.scenarios.gating.regress import SUITE_BASELINE

EXAMPLE = Path(__file__).parents[2] / "examples" / "ci"
CRIPPLES = """
from chromagym.agents.static import StaticAgent

class Healthy(StaticAgent):
    pass

class Blind(StaticAgent):
    def act(self, observation):
        image = observation["image"] if self.is_learning else observation["image"][..., ::-1].copy()
        return super().act({**observation, "image": image})

class Sluggish(StaticAgent):
    def act(self, observation):
        action = super().act(observation)
        action[:3] *= 0.9
        return action

def make(briefing):
    return globals()[open("handicap").read()](briefing)
"""
TOY = """
import os
import numpy as np

class Toy:
    def __init__(self, briefing): pass
    def reset(self, seed): assert not os.path.exists(f"crash-{seed}"), "it crashed"
    def act(self, observation): return np.zeros(6, np.float32)
"""
SHORT = "env: AiboFindBall-v0\nenv_args: {locomotion: glide, time_limit_s: 0.1}\nagent: toy:Toy\nseeds: 8\n"


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("toy.py").write_text(TOY)
    Path("short.yaml").write_text(SHORT)


def regress(*words):
    return CliRunner().invoke(app, ["regress", "--jobs", "1", *words], catch_exceptions=False)


@pytest.mark.parametrize(
    ("handicap", "failing"),
    [("Healthy", set()), ("Sluggish", {"time_s"}), ("Blind", {"success", "time_s", "mean_iou"})],
)
def test_the_gate_bites(handicap, failing):
    """`static`, crippled, is held to its own scores in the shipped baseline."""
    Path("cripples.py").write_text(CRIPPLES)
    Path("handicap").write_text(handicap)
    Path("b.json").write_text(SUITE_BASELINE.read_text().replace('"static"', '"cripples:make"'))
    result = regress("constant", "--set", "agent=cripples:make", "--baseline", "b.json", "--junit", "r.xml")
    assert result.exit_code == bool(failing), result.output
    lines = [line.split() for line in result.stdout.splitlines()]
    assert {words[1] for words in lines if "baseline's" in words and "Failure:" in words} >= failing
    assert ElementTree.parse("r.xml").getroot().get("failures") == str(result.exit_code)
    replays = [words[1:] for words in lines if words[0] == "Replay:"]
    assert len(replays) >= len(failing)
    for words in replays:
        assert words[:-1] == ["chromagym", "run", "constant", "--set", "agent=cripples:make", "--seed"]


def test_update_keeps_other_scenarios_and_refuses_errors():
    shutil.copy(SUITE_BASELINE, "b.json")
    assert regress("short.yaml", "--baseline", "b.json", "--update").exit_code == 0
    updated = Path("b.json").read_text()
    scenarios = json.loads(updated)["scenarios"]
    assert scenarios.pop("short")[0]["metrics"] == {"success": [0] * 8, "time_s": [0.1] * 8}
    assert scenarios == json.loads(SUITE_BASELINE.read_text())["scenarios"]

    Path("crash-10003").touch()
    result = regress("short.yaml", "--baseline", "b.json", "--update")
    assert result.exit_code == 1
    assert "it crashed" in result.stdout
    assert "Replay: chromagym run short.yaml --seed 10003\n" in result.stdout
    assert "Not updated" in result.stdout
    assert Path("b.json").read_text() == updated


def test_an_expect_line_that_set_leaves_without_a_cell_is_reported():
    lines = "sweep: {env_args.lux: [1, 2]}\nexpect: [{metric: success, min: 1, where: {env_args.lux: 2}}]"
    Path("short.yaml").write_text(SHORT + lines)
    assert "unchecked the `expect` line on success" in regress("short.yaml", "--set", "env_args.lux=1").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("short.yaml --baseline absent.json", "Cannot read the baseline absent.json"),
        ("short.yaml --baseline short.yaml --update", "not a chromagym baseline"),
        ("short.yaml --update", "--update needs --baseline"),
        ("constant --update --set seeds=2", "--update needs --baseline"),
        ("short.yaml ./short.yaml", "the same name"),
        ("short.yaml --junit short.yaml", "in the way"),
        ("short.yaml --summary .", "is a folder"),
        ("short.yaml --junit b --baseline ./b --update", "different files"),
        ("constant --set seeds=1001", "limit of 1,000"),
    ],
)
def test_a_mistake_exits_with_2_before_playing(words, cause):
    result = regress(*words.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert Path("short.yaml").read_text() == SHORT


def test_the_pytest_example_passes():
    shutil.copytree(EXAMPLE, "project")
    done = subprocess.run([sys.executable, "-m", "pytest", "project"], capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


def test_the_workflows_command_fails_once_the_example_is_broken():
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    agent = Path("my_agent.py")
    agent.write_text(agent.read_text().replace("0.6 * offset", "-0.6 * offset"))  # It steers the wrong way.
    steps = YAML().load(Path(".github/workflows/lighting.yml"))["jobs"]["regress"]["steps"]
    (command,) = (step["run"] for step in steps if step.get("run", "").startswith("chromagym regress"))
    Path("summary").touch()
    assert regress(*shlex.split(command.replace("$GITHUB_STEP_SUMMARY", "summary"))[2:]).exit_code == 1
    cases = ElementTree.parse(steps[-1]["with"]["path"]).findall("*/testcase[failure]")
    assert "agent=my_agent:Chaser, env_args.lux=500" in [case.get("name") for case in cases]
    assert "Replay: chromagym run lights.yaml --set env_args.lux=500 --seed" in Path("summary").read_text()
