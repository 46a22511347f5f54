"""What the figures say, in a few sentences."""

from collections.abc import Sequence

from chromagym.phrases import count
from chromagym.scenarios.reporting.arms import Arm, describe, interval_text, last_part, merit, number_text
from chromagym.scenarios.reporting.maps import axis_keys, axis_values
from chromagym.scenarios.reporting.pairs import Difference
from chromagym.scenarios.scoring.metrics import METRICS

HEADLINE_METRICS = ("success", "mean_iou", "cost")
BREAKS_BELOW = 0.5
HOLDS_FROM = 0.9
_MAX_NAMED_VALUES = 4


def of_arm(arm: Arm) -> str:
    """Sentences that follow the arm's name."""
    episodes, errors = (sum(getattr(cell, key) for cell in arm.cells.values()) for key in ("n", "errors"))
    if errors == episodes:
        return f"ended in an error in every episode ({episodes:,})."
    found = [each for each in arm.estimates("success").values() if each.n]
    wins, tries = round(sum(each.mean * each.n for each in found)), sum(each.n for each in found)
    # Where success is undefined, only errors give it a value.
    sentences = [f"played {count(episodes, 'episode')}."]
    if tries > errors:
        sentences = [f"succeeded in {wins:,} of {count(tries, 'episode')}.", *_where_it_breaks(arm)]
    if errors:
        sentences.append(f"An error, which counts as a failure, ended {count(errors, 'episode')}.")
    return " ".join([*sentences, *(each for metric in HEADLINE_METRICS[1:] for each in _spread(arm, metric))])


def _where_it_breaks(arm: Arm) -> list[str]:
    rates = {condition: each.mean for condition, each in arm.estimates("success").items() if each.n}
    if len(rates) < 2:
        return []
    broken = {condition for condition, rate in rates.items() if rate < BREAKS_BELOW}
    holding = sum(rate >= HOLDS_FROM for rate in rates.values())
    sentences = [
        f"Success is at least {HOLDS_FROM:.0%} in {holding or 'none'} of {len(rates):,} cells, "
        f"and under {BREAKS_BELOW:.0%} in {len(broken) or 'none'}."
    ]
    played = {place for condition in rates for place in condition}
    spared = {place for condition in rates.keys() - broken for place in condition}
    scenario, phrases = arm.results.scenario, []
    for key in filter(None, axis_keys(scenario)):
        values = [value for value in axis_values(scenario, key) if (key, value) in played - spared]
        name = "" if last_part(key) in ("lux", "kelvin", "spectrum") else f"{last_part(key)} = "
        more = f" and {len(values) - _MAX_NAMED_VALUES} more" if len(values) > _MAX_NAMED_VALUES else ""
        phrases += [f"at {name}{' or '.join(values[:_MAX_NAMED_VALUES])}{more}"] if values else []
    if phrases and spared:
        sentences.append(f"It is under {BREAKS_BELOW:.0%} in every cell {', and '.join(phrases)}.")
    return sentences


def _spread(arm: Arm, metric: str) -> list[str]:
    ranked = sorted(
        (
            (each.mean, arm.cells[condition].cell)
            for condition, each in arm.estimates(metric).items()
            if each.n
        ),
        key=lambda item: merit(metric, item[0]),
    )
    if not ranked:
        return []
    worst, best = (number_text(metric, ranked[end][0]) for end in (0, -1))
    if worst == best:
        return [f"{METRICS[metric].title} is {worst}."]
    return [
        f"{METRICS[metric].title} runs from {worst} ({describe(ranked[0][1])}) "
        f"to {best} ({describe(ranked[-1][1])})."
    ]


def of_differences(differences: Sequence[Difference]) -> str:
    """Sentences that follow the names of the two arms."""
    headlines = [each for each in differences if each.metric in HEADLINE_METRICS] or differences[:1]
    return " ".join(map(_of_difference, headlines)) or "No metric is defined for both."


def _of_difference(difference: Difference) -> str:
    metric, change = difference.metric, difference.change
    verdict = "shows no clear difference" if difference.verdict == "unclear" else f"is {difference.verdict}"
    amount = f"{number_text(metric, change.mean, '+')} {difference_unit(metric)}".strip()
    interval = interval_text(metric, change, "+")
    return f"{METRICS[metric].title} {verdict}: {amount} ({interval}, over {count(change.n, 'seed')})."


def difference_unit(metric: str) -> str:
    return "points" if METRICS[metric].is_binary else METRICS[metric].unit
