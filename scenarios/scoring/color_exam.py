"""Whether the colours that an agent learned in an episode are right, on views that it has not seen."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from chromagym.agents.base import Learner, Observation
from chromagym.agents.viewpoints import colors_on_show, sights, viewpoints
from chromagym.arrays import Bytes, Ints
from chromagym.checks import InputError
from chromagym.envs.color_learning import AiboColorLearning
from chromagym.scenarios.color_lessons import world_of
from chromagym.scenarios.episode import Step, percept_of, soccer_briefing
from chromagym.scenarios.scoring.metrics import confusion, pixel_accuracy
from chromagym.sim.lamps import Lamps
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

LEAST_IOU, LEAST_WHITE_IOU = 0.5, 0.35  # White in shade, or thinned by distance, has the colour of the walls.
LEAST_ACCURACY = 0.9

_VIEWS_OF_EACH, _RANDOM_VIEWS = 2, 14
_FIRST_ROOM = 2**40  # Seeds that no episode is likely to have.


class _Showroom(AiboColorLearning):
    """Still views under another episode's light."""

    def views(self, lamps: Lamps, time_s: float) -> Iterator[tuple[Observation, Bytes]]:
        rng = np.random.default_rng(0)
        starts: list[Pose | None] = [None] * _RANDOM_VIEWS
        for sight in sights(self.briefing, self.briefing.ball):
            places = list(viewpoints(sight))
            starts += [places[index] for index in rng.permutation(len(places))[:_VIEWS_OF_EACH]]
        for seed, start in enumerate(starts, _FIRST_ROOM):
            try:
                self.reset(seed=seed, options={"start": start})
            except InputError:  # Something stands there.
                continue
            self.lamps, self._frame = lamps, round(time_s * FRAME_RATE_HZ)
            self._capture()
            yield self._observe(), self._camera.renderer.labels()


def has_right_colors(env: gym.Env[Any, Any], agent: Learner, last: Step) -> bool:
    """Examine an agent after its episode's last step. It is left knowing what it learned."""
    if agent.is_learning:
        return False
    agent.set_knowledge(copy.deepcopy(agent.get_knowledge()))
    counts = np.zeros((len(COLORS), len(COLORS)), np.intp)
    with _Showroom(**world_of(env.get_wrapper_attr("settings"))) as room:
        views = list(room.views(env.get_wrapper_attr("lamps"), last.time_s))
    carpet, _ = max(views, key=lambda view: int(np.count_nonzero(view[1] == COLORS.index("green"))))
    for view, truth in views:
        agent.reset(0)
        for shown in (carpet, view):  # The carpet tells it which of its lights this is.
            agent.act({**last.observation, **shown})
        if percept := percept_of(agent, view):
            counts += confusion(truth, percept.labels)
    briefing = soccer_briefing(env)
    ball = ["orange"] if briefing.task == "find-ball" else []
    return passes(counts, ["green", "white", *colors_on_show(briefing), *ball])


def passes(counts: Ints, colors: list[str]) -> bool:
    """Some clutter has the field's colours, so each IoU is taken on the field's own pixels."""
    right, true, given = counts.diagonal(), counts.sum(axis=1), counts[1:].sum(axis=0)
    ious = dict(zip(COLORS[1:], (right / np.maximum(true + given - right, 1))[1:], strict=True))
    return pixel_accuracy(counts) >= LEAST_ACCURACY and all(
        ious[color] >= (LEAST_WHITE_IOU if color == "white" else LEAST_IOU) for color in colors
    )
