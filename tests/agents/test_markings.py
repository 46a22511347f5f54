import math

import gymnasium as gym
import numpy as np
import pytest

from chromagym.agents.detection import Frame
from chromagym.agents.markings import EDGE, TAPE, away_from, find_marks, fit_marks
from chromagym.world import robot


@pytest.mark.parametrize("start", [(1.3, 0.2, 0.3), (-0.8, -1.0, -0.9), (2.2, 1.2, 0.8)])
def test_marks_fit_the_true_pose_better_than_poses_nearby(start):
    with gym.make("chromagym:AiboColorLearning-v0", locomotion="glide", start=start, truth=True) as env:
        seen, info = env.reset(seed=0)
        camera = robot.camera_over_ground(seen["joints"], seen["tilt"])
        marks = find_marks(
            Frame(seen["image"], info["truth"]["labels"], env.unwrapped.briefing.camera, camera)
        )
    forward = 0.2 * math.cos(start[2]), 0.2 * math.sin(start[2]), 0
    true, *others = fit_marks(marks, np.add(start, [(0, 0, 0), forward, (0, 0, 0.2), (0, 0, -0.2)]))
    assert len(marks) >= 10
    assert true > 0.75 * len(marks)
    assert max(others) < 0.85 * true


def test_a_mark_counts_only_on_its_own_kind_of_line():
    poses = np.array([(1.0, 1.0, math.pi / 2), (1.0, 1.2, math.pi / 2)])
    on_tape, on_edge = (fit_marks(np.array([(kind, 0.8, 0, 0, 0.0)]), poses) for kind in (TAPE, EDGE))
    np.testing.assert_allclose([on_tape, on_edge], np.eye(2), atol=0.03)


def test_marks_at_and_behind_a_robot_are_dropped():
    marks = np.array([(TAPE, x, y, 0, 0) for x, y in ((0, 0.5), (0.1, 1), (0.3, 2), (1, 1), (0, -1))])
    assert np.array_equal(away_from(marks, [(0, 1)], 0.25), marks[[0, 3, 4]])
