"""Three-vectors inside kernels. Components are numbers or `Lanes`, in a tuple or an array."""

from typing import Any, TypeAlias

from chromagym.arrays import Singles
from chromagym.jit import inlined
from chromagym.sim.render import simd

Vector: TypeAlias = Any
Matrix: TypeAlias = Any


@inlined
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scaled(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def along(start: Vector, direction: Vector, amount: Any) -> Vector:
    return (
        start[0] + direction[0] * amount,
        start[1] + direction[1] * amount,
        start[2] + direction[2] * amount,
    )


@inlined
def fixed(a: Vector) -> Vector:
    """An array's present values, as a tuple."""
    return a[0], a[1], a[2]


@inlined
def row_of(matrix: Matrix, row: int) -> Vector:
    return matrix[row, 0], matrix[row, 1], matrix[row, 2]


@inlined
def column_of(matrix: Matrix, column: int) -> Vector:
    return matrix[0, column], matrix[1, column], matrix[2, column]


@inlined
def apply(matrix: Matrix, a: Vector) -> Vector:
    return dot(row_of(matrix, 0), a), dot(row_of(matrix, 1), a), dot(row_of(matrix, 2), a)


@inlined
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def ray(rays: Matrix, column: Any, row: Any) -> Vector:
    """`rays` times (column, row, 1)."""
    return along(along(column_of(rays, 2), column_of(rays, 0), column), column_of(rays, 1), row)


@inlined
def packet(rays: Matrix, row: int, left: int) -> Vector:
    """The rays of eight pixels in a row."""
    return ray(rays, simd.ramp() + left, simd.splat(row))


@inlined
def load_color(planes: Singles, row: int, left: int) -> Vector:
    return (
        simd.load(planes, (0, row, left)),
        simd.load(planes, (1, row, left)),
        simd.load(planes, (2, row, left)),
    )


@inlined
def store_color(planes: Singles, row: int, left: int, color: Vector) -> None:
    for channel in range(3):
        simd.store(planes, (channel, row, left), color[channel])
