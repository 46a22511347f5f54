"""Everything that moves: the robot, by one of three kinds of locomotion, among the scene's bodies."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chromagym import assets
from chromagym.arrays import Floats, Ints, Records, Singles
from chromagym.checks import InputError, one_of
from chromagym.jit import pixel_kernel
from chromagym.sim import dynamics, gait, glide, obstacles, senses
from chromagym.sim import state as layout
from chromagym.sim.drawing import Drawing
from chromagym.sim.walk import Walker
from chromagym.world import kinematics, robot
from chromagym.world.scene import Body, Pose, wrap

LOCOMOTIONS = ("walk", "glide", "joints")
RESPONSE = Path(assets.__file__).with_name("trot.npz")

_STRETCH_FRAMES = 128
_FALLEN_COSINE = 0.5


@functools.cache
def default_rig() -> Records:
    rig = gait.rig(gait.Trot())
    with np.load(RESPONSE) as fit:
        rig["response"], rig["scatter"] = fit["response"], fit["scatter"]
    return rig


class _Stretch(NamedTuple):
    """A few seconds of an episode: how they began, and each action, or body moved, since."""

    seed: int
    snapshot: dynamics.Snapshot
    poses: Floats
    state: Records
    events: list[tuple[int | None, Floats, int]]
    """A body's index and its transform; or None, an action and its frames."""


class Mechanics:
    """Call `reset`, then `step` once a frame. `poses` changes in place; the other readings are copies."""

    def __init__(
        self,
        bodies: Sequence[Body],
        locomotion: str = "walk",
        *,
        drawable: bool = False,
        window: bool = False,
    ) -> None:
        self.locomotion = one_of("locomotion", locomotion, LOCOMOTIONS)
        self.bodies = (*bodies, *robot.LINKS)
        self.poses: Floats = np.tile(np.eye(3, 4), (len(self.bodies), 1, 1))
        self._given, self._drawable = len(bodies), drawable
        self._links = self.poses[self._given :]
        self._rig, self._state = default_rig(), layout.blank(layout.STATE)
        self._readings = {name: self._state[name][0, ...] for name in layout.STATE.names or ()}
        self.viewpoint: tuple[Floats, Floats] = self._readings["camera"], self._readings["spin"]
        """`camera` and `spin`, changing in place."""
        self._stretch: _Stretch | None = None
        self._action_shape = (layout.JOINTS if locomotion == "joints" else 6,)
        self._window = Drawing(bodies, window=True) if window else None
        self._drawing = Drawing(bodies) if drawable else None
        solids = [obstacles.solid_part(body) for body in bodies]
        self._world = dynamics.World(solids, self.poses[: self._given])
        parts = (self._world, self._rig, self._state, self.poses)
        self._mover = (
            glide.Glider(*parts, solids)
            if locomotion == "glide"
            else Walker(*parts, trots=locomotion == "walk")
        )

    def reset(self, placements: Floats, start: Pose, rng: np.random.Generator) -> None:
        """Place the given bodies, and stand the robot at `start`."""
        self._world.reset(placements)
        self._state.view(np.uint8).fill(0)
        readings = self._readings
        readings["joints"][:] = self._rig["stance"][0]
        readings["pose"][:] = readings["odometry"][:] = (start.x, start.y, wrap(start.theta))
        readings["misjudged"][:] = rng.normal(
            0, (glide if self.locomotion == "glide" else senses).MISJUDGED_SD
        )
        _stand(self._rig, robot.TREE, self._state, self._links, rng.standard_normal(2))
        self._mover.reset()
        self._begin(int(rng.integers(2**62)), self._world.snapshot(self._mover.remembered))
        self._show()

    def move(self, index: int, transform: Floats) -> None:
        """Put one of the given bodies somewhere, at rest."""
        self._current_stretch().events.append((index, transform.copy(), 0))
        self._world.move(index, transform)
        self._show()

    def step(self, action: Floats, frames: int = 1, alert_m: float = 0.0) -> int:
        """Advance one frame, or up to `frames` where that is cheaper, and return how many.

        After each frame but the last, nothing loose has moved, or has its origin within `alert_m`.
        """
        if action.shape != self._action_shape:  # The kernels check no bounds.
            raise InputError(f"action has shape {action.shape}, not {self._action_shape}")
        stretch = self._current_stretch()
        frames = self._mover.step(action, self._noise[self._frame : self._frame + max(frames, 1)], alert_m)
        self._frame += frames
        stretch.events.append((None, action.copy(), frames))
        self._show()
        return frames

    def look(self, origin: Floats, rays: Floats, width: int, height: int) -> tuple[Singles, Ints]:
        """Depth and shape of each pixel, as PyBullet draws them: see `Drawing.look`."""
        if self._drawing is None:
            raise InputError("look needs drawable=True")
        self._drawing.arrange(self.poses, self.joints)
        return self._drawing.look(origin, rays, width, height)

    def close(self) -> None:
        for part in (self._world, self._drawing, self._window):
            if part is not None:
                part.client.close()

    def _begin(self, seed: int, snapshot: dynamics.Snapshot) -> None:
        """Start a stretch from plain numbers, so that a copy can start from the very same ones."""
        self._world.resume(snapshot)
        self._stretch = _Stretch(seed, snapshot, self.poses.copy(), _copied(self._state), [])
        self._frame = 0
        deviates = np.random.default_rng(seed).standard_normal((_STRETCH_FRAMES, 2 + layout.OUTPUTS))
        self._noise = deviates[::-1].copy()  # Seeded results depend on this order.

    def _current_stretch(self) -> _Stretch:
        if self._stretch is None:
            raise InputError("Call reset first")
        if self._frame == _STRETCH_FRAMES:
            self._begin(self._stretch.seed + 1, self._world.snapshot(self._mover.remembered))
        return self._stretch

    def _show(self) -> None:
        if self._window is not None:
            self._window.arrange(self.poses, self.joints)

    def read(self, name: str, dtype: type[np.floating[Any]] | None = None) -> Floats:
        """A copy of one field of `state.STATE`."""
        return np.array(self._readings[name], dtype)

    @property
    def joints(self) -> Floats:
        return self.read("joints")

    @property
    def tilt(self) -> Floats:
        """Roll and pitch, as the robot's sensor gives them."""
        return self.read("tilt")

    @property
    def odometry(self) -> Floats:
        return self.read("odometry")

    @property
    def camera(self) -> Floats:
        """The camera's true 3 × 4 transform."""
        return self.read("camera")

    @property
    def spin(self) -> Floats:
        """The camera's mean angular velocity over the last frame, in its own axes."""
        return self.read("spin")

    @property
    def pose(self) -> Pose:
        """Where the robot truly is."""
        return tuple.__new__(Pose, self._readings["pose"].tolist())  # In half the time of `Pose(*...)`.

    @property
    def fallen(self) -> bool:
        """Whether the body leans by more than 60°."""
        return self._links.item(0, 2, 2) < _FALLEN_COSINE

    def __getstate__(self) -> tuple[Any, ...]:
        return self.bodies[: self._given], self.locomotion, self._drawable, self._stretch

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        """Replay the current stretch. The copy has no window, since PyBullet allows a process only one."""
        bodies, locomotion, drawable, stretch = saved
        Mechanics.__init__(self, bodies, locomotion, drawable=drawable)
        if stretch is None:
            return
        self._world.reset(stretch.poses[: self._given])
        self._links[:], self._state[:] = stretch.poses[self._given :], stretch.state
        self._begin(stretch.seed, stretch.snapshot)
        for index, values, frames in stretch.events:
            if index is None:
                self.step(values, frames)
            else:
                self.move(index, values)


def _copied(records: Records) -> Records:
    """NumPy copies records a field at a time, and bytes at once."""
    return records.view(np.uint8).copy().view(records.dtype)


@pixel_kernel
def _stand(rigs: Records, tree: Records, states: Records, links: Floats, noise: Floats) -> None:
    rig: Any = rigs[0]
    state: Any = states[0]
    kinematics.stand(tree, rig.paws, state.joints, 0.0, 0.0, state.pose[2], links)
    for link in range(len(links)):
        links[link, 0, 3] += state.pose[0]
        links[link, 1, 3] += state.pose[1]
    senses.expect_from_paws(rig, state, links)
    kinematics.place(links[rig.head], rig.lens, state.camera)
    senses.sense(rig, state, links, noise)
