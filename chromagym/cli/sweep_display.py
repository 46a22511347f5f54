"""What a sweep shows on the terminal: its progress, then a table of its cells."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence

import typer

from chromagym.cli.progress import progress_bar
from chromagym.scenarios.dotted import as_text
from chromagym.scenarios.scoring.statistics import CellSummary, estimate, summarize
from chromagym.scenarios.sweeping.results import Episode, Results
from chromagym.scenarios.sweeping.sweep import Progress

_MAX_ROWS = 60
_MAX_CAUSES = 5
_WIDEST_VALUE = 40
_MEANS = ("time_s", "return", "mean_iou", "cost", "looks")


@contextlib.contextmanager
def watcher() -> Iterator[Callable[[Progress], None]]:
    """Draws the bar, and says what an earlier run left."""
    has_begun = False

    def show(progress: Progress) -> None:
        nonlocal has_begun
        if not has_begun:
            has_begun = True
            # The summary's first interval imports SciPy: better now, while a core waits for the kernels.
            threading.Thread(target=estimate, args=([0.0, 1.0, 2.0], False)).start()
            bar.reset(task, total=progress.planned, completed=progress.done)
            if progress.reused:
                bar.console.out(
                    f"Reusing {progress.reused:,} of {progress.planned:,} episodes.", highlight=False
                )
        doing = "Calibrating" if progress.calibrating else "Playing"
        errors = f", {progress.errors:,} in error" if progress.errors else ""
        bar.update(task, completed=progress.done, description=doing + errors)

    with progress_bar() as bar:
        task = bar.add_task("Starting", total=None)
        yield show


def show_summary(results: Results) -> bool:
    """Print the table, and the causes of errors. Returns whether there were any."""
    cells = summarize(results.episodes())
    keys = list(results.scenario.sweep) or ["agent"]
    names = [
        name for name in _MEANS if any(name in cell.estimates and cell.estimates[name].n for cell in cells)
    ]
    header = [*(key.removeprefix("env_args.") for key in keys), "n", "success (95%)", *names, "errors"]
    rows = [header, *(_row(cell, keys, names) for cell in cells[:_MAX_ROWS])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        aligned = [
            text.ljust(width) if column < len(keys) else text.rjust(width)
            for column, (text, width) in enumerate(zip(row, widths, strict=True))
        ]
        typer.secho("  ".join(aligned), bold=row is header)
    if len(cells) > _MAX_ROWS:
        typer.echo(f"... and {len(cells) - _MAX_ROWS:,} more cells")
    if errors := sum(cell.errors for cell in cells):
        _show_errors(results, errors)
    return errors > 0


def _row(cell: CellSummary, keys: Sequence[str], names: Sequence[str]) -> list[str]:
    texts = [as_text(cell.cell.get(key, cell.agent)) for key in keys]
    values = [text if len(text) <= _WIDEST_VALUE else f"{text[: _WIDEST_VALUE - 3]}..." for text in texts]
    success = cell.estimates["success"]
    means = [cell.estimates[name].mean if name in cell.estimates else math.nan for name in names]
    interval = f"{success.mean:.2f} ({_number(success.low)}-{_number(success.high)})" if success.n else "-"
    return [*values, str(cell.n), interval, *map(_number, means), str(cell.errors)]


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2f}"


def _show_errors(results: Results, count: int) -> None:
    examples: dict[str, Episode] = {}
    for episode in results.episodes():
        if episode.error is not None and len(examples) < _MAX_CAUSES:
            examples.setdefault(episode.error, episode)
    lines = [f"{count:,} of {results.planned:,} episodes ended in an error, such as:"]
    lines += [f"  {cause}\n    {results.replay(episode)}" for cause, episode in examples.items()]
    lines.append("They are played again once the agent or settings change, or with --retry-errors.")
    typer.echo("\n".join(lines), err=True)
