# ruff: noqa: NPY002
import importlib
import math
import pickle
import random

import cv2
import numpy as np
import pytest

from chromagym import COLORS, InputError
from chromagym.envs.soccer import SoccerEnv
from chromagym.scenarios.calibrations import calibrated
from chromagym.scenarios.running.recording import record
from chromagym.scenarios.running.run import run
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring import outcome as scoring
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.scoring.outcome import score_episode

pytestmark = pytest.mark.usefixtures("toy_agents")
SMALL = {"locomotion": "glide", "camera": {"width": 52, "height": 40}}
STEP = [{"at": 1, "lux": 400}]


def cell(agent, env="AiboFindBall-v0", calibrate=(), **env_args):
    return Scenario(
        env=env, env_args={**SMALL, "time_limit_s": 4, **env_args}, agent=agent, calibrate=calibrate
    )


@pytest.fixture
def play_script(monkeypatch):
    """The metrics of `Scripted`, to which the env leaks its truth."""
    scripted, info = importlib.import_module("scripted"), SoccerEnv._info

    def leak(env):
        scripted.TRUTH.update(info(env))
        return info(env)

    def play(script, **keywords):
        monkeypatch.setattr(scripted, "SCRIPT", script)
        return score_episode(cell("scripted:Scripted", **keywords), 0, None).metrics

    monkeypatch.setattr(SoccerEnv, "_info", leak)
    return play


def test_known_errors_are_measured(play_script):
    metrics = play_script({}, start=(0.7, 0, 0), ball=(0.7, 1))
    known = {"success": 0, "time_s": 4, "return": -0.4, "pixel_accuracy": 1, "mean_iou": 1, "false_alarms": 0}
    known |= {"range_error_m": 0.2, "relative_range_error": (0.1 / 1 + 0.3 / 2) / 2, "bearing_error_rad": 0.2}
    known |= {"pose_error_m": 0.5, "heading_error_rad": 0.2}
    assert list(metrics) == list(METRICS)
    assert {name: value for name, value in metrics.items() if not math.isnan(value)} == pytest.approx(
        known, abs=1e-3
    )


def test_goal_errors_are_the_distance_left():
    scenario, goals = cell("toy_agents:Idle", "AiboGoToPose-v0", goals=2, time_limit_s=40, frame_skip=300), []
    scenario = scenario.cell({"env_args.start": [0, 0, 0]}, "")
    metrics = score_episode(
        scenario, 0, None, watch=lambda _, step: goals.append(step.observation["goal"])
    ).metrics
    measured = [metrics[f"goal_{name}"] for name in ("x_error_m", "y_error_m", "heading_error_rad")]
    assert measured == pytest.approx(np.abs([goals[0], goals[-1]]).mean(axis=0), abs=0.01)
    assert math.isnan(metrics["mean_iou"])
    assert math.isnan(metrics["false_alarms"])


def test_success_ends_the_clock():
    metrics = score_episode(cell("toy_agents:Idle", start=(0, 0, 0), ball=(0.28, 0)), 0, None).metrics
    assert (metrics["success"], metrics["time_s"]) == (1, 1 / 30)


@pytest.mark.parametrize(
    "change",
    [
        {"lux": 400},
        {"kelvin": 2300},
        {"spectrum": "FL11"},
        {"flicker": 0.5},
        {"sun": {"lux": 2000}},
        {"lamps": {"north-east": {"level": 0}, "south-west": {"level": 2}}},
    ],
)
def test_every_kind_of_change_is_timed(play_script, change):
    events = [(15, "light-new"), (33, "color-updated"), (45, "light-changed"), (60, "light-switched")]
    metrics = play_script({"events": events, "blind": [(30, 51)]}, lighting=[{"at": 1, **change}])
    names = "detection_delay_s", "changes_reported", "false_alarms", "recovery_s"
    assert [metrics[name] for name in names] == pytest.approx([0.5, 1, 1, 0.7])


def test_a_missed_change_counts_all_the_time_it_had(play_script):
    lighting = [*STEP, {"at": 2, "lux": 900}]
    metrics = play_script({"events": [(66, "light-changed")]}, lighting=lighting)
    assert (metrics["detection_delay_s"], metrics["changes_reported"]) == pytest.approx(((1 + 0.2) / 2, 0.5))
    assert play_script({}, lighting=STEP)["detection_delay_s"] == 3


def test_a_keyframe_that_changes_nothing_explains_nothing(play_script):
    metrics = play_script({"events": [(45, "light-changed")]}, lighting=[{"at": 1, "over": 1, "lux": 1000}])
    assert metrics["false_alarms"] == 1
    assert math.isnan(metrics["detection_delay_s"])


def test_one_change_does_not_excuse_reports_for_ever(play_script):
    events = [(frame, "light-changed") for frame in (30, 90, 210, 240)] + [(240, "light-new")]
    assert play_script({"events": events}, lighting=STEP, time_limit_s=9, frame_skip=10)["false_alarms"] == 2


@pytest.mark.parametrize(("lux", "alarms"), [(1000, 2), (400, 1)])
def test_beginning_under_another_light_explains_an_early_report(play_script, lux, alarms):
    script = {"events": [(30, "light-switched"), (180, "light-switched")]}
    metrics = play_script(script, calibrate=[{"lux": lux}], time_limit_s=7, frame_skip=10)
    assert metrics["false_alarms"] == alarms


@pytest.mark.parametrize(
    ("blind", "lighting", "expected_s"),
    [
        ([], STEP, 0),
        ([(30, 999)], STEP, 3),
        ([(30, 40), (45, 75)], STEP, 1.5),
        ([(30, 40), (90, 999)], STEP, 3),
        ([(60, 75)], [{"at": 0.5, "over": 3, "kelvin": 2300}, {"at": 2, "lux": 400}], 0.5),
        ([(30, 40)], [{"at": 1, "over": 2, "lux": 0}], math.nan),
        ([(30, 40)], [{"at": 3.8, "over": 9, "lux": 0}], math.nan),
    ],
)
def test_recovery_must_last(play_script, blind, lighting, expected_s):
    metrics = play_script({"blind": blind, "turn": 0.5}, lighting=lighting)
    assert metrics["recovery_s"] == pytest.approx(expected_s, nan_ok=True)


@pytest.mark.parametrize(
    ("agent", "locomotion"),
    [("scripted:build", "walk"), ("scripted:Sloppy", "glide"), ("scripted:noise", "walk")],
)
def test_an_episode_repeats_whatever_ran_before(agent, locomotion):
    scenario = cell(agent, locomotion=locomotion, time_limit_s=1, ball=(0.4, 0), lighting="random")
    scoring._close_idle_envs()
    first, other = (score_episode(scenario, seed, None) for seed in (1, 2))
    random.seed(5), np.random.seed(5)
    again = score_episode(scenario, 1, None)
    assert repr(pickle.loads(pickle.dumps(again))) == repr(first) != repr(other)
    assert (random.random(), np.random.rand()) == (random.Random(5).random(), np.random.RandomState(5).rand())


def test_only_a_few_envs_are_kept():
    for lux in range(100, 106):
        score_episode(cell("toy_agents:Idle", lux=lux, time_limit_s=0.1), 0, None)
    assert len(scoring._idle_envs) == scoring.MAX_IDLE_ENVS


def test_the_outcome_has_a_timeline_and_frames():
    ticks = []
    outcome = score_episode(cell("scripted:threshold", lighting=STEP), 0, None, lambda: ticks.append(1))
    assert len(ticks) == 121
    assert {len(values) for values in outcome.timeline.values()} == {60}
    assert outcome.timeline["lux"] == [1000 if time_s < 1 else 400 for time_s in outcome.timeline["time_s"]]
    assert [time_s for time_s, _ in outcome.frames] == pytest.approx([0, 4 / 3, 8 / 3, 4], abs=0.3)
    assert cv2.imdecode(np.frombuffer(outcome.frames[0][1], np.uint8), 1).shape == (160, 416, 3)


def test_a_run_and_a_sweep_agree():
    scenario = cell("toy_agents:Meter", calibrate=[{"lux": 1000}], lighting=STEP, time_limit_s=1.5)
    row = score_episode(scenario, 3, calibrated(scenario)).metrics
    assert 0 < row["pixel_accuracy"] < 1
    assert repr(record(scenario, 3).metrics) == repr(row)


def views(agent, **keywords):
    seen = []
    score_episode(
        cell(agent, **keywords), 4, None, watch=lambda _, step: seen.append(step.info["truth"]["labels"])
    )
    return np.array(seen)


@pytest.mark.parametrize("locomotion", ["glide", "walk"])
def test_the_fixed_walk_is_the_same_under_any_light_and_shows_every_colour(locomotion):
    world = {"locomotion": locomotion, "robots": 2, "time_limit_s": 20, "frame_skip": 6}
    bright = views("scripted:threshold", **world)
    assert np.array_equal(bright, views("scripted:noise", lighting="random", **world))
    assert len(bright) == 101
    assert set(np.unique(bright)) == set(range(len(COLORS)))


@pytest.mark.parametrize("name", ["threshold", "partial", "noise", "vandal", "counting"])
@pytest.mark.parametrize("env", ["AiboFindBall-v0", "AiboGoToPose-v0"])
def test_a_function_is_scored_on_its_labels_alone(name, env):
    scenario = cell(f"scripted:{name}", env, calibrate=[{"lux": 400}], time_limit_s=0.3)
    metrics = score_episode(scenario, 0, calibrated(scenario)).metrics
    assert [key for key, value in metrics.items() if not math.isnan(value)] == ["pixel_accuracy", "mean_iou"]


def test_a_functions_page_claims_no_outcome(tmp_path):
    run(cell("scripted:threshold", time_limit_s=0.2), 0, tmp_path, "")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "fixed walk" in page
    assert "No success" not in page


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("broken_factory", KeyError, "find-ball!"),
        ("broken_function", IndexError, "index 7"),
        ("floats", InputError, r"integers of shape \(40, 52\), not float64"),
        ("colored", InputError, r"not uint8 of \(40, 52, 3\)"),
        ("masks", InputError, "indices into COLORS, 0 to 8, not .* 255"),
        ("forgetful", InputError, "returns for an image must be integers .* not None"),
    ],
)
def test_a_faulty_callable_gets_its_own_error(name, error, cause):
    with pytest.raises(error, match=cause):
        score_episode(cell(f"scripted:{name}"), 0, None)
