"""What holds for every env: Gymnasium's contract, keywords, truth and rendering."""

import contextlib
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import chromagym
from chromagym import COLORS, InputError

STILL = np.zeros(6, np.float32)
SOCCER = [name for name in chromagym.ENVS if name.startswith("Aibo")]


@pytest.mark.parametrize("locomotion", ["walk", "glide", "joints"])
@pytest.mark.parametrize("name", SOCCER)
def test_gymnasiums_checker_passes_in_silence(make, capfd, monkeypatch, name, locomotion):
    monkeypatch.delenv("DISPLAY", raising=False)
    check_env(make(name, locomotion=locomotion, truth=locomotion == "glide").unwrapped)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", SOCCER)
def test_the_reward_is_the_sum_of_its_terms_and_time_runs_out(make, name):
    env = make(name, time_limit_s=0.5, frame_skip=4)
    env.reset(seed=0)
    steps = [env.step(np.full(6, 0.5)) for _ in range(4)]
    assert all(reward == sum(info["reward_terms"].values()) for _, reward, *_, info in steps)
    assert [step[2:4] for step in steps] == [(False, False)] * 3 + [(False, True)]
    assert (steps[-1][4]["time_s"], steps[-1][4]["is_success"]) == (0.5, False)
    assert "truth" not in steps[-1][4]


def test_frame_skip_gives_the_frames_and_rewards_of_repeating_the_action(make):
    single, skipping, action = make(), make(frame_skip=3), np.array([1, 0, 0.3, 0, 0.5, 0])
    single.reset(seed=4)
    skipping.reset(seed=4)
    steps, (observation, reward, *_) = [single.step(action) for _ in range(3)], skipping.step(action)
    np.testing.assert_equal(observation, steps[-1][0])
    assert reward == pytest.approx(sum(step[1] for step in steps))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"kelvins": 3000}, "did you mean 'kelvin'"),
        ({"lux": -1}, "lux"),
        ({"lux": float("nan")}, "lux"),
        ({"kelvin": 3000, "spectrum": "FL11"}, "spectrum"),
        ({"lighting": "dusc"}, "did you mean 'dusk'"),
        ({"lighting": [{"at": 1, "lx": 3}]}, "did you mean 'lux'"),
        ({"camera": {"shuter": 0.01}}, "camera.*did you mean 'shutter'"),
        ({"locomotion": "glid"}, "locomotion.*did you mean 'glide'"),
        ({"renderer": "opengl"}, "renderer"),
        ({"layout": {"yellow-goal": (0, 0)}}, "not on the boundary"),
        ({"layout": {"yelow-goal": (2.7, 1)}}, "did you mean 'yellow-goal'"),
        ({"layout": {"yellow-goal": (1.35, 1.8)}}, "overlap"),
        ({"layout": -1}, "layout"),
        ({"robots": 10**9}, "robots"),
        ({"robots": [("green", 0, 0, 0)]}, "robots"),
        ({"frame_skip": 0}, "frame_skip"),
        ({"time_limit_s": 0}, "time_limit_s"),
        ({"start": (9, 0, 0)}, "start"),
    ],
)
def test_a_bad_keyword_is_named(make, keywords, message):
    with pytest.raises(InputError, match=message):
        make(**keywords)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"luks": 3}, "did you mean 'lux'"),
        ({"kelvin": "warm"}, "kelvin"),
        ({"ball": (1.35, 1.95)}, "ball.*inside pink-yellow"),
        ({"start": (0, 0, 0), "ball": (0.05, 0)}, "under the robot"),
    ],
)
def test_a_bad_option_is_named(make, options, message):
    with pytest.raises(InputError, match=message):
        make().reset(options=options)


@pytest.mark.parametrize(
    "action", [np.full(6, np.nan), [0] * 5 + [np.inf], np.zeros(5), np.zeros((1, 6)), "go", None]
)
def test_a_bad_action_is_refused_and_changes_nothing(make, action):
    env, twin = make(), make()
    for each in (env, twin):
        each.reset(seed=1)
        each.step(STILL)
    with pytest.raises(InputError, match="action"):
        env.step(action)
    np.testing.assert_equal(env.step(STILL), twin.step(STILL))


def test_actions_beyond_the_box_are_clipped(make):
    env = make()
    outcomes = [(env.reset(seed=1), env.step(np.full(6, size))) for size in (1, 7)]
    np.testing.assert_equal(*outcomes)


def test_a_light_option_replaces_its_keyword_and_keeps_the_other(make):
    env = make(lux=400, kelvin=2300, truth=True)
    for options, light in [
        ({"lux": 800}, (800, 2300)),
        ({"lighting": "dusk"}, (1000, 3200)),
        ({}, (400, 2300)),
    ]:
        truth = env.reset(options=options)[1]["truth"]
        assert (truth["lux"], truth["kelvin"]) == pytest.approx(light)


def test_truth_agrees_with_geometry(make):
    env = make(truth=True, start=(0.5, 0.3, 0.0), ball=(1.3, 0.3))
    observation, info = env.reset(seed=0)
    truth = info["truth"]
    np.testing.assert_allclose([truth["pose"], observation["odometry"]], [(0.5, 0.3, 0)] * 2, atol=1e-6)
    np.testing.assert_allclose(truth["ball"], (1.3, 0.3))
    ball = truth["labels"] == COLORS.index("orange")
    assert np.nonzero(ball)[1].mean() == pytest.approx(103.5, abs=0.5)
    assert ball.sum() == pytest.approx(
        np.pi * (192 * 0.042 / (truth["depth"][ball].min() + 0.042)) ** 2, rel=0.05
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_ray_caster_agrees_with_pybullet(make, seed):
    envs = [
        make(renderer=renderer, truth=True, robots=8, layout=seed) for renderer in ("raycast", "pybullet")
    ]
    rng = np.random.default_rng(seed)
    for env in envs:
        env.reset(seed=seed, options={"start": [(0, 0, 0), (-0.5, 0.6, 2.8), (0.5, -0.3, -1)][seed]})
    for action in rng.uniform(-1, 1, (3, 6)) * (1, 1, 1, 0.2, 1, 0.3):
        (ours, *_, our_info), (theirs, *_, their_info) = (env.step(action) for env in envs)
        assert (our_info["truth"]["labels"] == their_info["truth"]["labels"]).mean() >= 0.98
        assert np.median(np.abs(our_info["truth"]["depth"] / their_info["truth"]["depth"] - 1)) < 0.002
        assert np.abs(ours["image"].astype(int) - theirs["image"]).mean() < 1


def test_rendering_shows_both_views_and_disturbs_nothing(make):
    watched, unwatched = make(render_mode="rgb_array"), make()
    observation, _ = watched.reset(seed=2)
    unwatched.reset(seed=2)
    picture = watched.render()
    assert picture.shape == (320, 832, 3)
    np.testing.assert_array_equal(picture[::2, 416::2], observation["image"])
    np.testing.assert_array_equal(picture[:, :416], unwatched.unwrapped.overview())
    np.testing.assert_equal(watched.step(STILL), unwatched.step(STILL))


def test_the_window_needs_a_display(make, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = make(render_mode="human")
    env.reset()
    with pytest.raises(InputError, match="display"):
        env.step(STILL)


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_the_window_leaves_the_episode_as_it_is(make):
    program = (
        "import gymnasium as gym\n"
        "with gym.make('chromagym:AiboFindBall-v0', render_mode='human') as env:\n"
        "    env.reset(seed=0)\n"
        "    print([env.step(env.action_space.high)[0]['image'].sum() for _ in range(3)][-1])"
    )
    shown = subprocess.run(["xvfb-run", "-a", sys.executable, "-c", program], capture_output=True, check=True)
    env = make()
    env.reset(seed=0)
    assert int(shown.stdout.split()[-1]) == [env.step(np.ones(6))[0]["image"].sum() for _ in range(3)][-1]


def test_a_closed_env_says_so(make):
    env = make()
    env.reset()
    env.close()
    with pytest.raises(InputError, match="closed"):
        env.step(STILL)


def test_an_overview_of_an_impossible_size_is_refused(make):
    env = make()
    env.reset()
    with pytest.raises(InputError, match=r"overview: width: .* 16"):
        env.unwrapped.overview(5, 5)


@pytest.mark.parametrize(
    ("other", "overlaps"),
    [
        ((1, 0, 0), True),
        ((1.25, 0, 0), True),
        ((1, 0.22, 0), False),
        ((1, 0.22, 1.5), True),
        ((1.3, 0, 3.14), False),
    ],
)
def test_robots_may_stand_close_but_not_overlap(make, other, overlaps):
    with pytest.raises(InputError, match="robots: 0 and 1 overlap") if overlaps else contextlib.nullcontext():
        make(robots=[("red", 1, 0, 0), ("navy", *other)])


@pytest.mark.parametrize("name", chromagym.ENVS)
def test_every_env_needs_a_reset_first_and_says_when_it_is_closed(make, name):
    env = make(name).unwrapped
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.close()
    with pytest.raises(InputError, match="closed"):
        env.reset()
