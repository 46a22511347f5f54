"""Walks between random poses, with localisers and learners side by side. Nothing here sees the truth."""

import contextlib
import copy
import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from chromagym.agents.attempt import SAMPLE_EVERY_S, Attempt
from chromagym.agents.learning import Learning
from chromagym.agents.planning.feasibility import FARTHEST, check_geometry
from chromagym.agents.planning.grid import GRID, PLANNED, color_set
from chromagym.agents.planning.planner import Planner
from chromagym.agents.samples import Samples
from chromagym.agents.senses import Palette, Senses
from chromagym.agents.viewpoints import Lesson, Visit, colors_on_show
from chromagym.arrays import Floats
from chromagym.checks import InputError
from chromagym.scenarios.episode import soccer_briefing
from chromagym.vision import ColorMap
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose, wrap

ENV_ID = "AiboColorLearning-v0"
PUPILS = 3
"""How many sets of known colours each walk serves."""

_LUX, _KELVIN = (400, 1600), (2300, 4000)
_FRAME_SKIP, _MOST_TRIES = 3, 3
# Where the geometric check passes, attempts hardly ever fail. Those from farther off show where they do.
_REACHES = (FARTHEST, 4.0)


class Trial(NamedTuple):
    """What one walk and one attempt came to, for one set of known colours."""

    move: Floats
    known: int
    error: Floats
    """The pose on arrival, less that of the localiser that knows every colour."""
    cell: int
    color: int
    has_passed: bool


class Pupil:
    """A localiser and a learner that know only some colours, and watch the frames of another's walk."""

    def __init__(
        self, briefing: SoccerBriefing, lesson: Lesson, teacher: Learning, rng: np.random.Generator
    ) -> None:
        # Pink is never tried before the goals' colours.
        needed = ("yellow", "blue") if lesson.color == "pink" else ()
        share = rng.random()
        self.known = [c for c in PLANNED if c in needed or (c != lesson.color and rng.random() < share)]
        self.samples: Samples = copy.deepcopy(teacher.samples)
        for color in set(PLANNED).difference(self.known):
            self.samples.forget(COLORS.index(color))
        models = teacher.palette.color_map.models
        own = {label: model for label, model in models.items() if label in self.samples.looks}
        self.palette = Palette(ColorMap(own), teacher.palette.vignette)
        self.senses, self.attempt = Senses(briefing, rng), Attempt(briefing, lesson, self.samples, -1)
        self.error: Floats | None = None


def trials_under_a_light(walks: int, seed: int, number: int) -> list[Trial]:
    """Lines 1 to 3: learn every colour under a random light, then walk."""
    rng = np.random.default_rng([seed, number])
    light: dict[str, Any] = {"lux": rng.uniform(*_LUX), "kelvin": rng.uniform(*_KELVIN)}
    with gym.make(ENV_ID, **light, robots=2, frame_skip=_FRAME_SKIP) as env:
        teacher = _learn_everything(env, rng)
    with contextlib.closing(gym.make(ENV_ID, **light, frame_skip=_FRAME_SKIP)) as env:
        return [trial for _ in range(walks) for trial in _walk(env, teacher, rng)]


def _learn_everything(env: gym.Env[Any, Any], rng: np.random.Generator) -> Learning:
    briefing = soccer_briefing(env)
    for _ in range(_MOST_TRIES):
        learning = Learning(briefing, colors_on_show(briefing), Planner.untrained(), [], [], rng)
        senses, is_late = Senses(briefing, rng), False
        observation, _ = env.reset(seed=int(rng.integers(1000)))
        while not is_late:
            view = senses.view(observation, learning.palette)
            if (action := learning.act(view)) is None:
                return learning
            observation, _, _, is_late, _ = env.step(np.array(action))
    raise InputError(
        "The robot could not learn its colours under one of this seed's lights: try another seed"
    )


def _walk(env: gym.Env[Any, Any], teacher: Learning, rng: np.random.Generator) -> list[Trial]:
    """From a random pose to a random cell from which the head can point at a random colour."""
    briefing = soccer_briefing(env)
    color = str(rng.choice(colors_on_show(briefing)))
    prospects = check_geometry(briefing, color, briefing.ball, farthest=rng.choice(_REACHES))
    assert prospects is not None
    cell = int(rng.choice(np.flatnonzero(prospects.chances)))
    lesson = prospects.lesson(color, cell)
    visit, senses = Visit(briefing, lesson, briefing.ball), Senses(briefing, rng)
    pupils = [Pupil(briefing, lesson, teacher, rng) for _ in range(PUPILS)]
    observation, _ = env.reset(seed=int(rng.integers(1000)))
    move, sampled_s = _difference(GRID.pose(cell), Pose(*observation["odometry"].tolist())), -math.inf
    while not visit.is_over:
        view = senses.view(observation, teacher.palette)
        is_due = visit.is_looking and view.time_s - sampled_s > SAMPLE_EVERY_S
        sampled_s = view.time_s if is_due else sampled_s
        for pupil in pupils:
            own = pupil.senses.view(observation, pupil.palette)
            if is_due and pupil.error is None:
                pupil.error = _difference(own.pose, view.pose)
            if is_due and not own.localizer.is_lost:
                pupil.attempt.look(own)
            if visit.is_still and pupil.attempt.try_out(own):
                pupil.palette = pupil.samples.palette()
        observation, *_ = env.step(np.array(visit.act(view)))
    return [
        Trial(move, color_set(pupil.known), pupil.error, cell, PLANNED.index(color), pupil.attempt.has_passed)
        for pupil in pupils
        if pupil.error is not None
    ]


def _difference(pose: Pose, origin: Pose) -> Floats:
    return np.array([pose.x - origin.x, pose.y - origin.y, wrap(pose.theta - origin.theta)])
