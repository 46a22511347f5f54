import math
import pickle

import cv2
import gymnasium as gym
import numpy as np
import pytest

import chromagym
from chromagym import COLORS, InputError
from chromagym.agents.base import Learner
from chromagym.agents.static import StaticAgent
from chromagym.world.scene import wrap


def play(env, agent, seed):
    """The `info` that went with each percept, the percept and the action; then the last `info`."""
    observation, info = env.reset(seed=seed)
    agent.reset(seed)
    steps = []
    while "is_success" not in info:
        action = agent.act(observation)
        assert action in env.action_space
        steps.append((info, agent.percept, action))
        observation, *_, info = env.step(action)
    return steps, info


def test_it_learns_every_colour_unaided_and_leaves_the_ball_alone(lesson):
    agent, info, briefing = lesson
    assert isinstance(agent, Learner)
    assert not agent.is_learning
    assert info["learned"] == COLORS[1:]
    assert {event.detail for event in agent.percept.events if event.kind == "color-learned"} == set(
        COLORS[1:]
    )
    assert agent.percept.events[-1].kind == "calibrated"
    assert math.dist(info["truth"]["ball"], briefing.ball) < 0.01


def test_it_measures_the_real_cameras_vignetting(lesson):
    # rUNSWift's table for the ERS-7 keeps 0.66, 0.53 and 0.44 of Y, Cb and Cr in the corners.
    np.testing.assert_allclose(lesson[0].palette.vignette.loss, (0.34, 0.47, 0.56), atol=0.12)


def test_it_walks_to_the_ball_and_labels_pixels_rightly(calibrated):
    env, agent = calibrated(locomotion="walk")
    accuracies = []
    for seed in range(4):
        steps, info = play(env, agent, seed)
        assert info["is_success"]
        assert info["time_s"] < 12
        assert agent.percept.events[-1].kind == "ball-found"
        accuracies += [np.mean(info["truth"]["labels"] == percept.labels) for info, percept, _ in steps]
    assert np.mean(accuracies) > 0.95


@pytest.mark.parametrize(
    "keywords",
    [
        {"camera": {"color_space": "ycbcr"}},
        {"camera": {"width": 96, "height": 54}},
        {"frame_skip": 6, "rounds": 3, "robots": 4, "layout": 5, "time_limit_s": 60},
    ],
)
def test_its_knowledge_serves_other_cameras_and_fields(calibrated, keywords):
    assert play(*calibrated(**keywords), seed=2)[1]["is_success"]


def test_it_goes_blind_at_dusk_and_does_not_adapt(calibrated):
    dusk = [{"at": 0, "lux": 1000, "kelvin": 3200}, {"at": 1, "lux": 400, "kelvin": 2300}]
    env, agent = calibrated(lighting=dusk, start=(0, 0, 0), ball=(2, 0.5), frame_skip=3, time_limit_s=12)
    before = agent.palette.color_map.table.copy()
    _, info = play(env, agent, 0)
    assert not info["is_success"]
    assert [event.kind for event in agent.percept.events][:2] == ["ball-found", "ball-lost"]
    assert np.array_equal(agent.palette.color_map.table, before)


def test_it_stays_localised_where_odometry_drifts(calibrated):
    env, agent = calibrated("GoToPose", goals=2, frame_skip=3)
    steps, info = play(env, agent, 3)
    assert info["is_success"]
    poses = [(info["truth"]["pose"], percept.pose) for info, percept, _ in steps]
    assert np.mean([math.dist(true[:2], pose[:2]) for true, pose in poses]) < 0.05
    assert np.mean([abs(wrap(true[2] - pose[2])) for true, pose in poses]) < math.radians(4)


def test_knowing_its_colours_it_still_tours_them(calibrated):
    env, agent = calibrated("ColorLearning", frame_skip=3, time_limit_s=90)
    assert play(env, agent, 0)[1]["is_success"]
    assert agent.percept.events == ()


def test_uncalibrated_it_finds_a_ball_that_nobody_placed_and_forgets_it_on_reset():
    with gym.make("chromagym:AiboFindBall-v0", locomotion="glide", frame_skip=2) as env:
        agent = chromagym.make_agent("static", env)
        assert play(env, agent, 1)[1]["is_success"]
        assert "orange" in agent.palette.colors
        agent.reset(0)
        assert agent.is_learning
        assert agent.get_knowledge() == {}


def test_in_the_dark_it_learns_no_object():
    dark = {"lux": 0, "frame_skip": 6, "time_limit_s": 30, "locomotion": "glide", "camera": {"width": 52}}
    with gym.make("chromagym:AiboColorLearning-v0", **dark) as env:
        agent = StaticAgent(env.unwrapped.briefing)
        play(env, agent, 0)
    assert agent.is_learning
    assert set(agent.palette.colors) <= {"green", "white"}


def test_an_episode_repeats_exactly_whatever_came_before(calibrated):
    env, agent = calibrated(time_limit_s=2)
    first, _, again = (play(env, agent, seed)[0] for seed in (5, 6, 5))
    for (_, percept, action), (_, same_percept, same_action) in zip(first, again, strict=True):
        assert np.array_equal(action, same_action)
        assert percept[1:] == same_percept[1:]


def test_a_pickle_taken_while_learning_carries_on_alike():
    keywords = {"start": (0, 0, 0), "locomotion": "glide", "frame_skip": 4}
    with gym.make("chromagym:AiboColorLearning-v0", **keywords) as env:
        agent = StaticAgent(env.unwrapped.briefing)
        observation, _ = env.reset(seed=0)
        for step in range(100):
            if step <= 30:
                twin = pickle.loads(pickle.dumps(agent))
            action = agent.act(observation)
            assert np.array_equal(twin.act(observation), action)
            observation, *_ = env.step(action)
    assert twin.plan[0][0] in twin.palette.colors
    assert np.array_equal(twin.palette.color_map.table, agent.palette.color_map.table)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"locomotion": "joints"}, "not 'joints'"),
        ({"frame_skip": 11}, "frame_skip of 10 or less"),
        ({"camera": {"width": 32}}, "width of 52 or more"),
    ],
)
def test_an_env_that_it_cannot_work_in_is_refused(calibrated, keywords, message):
    with pytest.raises(InputError, match=message):
        calibrated(**keywords)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent, seen: agent.act((seen, {})), "not tuple"),
        (lambda agent, seen: agent.act({"image": seen["image"]}), "has no '"),
        (lambda agent, seen: agent.act({**seen, "image": seen["image"].T}), r"'image'.*\(3, 208, 160\)"),
        (lambda agent, seen: agent.act({**seen, "image": seen["image"] / 255}), "'image'.*uint8"),
        (lambda agent, seen: agent.act({**seen, "tilt": np.array([0, np.nan])}), "'tilt'.*finite"),
        (lambda agent, seen: agent.act({**seen, "tilt": ["a", "b"]}), "'tilt'.*numbers"),
        (lambda agent, seen: agent.predict(seen, episode_start=np.ones(2)), "2 entries for 1"),
        (lambda agent, seen: agent.reset(-1), "seed"),
        (lambda agent, seen: agent.set_knowledge(None), "NoneType"),
        (lambda agent, seen: agent.set_knowledge({"vignette": np.ones((2, 3))}), "'vignette'"),
        (
            lambda agent, seen: agent.set_knowledge({"9.mean": np.ones(3), "9.covariance": np.eye(3)}),
            "colour 9",
        ),
    ],
)
def test_bad_input_is_named(calibrated, call, message):
    env, agent = calibrated()
    with pytest.raises(InputError, match=message):
        call(agent, env.reset(seed=0)[0])


def test_any_picture_from_any_posture_gives_a_valid_action(calibrated):
    env, agent = calibrated()
    env.observation_space.seed(0)
    rng = np.random.default_rng(0)
    paints = np.argwhere(agent.palette.color_map.table > 2).astype(np.uint8) * 4
    for _ in range(300):
        mosaic = rng.choice(paints, rng.integers(1, 30, 2))
        image = cv2.resize(mosaic, (208, 160), interpolation=cv2.INTER_NEAREST)
        assert agent.act({**env.observation_space.sample(), "image": image}) in env.action_space
