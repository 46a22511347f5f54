"""WebM, the one format that OpenCV writes and browsers play.

OpenCV's VP8 encoder has one, slow, setting. But a WebP picture is a VP8 key frame, and Pillow makes one in a
fifth of the time, so OpenCV only packs those. The file is twice the size, and seeks at once.
"""

import contextlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image

from chromagym.arrays import Bytes

FRAME_RATE_HZ = 15
_QUALITY = 75
_WEBP_HEADER_BYTES = 20
_THREADS, _FRAMES_AT_ONCE = 4, 16


def write_video(
    path: Path, frames: Iterable[Bytes], size: tuple[int, int], rate_hz: int = FRAME_RATE_HZ
) -> None:
    """Write RGB frames of `size`, which is an even width and height."""
    options = [cv2.VIDEOWRITER_PROP_RAW_VIDEO, 1, cv2.VIDEOWRITER_PROP_KEY_INTERVAL, 1]
    name = cast(str, os.fsencode(path))  # As text, a name that is not UTF-8 crashes OpenCV.
    with _without_stderr():  # OpenCV always complains that WebM has no four-letter codes.
        writer = cv2.VideoWriter(
            name, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"VP80"), rate_hz, size, options
        )
    if not writer.isOpened():
        raise OSError(f"OpenCV could not start a VP8 video at {path}")
    waiting = iter(frames)
    try:
        with ThreadPoolExecutor(_THREADS) as threads:
            while packets := list(threads.map(_key_frame, itertools.islice(waiting, _FRAMES_AT_ONCE))):
                for packet in packets:
                    writer.write(packet)
    finally:
        writer.release()


def _key_frame(frame: Bytes) -> Bytes:
    webp = io.BytesIO()
    Image.fromarray(frame).save(webp, "WEBP", quality=_QUALITY, method=0)
    return np.frombuffer(webp.getvalue(), np.uint8, offset=_WEBP_HEADER_BYTES)[None]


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
