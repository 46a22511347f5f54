"""Letting an agent learn its colours, once for all the episodes that can share them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, cast

import gymnasium as gym
import pydantic

from chromagym.agents.base import Knowledge, Learner
from chromagym.checks import InputError, Settings
from chromagym.scenarios import cache, fingerprint
from chromagym.scenarios.episode import Step, briefing_of, play
from chromagym.scenarios.oracle import fit_to_truth
from chromagym.scenarios.seeding import seeded_agent
from chromagym.sim.fixtures import Colored
from chromagym.sim.lighting import Lux

if TYPE_CHECKING:
    from chromagym.scenarios.scenario import Scenario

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


def calibration_key(cell: "Scenario") -> str | None:
    """The same for cells that can share a calibration; None with no light to learn. No agent's code runs."""
    return _key(cell.agent, world_of(cell.env_settings), cell.calibrate) if cell.calibrate else None


def calibrated(cell: "Scenario", tick: Callable[[], None] = lambda: None) -> Knowledge | None:
    """What the cell's agent knows before an episode; None if it learns nothing. `tick` follows each step."""
    if not is_learner(cell):
        return None
    return cached_colors(cell.agent, world_of(cell.env_settings), cell.calibrate, lambda _env, _step: tick())


def is_learner(cell: "Scenario") -> bool:
    """Whether the cell has lights to calibrate under, and an agent that can learn."""
    if not cell.calibrate:
        return False
    with cell.make_env() as env:
        briefing = briefing_of(env)
    with seeded_agent(cell.agent, briefing, CALIBRATION_SEED) as agent:
        return isinstance(agent, Learner)


def cached_colors(
    name: str, world: Mapping[str, Any], lights: Sequence[CalibrationLight], watch: Watcher | None = None
) -> Knowledge:
    """`learn_colors` through the cache on disk."""
    if not fingerprint.describes_running_code(name):
        return learn_colors(name, world, lights, watch)
    key = _key(name, world, lights)
    if (knowledge := cache.load(key)) is None:
        knowledge = learn_colors(name, world, lights, watch)
        if key == _key(name, world, lights):  # No file was edited meanwhile.
            cache.store(key, knowledge)
    return knowledge


def _key(name: str, world: Mapping[str, Any], lights: Sequence[CalibrationLight]) -> str:
    described = fingerprint.code_fingerprint(name), name, sorted(world.items()), tuple(lights)
    return hashlib.sha256(repr(described).encode()).hexdigest()[:32]


def world_of(settings: Settings) -> dict[str, Any]:
    """The env's keywords that a calibration shares."""
    return {key: getattr(settings, key) for key in _SAME_WORLD}


def learn_colors(
    name: str,
    world: Mapping[str, Any],
    lights: Sequence[CalibrationLight],
    watch: Watcher | None = None,
    *,
    truth: bool = False,
) -> Knowledge:
    """What a learner knows after learning under each light in turn. The same arguments give the same result.

    `watch` is shown each step, whose `info` holds the truth if `truth` is set.
    """
    knowledge: Knowledge = {}
    for index, light in enumerate(lights):
        keywords = light.model_dump(exclude_none=True)
        with (
            gym.make("AiboColorLearning-v0", **world, **keywords, truth=truth or name == ORACLE) as env,
            seeded_agent(name, briefing_of(env), CALIBRATION_SEED) as agent,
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
