"""How surely an agent learns its colours, and how well it then places objects and itself, while it walks."""

import argparse
import math
from collections import defaultdict
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import stats

import chromagym
from chromagym import COLORS
from chromagym.agents.viewpoints import colors_on_show, nearest_lesson
from chromagym.scenarios.episode import briefing_of, play
from chromagym.scenarios.scoring.metrics import confusion, pixel_accuracy
from chromagym.world.scene import Pose, wrap

FIRST_SEED = 10_000
LIGHT = {"lux": 1000, "kelvin": 3200}
HARD_LIGHTS = [{"lux": 400, "kelvin": 2300}, {"lux": 1600, "kelvin": 4000}, {"lux": 1600, "kelvin": 2300}]
TASKS = [("ColorLearning", {})] * 3 + [("FindBall", {"rounds": 100}), ("GoToPose", {"goals": 20})]
CHANGE_S, RELEARN_S, LONGEST_S = 3, 12, 180
RANDOM_VIEWS = 20
LEAST_IOU = np.array([0.35 if color == "white" else 0.5 for color in COLORS[1:]])
"""White in shade, or thinned by distance, has the colour of the walls."""
NEAR_M = (0.5, 1.5)


def mean_and_margin(values: list[float], digits: int = 1) -> str:
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.{digits}f} ± {margin:.{digits}f}"


def world_for(seed: int) -> dict[str, Any]:
    """Its own layout and 0, 2 or 4 standing robots. Three in seven have one of the hardest lights."""
    lux, kelvin = np.random.default_rng(seed).uniform((400, 2300), (1600, 4000)).tolist()
    light = HARD_LIGHTS[seed % 7] if seed % 7 < len(HARD_LIGHTS) else {"lux": lux, "kelvin": kelvin}
    return {"layout": seed, "robots": seed % 3 * 2, "locomotion": ("walk", "glide")[seed % 2], **light}


def learn(env: gym.Env, agent: Any, seed: int, from_s: float) -> tuple[dict[str, Any], list[float]]:
    """Play until `from_s`, then learn. Returns the last `info`, and the pose's error at each step."""
    observation, info = env.reset(seed=seed)
    agent.reset(seed)
    while info["time_s"] < from_s:
        observation, *_, info = env.step(agent.act(observation))
    agent.start_learning()
    errors_m = []
    while agent.is_learning and info["time_s"] < from_s + LONGEST_S:
        action = agent.act(observation)
        errors_m.append(math.dist(agent.percept.pose[:2], info["truth"]["pose"][:2]))
        observation, *_, info = env.step(action)
    return info, errors_m


def look_around(agent_name: str, knowledge: Any, world: dict[str, Any], seed: int) -> np.ndarray:
    """The confusion of labels in rooms never seen: from two spots near each colour, and from random ones."""
    counts = []
    with gym.make("chromagym:AiboColorLearning-v0", **{**world, "locomotion": "glide"}, truth=True) as env:
        agent, briefing = chromagym.make_agent(agent_name, env), briefing_of(env)
        agent.set_knowledge(knowledge)
        lessons = [
            nearest_lesson(briefing, Pose(x, 0), [color], briefing.ball, ())
            for color in colors_on_show(briefing)
            for x in (-2, 2)
        ]
        for index, start in enumerate([lesson.viewpoint for lesson in lessons] + [None] * RANDOM_VIEWS):
            observation, info = env.reset(seed=100 * seed + index, options={"start": start})
            agent.reset(seed)
            agent.act(observation)
            counts.append(confusion(info["truth"]["labels"], agent.percept.labels))
    return np.sum(counts, axis=0)


def ious(counts: np.ndarray) -> np.ndarray:
    """For each colour but "other"; NaN where it is not in view."""
    right, true, given = counts.diagonal()[1:], counts.sum(axis=1)[1:], counts.sum(axis=0)[1:]
    return np.where(true > 0, right / np.maximum(true + given - right, 1), np.nan)


def learning(agent_name: str, seeds: range) -> None:
    """Three in five learn from nothing. The rest play another task as the light changes, then relearn."""
    with gym.make("chromagym:AiboColorLearning-v0") as env:
        known = chromagym.make_agent(agent_name, env, calibrate=[LIGHT]).get_knowledge()
    runs, on_field, overall = defaultdict(list), [], []
    for seed in seeds:
        world, (task, keywords) = world_for(seed), TASKS[seed % len(TASKS)]
        light = {key: world[key] for key in LIGHT}
        change = {"lux": None, "kelvin": None, "lighting": [{"at": 0, **LIGHT}, {"at": CHANGE_S, **light}]}
        settings = {**world, **keywords, **(change if keywords else {})}
        with gym.make(f"chromagym:Aibo{task}-v0", **settings, time_limit_s=400, truth=True) as env:
            agent, from_s = chromagym.make_agent(agent_name, env), RELEARN_S if keywords else 0
            agent.set_knowledge(known)
            info, errors_m = learn(env, agent, seed, from_s)
        counts = look_around(agent_name, agent.get_knowledge(), world, seed)
        overall.append(ious(counts))
        # Some clutter has the field's colours, so only the field's own pixels tell right from wrong.
        on_field.append(ious(counts * (np.arange(len(COLORS)) > 0)[:, None]))
        if task == "GoToPose":  # It has no use for orange.
            on_field[-1][COLORS.index("orange") - 1] = overall[-1][COLORS.index("orange") - 1] = np.nan
        is_right = not agent.is_learning and not (on_field[-1] < LEAST_IOU).any() and errors_m[-1] < 0.15
        runs[task].append((is_right, info["time_s"] - from_s, pixel_accuracy(counts), np.mean(errors_m)))
        if not is_right:
            print(f"Seed {seed}, {task}: IoU {on_field[-1].round(2)}, {errors_m[-1]:.2f} m off", flush=True)
    for task, own in runs.items():
        rights, times_s, accuracies, errors_m = np.transpose(own)
        low, high = stats.binomtest(int(rights.sum()), len(own)).proportion_ci(method="wilson")
        print(
            f"{task}: right {rights.sum():.0f}/{len(own)} ({low:.0%}–{high:.0%}), "
            f"in {mean_and_margin(times_s, 0)} s (most {times_s.max():.0f}), "
            f"pixels right {mean_and_margin(100 * accuracies)}% (least {accuracies.min():.1%}), "
            f"pose error {mean_and_margin(100 * errors_m)} cm"
        )
    for color, own, anywhere in zip(COLORS[1:], np.transpose(on_field), np.transpose(overall), strict=True):
        print(
            f"IoU of {color}: on the field {np.nanmean(own):.2f} (least {np.nanmin(own):.2f}), "
            f"with the room {np.nanmean(anywhere):.2f}"
        )


def placing(agent_name: str, episodes: int) -> None:
    """Means are taken in each episode first, since its frames are not independent."""
    means = defaultdict(list)
    with gym.make("chromagym:AiboGoToPose-v0", **LIGHT, truth=True) as env:
        agent = chromagym.make_agent(agent_name, env, calibrate=[LIGHT])
        places = {target.body.name: target.pose[:2] for target in briefing_of(env).targets}
        for seed in range(FIRST_SEED, FIRST_SEED + episodes):
            errors = defaultdict(list)
            for step in play(env, agent, seed):
                true, places["ball"] = Pose(*step.info["truth"]["pose"]), step.info["truth"]["ball"]
                for name, pose in (("pose", step.percept.pose), ("odometry", step.observation["odometry"])):
                    errors[name, "cm"].append((100 * math.dist(true[:2], pose[:2]), wrap(true[2] - pose[2])))
                for name, range_m, bearing_rad, _ in step.percept.detections:
                    true_m, true_rad = true.relative(*places[name])
                    if NEAR_M[0] <= true_m <= NEAR_M[1]:
                        kind = "ball" if name == "ball" else "goal" if name.endswith("goal") else "beacon"
                        errors[kind, "%"].append((100 * (range_m / true_m - 1), wrap(bearing_rad - true_rad)))
            for key, values in errors.items():
                means[key].append(np.abs(values).mean(axis=0))
    for (name, unit), values in means.items():
        if len(values) > 1:
            distances, angles = np.transpose(values)
            spreads = f"{mean_and_margin(distances)} {unit}, {mean_and_margin(np.degrees(angles), 2)}°"
            print(f"Mean error of {name}: {spreads}, n = {len(values)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="static")
    parser.add_argument("--episodes", type=int, default=100, help="of learning; walking to poses gets 6%%")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED, help="of learning")
    given = parser.parse_args()
    if given.episodes < 10:
        parser.error("--episodes must be 10 or more")
    learning(given.agent, range(given.first_seed, given.first_seed + given.episodes))
    placing(given.agent, max(given.episodes * 6 // 100, 2))


if __name__ == "__main__":
    main()
