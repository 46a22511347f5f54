"""A colour map with names: its file, and its table for a robot."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from chromagym.arrays import Bytes
from chromagym.checks import InputError, one_of
from chromagym.media.pictures import PathLike, writing
from chromagym.vision.color_map import OTHER, ColorMap
from chromagym.vision.images import as_rgb

FORMAT = 1
MAX_BYTES = 256 << 20
"""Unpacked. A colour takes about 130 kB at most."""
_MAP = "map/"


@dataclass(frozen=True, eq=False)
class NamedColors:
    color_map: ColorMap
    names: Mapping[int, str] = field(default_factory=dict)
    """By label. One that has none goes by its number."""

    def __post_init__(self) -> None:
        usual = {OTHER: "other"} | {label: str(label) for label in self.color_map.models if label != OTHER}
        object.__setattr__(self, "names", {key: self.names.get(key, name) for key, name in usual.items()})

    def save(self, path: PathLike) -> None:
        """Atomically, under exactly that name, as a NumPy archive with no pickle in it."""
        arrays = {_MAP + key: array for key, array in self.color_map.to_arrays().items()}
        arrays |= {"labels": np.array(list(self.names)), "names": np.array(list(self.names.values()), str)}
        with writing(Path(path)) as partial, partial.open("xb") as file:
            np.savez_compressed(file, chromagym_colors=FORMAT, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MB")
            with np.load(path, allow_pickle=False) as arrays:
                if (version := int(arrays["chromagym_colors"])) > FORMAT:
                    raise InputError(f"it has format {version}, which needs a newer chromagym")
                own = {key.removeprefix(_MAP): arrays[key] for key in arrays if key.startswith(_MAP)}
                names = dict(zip(arrays["labels"].tolist(), map(str, arrays["names"]), strict=True))
            return cls(ColorMap.from_arrays(own), names)
        except (InputError, OSError) as error:
            raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
        except Exception:  # A damaged archive raises from zipfile, zlib, NumPy or its header's parser.
            raise InputError(f"{path} is damaged, or is not a map from `chromagym colors learn`") from None

    def table(self, color_space: str = "rgb", bits: int = 6) -> Bytes:
        """Labels, indexed by the top `bits` of each channel: R, G, B or full-range Y, Cb, Cr."""
        one_of("colour space", color_space, ("rgb", "ycbcr"))
        if bits not in range(4, 9):
            raise InputError(f"bits must be from 4 to 8, not {bits!r}")
        cells, step = 1 << bits, 256 >> bits
        middles = np.arange(step // 2, 256, step).astype(np.uint8)
        pixels = np.stack(np.meshgrid(middles, middles, middles, indexing="ij", copy=False), axis=-1)
        rgb = as_rgb(pixels.reshape(cells, -1, 3), color_space)
        return self.color_map.segment(rgb).reshape(cells, cells, cells)
