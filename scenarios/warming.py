"""Compiling or loading a scenario's kernels before its episodes, on two cores where that helps."""

import contextlib
import itertools
import os
import subprocess
import sys
from collections.abc import Iterator

import gymnasium as gym
import numpy as np

from chromagym import first_use
from chromagym.scenarios.arenas import BUILT_IN
from chromagym.scenarios.episode import briefing_of, play
from chromagym.scenarios.factories import new_agent, sources_in
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping.pool import core_count, import_path

# The thread ends the process once its standard input closes, so that it never outlives its parent.
_ADAPTIVE_KERNELS = """
import os, threading
threading.Thread(target=lambda: os.read(0, 1) or os._exit(0), daemon=True).start()
from chromagym.agents.adaptive.rehearsal import rehearse
rehearse()
"""


def warm_up(cell: Scenario) -> None:
    """Take a step. No user's code runs, and a fault is left for the episode to meet and report."""
    keywords = {key: value for key, value in cell.env_args.items() if not sources_in({key: value})}
    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        with _agent_compiled_alongside(cell):
            env = stack.enter_context(gym.make(cell.env, **{**keywords, "truth": True, "render_mode": None}))
            env.reset(seed=0)
            env.step(np.zeros_like(env.action_space.sample()))
        if cell.agent in BUILT_IN:
            list(itertools.islice(play(env, new_agent(cell.recipe, briefing_of(env)), 0), 2))


@contextlib.contextmanager
def _agent_compiled_alongside(cell: Scenario) -> Iterator[None]:
    """If the block compiles, a second process meanwhile puts `adaptive`'s kernels in the disk cache.

    They take as long as the simulator's, and share few with it.
    """
    started: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        if "adaptive" in (cell.agent, cell.beside) and core_count() > 1:
            command = [sys.executable, "-P", "-c", _ADAPTIVE_KERNELS]
            variables = {**os.environ, "PYTHONPATH": import_path()}
            second = subprocess.Popen(
                command, env=variables, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
            started.append(stack.enter_context(second))

    with contextlib.ExitStack() as stack, first_use.watching(start):
        yield
        for second in started:
            second.wait()
