"""`adaptive` beside `paper`, `gray-world` and `oracle`, and what each of its ingredients contributes.

All walk, on the same seeds. All but `oracle` learn under one light. `oracle` is the ceiling: its colours are
fitted to true labels under the new light, and it plays in that light from the start.
"""

import argparse
import functools
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import chromagym
from chromagym.agents.adaptive.following import AdaptiveOptions
from chromagym.agents.localization import between, compose
from chromagym.agents.senses import Palette
from chromagym.scenarios.episode import play
from chromagym.scenarios.oracle import fit_to_truth
from chromagym.scenarios.scoring.color_exam import has_right_colors
from chromagym.scenarios.scoring.metrics import confusion, mean_iou
from chromagym.scenarios.scoring.statistics import estimate
from chromagym.world.scene import Pose

AGENTS = ("adaptive", "paper", "gray-world", "oracle")
DAY = {"lux": 1000, "kelvin": 3200}
CHANGE_S = 1.0
WHILE_LEARNING = ("steady", "hurry")
HARD = {
    "200 lux, 2000 K": {"lux": 200, "kelvin": 2000},
    "200 lux, 6500 K": {"lux": 200, "kelvin": 6500},
    "3200 lux, 2000 K": {"lux": 3200, "kelvin": 2000},
    "3200 lux, 6500 K": {"lux": 3200, "kelvin": 6500},
    "Fluorescent FL4, 600 lux": {"lux": 600, "spectrum": "FL4"},
    "Fluorescent FL9, 1800 lux": {"lux": 1800, "spectrum": "FL9"},
    "LED-B1, 350 lux": {"lux": 350, "spectrum": "LED-B1"},
    "LED-BH1, 1300 lux": {"lux": 1300, "spectrum": "LED-BH1"},
    "Mixed lamps": {"lamps": {"north-west": {"kelvin": 8000, "level": 3}, "south-east": {"kelvin": 2000}}},
    "Sun patch, 3500 on 800 lux": {"lux": 800, "sun": {"lux": 3500}},
    "Flicker, 500 lux": {"lux": 500, "flicker": 1},
}


class Trial(NamedTuple):
    """One search for the ball. The IoUs are the agent's, then that of `oracle`'s map on the same frames."""

    success: bool
    time_s: float
    early: tuple[float, float]
    """Over the last five frames of the first 0.5 s after the change."""
    later: tuple[float, float]
    stopped: bool


def lighting(light: dict[str, Any], at_s: float) -> dict[str, Any]:
    return {"keyframes": [{"at": at_s, **light}], "mains_hz": 60.2}


_ORACLES: dict[str, Any] = {}


def oracle_knowledge(light: dict[str, Any]) -> Any:
    if repr(light) not in _ORACLES:
        with gym.make("chromagym:AiboColorLearning-v0", lighting=lighting(light, 0), truth=True) as env:
            _ORACLES[repr(light)] = fit_to_truth(env)
    return _ORACLES[repr(light)]


@functools.cache
def day_knowledge(name: str) -> Any:
    with gym.make("chromagym:AiboFindBall-v0") as env:
        return chromagym.make_agent(name, env, calibrate=[DAY]).get_knowledge()


def agent_for(name: str, env: Any, light: dict[str, Any], **options: bool) -> Any:
    agent = chromagym.make_agent(name, env, **options)
    agent.set_knowledge(oracle_knowledge(light) if name == "oracle" else day_knowledge(name))
    return agent


def trials(name: str, light: dict[str, Any], seeds: Iterable[int], **options: bool) -> Iterator[Trial]:
    palette = Palette.from_arrays(oracle_knowledge(light))
    schedule = lighting(light, 0 if name == "oracle" else CHANGE_S)
    with gym.make("chromagym:AiboFindBall-v0", lighting=schedule, truth=True) as env:
        agent = agent_for(name, env, light, **options)
        for seed in seeds:
            counts, stopped = np.zeros((2, 2, len(chromagym.COLORS), len(chromagym.COLORS)), int), False
            for frame, step in enumerate(play(env, agent, seed), -round(30 * CHANGE_S)):
                stopped |= agent.is_learning
                if 10 < frame <= 15 or (15 < frame <= 120 and frame % 3 == 0):
                    best = palette.color_map.segment(palette.vignette.undo(step.observation["image"]))
                    for pooled, labels in zip(
                        counts[int(frame > 15)], (step.percept.labels, best), strict=True
                    ):
                        pooled += confusion(step.info["truth"]["labels"], labels)
            early, later = ((mean_iou(own), mean_iou(best)) for own, best in counts)
            yield Trial(step.info["is_success"], step.time_s, early, later, stopped)


def mean(values: Iterable[float], digits: int = 2, scale: float = 1, unit: str = "") -> str:
    found = estimate([scale * value for value in values], is_binary=False)
    return f"{found.mean:.{digits}f} ± {found.high - found.mean:.{digits}f}{unit}"


def share(values: Sequence[bool]) -> str:
    found = estimate(values, is_binary=True)
    return f"{sum(values)}/{found.n} ({found.low:.0%}–{found.high:.0%})"


def ratio(pairs: Sequence[tuple[float, float]]) -> str:
    """Of the two means, with an interval by the delta method."""
    own, base = np.array(pairs)[np.isfinite(pairs).all(axis=1)].T
    value = own.mean() / base.mean()
    return mean(value + (own - value * base) / base.mean(), 0, 100, "%")


def row(title: str, cells: Iterable[str]) -> None:
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def unseen_lights(first_seed: int, count: int) -> list[dict[str, Any]]:
    """A Latin square over 400–1600 lux, evenly in its logarithm, and 2300–4000 K, evenly in mireds."""
    rng = np.random.default_rng(first_seed)
    across, down = ((rng.permutation(count) + rng.random(count)) / count for _ in range(2))
    kelvins = 1 / (1 / 4000 + down * (1 / 2300 - 1 / 4000))
    return [{"lux": round(400 * 4**a), "kelvin": round(k)} for a, k in zip(across, kelvins, strict=True)]


def over(name: str, lights: Iterable[dict[str, Any]], first: int, each: int, **options: bool) -> list[Trial]:
    """Each light gets seeds of its own."""
    return [
        trial
        for index, light in enumerate(lights)
        for trial in trials(name, light, range(first + index * each, first + (index + 1) * each), **options)
    ]


def sudden(names: Sequence[str], first: int, scale: int) -> None:
    lights, each = unseen_lights(first, 10), 5 * scale
    runs = [over(name, lights, first, each) for name in names]
    row("Sudden change: mean IoU at 0.5 s, of `oracle`'s", (ratio([t.early for t in run]) for run in runs))
    row(
        "Changes with 90% or more by then",
        (share([t.early[0] >= 0.9 * t.early[1] for t in run]) for run in runs),
    )
    row("Mean IoU from 0.5 to 4 s, of `oracle`'s", (ratio([t.later for t in run]) for run in runs))
    row("Stopped to learn", (share([t.stopped for t in run]) for run in runs))
    row("Ball reached", (share([t.success for t in run]) for run in runs))
    steady = [over(name, [DAY], first, len(lights) * each) for name in names]
    times = (
        [(a.time_s, b.time_s) for a, b in zip(*pair, strict=True)] for pair in zip(runs, steady, strict=True)
    )
    row("Time, of that in constant light", map(ratio, times))


def hard(names: Sequence[str], first: int, scale: int) -> None:
    each = 6 * scale
    runs = {
        name: np.reshape([t.success for t in over(name, HARD.values(), first, each)], (len(HARD), each))
        for name in dict.fromkeys((*names, "oracle"))
    }
    reached, possible = [runs[name] for name in names], runs["oracle"]
    for index, title in enumerate(HARD):
        row(f"Ball reached: {title}", (f"{own[index].sum()}/{each}" for own in reached))
    row("All of those where `oracle` reaches it", (share(own[possible].tolist()) for own in reached))


def lessons(name: str, every_s: float | None, seeds: Iterable[int], **options: bool) -> str:
    random = {"random": {"lux": [400, 1600], "kelvin": [2300, 4000], "every": every_s}}
    times_s, right = [], []
    with gym.make("chromagym:AiboColorLearning-v0", lighting=random, robots=2, time_limit_s=90) as env:
        for seed in seeds:
            agent = chromagym.make_agent(name, env, **options)
            (last,) = deque(play(env, agent, seed), maxlen=1)
            times_s.append(last.time_s)
            right.append(has_right_colors(env, agent, last))
    return f"{mean(times_s, 0, unit=' s')}, {sum(right)}/{len(right)} right"


def learning(names: Sequence[str], first: int, scale: int) -> None:
    """`oracle` learns nothing, and `gray-world` learns as `paper` does."""
    seeds = range(first, first + 4 * scale)
    for title, every_s in (("constant light", None), ("light that changes every 8 s", 8)):
        cells = (lessons(name, every_s, seeds) if name in ("adaptive", "paper") else "–" for name in names)
        row(f"Learning eight colours in {title}, cut off at 90 s", cells)


def poses(names: Sequence[str], first: int, scale: int) -> None:
    """`oracle` has constant light."""
    cells = []
    for name in names:
        errors = []
        light = "constant" if name == "oracle" else "random"
        with gym.make("chromagym:AiboGoToPose-v0", lighting=light, goals=2) as env:
            agent = agent_for(name, env, DAY)
            for seed in range(first, first + 4 * scale):
                (last,) = deque(play(env, agent, seed), maxlen=1)
                errors.append(np.mean(last.info["goal_errors"], axis=0) * (100, 100, 180 / np.pi))
        x, y, heading = np.transpose(errors)
        cells.append(f"{mean(x, 1)} cm, {mean(y, 1)} cm, {mean(heading, 1)}°")
    row(f"Error at a goal pose, light changing every 4 s (n = {len(errors)})", cells)


def drift(names: Sequence[str], first: int, scale: int) -> None:
    """The worn agent and a fresh one label the same last frames. The other two agents have no memory."""
    rng, end_s, cells = np.random.default_rng(first), 1800 * scale, []
    keyframes = [
        {"at": 10 * index + 5, "over": rng.choice([0, 8 * rng.random()]), **light}
        for index, light in enumerate(rng.permutation(unseen_lights(first, end_s // 10)))
    ]
    keywords = {
        "lighting": [*keyframes, {"at": end_s + 5, **DAY}],
        "rounds": 10**6,
        "time_limit_s": end_s + 36,
    }
    for name in names:
        if name not in ("adaptive", "paper"):
            cells.append("–")
            continue
        with gym.make("chromagym:AiboFindBall-v0", **keywords, truth=True) as env:
            worn, fresh, origin = agent_for(name, env, DAY), agent_for(name, env, DAY), None
            counts = np.zeros((7, 2, len(chromagym.COLORS), len(chromagym.COLORS)), int)
            for step in play(env, worn, first):
                if (since_s := step.time_s - end_s - 6) >= 0:
                    truth, odometry = step.info["truth"], Pose(*step.observation["odometry"].tolist())
                    origin = origin or (Pose(*truth["pose"].tolist()), odometry)
                    restarted = np.array(compose(origin[0], between(origin[1], odometry)))
                    fresh.act({**step.observation, "odometry": restarted})
                    for pooled, agent in zip(counts[int(since_s / 5)], (worn, fresh), strict=True):
                        pooled += confusion(truth["labels"], agent.percept.labels)
        changes = [mean_iou(after) - mean_iou(before) for after, before in counts[:6]]
        cells.append(mean(changes, 3) if origin else f"fell at {step.time_s:.0f} s")
    row(f"Change in mean IoU after {end_s // 60} min of random light (one run, 6 spans of 5 s)", cells)


def without(off: str, first: int, scale: int) -> None:
    options = {off: False} if off else {}
    usual = over("adaptive", unseen_lights(first, 10), first, scale, **options)
    extreme = over("adaptive", HARD.values(), first, 2 * scale, **options)
    reached = [f"{sum(t.success for t in run)}/{len(run)}" for run in (usual, extreme)]
    cells = ratio([t.early for t in usual]), reached[0], ratio([t.later for t in extreme]), reached[1]
    row(f"`{off}`" if off else "Nothing", cells)


def ablation(_: Sequence[str], first: int, scale: int) -> None:
    print(
        "\n| Switched off | Sudden: IoU at 0.5 s | Reached | Hard lights: IoU after 0.5 s | Reached |\n"
        + "|---" * 5
        + "|"
    )
    for off in ("", *AdaptiveOptions.model_fields):
        if off not in WHILE_LEARNING:
            without(off, first, scale)
    print("\n| Switched off | Learning in light that changes every 8 s |\n|---|---|")
    for off in WHILE_LEARNING:
        row(f"`{off}`", [lessons("adaptive", 8, range(first, first + 4 * scale), **{off: False})])


ROWS = {measure.__name__: measure for measure in (sudden, hard, learning, poses, drift, ablation)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=AGENTS)
    parser.add_argument("--first-seed", type=int, default=10_000, help="it also draws the unseen lights")
    parser.add_argument("--scale", type=int, choices=range(1, 11), default=1, help="times the episodes")
    given = parser.parse_args()
    row("Measure", (f"`{name}`" for name in given.agents))
    print("|---" * (len(given.agents) + 1) + "|")
    for name in given.rows:
        ROWS[name](given.agents, given.first_seed, given.scale)
    print(f"\nThis took {time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()
