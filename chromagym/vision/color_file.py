"""The file that `chromagym colors learn` writes."""

import os

from chromagym.archives import Archive
from chromagym.vision.color_map import ColorMap

ARCHIVE = Archive("chromagym_colors", 1, "a map from `chromagym colors learn`", max_bytes=256 << 20)


def load_colors(path: str | os.PathLike[str]) -> tuple[ColorMap, dict[int, str], ColorMap | None]:
    """The map for RGB, the name of each label, and the map for Y, Cb and Cr if the file has one."""
    with ARCHIVE.open(path) as arrays:
        rgb, ycbcr = (
            {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
            for prefix in ("map/", "ycbcr/")
        )
        names = dict(zip(arrays["labels"].tolist(), map(str, arrays["names"]), strict=True))
        return ColorMap.from_arrays(rgb), names, ColorMap.from_arrays(ycbcr) if ycbcr else None
