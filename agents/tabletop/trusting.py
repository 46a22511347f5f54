"""The baselines that take each outcome for the truth: `naive`, `continual` and `voting`."""

import functools
from collections.abc import Mapping
from typing import Annotated, ClassVar, NamedTuple, TypeAlias

import numpy as np
import pydantic

from chromagym.agents.tabletop.base import Conclusion, TabletopAgent
from chromagym.agents.tabletop.region import rounded_size
from chromagym.agents.tabletop.states import states_for
from chromagym.agents.tabletop.statistics import Statistics
from chromagym.arrays import Floats, Ints
from chromagym.validation import Settings
from chromagym.world.board import Board
from chromagym.world.questions import Question
from chromagym.world.things import FEATURES

Facts: TypeAlias = tuple[tuple[int, int], ...]
"""Operators, each with the outcome that is taken for true."""

_LOOKS_MULTIPLE = 0.25
_DOUBT = 1e-6
"""The weight of what an outcome has ruled out. It settles ties and contradictions."""
_SETTLED = 0.01
_ERROR_COST, _PLAN_LENGTH = 1e4, 3
_WORTHWHILE = 0.8
"""A plan that cannot settle a finding must cut the chance of error to this share."""


class Plan(NamedTuple):
    cost: float
    """Expected."""
    operator: int | None
    """The first to apply."""


class Reading:
    """What outcomes mean for one question. Only the survey says so, since a user's labels can be any words.

    An outcome stands for the states that give it at least half as often as the state that gives it most.
    "unknown", the last outcome, rules out nothing.
    """

    def __init__(self, statistics: Statistics, question: Question) -> None:
        self.states = states = states_for(question)
        self._prior = states.prior(statistics.frequencies())
        self._likelihoods = [states.likelihood(table) for table in statistics.likelihoods]
        self._meanings = []
        for table in self._likelihoods:
            is_meant = (table >= table.max(axis=0) / 2) | (table == table.max(axis=1, keepdims=True))
            is_meant[:, -1] = True
            self._meanings.append(table * np.where(is_meant, 1, _DOUBT))
        self.plan = functools.cache(self._plan)

    def belief(self, facts: Facts) -> Floats:
        return self._posterior(self._meanings, facts)

    def looks_multiple(self, facts: Facts) -> bool:
        return bool(
            facts and self._posterior(self._likelihoods, facts) @ self.states.is_multiple > _LOOKS_MULTIPLE
        )

    def is_worth_splitting(self, facts: Facts) -> bool:
        """Whether it looks like several objects, and the outcomes have not ruled out that one matches."""
        now, before = (self.belief(own) * self.states.is_multiple for own in (facts, ()))
        is_match = self.states.findings > 0
        return (
            self.looks_multiple(facts) and now @ is_match / now.sum() > 0.1 * before @ is_match / before.sum()
        )

    def match(self, facts: Facts) -> float:
        return float(self.belief(facts) @ (self.states.findings > 0))

    def _plan(
        self, facts: Facts, costs: tuple[float, ...], must_match: bool, length: int = _PLAN_LENGTH
    ) -> Plan:
        """The cheapest plan that would settle the region's finding, or show that it needs splitting."""
        states = self.states
        belief = self.belief(facts) * ((states.findings > 0) if must_match else 1)
        belief /= belief.sum()
        error = 1 - (belief * ~states.needs_split @ states.by_finding).max()
        if error < _SETTLED or (not must_match and self.is_worth_splitting(facts)):
            return Plan(0.0, None)
        plans = [Plan(_ERROR_COST * error, None)]
        for operator in sorted(set(range(len(costs))) - set(dict(facts))) if length else ():
            chances = belief @ self._meanings[operator]
            # A plan assumes that its operators work, so that only several objects give "unknown".
            chances[-1] = (belief * states.is_multiple) @ self._meanings[operator][:, -1]
            chances *= chances > _SETTLED * chances.sum()
            later = [
                self.plan(tuple(sorted((*facts, (operator, outcome)))), costs, must_match, length - 1).cost
                for outcome in chances.nonzero()[0].tolist()
            ]
            cost = costs[operator] + np.average(later, weights=chances[chances > 0])
            if cost < _WORTHWHILE * plans[0].cost:
                plans.append(Plan(cost, operator))
        return min(plans, key=lambda plan: plan.cost)

    def _posterior(self, tables: list[Floats], facts: Facts) -> Floats:
        weights = self._prior * np.prod([tables[operator][:, outcome] for operator, outcome in facts], axis=0)
        return np.asarray(weights / weights.sum())


reading_for = functools.lru_cache(256)(Reading)


class NaiveAgent(TabletopAgent):
    """Every operator once on every region. One that looks multiple is split, and its pieces follow."""

    def choose(self, board: Board) -> int | None:
        for slot in board.regions:
            facts = self._facts(board, slot)
            if unused := set(range(len(self.briefing.operators))) - set(dict(facts)):
                return self.briefing.apply(slot, min(unused))
            if (action := self._split(board, slot, facts)) is not None:
                return action
        return None

    def conclude(self, board: Board) -> Conclusion:
        reading = reading_for(self.statistics, board.question)
        beliefs = {slot: reading.belief(self._facts(board, slot)) for slot in board.regions}
        findings = {slot: belief @ reading.states.by_finding for slot, belief in beliefs.items()}
        return Conclusion(
            *_answer(board.question, findings),
            {slot: float(own[1:].sum()) for slot, own in findings.items()},
            {slot: reading.states.by_content(belief) for slot, belief in beliefs.items()},
        )

    @property
    def _repeats(self) -> int:
        return 1

    def _facts(self, board: Board, slot: int) -> Facts:
        votes = (
            board.counts[slot, k, : len(tool.outcomes)] for k, tool in enumerate(self.briefing.operators)
        )
        winners = (_winner(own, self._repeats) for own in votes)
        return tuple((operator, outcome) for operator, outcome in enumerate(winners) if outcome is not None)

    def _split(self, board: Board, slot: int, facts: Facts) -> int | None:
        """Each splitter gets as many tries as an operator, the likeliest to succeed for its cost first."""
        reading = reading_for(self.statistics, board.question)
        if board.splits[slot].min() >= self._repeats or not reading.looks_multiple(facts):
            return None
        chances = self.statistics.apart @ reading.states.by_content(reading.belief(facts))
        merits = chances / [tool.cost(board.size_px(slot)) for tool in self.briefing.splitters]
        return self.briefing.split(slot, int(np.lexsort((-merits, board.splits[slot]))[0]))


class ContinualAgent(NaiveAgent):
    """Continual Planning (section 3.2): the cheapest plan that suffices, made afresh after each outcome."""

    def choose(self, board: Board) -> int | None:
        reading, actions = reading_for(self.statistics, board.question), []
        facts = {slot: self._facts(board, slot) for slot in sorted(board.regions, key=board.size_px)}
        for slot, own in facts.items():
            action = self._split(board, slot, own) if reading.is_worth_splitting(own) else None
            if action is not None or (action := self._apply(board, slot, own)) is not None:
                actions.append(action)
            elif board.question.answers != ("marks",) and reading.match(own) > 0.5:
                return None
        if facts and not actions and board.question.form in FEATURES:
            # The question says that the object is there, so the plan goes on with the likeliest region.
            slot = max(facts, key=lambda slot: reading.match(facts[slot]))
            return self._apply(board, slot, facts[slot], must_match=True)
        return actions[0] if actions else None

    def _apply(self, board: Board, slot: int, facts: Facts, must_match: bool = False) -> int | None:
        costs = tuple(tool.cost(rounded_size(board.size_px(slot), 2)) for tool in self.briefing.operators)
        operator = reading_for(self.statistics, board.question).plan(facts, costs, must_match).operator
        return None if operator is None else self.briefing.apply(slot, operator)


class VotingOptions(Settings):
    repeats: Annotated[int, pydantic.Field(ge=1, le=99, strict=True)] = 3


class VotingAgent(ContinualAgent):
    """`continual`, with each outcome the winner of `repeats` looks. A vote ends as soon as it is decided."""

    Options: ClassVar[type[Settings]] = VotingOptions

    @property
    def _repeats(self) -> int:
        return int(self.options.repeats)


def _winner(votes: Ints, repeats: int) -> int | None:
    """None while the looks that are left could change it. "unknown" is last, so it loses ties."""
    runner_up, leader = np.sort(votes)[-2:]
    left = repeats - votes.sum()
    if left > 0 and leader <= runner_up + left:
        return None
    return int(votes.argmax())


def _answer(question: Question, findings: Mapping[int, Floats]) -> tuple[str, tuple[int, ...], float]:
    """The answer, marks and confidence, with the regions taken as independent."""
    marks = tuple(slot for slot, own in findings.items() if own[0] < 0.5)
    if question.form in FEATURES:
        support = sum((own[1:] for own in findings.values()), np.full(len(question.answers), 1e-300))
        return question.answers[support.argmax()], marks, float(support.max() / support.sum())
    if question.form == "exists":
        none = float(np.prod([own[0] for own in findings.values()]))
        return ("yes", marks, 1 - none) if marks else ("no", marks, none)
    return "marks", marks, float(np.prod([own.max() for own in findings.values()]))
