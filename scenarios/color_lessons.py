"""The lights of a calibration, and letting a soccer agent learn its colours under them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, cast

import gymnasium as gym
import pydantic

from chromagym.agents.base import Knowledge, Learner
from chromagym.checks import InputError
from chromagym.scenarios.episode import Step, briefing_of, play
from chromagym.scenarios.factories import Recipe
from chromagym.scenarios.oracle import fit_to_truth
from chromagym.scenarios.seeding import seeded_agent
from chromagym.sim.fixtures import Colored
from chromagym.sim.lighting import Lux
from chromagym.validation import Settings

CALIBRATION_SEED = 0
MAX_LIGHTS = 32
ORACLE = "oracle"
# What makes it the same robot in the same room. The task's own keywords and its light stay behind.
_SAME_WORLD = ("camera", "layout", "robots", "clutter", "locomotion", "renderer")

Watcher = Callable[[gym.Env[Any, Any], Step], None]


class CalibrationLight(Colored):
    """A constant light: `lux`, with `kelvin` or `spectrum`."""

    lux: Lux | None = None


def _few_lights(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        raise InputError(f"must be a list of lights, each with lux and kelvin or spectrum, not {given!r:.60}")
    if len(given) > MAX_LIGHTS:
        raise InputError(f"{len(given)} lights are more than the limit of {MAX_LIGHTS}")
    return given


CalibrationLights = Annotated[tuple[CalibrationLight, ...], pydantic.BeforeValidator(_few_lights)]


def world_of(settings: Settings) -> dict[str, Any]:
    """The env's keywords that a calibration shares."""
    return {key: getattr(settings, key) for key in _SAME_WORLD}


def learn_colors(
    recipe: Recipe,
    world: Mapping[str, Any],
    lights: Sequence[CalibrationLight],
    watch: Watcher | None = None,
    *,
    truth: bool = False,
) -> Knowledge:
    """What a learner knows after learning under each light in turn. The same arguments give the same result.

    `watch` is shown each step, whose `info` holds the truth if `truth` is set.
    """
    name = recipe.name
    knowledge: Knowledge = {}
    for index, light in enumerate(lights):
        keywords = light.model_dump(exclude_none=True)
        with (
            gym.make("AiboColorLearning-v0", **world, **keywords, truth=truth or name == ORACLE) as env,
            seeded_agent(recipe, briefing_of(env), CALIBRATION_SEED) as agent,
        ):
            learner = cast(Learner, agent)
            if index and getattr(learner, "learns_one_light", False):
                break
            if name == ORACLE:
                return fit_to_truth(env)
            if index:
                learner.set_knowledge(knowledge)
            for step in play(env, learner, CALIBRATION_SEED):
                if watch:
                    watch(env, step)
        if learner.is_learning:
            raise InputError(
                f"calibrate.{index}: {name!r} had not learned its colours after {step.time_s:.0f} simulated "
                f"seconds under {keywords}. Is that light too dim or too bright for the camera's settings?"
            )
        knowledge = learner.get_knowledge()
    return knowledge
