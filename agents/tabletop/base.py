"""What the tabletop's agents share: the survey, the giving of an answer, and a percept for display."""

import abc
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromagym.agents.base import Event, Knowledge, Observation, Policy
from chromagym.agents.tabletop.statistics import Statistics
from chromagym.agents.tabletop.survey import Survey, shipped_survey
from chromagym.arrays import Floats
from chromagym.checks import InputError
from chromagym.validation import Settings, parse
from chromagym.world.board import Board, TabletopBriefing


class Conclusion(NamedTuple):
    """What an agent would answer now."""

    answer: str
    """One of `ANSWERS`."""
    marks: tuple[int, ...]
    """The slots that it takes to match."""
    confidence: float
    """Its own probability that the answer is right."""
    beliefs: Mapping[int, float]
    """By slot: the probability that the region holds a match."""
    contents: Mapping[int, Floats]
    """By slot: the posterior over `things.CONTENTS`."""


class TabletopPercept(NamedTuple):
    """The `Conclusion` from the latest observation, and the episode's events so far."""

    answer: str
    marks: tuple[int, ...]
    confidence: float
    beliefs: Mapping[int, float]
    contents: Mapping[int, Floats]
    events: tuple[Event, ...]


class TabletopAgent(Policy):
    """A subclass chooses looks and draws a conclusion. This class marks and submits, always in time."""

    Options: ClassVar[type[Settings]] = Settings

    def __init__(self, briefing: TabletopBriefing, **options: Any) -> None:
        if not isinstance(briefing, TabletopBriefing):
            raise InputError(
                f"{type(self).__name__} answers questions in TabletopQuery-v0, and no other task"
            )
        super().__init__(briefing.observation_space)
        self.briefing = briefing
        self.options: Any = parse(self.Options, options, "agent_args")
        self._survey: Survey | None = None
        self._statistics: Statistics | None = None
        self.reset()

    @abc.abstractmethod
    def choose(self, board: Board) -> int | None:
        """The next operator or split as an action, or None to answer."""

    @abc.abstractmethod
    def conclude(self, board: Board) -> Conclusion:
        """It changes nothing, so that watching an agent cannot alter what it does."""

    @property
    def survey(self) -> Survey:
        return self._survey or shipped_survey()

    @property
    def statistics(self) -> Statistics:
        if self._statistics is None:
            self._statistics = Statistics.fit(self.survey, self.briefing)
        return self._statistics

    def get_knowledge(self) -> Knowledge:
        return self.survey.as_knowledge()

    def set_knowledge(self, knowledge: Knowledge) -> None:
        """Use another survey, given as `Survey.as_knowledge()`."""
        survey = Survey.from_knowledge(knowledge)
        self._survey, self._statistics = survey, Statistics.fit(survey, self.briefing)
        self._copies.clear()

    def reset(self, seed: int | None = None) -> None:  # noqa: ARG002
        self._board: Board | None = None
        self._final: Conclusion | None = None
        self._steps, self._first_piece, self._has_submitted = 0, 0, False
        self._events: list[Event] = []

    def act(self, observation: Observation) -> NDArray[Any]:
        self._check(observation)
        board = self.briefing.read(observation)
        if self._has_submitted and self._board and not _is_same(board, self._board):
            self.reset()  # Submitting changes no observation, so a new episode has begun.
        if self._board is None:
            self._first_piece = max(board.regions, default=-1) + 1
        else:
            self._note_changes(self._board, board)
        self._note_arrivals(self._board, board)
        self._board = board
        action = self._next_action(board)
        self._steps += 1
        return np.asarray(action, np.int64)

    @property
    def percept(self) -> TabletopPercept | None:
        """None before the first `act`."""
        if self._board is None:
            return None
        return TabletopPercept(*(self._final or self.conclude(self._board)), tuple(self._events))

    def is_piece(self, slot: int) -> bool:
        """Whether the region came of a split."""
        return slot >= self._first_piece

    def _note(self, kind: str, detail: str) -> None:
        self._events.append(Event(round(self._steps * self.briefing.step_s, 6), kind, detail))

    def _next_action(self, board: Board) -> int:
        steps_left = self.briefing.max_steps - self._steps
        if self._final is None:
            has_time = steps_left > len(board.regions) + 1 or steps_left > len(self._unmarked(board)) + 2
            if has_time and (action := self.choose(board)) is not None:
                return action
            self._final = self.conclude(board)
            marks = " ".join(f"R{slot + 1}" for slot in self._final.marks) or "none"
            self._note("answer", marks if self._final.answer == "marks" else self._final.answer)
        if steps_left > 1 and (unmarked := self._unmarked(board)):
            return self.briefing.mark(unmarked[0])
        self._has_submitted = True
        return self.briefing.submit(self._final.answer)

    def _unmarked(self, board: Board) -> list[int]:
        conclusion = self._final or self.conclude(board)
        marks = conclusion.marks if conclusion.answer == "marks" else ()
        return [slot for slot in marks if board.allowed[self.briefing.mark(slot)]]

    def _note_arrivals(self, before: Board | None, board: Board) -> None:
        """A hook for what can be seen of a region only as it appears. `before` is None at the first step."""

    def _note_changes(self, before: Board, board: Board) -> None:
        for slot, operator, outcome in np.argwhere(board.counts > before.counts):
            tool = self.briefing.operators[operator]
            self._note("outcome", f"R{slot + 1} {tool.name}: {tool.outcomes[outcome]}")
        for slot, splitter in np.argwhere(board.splits > before.splits):
            self._note("outcome", f"R{slot + 1} split by {self.briefing.splitters[splitter].name}: whole")
        for slot in set(before.regions) - set(board.regions):
            pieces = " ".join(f"R{piece + 1}" for piece in board.regions if piece not in before.regions)
            self._note("split", f"R{slot + 1} into {pieces}")


def _is_same(board: Board, other: Board) -> bool:
    return board.question == other.question and all(map(np.array_equal, board[1:], other[1:]))
