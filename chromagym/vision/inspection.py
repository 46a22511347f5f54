"""The work on one question: the regions, what the operators have said of them, and the marks."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from chromagym.arrays import Bytes
from chromagym.vision.background import Background
from chromagym.vision.operators import SPLITTERS, Operator
from chromagym.vision.regions import Patch, Region, find_regions, patch
from chromagym.world.board import MAX_COUNT, Action, TabletopBriefing
from chromagym.world.questions import Question

Look: TypeAlias = Callable[[tuple[int, int, int, int]], Bytes]
"""Gives a new frame, which need only be valid in the box (x, y, width, height)."""


class Inspection:
    """It knows pixels only, so that the env and a user's photo give an agent the same observations."""

    def __init__(
        self,
        briefing: TabletopBriefing,
        operators: Sequence[Operator],
        background: Background,
        question: Question,
        image: Bytes,
    ) -> None:
        self._briefing, self._operators, self._background = briefing, operators, background
        self._question = question.code
        self.regions: list[Region | None] = []
        """By slot; None once split."""
        slots = briefing.slots
        self._boxes, self._surrounds = np.zeros((slots, 4), np.float32), np.zeros((slots, 3), np.float32)
        self._fills, self._marks = np.zeros((2, slots), np.float32)
        self._counts = np.zeros(briefing.counts_shape, np.float32)
        self._splits = np.zeros((slots, len(briefing.splitters)), np.float32)
        self._allowed = np.zeros(int(briefing.action_space.n), np.int8)
        self._allowed[[briefing.submit(answer) for answer in question.answers]] = 1
        for region in find_regions(image, background)[:slots]:
            self.see(self._add(region), lambda _: image)

    def allows(self, action: int) -> bool:
        return bool(self._allowed[action])

    @property
    def marked(self) -> list[Region]:
        return [region for region, mark in zip(self.regions, self._marks, strict=False) if region and mark]

    def region(self, slot: int) -> Region:
        region = self.regions[slot]
        assert region is not None
        return region

    def see(self, slot: int, look: Look) -> Patch:
        """The region in a new frame."""
        region = self.region(slot)
        x, y, width, height = window = region.window(self._briefing.frame_size[::-1])
        frame = look(window)
        seen = patch(frame, self._background, region)
        around = frame[y : y + height : 4, x : x + width : 4][~seen.mask[::4, ::4]]
        if len(around):  # The median passes over shadows and neighbours.
            self._surrounds[slot] = np.partition(around, len(around) // 2, axis=0)[len(around) // 2] / 255
        return seen

    def perform(self, action: Action, look: Look) -> tuple[str, float]:
        """Carry out an allowed action on a region. Returns its outcome in words, and its cost."""
        slot, briefing = action.region, self._briefing
        assert slot is not None
        if action.tool is None:
            self._marks[slot], self._allowed[briefing.mark(slot)] = 1, 0
            return "marked", 0.0
        seen, size_px = self.see(slot, look), self.region(slot).mask.size
        if action.verb == "split":
            return self._split(slot, action.tool, seen), briefing.splitters[action.tool].cost(size_px)
        outcome, tool = self._operators[action.tool].apply(seen), briefing.operators[action.tool]
        self._counts[slot, action.tool, outcome] = min(
            self._counts[slot, action.tool, outcome] + 1, MAX_COUNT
        )
        return tool.outcomes[outcome], tool.cost(size_px)

    def observation(self) -> dict[str, NDArray[Any]]:
        return {
            "question": self._question.copy(),
            "boxes": self._boxes.flatten(),
            "fills": self._fills.copy(),
            "surrounds": self._surrounds.flatten(),
            "outcomes": self._counts.flatten(),
            "splits": self._splits.flatten(),
            "marks": self._marks.copy(),
            "action_mask": self._allowed.copy(),
        }

    def boxed(self, image: Bytes) -> Bytes:
        """A copy of the image with each region boxed and numbered from 1, the marked ones in yellow."""
        picture = image.copy()
        for slot, region in enumerate(self.regions):
            if region is not None:
                (x, y, *_), ink = region.box, (255, 220, 0) if self._marks[slot] else (20, 20, 20)
                cv2.rectangle(picture, region.box, ink, 2)
                cv2.putText(picture, f"R{slot + 1}", (x, max(y - 4, 12)), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink)
        return picture

    def _split(self, slot: int, splitter: int, seen: Patch) -> str:
        pieces = SPLITTERS[self._briefing.splitters[splitter].name](seen)
        if not 2 <= len(pieces) <= self._briefing.slots - len(self.regions):
            self._splits[slot, splitter] = min(self._splits[slot, splitter] + 1, MAX_COUNT)
            return "whole"
        for piece in pieces:
            self._surrounds[self._add(piece)] = self._surrounds[slot]
        self.regions[slot] = None
        for table in (self._boxes, self._fills, self._surrounds, self._marks, self._counts, self._splits):
            table[slot] = 0
        self._allow(slot, 0)
        return f"{len(pieces)} regions"

    def _add(self, region: Region) -> int:
        slot = len(self.regions)
        self.regions.append(region)
        self._boxes[slot] = np.divide(region.box, self._briefing.frame_size * 2)
        self._fills[slot] = region.area / region.mask.size
        self._allow(slot, 1)
        return slot

    def _allow(self, slot: int, flag: int) -> None:
        self._allowed[self._briefing.apply(slot, 0) : self._briefing.mark(slot) + 1] = flag
