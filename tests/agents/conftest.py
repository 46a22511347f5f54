import gymnasium as gym
import pytest

from chromagym.agents.static import StaticAgent


@pytest.fixture(scope="session")
def lesson():
    """An agent that has learned every colour among standing robots, and the env's `info` when it had."""
    with gym.make("chromagym:AiboColorLearning-v0", layout=3, robots=2, frame_skip=2, truth=True) as env:
        agent = StaticAgent(env.unwrapped.briefing)
        observation, info = env.reset(seed=1)
        while agent.is_learning and info["time_s"] < 120:
            observation, *_, info = env.step(agent.act(observation))
        return agent, info, env.unwrapped.briefing


@pytest.fixture
def calibrated(lesson):
    """Makes an env, and an agent for it that knows the colours."""
    envs = []

    def make(task="FindBall", **keywords):
        envs.append(
            gym.make(f"chromagym:Aibo{task}-v0", **{"locomotion": "glide", "truth": True, **keywords})
        )
        agent = StaticAgent(envs[-1].unwrapped.briefing)
        agent.set_knowledge(lesson[0].get_knowledge())
        return envs[-1], agent

    yield make
    for env in envs:
        env.close()
