"""The soccer experiments of the paper's section 4.1.1: what each one measures, and its targets."""

import math
from collections.abc import Iterator

from chromagym.scenarios.paper.lines import (
    CM,
    DEGREES,
    MM,
    PERCENT,
    PLAIN,
    POINTS,
    SECONDS,
    Line,
    clearly_above,
    counted,
    measured,
)
from chromagym.scenarios.paper.trials import PLAY_S, Trial, Trials
from chromagym.scenarios.scoring.statistics import estimate

_GOAL_ERRORS = (
    ("goal_x_error_m", "x", CM, 0.096),
    ("goal_y_error_m", "y", CM, 0.111),
    ("goal_heading_error_rad", "heading", DEGREES, math.radians(9)),
)
_OBJECTS = ("Ball at 0.5 m", "Ball at 1 m", "Beacon at 1 m", "Goal at 1.5 m")
"""In the order of the starts in paper-ranges."""
_FAR_WORSE = 3.0
_MOSTLY = 0.5


def learning(trials: Trials) -> Iterator[Line]:
    runs = trials.pick("paper-learning")
    yield counted("Every colour learned rightly", "100%", runs.mean("colors_right"), least=1)
    yield measured("Robot time", "about 6 min", runs.mean("time_s"), SECONDS, most=180)


def segmentation(trials: Trials) -> Iterator[Line]:
    paper, oracle = trials.pick("paper-poses"), trials.pick("paper-poses", "oracle")
    accuracy = "pixel_accuracy"
    yield measured("Pixels right, paper", "94.9 ± 3.9%", paper.mean(accuracy), PERCENT, least=0.95)
    yield measured("Pixels right, oracle", "96.7 ± 4.3%", oracle.mean(accuracy), PERCENT)
    gap = paper.minus(oracle, accuracy)
    yield measured("Pixels right, paper − oracle", "−1.8 points", gap, POINTS, least=-0.02, sign="+")
    yield measured("Mean IoU, paper", "", paper.mean("mean_iou"), PLAIN)
    yield measured("Mean IoU, oracle", "", oracle.mean("mean_iou"), PLAIN)
    gap = paper.minus(oracle, "mean_iou")
    yield measured("Mean IoU, paper − oracle", "", gap, PLAIN, least=-0.1, sign="+")


def localization(trials: Trials) -> Iterator[Line]:
    paper, oracle, odometry = (trials.pick("paper-poses", agent) for agent in ("paper", "oracle", "odometry"))
    published = [
        ("9.6 ± 3.7 cm", "6.9 ± 4.1 cm"),
        ("11.1 ± 4.8 cm", "9.2 ± 5.3 cm"),
        ("9 ± 7.7°", "7.1 ± 5.9°"),
    ]
    for (metric, name, unit, most), (learned, labelled) in zip(_GOAL_ERRORS, published, strict=True):
        yield measured(f"Error in {name}, paper", learned, paper.mean(metric), unit, most=most)
        yield measured(f"Error in {name}, oracle", labelled, oracle.mean(metric), unit)
        blind = odometry.mean(metric)
        is_far_worse = blind.mean >= _FAR_WORSE * paper.mean(metric).mean
        target = f"at least {_FAR_WORSE:g} × paper's"
        yield Line(f"Error in {name}, odometry", "", unit.text(blind), blind.n, target, is_far_worse)
    yield counted("All ten poses within 20 cm and 15° on average, paper", "", paper.mean("success"))


def ranges(trials: Trials) -> Iterator[Line]:
    paper, static = trials.pick("paper-ranges"), trials.pick("paper-ranges", "static")
    rate, off, share = "faced_detection_rate", "faced_range_error_m", "faced_relative_range_error"
    angle = "faced_bearing_error_rad"
    yield measured("Range error, paper", "26 ± 19 mm", paper.mean(off), MM)
    yield measured("Range error, static", "191 ± 106 mm", static.mean(off), MM)
    yield measured("Relative range error, paper", "", paper.mean(share), PERCENT, most=0.04)
    yield measured("Relative range error, static", "", static.mean(share), PERCENT)
    yield measured("Bearing error, paper", "2.1 ± 0.8°", paper.mean(angle), DEGREES, most=math.radians(2.1))
    yield measured("Bearing error, static", "12.4 ± 2.9°", static.mean(angle), DEGREES)
    yield measured("Detection rate, paper", "", paper.mean(rate), PERCENT)
    yield measured("Detection rate, static", "", static.mean(rate), PERCENT)
    yield clearly_above("Range error, static − paper", static.minus(paper, off), MM)
    yield clearly_above("Bearing error, static − paper", static.minus(paper, angle), DEGREES)
    yield clearly_above("Detection rate, paper − static", paper.minus(static, rate), POINTS)


def ranges_by_object(trials: Trials) -> Iterator[Line]:
    for index, name in enumerate(_OBJECTS):
        for agent in ("paper", "static"):
            own = Trials([trial for trial in trials.pick("paper-ranges", agent) if _object(trial) == index])
            share, angle = own.mean("faced_relative_range_error"), own.mean("faced_bearing_error_rad")
            rate = PERCENT.text(own.mean("faced_detection_rate"))
            ours = f"range {PERCENT.text(share)}; bearing {DEGREES.text(angle)}; detected {rate}"
            is_met = share.mean <= 0.04 and angle.mean <= math.radians(2.1)
            verdict = ("4% and 2.1°", is_met) if agent == "paper" else ("", None)
            yield Line(f"{name}, {agent}", "", ours, len(own), *verdict)


def _object(trial: Trial) -> int:
    return trial.results.scenario.sweep["env_args.start"].index(trial.episode.cell["env_args.start"])


def through_drift(trials: Trials) -> Iterator[Line]:
    slow, constant = trials.pick("paper-poses-slow"), trials.pick("paper-poses-constant")
    yield measured(
        "Pixels right, slow change", "95.1 ± 4.3%", slow.mean("pixel_accuracy"), PERCENT, least=0.95
    )
    for metric, name, unit, least in (
        ("pixel_accuracy", "Pixels right", POINTS, -0.02),
        ("mean_iou", "Mean IoU", PLAIN, -0.1),
    ):
        yield measured(
            f"{name}, slow − constant", "", slow.minus(constant, metric), unit, least=least, sign="+"
        )
    margins = (("about 10 cm", 0.01), ("about 12 cm", 0.01), ("about 10°", math.radians(1)))
    for (metric, name, unit, _), (published, most) in zip(_GOAL_ERRORS, margins, strict=True):
        yield measured(f"Error in {name}, slow change", published, slow.mean(metric), unit)
        gap = slow.minus(constant, metric)
        yield measured(f"Error in {name}, slow − constant", "", gap, unit, most=most, sign="+")


def find_and_walk(trials: Trials) -> Iterator[Line]:
    for title, light, agent, time, wins, bounds, most_s in (
        ("Constant, static", "constant", "static", "6.18 ± 0.24 s", 15, (1, 1), 8),
        ("Slow, major", "slow", "major", "31.73 ± 13.88 s", 6, (0, _MOSTLY), None),
        ("Slow, paper", "slow", "paper", "6.24 ± 0.31 s", 15, (1, 1), 8),
        ("Sudden, minor", "sudden", "minor", "45.11 ± 11.13 s", 2, (0, _MOSTLY), None),
        ("Sudden, paper", "sudden", "paper", "9.72 ± 0.51 s", 15, (1, 1), None),
        ("Sudden then slow, paper", "both", "paper", "10.32 ± 0.83 s", 15, (1, 1), None),
        ("Constant, paper", "constant", "paper", "", None, (1, 1), 8),
    ):
        own = trials.pick(f"paper-ball-{light}", agent)
        yield counted(f"{title}: reached", f"{wins} of 15" if wins else "", own.mean("success"), *bounds)
        yield measured(f"{title}: time", time, own.mean(PLAY_S), SECONDS, most=most_s)
    relearned = [math.isfinite(each.first_s("light-new")) for each in trials.pick("paper-ball-slow", "major")]
    yield counted("Slow, major: took the drift for a new light", "", estimate(relearned, is_binary=True))
    # A failure under constant light would make the change look cheap.
    reached = trials.pick("paper-ball-constant").where(lambda trial: trial.value("success"))
    cost = trials.pick("paper-ball-sudden").minus(reached, PLAY_S)
    yield measured("Cost of a sudden change, paper", "+3.5 s", cost, SECONDS, most=3.5, sign="+")


def new_light(trials: Trials) -> Iterator[Line]:
    runs = trials.pick("paper-new-light")
    noticed_s = [trial.first_s("light-new") for trial in runs]
    taken_s = [trial.first_s("calibrated", at_s) - at_s for trial, at_s in zip(runs, noticed_s, strict=True)]
    noticed = estimate((trial.value("changes_reported") > 0 for trial in runs), is_binary=True)
    yield counted("Change noticed", "", noticed)
    yield counted("Reported as a new light", "", estimate(map(math.isfinite, noticed_s), is_binary=True))
    yield counted("Learning finished", "", estimate(map(math.isfinite, taken_s), is_binary=True))
    yield counted("Learned anew, every colour right", "learned unaided", runs.mean("colors_right"), least=0.9)
    yield measured("Time to learn, where it finished", "", estimate(taken_s, is_binary=False), SECONDS)
    yield measured("Time until segmentation recovered", "", runs.mean("recovery_s"), SECONDS)


def long_walk(trials: Trials) -> Iterator[Line]:
    runs = trials.pick("paper-long-walk")
    alarms, times_s = ([trial.value(metric) for trial in runs] for metric in ("false_alarms", "time_s"))
    ours = ", ".join(f"{count:.0f} in {time_s:.0f} s" for count, time_s in zip(alarms, times_s, strict=True))
    is_met = all(count <= 1 for count in alarms) and all(time_s >= 600 for time_s in times_s)
    yield Line("False switches", "", ours, len(runs), "at most 1 in each 600 s", is_met)
