"""A stand-in for the env that draws outcomes from known tables, so that repeats really are independent."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
import pytest

from chromagym.agents.registry import TABLETOP_AGENTS
from chromagym.agents.tabletop.survey import Survey
from chromagym.agents.tabletop.timing import FILL, opening
from chromagym.envs import quiz
from chromagym.world.board import TabletopBriefing, Tool
from chromagym.world.questions import read_question
from chromagym.world.things import CHANCES, CONTENTS, FEATURES, KINDS, MULTIPLE, content_of

TOOLS = {"color": ("color", 2.5), "shape": ("shape", 1.25), "sift": ("identity", 5.0)}
SIDE_PX, PAIR_SIDE_PX = 80, 120
SPLIT_WORKS = 0.8


class Episode(NamedTuple):
    is_right: bool
    cost: float
    actions: list
    confidence: float


@dataclasses.dataclass(frozen=True)
class StandIn:
    error: float = 0.1
    pairs: float = 0.0
    """The share of the survey's regions that hold two objects."""
    alpha: float = 1.0
    max_steps: int = 600
    tools: tuple[str, ...] = tuple(TOOLS)

    def table(self, tool):
        """P(outcome | content). Several objects give "unknown"."""
        feature = TOOLS[tool][0]
        labels = ["empty", *FEATURES[feature], MULTIPLE]
        right = np.eye(5)[[labels.index(getattr(kind, feature)) for kind in CONTENTS]]
        return right * (1 - self.error) + (1 - right) * self.error / 4

    @functools.cached_property
    def briefing(self):
        """The labels say nothing of their meaning."""
        outcomes = "empty", "a", "b", "c", "unknown"
        operators = tuple(
            Tool(tool, (TOOLS[tool][1] / 2, TOOLS[tool][1] / 2 / SIDE_PX**2), outcomes) for tool in self.tools
        )
        splitters = Tool("color", (3.0,)), Tool("shape", (4.0,))
        return TabletopBriefing(operators, splitters, (640, 480), self.alpha, 0.2, self.max_steps, 40)

    @functools.cached_property
    def survey(self):
        rng, rows = np.random.default_rng(0), 6000
        objects = 1 + (rng.random(rows) < self.pairs)
        drawn = rng.choice(len(KINDS), (rows, 2), p=CHANCES)
        contents = np.array(
            [
                CONTENTS.index(content_of([KINDS[k] for k in own[:n]]))
                for own, n in zip(drawn, objects, strict=True)
            ]
        )
        boxes = np.zeros((rows, 4), int)
        boxes[:, 2:] = np.where(objects > 1, PAIR_SIDE_PX, SIDE_PX)[:, None] * rng.lognormal(
            0, 0.15, (rows, 1)
        )
        outcomes = {
            tool: (rng.random((rows, 4, 1)) > self.table(tool).cumsum(axis=1)[contents, None, :-1]).sum(
                axis=2
            )
            for tool in self.tools
        }
        parted = {tool: (objects > 1) & (rng.random(rows) < SPLIT_WORKS) for tool in ("color", "shape")}
        pieces = {tool: 1 + own for tool, own in parted.items()}
        parents = np.where((objects == 1) & (rng.random(rows) < self.pairs), 0, -1)
        pieces_of = np.flatnonzero(objects > 1).repeat(2)
        parents[parents == 0] = np.resize(pieces_of, np.count_nonzero(parents == 0))
        return Survey(
            np.arange(rows),
            contents,
            objects,
            parents,
            boxes,
            np.full(rows, FILL),
            np.zeros((rows, 3)),
            outcomes,
            pieces,
            parted,
        )

    def agent(self, name, **options):
        agent = TABLETOP_AGENTS[name](self.briefing, **options)
        agent.set_knowledge(self.survey.as_knowledge())
        return agent

    def play(self, agent, query, regions, seed=0, sides=None, error=None):
        """`regions` is a number to draw, or a list such as ["red mug", "blue box+red circle"]."""
        rng, question, briefing = np.random.default_rng(seed), read_question(query), self.briefing
        if isinstance(regions, int):
            held = [[kind] for kind in quiz.draw_objects(question, regions, rng)]
        else:
            held = [list(map(quiz.read_kind, names.split("+"))) for names in regions]
        kinds = [kind for own in held for kind in own]
        world = self if error is None else dataclasses.replace(self, error=error)
        tables = [world.table(tool).cumsum(axis=1)[:, :-1] for tool in self.tools]
        seen = opening(briefing, 0, query)
        by_slot = {key: seen[key].reshape(40, -1) for key in ("boxes", "outcomes", "splits", "marks")}
        by_slot["allowed"] = seen["action_mask"][: 40 * briefing.per_slot].reshape(40, -1)
        seen["action_mask"][[briefing.submit(answer) for answer in question.answers]] = 1

        def add(slot, side):
            by_slot["boxes"][slot, 2:], by_slot["allowed"][slot] = np.divide(side, briefing.frame_size), 1
            seen["fills"][slot] = FILL

        for slot, own in enumerate(held):
            add(slot, sides[slot] if sides else PAIR_SIDE_PX if len(own) > 1 else SIDE_PX)
        agent.reset(seed)
        cost, actions = 0.0, []
        for _ in range(self.max_steps):
            number = int(agent.act(seen))
            assert seen["action_mask"][number]
            actions.append(action := briefing.meaning(number))
            verb, slot, tool, name = action
            if verb == "submit":
                marked = [held[slot] for slot in seen["marks"].nonzero()[0]]
                return Episode(
                    _is_right(question, kinds, name, marked), cost, actions, agent.percept.confidence
                )
            if verb == "mark":
                by_slot["marks"][slot], seen["action_mask"][number] = 1, 0
                continue
            size_px = np.prod(by_slot["boxes"][slot, 2:] * briefing.frame_size)
            cost += (briefing.operators if verb == "apply" else briefing.splitters)[tool].cost(size_px)
            if verb == "apply":
                outcome = (rng.random() > tables[tool][CONTENTS.index(content_of(held[slot]))]).sum()
                by_slot["outcomes"][slot, 5 * tool + outcome] += 1
            elif len(held[slot]) > 1 and rng.random() < SPLIT_WORKS:
                for table in by_slot.values():
                    table[slot] = 0
                for kind in held[slot]:
                    add(len(held), SIDE_PX)
                    held.append([kind])
            else:
                by_slot["splits"][slot, tool] += 1
        raise AssertionError("The agent never answered")

    def score(self, agent, query, regions, episodes):
        """Mean reliability, cost and confidence."""
        played = [self.play(agent, query, regions, seed) for seed in range(episodes)]
        return np.mean([(own.is_right, own.cost, own.confidence) for own in played], axis=0)


def _is_right(question, kinds, answer, marked):
    truth = question.true_answer(kinds)
    if question.form == "find":
        return sorted(kind for own in marked for kind in own) == sorted(kinds[index] for index in truth)
    return truth == (len(marked) if question.form == "count" else answer)


@pytest.fixture(scope="session")
def stand_in():
    return functools.cache(StandIn)
