"""Users' agents, as the tests name them: `toy_agents:Idle` and so on."""

from types import SimpleNamespace

import numpy as np

from chromagym.agents.base import Event


class Idle:
    """The least an agent can be."""

    def __init__(self, briefing):
        self.briefing, self.steps, self.seed = briefing, 0, None

    def reset(self, seed=None):
        self.steps, self.seed = 0, seed

    def act(self, observation):
        self.steps += 1
        return np.zeros(self.briefing.action_space.shape, np.float32)


class Meter(Idle):
    """A learner that measures each light's brightness over 40 frames, and calls bright pixels green."""

    def __init__(self, briefing):
        super().__init__(briefing)
        self.levels, self.frames_left = [], 0

    def start_learning(self):
        self.frames_left = 40

    @property
    def is_learning(self):
        return self.frames_left > 0

    def get_knowledge(self):
        return {"levels": np.array(self.levels), "width": np.array(self.briefing.camera.width)}

    def set_knowledge(self, knowledge):
        self.levels, self.learned_width = list(knowledge["levels"]), knowledge["width"]

    def act(self, observation):
        green = observation["image"][..., 1]
        if self.is_learning and green.mean() > 20:
            self.frames_left -= 1
            self.levels += [] if self.is_learning else [green.mean()]
        labels = (green > 0.5 * self.levels[0]).astype(int) if self.levels else np.zeros_like(green)
        events = [Event(0.5, "<b>odd</b>", "</script><script>crash()</script>")]
        self.percept = SimpleNamespace(labels=labels, events=events)
        return super().act(observation)


class WrongLabels(Idle):
    def act(self, observation):
        self.percept = SimpleNamespace(labels=np.full(observation["image"].shape[:2], 255))
        return super().act(observation)


def nothing(briefing):
    return None


def no_arguments():
    return None
