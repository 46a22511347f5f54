"""The tabletop's scene: objects settled by PyBullet, and the camera that looks down on them."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from chromagym.arrays import Bytes, Floats, Ints, Singles
from chromagym.checks import InputError, one_of, unknown
from chromagym.sim.camera import Camera, CameraSettings, TableCamera
from chromagym.sim.drawing import Drawing
from chromagym.sim.lamps import Lamps
from chromagym.sim.laying import Layer
from chromagym.sim.render.renderer import Renderer
from chromagym.world import table
from chromagym.world.scene import Body, transform
from chromagym.world.table import Conditions
from chromagym.world.things import KINDS, MAX_OBJECTS, Kind

__all__ = ["CAMERA", "Conditions", "Table", "TableCamera"]

CAMERA = TableCamera()

_BENIGN = Conditions()
_SHAKE_RAD = 1 / CAMERA.pinhole.focal_px
_TREMOR_RAD_S = 200.0
"""The angular frequency of the shake: in 1/100 s, the streak is twice as long as the displacement."""


class Scene(NamedTuple):
    """All that a reset decides. The table comes first among the bodies."""

    chosen: list[int]
    """Each object's index in the stock."""
    bodies: list[Body]
    poses: Floats
    seed: int
    camera: CameraSettings


class Table:
    """Call `reset`, then `frame` for each picture."""

    def __init__(
        self,
        camera: CameraSettings = CAMERA,
        renderer: Literal["raycast", "pybullet"] = "raycast",
        conditions: Conditions = _BENIGN,
        window: bool = False,
    ) -> None:
        one_of("renderer", renderer, ("raycast", "pybullet"))
        self._arguments, self._conditions = (camera, renderer, conditions), conditions
        self._stock = table.stock(conditions.size_m)
        self.viewpoint = table.viewpoint(camera.pinhole)
        """The camera's transform, shake aside."""
        everything = (table.TABLE, *self._stock)
        self._window = Drawing(everything, window=True, is_stock=True) if window else None
        self._drawing = Drawing(everything, is_stock=True) if renderer == "pybullet" else None
        self._look = self._look_with_pybullet if self._drawing else None
        self._layer = Layer(self._stock, camera.pinhole)
        self._camera = Camera([table.TABLE], camera)
        self._scene: Scene | None = None
        self._full_s, self._has_truth = 0.0, False
        if self._window:
            self._window.client.resetDebugVisualizerCamera(0.7, 0, -math.degrees(table.SLANT_RAD), (0, 0, 0))

    @property
    def scene(self) -> Scene:
        """The bodies and their transforms."""
        if self._scene is None:
            raise InputError("Call reset first")
        return self._scene

    def reset(
        self, kinds: Sequence[Kind], rng: np.random.Generator, camera: CameraSettings | None = None
    ) -> None:
        """Drop these objects on an empty table, and let them settle. For `camera`, see `Camera.reset`."""
        if len(kinds) > MAX_OBJECTS:
            raise InputError(f"The table holds at most {MAX_OBJECTS} objects, not {len(kinds)}")
        for kind in kinds:
            if not isinstance(kind, Kind) or kind not in KINDS:
                raise unknown("kind of object", str(kind), map(str, KINDS))
        # Streams of their own, so that a change to one condition leaves what the others decide.
        seed, paints, places = rng.integers(2**62, size=3).tolist()
        painting, laying, conditions = (
            np.random.default_rng(paints),
            np.random.default_rng(places),
            self._conditions,
        )
        sizes = laying.permutation(MAX_OBJECTS).tolist()
        forms = [table.FORMS.index(table.form_of(kind)) for kind in kinds]
        chosen = [form * MAX_OBJECTS + size for form, size in zip(forms, sizes, strict=False)]
        bodies = [
            table.painted(self._stock[index], kind.color, conditions.paint_spread, painting)
            for index, kind in zip(chosen, kinds, strict=True)
        ]
        poses = np.array([np.eye(3, 4), *self._layer.lay(chosen, conditions.crowding, laying)])
        self._show(Scene(chosen, [table.TABLE, *bodies], poses, seed, camera or self._arguments[0]))

    def frame(self, lamps: Lamps, time_s: float, box: Sequence[int] | None = None) -> Bytes:
        """The picture at a time. With a `box` (x, y, width, height), only the pixels in it need be right."""
        scene, window = self.scene, None if box is None else self._checked(box)
        place, spin = self._shaken(time_s)
        if self._camera.is_automatic:  # Each frame is metered afresh, so none depends on those before it.
            self._camera.reset(scene.seed)
        image = self._camera.capture(scene.poses, place, spin, lamps, time_s, self._look, window)
        self._has_truth = box is None
        if box is None:
            self._full_s = time_s
        return image

    def owners(self) -> Bytes:
        """For the latest full frame: 0 where the table shows, and i + 1 where object i does."""
        return self._truth().owners()

    def labels(self) -> Bytes:
        """For the latest full frame: each pixel's index into `COLORS`. Ink counts as the paint under it."""
        return self._truth().labels()

    def depth(self) -> Singles:
        """For the latest full frame: each pixel's distance along the optical axis, in metres."""
        return self._truth().depth()

    def close(self) -> None:
        for part in (self._layer.settler, self._drawing, self._window):
            if part is not None:
                part.client.close()

    def _checked(self, box: Sequence[int]) -> tuple[int, int, int, int]:
        """The kernels check no bounds."""
        settings = self._camera.settings
        try:
            x, y, width, height = map(operator.index, box)
        except (TypeError, ValueError):
            raise InputError(
                f"box must be four whole numbers (x, y, width, height), not {box!r:.60}"
            ) from None
        if not (max(-x, 0) < width and max(-y, 0) < height and x < settings.width and y < settings.height):
            raise InputError(f"box {box} holds no pixel of the {settings.width} × {settings.height} picture")
        return x, y, width, height

    def _shaken(self, time_s: float) -> tuple[Floats, Floats]:
        """The camera's transform and spin."""
        if not 0 <= time_s < 1e9:
            raise InputError(f"time_s must be from 0 to 10⁹ seconds, not {time_s}")
        if not self._conditions.shake:
            return self.viewpoint, np.zeros(3)
        rng = np.random.default_rng(self.scene.seed + round(time_s * 1000))
        pitch, yaw, nodding, turning = rng.normal(0, self._conditions.shake * _SHAKE_RAD, 4).tolist()
        place = self.viewpoint.copy()
        place[:, :3] = place[:, :3] @ transform(rpy=(0, pitch, yaw))[:, :3]
        return place, np.array([0, nodding * _TREMOR_RAD_S, turning * _TREMOR_RAD_S])

    def _truth(self) -> Renderer:
        if not self._has_truth:
            self._camera.see(self.scene.poses, *self._shaken(self._full_s), self._look)
            self._has_truth = True
        return self._camera.renderer

    def _show(self, scene: Scene) -> None:
        self._scene, self._full_s, self._has_truth = scene, 0.0, False
        self._camera.renderer.describe(scene.bodies)
        self._camera.reset(scene.seed, scene.camera)
        for drawing in filter(None, (self._drawing, self._window)):
            materials = [body.shapes[0].material for body in scene.bodies]
            drawing.show([0, *(index + 1 for index in scene.chosen)], scene.poses, materials)

    def _look_with_pybullet(
        self, origin: Floats, rays: Floats, width: int, height: int
    ) -> tuple[Singles, Ints]:
        """PyBullet numbers the shapes of the whole stock, and the renderer those of the scene."""
        assert self._drawing is not None
        depth, shapes = self._drawing.look(origin, rays, width, height)
        starts = np.cumsum([len(body.shapes) for body in (table.TABLE, *self._stock)])
        shown = [0, *(shape for index in self.scene.chosen for shape in range(*starts[index : index + 2]))]
        number_of = np.full(starts[-1] + 1, -1)
        number_of[shown] = range(len(shown))
        return depth, number_of[shapes]

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments, self._scene, self._full_s

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        """The copy has no window, since PyBullet allows a process only one."""
        arguments, scene, full_s = saved
        Table.__init__(self, *arguments)
        if scene is not None:
            self._show(scene)
            self._full_s = full_s
