"""One line of a results table: the paper's figure, ours, and whether the target is met."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from chromagym.scenarios.scoring.statistics import Estimate


@dataclass(frozen=True)
class Line:
    title: str
    paper: str
    ours: str
    n: int
    target: str = ""
    is_met: bool | None = None
    """None where there is no target."""


class Unit(NamedTuple):
    scale: float
    digits: int
    name: str

    def number(self, value: float, sign: str = "") -> str:
        return f"{value * self.scale:{sign}z.{self.digits}f}".replace("-", "−")

    def text(self, found: Estimate, sign: str = "") -> str:
        """The mean and its 95% interval."""
        if not found.n:
            return "none"
        interval = f" ({self.number(found.low)} to {self.number(found.high)})" if found.n > 1 else ""
        return f"{self.number(found.mean, sign)}{self.name}{interval}"


SECONDS, CM, MM = Unit(1, 1, " s"), Unit(100, 1, " cm"), Unit(1000, 0, " mm")
PERCENT, POINTS, PLAIN = Unit(100, 1, "%"), Unit(100, 1, " points"), Unit(1, 2, "")
MS, COST = Unit(1000, 1, " ms"), Unit(1, 1, "")
DEGREES = Unit(180 / math.pi, 2, "°")


def measured(
    title: str,
    paper: str,
    found: Estimate,
    unit: Unit,
    *,
    least: float | None = None,
    most: float | None = None,
    sign: str = "",
) -> Line:
    """A mean, with at most one bound on it. With nothing measured, a bound is missed."""
    ours = unit.text(found, sign)
    if (bound := most if least is None else least) is None:
        return Line(title, paper, ours, found.n)
    amount = f"{round(bound * unit.scale, 6):g}{unit.name}".replace("-", "−")
    if least is None:
        return Line(title, paper, ours, found.n, f"at most {amount}", found.mean <= bound)
    return Line(title, paper, ours, found.n, f"at least {amount}", found.mean >= bound)


def counted(title: str, paper: str, found: Estimate, least: float = 0.0, most: float = 1.0) -> Line:
    """How many trials had a yes, with bounds on their share."""
    ours = f"{round(found.mean * found.n)} of {found.n} ({found.low:.0%} to {found.high:.0%})"
    target = "all" if least == 1 else f"at least {least:.0%}" if least else f"at most {most:.0%}"
    if (least, most) == (0, 1):
        return Line(title, paper, ours, found.n)
    return Line(title, paper, ours, found.n, target, least <= found.mean <= most)


def clearly_above(title: str, difference: Estimate, unit: Unit) -> Line:
    ours = unit.text(difference, "+")
    return Line(title, "", ours, difference.n, "an interval above 0", difference.low > 0)
