"""The robot in PyBullet: servos turn the joints, and contacts move the body."""

import math
from typing import Any
from xml.etree import ElementTree

import numpy as np

from chromagym.arrays import Floats, Records
from chromagym.jit import pixel_kernel
from chromagym.sim import dynamics, gait, senses
from chromagym.world import kinematics, robot

PAW_FRICTION = 0.34
_REACH_M = 0.32
"""No part of the robot gets farther from its centre within a frame."""
_JOINTS = list(range(len(robot.JOINT_NAMES)))


class Walker:
    """`trots` swaps the trunk's and the knees' collision shapes for one skirt around the legs."""

    def __init__(
        self, world: dynamics.World, rig: Records, state: Records, poses: Floats, *, trots: bool
    ) -> None:
        self._world, self._rig, self._state, self._trots = world, rig, state, trots
        self._links = poses[-len(robot.LINKS) :]
        self._rates: Floats = state["rates"][0]
        self._torques = robot.JOINT_TORQUES.tolist()
        client = world.client
        flags = client.URDF_USE_INERTIA_FROM_FILE | client.URDF_IGNORE_VISUAL_SHAPES
        self.body_id = client.load(_model(("trunk", "shin") if trots else ("skirt",)), flags)
        world.movers.append(self.body_id)
        self.remembered = [self.body_id]
        """The ids of the bodies whose motion only PyBullet knows."""
        client.changeDynamics(self.body_id, -1, linearDamping=0, angularDamping=0)
        for link in range(len(robot.LINKS)):
            is_leg = link in robot.PAWS[:, 0]
            friction = PAW_FRICTION if is_leg else 0.0 if trots else 0.3
            meets = dynamics.GROUND if is_leg and trots else ~dynamics.MOVER
            meets *= bool(client.getCollisionShapeData(self.body_id, link - 1))  # Or it is tested, in vain.
            # Without anchors a standing robot creeps.
            client.changeDynamics(self.body_id, link - 1, lateralFriction=friction, frictionAnchor=is_leg)
            client.setCollisionFilterGroupMask(self.body_id, link - 1, dynamics.MOVER, meets)

    def reset(self) -> None:
        """Take the place and the joint angles that the links and the state have."""
        client = self._world.client
        client.put(self.body_id, self._links[0])
        for joint, angle in enumerate(self._state["joints"][0].tolist()):
            client.resetJointState(self.body_id, joint, angle, 0.0)

    def step(self, action: Floats, noise: Floats, _alert_m: float) -> int:
        """Advance one frame, with the first row of `noise`, and return 1."""
        world, client, body_id = self._world, self._world.client, self.body_id
        world.catch_up()
        _command(self._rig, robot.TREE, self._state, action)
        client.setJointMotorControlArray(
            body_id,
            _JOINTS,
            client.VELOCITY_CONTROL,
            targetVelocities=self._rates.tolist(),
            forces=self._torques,
        )
        world.advance(world.is_near(self._links[0], _REACH_M))
        position, quaternion = client.getBasePositionAndOrientation(body_id)
        angles = [joint[0] for joint in client.getJointStates(body_id, _JOINTS)]
        reading = np.array([*position, *quaternion, *angles])
        _follow(self._rig, robot.TREE, self._state, self._links, reading, noise[0], self._trots)
        return 1


def _model(omitted: tuple[str, ...]) -> ElementTree.Element:
    """The URDF without some collision shapes, and without the camera, whose link would only cost time."""
    model = ElementTree.parse(robot.URDF).getroot()
    for part in model.findall("*[@name='camera']"):
        model.remove(part)
    for link in model.findall("link"):
        for shape in link.findall("collision"):
            if shape.attrib["name"].endswith(omitted):
                link.remove(shape)
    return model


@pixel_kernel
def _command(rigs: Records, tree: Records, states: Records, action: Floats) -> None:
    gait.drive(rigs[0], tree, states[0], action)


@pixel_kernel
def _follow(
    rigs: Records, tree: Records, states: Records, links: Floats, reading: Floats, noise: Floats, trots: bool
) -> None:
    """Take in PyBullet's position, quaternion and joint angles."""
    rig: Any = rigs[0]
    state: Any = states[0]
    body, real = links[0], reading[6]
    for axis in range(3):
        first, second = (axis + 1) % 3, (axis + 2) % 3
        x, y, z = reading[3 + axis], reading[3 + first], reading[3 + second]
        body[axis, axis], body[axis, 3] = 1 - 2 * (y * y + z * z), reading[axis]
        body[axis, first], body[axis, second] = 2 * (x * y - z * real), 2 * (x * z + y * real)
    for joint in range(len(tree)):
        state.joints[joint] = reading[7 + joint]
    state.pose[0], state.pose[1], state.pose[2] = reading[0], reading[1], math.atan2(body[1, 0], body[0, 0])
    kinematics.pose_links(tree, state.joints, links)
    if not trots:
        senses.expect_from_paws(rig, state, links)
    senses.reckon(state)
    senses.sense(rig, state, links, noise)
