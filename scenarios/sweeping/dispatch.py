"""Keeping a pool busy with the missing episodes, each calibration ahead of those that need it."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

from chromagym.checks import InputError
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping.jobs import Calibrate, FindAgent, Play
from chromagym.scenarios.sweeping.plan import Plan
from chromagym.scenarios.sweeping.pool import Failure, Pool
from chromagym.scenarios.sweeping.store import Store

_POLL_S = 0.5


class Place(NamedTuple):
    """A cell of one sweep's grid."""

    plan: Plan
    store: Store
    position: int


class Tally(NamedTuple):
    """What has been stored since the last one."""

    episodes: int
    errors: int
    calibrating: int


def check_agents(plans: Sequence[Plan], pool: Pool, stall_s: float) -> None:
    """Refuse a user's agent that cannot be imported or take its arguments. A worker tries: it may hang."""
    found = {
        (cell.agent, cell.agent_keywords): (plan, cell)
        for plan in plans
        for cell in plan.cells
        if ":" in cell.agent
    }
    for (agent, _), (plan, cell) in found.items():
        job = FindAgent(plan.lone_cell(cell), cell.manifest, stall_s)
        if isinstance(failure := pool.submit(job).result(), Failure):
            is_complete = failure.is_fatal or failure.cause.startswith("Agent ")
            raise InputError(failure.cause if is_complete else f"Importing agent {agent!r}: {failure.cause}")


class Dispatcher:
    """Only a few jobs a worker exist at any time, however large the sweep."""

    def __init__(self, places: Sequence[Place], pool: Pool, stall_s: float) -> None:
        self._pool, self._stall_s = pool, stall_s
        groups: dict[str | None, list[Place]] = {}
        for place in places:
            if next(place.store.missing_seeds(place.position), None) is not None:
                groups.setdefault(place.plan.cells[place.position].calibration, []).append(place)
        self._ready = deque([self._plays(groups.pop(None, []), None)])
        self._uncalibrated = deque(groups.values())
        self._calibrating: dict[Future[Any], list[Place]] = {}
        self._playing: dict[Future[Any], tuple[Place, int]] = {}

    def run(self) -> Iterator[Tally]:
        """Play and store them all, with a tally after each write and at least twice a second."""
        while True:
            self._top_up()
            if not (running := [*self._calibrating, *self._playing]):
                return
            finished = wait(running, _POLL_S, FIRST_COMPLETED).done
            yield Tally(0, 0, len(self._calibrating))
            for future in finished:
                answer = future.result()
                if isinstance(answer, Failure) and answer.is_fatal:
                    raise InputError(f"{answer.cause} The episodes stored so far are kept.")
                yield from self._settle(future, answer)

    def _top_up(self) -> None:
        size = max(self._pool.size, 1)
        while len(self._calibrating) + len(self._playing) < 2 * size + 1:
            # Calibrations run ahead, but not so far that their results pile up in memory.
            if self._uncalibrated and len(self._calibrating) + len(self._ready) <= 2 * size:
                group = self._uncalibrated.popleft()
                self._calibrating[self._pool.submit(Calibrate(*self._arguments(group[0])))] = group
            elif not self._ready:
                return
            elif (play := next(self._ready[0], None)) is None:
                self._ready.popleft()
            else:
                place, job = play
                self._playing[self._pool.submit(job)] = place, job.seed

    def _settle(self, future: Future[Any], answer: Any) -> Iterator[Tally]:
        if future in self._playing:
            (_, store, position), seed = self._playing.pop(future)
            if isinstance(answer, Failure):
                store.add_error(position, seed, answer.cause)
            else:
                store.add(position, seed, answer)
            store.commit()
            yield Tally(1, isinstance(answer, Failure), len(self._calibrating))
        elif isinstance(answer, Failure):
            for _, store, position in self._calibrating.pop(future):
                seeds = list(store.missing_seeds(position))
                for seed in seeds:
                    store.add_error(position, seed, f"Calibration failed: {answer.cause}")
                store.commit()
                yield Tally(len(seeds), len(seeds), len(self._calibrating))
        else:
            self._ready.append(self._plays(self._calibrating.pop(future), answer))

    def _plays(self, places: Sequence[Place], knowledge: bytes | None) -> Iterator[tuple[Place, Play]]:
        for place in places:
            arguments = self._arguments(place)
            for seed in place.store.missing_seeds(place.position):
                yield place, Play(*arguments, seed, knowledge)

    def _arguments(self, place: Place) -> tuple[Scenario, frozenset[str], float]:
        cell = place.plan.cells[place.position]
        return place.plan.lone_cell(cell), cell.manifest, self._stall_s
