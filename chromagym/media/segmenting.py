"""Labels and overlays for pictures, folders and videos."""

import contextlib
import itertools
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
from PIL import PngImagePlugin

from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.files import cannot, writing
from chromagym.media import pictures, video
from chromagym.media.colors import NamedColors
from chromagym.media.drawing import inks_for, overlaid
from chromagym.media.folders import LEGEND, files_in, is_our_legend, mask_subject, plain
from chromagym.media.pictures import is_grey, read_photo, write_picture
from chromagym.vision import OTHER, AdaptiveSegmenter
from chromagym.vision.images import as_rgb

_MAKER = "Software", "chromagym"


class Job(NamedTuple):
    source: Path
    labels: Path
    """A picture, or for a video a folder of them."""
    overlay: Path


def plan(paths: Sequence[Path], out: Path) -> tuple[list[Job], list[Path]]:
    """A job for each file, and the masks and overlays of those files that were passed over in folders."""
    files = files_in(paths, pictures.SUFFIXES | video.SUFFIXES, deep=False)
    names = {(path.parent, plain(name)) for path in files for name in (path.stem, path.name)}
    passed_over = {path for path in files if (path.parent, _derived_from(path)) in names} - set(paths)
    sources = [path for path in files if path not in passed_over]
    if not sources:
        raise InputError(f"Found no image or video in {', '.join(map(str, paths))}")
    stems = Counter(plain(path.stem) for path in sources)
    jobs: dict[str, Job] = {}
    for path in sources:
        name = path.stem if stems[plain(path.stem)] == 1 else path.name
        while plain(name) in jobs:
            name += "+"
        ends = ("_labels", "_overlay.mp4") if _is_video(path) else ("_labels.png", "_overlay.jpg")
        jobs[plain(name)] = Job(path, *(out / (name + end) for end in ends))
    inputs = {path.resolve() for path in sources}
    for job in jobs.values():
        is_lone_overlay = os.path.lexists(job.overlay) and not os.path.lexists(job.labels)
        if (
            _is_foreign(job.labels)
            or is_lone_overlay
            or inputs & {job.labels.resolve(), job.overlay.resolve()}
        ):
            raise InputError(
                f"The results of {job.source} would overwrite an input, a mask or an overlay of your own in "
                f"{out}; give another --out"
            )
    if os.path.lexists(out / LEGEND) and not is_our_legend(out / LEGEND):
        raise InputError(f"The results would overwrite your own {out / LEGEND}; give another --out")
    return list(jobs.values()), sorted(passed_over)


def unread(paths: Sequence[Path], out: Path) -> list[Path]:
    """The subfolders of these folders, and their files of no known format. Annotations and maps aside."""
    known = pictures.SUFFIXES | video.SUFFIXES | {".json", ".npz"}
    return [
        path
        for folder in filter(Path.is_dir, paths)
        for path in sorted(folder.iterdir())
        if path.is_dir() or path.suffix.lower() not in known
        if not path.name.startswith(".") and path.resolve() != out.resolve()
    ]


def _derived_from(path: Path) -> str | None:
    stem = plain(path.stem)
    return stem.removesuffix("_overlay") if stem.endswith("_overlay") else mask_subject(stem)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in video.SUFFIXES


def _is_foreign(labels: Path) -> bool:
    """Whether something has this name that is not an earlier result."""
    if not os.path.lexists(labels):
        return False
    if labels.is_dir():
        return (
            _is_foreign(first) if (first := next(_frame_paths(labels, 0))).exists() else any(labels.iterdir())
        )
    with contextlib.suppress(InputError):
        return bool(pictures.decoded(labels)[0].info.get(_MAKER[0]) != _MAKER[1])
    return True


@dataclass
class Labeller:
    colors: NamedColors
    is_static: bool = False
    is_sequence: bool = False
    """Whether pictures are frames of one recording, so that the light is followed from each to the next."""
    has_overlays: bool = True
    color_space: str = "rgb"

    def __post_init__(self) -> None:
        self._inks = inks_for(self.colors.color_map)
        self._adaptive = None if self.is_static else AdaptiveSegmenter(self.colors.color_map)

    def write_legend(self, out: Path) -> None:
        entries = [
            {"label": label, "name": name, "overlay": f"#{self._inks[label].tobytes().hex()}"}
            for label, name in self.colors.names.items()
        ]
        with writing(out / LEGEND) as partial:
            partial.write_text(json.dumps({"format": 1, "colors": entries}, indent=1) + "\n", "utf-8")

    def run(self, job: Job, tick: Callable[[int, int], None] = lambda *_: None) -> int:
        """Returns the number of frames. `tick` gets a video's frames so far, and its stated number."""
        if self._adaptive and not self.is_sequence:
            self._adaptive.reset()
        if _is_video(job.source):
            return self._video(job, tick)
        photo = read_photo(job.source)
        image, labels = self._segment(photo.rgb)
        if photo.hidden is not None:
            labels[photo.hidden] = OTHER
        _write_signed(job.labels, labels)
        if self.has_overlays:
            write_picture(job.overlay, overlaid(image, labels, self._inks))
        return 1

    def _segment(self, stored: Bytes) -> tuple[Bytes, Bytes]:
        """The picture in RGB, and its labels."""
        image = as_rgb(stored, self.color_space)
        if self._adaptive:
            return image, self._adaptive.segment(image)
        return image, self.colors.segment(stored, self.color_space)

    def _video(self, job: Job, tick: Callable[[int, int], None]) -> int:
        with video.Video(job.source) as source:
            frames = iter(source)
            first = next(frames, None)
            if first is None:
                raise InputError(f"{job.source} is truncated or damaged: no frame can be decoded")
            with contextlib.ExitStack() as stack:
                film = video.recording(job.overlay, source.rate_hz, first.shape)
                record = stack.enter_context(film) if self.has_overlays else None
                # Encoding takes longest, so it runs a frame behind on a thread of its own.
                encoder, pending, has_color = stack.enter_context(ThreadPoolExecutor(1)), None, False
                for index, frame in enumerate(itertools.chain([first], frames)):
                    has_color = has_color or not is_grey(frame)
                    image, labels = self._segment(frame)
                    _write_frame(job.labels, index, labels)
                    if pending:
                        pending.result()
                    pending = encoder.submit(record, overlaid(image, labels, self._inks)) if record else None
                    tick(source.frames, source.stated_frames)
                if pending:
                    pending.result()
        for stale in itertools.takewhile(Path.is_file, _frame_paths(job.labels, source.frames)):
            stale.unlink()
        if source.ended_early:
            raise InputError(
                f"{job.source} is truncated or damaged: it ends after {source.frames} of "
                f"{source.stated_frames} frames, whose results are kept"
            )
        if not has_color:
            raise InputError(f"{job.source} is a grey video, so its labels mean little; colour is needed")
        return source.frames


def _frame_paths(folder: Path, first: int) -> Iterator[Path]:
    return (folder / f"{index:06}.png" for index in itertools.count(first))


def _write_signed(path: Path, labels: Bytes) -> None:
    signature = PngImagePlugin.PngInfo()
    signature.add_text(*_MAKER)
    write_picture(path, labels, pnginfo=signature)


def _write_frame(folder: Path, index: int, labels: Bytes) -> None:
    """The first is signed. The rest do not wait for the disk, which would take longer than the frame."""
    path = next(_frame_paths(folder, index))
    if not index:
        _write_signed(path, labels)
        return
    try:
        path.write_bytes(cv2.imencode(".png", labels)[1].data)
    except OSError as error:
        raise cannot("write", path, error) from None
