"""The rows of `interfaces.py` for whole programs: each command, and each first use."""

import functools
import importlib.util
import itertools
import shlex
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from interface_calls import BALL, DAY, DUSK_FALLS, FULL_HD, SMALL, TABLE, VGA, camera, pixel_ratio
from interface_cases import Case, Group, Measurement, apart, program

PICTURES = 4
CLIPS = {"short": (SMALL, 300), "long": (SMALL, 3000), "hd": (FULL_HD, 30)}
RINGS = 1000, 10_000
SHORT_EPISODES = """
name: "{seeds}"
env: AiboFindBall-v0
env_args: {{locomotion: glide, time_limit_s: 0.1, camera: small}}
agent: {agent}
seeds: {seeds}
"""
STILL = """
import numpy as np

class Still:
    def __init__(self, briefing): pass
    def reset(self, seed): pass
    def act(self, observation): return np.zeros(6, np.float32)
"""
CHASE = "run constant --set agent=static --set env_args.rounds=99 --set env_args.time_limit_s={0}"
TIGER = """
discount: 0.95
states: 2
actions: listen left right
observations: 2
T: listen identity
T: left uniform
T: right uniform
O: * uniform
O: listen 0.85 0.15 0.15 0.85
R: listen : * : * : * -1
R: left : 0 : * : * -100
R: left : 1 : * : * 10
R: right : 0 : * : * 10
R: right : 1 : * : * -100
"""


def ring(states: int) -> str:
    """A POMDP in which one walks round a ring, and is paid for claiming each tenth state."""
    lines = [f"discount: 0.95\nstates: {states}\nactions: walk claim\nobservations: 2", "O: * uniform"]
    lines += ["T: claim identity", "R: claim : * : * : * -1"]
    for state in range(states):
        lines += [f"T: walk : {state} : {state} 0.2", f"T: walk : {state} : {(state + 1) % states} 0.8"]
    for state in range(0, states, 10):
        lines += [f"O: * : {state} 0.9 0.1", f"R: claim : {state} : * : * 1"]
    return "\n".join(lines)


def _write_models() -> None:
    Path("tiger.pomdp").write_text(TIGER)
    for states in RINGS:
        Path(f"ring-{states}.pomdp").write_text(ring(states))


def _write_inputs() -> list[float]:
    """Into the current folder. Pictures and videos come from the simulator."""
    from chromagym.media import learn_colors, pictures, video

    _write_models()
    Path("still.py").write_text(STILL)
    for seeds in (1000, 10_000):
        Path(f"{seeds}.yaml").write_text(SHORT_EPISODES.format(seeds=seeds, agent="still:Still"))
    for name, size in {"small": SMALL, "hd": FULL_HD}.items():
        with gym.make(BALL, truth=True, **camera(size)) as env:
            for seed in range(PICTURES):
                observation, info = env.reset(seed=seed)
                pictures.write_picture(Path(f"{name}/{seed}.jpg"), observation["image"])
                pictures.write_picture(Path(f"{name}/{seed}_mask.png"), info["truth"]["labels"])
    learn_colors("small").colors.save("colors.npz")
    for name, (size, length) in CLIPS.items():
        with gym.make(BALL, locomotion="glide", lighting=DUSK_FALLS, **camera(size)) as env:
            env.reset(seed=0)
            turn = np.array([0, 0, 0.5, 0, 0, 0], np.float32)
            frames = [env.step(turn)[0]["image"] for _ in range(min(length, 300))]
        with video.recording(Path(f"{name}.mp4"), 30, frames[0].shape) as add:
            for frame in itertools.islice(itertools.cycle(frames), length):
                add(frame)
    for name, size, objects in (("table", VGA, 4), ("crowded", VGA, 16), ("table-hd", FULL_HD, 4)):
        with gym.make(TABLE, image=True, objects=objects, **camera(size)) as env:
            pictures.write_picture(Path(f"{name}.jpg"), env.reset(seed=0)[0]["image"])
    return []


def _chromagym(words: str) -> list[str]:
    return [str(Path(sys.executable).with_name("chromagym")), *shlex.split(words)]


def _command(name: str, words: str = "", usual: Case | None = None, job: float = 1) -> Case:
    return Case(name, functools.partial(program, _chromagym(words or name.strip("`"))), usual, job)


def _report(name: str, seeds: int, usual: Case | None = None) -> Case:
    def measure() -> Measurement:
        if not Path(f"out/{seeds}-sweep").exists():
            program(_chromagym(f"sweep {seeds}.yaml"))
        return program(_chromagym(f"report out/{seeds}-sweep"))

    return Case(name, measure, usual, 10)


def _command_cases() -> list[Case]:
    hd, question = pixel_ratio(FULL_HD), "'where are the blue circles?'"
    cases = [
        *map(
            _command, ("`--help`", "`run --help`", "`list`", "`schema`", "`run demo`", "`run demo-question`")
        ),
        chase := _command("`run`, 12 s episode", CHASE.format(12)),
        _command("`run`, 120 s episode", CHASE.format(120), chase, 10),
        sweep := _command("`sweep`, 1,000 short episodes", "sweep 1000.yaml"),
        _command("`sweep`, 10,000", "sweep 10000.yaml", sweep, 10),
        report := _report("`report`, 1,000 episodes", 1000),
        _report("`report`, 10,000", 10_000, report),
        _command("`regress sudden`"),
        _command("`paper --only tabletop --seeds 1`"),
        learn := _command(
            f"`colors learn`, {PICTURES} pictures of 208 × 160", "colors learn small --out a.npz"
        ),
        _command("`colors learn`, 1920 × 1080", "colors learn hd --out b.npz", learn, hd),
        clip := _command("`colors segment`, 300 frames of 208 × 160", "colors segment colors.npz short.mp4"),
        _command("`colors segment`, 3,000 frames", "colors segment colors.npz long.mp4", clip, 10),
        _command("`colors segment`, 30 of 1920 × 1080", "colors segment colors.npz hd.mp4", clip, hd / 10),
        _command("`colors export`", "colors export colors.npz"),
        ask := _command("`ask`, 4 objects at 640 × 480", f"ask table.jpg {question}"),
        _command("`ask`, 16 objects", f"ask crowded.jpg {question}", ask, 4),
        _command("`ask`, 1920 × 1080", f"ask table-hd.jpg {question}", ask, pixel_ratio(FULL_HD, VGA)),
        _command("`solve`, Tiger", "solve tiger.pomdp"),
        first := _command("`solve`, first bounds on 1,000 states", "solve ring-1000.pomdp --gap 100"),
        _command("`solve`, 10,000 states", "solve ring-10000.pomdp --gap 100", first, 10),
        _command("`fit-operators --scenes 10`", "fit-operators --scenes 10 --out operators"),
    ]
    if importlib.util.find_spec("stable_baselines3"):
        short = "--set train.steps=1024 --set train.warm_up=null --set train.evaluate.episodes=1"
        cases.append(_command("`train`, 1,024 steps", f"train train-find-ball {short}"))
    if importlib.util.find_spec("sklearn"):
        cases.append(_command("`fit-planner --lights 2 --walks 3`"))
    return cases


def _cold(name: str, words: list[str], before: list[str] | None = None) -> Case:
    """With no compiled kernel on disk, but for those that `before` leaves."""

    def measure() -> Measurement:
        with tempfile.TemporaryDirectory() as folder:
            if before:
                program(before, folder)
            cold, warm = program(words, folder), program(words, folder)
        return Measurement([*cold.times, *warm.times, cold.times[0] - warm.times[0]], cold.peak_mb)

    return Case(name, measure)


def _python(env_id: str, then: str = "env.step(env.action_space.sample())") -> list[str]:
    start = f"import chromagym, gymnasium; env = gymnasium.make({env_id!r}); env.reset(seed=0)"
    return [sys.executable, "-c", f"{start}; {then}"]


COMMANDS = Group("Command", ["Time, s"], _command_cases(), functools.partial(apart, _write_inputs))
FIRST_USE = Group(
    "First use",
    ["First time, s", "Second time, s", "Compiling, s"],
    [
        _cold("A soccer env", _python(BALL)),
        _cold(
            "`adaptive`, once the env is compiled",
            _python(BALL, f"chromagym.make_agent('adaptive', env, [{DAY}])"),
            before=_python(BALL),
        ),
        _cold("`run demo`", _chromagym("run demo")),
        _cold("`run demo-question`", _chromagym("run demo-question")),
        _cold("`solve`", _chromagym("solve tiger.pomdp")),
    ],
    _write_models,
)
