"""Laying the table: where each object is dropped, and whether the camera can make it out where it lands."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from chromagym.arrays import Bools, Floats, Singles
from chromagym.checks import InputError
from chromagym.sim import meshes
from chromagym.sim.render.renderer import Renderer
from chromagym.sim.settling import Settler
from chromagym.world import table
from chromagym.world.camera import Pinhole
from chromagym.world.scene import Body, Pose, on_ground

Spots: TypeAlias = NDArray[np.complexfloating]
"""Places on the table, as x + iy."""

LEAST_SHOWN = 0.4
"""The share of each object's outline that the camera sees, at least."""

_GAP_M = 0.02
_FLAT_M = 0.025  # Lower objects can be dropped onto each other.
_ONTO = 0.7  # The share of those that are, when crowded. The others are pushed against each other.
_FALL_M = 0.001
_PUSH_M_S = 0.4
_NORMALS_RAD = np.linspace(0, math.tau, 48, endpoint=False)
_LEAST_UPRIGHT = math.cos(math.radians(40))
_CANDIDATES = 48, 600  # Places tried for a drop: a few, and many if none of those is free.
_ATTEMPTS, _ATTEMPTS_PER_START, _CROWDED_ATTEMPTS = 100, 10, 6
_COARSE_PX = 160
_BORDER_PX = 3.2  # Of the coarse picture. Objects are dropped within it, and may slide over half of it.


class _Bulk(NamedTuple):
    """The room that a body takes, in its own frame."""

    corners: Floats
    """Of the outline seen from above: at its foot, then at its top."""
    radius_m: float
    half_height_m: float


class _Drop(NamedTuple):
    bulk: _Bulk
    pose: Pose
    height_m: float
    velocity: tuple[float, float, float] = (0, 0, 0)


def _bulk(body: Body) -> _Bulk:
    points = np.concatenate([meshes.of_shape(shape) for shape in body.shapes]).reshape(-1, 3)
    outline, half_m = cv2.convexHull(points[:, :2].astype(np.float32))[:, 0], -float(points[:, 2].min())
    corners = np.concatenate([np.insert(outline, 2, z, axis=1) for z in (-half_m, half_m)], dtype=float)
    return _Bulk(corners, float(np.hypot(*outline.T).max()), half_m)


def _reach_m(bulk: _Bulk, heading_rad: float, directions_rad: Floats) -> Floats:
    """How far a body reaches from its origin, in each direction on the table."""
    own = directions_rad - heading_rad
    return np.asarray((bulk.corners[:, :2] @ np.array([np.cos(own), np.sin(own)])).max(axis=0))


def _contact_m(host: _Drop, bulk: _Bulk, heading_rad: float, ways_rad: Floats) -> Floats:
    """How far from the host a body touches it, in each direction: the least at which some line parts them."""
    both_m = _reach_m(host.bulk, host.pose.theta, _NORMALS_RAD) + _reach_m(
        bulk, heading_rad, _NORMALS_RAD + math.pi
    )
    return np.asarray(1 / (np.cos(ways_rad[:, None] - _NORMALS_RAD) / both_m).max(axis=1))


class Layer:
    """Lays bodies out of a stock in the view of a camera."""

    def __init__(self, stock: Sequence[Body], pinhole: Pinhole) -> None:
        self._stock, self._bulks, self._camera = (
            stock,
            [_bulk(body) for body in stock],
            table.viewpoint(pinhole),
        )
        # A coarse picture of just the part of the view that `table.VIEW_M` fills.
        width_m, height_m = table.VIEW_M
        fov_rad = 2 * math.atan(width_m / 2 / math.hypot(*self._camera[:, 3]))
        self._pinhole = Pinhole(_COARSE_PX, round(_COARSE_PX * height_m / width_m), fov_rad)
        self._renderer = Renderer([table.TABLE], self._pinhole)
        corners = self._corners()
        self._area = (corners.real.min(), corners.imag.min()), (corners.real.max(), corners.imag.max())
        sides = np.roll(corners, -1) - corners
        self._inward = -1j * sides / abs(sides)
        self._offsets_m = (corners * self._inward.conj()).real
        self.settler = Settler(stock)

    def lay(self, chosen: Sequence[int], crowding: float, rng: np.random.Generator) -> Floats:
        """A transform for each chosen body: at rest, face up, in view and not much hidden."""
        bulks = [self._bulks[index] for index in chosen]
        is_crowded = (rng.random(len(chosen)) < crowding).tolist()
        drops: dict[int, _Drop] = {}
        for attempt in range(_ATTEMPTS):
            waiting = [index for index in range(len(chosen)) if index not in drops]
            # The large ones go first, while there is room.
            for index in sorted(waiting, key=lambda at: 0 if is_crowded[at] else -bulks[at].radius_m):
                crowds = is_crowded[index] and attempt < _CROWDED_ATTEMPTS
                drops[index] = self._drop(bulks[index], list(drops.values()), crowds, rng)
            ordered = [drops[index] for index in range(len(chosen))]
            starts = np.array([on_ground(drop.pose, drop.height_m) for drop in ordered])
            poses = self.settler.settle(chosen, starts, np.array([drop.velocity for drop in ordered]))
            if not (faulty := self._faulty(chosen, poses)):
                return poses
            is_stuck = attempt % _ATTEMPTS_PER_START == _ATTEMPTS_PER_START - 1
            drops = {} if is_stuck else {index: drop for index, drop in drops.items() if index not in faulty}
        raise InputError(f"Found no way to lay these {len(chosen)} objects in view: lower size_m")

    def _corners(self) -> Spots:
        """Of the part of the table where objects are dropped, clockwise."""
        left = top = _BORDER_PX - 0.5
        right, bottom = (side - 0.5 - _BORDER_PX for side in (self._pinhole.width, self._pinhole.height))
        around = np.array([(left, top, 1), (right, top, 1), (right, bottom, 1), (left, bottom, 1)])
        rays = around @ (self._camera[:, :3] @ self._pinhole.rays).T
        return np.asarray((self._camera[:, 3] - rays * self._camera[2, 3] / rays[:, 2:]) @ (1, 1j, 0))

    def _drop(self, bulk: _Bulk, others: Sequence[_Drop], crowds: bool, rng: np.random.Generator) -> _Drop:
        heading_rad = rng.uniform(-math.pi, math.pi)
        for host in rng.permutation(len(others)).tolist() if crowds else ():
            if drop := self._beside(
                bulk, heading_rad, others[host], [*others[:host], *others[host + 1 :]], rng
            ):
                return drop
        for count in _CANDIDATES:
            spots = rng.uniform(*self._area, (count, 2)) @ (1, 1j)
            spots = spots[self._is_in_view(bulk, spots)]
            gaps_m = np.minimum(self._gaps_m(bulk, spots, others), _GAP_M)
            if _GAP_M in gaps_m:
                break
        spot = complex(spots[gaps_m.argmax()])
        return _above(bulk, Pose(spot.real, spot.imag, heading_rad), others)

    def _beside(
        self, bulk: _Bulk, heading_rad: float, host: _Drop, rest: Sequence[_Drop], rng: np.random.Generator
    ) -> _Drop | None:
        """A drop onto the edge of the host, or a push against it. None if there is no room around it."""
        is_onto = max(bulk.half_height_m, host.bulk.half_height_m) < _FLAT_M / 2 and rng.random() < _ONTO
        ways_rad = rng.uniform(-math.pi, math.pi, _CANDIDATES[0])
        apart_m = _contact_m(host, bulk, heading_rad, ways_rad)
        apart_m *= rng.uniform(0.55, 0.9) if is_onto else 1.03
        spots = complex(*host.pose[:2]) + apart_m * np.exp(1j * ways_rad)
        gaps_m = np.minimum(self._gaps_m(bulk, spots, rest), 0)
        gaps_m[~self._is_in_view(bulk, spots)] = -np.inf
        best = int(gaps_m.argmax())
        if gaps_m[best] < -_GAP_M:
            return None
        pose = Pose(float(spots[best].real), float(spots[best].imag), heading_rad)
        if is_onto:
            return _above(bulk, pose, [host, *rest])
        push = (-_PUSH_M_S * math.cos(ways_rad[best]), -_PUSH_M_S * math.sin(ways_rad[best]), 0)
        return _above(bulk, pose, rest)._replace(velocity=push)

    def _hidden_spots(self, spots: Spots, half_heights_m: Floats | float) -> Spots:
        """The places on the table behind the tops of bodies at `spots`."""
        x, y, z = self._camera[:, 3].tolist()
        return np.asarray(complex(x, y) + (spots - complex(x, y)) * (z / (z - 2 * half_heights_m)))

    def _is_in_view(self, bulk: _Bulk, spots: Spots) -> Bools:
        ends = np.array([spots, self._hidden_spots(spots, bulk.half_height_m)])
        inside_m = (ends[..., None] * self._inward.conj()).real - self._offsets_m
        return np.asarray(inside_m.min(axis=(0, 2)) > bulk.radius_m)

    def _gaps_m(self, bulk: _Bulk, spots: Spots, others: Sequence[_Drop]) -> Floats:
        """How much table the camera would see between a body at each spot and the nearest other, at least."""
        if not others:
            return np.full(len(spots), np.inf)
        bases = np.array([complex(*other.pose[:2]) for other in others])
        radii_m, halves_m = np.array([other.bulk[1:] for other in others]).T
        theirs = np.array([bases, self._hidden_spots(bases, halves_m)])
        ours = np.array([spots, self._hidden_spots(spots, bulk.half_height_m)])
        gaps_m = abs(theirs[..., None, None] - ours) - radii_m[:, None, None]
        return np.asarray(gaps_m.min(axis=(0, 1, 2)) - bulk.radius_m)

    def _faulty(self, chosen: Sequence[int], poses: Floats) -> set[int]:
        """Those that have toppled, left the view or are hidden."""
        self._renderer.describe([table.TABLE, *(self._stock[index] for index in chosen)])
        self._renderer.see(np.concatenate([np.eye(3, 4)[None], poses]), self._camera)
        shown_px = np.bincount(self._renderer.owners().ravel(), minlength=len(chosen) + 1)[1:]
        faulty, middle = set(), (np.array([self._pinhole.width, self._pinhole.height]) - 1) / 2
        for at, (index, pose) in enumerate(zip(chosen, poses, strict=True)):
            pixels, _ = self._pinhole.project(
                self._bulks[index].corners @ pose[:, :3].T + pose[:, 3], self._camera
            )
            outline_px = cv2.contourArea(cv2.convexHull(pixels.astype(np.float32)))
            is_in_view = (abs(pixels - middle) < middle + 0.5 - _BORDER_PX / 2).all()
            if pose[2, 2] < _LEAST_UPRIGHT or not is_in_view or shown_px[at] < LEAST_SHOWN * outline_px:
                faulty.add(at)
        return faulty


def _above(bulk: _Bulk, pose: Pose, others: Sequence[_Drop]) -> _Drop:
    """A drop from just over the table, or over whatever may lie in the way."""
    tops_m = [
        other.height_m + other.bulk.half_height_m
        for other in others
        if math.dist(pose[:2], other.pose[:2]) < bulk.radius_m + other.bulk.radius_m
        and cv2.intersectConvexConvex(_footprint(bulk, pose), _footprint(other.bulk, other.pose))[0] > 0
    ]
    return _Drop(bulk, pose, max(tops_m, default=0) + bulk.half_height_m + _FALL_M)


def _footprint(bulk: _Bulk, pose: Pose) -> Singles:
    """In millimetres, which suit OpenCV's tolerances."""
    frame = on_ground(pose)[:2]
    return (1000 * (bulk.corners[: len(bulk.corners) // 2] @ frame[:, :3].T + frame[:, 3])).astype(np.float32)
