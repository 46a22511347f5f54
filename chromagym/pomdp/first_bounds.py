"""The bounds that the search starts from. Every sweep keeps them true, so a deadline may cut them short."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from chromagym.arrays import Bools, Floats, Ints
from chromagym.checks import InputError
from chromagym.jit import pixel_kernel
from chromagym.pomdp.model import Model, Table

_STEPS_PER_S = 3e8  # A cautious guess, to tell whether an informed sweep fits in the time.


def first_bounds(
    model: Model, transitions: Table, observations: Table, tolerance: float, deadline: float
) -> tuple[Ints, Floats, Floats]:
    """Actions, the value by state of repeating each for ever, and ceilings on Q(action, state).

    The ceilings are the fast informed bound (Hauskrecht 2000), begun from the fully observed problem.
    """
    rewards, discount = model.rewards, model.discount
    moves = (transitions.indptr.astype(np.int64), transitions.indices.astype(np.uint32), transitions.data)
    sights = (observations.indptr.astype(np.int64), observations.indices.astype(np.uint32), observations.data)
    if discount < 1:
        actions: Ints = np.arange(len(rewards))
        floors = np.repeat(rewards.min(axis=1, keepdims=True) / (1 - discount), rewards.shape[1], axis=1)
        values = np.full(rewards.shape[1], rewards.max() / (1 - discount))
    else:
        actions, floors, values = _undiscounted(model, transitions, max(deadline, time.monotonic() + 1))
    values[model.terminal_states()] = floors[:, model.terminal_states()] = 0

    def settle(sweep: Callable[[], float], share: float) -> None:
        stop = time.monotonic() + share * (deadline - time.monotonic())
        while sweep() > tolerance * max(1 - discount, 1e-3) and time.monotonic() < stop:
            pass

    settle(lambda: _raise_floors(*moves, rewards, discount, actions, floors), 1 / 3)
    settle(lambda: _lower_values(*moves, rewards, discount, values), 1 / 2)
    ceilings = np.ascontiguousarray((rewards + discount * (transitions @ values).reshape(rewards.shape)).T)
    steps = transitions.nnz * np.diff(observations.indptr).max() * len(rewards)
    if steps < _STEPS_PER_S * (deadline - time.monotonic()):
        sums = np.zeros((observations.shape[1], len(rewards)))
        settle(lambda: _inform(*moves, *sights, rewards, discount, ceilings, sums), 1)
    return actions, floors, ceilings.T


def _undiscounted(model: Model, transitions: Table, deadline: float) -> tuple[Ints, Floats, Floats]:
    """Bounds at discount 1, for a model in which going on for ever costs without limit."""
    rewards, is_live = model.rewards, ~model.terminal_states()

    def expected(values: ArrayLike) -> Floats:
        if time.monotonic() > deadline:
            raise InputError(
                "Found no finite bounds in time at discount 1: allow more time, or discount less"
            )
        return np.asarray(transitions @ np.asarray(values)).reshape(rewards.shape)

    def lasting(is_allowed: Bools) -> Bools:
        """The allowed pairs of action and state from which a run can be sure never to end."""
        while True:
            kept = is_allowed & (expected(~is_allowed.any(axis=0)) == 0)
            if (kept == is_allowed).all():
                return is_allowed
            is_allowed = kept

    is_lasting = lasting(np.tile(is_live, (len(rewards), 1)))
    for action, state in np.argwhere(is_lasting & (rewards >= 0))[:1]:
        raise InputError(
            f"At discount 1, a step that can put off the end for ever must cost something, but action "
            f"{model.action_names[action]} in state {model.state_names[state]} does not. "
            "Use a discount below 1"
        )
    rows = np.arange(len(rewards))[:, None]
    actions = np.array([a for a in range(len(rewards)) if not lasting(is_lasting & (rows == a)).any()])
    if not actions.size:
        raise InputError(
            "At discount 1, some action must, if repeated, lead from every state to one where nothing more "
            "happens. Use a discount below 1"
        )
    # Values that nearly solve the problem with a bonus on each step lie above those of the problem itself,
    # and likewise below with a fine.
    bonus = is_live * -rewards[is_lasting].max(initial=-max(np.abs(rewards).max(), 1.0)) / 2
    values, floors = np.zeros(len(is_live)), np.zeros((len(actions), len(is_live)))
    while ((backed := (rewards + expected(values)).max(axis=0)) > values).any():
        values = backed + bonus
    for floor, action in zip(floors, actions, strict=True):
        while ((backed := rewards[action] + expected(floor)[action]) < floor).any():
            floor[:] = backed - bonus
    return actions, floors, values


@pixel_kernel
def _repeated(
    starts: Ints, targets: Ints, chances: Floats, row: int, state: int, discount: float, values: Floats
) -> tuple[float, float]:
    """The discounted value of leaving the state, and 1 less the discounted chance of staying in it."""
    total, rest = 0.0, 1.0
    for move in range(starts[row], starts[row + 1]):
        if targets[move] == state:
            rest -= discount * chances[move]
        else:
            total += discount * chances[move] * values[targets[move]]
    return total, rest


@pixel_kernel
def _raise_floors(
    starts: Ints,
    targets: Ints,
    chances: Floats,
    rewards: Floats,
    discount: float,
    actions: Ints,
    floors: Floats,
) -> float:
    states, change = rewards.shape[1], 0.0
    for index in range(len(actions)):
        action, floor = actions[index], floors[index]
        for state in range(states):
            total, rest = _repeated(starts, targets, chances, action * states + state, state, discount, floor)
            if rest > 0:
                value = (rewards[action, state] + total) / rest
                change = max(change, value - floor[state])
                floor[state] = value
    return change


@pixel_kernel
def _lower_values(
    starts: Ints, targets: Ints, chances: Floats, rewards: Floats, discount: float, values: Floats
) -> float:
    (actions, states), change = rewards.shape, 0.0
    for state in range(states):
        best = -np.inf
        for action in range(actions):
            total, rest = _repeated(
                starts, targets, chances, action * states + state, state, discount, values
            )
            if rest > 0:
                best = max(best, (rewards[action, state] + total) / rest)
        if best > -np.inf:
            change = max(change, values[state] - best)
            values[state] = best
    return change


@pixel_kernel
def _inform(
    starts: Ints,
    targets: Ints,
    chances: Floats,
    sight_starts: Ints,
    sights: Ints,
    sight_chances: Floats,
    rewards: Floats,
    discount: float,
    ceilings: Floats,
    sums: Floats,
) -> float:
    """One sweep for an agent that is told each state a step late. `sums` is zero before and after."""
    (actions, states), change = rewards.shape, 0.0
    for state in range(states):
        for action in range(actions):
            row, total = action * states + state, 0.0
            for move in range(starts[row], starts[row + 1]):
                seen_in = action * states + targets[move]
                for sight in range(sight_starts[seen_in], sight_starts[seen_in + 1]):
                    chance = chances[move] * sight_chances[sight]
                    for then in range(actions):
                        sums[sights[sight], then] += chance * ceilings[targets[move], then]
            for move in range(starts[row], starts[row + 1]):
                seen_in = action * states + targets[move]
                for sight in range(sight_starts[seen_in], sight_starts[seen_in + 1]):
                    best = -np.inf
                    for then in range(actions):
                        best = max(best, sums[sights[sight], then])
                        sums[sights[sight], then] = 0.0
                    total += best
            value = min(rewards[action, state] + discount * total, ceilings[state, action])
            change = max(change, ceilings[state, action] - value)
            ceilings[state, action] = value
    return change
