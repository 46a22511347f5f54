import math

import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.world import robot
from chromagym.world.materials import MATERIALS
from chromagym.world.scene import Box, Cylinder, transform

BODY_SHAPES = robot.standing_robot("other", "red").shapes


def reach(shape, direction):
    """How far a shape extends in a direction."""
    local, solid = transform(rpy=shape.rpy)[:, :3].T @ direction, shape.solid
    if isinstance(solid, Box):
        half = np.abs(local) @ solid.size / 2
    elif isinstance(solid, Cylinder):
        half = abs(local[2]) * solid.length / 2 + solid.radius * math.hypot(*local[:2])
    else:
        half = solid.radius
    return np.dot(shape.position, direction) + half


def test_zero_angles_give_the_real_robots_points():
    links = robot.links_over_ground(np.zeros(15))
    origin = links[0, :, 3]
    camera = robot.camera_over_ground(np.zeros(15), (0, 0))
    paws = [links[int(link)] @ (x, y, z, 1) - origin for link, x, y, z, _ in robot.PAWS]
    assert (camera[:, 3] - origin) * 1000 == pytest.approx([148.56, 0, 84.9])
    real = [(69, 67.2, -134.7), (69, -67.2, -134.7), (-60.5, 67.2, -135.8), (-60.5, -67.2, -135.8)]
    assert np.array(paws) * 1000 == pytest.approx(np.array(real))
    assert origin[2] == pytest.approx(0.1358 + 0.012)


def test_at_rest_the_camera_looks_ahead_and_down():
    camera = robot.camera_over_ground(robot.STANCE, (0, 0))
    assert np.degrees(robot.roll_pitch_yaw(camera)) == pytest.approx([0, 12, 0])


def test_nothing_of_the_head_is_in_front_of_the_camera():
    assert max(reach(shape, (1, 0, 0)) for shape in robot.LINKS[robot.HEAD].shapes) < robot.CAMERA_IN_HEAD[0]


def test_a_standing_robot_is_life_size_and_on_the_ground():
    length, width, height = (
        max(reach(shape, axis) for shape in BODY_SHAPES) + max(reach(shape, -axis) for shape in BODY_SHAPES)
        for axis in np.eye(3)
    )
    assert (length, width, height) == pytest.approx((0.317, 0.18, 0.278), rel=0.12)
    assert max(reach(shape, (0, 0, -1)) for shape in BODY_SHAPES) == pytest.approx(0, abs=1e-9)
    assert {"red", "shell"} < {shape.material for shape in BODY_SHAPES} < set(MATERIALS)


def test_an_unknown_uniform_is_named():
    with pytest.raises(InputError, match="'blue'"):
        robot.standing_robot("other", "blue")


def test_actions_are_clipped():
    assert robot.body_action(9, -9, 0) == (1, -1, 0)
    assert robot.head_action(9, -9, robot.HEAD_REST[2]) == (1, -1, 0)
