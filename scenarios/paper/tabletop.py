"""The reliability of section 4.2.1: what is measured, and its targets."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from chromagym.envs.tabletop_settings import TabletopSettings
from chromagym.scenarios.charts import Chart, Point
from chromagym.scenarios.paper.lines import COST, PERCENT, POINTS, Line, clearly_above, measured
from chromagym.scenarios.paper.trials import Trial, Trials
from chromagym.world.questions import FORMS, read_question

QUESTIONS = (
    "where are the blue circles?",
    "where are the green squares?",
    "where is the picture?",
    "which objects are blue?",
    "is there a blue triangle?",
    "is there a red circle?",
    "is there a mug?",
    "how many squares are there?",
    "how many red objects are there?",
    "how many green triangles are there?",
    "what colour is the mug?",
    "what colour is the triangle?",
    "what colour is the box?",
    "what shape is the red object?",
    "what shape is the green object?",
)
"""The scenarios' files hold the first."""
ALPHA = TabletopSettings().alpha
"""The headline's: one of those that paper-questions-hippo sweeps."""
NAIVE_RANGE = (0.72, 0.82)
_FORM_TITLES = dict(
    zip(FORMS, ("Is there", "Where, which", "How many", "What colour", "What shape"), strict=True)
)


def reliability(trials: Trials) -> Iterator[Line | Chart]:
    by_alpha = trials.pick("paper-questions-hippo", "hippo").split("env_args.alpha")
    by_repeats = trials.pick("paper-questions-voting", "voting").split("agent_args.repeats")
    hippo = by_alpha[ALPHA]
    naive, continual = (trials.pick("paper-questions", agent) for agent in ("naive", "continual"))
    rivals = {"continual": continual} | {f"voting of {count}": own for count, own in by_repeats.items()}

    yield measured(
        f"Right answers, hippo at α = {ALPHA:g}", "90.75%", hippo.mean("success"), PERCENT, least=0.91
    )
    found, (least, most) = naive.mean("success"), NAIVE_RANGE
    target = f"{least:.0%} to {most:.0%}"
    yield Line(
        "Right answers, naive", "76.67%", PERCENT.text(found), found.n, target, least <= found.mean <= most
    )
    for name, own in rivals.items():
        yield measured(f"Right answers, {name}", "76.67%" * (own is continual), own.mean("success"), PERCENT)
    yield clearly_above("Right answers, hippo − naive", hippo.minus(naive, "success"), POINTS)
    for name, own in {"hippo": hippo, "naive": naive, **rivals}.items():
        yield measured(f"Cost, {name}", "", own.mean("cost"), COST)
    yield clearly_above("Cost, naive − hippo", naive.minus(hippo, "cost"), COST)
    yield measured("Confidence, hippo", "", hippo.mean("confidence"), PERCENT)
    for form, title in _FORM_TITLES.items():
        asked = [Trials([trial for trial in own if _form(trial) == form]) for own in (hippo, naive)]
        ours = "hippo {}; naive {}".format(*(PERCENT.text(own.mean("success")) for own in asked))
        yield Line(f"“{title}”", "", ours, len(asked[0]))

    curve = [_point(own, f"{value:g}") for value, own in by_alpha.items()]
    for value, point in zip(by_alpha, curve, strict=True):
        ours = f"right {PERCENT.text(point.y)}; cost {COST.number(point.x)}"
        yield Line(f"hippo at α = {value:g}", "", ours, point.y.n)
    for name, own in rivals.items():
        rival = _point(own)
        lead = height_at(curve, rival.x) - rival.y.mean
        ours = "hippo is never that cheap" if math.isnan(lead) else POINTS.number(lead, "+") + POINTS.name
        yield Line(f"hippo's curve − {name}, at its cost", "", ours, len(own), "above 0", lead > 0)
    yield Chart(
        "Reliability against cost, with hippo's α and voting's repeats beside their points. "
        "Upright lines are 95% intervals.",
        "Mean cost of a question",
        "Right answers (%)",
        {
            "hippo": curve,
            "voting": [_point(own, str(count)) for count, own in by_repeats.items()],
            "continual": [_point(continual)],
            "naive": [_point(naive)],
        },
        y_scale=100,
    )


def height_at(curve: Sequence[Point], cost: float) -> float:
    """Straight between points, as a mixture of two αs would be; level past the last; NaN before the first."""
    costs, heights = zip(*sorted((point.x, point.y.mean) for point in curve), strict=True)
    return float(np.interp(cost, costs, heights, left=math.nan))


def _point(trials: Trials, label: str = "") -> Point:
    return Point(trials.mean("cost").mean, trials.mean("success"), label)


def _form(trial: Trial) -> str:
    return read_question(trial.results.scenario.env_args["query"]).form
