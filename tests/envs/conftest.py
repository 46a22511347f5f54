import contextlib

import gymnasium as gym
import pytest


@pytest.fixture
def make():
    """`gym.make` for our ids, with FindBall as the default. Closes what it made."""
    with contextlib.ExitStack() as stack:
        yield lambda name="AiboFindBall-v0", **keywords: stack.enter_context(
            gym.make(f"chromagym:{name}", **keywords)
        )
