"""Evaluating a policy as it learns, and the page that shows its curve."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
from stable_baselines3.common.base_class import BaseAlgorithm

from chromagym.agents.learned.agent import TrainedAgent
from chromagym.agents.learned.storage import NOTES, Trained
from chromagym.scenarios import pages
from chromagym.scenarios.charts import Chart, Point
from chromagym.scenarios.episode import briefing_of, play
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.statistics import Estimate, estimate

_MEASURES = {"success": "Success", "return": "Return"}


def evaluate(model: BaseAlgorithm, env: gym.Env[Any, Any], episodes: int) -> dict[str, float | None]:
    """The curve's columns: the policy's best actions on seeds from 0, and its latest training episodes."""
    agent = TrainedAgent(Trained(model.policy, getattr(model, NOTES)["step_s"]), briefing_of(env))
    successes, returns = [], []
    for seed in range(episodes):
        total = 0.0
        for step in play(env, agent, seed):
            total += step.reward
        successes.append(float(step.info["is_success"]))
        returns.append(total)
    columns: dict[str, float] = {}
    for name, each in (("success", estimate(successes, True)), ("return", estimate(returns, False))):
        columns |= {name: each.mean, f"{name}_low": each.low, f"{name}_high": each.high}
    columns["training_success"] = estimate(model.ep_success_buffer or (), True).mean
    columns["training_return"] = estimate((each["r"] for each in model.ep_info_buffer or ()), False).mean
    return {name: None if math.isnan(value) else value for name, value in columns.items()}


def page(scenario: Scenario, curve: Sequence[Mapping[str, Any]], command: str) -> bytes:
    caption = "Bars are 95% intervals. In training the policy explores, and its env may be another."
    charts = [
        Chart(
            caption,
            "Thousands of steps",
            title,
            {"Evaluation": _points(curve, name), "Training, last 100": _points(curve, f"training_{name}")},
        )
        for name, title in _MEASURES.items()
    ]
    settings = scenario.model_dump(mode="json", include={"env", "env_args", "train"}, exclude_none=True)
    return pages.render(
        "train.html",
        "chromagym train",
        scenario=scenario,
        last=curve[-1],
        charts=charts,
        command=command,
        settings=pages.as_yaml(settings),
    )


def _points(curve: Sequence[Mapping[str, Any]], column: str) -> list[Point]:
    def value(row: Mapping[str, Any], end: str) -> float:
        found = row.get(column + end)
        return math.nan if found is None else float(found)

    return [
        Point(row["steps"] / 1000, Estimate(value(row, ""), value(row, "_low"), value(row, "_high"), 1))
        for row in curve
    ]
