import copy
import shutil
import zipfile
from pathlib import Path

import cv2
import gymnasium as gym
import numpy as np
import pytest

from chromagym import InputError, make_agent
from chromagym.agents.learned.names import SHIPPED
from chromagym.scenarios.episode import play
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.sweeping.plan import make_plan

sb3 = pytest.importorskip("stable_baselines3")
SMALL = {"camera": "small", "locomotion": "glide", "frame_skip": 8}


@pytest.fixture
def env():
    with gym.make("chromagym:AiboFindBall-v0", **SMALL) as made:
        yield made


@pytest.mark.parametrize("name", ["model.zip", "model", "", "weights.npz"])
def test_each_form_of_the_name_gives_the_models_own_action(trained, env, name):
    observation, _ = env.reset(seed=0)
    body, _ = sb3.PPO.load(trained / "model.zip").predict({"image": observation["image"]}, deterministic=True)
    assert make_agent(f"sb3:{trained / name}", env).act(observation).tolist() == [*body.tolist(), 0, 0, 0]


@pytest.mark.parametrize(
    ("algorithm", "policy", "wrap", "keywords"),
    [
        ("PPO", "MultiInputPolicy", lambda env: env, {"use_sde": True}),
        ("A2C", "MlpPolicy", gym.wrappers.FlattenObservation, {}),
        ("SAC", "MultiInputPolicy", lambda env: env, {"buffer_size": 10}),
        (
            "TD3",
            "CnnPolicy",
            lambda env: gym.wrappers.TransformObservation(
                env, lambda seen: seen["image"], env.observation_space["image"]
            ),
            {"buffer_size": 10},
        ),
    ],
)
def test_a_users_own_model_acts_as_it_would_itself(env, tmp_path, algorithm, policy, wrap, keywords):
    model = getattr(sb3, algorithm)(policy, wrap(env), seed=0, **keywords)
    model.save(tmp_path / "mine.zip")
    expected, _ = model.predict(wrap(env).reset(seed=0)[0], deterministic=True)
    assert np.array_equal(make_agent(f"sb3:{tmp_path}/mine.zip", env).act(env.reset(seed=0)[0]), expected)


def test_on_the_full_camera_it_shrinks_the_frame_and_holds_each_action(trained):
    model = sb3.PPO.load(trained / "model.zip")
    with gym.make("chromagym:AiboFindBall-v0", locomotion="glide", time_limit_s=0.6) as env:
        steps = list(play(env, make_agent(f"sb3:{trained}", env), 0))
    for index, step in enumerate(steps[1:]):
        image = cv2.resize(steps[index // 8 * 8].observation["image"], (52, 40), interpolation=cv2.INTER_AREA)
        assert np.array_equal(step.action[:3], model.predict({"image": image}, deterministic=True)[0])


def test_sampled_actions_follow_the_seed(trained, env):
    agent = make_agent(f"sb3:{trained}", env, deterministic=False)
    observation, _ = env.reset(seed=0)
    actions = []
    for player, seed in ((agent, 1), (copy.deepcopy(agent), 1), (agent, 2)):
        player.reset(seed)
        actions.append(player.act(observation).tolist())
    assert actions[0] == actions[1] != actions[2]


def test_a_sweep_tells_a_model_that_was_trained_further(trained, tiny, tmp_path):
    keys = set()
    for checkpoint in ("000000032.zip", "000000064.zip"):
        shutil.copy(trained / "checkpoints" / checkpoint, tmp_path / "model.zip")
        keys.add(make_plan(load_scenario(tiny), "tiny", [f"agent=sb3:{tmp_path}"]).cells[0].key)
    assert len(keys) == 2


def test_what_does_not_fit_is_named(trained, env, tmp_path):
    with pytest.raises(InputError, match="no model at"):
        make_agent(f"sb3:{tmp_path}", env)
    with pytest.raises(InputError, match="did you mean 'deterministic'"):
        make_agent(f"sb3:{trained}", env, determinstic=False)
    for name in ("model.zip", "weights.npz"):
        (tmp_path / name).write_bytes((trained / name).read_bytes()[:-100])
        with pytest.raises(InputError, match="is damaged"):
            make_agent(f"sb3:{tmp_path / name}", env)
    with (
        gym.make("chromagym:TabletopQuery-v0") as table,
        pytest.raises(InputError, match="trained on 'image'"),
    ):
        make_agent(f"sb3:{trained}", table)


def test_weights_of_format_1_give_the_same_actions_as_their_model(env):
    observation, _ = env.reset(seed=0)
    samples = (Path(__file__).with_name(name) for name in ("model-format-1.zip", "weights-format-1.npz"))
    first, second = (make_agent(f"sb3:{path}", env).act(observation) for path in samples)
    assert first.any()
    assert np.array_equal(first, second)


@pytest.mark.parametrize("locomotion", ["glide", "walk"])
def test_the_shipped_policy_finds_the_ball_under_unseen_lights(locomotion):
    with gym.make(
        "chromagym:AiboFindBall-v0", **SMALL | {"locomotion": locomotion}, lighting="unseen-in-range"
    ) as env:
        agent = make_agent("sb3:find-ball", env)
        assert sum(list(play(env, agent, seed))[-1].info["is_success"] for seed in range(20)) >= 15


def test_the_shipped_policy_is_small_and_holds_only_arrays():
    assert SHIPPED["find-ball"].stat().st_size < 3e6
    with zipfile.ZipFile(SHIPPED["find-ball"]) as archive, np.load(SHIPPED["find-ball"]) as arrays:
        assert {arrays[name].dtype.kind for name in archive.namelist()} == {"f", "i", "U"}
