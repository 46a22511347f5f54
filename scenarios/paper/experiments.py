"""The list of experiments, and the sweeps that they need."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from chromagym.agents.tabletop.timing import QUERY
from chromagym.scenarios.arenas import SOCCER, TABLETOP, Arena
from chromagym.scenarios.charts import Chart
from chromagym.scenarios.dotted import as_assignments
from chromagym.scenarios.paper import soccer, tabletop, timings
from chromagym.scenarios.paper.lines import Line
from chromagym.scenarios.paper.trials import Trials
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.scenario import FIRST_SEED, Scenario
from chromagym.scenarios.sweeping.sweep import Request


class Illumination(NamedTuple):
    """Four lights, as lux and kelvin. An agent that can is calibrated under `home` and `other`."""

    home: tuple[int, int]
    drifted: tuple[int, int]
    other: tuple[int, int]
    other_drifted: tuple[int, int]


ILLUMINATIONS = (
    Illumination((1000, 3200), (1600, 4000), (400, 2300), (550, 2600)),
    Illumination((1600, 4000), (900, 3200), (400, 3000), (550, 3400)),
    Illumination((400, 2300), (700, 2800), (1200, 3400), (1600, 3900)),
)
"""The scenarios' files hold the first. The others take its place, light for light, on further seeds."""


@dataclass(frozen=True)
class Experiment:
    title: str
    method: str
    scenarios: tuple[str, ...]
    lines: Callable[[Trials], Iterable[Line | Chart]]
    illuminations: tuple[Illumination, ...] = ILLUMINATIONS
    questions: tuple[str, ...] = ()
    """Each illumination or question gets seeds of its own. With neither, the scenarios are as written."""
    arena: Arena = SOCCER


EXPERIMENTS = (
    Experiment(
        "Table 1: learning the colours",
        "From nothing, in 7 layouts, each seed with its own start and light. A trial counts only if learning "
        "ends and every colour then passes a test on views of other rooms.",
        ("paper-learning",),
        soccer.learning,
        illuminations=(),
    ),
    Experiment(
        "Segmentation",
        "Every frame of the walks to ten poses, against the true labels. The paper scored 20 images. Its map "
        "was labelled by hand; our oracle's is fitted to true labels.",
        ("paper-poses",),
        soccer.segmentation,
    ),
    Experiment(
        "Table 1: localisation",
        "How far the robot truly stands from each of ten poses when its 20 s are up. A trial gives one mean.",
        ("paper-poses",),
        soccer.localization,
    ),
    Experiment(
        "Table 2: measuring through a slow change",
        "The robot stands and pans its head through a 20 s drift. Errors come from detections alone, which "
        "flatters an agent that goes blind: read them beside the share of frames with the object wholly in "
        "view in which it was reported.",
        ("paper-ranges",),
        soccer.ranges,
    ),
    Experiment(
        "Table 2, by object",
        "The same trials. The paper does not give its objects' ranges.",
        ("paper-ranges",),
        soccer.ranges_by_object,
    ),
    Experiment(
        "Segmentation and localisation through a slow change",
        "The paper agent walks to one pose during the drift and to another after it, and again on the same "
        "seeds under constant light.",
        ("paper-poses-slow", "paper-poses-constant"),
        soccer.through_drift,
    ),
    Experiment(
        "Table 3: finding the ball and walking to it",
        "From near the centre, facing anywhere, to a ball 2 m off by the penalty box. Times run from the "
        "kick-off, and a failure counts as the limit of 30 s. A walk is too short for a drift to matter, so "
        "in the three rows with one, the light changes before the kick-off, and the robot starts facing "
        "the ball to watch it.",
        ("paper-ball-constant", "paper-ball-slow", "paper-ball-sudden", "paper-ball-both"),
        soccer.find_and_walk,
    ),
    Experiment(
        "A light never seen",
        "While the paper agent chases balls, the light jumps from 1000 lux at 3200 K to a corner of the "
        "range. It has 147 s to notice, learn, and pass the same test of its colours.",
        ("paper-new-light",),
        soccer.new_light,
        illuminations=(),
    ),
    Experiment(
        "Ten minutes of constant light",
        "The paper agent chases balls, knowing a second light to which it could wrongly switch.",
        ("paper-long-walk",),
        soccer.long_walk,
    ),
    Experiment(
        "Reliability on the tabletop",
        "Fifteen questions of every form, each on scenes of its own with four objects, at the difficulty "
        "called paper. Every agent gets the same scenes. Cost is that of eq. 11, summed over a question.",
        ("paper-questions", "paper-questions-voting", "paper-questions-hippo"),
        tabletop.reliability,
        illuminations=(),
        questions=tabletop.QUESTIONS,
        arena=TABLETOP,
    ),
    Experiment(
        "Figure 7: time against the number of regions",
        f"For “{QUERY}”, with three operators, in this machine's CPU time, compilation aside.",
        (),
        timings.figure_7,
        arena=TABLETOP,
    ),
)


def requests(experiments: Iterable[Experiment], folder: Path, most_seeds: int | None) -> Iterator[Request]:
    """A sweep for each scenario under each of its illuminations or questions, with a folder of its own."""
    wanted = {name: each for each in experiments for name in each.scenarios}
    for name, experiment in wanted.items():
        scenario = load_scenario(name)
        count = len(scenario.seed_list)
        for index, values in enumerate(_variants(experiment, scenario)):
            first = FIRST_SEED + index * count
            values = {"seeds": list(range(first, first + count))[:most_seeds], **values}
            yield Request(scenario, folder / f"{name}-{index + 1}", name, as_assignments(values))


def _variants(experiment: Experiment, scenario: Scenario) -> Iterator[dict[str, Any]]:
    """What each sweep changes in the scenario, whose file holds the first."""
    yield {}
    for question in experiment.questions[1:]:
        yield {"env_args.query": question}
    written: dict[str, Any] = {
        "env_args.lighting": scenario.env_args.get("lighting"),
        "calibrate": [light.model_dump(exclude_none=True) for light in scenario.calibrate],
    }
    for illumination in experiment.illuminations[1:]:
        swaps = dict(zip(experiment.illuminations[0], illumination, strict=True))
        yield {key: [_swapped(each, swaps) for each in lights] for key, lights in written.items()}


def _swapped(light: dict[str, Any], swaps: dict[tuple[int, int], tuple[int, int]]) -> dict[str, Any]:
    lux, kelvin = swaps[light["lux"], light["kelvin"]]
    return {**light, "lux": lux, "kelvin": kelvin}
