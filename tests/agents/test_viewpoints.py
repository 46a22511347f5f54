import dataclasses
import math

import numpy as np
import pytest

from chromagym.agents import motion
from chromagym.agents.localization import compose
from chromagym.agents.viewpoints import colors_on_show, nearest_lesson
from chromagym.world import field, robot
from chromagym.world.scene import Pose


def test_every_layout_has_a_clear_viewpoint_for_every_colour_and_another_after_a_miss(lesson):
    for number in range(40):
        briefing = dataclasses.replace(lesson[2], targets=field.layout(number))
        assert colors_on_show(briefing) == ["orange", "yellow", "blue", "pink", "red", "navy"]
        for color in colors_on_show(briefing):
            first = nearest_lesson(briefing, Pose(0, 0), [color], briefing.ball, [])
            assert first.color in first.sight.colors
            assert first.viewpoint.relative(*first.sight.pose[:2])[1] == pytest.approx(0, abs=1e-9)
            assert (np.abs(first.viewpoint[:2]) < field.LINES_HALF_M).all()
            assert all(math.dist(first.viewpoint[:2], pose[:2]) > 0.4 for _, pose in briefing.robots)
            assert nearest_lesson(briefing, Pose(0, 0), [color], briefing.ball, [first] * 3) != first


@pytest.mark.parametrize("seed", range(20))
def test_walking_reaches_a_pose_without_entering_obstacles(seed):
    rng = np.random.default_rng(seed)
    avoid = [motion.Obstacle(x, y, 0.45) for x, y in rng.uniform(-0.7, 0.7, (3, 2))]
    pose, goal = Pose(-2, *rng.uniform(-1, 1, 2)), Pose(2, rng.uniform(-1, 1), rng.uniform(-3, 3))
    for _ in range(300):
        speeds = np.multiply(motion.walk_to(pose, goal, avoid, 0.1), robot.TOP_SPEEDS)
        pose = compose(pose, Pose(*0.1 * speeds))
        assert min(math.dist(pose[:2], obstacle[:2]) for obstacle in avoid) > 0.4
    assert motion.is_at(pose, goal, 0.01, 0.01)
