"""LabelMe's JSON: named shapes, drawn on the upright picture."""

import base64
import json
import math
import unicodedata
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
import pydantic
from PIL import Image, ImageDraw

from chromagym.arrays import Ints
from chromagym.checks import InputError, one_of
from chromagym.files import read_within
from chromagym.media.pictures import MAX_PIXELS, decoded
from chromagym.validation import parse

MAX_BYTES = 256 << 20
MAX_SHAPES, MAX_POINTS = 10_000, 100_000
MAX_RADIUS_PX = 50_000  # Pillow hangs on circles of a million.
LEAST_POINTS = {
    "polygon": 3,
    "oriented_rectangle": 4,
    "rectangle": 2,
    "circle": 2,
    "line": 2,
    "linestrip": 2,
    "point": 1,
    "points": 1,
    "mask": 2,
}
_STROKE_PX = 3

_Coordinate = Annotated[float, pydantic.Field(ge=-1e6, le=1e6)]


class Shape(pydantic.BaseModel, coerce_numbers_to_str=True):
    label: Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    points: list[tuple[_Coordinate, _Coordinate]] = pydantic.Field(max_length=MAX_POINTS, fail_fast=True)
    shape_type: str | None = None
    mask: str | None = None


class Drawing(pydantic.BaseModel):
    shapes: list[Shape] = pydantic.Field(max_length=MAX_SHAPES, fail_fast=True)
    path: str | None = pydantic.Field(None, alias="imagePath")
    content: str | None = pydantic.Field(None, alias="imageData")
    width: pydantic.PositiveInt | None = pydantic.Field(None, alias="imageWidth")
    height: pydantic.PositiveInt | None = pydantic.Field(None, alias="imageHeight")


def is_labelme(path: Path) -> bool:
    document = _document(path)
    return isinstance(document, dict) and "shapes" in document


def read_drawing(path: Path) -> Drawing:
    return parse(Drawing, _document(path), str(path))


def image_named_in(path: Path) -> Path | None:
    """The picture that the file names, if it is there or beside the file. Windows writes backslashes."""
    named = PureWindowsPath(read_drawing(path).path or "")
    places = path.parent / named.as_posix(), path.parent / named.name
    try:
        return next((place for place in places if place.is_file()), None)
    except OSError:
        return None


def embedded(text: str, path: Path) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise InputError(f"The picture inside {path} is truncated or damaged") from None


def drawn(drawing: Drawing, size: tuple[int, int], path: Path) -> tuple[Ints, list[str]]:
    """The labels, and for each pixel 1 plus the index of its own, or 0. Later shapes cover earlier ones."""
    width, height = drawing.width or size[0], drawing.height or size[1]
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is for a picture of {width} x {height}, past the limit of {MAX_PIXELS:,}")
    canvas = Image.new("I", (width, height))
    inks: dict[str, int] = {}
    for index, shape in enumerate(drawing.shapes):
        ink = inks.setdefault(unicodedata.normalize("NFC", shape.label), 1 + len(inks))
        try:
            _draw(ImageDraw.Draw(canvas), shape, ink, path)
        except InputError as error:
            raise InputError(f"{path}, shape {index + 1} ({shape.label!r}): {error}") from None
    return np.asarray(canvas), list(inks)


def _draw(pen: ImageDraw.ImageDraw, shape: Shape, ink: int, path: Path) -> None:
    kind, points = one_of("shape_type", shape.shape_type or "polygon", LEAST_POINTS), shape.points
    if len(points) < LEAST_POINTS[kind]:
        raise InputError(f"a {kind} needs {LEAST_POINTS[kind]} points, not {len(points)}")
    xs, ys = zip(*points, strict=True)
    if kind == "rectangle":
        pen.rectangle((min(xs), min(ys), max(xs), max(ys)), ink)
    elif kind == "circle":
        if (radius_px := math.dist(*points[:2])) > MAX_RADIUS_PX:
            raise InputError(f"its radius is past the limit of {MAX_RADIUS_PX:,} pixels")
        pen.circle(points[0], radius_px, ink)
    elif kind.startswith("line"):
        pen.line(points, ink, _STROKE_PX)
    elif kind.startswith("point"):
        for point in points:
            pen.circle(point, _STROKE_PX / 2, ink)
    elif kind == "mask":
        bits = np.asarray(decoded(path, embedded(shape.mask or "", path))[0].convert("L")) > 0
        pen.bitmap((int(min(xs)), int(min(ys))), Image.fromarray(bits), ink)
    else:
        pen.polygon(points, ink)


def _document(path: Path) -> Any:
    content = read_within(path, MAX_BYTES)
    try:
        return json.loads(content)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is truncated, or is not JSON: {error}") from None
