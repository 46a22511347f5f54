"""The `oracle` agent's colours, fitted to true labels. It stands in for a map that a person labels."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from chromagym.agents.base import Knowledge
from chromagym.agents.samples import UNEVEN, Batch, Samples
from chromagym.agents.viewpoints import sights, viewpoints
from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.scenarios.episode import soccer_briefing
from chromagym.vision import OTHER, Vignette
from chromagym.vision.vignette import squared_radii
from chromagym.world import robot
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

_VIEWS_OF_EACH, _RANDOM_VIEWS = 3, 20
_PANS_RAD = (0.0, 0.35, -0.35)
_SETTLE_STEPS = 4
_PIXELS = 150
_WHITE = COLORS.index("white")


def fit_to_truth(env: gym.Env[Any, Any]) -> Knowledge:
    """Photograph every object and some random views in a colour-learning env that tells the truth."""
    briefing, rng = soccer_briefing(env), np.random.default_rng(0)
    samples = Samples(briefing.color_space, rng)
    starts: list[Pose | None] = [None] * _RANDOM_VIEWS
    for sight in sights(briefing, briefing.ball):
        places = list(viewpoints(sight))
        starts += [places[index] for index in rng.permutation(len(places))[:_VIEWS_OF_EACH]]
    for view, start in enumerate(starts):
        for raw, truth in _photographs(env, view, start):
            image = Vignette().undo(raw, briefing.color_space)
            for label in np.unique(truth["labels"]).tolist():
                # Like a person, it keeps off the edges, whose pixels are mixed. Lines are all edge.
                inside = (truth["labels"] == label).astype(np.uint8)
                if label != _WHITE:
                    inside = cv2.erode(inside, np.ones((3, 3)))
                rows, columns = rng.permutation(np.argwhere(inside))[:_PIXELS].T
                radii_squared = squared_radii(columns, rows, image.shape[1], image.shape[0])
                surfaces = 100 * view + np.rint(truth["depth"][rows, columns] / 0.3).astype(int)
                surfaces = np.full(len(rows), UNEVEN) if label in (OTHER, _WHITE) else surfaces
                samples.add(label, Batch(image[rows, columns], radii_squared, surfaces))
    return samples.palette().to_arrays()


def _photographs(env: gym.Env[Any, Any], seed: int, start: Pose | None) -> Iterator[tuple[Bytes, Any]]:
    try:
        env.reset(seed=seed, options={"start": start})
    except InputError:  # Something stands there.
        return
    for pan_rad in _PANS_RAD:
        action = np.array([0, 0, 0, *robot.head_action(0.0, pan_rad, math.radians(-5))])
        for _ in range(_SETTLE_STEPS):
            observation, *_, info = env.step(action)
        yield observation["image"], info["truth"]
