"""How likely a colour is to be learned at a pose: the geometric check, and the statistics of equation 9."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chromagym.agents import motion
from chromagym.agents.planning.grid import COLOR_SETS, GRID, PLANNED, flags, wrapped
from chromagym.agents.senses import Place
from chromagym.agents.viewpoints import Lesson, Sight, obstructions, sights, teaches
from chromagym.arrays import Floats, Ints
from chromagym.world import robot
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.field import Target

# As multiples of a sight's best distance. From farther it fills too little of the picture.
_NEAREST, FARTHEST, _RANGE_SD = 0.7, 1.6, 0.5
_HINDERED = 0.3  # What each obstacle, or a picture too narrow for the object, leaves of the chance.
_MISSED_SIGHT, _MISSED_PLACE = 0.9, 0.7
_PAN_LIMIT_RAD = float(robot.JOINT_LIMITS[1, 1])
_SMOOTHING_SD = (0.4, 0.4, 0.6)  # Metres, metres and radians.
_COLOR_SD = 1.5  # Between sets of known colours, where each colour in only one of them is a step.
_PRIOR_ATTEMPTS = 2.0


class Prospects(NamedTuple):
    """The geometric check for one colour."""

    chances: Floats
    """For each cell, from 0 where the colour cannot be learned to 1 where nothing speaks against it."""
    sights: list[Sight]
    best: Ints
    """For each cell, which of the sights to look at."""

    def lesson(self, color: str, cell: int) -> Lesson:
        return Lesson(color, self.sights[self.best[cell]], GRID.pose(cell))


def check_geometry(
    briefing: SoccerBriefing,
    color: str,
    ball: Place | None,
    missed: Sequence[Lesson] = (),
    farthest: float = FARTHEST,
) -> Prospects | None:
    """None if no cell has a view of the colour."""
    shown = [sight for sight in sights(briefing, ball) if teaches(sight, color)]
    chances = np.array([_chances(briefing, sight, ball, missed, farthest) for sight in shown])
    return Prospects(chances.max(axis=0), shown, chances.argmax(axis=0)) if chances.any() else None


def _chances(
    briefing: SoccerBriefing, sight: Sight, ball: Place | None, missed: Sequence[Lesson], farthest: float
) -> Floats:
    x, y, theta = GRID.poses.T
    range_m = np.hypot(sight.pose.x - x, sight.pose.y - y)
    toward_rad = np.arctan2(sight.pose.y - y, sight.pose.x - x)
    half_view_rad, farness = briefing.camera.horizontal_fov_rad / 2, range_m / sight.distance_m
    # The head swings to both sides of the object, and needs the room for it.
    in_reach = np.abs(wrapped(toward_rad - theta)) < max(_PAN_LIMIT_RAD - half_view_rad, GRID.pitch[2])
    in_front = np.abs(wrapped(toward_rad + math.pi - sight.pose.theta)) <= sight.within_rad
    is_open = in_reach & in_front & (farness > _NEAREST) & (farness < farthest)
    chances = is_open * np.exp(-0.5 * (np.log(np.maximum(farness, _NEAREST)) / _RANGE_SD) ** 2)
    chances[np.arctan2(sight.radius_m, range_m) > half_view_rad] *= _HINDERED
    avoid, headings = motion.obstacles(briefing, ball), GRID.shape[2]
    misses = [miss.viewpoint[:2] for miss in missed if miss.sight.pose == sight.pose]
    for first in (np.unique(np.flatnonzero(is_open) // headings) * headings).tolist():
        viewpoint = GRID.pose(first)
        chances[first : first + headings] *= (
            _HINDERED ** obstructions(sight, viewpoint, avoid)
            * _MISSED_SIGHT ** len(misses)
            * _MISSED_PLACE ** sum(math.dist(viewpoint[:2], miss) < 0.3 for miss in misses)
        )
    return np.asarray(chances)


def places_of(targets: Sequence[Target], ball: Place | None) -> Floats:
    """The targets' places and then the ball's, which is NaN if unknown."""
    return np.array([*(target.pose[:2] for target in targets), ball or (math.nan, math.nan)])


@dataclass(frozen=True, eq=False)
class FeasibilityModel:
    """Counts of attempts to learn a colour, which hold for one placing of the objects."""

    attempts: Ints
    """Rows of the cell, the colour's index in `PLANNED`, the set of colours known, and 1 for a success."""
    places: Floats
    """From `places_of`."""

    @cached_property
    def table(self) -> Floats:
        """The chance of success by colour, known set and cell. Far from any attempt it is the mean."""
        cells, colors, known, successes = self.attempts.T
        apart = GRID.poses[cells, None] - GRID.poses
        apart[..., 2] = wrapped(apart[..., 2])
        near = np.exp(-0.5 * ((apart / _SMOOTHING_SD) ** 2).sum(axis=2))
        differences = (flags(np.arange(COLOR_SETS))[:, None] != flags(known)).sum(axis=2)
        alike = np.exp(-0.5 * differences / _COLOR_SD**2)
        mean = (successes.sum() + 1) / (len(successes) + 1)
        return np.array(
            [
                ((alike * successes)[:, own] @ near[own] + _PRIOR_ATTEMPTS * mean)
                / (alike[:, own] @ near[own] + _PRIOR_ATTEMPTS)
                for own in (colors == color for color in range(len(PLANNED)))
            ]
        )

    def chances(self, color: str, places: Floats) -> Floats:
        """By known set and cell; all ones, which leaves it to geometry, where the objects stand otherwise."""
        is_same = np.isclose(places, self.places)
        if is_same[:-1].all() and (color != "orange" or is_same[-1].all()):
            return np.asarray(self.table[PLANNED.index(color)])
        return np.ones((COLOR_SETS, len(GRID.poses)))
