import itertools
import math

import numpy as np
import pytest

from chromagym.world import field, room
from chromagym.world.camera import Pinhole
from chromagym.world.scene import transform


@pytest.mark.parametrize("number", range(30))
def test_a_numbered_layout_keeps_six_targets_apart_on_the_boundary_facing_in(number):
    targets = field.layout(number)
    assert targets == field.layout(number) != field.layout(number + 1)
    assert tuple(target.body.name for target in targets) == field.TARGET_NAMES
    for x, y, theta in (target.pose for target in targets):
        assert -1e-9 < max(abs(x) - 2.7, abs(y) - 1.8) < 0.151
        assert x * math.cos(theta) + y * math.sin(theta) < -1.79
    assert min(math.dist(a.pose[:2], b.pose[:2]) for a, b in itertools.combinations(targets, 2)) > 0.4


def test_one_target_moves_and_the_rest_stay():
    moved = field.layout({"yellow-goal": (0.1, 1.9)})
    assert moved[0].pose == (0.1, 1.8, -math.pi / 2)
    assert moved[1:] == field.layout()[1:]


def test_clutter_stays_off_the_carpet_and_inside_the_room():
    places = np.abs(room.scatter(room.MAX_CLUTTER, np.random.default_rng(0)))[:, :2]
    assert ((places - field.CARPET_HALF_M).max(1) > 0.7).all()
    assert (places < room.HALF_M).all()


def test_the_pinhole_has_the_real_field_of_view():
    half_across, half_down = math.tan(math.radians(56.9 / 2)), math.tan(math.radians(45.2 / 2))
    corner, depth = Pinhole().project(np.array([2, 2 * half_across, 2 * half_down]), transform())
    np.testing.assert_allclose([*corner, depth], (-0.5, -0.5, 2), atol=0.15)
