"""The progress bar of the long commands."""

import contextlib
import sys
from collections.abc import Iterator

from rich import progress as bars
from rich.console import Console


@contextlib.contextmanager
def progress_bar() -> Iterator[bars.Progress]:
    """It is drawn only if the standard error is a terminal."""
    bar = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
    with contextlib.nullcontext() if bar.disable else bar:
        yield bar
