"""Playing one episode of a scenario's cell and scoring it, for runs, sweeps and the gate alike."""

import atexit
import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any, cast

import gymnasium as gym

from chromagym.agents.base import Knowledge
from chromagym.scenarios.arenas import SOCCER, TABLETOP, Arena
from chromagym.scenarios.color_lessons import Watcher
from chromagym.scenarios.episode import briefing_of, play
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.answers import AnswerSheet
from chromagym.scenarios.scoring.fixed_walk import FixedWalk, Segmenter
from chromagym.scenarios.scoring.metrics import Outcome
from chromagym.scenarios.scoring.scorecard import Scorecard
from chromagym.scenarios.seeding import seeded_agent

MAX_IDLE_ENVS = 3
_CARDS: dict[Arena, Callable[[gym.Env[Any, Any], Scenario], Scorecard | AnswerSheet]] = {
    SOCCER: lambda env, cell: Scorecard(env, cell.calibrate),
    TABLETOP: lambda env, _: AnswerSheet(env),
}
_idle_envs: dict[str, gym.Env[Any, Any]] = {}


def score_episode(
    cell: Scenario,
    seed: int,
    knowledge: Knowledge | None,
    tick: Callable[[], None] = lambda: None,
    watch: Watcher | None = None,
) -> Outcome:
    """The same arguments give the same outcome. `tick` and `watch` follow each step."""
    with contextlib.ExitStack() as stack:
        env = stack.enter_context(_borrowed((cell.env, cell.env_args), lambda: cell.make_env(truth=True)))
        agent = stack.enter_context(seeded_agent(cell.recipe, briefing_of(env), seed))
        if isinstance(agent, Segmenter):
            env = stack.enter_context(_borrowed(cell.env_args, lambda: FixedWalk(cell.env_args)))
        elif knowledge is not None:
            cast(Any, agent).set_knowledge(copy.deepcopy(knowledge))
        card = _CARDS[cell.arena](env, cell)
        for step in play(env, agent, seed):
            card.add(step)
            if watch:
                watch(env, step)
            tick()
        return card.outcome(agent)


@contextlib.contextmanager
def _borrowed(settings: object, make: Callable[[], gym.Env[Any, Any]]) -> Iterator[gym.Env[Any, Any]]:
    """An env of the latest few, or a new one. While in use it is off the shelf, so threads never share it."""
    key = repr(settings)
    env = _idle_envs.pop(key, None) or make()
    try:
        yield env
    finally:
        if _idle_envs.setdefault(key, env) is not env:
            env.close()
        _close_idle_envs(MAX_IDLE_ENVS)


@atexit.register
def _close_idle_envs(keep: int = 0) -> None:
    for key in list(_idle_envs)[::-1][keep:]:
        if env := _idle_envs.pop(key, None):
            env.close()
