"""Figure 7: the time to plan, and to plan and execute, against the number of regions."""

import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from chromagym.agents.base import Agent
from chromagym.agents.tabletop.timing import QUERY, planning_time_s
from chromagym.envs.tabletop_settings import DIFFICULTIES
from chromagym.scenarios.charts import Chart, Point
from chromagym.scenarios.episode import table_of
from chromagym.scenarios.harness import make_agent
from chromagym.scenarios.paper.lines import MS, Line, measured
from chromagym.scenarios.paper.trials import Trials
from chromagym.scenarios.scenario import FIRST_SEED
from chromagym.scenarios.scoring.statistics import estimate
from chromagym.world.things import MAX_OBJECTS

REGIONS = range(1, MAX_OBJECTS + 1)
SCENES = 4
_TARGET_REGIONS = 8
_WARM_UP_SCENES = 2


def figure_7(_trials: Trials) -> Iterator[Line | Chart]:
    apart = DIFFICULTIES["paper"].model_copy(update={"crowding": 0.0})  # So that an object is a region.
    with gym.make("TabletopQuery-v0", query=QUERY, difficulty=apart) as env:
        totals = {name: _totals(name, env) for name in ("hippo", "continual", "naive")}
        cold, flat, cached = _plans("hippo", env), _plans("flat", env), _plans("hippo", env, cached=True)
    at = REGIONS.index(_TARGET_REGIONS)
    title = f"Planning for {_TARGET_REGIONS} regions, hippo"
    yield measured(f"{title}, cold", "", cold[at].y, MS, most=1)
    yield measured(f"{title}, cached", "", cached[at].y, MS, most=0.01)
    for point in flat:
        paper = "intractable" * (point.x >= 3)
        yield measured(f"Planning for {point.x:g} region{'s' * (point.x > 1)}, flat", paper, point.y, MS)
    papers = {"hippo": "slightly above continual", "continual": "", "naive": "well above both"}
    for name, points in totals.items():
        yield measured(
            f"Planning and execution, {_TARGET_REGIONS} regions, {name}", papers[name], points[at].y, MS
        )
    yield Chart(
        f"Figure 7(a): planning, up to the first action. flat is drawn up to its cap of {len(flat)} regions.",
        "Regions",
        "Planning time (ms)",
        {"hippo, cold": cold, "flat": flat, "hippo, cached": cached},
        y_scale=MS.scale,
        is_logarithmic=True,
    )
    yield Chart(
        f"Figure 7(b): planning and execution, with policies cached, over {SCENES} scenes a point. "
        "Execution includes rendering each look.",
        "Regions",
        "Planning and execution time (ms)",
        dict(totals),
        y_scale=MS.scale,
    )


def _plans(name: str, env: gym.Env[Any, Any], *, cached: bool = False) -> list[Point]:
    """Up to the first number of regions that the agent refuses."""
    briefing, points = table_of(env).briefing, []
    for regions in REGIONS:
        if (time_s := planning_time_s(name, briefing, regions, cached=cached)) is None:
            break
        points.append(Point(regions, estimate([time_s], is_binary=False)))
    return points


def _totals(name: str, env: gym.Env[Any, Any]) -> list[Point]:
    agent = make_agent(name, env)
    for seed in range(_WARM_UP_SCENES):
        _episode_s(env, agent, MAX_OBJECTS, seed)
    seeds = range(FIRST_SEED, FIRST_SEED + SCENES)
    return [
        Point(count, estimate([_episode_s(env, agent, count, seed) for seed in seeds], is_binary=False))
        for count in REGIONS
    ]


def _episode_s(env: gym.Env[Any, Any], agent: Agent, objects: int, seed: int) -> float:
    """CPU time from the first observation to the answer."""
    observation, _ = env.reset(seed=seed, options={"objects": objects})
    start_s, is_over = time.process_time(), False
    agent.reset(seed)
    while not is_over:
        observation, _, terminated, truncated, _ = env.step(agent.act(observation))
        is_over = terminated or truncated
    return time.process_time() - start_s
