"""Compare `hippo-plus` with `hippo` on paired episodes, under lights that neither was tuned on."""

import argparse
import functools
import multiprocessing
import time
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from chromagym.agents.registry import TABLETOP_AGENTS
from chromagym.agents.tabletop.base import TabletopAgent
from chromagym.agents.tabletop.forecasts import fit_forecaster
from chromagym.agents.tabletop.habits import fit_habits
from chromagym.agents.tabletop.lineage import fit_lineage
from chromagym.agents.tabletop.timing import planning_time_s
from chromagym.envs.tabletop_query import TabletopQuery
from chromagym.scenarios.scoring.statistics import Estimate, estimate, paired
from chromagym.world.questions import EXAMPLES

LIGHTS: dict[str, list[dict[str, Any]]] = {
    "Other lux": [{"lux": lux, "kelvin": 3500} for lux in (200, 250, 2800, 3200)],
    "Other kelvin": [{"lux": 900, "kelvin": kelvin} for kelvin in (2000, 2150, 5700, 6500)],
    "Fluorescent, LED": [{"lux": 800, "spectrum": name} for name in ("FL2", "FL11", "LED-B2", "LED-B4")],
    "Mixed lamps": [
        {
            "lighting": {
                "kelvin": kelvin,
                "lamps": {
                    "main": {"position": [-1, 0, 2.6]},
                    "window": {"position": [1.5, 1, 2], "spectrum": spectrum},
                },
            }
        }
        for kelvin in (2700, 3200)
        for spectrum in ("D65", "FL2")
    ],
    "A change in the episode": [
        {"lighting": [{"at": 0, "lux": 1000, "kelvin": 3200}, {"at": 0.4, "over": over, **light}]}
        for over in (0, 1)
        for light in ({"lux": 300, "kelvin": 2300}, {"lux": 2000, "kelvin": 6000})
    ],
}
ABLATIONS = "habits", "cues", "light", "lineage"
BINS = 0, 0.7, 0.9, 0.97, 0.99, 1.001


class Episode(NamedTuple):
    is_right: bool
    cost: float
    confidence: float
    light: str
    form: str
    cause: str


@functools.cache
def env_for(alpha: float) -> TabletopQuery:
    return TabletopQuery(alpha=alpha)


def play(name: str, alpha: float, without: str, objects: int, seed: int) -> Episode:
    env, rng = env_for(alpha), np.random.default_rng(seed)
    agent = TABLETOP_AGENTS[name](env.briefing, **({without: False} if without else {}))
    family = list(LIGHTS)[seed % len(LIGHTS)]
    options = {**LIGHTS[family][rng.integers(4)], "objects": objects or int(rng.integers(2, 9))}
    observation, info = env.reset(seed=seed, options=options)
    while "is_success" not in info:
        observation, *_, info = env.step(agent.act(observation))
    is_right, confidence = info["is_success"], agent.percept.confidence
    why = "" if is_right else cause(env, agent)
    return Episode(is_right, info["cost"], confidence, family, env.question.form, why)


def cause(env: TabletopQuery, agent: TabletopAgent) -> str:
    """Why an answer was wrong, from the truth about the regions that were left."""
    beliefs = agent.percept.beliefs
    held = {slot: set(env.key.objects_in(env.inspection.region(slot))) for slot in beliefs}
    sought = {index for index, kind in enumerate(env.kinds) if env.question.matches(kind)}
    if sought - set().union(*held.values()):
        return "A match has no region"
    suspects = [slot for slot in held if (beliefs[slot] > 0.5) != bool(held[slot] & sought)]
    suspects = suspects or [slot for slot in held if held[slot] & sought]
    if any(len(held[slot]) > 1 for slot in suspects):
        return "Objects were never parted"
    if any(held[slot] & held[other] for slot in suspects for other in held if other != slot):
        return "One object lies in two regions"
    return "A piece was misread" if any(map(agent.is_piece, suspects)) else "A lone object was misread"


def column(episodes: list[Episode], name: str) -> np.ndarray:
    return np.array([getattr(episode, name) for episode in episodes])


def interval(found: Estimate, scale: float = 1) -> str:
    return f"{found.mean * scale:.1f} ({found.low * scale:.1f} to {found.high * scale:.1f})"


def scores(episodes: list[Episode]) -> list[Any]:
    rights = column(episodes, "is_right")
    return [
        (~rights).sum(),
        interval(estimate(rights.tolist(), True), 100),
        f"{column(episodes, 'confidence').mean() * 100:.1f}",
        interval(estimate(column(episodes, "cost").tolist(), False)),
    ]


def print_table(header: list[str], rows: list[list[Any]]) -> None:
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def print_comparison(hippo: list[Episode], plus: list[Episode]) -> None:
    arms = hippo, plus
    rights = np.array([column(arm, "is_right") for arm in arms])
    draws = np.random.default_rng(0).integers(len(hippo), size=(4000, len(hippo)))
    errors = (~rights)[:, draws].sum(axis=2)
    low, high = np.quantile(errors[1] / np.maximum(errors[0], 1), [0.025, 0.975])
    saving = paired(*(column(arm, "cost").tolist() for arm in arms), False)
    print(
        f"Ratio of errors: {(~rights[1]).sum() / max((~rights[0]).sum(), 1):.2f} ({low:.2f} to {high:.2f})."
    )
    print(f"Cost saved: {interval(saving)}.\n")
    rows = []
    for field in "light", "form":
        for value in np.unique(column(plus, field)):
            chosen = column(plus, field) == value
            costs = (f"{column(arm, 'cost')[chosen].mean():.0f}" for arm in arms)
            rows.append([value, chosen.sum(), *(~rights[:, chosen]).sum(axis=1), *costs])
    header = ["Light or form", "Episodes", "Errors: `hippo`", "`hippo-plus`", "Cost: `hippo`", "`hippo-plus`"]
    print_table(header, rows)
    rows = []
    for name, arm, right in zip(("hippo", "hippo-plus"), arms, rights, strict=True):
        stated = column(arm, "confidence")
        for index in np.unique(places := np.digitize(stated, BINS)):
            chosen = places == index
            span = f"{BINS[index - 1]:.0%} to {BINS[index]:.0%}"
            observed = interval(estimate(right[chosen].tolist(), True), 100)
            rows.append([f"`{name}`", span, chosen.sum(), f"{stated[chosen].mean() * 100:.1f}", observed])
    print_table(["Agent", "Confidence", "Episodes", "Stated, %", "Right, %"], rows)
    causes = [Counter(episode.cause for episode in arm if episode.cause) for arm in arms]
    rows = [[why, *(own[why] for own in causes)] for why, _ in (causes[0] + causes[1]).most_common()]
    print_table(["Cause of an error", "`hippo`", "`hippo-plus`"], rows)


def print_times() -> None:
    briefing = env_for(10).briefing
    statistics, start_s = TABLETOP_AGENTS["hippo-plus"](briefing).statistics, time.process_time()
    for fit in fit_habits, fit_lineage, fit_forecaster:
        fit(statistics)
    print(f"Fitting the survey: {time.process_time() - start_s:.1f} s of CPU.\n")
    rows = []
    for regions in 1, 8, 16:
        times_s = (
            max(planning_time_s("hippo-plus", briefing, regions, cached, query) for query in EXAMPLES)
            for cached in (False, True)
        )
        rows.append([regions, *(f"{own * 1e3:.0f}" for own in times_s)])
    print_table(["Regions", "First action: cold, ms", "Warm, ms"], rows)


def main() -> None:
    parts = ["main", "crowded", "alpha", "ablation", "times"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1500)
    parser.add_argument("--first-seed", type=int, default=30_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    header, names = ["Errors", "Right, %", "Stated, %", "Cost"], ("hippo", "hippo-plus")
    with multiprocessing.get_context("spawn").Pool(given.workers) as pool:

        def arm(name: str, alpha: float, count: int, without: str = "", objects: int = 0) -> list[Episode]:
            seeds = range(given.first_seed, given.first_seed + count)
            return pool.map(functools.partial(play, name, alpha, without, objects), seeds, 10)

        count, plus = given.episodes, []
        if "main" in given.parts:
            hippo, plus = (arm(name, 10, count) for name in names)
            print_table(["Agent", *header], [["`hippo`", *scores(hippo)], ["`hippo-plus`", *scores(plus)]])
            print_comparison(hippo, plus)
        if "alpha" in given.parts:
            rows = [[own, f"`{name}`", *scores(arm(name, own, count))] for own in (1, 3) for name in names]
            print_table(["α", "Agent", *header], rows)
        if "crowded" in given.parts:
            rows = [[f"`{name}`", *scores(arm(name, 10, count // 10, objects=16))] for name in names]
            print_table(["16 objects", *header], rows)
        if "ablation" in given.parts:
            rows = [["None", *scores(plus[: count // 2] or arm("hippo-plus", 10, count // 2))]]
            rows += [[f"`{key}`", *scores(arm("hippo-plus", 10, count // 2, key))] for key in ABLATIONS]
            print_table(["Option turned off", *header], rows)
    if "times" in given.parts:
        print_times()


if __name__ == "__main__":
    main()
