"""The page for one sweep, or for several compared."""

from collections.abc import Sequence
from pathlib import Path

from chromagym.scenarios import output, pages
from chromagym.scenarios.results import Results

_GENERATOR = "chromagym report"


def write_report(results: Sequence[Results], folder: Path) -> Path:
    """Write report.html into `folder`, replacing only an earlier report of sweeps."""
    with output.staged(folder, _GENERATOR) as scratch, output.writing(folder):
        (scratch / output.REPORT).write_bytes(pages.render("base.html", _GENERATOR, results=results))
    return folder / output.REPORT
