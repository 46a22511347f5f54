"""The agent that learns its colours once and never adapts."""

import math
import os
from collections.abc import Callable, Mapping

import numpy as np

from chromagym.agents.base import Event, Knowledge, Observation, Percept, Policy
from chromagym.agents.behaviors import Behavior, FindBall, GoToPose, Tour
from chromagym.agents.learning import Learning
from chromagym.agents.planning.planner import Plan, Planner, shipped_planner
from chromagym.agents.senses import Palette, Senses, View
from chromagym.agents.storage import load_knowledge, save_knowledge
from chromagym.agents.viewpoints import colors_on_show
from chromagym.arrays import Singles
from chromagym.checks import InputError
from chromagym.vision.images import checked_image, describe
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.scene import Pose

_MOST_FRAME_SKIP = 10
_LEAST_FOCAL_PX = 47.5  # The ball is then 2 pixels across at 2 m.
_BEHAVIORS: dict[str, Callable[[SoccerBriefing], Behavior]] = {
    "find-ball": FindBall,
    "go-to-pose": GoToPose,
    "color-learning": Tour,
}


class StaticAgent(Policy):
    """Knowing no colours, it first learns those that its task needs; then it does the task.

    An agent that adapts overrides `_adapt`. `planner` replaces the models that ship with the package.
    """

    learns_one_light = True
    """So of several lights to calibrate under, it is shown the first."""
    _hurries = False

    def __init__(self, briefing: SoccerBriefing, planner: Planner | None = None) -> None:
        _refuse_unworkable(briefing)
        super().__init__(briefing.observation_space)
        self.briefing, self._planner = briefing, planner or shipped_planner()
        self.set_knowledge({})

    def reset(self, seed: int | None = None) -> None:
        """Forget the episode, and whatever was learned in it. No seed is the same as 0."""
        if seed is not None and (not isinstance(seed, int | np.integer) or seed < 0):
            raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
        briefing = self.briefing
        senses_rng, self._learning_rng = np.random.default_rng(seed or 0).spawn(2)
        self._senses = self._new_senses(senses_rng)
        self.palette = self._known
        self._events: list[Event] = []
        self.plans: list[tuple[Pose, Plan]] = []
        """Every plan of this episode, with the pose from which it was made."""
        self._sees_ball = False
        self._behavior = _BEHAVIORS[briefing.task](briefing)
        blank = np.zeros((briefing.camera.height, briefing.camera.width), np.uint8)
        self.percept = Percept(blank, (), Pose(0, 0), ())
        self._learning: Learning | None = None
        if not self._known.colors:
            self._learn(["orange"] if briefing.task == "find-ball" else colors_on_show(briefing))

    def act(self, observation: Observation) -> Singles:
        self._check(observation)
        view = self._senses.view(observation, self.palette)
        self._watch_ball(view)
        self._adapt(view)
        action = None
        if self._learning:
            action, self.palette = self._learning.act(view), self._learning.palette
            if action is None:
                self._learning = None
                self._events.append(Event(view.time_s, "calibrated", ", ".join(self.palette.colors)))
                self._learned()
        action = action or self._behavior.act(view, observation)
        self.percept = Percept(view.frame.labels, view.detections, view.pose, tuple(self._events))
        return np.array(action, np.float32)

    def start_learning(self) -> None:
        """Learn every colour on the field afresh, from the next `act` on."""
        self._learn(
            [*colors_on_show(self.briefing), *(["orange"] if self.briefing.task == "find-ball" else [])]
        )

    @property
    def is_learning(self) -> bool:
        return self._learning is not None

    @property
    def plan(self) -> Plan:
        """The latest plan of this episode, whole; empty before the first."""
        return self.plans[-1][1] if self.plans else ()

    def get_knowledge(self) -> Knowledge:
        return self.palette.to_arrays()

    def set_knowledge(self, knowledge: Knowledge) -> None:
        if not isinstance(knowledge, Mapping):
            raise InputError(f"Knowledge is a dict of arrays from get_knowledge, not {describe(knowledge)}")
        self._known = self._load(knowledge)
        self._copies.clear()
        self.reset()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that has been learned so far to a file."""
        save_knowledge(self.get_knowledge(), path)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Know what an agent of this kind saved, and nothing else."""
        self.set_knowledge(load_knowledge(path))

    def _new_senses(self, rng: np.random.Generator) -> Senses:
        return Senses(self.briefing, rng)

    def _adapt(self, view: View) -> None:
        """Called on each frame, to replace `palette` or call `start_learning`."""

    def _learned(self) -> None:
        """Called when learning has ended, with the result in `palette`."""

    def _load(self, knowledge: Knowledge) -> Palette:
        """The palette with which an episode begins."""
        return Palette.from_arrays(knowledge)

    def _learn(self, colors: list[str]) -> None:
        self._learning = Learning(
            self.briefing, colors, self._planner, self._events, self.plans, self._learning_rng, self._hurries
        )
        self.palette = self._learning.palette
        if isinstance(self._behavior, Tour):
            self._behavior.skip()

    def _watch_ball(self, view: View) -> None:
        if view.sees_ball != self._sees_ball and self.briefing.task == "find-ball":
            self._events.append(Event(view.time_s, "ball-found" if view.sees_ball else "ball-lost"))
        self._sees_ball = view.sees_ball

    def _check(self, observation: Observation) -> None:
        if not isinstance(observation, dict):
            super()._check(observation)
        for key, shape in self._shapes.items():
            values = observation.get(key)
            if not isinstance(values, np.ndarray) or values.shape != shape:  # The slow way names the fault.
                super()._check(observation)
            if key == "image":
                checked_image(values, "observation['image']")
            elif not isinstance(values, np.ndarray) or values.dtype.kind not in "fiu":
                raise InputError(f"observation[{key!r}] must be an array of numbers, not {describe(values)}")
            elif not math.isfinite(sum(values.tolist())):
                raise InputError(f"observation[{key!r}] must be finite, not {values}")


def _refuse_unworkable(briefing: SoccerBriefing) -> None:
    briefing.check_has_image("This agent")
    if briefing.locomotion == "joints":
        raise InputError("This agent gives walking speeds: use locomotion='walk' or 'glide', not 'joints'")
    if (frame_skip := round(briefing.step_s * FRAME_RATE_HZ)) > _MOST_FRAME_SKIP:
        raise InputError(f"This agent needs a frame_skip of {_MOST_FRAME_SKIP} or less, not {frame_skip}")
    if briefing.camera.focal_px < _LEAST_FOCAL_PX:
        width = math.ceil(briefing.camera.width * _LEAST_FOCAL_PX / briefing.camera.focal_px)
        raise InputError(
            f"This agent cannot make out the ball in so few pixels: use a camera width of {width} or more"
        )
