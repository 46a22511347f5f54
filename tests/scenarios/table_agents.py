"""A user's module of tabletop agents and operators."""

from pathlib import Path
from types import SimpleNamespace

from chromagym.vision.operators import Operator


class Script:
    """Applies the first operator to the first region `looks` times, marks the `marks`, and answers."""

    def __init__(self, briefing, looks=0, marks=(), answer="marks", confidence=None, answer_file=None):
        answer = Path(answer_file).read_text() if answer_file else answer
        self._plan = [briefing.apply(0, 0)] * looks + [*map(briefing.mark, marks), briefing.submit(answer)]
        self.percept = SimpleNamespace(confidence=confidence)

    def reset(self, seed):
        self._actions = iter(self._plan)

    def act(self, observation):
        return next(self._actions)


class Student(Script):
    def set_knowledge(self, knowledge):
        self.knowledge = knowledge


def size_of(image, mask):
    return "large" if mask.sum() > 5000 else "small"


SIZE = Operator("size", ("small", "large"), size_of)
