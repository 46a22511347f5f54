"""A world of rigid bodies in PyBullet, which runs only while it has to, and repeats exactly."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from chromagym.arrays import Floats
from chromagym.checks import InputError
from chromagym.sim import meshes
from chromagym.sim.physics import Client, position_and_quaternion
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.scene import Body, Box, Cylinder, Prism, Shape, Sphere, transform

STEPS_PER_FRAME = 2
MAX_SHAPES = 16
"""The most that PyBullet puts in one body."""
GROUND, FIXED, LOOSE, MOVER = 1, 2, 4, 8
"""Collision groups: the plane z = 0, bodies without mass, bodies with mass, and what the caller drives."""

_ITERATIONS = 22
_ROLLING_RESISTANCE_M = 0.0018
_AT_REST_M_S = 0.004
_STILL = (0.0, 0.0, 0.0)
_UPRIGHT = (0.0, 0.0, 0.0, 1.0)


class Snapshot(NamedTuple):
    motions: dict[int, Any]
    """By body id: place, velocity, and each joint's angle and speed."""
    awake: frozenset[int]


def _radius_m(body: Body) -> float | None:
    """Of a ball, which stays where it is put if that is its height."""
    first, *others = body.shapes
    is_ball = isinstance(first.solid, Sphere) and not others and not any(first.position)
    return cast(Sphere, first.solid).radius if is_ball else None


class World:
    """Rigid bodies over a ground plane. One with mass costs nothing while it lies at rest, undisturbed."""

    def __init__(self, bodies: Sequence[Body], poses: Floats) -> None:
        """`poses` has a 3 × 4 transform a body, which the world keeps up to date."""
        self.client = client = Client()
        self.poses = poses
        self.loose = [index for index, body in enumerate(bodies) if body.mass_kg > 0]
        self.awake: set[int] = set()
        self.movers: list[int] = []
        """The ids of what the caller drives. It must call `catch_up` before it does."""
        self._radii = {index: radius for index in self.loose if (radius := _radius_m(bodies[index]))}
        self._placed, self._is_placed = np.full_like(poses, np.nan), False
        self._resumed: Snapshot | None = None
        client.setGravity(0, 0, -9.81)
        client.setPhysicsEngineParameter(
            fixedTimeStep=1 / FRAME_RATE_HZ / STEPS_PER_FRAME,
            numSolverIterations=_ITERATIONS,
            deterministicOverlappingPairs=1,
            solverResidualThreshold=0,  # Else the result depends on which bodies are solved together.
            contactERP=0.3,  # Firm enough that a robot cannot press the ball through a goal's wall.
            collisionFilterMode=0,  # Both bodies' masks must allow a contact.
        )
        plane = client.createMultiBody(
            0, client.createCollisionShape(client.GEOM_PLANE), useMaximalCoordinates=True
        )
        client.changeDynamics(plane, -1, lateralFriction=1.0)
        client.setCollisionFilterGroupMask(plane, -1, GROUND, LOOSE | MOVER)
        self._ids = {
            index: self.add(body, *((LOOSE, ~0) if body.mass_kg else (FIXED, LOOSE | MOVER)))
            for index, body in enumerate(bodies)
            if body.shapes
        }
        for index in self.loose:
            client.changeDynamics(self._ids[index], -1, rollingFriction=_ROLLING_RESISTANCE_M)
            client.changeDynamics(self._ids[index], -1, spinningFriction=_ROLLING_RESISTANCE_M)

    def add(self, body: Body, group: int, meets: int) -> int:
        """Add a body that collides with the groups in `meets`, and return its id."""
        if len(body.shapes) > MAX_SHAPES:
            raise InputError(f"{body.name} has more than {MAX_SHAPES} shapes")
        shape = self._collision_shape(body.shapes)
        body_id: int = self.client.createMultiBody(body.mass_kg, shape, useMaximalCoordinates=True)
        self.client.changeDynamics(body_id, -1, lateralFriction=0.5, linearDamping=0, angularDamping=0)
        self.client.setCollisionFilterGroupMask(body_id, -1, group, meets)
        return body_id

    def _collision_shape(self, shapes: Sequence[Shape]) -> int:
        if len(shapes) == 1 and isinstance(shapes[0].solid, Prism):
            corners = np.unique(meshes.of_shape(shapes[0]).reshape(-1, 3).round(9), axis=0)
            return int(self.client.createCollisionShape(self.client.GEOM_MESH, vertices=corners.tolist()))
        kinds, radii, halves, lengths = map(list, zip(*map(self._dimensions, shapes), strict=True))
        frames = [position_and_quaternion(transform(shape.position, shape.rpy)) for shape in shapes]
        positions, quaternions = map(list, zip(*frames, strict=True))  # Tuples crash PyBullet.
        return int(
            self.client.createCollisionShapeArray(
                kinds,
                radii=radii,
                halfExtents=halves,
                lengths=lengths,
                collisionFramePositions=positions,
                collisionFrameOrientations=quaternions,
            )
        )

    def _dimensions(self, shape: Shape) -> tuple[int, float, Sequence[float], float]:
        solid = shape.solid
        if isinstance(solid, Box):
            return self.client.GEOM_BOX, 0.0, [edge / 2 for edge in solid.size], 0.0
        if isinstance(solid, Prism):
            raise InputError("A prism must be its body's only shape: PyBullet joins no hulls to other shapes")
        if isinstance(solid, Cylinder):
            return self.client.GEOM_CYLINDER, solid.radius, _STILL, solid.length
        return self.client.GEOM_SPHERE, solid.radius, _STILL, 0.0

    def reset(self, placements: Floats) -> None:
        """Place every body, at rest. For a repeatable run, place the movers too and `resume` a snapshot."""
        self.poses[:], self._is_placed, self._resumed = placements, False, None
        self.awake = {index for index in self.loose if placements.item(index, 2, 3) != self._radii.get(index)}

    def catch_up(self) -> None:
        """Tell PyBullet of the latest `reset` and `resume`. They wait, since it may not be needed at all."""
        if not self._is_placed:
            has_moved = (self.poses != self._placed).any(axis=(1, 2)).tolist()
            self._placed[:], self._is_placed = self.poses, True
            for index, body_id in self._ids.items():
                if has_moved[index] or index in self.loose:
                    self.client.put(body_id, self.poses[index])
            self._set_activations()
        if self._resumed is not None:
            motions, self._resumed = self._resumed.motions, None
            self._forget_contacts()
            for body_id, (place, velocity, joints) in motions.items():
                self.client.resetBasePositionAndOrientation(body_id, *place)
                self.client.resetBaseVelocity(body_id, *velocity)
                for joint, state in enumerate(joints):
                    self.client.resetJointState(body_id, joint, *state)
            self._set_activations()

    def move(self, index: int, frame: Floats) -> None:
        """Put one body somewhere, at rest."""
        self.catch_up()
        self.poses[index] = self._placed[index] = frame
        if index in self._ids:
            self.client.put(self._ids[index], self.poses[index])
        self._wake_all()

    def is_near(self, frame: Floats, reach_m: float) -> bool:
        """Whether the origin of any body with mass is that close to the frame's."""
        here = frame[:, 3].tolist()
        return any(math.dist(here, self.poses[index, :, 3].tolist()) < reach_m for index in self.loose)

    def _wake_all(self) -> None:
        self.awake = set(self.loose)
        self._set_activations()

    def _set_activations(self, wake_all: bool = False) -> None:
        client = self.client
        for index in self.loose:
            is_awake = wake_all or index in self.awake
            state = client.ACTIVATION_STATE_DISABLE_SLEEPING if is_awake else client.ACTIVATION_STATE_SLEEP
            client.changeDynamics(self._ids[index], -1, activationState=state)

    def advance(self, disturbed: bool = False) -> None:
        """Simulate one frame. `disturbed` says that a mover may touch a body with mass."""
        self.catch_up()
        if disturbed and len(self.awake) < len(self.loose):
            self._wake_all()
        for _ in range(STEPS_PER_FRAME):
            self.client.stepSimulation()
        if self.awake and all([self._follow(index) for index in self.loose]) and not disturbed:  # noqa: C419
            self.awake.clear()
            for index in self.loose:
                self.client.resetBaseVelocity(self._ids[index], _STILL, _STILL)
            self._set_activations()

    def _follow(self, index: int) -> bool:
        """Update a body's pose, and tell whether it has come to rest."""
        pose, before = self.client.pose(self._ids[index]), self.poses[index]
        moved_m = math.dist(pose[:, 3].tolist(), before[:, 3].tolist())
        before[:] = pose
        return moved_m * FRAME_RATE_HZ < _AT_REST_M_S

    def snapshot(self, movers: Sequence[int]) -> Snapshot:
        """Where these movers and the bodies with mass are, and how fast they go."""
        if not movers and self._resumed is not None:
            return self._resumed
        if not movers and not self._is_placed:
            places = {self._ids[index]: position_and_quaternion(self.poses[index]) for index in self.loose}
            resting = {body_id: (place, (_STILL, _STILL), ()) for body_id, place in places.items()}
            return Snapshot(resting, frozenset(self.awake))
        self.catch_up()
        client, motions = self.client, {}
        for body_id in (*movers, *(self._ids[index] for index in self.loose)):
            count = client.getNumJoints(body_id)
            joints = [state[:2] for state in client.getJointStates(body_id, range(count))] if count else []
            motions[body_id] = (
                client.getBasePositionAndOrientation(body_id),
                client.getBaseVelocity(body_id),
                joints,
            )
        return Snapshot(motions, frozenset(self.awake))

    def resume(self, snapshot: Snapshot) -> None:
        """Go on from a snapshot. All worlds with the same bodies in the same places then run alike."""
        self._resumed, self.awake = snapshot, set(snapshot.awake)

    def _forget_contacts(self) -> None:
        # Bullet keeps contact points between steps, and `restoreState` misses some on compound bodies.
        for count, body_id in enumerate((*self.movers, *(self._ids[index] for index in self.loose))):
            self.client.resetBasePositionAndOrientation(body_id, (0, 0, 100 + 10 * count), _UPRIGHT)
        self._set_activations(wake_all=True)
        self.client.stepSimulation()  # Collision detection alone would leave the old inertia tensors.
