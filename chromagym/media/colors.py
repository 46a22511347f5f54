"""A colour map with names: its file, and its table for a robot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from chromagym.arrays import Bytes
from chromagym.checks import InputError, one_of
from chromagym.media.pictures import PathLike
from chromagym.vision.color_file import ARCHIVE, load_colors
from chromagym.vision.color_map import OTHER, ColorMap
from chromagym.vision.images import as_rgb


@dataclass(frozen=True, eq=False)
class NamedColors:
    color_map: ColorMap
    names: Mapping[int, str] = field(default_factory=dict)
    """By label. One that has none goes by its number."""
    ycbcr_map: ColorMap | None = None
    """The same colours, from files that held Y, Cb and Cr, which RGB clips and fits less well."""

    def __post_init__(self) -> None:
        usual = {OTHER: "other"} | {label: str(label) for label in self.color_map.models if label != OTHER}
        object.__setattr__(self, "names", {key: self.names.get(key, name) for key, name in usual.items()})

    def save(self, path: PathLike) -> None:
        """Atomically, under exactly that name, as a NumPy archive with no pickle in it."""
        arrays = {"labels": np.array(list(self.names)), "names": np.array(list(self.names.values()), str)}
        for prefix, color_map in ("map/", self.color_map), ("ycbcr/", self.ycbcr_map):
            if color_map:
                arrays |= {prefix + key: array for key, array in color_map.to_arrays().items()}
        ARCHIVE.save(arrays, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(*load_colors(path))

    def segment(self, image: Bytes, color_space: str = "rgb") -> Bytes:
        """Labels under the light in which the colours were learned."""
        if one_of("colour space", color_space, ("rgb", "ycbcr")) == "ycbcr" and self.ycbcr_map:
            return self.ycbcr_map.segment(image)
        return self.color_map.segment(as_rgb(image, color_space))

    def table(self, color_space: str = "rgb", bits: int = 6) -> Bytes:
        """Labels, indexed by the top `bits` of each channel: R, G, B or full-range Y, Cb, Cr."""
        if bits not in range(4, 9):
            raise InputError(f"bits must be from 4 to 8, not {bits!r}")
        cells, step = 1 << bits, 256 >> bits
        middles = np.arange(step // 2, 256, step).astype(np.uint8)
        pixels = np.stack(np.meshgrid(middles, middles, middles, indexing="ij", copy=False), axis=-1)
        return self.segment(pixels.reshape(cells, -1, 3), color_space).reshape(cells, cells, cells)
