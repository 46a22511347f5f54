"""What a worker can be asked to do: find an agent, calibrate it, or play an episode."""

import abc
import functools
import pickle
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from chromagym.scenarios.arenas import BUILT_IN
from chromagym.scenarios.calibrations import calibrated
from chromagym.scenarios.factories import find_factory
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import Outcome
from chromagym.scenarios.scoring.outcome import score_episode
from chromagym.scenarios.sweeping.pool import Failure
from chromagym.scenarios.sweeping.shipping import first_difference

Tick = Callable[[], None]


@dataclass(frozen=True)
class Job(abc.ABC):
    """Work on a cell, for the code in that manifest. No tick for `stall_s` counts as a hang."""

    cell: Scenario
    manifest: frozenset[str]
    stall_s: float

    def run(self, tick: Tick) -> Any:
        if name := first_difference(self.cell.sources, self.manifest):
            cause = f"A worker's {name} is missing, or is not what the sweep began with. Was it changed?"
            return Failure(cause, is_fatal=True)
        return self._run(tick)

    @abc.abstractmethod
    def _run(self, tick: Tick) -> Any: ...

    @property
    def kernels(self) -> Hashable:
        """Jobs that agree on this need the same compiled code."""
        choices = (self.cell.env_args.get(key) for key in ("locomotion", "renderer"))
        return self.cell.env, *choices, self.cell.agent if self.cell.agent in BUILT_IN else None


class FindAgent(Job):
    def _run(self, tick: Tick) -> None:  # noqa: ARG002
        find_factory(self.cell.recipe)


class Calibrate(Job):
    """Gives the knowledge packed small, since it travels with each episode."""

    def _run(self, tick: Tick) -> bytes | None:
        knowledge = calibrated(self.cell, tick)
        return None if knowledge is None else zlib.compress(pickle.dumps(knowledge), 1)


@dataclass(frozen=True)
class Play(Job):
    seed: int
    knowledge: bytes | None

    def _run(self, tick: Tick) -> Outcome:
        knowledge = None if self.knowledge is None else pickle.loads(_inflated(self.knowledge))
        return score_episode(self.cell, self.seed, knowledge, tick)


_inflated = functools.lru_cache(4)(zlib.decompress)
