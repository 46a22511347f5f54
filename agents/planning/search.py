"""The best path of equation 10, by dynamic programming over (pose cell, known colours)."""

import functools
import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from chromagym.agents.planning.grid import COLOR_SETS, Grid, wrapped
from chromagym.agents.planning.motion_error import MotionErrorModel
from chromagym.arrays import Floats, Ints
from chromagym.world import robot
from chromagym.world.scene import Pose

RISK_S = 30.0
"""The price of each unit of −ln(chance of success)."""
ERROR_S = (100.0, 100.0, 100.0)
"""The price of each metre, metre and radian of expected error."""
LEAST_CHANCE = 1e-9  # So that a colour with any open cell gets a plan, however bad the odds.


class Path(NamedTuple):
    stops: tuple[tuple[int, int], ...]
    """A colour's index in `PLANNED`, and the cell at which to learn it."""
    cost_s: float


def travel_s(starts: Floats, ends: Floats) -> Floats:
    """From each start pose to each end pose: turn, walk straight, and turn again."""
    east, north, turn = ends.T[:, None] - starts.T[:, :, None]
    range_m, way_rad = np.hypot(east, north), np.arctan2(north, east)
    turns_rad = np.abs(wrapped(way_rad - starts[:, 2:])) + np.abs(wrapped(ends[:, 2] - way_rad))
    turns_rad = np.where(range_m > 0, turns_rad, np.abs(wrapped(turn)))
    return np.asarray(range_m / robot.TOP_SPEEDS[0] + turns_rad / robot.TOP_SPEEDS[2])


def best_path(
    grid: Grid, errors: MotionErrorModel, start: Pose, known: int, chances: Mapping[int, Floats]
) -> Path:
    """The cheapest way to learn one colour a pose, given each one's chances by known set and cell.

    What a path's remainder costs depends only on its latest stop and the colours known by then, so only the
    cheapest path to each such pair is kept. Some order of the colours must have no chance of 0.
    """
    open_cells = {color: np.flatnonzero(own.any(axis=0)) for color, own in chances.items()}
    # Stop 0 is the start.
    colors = np.concatenate([[-1], *(np.full(len(own), color) for color, own in open_cells.items())])
    cells = np.concatenate([grid.cell_at(np.array([start])), *open_cells.values()])
    poses = np.vstack([start, grid.poses[cells[1:]]])
    walks_s, moves = travel_s(poses, poses), grid.move_between(cells, cells)
    costs_s = np.full((COLOR_SETS, len(cells)), np.inf)
    costs_s[known, 0] = 0
    previous = np.zeros(costs_s.shape, int)
    for now, color in itertools.product(range(COLOR_SETS), chances):  # A set comes after its subsets.
        if now >> color & 1 or not len(starts := np.flatnonzero(costs_s[now] < np.inf)):
            continue
        ends = np.flatnonzero((colors == color) & (chances[color][now, cells] > 0))
        error_s, kinds, slips = _tabulate(grid, errors, now)
        targets = poses[ends]
        landing = np.minimum(
            *(chances[color][now, grid.cell_at(targets + side * slips[:, None])] for side in (1, -1))
        )
        risk_s = -RISK_S * np.log(np.maximum(landing, LEAST_CHANCE))
        move = moves[starts][:, ends]
        totals_s = walks_s[starts][:, ends] + error_s[move] + risk_s[kinds[move], np.arange(len(ends))]
        totals_s += costs_s[now, starts, None]
        costs_s[now | 1 << color, ends] = totals_s.min(axis=0)
        previous[now | 1 << color, ends] = starts[totals_s.argmin(axis=0)]
    now = known | sum(1 << color for color in chances)
    stop = int(costs_s[now].argmin())
    cost_s, stops = float(costs_s[now, stop]), []
    while stop:
        color = int(colors[stop])
        stops.append((color, int(cells[stop])))
        stop, now = int(previous[now, stop]), now & ~(1 << color)
    return Path(tuple(reversed(stops)), cost_s)


@functools.lru_cache(COLOR_SETS)
def _tabulate(grid: Grid, errors: MotionErrorModel, known: int) -> tuple[Floats, Ints, Floats]:
    """For each move, its error's price and its row among the distinct errors in whole cells; then those."""
    predicted = errors.predict(grid.moves, known)
    slips = np.rint(predicted / grid.pitch).astype(int)
    codes = np.ravel_multi_index(tuple(slips.T), tuple(slips.max(axis=0) + 1))
    _, firsts, kinds = np.unique(codes, return_index=True, return_inverse=True)
    return predicted @ ERROR_S, kinds, slips[firsts] * grid.pitch
