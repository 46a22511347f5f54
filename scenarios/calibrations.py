"""What an agent learns before its episodes, once for all those that can share it."""

import abc
import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from chromagym.agents.base import Agent, Knowledge, Learner
from chromagym.agents.tabletop.survey import shipped_survey
from chromagym.envs.keywords import CommonSettings
from chromagym.scenarios import cache, fingerprint
from chromagym.scenarios.arenas import SOCCER, TABLETOP, Arena, arena_of
from chromagym.scenarios.color_lessons import CALIBRATION_SEED, CalibrationLight, learn_colors, world_of
from chromagym.scenarios.episode import briefing_of
from chromagym.scenarios.factories import Recipe
from chromagym.scenarios.operator_training.outcomes import KEPT_KEYWORDS, measure
from chromagym.scenarios.seeding import seeded_agent
from chromagym.scenarios.user_code import Source
from chromagym.vision.operators import OPERATORS, Operator

if TYPE_CHECKING:
    from chromagym.scenarios.scenario import Scenario

Tick = Callable[[], None]


@dataclass(frozen=True)
class Calibration(abc.ABC):
    """That of one agent, for an env with those settings. Nothing but `learn` runs an agent's code."""

    recipe: Recipe
    settings: Any
    lights: Sequence[CalibrationLight]
    env_sources: Sequence[str] = ()
    """The `module:attribute` names among the env's keywords."""

    @property
    @abc.abstractmethod
    def is_wanted(self) -> bool: ...

    @abc.abstractmethod
    def suits(self, agent: Agent) -> bool:
        """Whether the agent can take the result."""

    @abc.abstractmethod
    def learn(self, tick: Tick) -> Knowledge: ...

    @abc.abstractmethod
    def _inputs(self) -> tuple[object, Sequence[Source]] | None:
        """All that the result depends on: settings and users' code. None if that cannot be told."""

    def key(self) -> str | None:
        if (inputs := self._inputs()) is None:
            return None
        described = fingerprint.code_fingerprint(*inputs[1]), inputs[0], tuple(self.lights)
        return hashlib.sha256(repr(described).encode()).hexdigest()[:32]

    def knowledge(self, tick: Tick = lambda: None) -> Knowledge:
        """`learn` through the cache on disk."""
        inputs = self._inputs()
        if not inputs or not fingerprint.describes_running_code(*inputs[1]) or not (key := self.key()):
            return self.learn(tick)
        if (knowledge := cache.load(key)) is None:
            knowledge = self.learn(tick)
            if key == self.key():  # No file was edited meanwhile.
                cache.store(key, knowledge)
        return knowledge


class _Colors(Calibration):
    """On the field, the agent learns its colours by itself."""

    @property
    def is_wanted(self) -> bool:
        return bool(self.lights)

    def suits(self, agent: Agent) -> bool:
        return isinstance(agent, Learner)

    def learn(self, tick: Tick) -> Knowledge:
        return learn_colors(self.recipe, world_of(self.settings), self.lights, lambda _env, _step: tick())

    def _inputs(self) -> tuple[object, Sequence[Source]] | None:
        try:
            arguments = json.dumps(self.recipe.args, sort_keys=True)
        except (TypeError, ValueError):  # The repr of an array or a model does not say all that it holds.
            return None
        return (self.recipe.name, arguments, sorted(world_of(self.settings).items())), self.recipe.sources


class _Operators(Calibration):
    """On the table, the training phase surveys the operators. The survey is the same for every agent."""

    @property
    def is_wanted(self) -> bool:
        factory = TABLETOP.agents.get(self.recipe.name)
        return factory is None or (hasattr(factory, "set_knowledge") and not self._is_shipped)

    def suits(self, agent: Agent) -> bool:
        return hasattr(agent, "set_knowledge")

    def knowledge(self, tick: Tick = lambda: None) -> Knowledge:
        return shipped_survey().as_knowledge() if self._is_shipped else super().knowledge(tick)

    def learn(self, tick: Tick) -> Knowledge:
        lights = [light.model_dump(exclude_none=True) for light in self.lights]
        return measure(self._keywords, lights, tick=tick).as_knowledge()

    def _inputs(self) -> tuple[object, Sequence[Source]] | None:
        homes = [self._home(operator) for operator in self.settings.operators]
        if None in homes:
            return None
        sources = [home for home in homes if home and home not in OPERATORS]
        return sorted({**self._keywords, "operators": homes}.items()), sources

    @property
    def _keywords(self) -> dict[str, Any]:
        return {key: getattr(self.settings, key) for key in KEPT_KEYWORDS}

    @property
    def _is_shipped(self) -> bool:
        return not self.lights and all(each in OPERATORS.values() for each in self.settings.operators)

    def _home(self, operator: Operator) -> str | None:
        """Its built-in name, or the `module:attribute` that holds it, whose source then describes it."""
        if operator in OPERATORS.values():
            return operator.name
        own = getattr(operator.function, "__module__", None)
        for module in [*(source.partition(":")[0] for source in self.env_sources), own]:
            for attribute, value in getattr(sys.modules.get(module or ""), "__dict__", {}).items():
                if isinstance(value, Operator) and value == operator:
                    return f"{module}:{attribute}"
        return None


_CALIBRATIONS: dict[Arena, type[Calibration]] = {SOCCER: _Colors, TABLETOP: _Operators}


def calibration_for(
    recipe: Recipe, settings: CommonSettings, lights: Sequence[CalibrationLight], env_sources: Sequence[str]
) -> Calibration | None:
    """None if there is nothing to learn."""
    calibration = _CALIBRATIONS[arena_of(type(settings))](recipe, settings, lights, env_sources)
    return calibration if calibration.is_wanted else None


def calibration_key(cell: "Scenario") -> str | None:
    """The same for cells that can share a calibration; None with nothing to learn. No agent's code runs."""
    if (calibration := _of(cell)) is None:
        return None
    # A user's agent may turn out to take none.
    return repr([calibration.key() or cell.env_args, cell.recipe if cell.recipe.sources else None])


def calibrated(cell: "Scenario", tick: Tick = lambda: None) -> Knowledge | None:
    """What the cell's agent knows before an episode; None if it learns nothing. `tick` shows progress."""
    return calibration.knowledge(tick) if (calibration := due_calibration(cell)) else None


def due_calibration(cell: "Scenario") -> Calibration | None:
    """The cell's, if it has something to learn and an agent that can."""
    if (calibration := _of(cell)) is None:
        return None
    with cell.make_env() as env:
        briefing = briefing_of(env)
    with seeded_agent(cell.recipe, briefing, CALIBRATION_SEED) as agent:
        return calibration if calibration.suits(agent) else None


def _of(cell: "Scenario") -> Calibration | None:
    return calibration_for(cell.recipe, cell.env_settings, cell.calibrate, cell.env_sources)
