import math

import numpy as np
import pytest

from chromagym.agents.base import Detection
from chromagym.agents.localization import Localizer, between, compose
from chromagym.world import field
from chromagym.world.scene import Pose, wrap

TARGETS = field.layout()


def circle(seed, visible, kidnap=None, false_share=0.0):
    """Walk two laps with biased odometry. Returns the last true pose, estimate and odometry."""
    rng = np.random.default_rng(seed)
    true = odometry = Pose(0, -1)
    localizer = Localizer(TARGETS, odometry, rng)
    for step in range(400):
        true = compose(true, kidnap if kidnap and step == 100 else Pose(0.03, 0, 0.03))
        odometry = compose(odometry, Pose(0.032, 0.001, 0.032))
        localizer.move(odometry)
        for target in TARGETS:
            range_m, bearing_rad = true.relative(*target.pose[:2])
            if visible(target) and abs(wrap(bearing_rad - 1.3 * math.sin(step / 8))) < 0.5:
                error = rng.normal(0, 0.4 if rng.random() < false_share else 0.01, 2)
                seen = Detection(
                    target.body.name, range_m * math.exp(error[0]), bearing_rad + error[1], (0,) * 4
                )
                localizer.see([seen, seen._replace(name="ball")])
    return true, localizer.pose, odometry


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("keywords", "within_m"),
    [
        ({"visible": lambda target: True}, 0.07),
        ({"visible": lambda target: True, "false_share": 0.2}, 0.1),
        ({"visible": lambda target: True, "kidnap": Pose(0.6, 0.4, 1)}, 0.1),
        ({"visible": lambda target: target.is_goal}, 0.25),
    ],
)
def test_landmarks_hold_a_pose_that_odometry_loses(seed, keywords, within_m):
    true, estimate, odometry = circle(seed, **keywords)
    assert math.dist(true[:2], odometry[:2]) > 0.4
    assert math.dist(true[:2], estimate[:2]) < within_m
    assert abs(wrap(true.theta - estimate.theta)) < 0.12


def test_with_no_landmark_it_follows_odometry():
    _, estimate, odometry = circle(0, lambda target: False)
    assert estimate == pytest.approx(odometry)


def test_steps_compose():
    assert compose(Pose(1, 2, math.pi / 2), Pose(3, 1, 0.5)) == pytest.approx((0, 5, math.pi / 2 + 0.5))
    assert between(Pose(1, 2, math.pi / 2), Pose(0, 5, 0)) == pytest.approx((3, 1, -math.pi / 2))
