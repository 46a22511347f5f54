"""Each task's rules, played by scripts that are shown the truth."""

import math

import numpy as np
import pytest

from chromagym import InputError
from chromagym.world import field, robot
from chromagym.world.scene import Pose, wrap

SMALL = {"camera": {"width": 16, "height": 16}, "clutter": 0, "locomotion": "glide", "truth": True}


def play(env, policy, seed):
    observation, info = env.reset(seed=seed)
    total, is_over = 0.0, False
    while not is_over:
        observation, reward, terminated, truncated, info = env.step(policy(observation, info.get("truth")))
        total, is_over = total + reward, terminated or truncated
    return info, total


def head_for(pose, x, y, theta=None):
    range_m, bearing = Pose(*pose).relative(x, y)
    turn = wrap(theta - pose[2]) if theta is not None and range_m < 0.3 else bearing
    speeds = 2 * range_m * math.cos(bearing), 2 * range_m * math.sin(bearing), 2 * turn
    return np.array([*robot.body_action(*speeds), 0, 0, 0])


def to_the_ball(_, truth):
    return head_for(truth["pose"], *truth["ball"])


def test_the_ball_is_drawn_by_the_rules(make):
    env = make(**SMALL, robots=8)
    truths = [env.reset(seed=seed)[1]["truth"] for seed in range(200)]
    ranges, bearings = np.transpose([Pose(*truth["pose"]).relative(*truth["ball"]) for truth in truths])
    assert 1 <= ranges.min() < 1.1 < 2.4 < ranges.max() <= 2.5
    assert np.histogram(bearings, 4, (-math.pi, math.pi))[0].min() > 30
    assert all((np.abs(truth["ball"]) <= field.LINES_HALF_M).all() for truth in truths)
    assert all(np.hypot(*truth["pose"][:2]) < 0.4 for truth in truths)


@pytest.mark.parametrize("locomotion", ["walk", "glide"])
def test_walking_up_to_the_ball_succeeds(make, locomotion):
    info, total = play(make(**SMALL | {"locomotion": locomotion}), to_the_ball, 3)
    range_m, bearing = Pose(*info["truth"]["pose"]).relative(*info["truth"]["ball"])
    assert info["is_success"]
    assert 0.27 < range_m <= 0.3
    assert abs(bearing) < math.radians(30)
    assert total > 10


@pytest.mark.parametrize(("degrees", "succeeds"), [(27, True), (33, False), (180, False)])
def test_the_ball_must_be_faced(make, degrees, succeeds):
    env = make(**SMALL, start=(0, 0, math.radians(degrees)), ball=(0.29, 0))
    env.reset(seed=0)
    assert env.step(np.zeros(6))[2] is succeeds


def test_with_rounds_the_ball_comes_back(make):
    info, total = play(make(**SMALL, rounds=3, time_limit_s=60), to_the_ball, 0)
    assert (info["reached"], info["is_success"]) == (3, True)
    assert total > 30


def test_a_blind_policy_seldom_finds_the_ball(make):
    env, rng = make(**SMALL, frame_skip=30), np.random.default_rng(0)

    def wander(observation, _):
        x, y, _ = observation["odometry"]
        if abs(x) > 2.3 or abs(y) > 1.5:
            return head_for(observation["odometry"], 0, 0) * (1, 0, 0.4, 0, 0, 0)
        return np.array([1, 0, rng.uniform(-0.3, 0.3), 0, 0, 0])

    assert 0 < np.mean([play(env, wander, seed)[0]["is_success"] for seed in range(100)]) < 0.2


def test_looking_steadily_at_every_colour_succeeds(make):
    env = make("AiboColorLearning-v0", locomotion="glide", truth=True, start=(0, 0, 0), camera={"width": 52})
    stops = [(0.1, 0, 0), (0.5, 0.8, 0.9), (1.0, 1.3, 1.05), (-1.0, 1.3, 2.1)]
    clock = iter(range(10**6))
    tour = lambda _, truth: (  # noqa: E731
        head_for(truth["pose"], *stops[frame // 400]) * (frame % 400 < 330)
        if (frame := next(clock)) < 1600
        else np.zeros(6)
    )
    info, total = play(env, tour, 0)
    assert info["is_success"]
    assert info["learned"] == ("green", "white", "orange", "yellow", "blue", "pink")
    assert total == pytest.approx(6 - 0.01 * info["time_s"])


def test_pixels_do_not_count_while_the_camera_turns(make):
    env = make("AiboColorLearning-v0", locomotion="glide", time_limit_s=3)
    info, _ = play(env, lambda *_: np.array([0, 0, 1, 0, 1, 0]), 0)
    assert info["learned"] == ()


def test_the_briefed_ball_cannot_be_moved_by_an_option(make):
    env = make("AiboColorLearning-v0", ball=(1, 1), truth=True)
    assert tuple(env.reset()[1]["truth"]["ball"]) == env.unwrapped.briefing.ball == (1, 1)
    with pytest.raises(InputError, match="briefing"):
        env.reset(options={"ball": (0, 1)})


def test_poses_are_reached_with_the_truth_and_missed_by_odometry(make):
    env = make("AiboGoToPose-v0", **SMALL, frame_skip=5)
    informed, _ = play(env, lambda observation, truth: head_for(truth["pose"], *observation["goal"]), 0)
    assert (informed["is_success"], informed["time_s"], len(informed["goal_errors"])) == (True, 200, 10)
    assert np.max(informed["goal_errors"]) < 0.1
    reckoned = [
        play(env, lambda seen, _: head_for(seen["odometry"], *seen["goal"]), seed)[0] for seed in range(6)
    ]
    assert np.mean([np.hypot(*info["goal_errors"][-1][:2]) for info in reckoned]) >= 0.5


def test_a_goal_changes_only_when_its_time_is_up(make):
    env = make("AiboGoToPose-v0", **SMALL, frame_skip=30, goals=2)
    observation, info = env.reset(seed=0)
    goals, rewards = [], []
    for _ in range(40):
        goals.append(tuple(observation["goal"]))
        observation, reward, terminated, _, info = env.step(np.zeros(6))
        rewards.append(reward)
    assert goals == [goals[0]] * 20 + [goals[20]] * 20 != [goals[0]] * 40
    assert np.flatnonzero(rewards).tolist() == [19, 39]
    assert terminated
    assert info["goal_errors"][1][0] == pytest.approx(abs(goals[20][0] - info["truth"]["pose"][0]), abs=1e-5)


@pytest.mark.parametrize("locomotion", ["walk", "glide", "joints"])
def test_until_the_kick_off_only_the_head_moves(make, locomotion):
    env = make(**SMALL | {"locomotion": locomotion}, wait_s=1, time_limit_s=1, frame_skip=30)
    first, _ = env.reset(seed=0)
    (waited, *_), (moved, _, _, truncated, info) = (env.step(env.action_space.high / 2) for _ in range(2))
    np.testing.assert_allclose(waited["joints"][3:], first["joints"][3:], atol=0.02)
    assert waited["joints"][1] == pytest.approx(robot.JOINT_LIMITS[1, 1] / 2, abs=0.02)
    assert np.abs(moved["joints"] - waited["joints"]).max() > 0.1
    assert (truncated, info["time_s"]) == (True, 2)


def test_the_first_goals_time_counts_from_the_kick_off(make):
    env = make("AiboGoToPose-v0", **SMALL, frame_skip=30, goals=2, wait_s=25)
    env.reset(seed=0)
    steps = [env.step(np.zeros(6)) for _ in range(65)]
    assert [info["time_s"] for _, reward, _, _, info in steps if reward] == [45, 65]
    assert [terminated for _, _, terminated, _, _ in steps] == [False] * 64 + [True]


def test_the_ball_is_never_drawn_under_a_given_start(make):
    env = make("AiboGoToPose-v0", **SMALL, goals=1, start=(2.45, 1.62, 0))
    balls = [env.reset(seed=seed)[1]["truth"]["ball"] for seed in range(100)]
    assert min(math.dist(ball, (2.45, 1.62)) for ball in balls) > 0.3


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("AiboFindBall-v0", {"rounds": 2, "wait_s": 0.1, "time_limit_s": 25.1}),
        ("AiboFindBall-v0", {"start": (0, 0, 0), "ball": (0.5, 0.2), "time_limit_s": 5.1}),
        ("AiboGoToPose-v0", {"start": (0, 0, 0), "ball": (0.5, 0), "goals": 1}),
    ],
)
def test_skipped_frames_happen_and_are_scored_as_single_ones_are(make, name, keywords):
    each, skipping = (make(name, **SMALL, **keywords, frame_skip=skip) for skip in (1, 7))
    info, has_ended = each.reset(seed=3)[1], False
    skipping.reset(seed=3)
    while not has_ended:
        bearing = Pose(*info["truth"]["pose"]).relative(*info["truth"]["ball"])[1]
        action, total = np.array([1, 0, bearing, 0, 0.3, 0]), 0.0
        for _ in range(7):
            observation, reward, *ends, info = each.step(action)
            total += reward
            if has_ended := any(ends):
                break
        given, reward, *given_ends, given_info = skipping.step(action)
        np.testing.assert_equal((given, given_ends, given_info["truth"]), (observation, ends, info["truth"]))
        assert reward == pytest.approx(total, abs=1e-9)
