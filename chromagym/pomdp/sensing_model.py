"""Recognise a general model that only senses and answers, and run its policy in that model's terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chromagym.pomdp.model import Model
from chromagym.pomdp.sensing import SensingPolicy
from chromagym.pomdp.sensing_problem import SensingProblem
from chromagym.pomdp.sensing_search import MAX_OPERATORS
from chromagym.pomdp.solution import Solution

_MAX_LIKELIHOODS = 20_000_000


class SensingModel(NamedTuple):
    """The problem's states are those in which the model can start; its outcomes are the observations."""

    model: Model
    problem: SensingProblem
    actions: tuple[int, ...]
    """The model's action for each operator, then for each answer."""

    def solution(self, policy: SensingPolicy) -> Solution:
        """A solution of the model, from one of the problem."""
        return Solution(policy.lower, policy.upper, CountingPolicy(policy, self.model, self.actions))


@dataclass(frozen=True)
class CountingPolicy:
    policy: SensingPolicy
    model: Model
    actions: tuple[int, ...]

    def controller(self) -> "CountingController":
        return CountingController(self.policy, self.model, self.actions)


class CountingController:
    """Counts the outcomes of each operator. Once it has answered it repeats the answer, which is free."""

    def __init__(self, policy: SensingPolicy, model: Model, actions: tuple[int, ...]) -> None:
        self._policy, self._model, self._actions = policy, model, actions
        self._counts = [[0] * table.shape[1] for table in policy.problem.likelihoods]
        self._choice = policy.decide(self._counts)

    def action(self) -> int:
        return self._actions[self._choice]

    def observe(self, observation: int) -> None:
        self._model.check_observation(observation)
        if self._choice < len(self._counts):
            self._counts[self._choice][observation] += 1
            self._choice = self._policy.decide(self._counts)


def as_sensing(model: Model) -> SensingModel | None:
    """The model as a sensing problem, or None unless every action either changes nothing or ends it all."""
    states, ongoing = np.flatnonzero(model.start), ~model.terminal_states()
    operators, answers = [], []
    for action, table in enumerate(model.transitions):
        starts = table.indptr[states]
        if not np.logical_or.reduceat(ongoing[table.indices], table.indptr[:-1])[states].any():
            answers.append(action)
        elif ((table.indices[starts] == states) & (table.indptr[states + 1] == starts + 1)).all():
            operators.append(action)
        else:
            return None
    size = len(operators) * len(model.start) * len(model.observation_names)
    if not answers or len(operators) > MAX_OPERATORS or size > _MAX_LIKELIHOODS:
        return None
    costs, rewards = -model.rewards[operators][:, states], model.rewards[answers][:, states]
    best = rewards.max(axis=0)
    regrets = costs + (1 - model.discount) * best
    if ((regrets < 0) | ((regrets == 0) & (best < 0))).any():
        return None  # Looking for ever could beat every answer.
    likelihoods = tuple(model.observations[action].toarray()[states] for action in operators)
    problem = SensingProblem(model.start[states], likelihoods, costs, rewards, model.discount)
    return SensingModel(model, problem, (*operators, *answers))
