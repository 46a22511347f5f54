import copy
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest

import chromagym
from chromagym.agents.adaptive.agent import AdaptiveAgent
from chromagym.agents.adaptive.following import AdaptiveOptions
from chromagym.agents.adaptive.reporting import Reporter
from chromagym.agents.static import StaticAgent
from chromagym.checks import InputError
from chromagym.scenarios.episode import play
from chromagym.scenarios.scoring.color_exam import has_right_colors
from chromagym.scenarios.scoring.metrics import confusion, mean_iou
from chromagym.world.materials import COLORS

DUSK = {"lux": 400, "kelvin": 2300}
GREEN = COLORS.index("green")


@pytest.fixture
def adaptive(calibrated):
    """Makes an env, an adaptive agent, and a static one that knows the same colours."""

    def make(task="FindBall", options=None, **keywords):
        env, static = calibrated(task, **{"frame_skip": 2, "time_limit_s": 12, **keywords})
        agent = AdaptiveAgent(static.briefing, **options or {})
        agent.set_knowledge(static.get_knowledge())
        return env, agent, static

    return make


def iou(steps):
    return mean_iou(sum(confusion(step.info["truth"]["labels"], step.percept.labels) for step in steps))


def reports(step):
    return [event for event in step.percept.events if event.kind.startswith("light")]


@pytest.mark.parametrize(
    "light",
    [
        DUSK,
        {"lux": 200, "kelvin": 6500},
        {"lux": 3200, "kelvin": 2000},
        {"lux": 600, "spectrum": "FL4"},
    ],
)
def test_it_reaches_the_ball_under_a_light_that_blinds_static(adaptive, light):
    env, agent, static = adaptive(lighting=[{"at": 0.5, **light}], time_limit_s=8)
    steps = list(play(env, agent, 1))
    assert steps[-1].info["is_success"]
    assert iou(steps[15:]) > 0.55 > 0.3 > iou(list(itertools.islice(play(env, static, 1), 15, 45)))
    assert 0.5 <= reports(steps[-1])[0].time_s < 1
    assert not agent.is_learning


def test_constant_light_is_never_reported(adaptive):
    env, agent, _ = adaptive(rounds=9)
    assert reports(list(play(env, agent, 2))[-1]) == []


def test_a_quarter_of_the_light_halves_the_levels(adaptive):
    env, agent, _ = adaptive(lux=250, time_limit_s=1)
    list(play(env, agent, 0))
    assert agent.gains == pytest.approx((0.5, 0.5, 0.5), abs=0.07)  # The camera's gamma is 2.


def test_a_jump_is_followed_with_only_carpet_in_view(adaptive):
    env, agent, _ = adaptive(lighting=[{"at": 0, **DUSK}, {"at": 1, "lux": 2400, "kelvin": 6500}])
    observation, info = env.reset(seed=0, options={"start": (-1, 0.8, 0)})
    for _ in range(20):
        observation, *_, info = env.step(np.array([0, 0, 0, -1, 0, -1], np.float32))
        agent.act(observation)
    assert np.mean(info["truth"]["labels"] == GREEN) > 0.99
    assert np.mean(agent.percept.labels == GREEN) > 0.9


def test_the_ball_is_reached_in_a_patch_of_sun(adaptive):
    env, agent, _ = adaptive(lighting=[{"at": 0, "sun": {"lux": 2500}}], ball=(1.5, 0.6))
    steps = list(play(env, agent, 0))
    assert steps[-1].info["is_success"]
    assert np.mean(steps[-1].percept.labels[steps[-1].info["truth"]["labels"] == GREEN] == GREEN) > 0.9


def test_a_blackout_costs_nothing_once_it_is_over(adaptive):
    env, agent, _ = adaptive(lighting=[{"at": 0.5, "lux": 0}, {"at": 2, **DUSK}])
    steps = list(play(env, agent, 3))
    assert np.mean(steps[20].percept.labels > 0) < 0.05
    assert steps[-1].info["is_success"]


@pytest.mark.parametrize("fill", [(0, 0, 0), (150, 30, 160), (200, 60, 90), (255, 255, 255)])
def test_the_map_is_not_painted_onto_a_covered_lens(adaptive, fill):
    env, agent, _ = adaptive()
    observation, _ = env.reset(seed=0)
    for _ in range(10):
        agent.act({**observation, "image": np.full_like(observation["image"], fill)})
    assert np.mean(agent.percept.labels == GREEN) < 0.05


def test_it_keeps_its_pose_while_the_light_changes(adaptive):
    env, agent, _ = adaptive("GoToPose", lighting="random", goals=1, time_limit_s=None)
    assert (np.abs(list(play(env, agent, 0))[-1].info["goal_errors"]) < (0.05, 0.05, 0.07)).all()


def test_it_learns_every_colour_while_the_light_changes():
    lighting = [
        {"at": 1.5, **DUSK},
        {"at": 12, "over": 5, "lux": 1500, "kelvin": 4000},
        {"at": 25, "lux": 500},
    ]
    with gym.make(
        "chromagym:AiboColorLearning-v0", lighting=lighting, locomotion="glide", frame_skip=2
    ) as env:
        agent = chromagym.make_agent("adaptive", env)
        *_, last = play(env, agent, 0)
        assert last.time_s < 60
        assert has_right_colors(env, agent, last)


@pytest.mark.parametrize("camera", [{"color_space": "ycbcr"}, {"width": 104}, {"width": 321, "height": 181}])
def test_other_cameras(adaptive, camera):
    env, agent, _ = adaptive(lighting="sudden", camera=camera)
    steps = list(play(env, agent, 1))
    assert steps[-1].info["is_success"]
    assert iou(steps[30:]) > 0.5


@pytest.mark.parametrize("off", AdaptiveOptions.model_fields)
def test_each_ingredient_can_be_switched_off(adaptive, off):
    env, agent, _ = adaptive(options={off: False}, time_limit_s=0.5)
    assert iou(play(env, agent, 1)) > 0.4


@pytest.mark.parametrize(
    ("options", "cause"), [({"hint": False}, "did you mean 'hints'"), ({"veto": 2}, "veto")]
)
def test_bad_options_are_named(lesson, options, cause):
    with pytest.raises(InputError, match=cause):
        AdaptiveAgent(lesson[2], **options)


def test_resets_copies_and_files_repeat_an_episode(adaptive, tmp_path):
    env, agent, _ = adaptive(lighting="sudden", time_limit_s=3)
    steps = list(play(env, agent, 4))
    agent.save(tmp_path / "colors.npz")
    loaded = AdaptiveAgent(agent.briefing)
    loaded.load(tmp_path / "colors.npz")
    players = [agent, loaded]
    for player in players:
        player.reset(4)
    for index, step in enumerate(steps):
        if index == 30:
            players += [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
        for player in players:
            player.act(step.observation)
            assert np.array_equal(player.percept.labels, step.percept.labels)
    StaticAgent(agent.briefing).load(tmp_path / "colors.npz")


def test_a_report_needs_more_than_one_odd_frame():
    reporter, dusk = Reporter(), (0.7, 0.6, 0.5)
    lights = [(1, 1, 1), dusk, (1, 1, 1), *[dusk] * 90]
    said = [reporter.watch(frame / 30, gains) for frame, gains in enumerate(lights)]
    assert [(frame, words) for frame, words in enumerate(said) if words] == [(5, "dimmer, warmer")]
