import dataclasses
import functools
import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

import chromagym
from chromagym import COLORS, InputError
from chromagym.agents.base import Detection, Event, Percept
from chromagym.cli.main import app
from chromagym.scenarios.episode import play
from chromagym.scenarios.paper import reproduce as reproducing
from chromagym.scenarios.paper import soccer
from chromagym.scenarios.paper.experiments import EXPERIMENTS, requests
from chromagym.scenarios.paper.trials import PLAY_S, Trials
from chromagym.scenarios.running.events import adaptations
from chromagym.scenarios.scoring.color_exam import has_right_colors, passes
from chromagym.scenarios.scoring.faced_object import FacedObject
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.sweeping.plan import with_assignments
from chromagym.scenarios.sweeping.results import Detail, Episode, Results
from chromagym.world.scene import Pose

LIGHT = {"lux": 1000, "kelvin": 3200}
SOCCER_PART = [each for each in EXPERIMENTS if each.arena.name == "soccer"]


@functools.cache
def planned(most_seeds=None):
    return [
        (each.source, with_assignments(each.scenario, each.assignments)[0])
        for each in requests(SOCCER_PART, Path(), most_seeds)
    ]


@dataclasses.dataclass(frozen=True)
class Invented(Results):
    """A sweep whose metrics come from `score(source, agent, seed)`."""

    score: object = None

    def episodes(self):
        for cell in self.scenario.grid():
            agent = cell.get("agent", self.scenario.agent)
            for seed in self.scenario.seed_list:
                metrics = dict.fromkeys(METRICS, math.nan) | self.score(self.source, agent, seed)
                yield Episode(cell, agent, seed, metrics)

    def detail(self, episode):
        return Detail({}, [], [])


def invented(score):
    return Trials.of(Invented(scenario, "", Path(), source, (), 0, score) for source, scenario in planned())


def test_the_trials_are_as_many_as_the_papers_and_on_distinct_seeds():
    trials = invented(lambda *_: {})
    sizes = {"learning": 105, "ranges": 48, "new-light": 20, "long-walk": 3}
    assert {name: len(trials.pick(f"paper-{name}")) for name in sizes} == sizes
    for name in ("poses", "ball-constant", "ball-slow", "ball-sudden", "ball-both"):
        assert [trial.episode.seed for trial in trials.pick(f"paper-{name}")] == list(range(10_000, 10_015))
    assert [each.seed_list for _, each in planned(1)] == [each.seed_list[:1] for _, each in planned()]


def test_jumps_end_at_known_lights_and_drifts_at_unknown_ones():
    homes = set()
    for source, scenario in planned():
        if source not in ("paper-learning", "paper-new-light"):
            known = [(light.lux, light.kelvin) for light in scenario.calibrate]
            homes.add(known[0])
            for keyframe in scenario.env_args["lighting"]:
                assert ((keyframe["lux"], keyframe["kelvin"]) in known) == ("over" not in keyframe)
    assert len(homes) == 3


def test_with_nothing_measured_only_the_expected_failures_are_met():
    trials = invented(lambda *_: {})
    met = [line.title for each in SOCCER_PART for line in each.lines(trials) if line.is_met]
    assert met == ["Slow, major: reached", "Sudden, minor: reached"]


def test_times_run_from_the_kick_off_and_a_quick_fall_counts_as_the_limit():
    def score(source, agent, seed):
        if source == "paper-ball-slow":
            return {"success": float(seed != 10_000), "time_s": 25.0}
        return {"success": 1.0, "time_s": seed % 5 + (9.0 if source == "paper-ball-sudden" else 5.0)}

    trials = invented(score)
    assert trials.pick("paper-ball-slow").mean(PLAY_S).mean == pytest.approx((14 * 5 + 30) / 15)
    lines = {line.title: (line.ours, line.is_met) for line in soccer.find_and_walk(trials)}
    assert lines["Slow, paper: reached"] == ("14 of 15 (70% to 99%)", False)
    assert lines["Cost of a sudden change, paper"] == ("+4.0 s (4.0 to 4.0)", False)
    assert lines["Constant, static: time"] == ("7.0 s (6.2 to 7.8)", True)


def test_a_swapped_missing_or_spreading_color_fails():
    right, colors = np.diag([5000, 5000, 400, 100, 100, 100, 100, 0, 0]), list(COLORS[1:7])
    spreading = right.copy()
    spreading[1, 3] = 150
    assert passes(right, colors)
    assert not passes(right[:, [0, 1, 2, 4, 3, 5, 6, 7, 8]], colors)
    assert not passes(right, [*colors, "red"])
    assert not passes(spreading, colors)


@pytest.mark.parametrize(("ending", "is_right"), [(LIGHT, True), ({"lux": 400, "kelvin": 2300}, False)])
def test_colors_are_tested_under_the_last_light(ending, is_right):
    lighting = [{"at": 0, **LIGHT}, {"at": 0.2, **ending}]
    with gym.make("chromagym:AiboFindBall-v0", lighting=lighting, time_limit_s=0.5) as env:
        agent = chromagym.make_agent("static", env, calibrate=[LIGHT])
        *_, last = play(env, agent, 0)
        assert has_right_colors(env, agent, last) == is_right
        agent.start_learning()
        assert not has_right_colors(env, agent, last)


def test_the_faced_ball_is_in_view_when_its_pixels_clear_the_edges():
    settings = {"start": (-0.5, 0.9, 0), "ball": (0.3, 0.9), "wait_s": 9, "clutter": 0, "truth": True}
    with gym.make("chromagym:AiboGoToPose-v0", **settings) as env:
        faced, agent = FacedObject(env.unwrapped.briefing), chromagym.make_agent("static", env, [LIGHT])
        clear = touching = 0
        for _, step in zip(range(160), play(env, agent, 0), strict=False):
            columns = np.flatnonzero((step.info["truth"]["labels"] == COLORS.index("orange")).any(axis=0))
            range_m, bearing_rad = Pose(*step.info["truth"]["pose"]).relative(*step.info["truth"]["ball"])
            seen = [
                Detection("ball", range_m + 0.08, bearing_rad - 0.1, ()),
                Detection("blue-goal", 9, 0, ()),
            ]
            faced.add(step, Percept(None, seen if step.time_s > 1.3 else (), None, ()))
            clear += bool(columns.size) and columns[0] > 6 and columns[-1] < 201
            touching += bool(columns.size) and columns[0] > 0 and columns[-1] < 207
    assert 20 < clear <= len(faced.reported) <= touching < 100
    assert 0.5 < np.mean(faced.reported) < 0.9
    assert np.mean(faced.errors, axis=0) == pytest.approx((0.08, 0.1, 0.1), abs=2e-3)


def test_odometry_believes_that_it_arrives():
    with gym.make("chromagym:AiboGoToPose-v0", goals=1, locomotion="glide", camera="small") as env:
        *_, last = play(env, chromagym.make_agent("odometry", env), 0)
    assert last.observation["odometry"] == pytest.approx(last.observation["goal"], abs=0.02)
    with gym.make("chromagym:AiboFindBall-v0") as env, pytest.raises(InputError, match="AiboGoToPose"):
        chromagym.make_agent("odometry", env)


def test_adaptations_are_told_in_words():
    events = [Event(2.0, "light-switched", "light 1"), Event(2.1, "ball-found")]
    events += [
        Event(4.0 + index, "color-updated", color) for index, color in enumerate(["green", "pink"] * 2)
    ]
    assert adaptations(events) == [
        "It switched to a known light at 2.0 s; "
        "it followed a drift in green and pink between 4.0 s and 7.0 s."
    ]
    assert adaptations(events[1:2]) == []


def test_the_command_writes_the_page_and_the_table_from_real_episodes(tmp_path, monkeypatch):
    def lines(trials):
        yield soccer.measured("Time", "6 <s>", trials.mean(PLAY_S), soccer.SECONDS, most=1)

    brief = dataclasses.replace(EXPERIMENTS[6], scenarios=("paper-ball-both",), lines=lines, illuminations=())
    monkeypatch.setattr(
        reproducing, "reproduce", functools.partial(reproducing.reproduce, experiments=[brief])
    )
    result = CliRunner().invoke(app, ["paper", "--out", str(tmp_path), "--seeds", "1", "--jobs", "1"])
    assert result.exit_code == 0, result.output
    assert "0 of 1 targets met, over 1 episodes" in result.output
    assert "| 1 | at most 1 s | **missed** |" in (tmp_path / "results.md").read_text(encoding="utf-8")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "6 &lt;s&gt;" in page
    assert "Switched to a known light" in page


def test_a_users_file_is_not_replaced(tmp_path):
    (tmp_path / "results.md").write_text("mine")
    result = CliRunner().invoke(app, ["paper", "--out", str(tmp_path)])
    assert (result.exit_code, [path.name for path in tmp_path.iterdir()]) == (2, ["results.md"])
