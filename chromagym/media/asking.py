"""A question about one photo, answered by a tabletop agent."""

import dataclasses
import math
import os
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from chromagym.agents.tabletop.believing import BelievingAgent
from chromagym.agents.tabletop.plus import HippoPlusAgent
from chromagym.agents.tabletop.registry import TABLETOP_AGENTS
from chromagym.arrays import Bytes
from chromagym.checks import InputError, one_of
from chromagym.media import still
from chromagym.media.drawing import annotated
from chromagym.media.pictures import PathLike, read_photo
from chromagym.vision.background import MIN_SIDE, Background, Box, checked_picture
from chromagym.vision.costs import operator_tools, splitter_tools
from chromagym.vision.inspection import Inspection
from chromagym.vision.operators import OPERATORS
from chromagym.world.board import TabletopBriefing
from chromagym.world.questions import Question, read_question
from chromagym.world.things import FEATURES, IDENTITIES, SHAPES

DEFAULT_AGENT = "hippo-plus"
NONE, UNKNOWN = "none", "unknown"
"""The answers when nothing matches, and when the match has no one colour or shape that has a name."""

_WORKING_PIXELS = 640 * 480
"""The operators were measured at this size."""
_SLOTS, _MAX_STEPS, _ALPHA = 120, 2000, 10.0
_HEAP = 0.25
_DARKEST, _BRIGHTEST = 16, 250
_SUREST = 0.95
"""Agents take the regions as given, and no statistics cover an object that was never found."""


@dataclass(frozen=True)
class Sighting:
    box: Box
    seen: dict[str, str]
    """The outcome of each operator."""
    is_match: bool

    @property
    def words(self) -> str:
        return " ".join(word for name, word in self.seen.items() if word in OPERATORS[name].labels)


@dataclass(frozen=True, eq=False)
class Answer:
    question: Question
    answer: str | int
    """Yes or no, a count, a colour or a shape, "found" for where and which; or `NONE` or `UNKNOWN`."""
    confidence: float | None
    """None from an agent that trusts every outcome."""
    sightings: list[Sighting]
    """Every region, matching or not."""
    image: Bytes = field(repr=False)

    @property
    def regions(self) -> list[Box]:
        """x, y, width and height of the matches, in the upright photo's pixels."""
        return [sighting.box for sighting in self.sightings if sighting.is_match]

    def __str__(self) -> str:
        words = f"{len(self.regions)} found" if self.answer == "found" else str(self.answer)
        return words if self.confidence is None else f"{words} (confidence {self.confidence:.0%})"

    def picture(self) -> Bytes:
        """The photo with its regions boxed and named, and the answer below."""
        boxes = [(each.box, each.words, each.is_match) for each in self.sightings]
        return annotated(self.image, f"{str(self.question).capitalize()}   {self}", boxes)


def ask(
    image: Bytes | PathLike,
    question: str,
    background: Bytes | PathLike | None = None,
    agent: str = DEFAULT_AGENT,
) -> Answer:
    """Pictures are files or RGB arrays. `background` shows the same view with no objects in it."""
    asked = read_question(question)
    agent_class = TABLETOP_AGENTS[one_of("agent", agent, TABLETOP_AGENTS)]
    photo = _picture(image, may_be_grey=False)
    frame = _working(photo)
    if frame.max() < _DARKEST or frame.min() > _BRIGHTEST:
        raise InputError("The photo is all black or all white, so nothing can be said of it")
    table = Background.guess(frame) if background is None else _background(background, photo, frame)
    briefing = _briefing(frame)
    # Every question is a search first. In the env, "the mug" promises that there is one; here nothing does.
    search = dataclasses.replace(asked, form="count" if asked.form == "count" else "find")
    inspection = Inspection(briefing, still.OPERATORS, table, search, frame)
    if len(inspection.regions) == _SLOTS:
        raise InputError(f"The photo has {_SLOTS} regions or more; give a picture of the empty background")
    player = agent_class(briefing, **({"still": True} if agent_class is HippoPlusAgent else {}))
    study = still.Still(player, inspection, frame)
    board = study.play()
    sightings = []
    for slot in board.regions:
        seen = still.outcomes(board, slot)
        box = _scaled(inspection.region(slot).box, frame.shape, photo.shape)
        sightings.append(Sighting(box, seen, _shows(asked, seen)))
    answer = _answer(asked, [each for each in sightings if each.is_match])
    claim = _claim(asked, answer)
    if not isinstance(player, BelievingAgent | HippoPlusAgent):
        return Answer(asked, answer, None, sightings, photo)
    conclusion = player.conclude(board._replace(question=claim))
    # The agent knows three paints, so it takes a yellow thing for one of them that was misread.
    chances = [
        0.0
        if claim.color and study.lacks(slot, claim.color)
        else max(conclusion.beliefs[slot], _least_chance(claim, sighting))
        for slot, sighting in zip(board.regions, sightings, strict=True)
    ]
    return Answer(asked, answer, _confidence(asked, sightings, chances), sightings, photo)


def _briefing(frame: Bytes) -> TabletopBriefing:
    return TabletopBriefing(
        operator_tools(list(OPERATORS.values())),
        splitter_tools(),
        (frame.shape[1], frame.shape[0]),
        alpha=_ALPHA,
        step_s=1.0,
        max_steps=_MAX_STEPS,
        slots=_SLOTS,
    )


def _picture(given: Bytes | PathLike, may_be_grey: bool) -> Bytes:
    if not isinstance(given, str | os.PathLike):
        return checked_picture(np.asarray(given))
    return checked_picture(read_photo(Path(given), may_be_grey=may_be_grey).rgb, str(given))


def _working(photo: Bytes) -> Bytes:
    scale = math.sqrt(_WORKING_PIXELS / (photo.shape[0] * photo.shape[1]))
    size = [max(round(side * scale), MIN_SIDE) for side in photo.shape[1::-1]]
    return np.asarray(cv2.resize(photo, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC))


def _background(given: Bytes | PathLike, photo: Bytes, frame: Bytes) -> Background:
    empty = _picture(given, may_be_grey=True)
    if np.array_equal(empty, photo):
        raise InputError("The background is the photo itself; give the same view with no objects in it")
    (height, width), (down, across) = photo.shape[:2], empty.shape[:2]
    if abs(width * down / (height * across) - 1) > 0.02:
        raise InputError(
            f"The background has the wrong size: {across} x {down} does not have the proportions of the "
            f"photo, {width} x {height}"
        )
    return Background.learn(np.asarray(cv2.resize(empty, frame.shape[1::-1], interpolation=cv2.INTER_AREA)))


def _shows(question: Question, seen: dict[str, str]) -> bool:
    """Only what an operator reported counts. A photo holds things that the agent's world has no state for."""
    noun = seen["shape" if question.noun in SHAPES else "sift"]
    return question.color in (None, seen["color"]) and question.noun in (None, noun)


def _answer(question: Question, matches: list[Sighting]) -> str | int:
    if question.form == "count":
        return len(matches)
    if question.form == "exists":
        return "yes" if matches else "no"
    if not matches or question.form == "find":
        return "found" if matches else NONE
    labels = {match.seen[question.form] for match in matches}
    return labels.pop() if len(labels) == 1 and labels <= set(FEATURES[question.form]) else UNKNOWN


def _claim(question: Question, answer: str | int) -> Question:
    """What the answer says of each match, in a form that presumes nothing."""
    label = str(answer) if answer in FEATURES.get(question.form, ()) else None
    color, shape = (label, None) if question.form == "color" else (None, label)
    return Question("exists", color or question.color, shape or question.noun)


def _least_chance(claim: Question, sighting: Sighting) -> float:
    """To the agent, what has no shape is printed. With no print either, it may be a heap of any shapes."""
    is_formless = sighting.seen["shape"] not in SHAPES and sighting.seen["sift"] not in IDENTITIES
    return _HEAP if claim.noun in SHAPES and is_formless else 0.0


def _confidence(question: Question, sightings: list[Sighting], chances: list[float]) -> float:
    hits = [chance for each, chance in zip(sightings, chances, strict=True) if each.is_match]
    misses = [1 - chance for each, chance in zip(sightings, chances, strict=True) if not each.is_match]
    if question.form == "exists" and hits:
        return _SUREST * (1 - math.prod(1 - chance for chance in hits))
    return _SUREST * math.prod(hits + misses)


def _scaled(box: Box, found_in: tuple[int, ...], shape: tuple[int, ...]) -> Box:
    across, down = shape[1] / found_in[1], shape[0] / found_in[0]
    left, top = math.floor(box[0] * across), math.floor(box[1] * down)
    right, bottom = math.ceil((box[0] + box[2]) * across), math.ceil((box[1] + box[3]) * down)
    return left, top, min(right, shape[1]) - left, min(bottom, shape[0]) - top
