"""Curves with intervals, drawn as SVG."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chromagym.scenarios.scoring.statistics import Estimate

_COLORS = ("#0072b2", "#d55e00", "#009e73", "#555555")
_MARKERS = "osD^"


class Point(NamedTuple):
    x: float
    y: Estimate
    label: str = ""


@dataclass(frozen=True)
class Chart:
    caption: str
    x_label: str
    y_label: str
    curves: dict[str, Sequence[Point]]
    y_scale: float = 1.0
    is_logarithmic: bool = False

    def svg(self) -> bytes:
        from matplotlib.figure import Figure  # Slow to import.

        figure = Figure(figsize=(5.6, 3.8), layout="constrained")
        axes = figure.subplots()
        for (name, points), color, marker in zip(self.curves.items(), _COLORS, _MARKERS, strict=False):
            across = [point.x for point in points]
            means, lows, highs = (
                [getattr(point.y, end) * self.y_scale for point in points] for end in ("mean", "low", "high")
            )
            axes.plot(across, means, color=color, marker=marker, markersize=4, label=name)
            axes.vlines(across, lows, highs, color=color, alpha=0.3)
            for point, mean in zip(points, means, strict=True):
                axes.annotate(
                    point.label, (point.x, mean), (4, -11), textcoords="offset points", color=color, size=8
                )
        axes.set(xlabel=self.x_label, ylabel=self.y_label, yscale="log" if self.is_logarithmic else "linear")
        axes.set_xlim(left=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
        figure.legend(loc="outside upper center", ncols=len(self.curves), frameon=False)
        drawing = io.BytesIO()
        figure.savefig(drawing, format="svg", metadata={"Date": None})
        return drawing.getvalue()
