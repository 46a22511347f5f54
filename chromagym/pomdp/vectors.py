"""A policy of value vectors: track the belief, and take the action of the vector that is highest there."""

import dataclasses
import functools

import numpy as np
from scipy import sparse

from chromagym.arrays import Floats, Ints
from chromagym.checks import InputError
from chromagym.pomdp.model import Model, Table


@dataclasses.dataclass(frozen=True, eq=False)
class VectorPolicy:
    """Each vector has values for one sector's states, and counts only for beliefs within that sector."""

    model: Model
    state_starts: Ints  # By sector.
    states: Ints
    vector_starts: Ints  # By sector.
    actions: Ints  # By vector.
    values: Floats  # The vectors, end to end.

    def controller(self) -> "BeliefController":
        return BeliefController(self, self.model.start)

    def best(self, belief: Floats) -> tuple[float, int]:
        """The return that the policy is sure to earn from this belief, and its action."""
        is_possible = belief > 0
        held = np.add.reduceat(is_possible[self.states], self.state_starts[:-1], dtype=np.int64)
        offers = []
        for sector in np.flatnonzero(held == np.count_nonzero(is_possible)).tolist():
            states, actions, vectors = self._sectors[sector]
            values = vectors @ belief[states]
            offers.append((float(values[index := values.argmax()]), int(actions[index])))
        if not offers:
            raise InputError(
                "The policy does not cover this belief, which cannot follow from the model's start"
            )
        return max(offers)

    @functools.cached_property
    def _sectors(self) -> list[tuple[Ints, Ints, Floats]]:
        widths, counts = np.diff(self.state_starts), np.diff(self.vector_starts)
        blocks = np.split(self.values, np.cumsum(widths * counts)[:-1])
        return list(
            zip(
                np.split(self.states, self.state_starts[1:-1]),
                np.split(self.actions, self.vector_starts[1:-1]),
                [block.reshape(-1, width) for block, width in zip(blocks, widths, strict=True)],
                strict=True,
            )
        )

    @functools.cached_property
    def transposed(self) -> list[tuple[Table, Table]]:
        """By action: (next state, state) and (observation, next state)."""
        pairs = zip(self.model.transitions, self.model.observations, strict=True)
        return [(sparse.csr_array(moves.T), sparse.csr_array(sights.T)) for moves, sights in pairs]


class BeliefController:
    def __init__(self, policy: VectorPolicy, belief: Floats) -> None:
        self._policy, self.belief = policy, belief
        self._action = policy.best(belief)[1]

    def action(self) -> int:
        return self._action

    def observe(self, observation: int) -> None:
        model = self._policy.model
        model.check_observation(observation)
        moves, sights = self._policy.transposed[self._action]
        entries = slice(*sights.indptr[observation : observation + 2])
        states = sights.indices[entries]
        weights = np.asarray(moves @ self.belief)[states] * sights.data[entries]
        if not (chance := weights.sum()) > 0:
            seen, done = model.observation_names[observation], model.action_names[self._action]
            raise InputError(f"The model gives observation {seen} no chance after action {done} here")
        self.belief = np.zeros(len(self.belief))
        self.belief[states] = weights / chance
        self._action = self._policy.best(self.belief)[1]
