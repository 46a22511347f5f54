import numpy as np
import pytest
from gymnasium import spaces

from chromagym.agents.base import Policy


class Adder(Policy):
    def __init__(self):
        super().__init__(spaces.Dict({"value": spaces.Box(0, 99, (1,))}))
        self.reset()

    def reset(self, seed=None):
        self.total = 0

    def act(self, observation):
        self.total = self.total + observation["value"]
        return self.total


def test_each_env_of_a_batch_has_its_own_memory_until_its_episode_starts():
    agent, batch = Adder(), {"value": np.array([[1], [10], [20]])}
    assert agent.predict(batch)[0].tolist() == [[1], [10], [20]]
    assert agent.predict(batch, None, np.array([False, True, False]))[0].tolist() == [[2], [10], [40]]
    assert agent.predict(batch, None, np.array([True, False, False]))[0].tolist() == [[1], [20], [60]]


def test_one_observation_gets_one_action_and_new_envs_start_afresh():
    agent = Adder()
    assert agent.predict({"value": np.array([5])})[0].tolist() == [5]
    assert agent.predict({"value": np.array([[1], [1]])})[0].tolist() == [[6], [1]]


def test_stable_baselines_evaluates_the_static_agent(calibrated):
    evaluation = pytest.importorskip("stable_baselines3.common.evaluation")
    from stable_baselines3.common.vec_env import DummyVecEnv

    (one, agent), (other, _) = calibrated(frame_skip=3), calibrated(frame_skip=3)
    envs = DummyVecEnv([lambda: one, lambda: other])
    envs.seed(0)
    rewards, _ = evaluation.evaluate_policy(agent, envs, 4, return_episode_rewards=True, warn=False)
    assert len(rewards) == 4
    assert min(rewards) > 9  # Only reaching the ball pays that much.
