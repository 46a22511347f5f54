"""Angles from a blob's outline. `to_ground` takes (column, row, 1) to that pixel's ray over the ground."""

import math

from chromagym.arrays import Bytes, Floats
from chromagym.jit import inlined, pixel_kernel, stage
from chromagym.vision import blobs


@pixel_kernel
def measure(
    image: Bytes,
    labels: Bytes,
    label: int,
    box: tuple[int, int, int, int],
    to_ground: Floats,
    is_ball: bool,
    points: Floats,
) -> tuple[int, int, tuple[float, float, float, float]]:
    """How many sides and points a blob's outline has, and its `_cone` if it `is_ball`, or else its `_sides`.

    `box` is its left, top, right and bottom, and `points` is room for the outline.
    """
    count = blobs.trace(image, labels, label, box[0], box[1], box[2], box[3], points)
    sides = 0
    for index in range(count):
        sides += index == 0 or points[index, 0] != points[index - 1, 0]
    return sides, count, _cone(points[:count], to_ground) if is_ball else _sides(points[:count], to_ground)


@inlined
def _ray(to_ground: Floats, point: Floats) -> tuple[float, float, float]:
    column, row = point[1], point[2]
    x = to_ground[0, 0] * column + to_ground[0, 1] * row + to_ground[0, 2]
    y = to_ground[1, 0] * column + to_ground[1, 1] * row + to_ground[1, 2]
    z = to_ground[2, 0] * column + to_ground[2, 1] * row + to_ground[2, 2]
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@inlined
def _cone(points: Floats, to_ground: Floats) -> tuple[float, float, float, float]:
    """The least-squares solution of `ray · axis = 1`, and its mean squared miss.

    Rays that graze a sphere lie on a cone, so their tips lie in that plane.
    """
    xx = xy = xz = yy = yz = zz = sx = sy = sz = 0.0
    for index in range(len(points)):
        x, y, z = _ray(to_ground, points[index])
        xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
        sx, sy, sz = sx + x, sy + y, sz + z
    # Cramer's rule.
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    scale = 1 / (xx * a + xy * b + xz * c)
    ax, ay, az = (
        scale * (a * sx + b * sy + c * sz),
        scale * (b * sx + d * sy + e * sz),
        scale * (c * sx + e * sy + f * sz),
    )
    missed = 0.0
    for index in range(len(points)):
        x, y, z = _ray(to_ground, points[index])
        missed += (ax * x + ay * y + az * z - 1) ** 2
    return ax, ay, az, missed / len(points)


@inlined
def _sides(points: Floats, to_ground: Floats) -> tuple[float, float, float, float]:
    """The median azimuth of the left and right, and slope of the top and bottom, or NaN.

    The points' columns are overwritten.
    """
    for index in range(len(points)):
        x, y, z = _ray(to_ground, points[index])
        points[index, 1] = (
            math.atan2(y, x) if points[index, 0] <= blobs.RIGHT else z / math.sqrt(x * x + y * y)
        )
    return _median(points, 0.0), _median(points, 1.0), _median(points, 2.0), _median(points, 3.0)


@stage
def _median(points: Floats, side: float) -> float:
    total = count = 0.0
    for index in range(len(points)):
        if points[index, 0] == side:
            excess = same = 0
            for other in range(len(points)):
                is_own, apart = points[other, 0] == side, points[other, 1] - points[index, 1]
                excess += is_own * ((apart > 0) - (apart < 0))
                same += is_own & (apart == 0)
            if abs(excess) <= same:
                total, count = total + points[index, 1], count + 1
    return total / count
