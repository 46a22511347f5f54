import numpy as np
import pytest

from chromagym.sim import gait
from chromagym.world import robot


def test_inverse_kinematics_undoes_forward_kinematics():
    rng = np.random.default_rng(0)
    for _ in range(50):
        angles = robot.STANCE + rng.uniform(-0.3, 0.3, 15)
        links, found = robot.links_over_ground(angles), angles * (np.arange(15) < 3)
        for leg, (link, x, y, z, _) in enumerate(robot.PAWS):
            gait.reach(
                robot.TREE, robot.PAWS, leg, *(links[int(link)] @ (x, y, z, 1) - links[0, :, 3]), found
            )
        assert found == pytest.approx(angles)


def test_a_planted_paw_moves_back_at_the_bodys_speed():
    rig = gait.rig(gait.Trot())[0]
    planted = rig["stroke_s"][rig["lift_m"] == 0]
    assert len(planted) > 6
    assert np.diff(planted) == pytest.approx(-1 / 30)
