"""`chromagym colors learn`, `segment` and `export`."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chromagym.checks import InputError
from chromagym.cli.errors import without_traceback
from chromagym.cli.group import Group
from chromagym.files import writing
from chromagym.phrases import count

if TYPE_CHECKING:
    from chromagym.media import Lesson

app = typer.Typer(
    cls=Group,
    help="Learn colours from your own images, and label images and videos with them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

MapFile = Annotated[Path, typer.Argument(metavar="MAP", help="From `colors learn`.", readable=False)]
IsYcbcr = Annotated[bool, typer.Option("--ycbcr", help="The files hold Y, Cb and Cr in place of R, G and B.")]


@app.command()
@without_traceback
def learn(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Images, masks, LabelMe files or folders.", readable=False),
    ],
    out: Annotated[Path, typer.Option(metavar="MAP", help="The file to write.")] = Path("colors.npz"),
    masks: Annotated[
        list[Path] | None,
        typer.Option("--masks", "--mask", metavar="PATH", help="Masks that their names do not give away."),
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="KEY=NAME", help="Name a label: 1=ball or '#ff8000=ball'.")
    ] = None,
    rest_is_other: Annotated[
        bool, typer.Option("--rest-is-other", help="Learn all unlabelled pixels as background.")
    ] = False,
    ycbcr: IsYcbcr = False,
) -> None:
    """Learn a colour map from images with masks or LabelMe shapes."""
    from chromagym.media import learn_colors, pictures

    _check_not_media(out, "the map to write, such as colors.npz")
    pictures.check_not_input(out, [*paths, *(masks or ())])
    names: dict[int | str, str] = {}
    for entry in name or ():
        key, _, names[key] = entry.partition("=")
        if not names[key].strip():
            raise InputError(f"--name takes KEY=NAME, such as 1=ball, not {entry!r}")
    lesson = learn_colors(
        paths, masks or (), names=names, rest_is_other=rest_is_other, color_space="ycbcr" if ycbcr else "rgb"
    )
    lesson.colors.save(out)
    _show(lesson)
    _say(f"Map: {out}")


@app.command()
@without_traceback
def segment(
    map_file: MapFile,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Images, videos or folders.", readable=False)
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("segmented"),
    static: Annotated[bool, typer.Option("--static", help="Do not adapt to the light.")] = False,
    sequence: Annotated[
        bool, typer.Option("--sequence", help="The files are one recording: follow the light through them.")
    ] = False,
    overlays: Annotated[bool, typer.Option(help="Write overlays beside the labels.")] = True,
    ycbcr: IsYcbcr = False,
) -> None:
    """Label each pixel of images and videos, adapting to the light."""
    # A damaged video gets our message, without the decoder's log.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    import cv2

    from chromagym.media import NamedColors, folders, segmenting

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    colors = NamedColors.load(map_file)
    jobs, passed_over = segmenting.plan(paths, out)
    if passed_over:
        _say(f"Passed over {count(len(passed_over), 'mask or overlay file')}, such as {passed_over[0].name}")
    if unread := segmenting.unread(paths, out):
        _say(f"Left out {len(unread):,} that are folders or in no known format, such as {unread[0].name}")
    labeller = segmenting.Labeller(colors, static, sequence, overlays, "ycbcr" if ycbcr else "rgb")
    labeller.write_legend(out)
    began, frames, failures = time.perf_counter(), 0, 0
    for job in jobs:
        try:
            frames += labeller.run(job, _progress)
            _say(f"{job.source} -> {job.labels}")
        except InputError as error:
            failures += 1
            _say(f"Error: {error}", err=True)
    if frames:
        done = f"{count(frames, 'frame')} of {count(len(jobs) - failures, 'file')}"
        _say(f"Labelled {done} in {time.perf_counter() - began:.1f} s. Names: {out / folders.LEGEND}")
    if failures:
        if len(jobs) > 1:
            _say(f"{failures} of {len(jobs)} files failed", err=True)
        raise typer.Exit(2)


@app.command()
@without_traceback
def export(
    map_file: MapFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path("colors.lut"),
    ycbcr: Annotated[bool, typer.Option("--ycbcr", help="Index by Y, Cb and Cr, not R, G and B.")] = False,
    bits: Annotated[int, typer.Option(metavar="N", help="Of each channel, from 4 to 8.")] = 6,
) -> None:
    """Write the lookup table as raw bytes, for a robot's own code."""
    from chromagym.media import NamedColors, pictures

    _check_not_media(out, "the table to write, such as colors.lut", ".npz")
    pictures.check_not_input(out, [map_file])
    colors = NamedColors.load(map_file)
    table = colors.table("ycbcr" if ycbcr else "rgb", bits)
    with writing(out) as partial:
        partial.write_bytes(table.tobytes())
    first, second, third = (
        f"({channel} >> {8 - bits})" for channel in (("y", "cb", "cr") if ycbcr else "rgb")
    )
    _say(f"Table: {out}, {table.size:,} bytes")
    _say(f"label = table[{first} << {2 * bits} | {second} << {bits} | {third}]")
    for label, name in colors.names.items():
        _say(f"{label:5}  {name}")


def _check_not_media(out: Path, meant: str, *suffixes: str) -> None:
    """A slip would replace a photo, a recording or an annotation."""
    from chromagym.media import pictures, video

    if out.suffix.lower() in {*pictures.SUFFIXES, *video.SUFFIXES, ".json", *suffixes}:
        raise InputError(f"--out names {meant}, not {out}")


def _show(lesson: "Lesson") -> None:
    colors = lesson.colors
    width = max(len(name) for name in ("name", *colors.names.values()))
    learned = len(colors.names) - 1
    _say(f"Learned {count(learned, 'colour')} from {count(len(lesson.pairs), 'image and mask pair')}")
    _say(f"label  {'name':{width}}      pixels  mean RGB     recalled")
    for label, given in lesson.confusion.items():
        pixels, mean = sum(given.values()), colors.color_map.models[label].mean
        rival = max(given.keys() - {label}, key=given.__getitem__, default=label)
        lost = given[rival] / pixels * (rival != label)
        _say(
            f"{label:5}  {colors.names[label]:{width}}  {pixels:10,}  {' '.join(f'{v:3.0f}' for v in mean)}  "
            f"{given.get(label, 0) / pixels:8.1%}"
            + f"  {lost:.0%} taken for {colors.names[rival]}"
            * (lost > 0.05)
        )
    for note in lesson.notes:
        _say(note)


def _progress(frames: int, stated: int) -> None:
    if frames % 50 == 0 and sys.stderr.isatty():
        typer.echo(f"{frames}/{stated or '?'}\r", err=True, nl=False)


def _say(line: str, err: bool = False) -> None:
    """Names from users' files cannot steer the terminal."""
    typer.echo("".join(each if each.isprintable() else ascii(each)[1:-1] for each in line), err=err)
