import math

import cv2
import numpy as np
import pytest

from chromagym import COLORS
from chromagym.agents import motion
from chromagym.agents.detection import Frame, detect
from chromagym.world import field
from chromagym.world.camera import Pinhole
from chromagym.world.scene import Pose, transform

FAR_BALL = (0, -1.5)


@pytest.mark.parametrize(
    ("name", "start", "ball"),
    [
        ("ball", (0, 0, 0.2), (0.5, 0)),
        ("ball", (0, 0, 1.3), (0, 1)),
        ("ball", (0, 0, -3), (-1.5, 0)),
        ("pink-yellow", (1.2, 0.95, 1.3), FAR_BALL),
        ("yellow-pink", (0.5, -0.8, -0.8), FAR_BALL),
        ("blue-pink", (-1.35, -1.2, -1.6), FAR_BALL),
        ("yellow-goal", (1.2, 0, 0.1), FAR_BALL),
        ("blue-goal", (-1.4, 0.7, -2.6), FAR_BALL),
    ],
)
def test_range_is_within_3_percent_and_bearing_within_a_degree(calibrated, name, start, ball):
    env, agent = calibrated(start=start, ball=ball)
    env.reset(seed=0)
    for _ in range(10):
        observation, *_, info = env.step(
            np.float32(motion.STAND + motion.look(0, -0.2 if name == "ball" else 0.1))
        )
    agent.act(observation)
    places = {target.body.name: target.pose[:2] for target in field.layout()} | {"ball": ball}
    range_m, bearing_rad = Pose(*info["truth"]["pose"]).relative(*places[name])
    (seen,) = (seen for seen in agent.percept.detections if seen.name == name)
    assert seen.range_m == pytest.approx(range_m, rel=0.03)
    assert seen.bearing_rad == pytest.approx(bearing_rad, abs=math.radians(1))


def names_in(*shapes):
    """What a level camera 0.2 m up detects of discs and boxes, drawn over a carpet that ends 3 m away."""
    labels = np.zeros((160, 208), np.uint8)
    labels[92:] = COLORS.index("green")
    for color, *numbers in shapes:
        if len(numbers) == 3:
            cv2.circle(labels, numbers[:2], numbers[2], COLORS.index(color), -1)
        else:
            cv2.rectangle(labels, numbers, COLORS.index(color), -1)
    image = np.random.default_rng(0).integers(256, size=(len(COLORS), 3), dtype=np.uint8)[labels]
    frame = Frame(image, labels, Pinhole(), transform((0, 0, 0.2)))
    return [seen.name for seen in detect(frame, field.layout(), Pose(0, 0))]


# At 1 m, 0.1 m is 19 pixels, and the horizon is row 80.
@pytest.mark.parametrize(
    ("shapes", "names"),
    [
        ([("orange", 104, 110, 8)], ["ball"]),
        ([("orange", 104, 50, 8)], []),
        ([("orange", 104, 145, 8)], []),
        ([("orange", 104, 110, 16)], []),
        ([("orange", 84, 103, 40, 14)], []),
        ([("orange", 104, 92, 3), ("orange", 98, 70, 20, 20)], ["ball"]),
        ([("orange", 98, 70, 20, 20)], []),
        ([("pink", 95, 40, 19, 20), ("blue", 95, 60, 19, 20)], ["pink-blue"]),
        ([("blue", 95, 40, 19, 20), ("pink", 95, 60, 19, 20)], ["blue-pink"]),
        ([("pink", 95, 70, 19, 20), ("blue", 95, 90, 19, 20)], []),
        ([("pink", 95, 10, 19, 50), ("blue", 95, 60, 19, 20)], []),
        ([("yellow", 66, 72, 77, 25)], ["yellow-goal"]),
        ([("yellow", 84, 57, 40, 40)], []),
        ([("yellow", 66, 42, 77, 25)], []),
    ],
)
def test_geometry_tells_objects_from_things_of_their_colour(shapes, names):
    assert names_in(*shapes) == names
