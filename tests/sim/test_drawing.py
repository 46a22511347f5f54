import numpy as np
import pytest

from chromagym.sim.mechanics import Mechanics
from chromagym.world import field, robot
from chromagym.world.camera import Pinhole
from chromagym.world.scene import Body, Box, Cylinder, Pose, Shape, Sphere, transform

THINGS = Body(
    "things",
    (
        Shape(Sphere(0.1), "orange", (1, 0.2, 0.1)),
        Shape(Box((0.2, 0.3, 0.1)), "red", (1.2, -0.2, 0.2), (0.3, 0.2, 0.5)),
        Shape(Cylinder(0.05, 0.4), "pink", (1.5, 0, 0.2), (0.4, 0, 0)),
    ),
)


def outside(shape, points):
    """Signed distance, exact near a face."""
    frame, solid = transform(shape.position, shape.rpy), shape.solid
    local = (points - frame[:, 3]) @ frame[:, :3]
    if isinstance(solid, Box):
        return (np.abs(local) - np.array(solid.size) / 2).max(axis=-1)
    if isinstance(solid, Cylinder):
        return np.maximum(np.hypot(*local.T[:2]) - solid.radius, np.abs(local.T[2]) - solid.length / 2)
    return np.linalg.norm(local, axis=-1) - solid.radius


def march(body, origin, directions):
    """The first shape along each ray, by stepping through the distance field."""
    unit = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    parts = [
        (shape, pose) for each, pose in zip(body.bodies, body.poses, strict=True) for shape in each.shapes
    ]
    length = np.zeros(len(unit))
    for _ in range(120):
        points = origin + length[:, None] * unit
        gaps = np.array([outside(shape, (points - pose[:, 3]) @ pose[:, :3]) for shape, pose in parts])
        length = np.minimum(length + gaps.min(axis=0), 20)
    return length / np.linalg.norm(directions, axis=1), np.where(
        gaps.min(axis=0) < 0.002, gaps.argmin(axis=0), -1
    )


@pytest.fixture(scope="module")
def body():
    body = Mechanics([field.CARPET, THINGS], "glide", drawable=True)
    body.reset(np.array([transform(), transform()]), Pose(-1, 1, 0.5), np.random.default_rng(0))
    for _ in range(10):
        body.step(np.array([0.5, 0, 0, -0.4, 0.5, 0.3]))
    return body


def view(body, position, rpy, shear=0.0):
    width, height = 52, 40
    rays = transform(rpy=rpy)[:, :3] @ Pinhole(width, height).rays
    rays[:, 1] += shear
    depth, shape = body.look(np.array(position), rays, width, height)
    rows, columns = np.divmod(np.arange(width * height), width)
    return depth.ravel(), shape.ravel(), np.column_stack([columns, rows, np.ones_like(rows)]) @ rays.T


@pytest.mark.parametrize(
    ("position", "rpy", "shear", "agreement"),
    [
        ((0.3, 0, 0.3), (0, 0.25, 0), 0.0, 0.99),
        ((0.3, 0, 0.3), (0.2, 0.25, 0.1), 0.004, 0.99),
        ((-0.8, 0.65, 0.3), (0, 0.4, 1.8), 0.0, 0.97),
    ],
    ids=["solids", "sheared", "robot"],
)
def test_look_agrees_with_geometry(body, position, rpy, shear, agreement):
    depth, shape, directions = view(body, position, rpy, shear)
    true_depth, true_shape = march(body, np.array(position), directions)
    shape[shape == 4 + sum(len(link.shapes) for link in robot.LINKS)] = 0
    assert len(set(true_shape)) >= 5
    assert (shape == true_shape).mean() > agreement
    hits = (shape == true_shape) & (shape >= 0)
    assert np.percentile(np.abs(depth[hits] / true_depth[hits] - 1), 90) < 0.003


def test_tape_lies_where_the_field_says(body):
    _, shape, directions = view(body, (0.01, 0.02, 0.6), (0, np.pi / 2, 0.3))
    x, y, _ = ((0.01, 0.02, 0.6) + 0.6 * directions).T
    is_tape = np.minimum(np.abs(x), np.abs(np.hypot(x, y) - field.CIRCLE_RADIUS_M)) < field.LINE_WIDTH_M / 2
    assert ((shape > 0) == is_tape).mean() > 0.995
    assert shape.max() == sum(len(each.shapes) for each in body.bodies)
