"""Running a policy on its model."""

import bisect
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from chromagym.arrays import Floats
from chromagym.checks import InputError
from chromagym.pomdp.model import Model, Table
from chromagym.pomdp.solution import Policy

MAX_EPISODES = 10_000_000
_LEAST_WEIGHT = 0.02
_MOST_STEPS = 1_000_000


def simulate(model: Model, solution: Policy, episodes: int = 1000, seed: int = 0) -> Floats:
    """Each episode's discounted return. Their mean is an unbiased estimate of the policy's value.

    Once the discount has worn a step's weight down to 2%, it acts instead as the chance of going on.
    """
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}")
    rng, is_terminal = np.random.default_rng(seed), model.terminal_states()
    move, see = _sampler(model.transitions, rng), _sampler(model.observations, rng)
    returns = np.zeros(episodes)
    for episode, state in enumerate(rng.choice(len(model.start), episodes, p=model.start).tolist()):
        controller, weight = solution.controller(), 1.0
        for step in itertools.count():
            action = controller.action()
            returns[episode] += weight * model.rewards[action, state]
            state = move(action, state)
            if is_terminal[state] or (weight <= _LEAST_WEIGHT and rng.random() >= model.discount):
                break
            if step == _MOST_STEPS:
                raise InputError(f"An episode had not ended after {_MOST_STEPS:,} steps")
            if weight > _LEAST_WEIGHT:
                weight *= model.discount
            controller.observe(see(action, state))
    return returns


def _sampler(tables: Sequence[Table], rng: np.random.Generator) -> Callable[[int, int], int]:
    @functools.cache
    def row(action: int, state: int) -> tuple[list[int], list[float]]:
        table = tables[action]
        entries = slice(*table.indptr[state : state + 2])
        return table.indices[entries].tolist(), np.cumsum(table.data[entries])[:-1].tolist()

    def draw(action: int, state: int) -> int:
        columns, thresholds = row(action, state)
        return columns[bisect.bisect(thresholds, rng.random())]

    return draw
