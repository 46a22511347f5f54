"""Algorithm 1 and the agents beside it, in the simulator."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import chromagym
from chromagym import InputError
from chromagym.scenarios.scoring.metrics import confusion, mean_iou, pixel_accuracy

DAY, DUSK = {"lux": 1000, "kelvin": 3200}, {"lux": 400, "kelvin": 2300}
SUDDEN = [{"at": 1, **DUSK}]
SLOW = [{"at": 0, "over": 20, **DUSK}]


def play(name, lights=(DAY, DUSK), task="FindBall", score_from_s=0, seed=3, **keywords):
    """The last `info`, the pooled confusion, the events about light, and the agent."""
    with gym.make(
        f"chromagym:Aibo{task}-v0", locomotion="glide", frame_skip=2, truth=True, **keywords
    ) as env:
        agent = chromagym.make_agent(name, env, calibrate=lights)
        observation, info = env.reset(seed=seed)
        agent.reset(seed)
        counts = 0
        while "is_success" not in info:
            action = agent.act(observation)
            if info["time_s"] >= score_from_s:
                counts += confusion(info["truth"]["labels"], agent.percept.labels)
            observation, *_, info = env.step(action)
    return info, counts, [event for event in agent.percept.events if event.kind.startswith("light")], agent


@pytest.mark.parametrize(
    ("name", "copes"), [("static", False), ("minor", False), ("major", True), ("paper", True)]
)
def test_a_sudden_change_to_a_known_light_needs_the_major_adaptation(name, copes):
    info, counts, events, _ = play(name, lighting=SUDDEN, ball=(2, 0), time_limit_s=10, score_from_s=2.5)
    # `minor` creeps back from this change, whose carpet is still partly green, and may yet reach the ball.
    assert (pixel_accuracy(counts) > 0.95) == copes
    assert info["is_success"] or not copes
    assert [(event.kind, 1 < event.time_s <= 2.5) for event in events] == [("light-switched", True)] * copes


@pytest.mark.parametrize(("name", "copes"), [("static", False), ("minor", True), ("paper", True)])
def test_a_slow_change_needs_the_minor_adaptation(name, copes):
    _, counts, events, _ = play(
        name, task="GoToPose", goals=2, time_limit_s=30, lighting=SLOW, score_from_s=20
    )
    _, steady, *_ = play(name, task="GoToPose", goals=2, time_limit_s=30, score_from_s=20)
    assert (mean_iou(counts) > mean_iou(steady) - 0.12) == copes
    assert not events


def test_after_a_drift_the_first_light_is_recognised_again():
    lighting = [{"at": 0, "over": 12, **DUSK}, {"at": 13, **DAY}]
    _, counts, events, _ = play("paper", task="GoToPose", time_limit_s=18, lighting=lighting, score_from_s=15)
    assert [event[1:] for event in events] == [("light-switched", "light 0")]
    assert pixel_accuracy(counts) > 0.95


def test_an_episode_may_begin_under_any_known_light():
    info, counts, events, agent = play("paper", **DUSK, score_from_s=0.2)
    assert (info["is_success"], events, agent.light) == (True, [], 1)
    assert pixel_accuracy(counts) > 0.95


def test_a_light_never_seen_is_learned_and_forgotten_on_reset():
    lighting = [{"at": 1, "lux": 1600, "kelvin": 4500}]
    _, counts, events, agent = play("paper", task="GoToPose", goals=5, lighting=lighting, score_from_s=85)
    assert [event.kind for event in events] == ["light-new"]
    assert (len(agent.lights), agent.is_learning, pixel_accuracy(counts) > 0.95) == (3, False, True)
    agent.reset(0)
    assert len(agent.lights) == 2


def test_learning_is_given_up_when_a_known_light_returns():
    info, _, events, _ = play("paper", lighting=[{"at": 0.5, "lux": 0}, {"at": 9, "lux": 1000}], ball=(2, 0))
    assert [event.kind for event in events] == ["light-new", "light-switched"]
    assert info["is_success"]


def test_constant_light_raises_no_alarm():
    assert play("major", rounds=99, time_limit_s=60)[2] == []


def test_gray_world_finds_the_ball_at_dusk_with_the_days_colours():
    info, *_ = play(
        "gray-world", [DAY], **DUSK, ball=(2, 0), time_limit_s=12, camera={"color_space": "ycbcr"}
    )
    assert info["is_success"]


def test_the_oracle_is_fitted_under_its_first_light():
    _, counts, *_ = play("oracle", [DUSK, DAY], **DUSK, rounds=3)
    assert pixel_accuracy(counts) > 0.95
    assert mean_iou(counts) > 0.7


@pytest.mark.parametrize("name", ["static", "paper", "gray-world"])
def test_what_was_learned_is_saved_and_loaded(name, tmp_path):
    with gym.make("chromagym:AiboFindBall-v0", locomotion="glide") as env:
        taught, blank = chromagym.make_agent(name, env, [DAY, DUSK]), chromagym.make_agent(name, env)
        observation, _ = env.reset(seed=0)
    taught.save(tmp_path / "é colours")
    blank.load(tmp_path / "é colours")
    np.testing.assert_equal(blank.get_knowledge(), taught.get_knowledge())
    np.testing.assert_equal(
        (blank.act(observation), blank.percept), (taught.act(observation), taught.percept)
    )
    assert [path.name for path in tmp_path.iterdir()] == ["é colours"]


def test_a_bad_file_is_named_and_changes_nothing(tmp_path):
    with gym.make("chromagym:AiboFindBall-v0", locomotion="glide") as env:
        agent, other = (chromagym.make_agent(name, env, [DAY, DUSK]) for name in ("paper", "static"))
    other.save(tmp_path / "other")
    (tmp_path / "cut").write_bytes((tmp_path / "other").read_bytes()[:999])
    np.savez(tmp_path / "newer.npz", chromagym_knowledge=2)
    np.savez(tmp_path / "pickled.npz", chromagym_knowledge=1, names=["a"], arr_0=np.array([{}]))
    causes = {
        "other": "another agent",
        "cut": "damaged",
        "newer.npz": "newer",
        "pickled.npz": "damaged",
        "none": "read",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            agent.load(tmp_path / name)
    agent.reset()
    assert len(agent.lights) == 2


def test_a_file_of_format_1_still_loads_and_finds_the_ball_at_dusk():
    with gym.make(
        "chromagym:AiboFindBall-v0", locomotion="glide", frame_skip=2, lighting=SUDDEN, ball=(2, 0)
    ) as env:
        agent = chromagym.make_agent("paper", env)
        agent.load(Path(__file__).with_name("knowledge-format-1.npz"))
        observation, info = env.reset(seed=0)
        while "is_success" not in info:
            observation, *_, info = env.step(agent.act(observation))
    assert (len(agent.lights), agent.light, info["is_success"]) == (2, 1, True)


@pytest.mark.parametrize("name", ["static", "paper", "gray-world"])
def test_colours_saved_before_learning_has_ended_still_serve(name):
    with gym.make("chromagym:AiboColorLearning-v0", locomotion="glide", frame_skip=3, truth=True) as env:
        learner, heir = chromagym.make_agent(name, env), chromagym.make_agent(name, env)
        observation, info = env.reset(seed=1)
        while not {"green", "white"} <= set(learner.palette.colors):
            observation, *_, info = env.step(learner.act(observation))
    assert learner.is_learning
    heir.set_knowledge(learner.get_knowledge())
    heir.act(observation)
    assert heir.palette.colors == learner.palette.colors
    green = chromagym.COLORS.index("green")
    assert np.mean(heir.percept.labels[info["truth"]["labels"] == green] == green) > 0.8
