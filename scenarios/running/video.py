"""WebM, the one format that OpenCV writes and browsers play. VP8 encodes in a third of the time of VP9."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import cv2

from chromagym.arrays import Bytes

FRAME_RATE_HZ = 15
_BITS_A_PIXEL = 0.2


def write_video(
    path: Path, frames: Iterable[Bytes], size: tuple[int, int], rate_hz: int = FRAME_RATE_HZ
) -> None:
    """Write RGB frames of `size`, which is an even width and height."""
    bitrate = round(_BITS_A_PIXEL * size[0] * size[1] * FRAME_RATE_HZ)  # Slides, being few, get more each.
    codec, options = cv2.VideoWriter.fourcc(*"VP80"), [cv2.VIDEOWRITER_PROP_BITRATE, max(bitrate, 1000)]
    name = cast(str, os.fsencode(path))  # As text, a name that is not UTF-8 crashes OpenCV.
    with _without_stderr():  # OpenCV always complains that WebM has no four-letter codes.
        writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, rate_hz, size, options)
    if not writer.isOpened():
        raise OSError(f"OpenCV could not start a VP8 video at {path}")
    try:
        for frame in frames:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    finally:
        writer.release()


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
