"""Time the planning of a question, and measure what is lost by sharing policies between region sizes."""

import os

import gymnasium as gym
import numpy as np

from chromagym.agents.tabletop.hippo import HippoAgent
from chromagym.agents.tabletop.lower import lower_policy
from chromagym.agents.tabletop.region import RegionModel, rounded_size
from chromagym.agents.tabletop.timing import planning_time_s
from chromagym.pomdp.sensing import SensingPolicy
from chromagym.world.board import TabletopBriefing
from chromagym.world.questions import EXAMPLES, read_question


def print_times(briefing: TabletopBriefing) -> None:
    print("| Regions | `hippo` cold, ms | `hippo` cached, ms | `flat`, ms |\n|---|---|---|---|")
    for regions in 1, 2, 3, 8, 16, 32:
        cold_s, cached_s = (
            max(planning_time_s("hippo", briefing, regions, cached, query) or 0 for query in EXAMPLES)
            for cached in (False, True)
        )
        flat_s = planning_time_s("flat", briefing, regions)
        flat = "refused" if flat_s is None else f"{flat_s * 1e3:,.0f}"
        print(f"| {regions} | {cold_s * 1e3:.0f} | {cached_s * 1e3:.1f} | {flat} |")


def caching_errors(agent: HippoAgent, query: str, size_px: int, step: float) -> tuple[float, float]:
    """The return lost by using the rounded size's policy, and the error in its estimate of that return."""
    own, borrowed = (
        lower_policy(
            RegionModel(agent.statistics, read_question(query), size, False), agent.effort, 0.2
        ).policy
        for size in (size_px, rounded_size(size_px, step))
    )
    answers, costs = SensingPolicy.from_arrays(own.problem, borrowed.to_arrays()).profile()
    earned = own.problem.prior @ ((answers * own.problem.answers.T).sum(axis=1) - costs)
    return own.lower - earned, abs(borrowed.lower - earned)


def print_caching(briefing: TabletopBriefing) -> None:
    agent = HippoAgent(briefing)
    sizes_px = agent.survey.boxes[agent.survey.parents < 0, 2:].astype(int).prod(axis=1)
    drawn = np.random.default_rng(10_000).choice(sizes_px, (len(EXAMPLES), 20)).tolist()
    print("| `size_step` | Sizes | Return lost: mean | worst | Error of the estimate: mean | worst |")
    print("|---|---|---|---|---|---|")
    for step in 1.1, 1.3, 2, 4:
        cases = [(query, size) for query, own in zip(EXAMPLES, drawn, strict=True) for size in own]
        errors = np.array([caching_errors(agent, *case, step) for case in cases])
        cells = " | ".join(f"{own.mean():.2f} | {own.max():.2f}" for own in errors.T)
        print(f"| {step} | {len({rounded_size(size, step) for size in sizes_px})} | {cells} |")


if __name__ == "__main__":
    with gym.make("chromagym:TabletopQuery-v0", alpha=1) as env:
        print(f"CPU time on a machine with {os.cpu_count()} cores\n")
        print_times(env.unwrapped.briefing)
        print()
        print_caching(env.unwrapped.briefing)
