"""Scenarios, calibration, scoring and `run` on the tabletop."""

import functools
import math
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import gymnasium as gym
import numpy as np
import pytest

from chromagym import InputError, make_agent
from chromagym.agents.tabletop.survey import shipped_survey
from chromagym.scenarios import calibrations
from chromagym.scenarios.beliefs import belief_in
from chromagym.scenarios.calibrations import calibration_key
from chromagym.scenarios.running import transcript
from chromagym.scenarios.running.run import run
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.outcome import score_episode
from chromagym.scenarios.sweeping.plan import make_plan
from chromagym.vision.operators import Operator
from chromagym.world.things import CONTENTS, Kind

pytestmark = pytest.mark.usefixtures("toy_agents")
TABLE, FIELD = "TabletopQuery-v0", "AiboFindBall-v0"
ONE = {"objects": ["blue circle"], "difficulty": "easy", "query": "where are the blue circles?"}
MARKUP = "</title><img src=x onerror=crash()> {{ 1 }}"


def scripted(env_args=ONE, **agent_args):
    return Scenario(env=TABLE, env_args=env_args, agent="table_agents:Script", agent_args=agent_args)


@pytest.fixture
def surveys(tmp_path, monkeypatch):
    """The arguments of each training phase, which is cut short."""
    calls, measure = [], functools.partial(calibrations.measure, scenes=3)
    monkeypatch.setenv("CHROMAGYM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(calibrations, "measure", lambda *given, tick: calls.append(given) or measure(*given))
    return calls


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("table_agents.py"), tmp_path / "own_table.py")
    os.utime(tmp_path / "own_table.py", (0, 0))  # Written before this process began.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("own_table", None)


def test_the_default_agent_suits_the_env():
    assert [Scenario(env=env).agent for env in (FIELD, f"chromagym:{TABLE}")] == ["adaptive", "hippo-plus"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"env": TABLE, "agent": "static"}, "'static' is a soccer agent, and this is a tabletop env.*naive"),
        ({"env": FIELD, "sweep": {"agent": ["static", "naive"]}}, "'naive' is a tabletop agent"),
        ({"env": TABLE, "agent": "voting", "agent_args": {"repeat": 3}}, "did you mean 'repeats'"),
        ({"env": TABLE, "agent": "voting", "sweep": {"agent_args.repeats": [3, 0]}}, "repeats.*not 0"),
        ({"env": TABLE, "agent_args": {"alpha": 3}}, "'alpha' is a keyword of the env"),
        ({"env": FIELD, "agent": "static", "agent_args": {"repeats": 3}}, "'static' takes none"),
    ],
)
def test_a_misfit_is_refused_on_loading(given, cause):
    with pytest.raises(ValueError, match=cause):
        Scenario(**given)


def test_make_agent_passes_its_arguments_and_refuses_a_misfit():
    with gym.make(TABLE) as env:
        assert make_agent("voting", env, repeats=7).options.repeats == 7
        assert make_agent("table_agents:Script", env, confidence=0.25).percept.confidence == 0.25
        for name, arguments, cause in (
            ("paper", {}, "is a soccer agent"),
            ("table_agents:Script", {"luks": 1}, "unexpected keyword argument 'luks'"),
            ("toy_agents:nothing", {}, "returned None, not an object with `reset` and `act`$"),
        ):
            with pytest.raises(InputError, match=cause):
                make_agent(name, env, **arguments)


def test_arguments_the_files_they_name_and_operators_are_in_a_cells_key(project):
    def key(*assignments):
        return make_plan(scripted(), "", assignments).cells[0].key

    assert key("agent_args={looks: 1, marks: []}") == key("agent_args={marks: [], looks: 1}") != key()
    assert key("agent_args.looks=1") != key("agent_args.looks=2")
    for assignment, file in (
        ("agent_args.answer_file=answer.txt", "answer.txt"),
        ("env_args.operators=[color, 'own_table:SIZE']", "own_table.py"),
    ):
        Path(file).touch()
        before = key(assignment)
        assert key(assignment) == before
        with Path(file).open("a") as edited:
            edited.write("# edited")
        assert key(assignment) != before


def test_the_shipped_survey_serves_until_lights_are_given(surveys):
    with gym.make(TABLE, difficulty="easy") as env, gym.make(TABLE) as harder:
        assert make_agent("naive", env).survey is shipped_survey()
        np.testing.assert_equal(
            make_agent("table_agents:Student", env).knowledge, shipped_survey().as_knowledge()
        )
        make_agent("table_agents:Script", env, [{"lux": 500}])
        assert not surveys
        first, again = (make_agent(name, env, [{"lux": 500}]).survey for name in ("naive", "voting"))
        np.testing.assert_equal(first.as_knowledge(), again.as_knowledge())
        assert set(first.scenes) == {0, 1, 2}
        make_agent("naive", env, [{"lux": 501}])
        make_agent("naive", harder, [{"lux": 500}])
    assert [lights for _, lights in surveys] == [[{"lux": 500}], [{"lux": 501}], [{"lux": 500}]]


def test_a_users_operator_is_measured_and_never_stale(surveys, project):
    def measured(operator):
        before = len(surveys)
        with gym.make(TABLE, operators=["color", operator]) as env:
            assert set(make_agent("naive", env).survey.outcomes) == {"color", "size"}
        return len(surveys) - before

    assert [measured("own_table:SIZE"), measured("own_table:SIZE")] == [1, 0]
    assert measured(sys.modules["own_table"].SIZE) == 0
    unnamed = Operator("size", ("small", "large"), lambda image, mask: "small")
    assert [measured(unnamed), measured(unnamed)] == [1, 1]
    Path("own_table.py").write_text(Path("own_table.py").read_text().replace("5000", "50"))
    assert measured("own_table:SIZE") == 1


def test_built_in_agents_share_a_survey_whatever_the_question():
    cell = Scenario(env=TABLE, agent="naive", calibrate=[{"lux": 500}])
    other = cell.cell({"agent": "voting", "env_args": {"query": "is there a mug?", "alpha": 2}}, "")
    assert calibration_key(cell) == calibration_key(other) is not None
    assert calibration_key(cell.cell({"env_args.camera.gain": 2}, "")) != calibration_key(cell)
    assert calibration_key(cell.cell({"calibrate": []}, "")) is None


def test_the_metrics_are_those_of_a_plain_loop():
    cell = scripted(looks=3, marks=[0, 0], confidence=0.75)  # The second mark is refused.
    with cell.make_env() as env:
        env.reset(seed=1)
        rewards = [env.step(env.unwrapped.briefing.apply(0, 0))[1] for _ in range(3)]
    outcome = score_episode(cell, 1, None)
    defined = {name: value for name, value in outcome.metrics.items() if not math.isnan(value)}
    expected = {"success": 1, "time_s": 1.2, "looks": 3, "confidence": 0.75}
    assert defined == pytest.approx({**expected, "cost": -sum(rewards), "return": 999 + sum(rewards)})
    assert [time_s for time_s, _ in outcome.frames] == [0, 1.2]


@pytest.mark.parametrize(
    ("changes", "agent_args", "given", "true", "success"),
    [
        ({}, {"marks": [0]}, "R1", "R1", 1),
        ({}, {}, "none", "R1", 0),
        ({"lux": 0}, {}, "none", "a blue circle in no region", 0),
        ({"query": "how many mugs?"}, {"marks": [0]}, "1 (R1)", "0", 0),
        ({"query": "what colour is the circle?"}, {"answer": "red"}, "red", "blue", 0),
        ({"time_limit_s": 0.4}, {"looks": 5, "confidence": 1}, "none within 2 steps", "R1", 0),
    ],
)
def test_the_answer_is_told_beside_the_truth(changes, agent_args, given, true, success):
    outcome = score_episode(scripted(ONE | changes, **agent_args), 1, None)
    assert [event[1:] for event in outcome.events[-2:]] == [("answer", given), ("truth", true)]
    assert outcome.metrics["success"] == success
    assert math.isnan(outcome.metrics["confidence"])


def test_a_confidence_that_is_no_probability_is_refused():
    with pytest.raises(InputError, match=r"percept\.confidence must be a probability"):
        score_episode(scripted(confidence=90), 1, None)


@pytest.mark.parametrize(
    ("chances", "words", "chance"),
    [
        ({("blue", "circle"): 0.6, ("red", "circle"): 0.4}, "blue circle", 0.6),
        ({("blue", "circle"): 0.45, ("red", "circle"): 0.45, ("red", "square"): 0.1}, "circle", 0.9),
        ({("red", "circle"): 0.4, ("red", "square"): 0.4, ("blue", "triangle"): 0.2}, "red object", 0.8),
        ({("red", "circle"): 0.5, ("blue", "square"): 0.5}, "", math.nan),
    ],
)
def test_only_what_is_likelier_than_not_is_said(chances, words, chance):
    posterior = [{Kind(*key): value for key, value in chances.items()}.get(kind, 0) for kind in CONTENTS]
    belief = belief_in(SimpleNamespace(beliefs={2: 0.3}, contents={2: posterior}), 2)
    assert belief == pytest.approx((0.3, words, chance), nan_ok=True)


def test_the_page_and_the_video_show_each_step(tmp_path, browser):
    env_args = ONE | {"objects": ["blue circle", "red square"], "query": 'Where are the "blue" circles?'}
    scenario = Scenario(name=MARKUP, env=TABLE, env_args=env_args, agent="naive")
    show = run(scenario, 1, tmp_path / "a", "", linked=[tmp_path / "b #<i>"])
    assert show.recording.metrics == pytest.approx(score_episode(scenario, 1, None).metrics, nan_ok=True)
    browser.open(tmp_path / "a/report.html")

    def texts(selector):
        return browser.evaluate(f"[...document.querySelectorAll({selector!r})].map(node => node.textContent)")

    steps = texts("#steps h3")
    assert len(steps) == cv2.VideoCapture(str(tmp_path / "a/episode.webm")).get(cv2.CAP_PROP_FRAME_COUNT) == 9
    assert steps[0] == "0. find the regions: 2 found"
    assert {"blue", "circle", "red", "square"} <= {step.rpartition(" ")[2] for step in steps}
    question, answer, truth = texts("#answer dd")
    assert (question, answer) == (env_args["query"], truth)
    assert texts("#answer tr.marked td:last-child") == ["blue circle"]
    assert texts("h1") == [MARKUP]
    assert browser.evaluate("document.links[0].href") == (tmp_path / "b #<i>/report.html").as_uri()
    assert not browser.seen("Runtime.exceptionThrown")


def test_a_long_episode_keeps_its_first_steps_and_its_last(tmp_path, monkeypatch):
    monkeypatch.setattr(transcript, "MAX_MOMENTS", 3)
    show = run(scripted(ONE | {"camera": {"width": 200, "height": 300}}, looks=6), 1, tmp_path, "")
    assert [moment.number for moment in show.recording.moments] == [0, 1, 7]
    assert "color 6 times" in show.summary[2]
    assert "5 steps before this one are left out" in (tmp_path / "report.html").read_text(encoding="utf-8")
