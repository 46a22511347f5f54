"""From the list of experiments to their page and its table in Markdown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from chromagym.checks import one_of
from chromagym.scenarios import output, pages
from chromagym.scenarios.arenas import ARENAS
from chromagym.scenarios.charts import Chart
from chromagym.scenarios.panels import LABEL_RGB
from chromagym.scenarios.paper import pictures
from chromagym.scenarios.paper.experiments import EXPERIMENTS, ILLUMINATIONS, Experiment, requests
from chromagym.scenarios.paper.lines import Line
from chromagym.scenarios.paper.trials import Trials
from chromagym.scenarios.running.events import ADAPTATIONS
from chromagym.scenarios.sweeping.pool import open_pool
from chromagym.scenarios.sweeping.sweep import Watcher, sweep_many
from chromagym.world import field

GENERATOR = "chromagym paper"
RESULTS = "results.md"
_VERDICTS = {True: "met", False: "**missed**", None: ""}


@dataclass(frozen=True)
class Reproduction:
    trials: Trials
    tables: list[tuple[Experiment, list[Line]]]
    charts: dict[str, list[Chart]]
    """By the experiment's title."""

    @property
    def targets(self) -> list[tuple[Experiment, Line]]:
        return [(each, line) for each, lines in self.tables for line in lines if line.is_met is not None]

    @property
    def missed(self) -> list[tuple[Experiment, Line]]:
        return [(each, line) for each, line in self.targets if not line.is_met]

    @property
    def errors(self) -> Trials:
        return self.trials.where(lambda trial: trial.episode.error is not None)

    @property
    def summary(self) -> str:
        met = len(self.targets) - len(self.missed)
        errors = f", of which {len(self.errors):,} ended in an error" if self.errors else ""
        return f"{met} of {len(self.targets)} targets met, over {len(self.trials):,} episodes{errors}."

    def as_markdown(self) -> str:
        rows = [
            "| Measure | The paper (a real robot) | Ours (95% interval) | n | Target | |",
            "|---" * 6 + "|",
        ]
        for experiment, lines in self.tables:
            rows.append(f"| **{experiment.title}** {'| ' * 5}|")
            for line in lines:
                cells = line.title, line.paper, line.ours, str(line.n), line.target, _VERDICTS[line.is_met]
                rows.append(f"| {' | '.join(cells)} |")
        return "\n".join([self.summary, "", *rows, ""])


def reproduce(
    folder: Path,
    *,
    experiments: Sequence[Experiment] = EXPERIMENTS,
    only: str | None = None,
    most_seeds: int | None = None,
    jobs: int | None = None,
    on_progress: Watcher = lambda _: None,
) -> Reproduction:
    """Play the episodes that `folder` lacks, and write its report.html and results.md."""
    if only is not None:
        one_of("part", only, [arena.name for arena in ARENAS])
        experiments = [each for each in experiments if each.arena.name == only]
    with output.writing(folder):
        output.check_ours(folder, GENERATOR, [output.REPORT, RESULTS])
    wanted = list(requests(experiments, folder / "sweeps", most_seeds))
    with open_pool(jobs, None) as pool:
        trials = Trials.of(sweep_many(wanted, pool, on_progress=on_progress))
    made = [(each, list(each.lines(trials))) for each in experiments]
    found = Reproduction(
        trials,
        [(each, [item for item in items if isinstance(item, Line)]) for each, items in made],
        {each.title: [item for item in items if isinstance(item, Chart)] for each, items in made},
    )
    page = _page(found, most_seeds)
    with output.staged(folder, GENERATOR, [RESULTS]) as scratch, output.writing(folder):
        (scratch / output.REPORT).write_bytes(page)
        (scratch / RESULTS).write_text(found.as_markdown(), encoding="utf-8")
    return found


def _page(found: Reproduction, most_seeds: int | None) -> bytes:
    return pages.render(
        "paper.html",
        GENERATOR,
        found=found,
        most_seeds=most_seeds,
        arenas={experiment.arena.name for experiment, _ in found.tables},
        plans=list(pictures.plans(found.trials)),
        clusters=list(pictures.clusters(found.trials)),
        walks=list(pictures.walks(found.trials)),
        changes=list(pictures.changes(found.trials)),
        illuminations=ILLUMINATIONS,
        adaptations=ADAPTATIONS,
        field=field,
        label_rgb=LABEL_RGB,
        degrees=math.degrees,
    )
