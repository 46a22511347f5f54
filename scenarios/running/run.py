"""One episode of a scenario, written out as a video and a page that plays it."""

import math
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from chromagym.scenarios import output, pages, panels
from chromagym.scenarios.running.events import ADAPTATIONS
from chromagym.scenarios.running.recording import Recording, record
from chromagym.scenarios.running.summary import summarize
from chromagym.scenarios.running.timeline import timeline_of
from chromagym.scenarios.running.video import FRAME_RATE_HZ, write_video
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import METRICS

VIDEO = "episode.webm"
_GENERATOR = "chromagym run"


def run(
    scenario: Scenario, seed: int, folder: Path, command: str, say: Callable[[str], None] = lambda _: None
) -> Recording:
    """Write the report and its video into `folder`. The page shows `command`; `say` is told of progress."""
    with output.staged(folder, _GENERATOR, [VIDEO]) as scratch:
        say("Simulating. The first run after an install or update also compiles, for about half a minute.")
        recording = record(scenario, seed)
        say(f"Encoding {recording.frame_count / FRAME_RATE_HZ:.0f} s of video.")
        page = _page(recording, command)
        with output.writing(folder):
            write_video(scratch / VIDEO, recording.pictures(), panels.FRAME_SIZE)
            (scratch / output.REPORT).write_bytes(page)
    return recording


def replay_command(source: str, assignments: Iterable[str], seed: int) -> str:
    """The shell command that plays that episode again."""
    settings = [word for assignment in assignments for word in ("--set", assignment)]
    source = f"./{source}" if source.startswith("-") else source
    return shlex.join(["chromagym", "run", source, *settings, "--seed", str(seed)])


def _page(recording: Recording, command: str) -> bytes:
    return pages.render(
        "run.html",
        _GENERATOR,
        recording=recording,
        summary=summarize(recording),
        figures=_figures(recording.metrics),
        timeline=timeline_of(recording),
        video={
            "file": VIDEO,
            "size": panels.FRAME_SIZE,
            "panel": panels.PANEL_SIZE,
            "rate_hz": FRAME_RATE_HZ,
        },
        adaptations=ADAPTATIONS,
        label_rgb=panels.LABEL_RGB,
        settings=_as_yaml(recording.scenario, recording.seed),
        command=command,
    )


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
