"""The tabletop's briefing: its tools, how actions are numbered, and what an observation says."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from chromagym.arrays import Bools, Floats, Ints
from chromagym.checks import InputError, one_of
from chromagym.world.questions import ANSWERS, CODE_SIZE, Question

STAKE = 100.0
"""An answer earns or loses this, times α (eq. 11)."""
MAX_COUNT = 10_000


@dataclass(frozen=True)
class Tool:
    """An operator or a way of splitting, as an agent is told of it."""

    name: str
    coefficients: tuple[float, ...]
    """Of its cost in the pixels of a region's box, lowest power first (eq. 11 and 14)."""
    outcomes: tuple[str, ...] = ()

    def cost(self, size_px: float) -> float:
        return sum(factor * float(size_px) ** power for power, factor in enumerate(self.coefficients))


class Action(NamedTuple):
    verb: Literal["apply", "split", "mark", "submit"]
    region: int | None
    tool: int | None
    """Index into the briefing's operators or splitters."""
    name: str
    """The tool's name, or the answer."""


class Board(NamedTuple):
    """An observation unpacked, with a row a slot. A region keeps its slot, and no slot is used twice."""

    question: Question
    boxes: Ints
    """Left, top, width and height in pixels. Zeros in a slot that is unused or whose region was split."""
    fills: Floats
    """The share of the box that the region covers."""
    surrounds: Floats
    """The table's RGB around the region at its latest look, from 0 to 1: a measure of the light there."""
    counts: Ints
    """By slot, operator and outcome: how often it was seen."""
    splits: Ints
    """By slot and splitter: how often it was tried in vain."""
    marks: Bools
    allowed: Bools
    """By action."""

    @property
    def regions(self) -> list[int]:
        """The slots that hold a region."""
        return [int(slot) for slot in self.boxes[:, 2].nonzero()[0]]

    def size_px(self, region: int) -> int:
        return int(self.boxes[region, 2] * self.boxes[region, 3])


@dataclass(frozen=True)
class TabletopBriefing:
    """Actions are numbered slot by slot: each operator, each split, then the mark. The answers come last."""

    task: ClassVar[str] = "tabletop-query"
    operators: tuple[Tool, ...]
    splitters: tuple[Tool, ...]
    frame_size: tuple[int, int]
    """Width and height."""
    alpha: float
    step_s: float
    max_steps: int
    slots: int
    has_image: bool = False

    @functools.cached_property
    def action_space(self) -> "spaces.Discrete[np.int64]":
        return spaces.Discrete(self.slots * self.per_slot + len(ANSWERS))

    @functools.cached_property
    def observation_space(self) -> spaces.Dict:
        """Every entry but the image is flat, as stable-baselines3 wants."""
        sizes = {"boxes": 4, "fills": 1, "surrounds": 3, "marks": 1}
        entries: dict[str, spaces.Space[Any]] = {
            "question": spaces.Box(0, 1, (CODE_SIZE,)),
            **{key: spaces.Box(0, 1, (self.slots * size,)) for key, size in sizes.items()},
            "outcomes": spaces.Box(0, MAX_COUNT, (int(np.prod(self.counts_shape)),)),
            "splits": spaces.Box(0, MAX_COUNT, (self.slots * len(self.splitters),)),
            "action_mask": spaces.MultiBinary(int(self.action_space.n)),
        }
        if self.has_image:
            entries["image"] = spaces.Box(0, 255, (*self.frame_size[::-1], 3), np.uint8)
        return spaces.Dict(entries)

    @property
    def per_slot(self) -> int:
        return len(self.operators) + len(self.splitters) + 1

    @property
    def counts_shape(self) -> tuple[int, int, int]:
        return self.slots, len(self.operators), max(len(tool.outcomes) for tool in self.operators)

    def apply(self, region: int, operator: int | str) -> int:
        """The operator is given by its index or its name."""
        return self._first(region) + _index("operator", operator, self.operators)

    def split(self, region: int, splitter: int | str) -> int:
        return self._first(region) + len(self.operators) + _index("splitter", splitter, self.splitters)

    def mark(self, region: int) -> int:
        return self._first(region) + self.per_slot - 1

    def submit(self, answer: str = "marks") -> int:
        return self.slots * self.per_slot + ANSWERS.index(one_of("answer", answer, ANSWERS))

    def meaning(self, action: int) -> Action:
        region, offset = divmod(_below("action", action, int(self.action_space.n)), self.per_slot)
        if region >= self.slots:
            return Action("submit", None, None, ANSWERS[action - self.slots * self.per_slot])
        if offset < len(self.operators):
            return Action("apply", region, offset, self.operators[offset].name)
        if (splitter := offset - len(self.operators)) < len(self.splitters):
            return Action("split", region, splitter, self.splitters[splitter].name)
        return Action("mark", region, None, "")

    def read(self, observation: Mapping[str, NDArray[Any]]) -> Board:
        return Board(
            Question.from_code(observation["question"]),
            np.rint(observation["boxes"].reshape(-1, 4) * (self.frame_size * 2)).astype(int),
            observation["fills"].astype(float),
            observation["surrounds"].reshape(-1, 3).astype(float),
            observation["outcomes"].reshape(self.counts_shape).astype(int),
            observation["splits"].reshape(self.slots, -1).astype(int),
            observation["marks"] > 0,
            observation["action_mask"] > 0,
        )

    def _first(self, region: int) -> int:
        return _below("region", region, self.slots) * self.per_slot


def _index(what: str, given: int | str, tools: tuple[Tool, ...]) -> int:
    if isinstance(given, str):
        names = [tool.name for tool in tools]
        return names.index(one_of(what, given, names))
    return _below(what, given, len(tools))


def _below(what: str, number: int, count: int) -> int:
    """One past the end would be the number of another action."""
    if not 0 <= number < count:
        raise InputError(f"{what} must be from 0 to {count - 1}, not {number}")
    return int(number)
