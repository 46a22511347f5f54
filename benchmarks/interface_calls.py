"""The rows of `interfaces.py` for what Python calls: envs and agents."""

import functools
import importlib.util
import itertools
import math
import statistics
from typing import Any

import gymnasium as gym
from interface_cases import Case, Group, apart, timed

import chromagym

BALL, TABLE = "AiboFindBall-v0", "TabletopQuery-v0"
DAY = {"lux": 1000, "kelvin": 3200}
DUSK_FALLS = [{"at": 0, **DAY}, {"at": 1, "over": 2, "lux": 400, "kelvin": 2300}]
SEEDS = range(10_000, 11_000)
STEPS_AN_EPISODE, LEAST_EPISODES, BUDGET_MS = 120, 2, 400
SMALL, VGA, FULL_HD = (208, 160), (640, 480), (1920, 1080)
LAMPS = [{"position": [x, y, 2.4]} for x in (-2.1, -0.7, 0.7, 2.1) for y in (-1.5, -0.5, 0.5, 1.5)]
CROWD = {"robots": 8, "lighting": {"lamps": LAMPS}}


def camera(size: tuple[int, int]) -> dict[str, Any]:
    return {"camera": {"width": size[0], "height": size[1]}}


def env_ms(env_id: str, keywords: dict[str, Any]) -> list[float]:
    """`gym.make`, `reset`, `render` and `step` with random actions, once the kernels are loaded."""
    keywords = {**keywords, "render_mode": "rgb_array"}
    with gym.make(env_id, **keywords) as env:
        env.reset(seed=0)
        env.step(_random_action(env, None))
        env.render()
    make_ms, env = timed(gym.make, env_id, **keywords)
    env.action_space.seed(0)
    resets, renders, steps = [], [], []
    with env:
        for seed in SEEDS:
            spent_ms, (observation, _) = timed(env.reset, seed=seed)
            resets.append(spent_ms)
            renders.append(timed(env.render)[0])
            for _ in range(STEPS_AN_EPISODE // 4):
                spent_ms, (observation, _, *ends, _) = timed(env.step, _random_action(env, observation))
                steps.append(spent_ms)
                if any(ends):
                    break
            if len(resets) > LEAST_EPISODES and sum(steps + resets + renders) > BUDGET_MS:
                break
    return [make_ms, statistics.median(resets), statistics.median(renders), statistics.mean(steps)]


def _random_action(env: gym.Env, observation: Any) -> Any:
    if observation and "action_mask" in observation:
        return env.action_space.sample(observation["action_mask"].astype("int8"))
    return env.action_space.sample()


def agent_ms(name: str, env_id: str, keywords: dict[str, Any]) -> list[float | None]:
    """`make_agent`, in seconds, and the slowest and mean `act`.

    With `keywords`, a soccer agent is handed what it learned in the usual env, and its lesson is not timed.
    """
    is_soccer = env_id != TABLE
    light = {"lighting": DUSK_FALLS} if is_soccer else {}
    env = gym.make(env_id, **{**light, **keywords})
    env.reset(seed=0)
    lights = [DAY] if is_soccer else []
    if is_soccer and keywords and not name.startswith("sb3:"):
        make_ms, agent = None, chromagym.make_agent(name, env)
        agent.set_knowledge(chromagym.make_agent(name, gym.make(env_id), lights).get_knowledge())
    else:
        make_ms, agent = timed(chromagym.make_agent, name, env, lights)
    acts: list[float] = []
    for seed in SEEDS:
        observation, _ = env.reset(seed=seed)
        agent.reset(seed)
        for step in itertools.count(1):
            spent_ms, action = timed(agent.act, observation)
            acts.append(spent_ms)
            observation, _, *ends, _ = env.step(action)
            if any(ends) or step == STEPS_AN_EPISODE:
                break
        if len(acts) >= 2 * STEPS_AN_EPISODE or sum(acts) > 3 * BUDGET_MS:
            break
    return [make_ms and make_ms / 1e3, max(acts[1:]), statistics.mean(acts[1:])]


def _env(name: str, env_id: str = BALL, usual: Case | None = None, job: float = 1, **keywords: Any) -> Case:
    return Case(name, functools.partial(apart, env_ms, env_id, keywords), usual, job)


def _agent(
    name: str, env_id: str, note: str = "", usual: Case | None = None, job: float = 1, **keywords: Any
) -> Case:
    return Case(f"`{name}`{note}", functools.partial(apart, agent_ms, name, env_id, keywords), usual, job)


def _size(size: tuple[int, int]) -> str:
    return f"{size[0]} × {size[1]}"


def pixel_ratio(size: tuple[int, int], usual: tuple[int, int] = SMALL) -> float:
    return math.prod(size) / math.prod(usual)


def _env_cases() -> list[Case]:
    walk, table = _env("FindBall, `walk`"), _env("Tabletop", TABLE)
    truth, blobs = _env("`truth=True`", truth=True), _env("`blobs`", observation="blobs")
    image = _env("Tabletop, `image=True`", TABLE, image=True)
    hd, vga = _size(FULL_HD), _size(VGA)
    return [
        walk,
        _env("`glide`", locomotion="glide"),
        _env("`joints`", locomotion="joints"),
        _env("ColorLearning", "AiboColorLearning-v0"),
        _env("GoToPose", "AiboGoToPose-v0"),
        truth,
        blobs,
        _env('`camera="small"`', camera="small"),
        _env('`randomize="all"`', randomize="all", lighting="random"),
        _env('`renderer="pybullet"`', renderer="pybullet"),
        _env(f"`walk`, {vga}", BALL, walk, pixel_ratio(VGA), **camera(VGA)),
        _env(f"`walk`, {hd}", BALL, walk, pixel_ratio(FULL_HD), **camera(FULL_HD)),
        _env(f"`truth=True`, {hd}", BALL, truth, pixel_ratio(FULL_HD), truth=True, **camera(FULL_HD)),
        _env(f"`blobs`, {vga}", BALL, blobs, pixel_ratio(VGA), observation="blobs", **camera(VGA)),
        _env("`walk`, 8 robots and 16 lamps", BALL, walk, 9, **CROWD),
        table,
        image,
        _env("Tabletop, `truth=True`", TABLE, truth=True),
        _env('Tabletop, `renderer="pybullet"`', TABLE, renderer="pybullet"),
        _env("Tabletop, 16 objects", TABLE, table, 4, objects=16),
        _env(
            f"Tabletop, `image=True`, {hd}",
            TABLE,
            image,
            pixel_ratio(FULL_HD, VGA),
            image=True,
            **camera(FULL_HD),
        ),
    ]


def _agent_cases() -> list[Case]:
    names = "adaptive", "static", "minor", "major", "paper", "gray-world", "oracle"
    soccer = {name: _agent(name, BALL) for name in names}
    table = {name: _agent(name, TABLE) for name in ("naive", "continual", "voting", "hippo", "hippo-plus")}
    cases = [*soccer.values(), _agent("odometry", "AiboGoToPose-v0")]
    if importlib.util.find_spec("stable_baselines3"):
        cases.append(_agent("sb3:find-ball", BALL, camera="small", locomotion="glide", frame_skip=8))
    for name, size in (("adaptive", VGA), ("adaptive", FULL_HD), ("paper", VGA), ("static", FULL_HD)):
        cases.append(_agent(name, BALL, f", {_size(size)}", soccer[name], pixel_ratio(size), **camera(size)))
    cases.append(_agent("adaptive", BALL, ", 8 robots and 16 lamps", soccer["adaptive"], 1, **CROWD))
    cases += [*table.values(), _agent("flat", TABLE, ", 1 object", objects=1)]
    cases += [
        _agent(name, TABLE, ", 16 objects", table[name], 4, objects=16) for name in ("hippo", "hippo-plus")
    ]
    return cases


ENVS = Group("Env", ["`make`, ms", "`reset`, ms", "`render`, ms", "`step`, ms"], _env_cases())
AGENTS = Group("Agent", ["`make_agent`, s", "Slowest `act`, ms", "Mean `act`, ms"], _agent_cases())
