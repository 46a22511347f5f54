"""Reads a URDF made of boxes, cylinders and spheres into plain data."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from chromagym.world.scene import Box, Cylinder, Point, Shape, Solid, Sphere


@dataclass(frozen=True)
class Link:
    visuals: dict[str, Shape]
    collisions: dict[str, Shape]


@dataclass(frozen=True)
class Joint:
    """At angle zero the child's axes are parallel to the parent's. A fixed joint has zeros for its limits."""

    parent: str
    child: str
    position: Point
    axis: Point
    limits_rad: tuple[float, float]
    speed_rad_s: float
    torque_n_m: float


def read(path: Path) -> tuple[dict[str, Link], dict[str, Joint]]:
    """Links and joints by name, in the file's order."""
    robot = ElementTree.parse(path).getroot()
    links = {
        link.attrib["name"]: Link(_shapes(link, "visual"), _shapes(link, "collision"))
        for link in robot.findall("link")
    }
    return links, {joint.attrib["name"]: _joint(joint) for joint in robot.findall("joint")}


def _joint(joint: ElementTree.Element) -> Joint:
    lower, upper, speed, torque = (
        float(_text(joint, "limit", key, "0")) for key in ("lower", "upper", "velocity", "effort")
    )
    parent, child = _text(joint, "parent", "link"), _text(joint, "child", "link")
    position, axis = _point(joint, "origin", "xyz"), _point(joint, "axis", "xyz")
    return Joint(parent, child, position, axis, (lower, upper), speed, torque)


def _shapes(link: ElementTree.Element, kind: str) -> dict[str, Shape]:
    return {
        part.attrib["name"]: Shape(
            _solid(part),
            _text(part, "material", "name", "shell"),
            _point(part, "origin", "xyz"),
            _point(part, "origin", "rpy"),
        )
        for part in link.findall(kind)
    }


def _solid(part: ElementTree.Element) -> Solid:
    (solid,) = part.findall("geometry/*")
    if solid.tag == "box":
        return Box(_point(part, "geometry/box", "size"))
    return {"cylinder": Cylinder, "sphere": Sphere}[solid.tag](  # type: ignore[no-any-return]
        **{key: float(value) for key, value in solid.items()}
    )


def _point(element: ElementTree.Element, tag: str, key: str) -> Point:
    x, y, z = map(float, _text(element, tag, key, "0 0 0").split())
    return x, y, z


def _text(element: ElementTree.Element, tag: str, key: str, default: str = "") -> str:
    child = element.find(tag)
    return default if child is None else child.get(key, default)
