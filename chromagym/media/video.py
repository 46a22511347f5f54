"""Video files, a frame at a time."""

import contextlib
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.files import writing

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
MAX_SIDE = 8190
"""MPEG-4 holds no more."""
_USUAL_HZ, _FASTEST_HZ = 30.0, 600.0
"""MPEG-4 counts a second in 16 bits, so rates are kept to hundredths."""
_SLACK_S = 0.25
"""The length in a header may be the sound's."""


class Video(contextlib.AbstractContextManager["Video"]):
    """Upright RGB frames."""

    def __init__(self, path: Path) -> None:
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise InputError(f"{path} is truncated, damaged or not a video that can be decoded")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        sides = self._capture.get(cv2.CAP_PROP_FRAME_WIDTH), self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        if max(sides) > MAX_SIDE:
            raise InputError(f"{path} is larger than the limit of {MAX_SIDE} pixels a side")
        self._stated_hz = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate_hz = round(self._stated_hz, 2) if 0.1 <= self._stated_hz <= _FASTEST_HZ else _USUAL_HZ
        self.stated_frames = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.frames, self._time_s = 0, 0.0

    def __iter__(self) -> Iterator[Bytes]:
        while (frame := self._capture.read()[1]) is not None:
            self.frames += 1
            self._time_s = max(self._time_s, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame))

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    @property
    def ended_early(self) -> bool:
        """Where frames come unevenly the stated count is a guess, so the time must fall short too."""
        stated_s = self.stated_frames / self._stated_hz if self._stated_hz > 0 else -math.inf
        return self.frames < self.stated_frames - 1 and self._time_s < stated_s - _SLACK_S


@contextlib.contextmanager
def recording(path: Path, rate_hz: float, shape: tuple[int, ...]) -> Iterator[Callable[[Bytes], None]]:
    """A function that adds an RGB frame to an MPEG-4 file. An odd side gains a pixel."""
    down, across = shape[0] % 2, shape[1] % 2
    with writing(path) as partial:
        named = partial.with_name(partial.name + path.suffix)  # FFmpeg goes by the suffix.
        size = shape[1] + across, shape[0] + down
        writer = cv2.VideoWriter(str(named), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), rate_hz, size)

        def add(rgb: Bytes) -> None:
            even = (
                cv2.copyMakeBorder(rgb, 0, down, 0, across, cv2.BORDER_REPLICATE) if down or across else rgb
            )
            writer.write(cv2.cvtColor(even, cv2.COLOR_RGB2BGR))

        try:
            if not writer.isOpened():
                raise InputError(f"Cannot write {path}")
            yield add
            writer.release()
            named.replace(partial)
        finally:
            writer.release()
            named.unlink(missing_ok=True)
