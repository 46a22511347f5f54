import cv2
import gymnasium as gym
import numpy as np
import pytest

from chromagym.agents.adaptive.outlook import Surveyor
from chromagym.agents.adaptive.revision import rule_out
from chromagym.scenarios.scoring.metrics import confusion
from chromagym.world import robot
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose


@pytest.fixture(scope="module")
def views():
    """The surveyor, and the true labels, pose, ball and camera of views from all over the field."""
    rng, found = np.random.default_rng(0), []
    with gym.make(
        "chromagym:AiboColorLearning-v0", layout=2, robots=4, locomotion="glide", truth=True
    ) as env:
        for seed in range(80):
            env.reset(seed=seed)
            action = np.array([0, 0, 0, *rng.uniform(-0.5, 0.5, 3)], np.float32)
            for _ in range(12):
                observation, *_, info = env.step(action)
            truth, camera = (
                info["truth"],
                robot.camera_over_ground(observation["joints"], observation["tilt"]),
            )
            found.append((truth["labels"], Pose(*truth["pose"]), tuple(truth["ball"]), camera))
        return Surveyor(env.unwrapped.briefing), found


def test_hints_agree_with_the_renderer(views):
    surveyor, found = views
    counts = 0
    for labels, pose, ball, camera in found:
        expected = surveyor.outlook(pose, camera, ball, is_lost=False).expected
        true = cv2.resize(labels, expected.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        counts += confusion(true[expected != 255], expected[expected != 255])
    hinted = slice(COLORS.index("red"))
    assert (counts.diagonal()[hinted] > 0.8 * counts.sum(axis=0)[hinted]).all()
    assert counts.trace() > 0.99 * counts.sum() > 0.6 * len(found) * expected.size


@pytest.mark.parametrize(("error", "is_lost"), [((0.04, -0.04, 0.03), False), ((1.0, 0.5, 2.0), True)])
def test_the_veto_spares_what_is_really_there(views, error, is_lost):
    surveyor, found = views
    counts = 0
    for labels, pose, _, camera in found:
        kept = labels.copy()
        rule_out(surveyor.outlook(Pose(*np.add(pose, error)), camera, None, is_lost).possible, kept)
        counts += confusion(labels, kept)
    assert (counts.diagonal() > 0.99 * counts.sum(axis=1)).all()


@pytest.mark.parametrize("color", ["orange", "pink", "navy"])
def test_the_veto_clears_most_of_the_room(views, color):
    surveyor, found = views
    left = []
    for labels, pose, _, camera in found:
        painted = np.full_like(labels, COLORS.index(color))
        rule_out(surveyor.outlook(pose, camera, None, is_lost=False).possible, painted)
        left.append(painted[labels == 0] > 0)
    assert np.concatenate(left).mean() < 0.35
