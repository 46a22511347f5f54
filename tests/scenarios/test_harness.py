import copy
import pickle
import sys

import gymnasium as gym
import numpy as np
import pytest

from chromagym import make_agent
from chromagym.checks import InputError
from chromagym.scenarios.episode import play

pytestmark = pytest.mark.usefixtures("toy_agents")
SMALL = {"locomotion": "glide", "camera": {"width": 52, "height": 40}}


@pytest.fixture(scope="module")
def env():
    with gym.make("chromagym:AiboFindBall-v0", lux=50, time_limit_s=1, **SMALL) as env:
        yield gym.wrappers.RecordEpisodeStatistics(env)


def test_a_users_agent_gets_predict_and_keeps_its_attributes(env):
    agent = make_agent("toy_agents:Idle", env, calibrate=[{"lux": 400}])
    observation, _ = env.reset(seed=0)
    batch = {key: np.stack([value] * 3) for key, value in observation.items()}
    assert agent.predict(batch)[0].shape == (3, 6)
    assert agent.steps == 1
    for twin in (copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        twin.act(observation)
        assert (twin.steps, agent.steps) == (2, 1)


def test_calibration_takes_each_light_in_turn_with_the_envs_camera_and_repeats_exactly(env):
    lights = [{"lux": "400 lux", "kelvin": "3200K"}, {"lux": 1600, "kelvin": 3200}]
    one, other = (make_agent("toy_agents:Meter", env, calibrate=lights) for _ in range(2))
    dim, bright = one.levels
    assert bright / dim == pytest.approx(
        2, rel=0.1
    )  # The sensor's levels go as the square root of the light.
    assert one.learned_width == 52
    assert one.levels == other.levels
    assert make_agent("toy_agents:Meter", env).levels == []


def test_a_calibration_in_the_dark_says_so(env):
    with pytest.raises(InputError, match=r"calibrate\.1: .* after 360 simulated seconds under .*'lux': 0"):
        make_agent("toy_agents:Meter", env, calibrate=[{"lux": 1000}, {"lux": 0}])


@pytest.mark.parametrize(
    ("calibrate", "cause"),
    [
        ({"lux": 400}, "must be a list"),
        ([{"luks": 400}], "calibrate.0: .*did you mean 'lux'"),
        ([{"lux": -1}], "calibrate.0.lux"),
        ([{"kelvin": 3000, "spectrum": "FL11"}], "not both"),
        ([{"lux": 400}] * 33, "limit of 32"),
    ],
)
def test_a_bad_light_is_refused(env, calibrate, cause):
    with pytest.raises(InputError, match=cause):
        make_agent("toy_agents:Meter", env, calibrate=calibrate)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Statik", "did you mean 'static'"),
        (None, "Unknown agent None"),
        ("agents/mine.py:make", "write agents.mine:make"),
        ("absent.module:make", "no module 'absent.module'"),
        ("toy_agents:Idel", "did you mean 'Idle'"),
        ("toy_agents:nothing", "returned None, not an object with `reset` and `act`"),
        ("toy_agents:no_arguments", r"callable as no_arguments\(briefing\)"),
    ],
)
def test_a_bad_name_is_refused(env, name, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(name, env)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\nimport absent_library", r"'absent_library' \(.*broken.py, line 2\)"),
        ("def (", "SyntaxError.*line 1"),
    ],
)
def test_a_broken_module_in_the_current_folder_is_located(env, tmp_path, monkeypatch, source, cause):
    (tmp_path / "broken.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    with pytest.raises(InputError, match=cause):
        make_agent("broken:make", env)


def test_a_foreign_env_is_refused():
    with pytest.raises(InputError, match="Expected a chromagym env"):
        make_agent("static", gym.make("CartPole-v1"))


def test_play_gives_every_instant_of_a_plain_loop(env):
    agent = make_agent("toy_agents:Idle", env)
    steps = list(play(env, agent, 7))
    images = [env.reset(seed=7)[0]["image"]] + [
        env.step(np.zeros(6, np.float32))[0]["image"] for _ in range(30)
    ]
    assert np.array_equal([step.observation["image"] for step in steps], images)
    assert [step.is_last for step in steps] == [False] * 30 + [True]
    assert agent.seed == 7


def test_play_lets_a_learner_say_when_it_is_done():
    with gym.make("chromagym:AiboColorLearning-v0", **SMALL) as env:
        assert len(list(play(env, make_agent("toy_agents:Meter", env), 0))) == 40


def test_a_learner_outlasts_the_envs_success_but_not_its_time_limit():
    class Satisfied(gym.Wrapper):
        def step(self, action):
            observation, reward, _, _, info = self.env.step(action)
            return observation, reward, True, False, {**info, "is_success": True}

    with Satisfied(gym.make("chromagym:AiboColorLearning-v0", lux=0, time_limit_s=0.5, **SMALL)) as env:
        assert list(play(env, make_agent("toy_agents:Meter", env), 0))[-1].time_s == 0.5


def test_labels_outside_the_colours_are_refused(env):
    with pytest.raises(InputError, match=r"percept\.labels must be indices into COLORS"):
        next(play(env, make_agent("toy_agents:WrongLabels", env), 0))
