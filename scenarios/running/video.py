"""VP9 WebM, the one format that OpenCV writes and browsers play."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import cv2

from chromagym.arrays import Bytes

FRAME_RATE_HZ = 15
# Constant quality leaves the sensor's noise out, which also encodes several times faster than the default.
_CRF = 34


def write_video(
    path: Path, frames: Iterable[Bytes], size: tuple[int, int], rate_hz: int = FRAME_RATE_HZ
) -> None:
    """Write RGB frames of `size`, which is an even width and height."""
    codec, options = cv2.VideoWriter.fourcc(*"VP90"), [cv2.VIDEOWRITER_PROP_CRF, _CRF]
    name = cast(str, os.fsencode(path))  # As text, a name that is not UTF-8 crashes OpenCV.
    with _without_stderr():  # OpenCV always complains that WebM has no four-letter codes.
        writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, rate_hz, size, options)
    if not writer.isOpened():
        raise OSError(f"OpenCV could not start a VP9 video at {path}")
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
