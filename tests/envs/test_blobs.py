import pickle

import numpy as np
import pytest

from chromagym import COLORS, InputError, make_agent
from chromagym.envs.blobs import BlobFinder
from chromagym.media.colors import NamedColors
from chromagym.scenarios.episode import play
from chromagym.sim.render.renderer import Renderer
from chromagym.vision import ColorMap

BLOBS = {"observation": "blobs", "camera": "small", "locomotion": "glide"}
BEFORE_THE_BALL = {"start": (0, 0, 0), "ball": (0.8, 0.15), "clutter": 0}
ORANGE = COLORS.index("orange")


def map_of(env, label, **light):
    """The ball under `label`, and everything else as other."""
    observation, info = env.reset(seed=0, options=light)
    return ColorMap.learn(observation["image"], np.where(info["truth"]["labels"] == ORANGE, label, 0))


@pytest.mark.parametrize("camera", ["small", "full", {"width": 300, "color_space": "ycbcr", "gain": "auto"}])
def test_the_balls_blob_is_where_the_ball_is(make, camera):
    env = make(**BLOBS | {"camera": camera}, **BEFORE_THE_BALL, truth=True)
    observation, info = env.reset(seed=0)
    assert set(observation) == {"blobs", "joints", "tilt", "odometry"}
    assert observation in env.observation_space
    ball = info["truth"]["labels"] == ORANGE
    (rows, columns), (height, width) = ball.nonzero(), ball.shape
    (seen, x, y, wide, high, size), yellow, blue, *_ = observation["blobs"].reshape(6, 6)
    sides = (
        np.array([x + 1 - wide, x + 1 + wide, y + 1 - high, y + 1 + high])
        / 2
        * (width, width, height, height)
    )
    np.testing.assert_allclose(sides[:3], (columns.min(), columns.max() + 1, rows.min()), atol=1.01)
    assert (seen, rows.mean() < sides[3] < rows.max() + 2) == (1, True)  # The map misses its dark underside.
    assert 0.5 < size**2 / ball.mean() < 1.1
    assert (yellow[0], blue.any()) == (1, False)


def test_the_largest_blob_counts_and_a_speck_does_not(make):
    image, mask = np.zeros((160, 208, 3), np.uint8), np.zeros((160, 208), np.uint8)
    image[:40, :52] = image[100:110, 100:110] = 200
    image[150:152, 10:12, 2], mask[150:152, 10:12], mask[:40, :52] = 200, COLORS.index("blue"), ORANGE
    settings = make(observation="blobs", color_map=ColorMap.learn(image, mask)).unwrapped.settings
    features = BlobFinder(settings.camera, settings.color_map)(image)
    assert features.tolist() == [1, -0.75, -0.75, 0.25, 0.25, 0.25] + [0] * 30


def test_blobs_come_from_the_pixels_so_other_light_loses_the_ball(make, monkeypatch):
    env = make(**BLOBS, **BEFORE_THE_BALL)
    monkeypatch.delattr(Renderer, "labels")
    lights = {}, {"lux": 200, "kelvin": 6500}
    assert [env.reset(seed=0, options=light)[0]["blobs"][0] for light in lights] == [1, 0]


def test_a_users_map_is_taken_as_an_object_or_a_file(make, tmp_path):
    light, teacher = {"lux": 200, "kelvin": 6500}, make(**BEFORE_THE_BALL, truth=True)
    named = NamedColors(map_of(teacher, 1, **light), {1: "Orange"})
    named.save(tmp_path / "map.npz")
    for given in (map_of(teacher, ORANGE, **light), named, tmp_path / "map.npz", str(tmp_path / "map.npz")):
        env = make(**BLOBS, **BEFORE_THE_BALL, **light, color_map=given)
        seen, x, *_ = env.reset(seed=0)[0]["blobs"]
        assert (seen, x) == pytest.approx((1, -0.37), abs=0.06)


def test_a_map_that_cannot_serve_is_refused(make, tmp_path):
    green = map_of(make(**BEFORE_THE_BALL, truth=True), 1)
    for given, message in (
        (green, "none of orange.*only other, green"),
        (7, "ColorMap"),
        (tmp_path / "x", "x"),
    ):
        with pytest.raises(InputError, match=f"color_map: .*{message}"):
            make(**BLOBS, color_map=given)
    with pytest.raises(InputError, match="change nothing"):
        make(color_map=map_of(make(**BEFORE_THE_BALL, truth=True), ORANGE))


def test_a_pickle_carries_no_default_map_and_continues(make):
    env = make(**BLOBS, **BEFORE_THE_BALL)
    env.reset(seed=0)
    assert len(pickle.dumps(env)) < len(pickle.dumps(make(camera="small", locomotion="glide"))) + 100_000
    np.testing.assert_equal(pickle.loads(pickle.dumps(env)).step(np.ones(6)), env.step(np.ones(6)))


@pytest.mark.parametrize("name", ["static", "paper", "adaptive", "gray-world", "oracle"])
def test_agents_that_need_the_image_say_so(make, name):
    with pytest.raises(InputError, match='needs the camera\'s image, which observation="blobs"'):
        make_agent(name, make(**BLOBS), calibrate=[{"lux": 1000}])


def test_the_harness_records_an_image_that_the_agent_never_gets(make, monkeypatch):
    env, plain = (make("AiboGoToPose-v0", **BLOBS | {"observation": kind}) for kind in ("blobs", "image"))
    agent, given = make_agent("odometry", env), []
    monkeypatch.setattr(agent, "act", given.append)
    step = next(play(env, agent, 3))
    np.testing.assert_array_equal(step.observation["image"], plain.reset(seed=3)[0]["image"])
    assert "image" not in given[0]
