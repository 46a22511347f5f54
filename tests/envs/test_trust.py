"""Faults that users of similar simulators have reported."""

import copy
import functools
import gc
import os
import pickle
import subprocess
import sys
import zlib

import gymnasium as gym
import numpy as np
import psutil
import pytest

from chromagym import COLORS
from chromagym.sim import physics
from chromagym.sim.camera import Camera

ACTIONS = np.random.default_rng(0).uniform(-1, 1, (200, 6)) * 0.5 + (0.5, 0, 0, 0, 0, 0)
VIEW = {"start": (1.2, 0.2, 0.0), "ball": (1.8, 0.1), "camera": {"noise": 0}, "truth": True}


def fingerprint(env, count=10, first=0):
    steps = [env.step(action) for action in ACTIONS[first : first + count]]
    return [(zlib.crc32(b"".join(part.tobytes() for part in step[0].values())), step[1]) for step in steps]


def test_pixels_cost_one_frame_a_step_and_no_call_to_pybullets_renderer(make, monkeypatch):
    captures, capture = [], Camera.capture
    monkeypatch.setattr(Camera, "capture", lambda *given: captures.append(1) or capture(*given))
    monkeypatch.delattr(physics.pybullet, "getCameraImage")
    env = make(frame_skip=4)
    env.reset(seed=0)
    fingerprint(env, 5)
    assert len(captures) == 6


@pytest.mark.parametrize("renderer", ["raycast", "pybullet"])
def test_every_light_setting_changes_the_pixels_and_not_the_labels(make, renderer):
    env = make(**VIEW, renderer=renderer)
    lights = [
        {},
        {"lux": 900},
        {"kelvin": 3400},
        {"spectrum": "FL11"},
        {"spectrum": "LED-B3"},
        {"ambient": 0.6},
        {"flicker": 1},
        {"flicker": 1, "mains_hz": 64},
        {"sun": {"lux": 2000, "center": (2, 0)}},
        {"keyframes": [{"at": 0, "lamps": {"north-east": {"level": 0}}}]},
        {"keyframes": [{"at": 0, "lamps": {"north-east": {"kelvin": 6500}}}]},
        {"lamps": {"only": {"position": (1, 0, 2)}}},
    ]
    resets = [env.reset(seed=0, options={"lighting": light}) for light in lights]
    for index, (observation, info) in enumerate(resets):
        np.testing.assert_array_equal(info["truth"]["labels"], resets[0][1]["truth"]["labels"])
        assert all((observation["image"] != other["image"]).mean() > 0.1 for other, _ in resets[:index])
    assert {COLORS[label] for label in np.unique(info["truth"]["labels"])} >= {"green", "orange", "yellow"}


def test_no_light_is_dark(make):
    assert make(lux=0, **VIEW).reset()[0]["image"].max() == 0
    assert make(lux=0).reset()[0]["image"].mean() < 2


def test_the_balls_shadow_falls_away_from_the_lamp(make):
    env, darkest_columns = make(**VIEW | {"ball": (1.8, 0.2)}), []
    for y in (2, -1.6):
        light = {"lamps": {"only": {"position": (1.8, y, 2)}}, "ambient": 0.05}
        observation, info = env.reset(seed=0, options={"lighting": light})
        green = np.where(info["truth"]["labels"] == COLORS.index("green"), observation["image"][..., 1], 255)
        darkest_columns.append(np.nonzero(green[75:, 50:158] < 0.5 * np.median(green[75:]))[1].mean() + 50)
    assert darkest_columns[0] > 110 > 97 > darkest_columns[1]


def test_light_follows_simulated_time_and_returns_on_reset(make):
    env = make(**VIEW, frame_skip=15, lighting=[{"at": 1, "lux": 250}, {"at": 1.5, "over": 1, "lux": 650}])
    first, _ = env.reset(seed=0)
    steps = [env.step(np.zeros(6)) for _ in range(5)]
    assert [step[4]["truth"]["lux"] for step in steps] == pytest.approx([1000, 250, 250, 450, 650])
    assert steps[1][0]["image"].mean() == pytest.approx(first["image"].mean() / 2, rel=0.05)
    env.reset(options={"lux": 10})
    np.testing.assert_equal(env.reset(seed=0)[0], first)


@pytest.mark.parametrize("locomotion", ["walk", "glide"])
def test_one_seed_reproduces_five_episodes(make, locomotion):
    env = make(locomotion=locomotion, lighting="random")
    runs = [
        [(env.reset(seed=seed), fingerprint(env))[1] for seed in (7, None, None, None, None)]
        for _ in range(2)
    ]
    assert runs[0] == runs[1]
    assert len({tuple(episode) for episode in runs[0]}) == 5


def test_the_light_leaves_the_rest_of_an_episode_alone(make):
    truths = []
    for env in (make(truth=True), make(truth=True, lighting="random", camera={"noise": 3})):
        env.reset(seed=5)
        truths.append([env.step(action)[4]["truth"]["labels"] for action in ACTIONS[:5]])
    np.testing.assert_equal(*truths)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("context", ["fork", "spawn", "forkserver"])
def test_other_processes_give_the_same_frames(make, context):
    env = make()
    expected = env.reset(seed=3)[0], env.step(ACTIONS[0])[0]
    maker = functools.partial(gym.make, "chromagym:AiboFindBall-v0")
    vector = gym.vector.AsyncVectorEnv([maker], context=context)
    given = vector.reset(seed=3)[0], vector.step(ACTIONS[:1])[0]
    vector.close()
    np.testing.assert_equal(
        [{key: batch[0] for key, batch in each.items()} for each in given], list(expected)
    )


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "keywords",
    [
        {"name": "AiboFindBall-v0", "start": (0, 0, 0), "ball": (0.4, 0), "rounds": 9},
        {"name": "AiboColorLearning-v0", "start": (0.3, 0, 0), "camera": {"gain": "auto"}},
        {"name": "AiboGoToPose-v0", "start": (0, 0, 0), "ball": (0.3, 0), "locomotion": "glide"},
    ],
)
def test_a_copy_continues_like_the_original_and_apart_from_it(make, duplicate, keywords):
    env = make(**keywords, lighting="random")
    env.reset(seed=0)
    fingerprint(env, 40)
    twin = duplicate(env)
    expected = fingerprint(twin, 110, first=40), twin.reset()[0]
    del twin
    gc.collect()
    np.testing.assert_equal((fingerprint(env, 110, first=40), env.reset()[0]), expected)


def test_closing_one_env_leaves_another_untouched(make):
    alone, closed = make(), make()
    alone.reset(seed=0)
    closed.close()
    survivor = make()  # PyBullet gives it the closed env's client id.
    survivor.reset(seed=0)
    closed.close()
    assert fingerprint(survivor) == fingerprint(alone)


def growth_mb(repeat, times):
    for _ in range(times // 10):
        repeat()
    gc.collect()
    before = psutil.Process().memory_info().rss
    for _ in range(times):
        repeat()
    gc.collect()
    return (psutil.Process().memory_info().rss - before) / 1e6


def test_memory_stays_flat_over_resets(make):
    env = make(lighting="random")
    assert growth_mb(lambda: (env.reset(), env.step(ACTIONS[0])), 1000) < 5


def test_memory_stays_flat_over_make_and_close():
    def cycle():
        with gym.make("chromagym:AiboFindBall-v0") as env:
            env.reset()

    assert growth_mb(cycle, 100) < 15


def test_the_small_preset_makes_a_replay_buffer_sixteen_times_smaller(make):
    small, full = (make(**keywords).reset()[0]["image"] for keywords in ({"camera": "small"}, {}))
    assert small.shape == (40, 52, 3)
    assert small.nbytes * 16 == full.nbytes


def test_it_runs_in_silence_with_no_display_libgl_or_environment():
    program = (
        "import gymnasium as gym, psutil\n"
        "env = gym.make('chromagym:AiboFindBall-v0', render_mode='rgb_array')\n"
        "env.reset(); env.step(env.action_space.sample()); assert env.render().any(); env.close()\n"
        "assert not [each for each in psutil.Process().memory_maps() if 'libGL' in each.path]"
    )
    kept = {name: os.environ[name] for name in ("OPENBLAS_CORETYPE", "NUMBA_CACHE_DIR") if name in os.environ}
    finished = subprocess.run([sys.executable, "-c", program], env=kept, capture_output=True)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, b"", b"")
