"""The scene as PyBullet draws it: in its window, or as depth and shape for each pixel."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np

from chromagym.arrays import Floats, Ints, Singles
from chromagym.sim import meshes, physics
from chromagym.world import robot
from chromagym.world.scene import Body, transform

_NEAR_M, _FAR_M = 0.004, 30.0
_OUT_OF_SIGHT = transform((0, 0, -10 * _FAR_M))
_PAINT = {
    "carpet": (0.13, 0.45, 0.2),
    "tape": (1.0, 1.0, 1.0),
    "white": (1.0, 1.0, 1.0),
    "orange": (1.0, 0.45, 0.05),
    "yellow": (0.95, 0.85, 0.1),
    "blue": (0.2, 0.6, 0.9),
    "pink": (0.95, 0.35, 0.6),
    "red": (0.75, 0.1, 0.1),
    "navy": (0.08, 0.1, 0.35),
    "wall": (0.85, 0.83, 0.78),
    "shell": (0.8, 0.8, 0.82),
    "rubber": (0.25, 0.25, 0.27),
    "charcoal": (0.12, 0.12, 0.13),
    "cardboard": (0.65, 0.5, 0.33),
    "purple": (0.42, 0.25, 0.55),
    "denim": (0.25, 0.35, 0.5),
    "terracotta": (0.75, 0.38, 0.22),
    "mustard": (0.78, 0.65, 0.2),
    "teal": (0.15, 0.55, 0.58),
    "salmon": (0.92, 0.55, 0.5),
    "olive": (0.4, 0.45, 0.2),
    "table": (0.8, 0.8, 0.8),
    "red-paint": (0.8, 0.12, 0.15),
    "green-paint": (0.15, 0.6, 0.25),
    "blue-paint": (0.15, 0.3, 0.8),
}
"""Colours for the window only. Other materials are grey."""


class Drawing:
    """A client of its own that simulates nothing, so that drawing never changes what happens."""

    def __init__(self, bodies: Sequence[Body], *, window: bool = False, is_stock: bool = False) -> None:
        """Beside the robot, to `arrange`; or a stock of bodies without it, of which to `show` a few."""
        self._shown = np.full((len(bodies), 3, 4), np.nan)
        self._ids: list[list[int]] = [[] for _ in bodies]
        self._shape_of = {-1: -1}
        self._parts: dict[int, list[tuple[Floats, str, int]]] = defaultdict(list)
        """By body, until it is added: triangles, material and number."""
        self._on_show: Sequence[int] = ()
        self._is_arranged = False
        # The window's thread goes on printing for a moment after it has opened.
        with physics.silenced() if window else contextlib.nullcontext():
            self.client = client = physics.Client(window=window)
            for flag in (client.COV_ENABLE_GUI, client.COV_ENABLE_RENDERING, client.COV_ENABLE_SHADOWS):
                client.configureDebugVisualizer(flag, 0)
            client.resetDebugVisualizerCamera(2.2, 0, -45, (0, 0, 0))
            self._group(bodies, window)
            if not is_stock:
                for index in list(self._parts):
                    self._add_body(index)
                self._add_robot(sum(len(body.shapes) for body in bodies))

    def _group(self, bodies: Sequence[Body], window: bool) -> None:
        """One object a shape. The window is slow to add one, so there a body's like shapes are merged."""
        shapes = [(index, shape) for index, body in enumerate(bodies) for shape in body.shapes]
        tape = len(shapes) + sum(len(link.shapes) for link in robot.LINKS)
        groups = defaultdict(list)
        for number, (index, shape) in enumerate(shapes):
            if not (window and shape.material == "ceiling"):  # It would hide the field from above.
                groups[index, shape.material, 0 if window else number].append(meshes.of_shape(shape))
        for index, body in enumerate(bodies):
            for marking in body.markings:
                groups[index, "tape", tape].append(meshes.of_marking(marking, 0.002 if window else 0.0001))
        for (index, material, number), parts in groups.items():
            self._parts[index].append((np.concatenate(parts), material, number))

    def _add_body(self, index: int) -> None:
        for triangles, material, number in self._parts.pop(index, ()):
            self._shape_of[self._add(index, triangles, material)] = number

    def _add_robot(self, first_shape: int) -> None:
        client = self.client
        robot_shapes = [(link.name, part) for link in robot.LINKS for part in range(len(link.shapes))]
        self._robot = client.load(_one_link_a_shape(), 0)
        joints = [
            client.getJointInfo(self._robot, joint) for joint in range(client.getNumJoints(self._robot))
        ]
        named = {joint[1].decode(): joint[0] for joint in joints}
        self._joints = [named[name] for name in robot.JOINT_NAMES]
        for number, (link, part) in enumerate(robot_shapes, first_shape):
            self._shape_of[self._robot + (named[f"{link}-{part}"] + 1 << 24)] = number

    def _add(self, index: int, triangles: Floats, material: str) -> int:
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        visual = self.client.createVisualShape(
            self.client.GEOM_MESH,
            vertices=triangles.reshape(-1, 3).tolist(),
            indices=list(range(3 * len(triangles))),
            normals=normals.repeat(3, axis=0).tolist(),
            rgbaColor=(*_PAINT.get(material, (0.55, 0.55, 0.55)), 1),
            specularColor=(0, 0, 0),
        )
        body_id: int = self.client.createMultiBody(baseVisualShapeIndex=visual)
        self._ids[index].append(body_id)
        return body_id

    def arrange(self, poses: Floats, joints: Floats) -> None:
        """Move the bodies and the robot's trunk, which follows them in `poses`. PyBullet poses the limbs."""
        count = len(self._ids)
        for index in np.flatnonzero((poses[:count] != self._shown).any(axis=(1, 2))):
            for body_id in self._ids[index]:
                self.client.put(body_id, poses[index])
        self._shown[:] = poses[:count]
        self.client.put(self._robot, poses[count])
        self.client.resetJointStatesMultiDof(self._robot, self._joints, joints[:, None].tolist())
        if not self._is_arranged:
            self._is_arranged = True
            self.client.configureDebugVisualizer(self.client.COV_ENABLE_RENDERING, 1)

    def show(self, indices: Sequence[int], poses: Floats, materials: Sequence[str]) -> None:
        """Show only these bodies of the stock, each all in one material. Each is built when first shown."""
        client = self.client
        client.configureDebugVisualizer(client.COV_ENABLE_RENDERING, 0)
        for index in set(self._on_show) - set(indices):
            for body_id in self._ids[index]:
                client.put(body_id, _OUT_OF_SIGHT)
        for index, pose, material in zip(indices, poses, materials, strict=True):
            self._add_body(index)
            for body_id in self._ids[index]:
                client.put(body_id, pose)
                client.changeVisualShape(body_id, -1, rgbaColor=(*_PAINT[material], 1))
        self._on_show = indices
        client.configureDebugVisualizer(client.COV_ENABLE_RENDERING, 1)

    def look(self, origin: Floats, rays: Floats, width: int, height: int) -> tuple[Singles, Ints]:
        """What pixel (u, v) meets at `origin + depth * rays @ (u, v, 1)`.

        Shapes are numbered through the bodies and then the robot's links; tape comes next, and nothing is −1.
        """
        # PyBullet samples a pixel at its lower left corner, so its picture is centred half a pixel off.
        to_screen = np.array([[2 / width, 0, -1], [0, -2 / height, 1 - 2 / height], [0, 0, -1]])
        view = np.eye(4)
        view[:3, :3] = to_screen @ np.linalg.inv(rays)
        view[:3, 3] = -view[:3, :3] @ origin
        projection = self.client.computeProjectionMatrixFOV(90, 1, _NEAR_M, _FAR_M)
        *_, buffer, ids = self.client.getCameraImage(
            width,
            height,
            view.T.ravel().tolist(),
            projection,
            flags=self.client.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX,
            renderer=self.client.ER_TINY_RENDERER,
        )
        seen, where = np.unique(np.asarray(ids).ravel(), return_inverse=True)
        shape = np.array([self._shape_of[key] for key in seen.tolist()])[where].reshape(height, width)
        nonlinear = np.asarray(buffer, np.float64).reshape(height, width)
        depth = _FAR_M * _NEAR_M / (_FAR_M - (_FAR_M - _NEAR_M) * nonlinear)
        return np.where(shape < 0, math.inf, depth).astype(np.float32), shape


def _one_link_a_shape() -> ElementTree.Element:
    """The URDF with each visual shape on a fixed link of its own, since PyBullet tells only links apart."""
    model = ElementTree.parse(robot.URDF).getroot()
    (weightless,) = model.findall("link[@name='camera']/inertial")
    for link in model.findall("link"):
        for collision in link.findall("collision"):
            link.remove(collision)
        for part, visual in enumerate(link.findall("visual")):
            name = f"{link.attrib['name']}-{part}"
            link.remove(visual)
            ElementTree.SubElement(model, "link", name=name).extend([weightless, visual])
            joint = ElementTree.SubElement(model, "joint", name=name, type="fixed")
            ElementTree.SubElement(joint, "parent", link=link.attrib["name"])
            ElementTree.SubElement(joint, "child", link=name)
    return model
