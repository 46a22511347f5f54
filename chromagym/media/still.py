"""How a tabletop agent is played on a still photo, which differs from the env in three ways.

A second look shows nothing new. The camera's distance is unknown, so size says little. And the photo may hold
textures that the agent's world does not, on which splits go on for ever and SIFT finds prints by chance.
"""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromagym.agents.tabletop.base import TabletopAgent
from chromagym.arrays import Bools, Bytes
from chromagym.vision import operators
from chromagym.vision.hues import BINS, HUES_DEG, vivid_hues
from chromagym.vision.inspection import Inspection
from chromagym.vision.sift import printed_models
from chromagym.world.board import Board
from chromagym.world.things import EMPTY

_USUAL_PX = 3000, 9000
"""The boxes of single objects in the agents' training. Others are presented as the nearest of these."""
_LEAST_SPLIT_PX = 1500
_MAX_GENERATIONS = 3
_NEAR_DEG, _TRACE = 20, 0.03
_LEAST_MATCHES = 7
"""On real photos up to 4 agree by chance. A sharp print gives 16 or more."""


def _confirmed_identity(image: Bytes, mask: Bools) -> str:
    support = printed_models().support(image, mask)
    found = [label for label, matches in support.items() if matches >= _LEAST_MATCHES]
    return operators.UNKNOWN if len(found) > 1 else next(iter(found), EMPTY)


OPERATORS = [
    dataclasses.replace(operator, function=_confirmed_identity) if name == "sift" else operator
    for name, operator in operators.OPERATORS.items()
]


class Still:
    """An `Inspection` of one frame."""

    def __init__(self, agent: TabletopAgent, inspection: Inspection, frame: Bytes) -> None:
        self._agent, self._briefing, self._inspection, self._frame = agent, agent.briefing, inspection, frame
        self._generations = np.zeros(agent.briefing.slots, int)
        # Looks whose outcome is known beforehand are not made. Only the agent is told of them.
        self._echoes = {
            "outcomes": np.zeros(agent.briefing.counts_shape, np.float32),
            "splits": np.zeros((agent.briefing.slots, len(agent.briefing.splitters)), np.float32),
        }

    def play(self) -> Board:
        """Let the agent look and split, then give each region the looks that it lacks.

        The board that is returned counts each look once, however often the agent asked for it.
        """
        for _ in range(self._briefing.max_steps):
            number = int(self._agent.act(self._observation()))
            if self._briefing.meaning(number).tool is None or not self._inspection.allows(number):
                break
            self._perform(number)
        while (lacking := self._next_lacking()) is not None:
            self._perform(lacking)
        return self._briefing.read(self._observation(has_echoes=False))

    def lacks(self, slot: int, color: str) -> bool:
        """Whether the region has next to nothing of this hue or those beside it, as yellow has no blue."""
        seen = self._inspection.see(slot, lambda _: self._frame)
        low, high = HUES_DEG[color]
        is_near = (np.arange(BINS) * 360 / BINS - low + _NEAR_DEG) % 360 < high - low + 2 * _NEAR_DEG
        return bool(vivid_hues(seen.image, seen.mask)[2][is_near].sum() < _TRACE * seen.mask.sum())

    def _next_lacking(self) -> int | None:
        """A colour that is sought may hide in a region of nameless colours, which the agent reads as none."""
        board = self._briefing.read(self._observation())
        splitter = [tool.name for tool in self._briefing.splitters].index("color")
        for slot in board.regions:
            if len(unused := np.flatnonzero(~board.counts[slot].any(axis=1))):
                return self._briefing.apply(slot, int(unused[0]))
            is_nameless = not any(outcomes(board, slot)[each.name] in each.labels for each in OPERATORS)
            if board.question.color and is_nameless and not board.splits[slot, splitter]:
                return self._briefing.split(slot, splitter)
        return None

    def _perform(self, number: int) -> None:
        action, inspection = self._briefing.meaning(number), self._inspection
        assert action.region is not None
        board, look = self._briefing.read(inspection.observation()), (action.region, action.tool)
        generation, before = self._generations[action.region], len(inspection.regions)
        is_whole = generation >= _MAX_GENERATIONS or inspection.region(action.region).area < _LEAST_SPLIT_PX
        if action.verb == "apply" and board.counts[look].any():
            self._echoes["outcomes"][look] += board.counts[look]
        elif action.verb == "split" and (is_whole or board.splits[look]):
            self._echoes["splits"][look] += 1
        else:
            inspection.perform(action, lambda _: self._frame)
            self._generations[before : len(inspection.regions)] = generation + 1
        for echoes in self._echoes.values() if inspection.regions[action.region] is None else ():
            echoes[action.region] = 0

    def _observation(self, has_echoes: bool = True) -> dict[str, NDArray[Any]]:
        observation = self._inspection.observation()
        for key, echoes in self._echoes.items() if has_echoes else ():
            observation[key] += echoes.ravel()
        for box in observation["boxes"].reshape(-1, 4):
            if size_px := box[2] * box[3] * math.prod(self._briefing.frame_size):
                box[2:] *= math.sqrt(np.clip(size_px, *_USUAL_PX) / size_px)
        return observation


def outcomes(board: Board, slot: int) -> dict[str, str]:
    """By operator, of a region that has had every look."""
    pairs = zip(OPERATORS, board.counts[slot], strict=True)
    return {operator.name: operator.outcomes[counts.argmax()] for operator, counts in pairs}
