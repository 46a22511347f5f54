"""Dropping a few bodies out of a stock onto the ground, and letting them come to rest."""

import math
from collections.abc import Sequence

import numpy as np

from chromagym.arrays import Floats
from chromagym.sim import dynamics, physics
from chromagym.world.scene import Body, transform

_STEP_S = 1 / 120
_STEPS_PER_CHECK, _MOST_CHECKS = 4, 30
_AT_REST_M_S, _AT_REST_RAD_S = 0.01, 0.2


class Settler:
    """Every body is built once, since PyBullet never frees a shape. Those not in use sleep underground."""

    def __init__(self, stock: Sequence[Body]) -> None:
        world = dynamics.World((), np.empty((0, 3, 4)))
        self.client = world.client
        self.client.setPhysicsEngineParameter(fixedTimeStep=_STEP_S)
        self._ids = [world.add(body, dynamics.LOOSE, 0) for body in stock]
        for index in range(len(stock)):
            self._shelve(index)

    def settle(self, chosen: Sequence[int], drops: Floats, velocities: Floats) -> Floats:
        """Where the chosen bodies lie, at most a second after `drops`. Earlier calls leave no trace."""
        client, ids = self.client, [self._ids[index] for index in chosen]
        for body_id, drop in zip(ids, drops, strict=True):
            client.changeDynamics(body_id, -1, activationState=client.ACTIVATION_STATE_DISABLE_SLEEPING)
            client.resetBasePositionAndOrientation(
                body_id, (body_id, 0, 100), physics.position_and_quaternion(drop)[1]
            )
        client.stepSimulation()  # Only a step turns the inertia tensors to the new attitudes.
        for body_id, drop, velocity in zip(ids, drops, velocities.tolist(), strict=True):
            client.put(body_id, drop)
            client.resetBaseVelocity(body_id, velocity, (0, 0, 0))
            client.setCollisionFilterGroupMask(body_id, -1, dynamics.LOOSE, dynamics.LOOSE | dynamics.GROUND)
        for _ in range(_MOST_CHECKS):
            for _ in range(_STEPS_PER_CHECK):
                client.stepSimulation()
            if all(map(self._is_at_rest, ids)):
                break
        poses = np.array([client.pose(body_id) for body_id in ids]).reshape(-1, 3, 4)
        for index in chosen:
            self._shelve(index)
        return poses

    def _is_at_rest(self, body_id: int) -> bool:
        linear, angular = self.client.getBaseVelocity(body_id)
        return math.hypot(*linear) < _AT_REST_M_S and math.hypot(*angular) < _AT_REST_RAD_S

    def _shelve(self, index: int) -> None:
        client, body_id = self.client, self._ids[index]
        client.put(body_id, transform((index, 0, -100)))
        client.setCollisionFilterGroupMask(body_id, -1, dynamics.LOOSE, 0)  # This also drops its contacts.
        client.changeDynamics(body_id, -1, activationState=client.ACTIVATION_STATE_SLEEP)
