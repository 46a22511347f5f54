import html
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from chromagym.cli.main import COMPILING, app

AGENT = """
import numpy as np

class Spinner:
    def __init__(self, briefing): pass
    def reset(self, seed): pass
    def act(self, observation): return np.array([0, 0, 1, 0, 0, 0], np.float32)
"""


def invoke(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False)


def test_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert invoke("--version").stdout == f"chromagym {project['version']}\n"


@pytest.mark.parametrize("words", [[], ["run"], ["colors", "learn"]])
def test_help_imports_nothing_heavy(words):
    code = "import sys; from chromagym.cli.main import app; app(standalone_mode=False); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, *words, "--help"], text=True)
    assert printed.startswith("Usage:")
    assert not {"numpy", "gymnasium", "pydantic", "jinja2"} & set(printed.splitlines()[-1].split())


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_a_command_says_once_that_it_compiles_even_in_a_worker(tmp_path, command):
    fresh = "from chromagym.jit import kernel\n@kernel\ndef fresh(value): return value\n"
    (tmp_path / "mine.py").write_text(fresh + AGENT.replace("seed): pass", "seed): fresh(1), fresh(1.0)"))
    changes = ["agent=mine:Spinner", "env_args.time_limit_s=0.1", "seeds=2"]
    program = [
        Path(sys.executable).with_name("chromagym"),
        command,
        "constant",
        *(f"--set={each}" for each in changes),
    ]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.count(COMPILING) == 1


def test_list_names_everything():
    names = {line.split()[0] for line in invoke("list").stdout.splitlines() if line}
    assert {"AiboFindBall-v0", "AiboGoToPose-v0", "static", "demo", "sudden-dusk", "flicker"} <= names


def test_a_users_agent_runs_from_the_current_folder(tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    words = ["run", "constant", "--set", "agent=mine:Spinner", "--set", "env_args.time_limit_s=0.3"]
    command = [Path(sys.executable).with_name("chromagym"), *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    said = done.stderr.replace(f"{COMPILING}\n", "")
    assert [line.split()[0] for line in said.splitlines()] == ["Simulating.", "Encoding"]
    assert "there was no calibration" in done.stdout
    assert done.stdout.endswith("Report: out/constant/report.html\n")
    assert {path.name for path in (tmp_path / "out/constant").iterdir()} == {"episode.webm", "report.html"}
    page = html.unescape((tmp_path / "out/constant/report.html").read_text())
    assert f"chromagym {' '.join(words)} --seed 10000" in page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["[/red]demo"], "Cannot read [/red]demo"),
        (["demo", "--set", "agent=[/b]"], "agent: Input should be a valid string"),
        (["demo", "--set", "env_args.lighting.1.lux=dim"], "'dim'"),
        (["demo", "--set", "env_args.lighting.5.lux=1"], "list of 3"),
        (["demo", "--set", "agent=absent:make"], "no module 'absent'"),
        (["demo", "--seed", "-1"], "--seed"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause(tmp_path, monkeypatch, words, cause):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    result = invoke("run", *words, "--out", str(tmp_path))
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())
