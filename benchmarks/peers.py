"""Steps per CPU second, with a picture at every step, of our envs and of other simulators, on one core.

`make bench-peers` installs the peers and runs this. Each contestant has a process of its own, since their
OpenGL contexts do not mix, and they take turns. Threads and child processes count. Resets do not.
"""

import argparse
import contextlib
import importlib
import itertools
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import psutil

from chromagym.sim.physics import silenced
from envs import ENV, Stock, use_one_core  # noqa: TID251  The script beside this one.

FULL, SMALL = (208, 160), (52, 40)
EPISODE_STEPS = 150
# Mesa draws in the calling thread, with no X server: on one core anything else only adds switches.
SOFTWARE_GL = {"LP_NUM_THREADS": "0", "LIBGL_ALWAYS_SOFTWARE": "1", "MUJOCO_GL": "egl"}

Size = tuple[int, int]


class Player(NamedTuple):
    step: Callable[[], tuple[Any, bool]]
    """Takes a random action. Returns the picture, and whether the episode has ended."""
    reset: Callable[[], Any] = lambda: None
    close: Callable[[], Any] = lambda: None


def gym_player(env: gym.Env, picture: Callable[[Any], Any]) -> Player:
    env.action_space.seed(0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(1000)])
    seeds = itertools.count(10_000)

    def step() -> tuple[Any, bool]:
        observation, _, terminated, truncated, _ = env.step(next(actions))
        return picture(observation), terminated or truncated

    return Player(step, lambda: env.reset(seed=next(seeds)), env.close)


def ours(locomotion: str, size: Size) -> Player:
    env = gym.make(ENV, locomotion=locomotion, camera={"width": size[0], "height": size[1]})
    return gym_player(env, lambda observation: observation["image"])


def stock(with_room: bool, _size: Size) -> Player:
    simulation = Stock(with_room)
    return Player(lambda: (simulation.step(), False))


def panda(size: Size) -> Player:
    env = gym.make("panda_gym:PandaReach-v3", renderer="Tiny", render_width=size[0], render_height=size[1])
    return gym_player(env, lambda _: env.render())


def bullet_ant(size: Size) -> Player:
    env = gym.make("pybullet_envs_gymnasium:AntBulletEnv-v0", render_mode="rgb_array")
    env.unwrapped._render_width, env.unwrapped._render_height = size
    return gym_player(env, lambda _: env.render())


def mujoco_ant(size: Size) -> Player:
    """With shadows, reflections and multisampling off."""
    importlib.import_module("mujoco")
    env = gym.make("Ant-v5", render_mode="rgb_array", width=size[0], height=size[1])
    model = env.unwrapped.model
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    model.light_castshadow[:] = model.mat_reflectance[:] = 0
    return gym_player(env, lambda _: env.render())


def miniworld(size: Size, multisampled: bool = True) -> Player:
    """Its simplest room. No keyword turns multisampling off, but it does without where OpenGL has none."""
    importlib.import_module("pyglet").options.update(headless=True, debug_gl=False)
    if not multisampled:
        importlib.import_module("miniworld.opengl").gl_info.have_extension = lambda _: False
    env = gym.make("miniworld:MiniWorld-OneRoom-v0", obs_width=size[0], obs_height=size[1])
    return gym_player(env, lambda observation: observation)


def vizdoom(size: Size) -> Player:
    """Its simplest room, through its own interface, which is faster than its Gymnasium wrapper."""
    doom = importlib.import_module("vizdoom")
    game = doom.DoomGame()
    game.load_config(str(Path(doom.scenarios_path, "basic.cfg")))
    game.set_screen_resolution(getattr(doom.ScreenResolution, "RES_{}X{}".format(*size)))
    game.set_screen_format(doom.ScreenFormat.RGB24)
    game.set_window_visible(False)
    game.init()
    actions = itertools.cycle(np.eye(3)[np.random.default_rng(0).integers(3, size=1000)].tolist())

    def step() -> tuple[Any, bool]:
        game.make_action(next(actions))
        state = game.get_state()
        return (None, True) if state is None else (state.screen_buffer, False)

    return Player(step, game.new_episode, game.close)


CONTESTANTS: list[tuple[str, Size, Callable[[Size], Player]]] = [
    ("`walk`", FULL, partial(ours, "walk")),
    ("`glide`", FULL, partial(ours, "glide")),
    ("Stock PyBullet", FULL, partial(stock, True)),
    ("Stock PyBullet, bare field", FULL, partial(stock, False)),
    ("panda-gym", FULL, panda),
    ("PyBullet Ant", FULL, bullet_ant),
    ("MuJoCo Ant", FULL, mujoco_ant),
    ("MiniWorld", FULL, miniworld),
    ("MiniWorld, patched not to multisample", FULL, partial(miniworld, multisampled=False)),
    ("ViZDoom", (256, 160), vizdoom),
    ("`glide`", SMALL, partial(ours, "glide")),
    ("MiniWorld", SMALL, miniworld),
    ("MiniWorld, patched not to multisample", SMALL, partial(miniworld, multisampled=False)),
]
_player: Player


def enter(index: int) -> None:
    """Build this process's contestant, and see that it draws a picture of the right size."""
    global _player
    _, (width, height), build = CONTESTANTS[index]
    with silenced():
        _player = build((width, height))
        _player.reset()
        picture = np.asarray(_player.step()[0])
        if picture.shape[:2] != (height, width) or picture[..., :3].std() < 1:
            raise RuntimeError(f"its picture is blank, or has the shape {picture.shape}")
        rate(0.1)


def leave() -> None:
    _player.close()


def cpu_s(children: list[psutil.Process]) -> float:
    """On Linux `~pid << 3 | 2` names a process's CPU clock. psutil's times tick only every 10 ms."""
    return time.process_time() + sum(time.clock_gettime(~child.pid << 3 | 2) for child in children)


def rate(seconds: float) -> float:
    steps, spent_s, children = 0, 0.0, psutil.Process().children(recursive=True)
    while spent_s < seconds:
        _player.reset()
        start_s, deadline = cpu_s(children), time.monotonic() + seconds
        for _ in range(EPISODE_STEPS):
            steps += 1
            if _player.step()[1] or time.monotonic() > deadline:
                break
        spent_s += cpu_s(children) - start_s
    return steps / spent_s


@contextlib.contextmanager
def contestant(index: int) -> Iterator[ProcessPoolExecutor]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        process.submit(enter, index).result()
        yield process
        process.submit(leave).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.6, help="of each contestant in a round")
    given = parser.parse_args()
    use_one_core()
    os.environ.update(SOFTWARE_GL)
    processes, absences = {}, {}
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
        )  # ViZDoom's.
        for index, (name, size, _) in enumerate(CONTESTANTS):
            try:
                processes[name, size] = stack.enter_context(contestant(index))
            except Exception as error:
                absences[name, size] = f"{type(error).__name__}: {error}".splitlines()[0]
        rounds = [
            {key: process.submit(rate, given.seconds).result() for key, process in processes.items()}
            for _ in range(given.rounds)
        ]
    rates = {key: statistics.median(each[key] for each in rounds) for key in processes}
    print("| | Frame | Steps per CPU second | `walk` ÷ it | `glide` ÷ it |\n|---|---|---|---|---|")
    for name, size, _ in CONTESTANTS:
        if (name, size) in absences:
            cells = [f"missing ({absences[name, size]})", "", ""]
        else:
            mine = [rates.get((each, SMALL if size == SMALL else FULL)) for each in ("`walk`", "`glide`")]
            theirs = rates[name, size]
            cells = [f"{theirs:,.0f}", *(f"{each / theirs:.2f}" if each else "" for each in mine)]
        print(f"| {name} | {size[0]} × {size[1]} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
