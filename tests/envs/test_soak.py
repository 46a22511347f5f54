"""A short run of benchmarks/soak.py, and that its checks can fail."""

import math
import runpy
from pathlib import Path

import pytest

from chromagym.envs.pitch import BALL

SOAK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/soak.py"))


def test_random_actions_and_lights_lose_nothing():
    assert len(list(SOAK["soak"](steps=5000, seed=0, rounds=1))) == 1


@pytest.mark.parametrize("place", [(0, 0, -0.1), (4.3, 0, 0.04), (0, math.nan, 0.04)])
def test_a_lost_ball_is_noticed(make, place):
    env = make(locomotion="glide").unwrapped
    observation, _ = env.reset(seed=0)
    env._mechanics.poses[BALL, :, 3] = place
    with pytest.raises(SOAK["SoakError"], match="the ball is at"):
        SOAK["check"](env, observation, 0.0, is_thorough=True)
