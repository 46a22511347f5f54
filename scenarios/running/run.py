"""One episode of a scenario, written out as a video and a page that plays it."""

import math
import os
import shlex
import urllib.parse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from chromagym.arrays import Bytes
from chromagym.scenarios import output, pages, panels
from chromagym.scenarios.arenas import SOCCER, TABLETOP
from chromagym.scenarios.running.events import ADAPTATIONS
from chromagym.scenarios.running.recording import Recording, record
from chromagym.scenarios.running.slides import SLIDE_RATE_HZ, SLIDE_SIZE, slides
from chromagym.scenarios.running.summary import summarize
from chromagym.scenarios.running.timeline import timeline_of
from chromagym.scenarios.running.transcript import Transcript, transcribe
from chromagym.scenarios.running.video import FRAME_RATE_HZ, write_video
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.warming import warm_up

VIDEO = "episode.webm"
_GENERATOR = "chromagym run"


class Film(NamedTuple):
    frames: Iterable[Bytes]
    length: int
    size: tuple[int, int]
    rate_hz: int


class Show(NamedTuple):
    """A played episode, ready to be written out."""

    recording: Recording | Transcript
    summary: list[str]
    film: Film
    template: str
    values: dict[str, Any]
    """What only that template needs."""


def _match(scenario: Scenario, seed: int) -> Show:
    recording = record(scenario, seed)
    film = Film(recording.pictures(), recording.frame_count, recording.frame_size, FRAME_RATE_HZ)
    values = {
        "timeline": timeline_of(recording),
        "panel": panels.PANEL_SIZE,
        "adaptations": ADAPTATIONS,
        "label_rgb": panels.LABEL_RGB,
    }
    return Show(recording, summarize(recording), film, "run.html", values)


def _question(scenario: Scenario, seed: int) -> Show:
    transcript = transcribe(scenario, seed)
    film = Film(slides(transcript), len(transcript.moments), SLIDE_SIZE, SLIDE_RATE_HZ)
    return Show(transcript, transcript.summary(), film, "question.html", {})


_SHOWS = {SOCCER: _match, TABLETOP: _question}


def run(
    scenario: Scenario,
    seed: int,
    folder: Path,
    command: str,
    say: Callable[[str], None] = lambda _: None,
    linked: Sequence[Path] = (),
) -> Show:
    """Write the report and its video into `folder`; `say` is told of progress.

    The page shows `command`, and links to the reports in the `linked` folders.
    """
    with output.staged(folder, _GENERATOR, [VIDEO]) as scratch:
        warm_up(scenario)
        say("Simulating.")
        show = _SHOWS[scenario.arena](scenario, seed)
        film = show.film
        say(f"Encoding {film.length / film.rate_hz:.0f} s of video.")
        page = pages.render(
            show.template,
            _GENERATOR,
            **show.values,
            scenario=scenario,
            seed=seed,
            recording=show.recording,
            summary=show.summary,
            figures=_figures(show.recording.metrics),
            video={"file": VIDEO, "size": film.size, "rate_hz": film.rate_hz},
            links=[_link(folder, other) for other in linked],
            settings=_as_yaml(scenario, seed),
            command=command,
        )
        with output.writing(folder):
            write_video(scratch / VIDEO, film.frames, film.size, film.rate_hz)
            (scratch / output.REPORT).write_bytes(page)
    return show


def replay_command(source: str, assignments: Iterable[str], seed: int) -> str:
    """The shell command that plays that episode again."""
    settings = [word for assignment in assignments for word in ("--set", assignment)]
    source = f"./{source}" if source.startswith("-") else source
    return shlex.join(["chromagym", "run", source, *settings, "--seed", str(seed)])


def _link(folder: Path, other: Path) -> tuple[str, str]:
    """Title and address. The address is relative, so that the folders can move together."""
    path = os.path.relpath(other.resolve() / output.REPORT, folder.resolve())
    return other.resolve().name, urllib.parse.quote(os.fsencode(path))


def _as_yaml(scenario: Scenario, seed: int) -> str:
    """A scenario file for this one episode."""
    document = scenario.model_dump(mode="json", exclude={"description", "sweep", "expect"}, exclude_none=True)
    return pages.as_yaml({**document, "seeds": [seed]})


def _figures(metrics: dict[str, float]) -> list[tuple[str, str]]:
    """The title and text of each metric that is defined, besides success."""
    return [
        (METRICS[name].title, f"{float(f'{value:.3g}'):g} {METRICS[name].unit}".strip())
        for name, value in metrics.items()
        if name != "success" and not math.isnan(value)
    ]
