"""The envs as stable-baselines3 and Gymnasium's vector envs and wrappers use them. Warnings are errors."""

import contextlib
import functools

import gymnasium as gym
import numpy as np
import pytest

from chromagym import ENVS, InputError, make_agent

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common import env_checker, env_util, evaluation, preprocessing, vec_env  # noqa: E402

SOCCER = [name for name in ENVS if name.startswith("Aibo")]
FIND_BALL = "chromagym:AiboFindBall-v0"
SMALL = {"camera": "small", "locomotion": "glide"}
TINY_PPO = {"n_steps": 4, "batch_size": 4, "n_epochs": 1, "seed": 0, "device": "cpu"}
FORKS = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(autouse=True)
def one_thread_and_no_log_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    sb3.common.utils.th.set_num_threads(1)


def assert_it_updates(model, steps=4):
    before = model.policy.parameters_to_vector()
    after = model.learn(steps).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).any()


@pytest.mark.parametrize("name", ENVS)
def test_the_default_env_passes_the_checker_and_takes_a_ppo_update(make, name):
    env_checker.check_env(make(name))
    assert_it_updates(sb3.PPO("MultiInputPolicy", make(name), **TINY_PPO))


@pytest.mark.parametrize("name", SOCCER)
def test_sac_takes_an_update_on_small_images(make, name):
    settings = {"buffer_size": 1000, "learning_starts": 2, "batch_size": 2, "seed": 0, "device": "cpu"}
    assert_it_updates(sb3.SAC("MultiInputPolicy", make(name, camera="small"), **settings))


@pytest.mark.parametrize("name", SOCCER)
def test_blobs_suit_both_policies(make, name):
    blobs = functools.partial(make, name, **SMALL, observation="blobs", randomize="all")
    env_checker.check_env(blobs())
    assert_it_updates(sb3.PPO("MultiInputPolicy", blobs(), **TINY_PPO))
    assert_it_updates(sb3.PPO("MlpPolicy", gym.wrappers.FlattenObservation(blobs()), **TINY_PPO))


def test_the_documented_wrappers_train(make):
    wrappers = gym.wrappers
    kept = wrappers.FilterObservation(make(**SMALL, observation="blobs"), ["blobs", "joints"])
    stacked = wrappers.FlattenObservation(wrappers.FrameStackObservation(kept, 4))
    assert stacked.observation_space.shape == (4 * (36 + 15),)
    assert_it_updates(sb3.PPO("MlpPolicy", stacked, **TINY_PPO))
    env = make(**SMALL)
    image = wrappers.TransformObservation(env, lambda seen: seen["image"], env.observation_space["image"])
    assert_it_updates(sb3.PPO("CnnPolicy", image, **TINY_PPO))
    frames = vec_env.VecFrameStack(env_util.make_vec_env(FIND_BALL, 2, env_kwargs=SMALL), 4)
    model = sb3.PPO("MultiInputPolicy", frames, **TINY_PPO)
    assert model.observation_space["image"].shape == (12, 40, 52)
    assert_it_updates(model)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *[(name, SMALL | {"frame_skip": 8}) for name in SOCCER],
        ("AiboFindBall-v0", SMALL | {"frame_skip": 8, "observation": "blobs"}),
        ("TabletopQuery-v0", {"camera": {"width": 160}}),
    ],
)
def test_the_network_gets_inputs_of_about_unit_size(make, name, keywords):
    env = make(name, **keywords)
    env.reset(seed=0)
    env.action_space.seed(0)
    seen = [env.step(env.action_space.sample())[0] for _ in range(100)]
    for key, space in env.observation_space.items():
        assert preprocessing.is_image_space(space) == (key == "image")
        if key != "image":
            assert max(np.abs(each[key]).max() for each in seen) < 5, key


@FORKS
@pytest.mark.parametrize("method", [None, "fork", "forkserver", "spawn"])
def test_make_vec_env_gives_the_frames_of_a_lone_env(make, method):
    keywords = SMALL | {"lighting": "train", "randomize": "all"}
    workers = {"vec_env_cls": vec_env.SubprocVecEnv, "vec_env_kwargs": {"start_method": method}}
    count = 2 if method in (None, "fork") else 1  # A fresh process takes seconds to import torch.
    envs = env_util.make_vec_env(FIND_BALL, count, seed=3, env_kwargs=keywords, **workers if method else {})
    with contextlib.closing(envs):
        envs.reset()
        images = envs.step(np.ones((count, 6), np.float32))[0]["image"]
        assert make_agent("static", envs).briefing.camera.width == 52
    env = make(**keywords)
    for seed, image in enumerate(images, 3):
        env.reset(seed=seed)
        np.testing.assert_array_equal(image, env.step(np.ones(6))[0]["image"])


@FORKS
@pytest.mark.parametrize("kind", [vec_env.DummyVecEnv, vec_env.SubprocVecEnv])
@pytest.mark.parametrize(
    ("name", "keywords", "agent", "least"),
    [
        ("AiboGoToPose-v0", SMALL | {"goals": 1, "frame_skip": 6, "start": (0, 0, 0)}, "odometry", 0.5),
        (
            "TabletopQuery-v0",
            {"difficulty": "easy", "objects": 1, "query": "is there a red object"},
            "naive",
            0,
        ),
    ],
)
def test_evaluate_policy_runs_our_agents(make, kind, name, keywords, agent, least):
    fork = {"start_method": "fork"} if kind is vec_env.SubprocVecEnv else {}
    envs = env_util.make_vec_env(f"chromagym:{name}", 2, 0, 0, None, None, keywords, kind, fork)
    with contextlib.closing(envs):
        rewards, _ = evaluation.evaluate_policy(make_agent(agent, envs), envs, 4, return_episode_rewards=True)
    env = make(name, **keywords)
    env.reset(seed=0)
    alone, _ = evaluation.evaluate_policy(make_agent(agent, env), env, 1, warn=False)
    assert len(rewards) == 4
    assert min(*rewards, alone) > least


@FORKS
def test_a_foreign_vec_env_is_refused_and_survives():
    envs = vec_env.SubprocVecEnv([functools.partial(gym.make, "CartPole-v1")], "fork")
    with contextlib.closing(envs):
        with pytest.raises(InputError, match="Expected a chromagym env"):
            make_agent("static", envs)
        assert envs.reset().shape == (1, 4)
