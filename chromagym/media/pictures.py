"""Reading and writing picture files."""

import contextlib
import io
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from chromagym.arrays import Bools, Bytes
from chromagym.checks import InputError
from chromagym.files import cannot, writing

PathLike: TypeAlias = str | os.PathLike[str]

MAX_PIXELS = 120_000_000
SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
    ".gif",
    ".avif",
}
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")
_GREY_LEVELS = 3
"""Lossy coding leaves a grey picture's channels this far apart."""
_DEEP_FLOOR = 16
"""Of 16 bits the top 8 are kept, which leaves a sensor's unscaled 12 below this."""


@dataclass(frozen=True, eq=False)
class Photo:
    """A picture, upright."""

    rgb: Bytes
    hidden: Bools | None
    """The wholly transparent pixels, which are white in `rgb`."""
    orientation: int
    """The EXIF tag by which it was turned; 1 if it was not."""


def read_image(path: PathLike) -> Bytes:
    """A colour picture as upright 8-bit RGB."""
    return read_photo(Path(path)).rgb


def read_photo(path: Path, *, may_be_grey: bool = False, content: bytes | None = None) -> Photo:
    """`content`, if given, stands for the file's."""
    image, orientation = decoded(path, content)
    hidden = hidden_in(image)
    rgb = rgb_of(image)
    if hidden is not None:
        rgb[hidden] = 255
    if not may_be_grey and is_grey(rgb):
        raise InputError(f"{path} is a grey image; a colour image is needed")
    return Photo(rgb, hidden, orientation)


def decoded(path: Path, content: bytes | None = None) -> tuple[Image.Image, int]:
    """The upright picture in the file's own mode, and its EXIF orientation."""
    too_large = InputError(f"{path} has more than the limit of {MAX_PIXELS // 10**6} million pixels")
    try:
        # Pillow warns of odd metadata, and of sizes below our own limit.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") if content is None else io.BytesIO(content) as file,
        ):
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if _has_more_frames(image):
                raise InputError(f"{path} holds several frames; save them one to a file, or as a video")
            is_deep = any(";16" in str(tile.args) for tile in image.tile) and image.mode.startswith("RGB")
            image.load()
            if is_deep and np.asarray(image)[..., :3].max() < _DEEP_FLOOR:
                raise InputError(
                    f"{path} has 16 bits a channel but uses only the lowest 12 or fewer, so it is black: "
                    "scale it to the full range, or save it with 8 bits"
                )
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            ImageOps.exif_transpose(image, in_place=True)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is empty, truncated or not an image in a known format ({', '.join(_FORMATS)})"
        ) from None
    except Exception as error:  # Each decoder has its own ways to fail.
        if isinstance(error, OSError) and error.strerror:
            raise cannot("read", path, error) from None
        raise InputError(f"{path} is truncated or damaged: {error}") from None
    return image, orientation if orientation in range(1, 9) else 1


def _has_more_frames(image: Image.Image) -> bool:
    """A phone's JPEG may carry a depth map, and a TIFF a thumbnail: those are no frames."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    size = image.size
    image.seek(1)
    is_alike = image.size == size
    image.seek(0)
    return is_alike


def turned(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Stored pixels, upright by an EXIF orientation."""
    pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    down, across = ((1, 1), (1, -1), (-1, -1), (-1, 1))[(orientation - 1) % 4]
    return pixels[::down, ::across]


def rgb_of(image: Image.Image) -> Bytes:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with contextlib.suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
    image = image.convert("RGBA") if image.mode == "P" else image
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def hidden_in(image: Image.Image) -> Bools | None:
    if not image.has_transparency_data:
        return None
    hidden = np.asarray(image.convert("RGBA").getchannel("A")) == 0
    return hidden if hidden.any() else None


def is_grey(rgb: Bytes) -> bool:
    red, green, blue = cv2.split(rgb)
    return max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(blue, green, cv2.NORM_INF)) <= _GREY_LEVELS


def write_picture(path: Path, pixels: Bytes, **options: Any) -> None:
    """Grey or RGB, in the format that the name ends in."""
    with writing(path) as partial:
        Image.fromarray(pixels).save(partial, format_of(path), quality=90, compress_level=1, **options)


def format_of(path: Path) -> str:
    formats = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
    if path.suffix.lower() not in formats:
        raise InputError(f"The name of a picture to write must end in .png or .jpg, not {path}")
    return formats[path.suffix.lower()]


def check_not_input(output: Path, inputs: list[Path]) -> None:
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"Writing {output} would overwrite an input; give another --out")
