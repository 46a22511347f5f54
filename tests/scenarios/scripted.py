"""Agents whose true scores are known. Some read `TRUTH`, which a test fills from the env."""

# ruff: noqa: NPY002
import functools
import random
from types import SimpleNamespace

import numpy as np

from chromagym.agents.base import Detection, Event
from chromagym.world.scene import Pose

TRUTH = {}
SCRIPT = {}


class Scripted:
    """Turns on the spot. Its labels, detections and pose are the truth with the errors in `SCRIPT`."""

    def __init__(self, briefing):
        self.briefing = briefing

    def reset(self, seed):
        self.events = []

    def act(self, observation):
        frame, truth = round(30 * TRUTH["time_s"]), TRUTH["truth"]
        is_blind = any(start <= frame < stop for start, stop in SCRIPT.get("blind", ()))
        labels = np.where(truth["labels"] == 1, 0, truth["labels"]) if is_blind else truth["labels"]
        self.events += [Event(0.0, kind) for at, kind in SCRIPT.get("events", ()) if at == frame]
        pose, goal = Pose(*truth["pose"]), self.briefing.targets[0]
        detections = []
        for name, place, off in (("ball", truth["ball"], 0.1), (goal.body.name, goal.pose[:2], -0.3)):
            range_m, bearing_rad = pose.relative(*place)
            detections.append(Detection(name, range_m + off, bearing_rad + off + 2 * np.pi, (0, 0, 1, 1)))
        believed = (pose.x + 0.3, pose.y - 0.4, pose.theta - 0.2 - 2 * np.pi)
        self.percept = SimpleNamespace(
            labels=labels, detections=detections, pose=believed, events=self.events
        )
        return np.array([0, 0, SCRIPT.get("turn", 0), 0, 0, 0], np.float32)


class Sloppy:
    def __init__(self, briefing):
        self.space, self.bias = briefing.action_space, random.random() + np.random.rand()

    def reset(self, seed):
        pass

    def act(self, observation):
        return self.space.sample() + self.bias * random.gauss() * np.random.rand()


def build(image):
    return Sloppy(image)


def threshold(briefing):
    return (briefing[..., 1] > briefing[..., 0]).astype(np.uint8)


def noise(anything):
    return np.random.randint(0, 9, np.asarray(anything).shape[:2])


def vandal(image):
    image[:] = 0
    return image[..., 0]


def counting(briefing):
    calls = []
    return lambda image: calls.append(1) or np.full(image.shape[:2], int(len(calls) > 4))


partial = functools.partial(threshold)


def broken_factory(x):
    return {"find-ball": 1}[x.task + "!"]


def broken_function(x):
    return x[..., 7]


def floats(x):
    return x.mean(axis=2)


def colored(x):
    return x[..., ::-1]


def masks(x):
    return (x[..., 1] > 0).astype(np.uint8) * 255


def forgetful(x):
    x.mean()
