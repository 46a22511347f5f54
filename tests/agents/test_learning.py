"""What is learned, judged by the simulator's true labels and pose."""

import math

import gymnasium as gym
import numpy as np
import pytest

from chromagym import COLORS
from chromagym.agents import attempt, senses
from chromagym.agents.static import StaticAgent
from chromagym.agents.viewpoints import colors_on_show, nearest_lesson
from chromagym.scenarios.scoring.metrics import confusion
from chromagym.world.scene import Pose, wrap


def make(task="ColorLearning", **keywords):
    keywords = {"locomotion": "glide", "frame_skip": 3, "time_limit_s": 200, **keywords}
    return gym.make(f"chromagym:Aibo{task}-v0", truth=True, **keywords)


def learn(env, agent, observation, info, shift=(0, 0, 0)):
    """Learn to the end, with odometry shifted. Returns the error in place and in heading at each step."""
    errors = []
    while agent.is_learning and info["time_s"] < 150:
        x, y, theta = observation["odometry"].tolist()
        cos, sin = math.cos(shift[2]), math.sin(shift[2])
        odometry = cos * x - sin * y + shift[0], sin * x + cos * y + shift[1], theta + shift[2]
        action = agent.act({**observation, "odometry": np.array(odometry)})
        true, pose = info["truth"]["pose"], agent.percept.pose
        errors.append((math.dist(true[:2], pose[:2]), abs(wrap(true[2] - pose[2]))))
        observation, *_, info = env.step(action)
    assert not agent.is_learning
    return np.array(errors)


def assert_right(palette, absent=(), **world):
    """Each object's colour, on the field's own pixels, from a spot near each in another room."""
    counts = 0
    with make(**world) as env:
        briefing = env.unwrapped.briefing
        for color in colors_on_show(briefing):
            start = nearest_lesson(briefing, Pose(0, 0), [color], briefing.ball, ()).viewpoint
            observation, info = env.reset(seed=999, options={"start": start})
            labels = palette.color_map.segment(palette.vignette.undo(observation["image"]))
            counts += confusion(info["truth"]["labels"], labels)
    counts[0] = 0
    for label in map(COLORS.index, {"green", *colors_on_show(briefing)} - set(absent)):
        right = counts[label, label]
        assert right / (counts[label].sum() + counts[:, label].sum() - right) > 0.7, COLORS[label]
    assert "white" in palette.colors


def test_the_lines_hold_a_heading_that_odometry_loses():
    with make(frame_skip=1) as env:  # With this seed odometry veers by 0.5 rad on the way to the yellow goal.
        agent = StaticAgent(env.unwrapped.briefing)
        errors = learn(env, agent, *env.reset(seed=0))
    assert (errors.max(axis=0) < (0.15, 0.2)).all()
    assert_right(agent.palette)


def test_without_the_lines_it_still_keeps_no_carton_for_a_goal(monkeypatch):
    monkeypatch.setattr(senses, "find_marks", lambda frame: np.empty((0, 5)))
    monkeypatch.setattr(attempt, "_SLACK_RAD", 0.6)
    with make() as env:
        agent = StaticAgent(env.unwrapped.briefing)
        learn(env, agent, *env.reset(seed=0))
    assert ("color-missed", "yellow") in [event[1:] for event in agent.percept.events]
    assert_right(agent.palette)


def test_a_pose_that_starts_far_out_is_put_right():
    world = {"lux": 1600, "kelvin": 4000, "layout": 2, "robots": 4}
    with make(**world) as env:
        agent = StaticAgent(env.unwrapped.briefing)
        errors = learn(env, agent, *env.reset(seed=2), shift=(0.4, -0.3, 0.4))
    assert errors[0, 1] > 0.35
    assert (errors[-1] < 0.1).all()
    assert_right(agent.palette, **world)


@pytest.mark.parametrize(("task", "keywords"), [("FindBall", {"rounds": 50}), ("GoToPose", {})])
def test_it_relearns_in_mid_episode_after_going_blind(lesson, task, keywords):
    dusk = {"lux": 400, "kelvin": 2300}
    with make(task, lighting=[{"at": 0, "lux": 1000, "kelvin": 3200}, {"at": 2, **dusk}], **keywords) as env:
        agent = StaticAgent(env.unwrapped.briefing)
        agent.set_knowledge(lesson[0].get_knowledge())
        observation, info = env.reset(seed=0)
        while info["time_s"] < 15:
            observation, *_, info = env.step(agent.act(observation))
        agent.start_learning()
        assert (learn(env, agent, observation, info)[-1] < 0.1).all()
    assert_right(agent.palette, absent=() if task == "FindBall" else ("orange",), **dusk)
