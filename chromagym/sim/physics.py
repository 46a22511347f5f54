"""The gateway to PyBullet: a private connection that prints nothing."""

import contextlib
import ctypes
import functools
import math
import os
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from chromagym.arrays import Floats
from chromagym.checks import InputError


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Discard what C code prints."""
    flush = ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush
    flush(None)
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for descriptor in kept:
                os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        flush(None)
        for descriptor, copy in kept.items():
            os.dup2(copy, descriptor)
            os.close(copy)


with silenced():
    import pybullet


class Client:
    """PyBullet's functions and constants, bound to a connection that ends with this object."""

    def __init__(self, *, window: bool = False) -> None:
        self._id = _open_window() if window else pybullet.connect(pybullet.DIRECT)
        if self._id < 0:
            raise RuntimeError("PyBullet has no connection left: close some environments")
        self._disconnect = weakref.finalize(self, _disconnect, self._id, window, os.getpid())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if not self._disconnect.alive:  # PyBullet reuses ids: ours may be another client's by now.
            raise InputError("The simulation is closed")
        found = getattr(pybullet, name)
        if callable(found):
            found = functools.partial(found, physicsClientId=self._id)
        setattr(self, name, found)
        return found

    def close(self) -> None:
        self._disconnect()
        for name in [name for name in vars(self) if not name.startswith("_")]:
            delattr(self, name)

    def load(self, urdf: ElementTree.Element, flags: int) -> int:
        """Add a robot, and return its id."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_bytes(ElementTree.tostring(urdf))
            return int(self.loadURDF(str(path), flags=flags))

    def put(self, body_id: int, frame: Floats) -> None:
        """Move a body to a 3 × 4 transform, and stop it."""
        self.resetBasePositionAndOrientation(body_id, *position_and_quaternion(frame))

    def pose(self, body_id: int) -> Floats:
        """A body's 3 × 4 transform."""
        (x, y, z), quaternion = self.getBasePositionAndOrientation(body_id)
        rotation = pybullet.getMatrixFromQuaternion(quaternion)
        return np.array((*rotation[:3], x, *rotation[3:6], y, *rotation[6:], z)).reshape(3, 4)


def _open_window() -> int:
    with _display_held() if sys.platform == "linux" else contextlib.nullcontext():
        try:
            return int(pybullet.connect(pybullet.GUI))
        except pybullet.error as error:
            raise InputError(f"Cannot open PyBullet's window: {error}") from None


@contextlib.contextmanager
def _display_held() -> Iterator[None]:
    """Keep a connection to the X server, since PyBullet ends the process if it cannot make its own.

    A server such as Xvfb resets when its last client leaves, and turns away whoever arrives meanwhile.
    """
    missing = InputError('PyBullet\'s window needs a display: set DISPLAY, or use render_mode="rgb_array"')
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        raise missing from None
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not (display := x11.XOpenDisplay(None)):
        raise missing
    try:
        yield
    finally:
        x11.XCloseDisplay(ctypes.c_void_p(display))


def _disconnect(client_id: int, window: bool, owner: int) -> None:
    if window and os.getpid() != owner:  # A forked child has the id, but not the window's thread.
        return
    # The error means that the user has closed the window already.
    with silenced() if window else contextlib.nullcontext(), contextlib.suppress(pybullet.error):
        pybullet.disconnect(physicsClientId=client_id)


def position_and_quaternion(frame: Floats) -> tuple[Sequence[float], Sequence[float]]:
    """A 3 × 4 transform as PyBullet takes it."""
    (xx, xy, xz, x), (yx, yy, yz, y), (zx, zy, zz, z) = frame.tolist()
    # Each row is a multiple of the quaternion; the one with the largest diagonal entry is far from zero.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    diagonal = (xx, yy, zz, xx + yy + zz)
    row = rows[diagonal.index(max(diagonal))]
    length = math.hypot(*row)
    return (x, y, z), [part / length for part in row]
