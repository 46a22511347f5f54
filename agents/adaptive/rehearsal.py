"""A few made-up frames before the first real one, so that no `act` waits for a kernel to load."""

import functools

import cv2
import numpy as np
from gymnasium import spaces

from chromagym.agents.adaptive.following import AdaptiveOptions, FollowingSenses
from chromagym.agents.base import Observation
from chromagym.agents.senses import Palette, Senses
from chromagym.vision import ColorMap, Gaussian, Vignette
from chromagym.world import field, robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.camera import Pinhole

_PAINTS = (100, 100, 100), (20, 100, 50), (200, 200, 200), (200, 100, 20), (200, 200, 20)


@functools.cache
def rehearse() -> None:
    """Show a carpet, a ball and a goal under a dim light with a bright patch. It leaves no trace."""
    camera, rng = Pinhole(), np.random.default_rng(0)
    briefing = SoccerBriefing(
        "find-ball", spaces.Dict(), spaces.Box(-1, 1), "walk", 1.0, camera, "rgb", field.layout(), (), None
    )
    models = {label: Gaussian(np.array(paint, float), 25 * np.eye(3)) for label, paint in enumerate(_PAINTS)}
    palette = Palette(ColorMap(models), Vignette())
    room, carpet, _, ball, goal = _PAINTS
    image = np.full((camera.height, camera.width, 3), carpet, np.uint8)
    image[:80], image[40:80, 60:140] = room, goal
    cv2.circle(image, (100, 135), 15, ball, cv2.FILLED)
    dusk = np.asarray(image * (0.7, 0.6, 0.5), np.uint8)
    dusk[100:, :60] = carpet
    body: Observation = {
        "joints": np.array(robot.STANCE, np.float32),
        "tilt": np.zeros(2, np.float32),
        "odometry": np.zeros(3),
    }
    for senses in (Senses(briefing, rng), FollowingSenses(briefing, rng, AdaptiveOptions())):
        for picture in (image, dusk, dusk):
            senses.view({**body, "image": picture}, palette)
