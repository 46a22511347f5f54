"""Rendered frames, under the default light and camera, against pixels from real ERS-7s."""

import math

import cv2
import gymnasium as gym
import numpy as np
import pytest

from chromagym.world import field, robot
from chromagym.world.camera import Pinhole
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

# Mean Y, Cb and Cr from rUNSWift's 2005 data; orange is the centre of their colour table.
REAL = {
    "yellow": (140, 58, 162),
    "red": (47, 113, 178),
    "navy": (21, 130, 127),
    "green": (51, 123, 101),
    "pink": (115, 119, 201),
    "blue": (76, 151, 93),
    "white": (149, 105, 141),
    "orange": (142, 80, 182),
}
ROBOTS = [
    ["red", 1.6, 0.7, 2.0],
    ["red", -0.7, -0.9, 0.5],
    ["navy", -1.7, 0.6, -1.0],
    ["navy", 0.6, -0.8, 3.0],
]
CENTRE_PX = 40
TOLERANCE = 5


def views(rng):
    """Reset options for looks at every target, every robot and the ball, from all over the field."""
    places = [target.pose[:2] for target in field.layout()] + [(x, y) for _, x, y, _ in ROBOTS]
    for place in [*places, None, None] * 16:
        while True:
            start, ball = rng.uniform((-2.4, -1.5), (2.4, 1.5), (2, 2)).tolist()
            range_m, heading = Pose(*start).relative(*(place or ball))
            gaps = [math.dist(spot, other) for spot in (start, ball) for other in places]
            if min(*gaps, math.dist(start, ball)) > 0.45 and range_m < (2.2 if place in places[:6] else 1):
                break
        height_m = 0.25 if place in places[:6] else 0.08
        yield {"start": (*start, heading), "ball": tuple(ball)}, math.atan2(height_m - 0.18, range_m)


@pytest.fixture(scope="module")
def simulated():
    """Each surface's mean near the centre of the picture, averaged over the frames that show it."""
    env = gym.make(
        "chromagym:AiboFindBall-v0",
        truth=True,
        robots=ROBOTS,
        locomotion="glide",
        camera={"color_space": "ycbcr"},
    )
    rows, columns = np.mgrid[:160, :208]
    central = np.hypot(rows - 79.5, columns - 103.5) < CENTRE_PX
    rays = np.dstack([columns, rows, np.ones_like(rows)])[central] @ Pinhole().rays.T
    means = {name: [] for name in [*REAL, "tape"]}
    for seed, (options, pitch) in enumerate(views(np.random.default_rng(20_000)), 20_000):
        observation, _ = env.reset(seed=seed, options=options)
        neck, _, nod = observation["joints"][:3]
        at_rest = math.asin(robot.camera_over_ground(observation["joints"], observation["tilt"])[2, 0])
        for _ in range(8):
            observation, *_, info = env.step([0, 0, 0, *robot.head_action(neck, 0, nod + pitch - at_rest)])
        camera = robot.camera_over_ground(observation["joints"], observation["tilt"])
        is_low = camera[2, 3] + info["truth"]["depth"][central] * (rays @ camera[2, :3]) < 0.02
        for name, found in means.items():
            mask = info["truth"]["labels"] == COLORS.index("white" if name == "tape" else name)
            inside = cv2.erode(mask.astype(np.uint8), np.ones((3, 3)))[central] > 0
            inside &= {"tape": is_low, "white": ~is_low}.get(name, True)
            if inside.sum() >= 10:
                found.append(observation["image"][central][inside].mean(axis=0))
    env.close()
    assert min(map(len, means.values())) >= 8
    return {name: np.mean(found, axis=0) for name, found in means.items()}


@pytest.mark.parametrize("name", [*REAL, "tape"])
def test_colours_match_the_published_means(simulated, name):
    real = REAL.get(name, REAL["white"])
    print(f"\n{name}: {simulated[name].round()}, real {real}")  # noqa: T201
    np.testing.assert_allclose(simulated[name], real, atol=TOLERANCE)


def test_colours_match_the_pixels_of_ten_robots(simulated, data):
    files = sorted((data / "images/ers7_pixels").glob("*_ycbcr.png"))
    bands = np.array([cv2.imread(str(file))[..., ::-1].reshape(7, -1, 3) for file in files])
    assert len(files) == 10
    np.testing.assert_allclose(
        [simulated[name] for name in list(REAL)[:7]], bands.mean(axis=(0, 2)), atol=TOLERANCE
    )
