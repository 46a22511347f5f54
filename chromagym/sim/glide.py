"""Walking without leg physics: the body moves and sways as the trot does on average."""

import math
from collections.abc import Sequence
from typing import Any

from chromagym.arrays import Floats, Records
from chromagym.jit import pixel_kernel, stage
from chromagym.sim import dynamics, gait, obstacles, senses
from chromagym.sim import state as layout
from chromagym.world import kinematics, robot
from chromagym.world.scene import Body, wrap

MISJUDGED_SD = (*senses.MISJUDGED_SD[:3], 0.08)
"""Near top speed the walk can hold a veer that no table predicts. Here odometry's own veer stands in."""

_NEAR_M = 0.06
_BOX_KG = 0.2
"""Light, so that a ball trapped at a wall stops the box instead of being pressed through."""
_YIELD_M = 0.02
"""The ball only holds the robot up once it is this far inside the outline: until then it is pushed."""


class Glider:
    """PyBullet runs only while something loose moves or is touched; a box then pushes for the robot."""

    def __init__(
        self, world: dynamics.World, rig: Records, state: Records, poses: Floats, solids: Sequence[Body]
    ) -> None:
        self._world, self._rig, self._state, self._poses = world, rig, state, poses
        self._outlines = obstacles.outlines(solids)
        self._pose: Floats = state["pose"][0]
        self._height_m = robot.links_over_ground(robot.STANCE)[0, 2, 3]
        self._box = world.add(Body("skirt", (robot.HULLS["skirt"],), _BOX_KG), dynamics.MOVER, dynamics.LOOSE)
        world.client.changeDynamics(self._box, -1, lateralFriction=0.0)
        world.movers.append(self._box)
        self.remembered: list[int] = []

    def reset(self) -> None:
        """The box is put in place whenever it is needed."""

    def step(self, action: Floats, noise: Floats, alert_m: float) -> int:
        """Advance a frame for each row of `noise`, and return how many: see `Mechanics.step`."""
        world, parts = self._world, (self._rig, robot.TREE, self._state, self._outlines, self._poses)
        frames, touches, x, y, theta = _glide(*parts, action, noise[:1] if world.awake else noise, alert_m)
        if touches or world.awake:
            world.catch_up()
            client, (next_x, next_y, next_theta) = world.client, self._pose.tolist()
            heading = (0, 0, math.sin(theta / 2), math.cos(theta / 2))
            client.resetBasePositionAndOrientation(self._box, (x, y, self._height_m), heading)
            velocity = ((next_x - x) / layout.FRAME_S, (next_y - y) / layout.FRAME_S, 0)
            client.resetBaseVelocity(self._box, velocity, (0, 0, wrap(next_theta - theta) / layout.FRAME_S))
            world.advance(touches)
        return frames


@pixel_kernel
def _glide(
    rigs: Records,
    tree: Records,
    states: Records,
    outlines: Records,
    poses: Floats,
    action: Floats,
    noise: Floats,
    alert_m: float,
) -> tuple[int, bool, float, float, float]:
    """Returns the frames done, whether the last one touched something loose, and the pose before that one."""
    state: Any = states[0]
    frames, pose = 0, state.pose
    while True:
        x, y, theta = pose[0], pose[1], pose[2]
        touches = _frame(rigs[0], tree, state, outlines, poses, action, noise[frames])
        frames += 1
        if (
            touches
            or frames == len(noise)
            or obstacles.loose_within(outlines, poses, pose[0], pose[1], alert_m)
        ):
            return frames, touches, x, y, theta


@stage
def _frame(
    rig: Any, tree: Records, state: Any, outlines: Records, poses: Floats, action: Floats, noise: Floats
) -> bool:
    """Tells whether the robot is at something loose."""
    gait.drive(rig, tree, state, action)
    for joint in range(len(tree)):
        state.joints[joint] += state.rates[joint] * layout.FRAME_S
    usual, stray, pose = state.expected, state.stray, state.pose
    for output in range(layout.OUTPUTS):
        memory = layout.SWAY_MEMORY if output >= 3 else 0.0
        fresh = math.sqrt(1 - memory**2) * state.upset * rig.scatter[output] * noise[2 + output]
        stray[output] = memory * stray[output] + fresh
    senses.travel(pose, usual[0] + stray[0], usual[1] + stray[1], usual[2] + stray[2])
    links = poses[len(poses) - len(tree) - 1 :]
    kinematics.stand(tree, rig.paws, state.joints, usual[3] + stray[3], usual[4] + stray[4], pose[2], links)
    touches = _keep_out(rig, state, outlines, poses, links)
    for link in range(len(links)):
        links[link, 0, 3] += pose[0]
        links[link, 1, 3] += pose[1]
        links[link, 2, 3] += usual[5] + stray[5]
    senses.reckon(state)
    senses.sense(rig, state, links, noise)
    return touches


@pixel_kernel
def _keep_out(rig: Any, state: Any, outlines: Records, poses: Floats, links: Floats) -> bool:
    """Slide the pose until the robot's discs are clear of every outline. `links` stand at the origin."""
    touches, pose = False, state.pose
    for _ in range(8):
        is_clear = True
        for disc in range(len(rig.discs)):
            kinematics.place(links[int(rig.discs[disc, 0])], rig.discs[disc, 1:4], state.scratch)
            for row in range(len(outlines)):
                x, y = pose[0] + state.scratch[0, 3], pose[1] + state.scratch[1, 3]
                if obstacles.is_beyond(outlines, row, poses, x, y, rig.discs[disc, 4] + _NEAR_M):
                    continue
                gap, east, north = obstacles.gap(outlines, row, poses, x, y)
                gap -= rig.discs[disc, 4]
                if outlines[row].is_loose:
                    if rig.discs[disc, 0] == rig.head:  # The head passes over the ball.
                        continue
                    touches |= gap < _NEAR_M
                    gap += _YIELD_M
                if gap < -1e-6:
                    pose[0], pose[1], is_clear = pose[0] - gap * east, pose[1] - gap * north, False
        if is_clear:
            break
    return touches
