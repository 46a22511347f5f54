"""The `color_map` keyword: a user's colours, for `observation="blobs"`."""

import os
from dataclasses import dataclass
from typing import Annotated, Any

import pydantic

from chromagym.checks import InputError
from chromagym.vision.color_file import load_colors
from chromagym.vision.color_map import ColorMap
from chromagym.world.materials import COLORS

BLOB_COLORS = ("orange", "yellow", "blue", "pink", "red", "navy")


@dataclass(frozen=True, eq=False)
class BlobColors:
    color_map: ColorMap
    rows: dict[int, int]
    """For the map's labels that are among `BLOB_COLORS`, the place there."""


def blob_colors(given: Any) -> BlobColors:
    """From a map or its file. A label that has no name but its number is an index into `COLORS`."""
    if isinstance(given, BlobColors):
        return given
    if isinstance(given, str | os.PathLike):
        color_map, names, _ = load_colors(given)
    else:  # Perhaps a `NamedColors`, from a layer above this one.
        color_map, names = getattr(given, "color_map", given), getattr(given, "names", {})
    if not isinstance(color_map, ColorMap):
        raise InputError(f"must be a ColorMap, or a file from `chromagym colors learn`, not {given!r:.60}")
    numbered = {str(index): color for index, color in enumerate(COLORS)}
    called = {label: names.get(label, str(label)).strip().lower() for label in color_map.models}
    called = {label: numbered.get(name, name) for label, name in called.items()}
    rows = {label: BLOB_COLORS.index(name) for label, name in called.items() if name in BLOB_COLORS}
    if not rows:
        raise InputError(f"has none of {', '.join(BLOB_COLORS)}, only {', '.join(called.values()):.200}")
    return BlobColors(color_map, rows)


ColorsChoice = Annotated[BlobColors, pydantic.PlainValidator(blob_colors, json_schema_input_type=str)]
