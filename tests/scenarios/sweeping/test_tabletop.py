import csv
import shutil
from pathlib import Path

import pytest

from chromagym.checks import InputError
from chromagym.scenarios.gating.regress import regress
from chromagym.scenarios.reporting.report import write_report
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping.sweep import Request, sweep_many

QUESTION = {"objects": ["blue circle"], "difficulty": "easy", "query": "is there a circle?"}


def swept(pool, folder, *assignments, **scenario):
    cell = Scenario(env="TabletopQuery-v0", env_args=QUESTION, seeds=2, **scenario)
    return sweep_many([Request(cell, folder, "question.yaml", assignments)], pool)[0]


def test_agent_args_are_swept_stored_and_reported(desk, pool, tmp_path):
    results = swept(pool, tmp_path, "agent_args.repeats=1,5", agent="voting")
    with (tmp_path / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    # Every look agrees, so a vote of five ends after three.
    columns = ("agent_args.repeats", "success", "looks", "mean_iou", "error")
    assert [[row[key] for key in columns] for row in rows[1:3]] == [
        ["1", "1", "1", "", ""],
        ["5", "1", "3", "", ""],
    ]
    page = write_report([results], tmp_path).read_text(encoding="utf-8")
    for text in ("Cost runs from", "is there a circle?", "data:image/jpeg", "--set agent_args.repeats=5"):
        assert text in page


def test_an_argument_that_a_users_agent_lacks_stops_the_sweep_before_it_starts(desk, pool, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "table_agents.py", desk.folder)
    with pytest.raises(InputError, match="unexpected keyword argument 'luks'"):
        swept(pool, tmp_path / "out", "agent_args={looks: 1},{luks: 1}", agent="table_agents:Script")
    assert not (tmp_path / "out").exists()


def test_the_gate_fails_a_rise_in_cost(desk, tmp_path):
    source = (Path(__file__).parents[1] / "table_agents.py").read_text()
    Path("gated.py").write_text(source.replace("looks=0", "looks=1"))
    scenario = {"env": "TabletopQuery-v0", "env_args": QUESTION, "agent": "gated:Script", "seeds": 8}
    Path("gated.yaml").write_text(repr({**scenario, "agent_args": {"answer": "yes"}}))
    assert not regress("gated.yaml", baseline=tmp_path / "b.json", update=True, jobs=1)[0].failures
    Path("gated.py").write_text(source.replace("looks=0", "looks=1").replace("apply(0, 0)", "apply(0, 2)"))
    (failure,) = regress("gated.yaml", baseline=tmp_path / "b.json", jobs=1)[0].failures
    assert failure.text.startswith("cost is")
