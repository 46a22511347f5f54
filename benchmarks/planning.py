"""Whether planned learning learns every colour on 7 layouts from 15 starts each, and what a plan costs."""

import argparse
import dataclasses
import time

import gymnasium as gym
import numpy as np
from perception import FIRST_SEED, LEAST_IOU, ious, look_around, mean_and_margin

from chromagym import COLORS
from chromagym.agents.planning.planner import Planner, shipped_planner
from chromagym.agents.static import StaticAgent
from chromagym.agents.viewpoints import colors_on_show
from chromagym.scenarios.episode import briefing_of
from chromagym.world import field
from chromagym.world.scene import Pose

ENV_ID = "chromagym:AiboColorLearning-v0"
LAYOUTS = ("standard", 1, 2, 3, 4, 5, 6)


def learn(world: dict, seed: int, planner: Planner) -> tuple[bool, float, int]:
    """Whether the env and the true labels both pass it, the robot's time, and the number of plans."""
    with gym.make(ENV_ID, **world) as env:
        agent = StaticAgent(briefing_of(env), planner)
        observation, info = env.reset(seed=seed)
        agent.reset(seed)
        is_success = is_late = False
        while agent.is_learning and not is_late:
            observation, *_, info = env.step(agent.act(observation))
            is_success = is_success or info.get("is_success", False)
            is_late = info["time_s"] >= 360
    counts = look_around("static", agent.get_knowledge(), world, seed)
    on_field = ious(counts * (np.arange(len(COLORS)) > 0)[:, None])
    is_right = is_success and not is_late and not (on_field < LEAST_IOU).any()
    if not is_right:
        print(f"Seed {seed}, {world}: the env's verdict {is_success}, IoU {on_field.round(2)}", flush=True)
    return is_right, info["time_s"], len(agent.plans)


def learning(given: argparse.Namespace) -> None:
    planner, runs = Planner.untrained() if given.untrained else shipped_planner(), []
    for index, layout in enumerate(LAYOUTS):
        first = given.first_seed + index * given.starts
        for seed in range(first, first + given.starts):
            lux, kelvin = np.random.default_rng(seed).uniform((400, 2300), (1600, 4000)).round().tolist()
            world = {"layout": layout, "robots": given.robots, "locomotion": given.locomotion}
            runs.append(learn({**world, "lux": lux, "kelvin": kelvin}, seed, planner))
    rights, times_s, plans = np.transpose(runs)
    print(
        f"Right {rights.sum():.0f}/{len(runs)}, in {mean_and_margin(times_s, 0)} s "
        f"(most {times_s.max():.0f}); {np.count_nonzero(plans > 1)} needed more than one plan"
    )


def speed() -> None:
    """Six colours, each time on a new layout. The first plan also loads and tabulates the models."""
    with gym.make(ENV_ID, robots=4) as env:
        standard = briefing_of(env)
    times_ms = []
    for layout in ("standard", *range(1, 21)):
        briefing = dataclasses.replace(standard, targets=field.layout(layout))
        began = time.process_time()
        shipped_planner().plan(briefing, Pose(-1, 0, 0), (), colors_on_show(briefing), briefing.ball)
        times_ms.append(1000 * (time.process_time() - began))
    first_ms, *later_ms = times_ms
    print(f"A plan: {np.mean(later_ms):.0f} ms (most {max(later_ms):.0f}); the first {first_ms:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=15, help="on each layout; 0 only times the plans")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--robots", type=int, default=0)
    parser.add_argument("--locomotion", choices=("walk", "glide"), default="walk")
    parser.add_argument("--untrained", action="store_true", help="plan by geometry and travel time alone")
    given = parser.parse_args()
    speed()
    if given.starts > 0:
        learning(given)


if __name__ == "__main__":
    main()
