"""The search's beliefs: Bayes' rule within a sector, and one point for each distinct belief."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from chromagym.arrays import Floats
from chromagym.jit import inlined, pixel_kernel
from chromagym.pomdp.sectors import Sectors
from chromagym.pomdp.tree import NONE, SAME_BELIEF, Problem, Record, Tree

# A stage that is always given 64-bit indices is compiled only once.
wide = cast(Callable[[Any], int], np.int64)


@inlined
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inlined
def edges_of(p: Problem, s: Sectors, sector: int, action: int) -> tuple[int, int]:
    pair = sector * len(p.rewards) + action
    return s.edge_starts[pair], s.edge_starts[pair + 1]


@inlined
def predict(p: Problem, s: Sectors, t: Tree, point: Record, action: int) -> None:
    """Put the next state's distribution in `t.spread`."""
    states = s.states[s.state_starts[point["sector"]] : s.state_starts[point["sector"] + 1]]
    belief, starts = t.rows[point["row"] :], p.move_starts[action * len(t.spread) :]
    for place in range(len(states)):
        if belief[place] > 0:
            begin, end = starts[states[place]], starts[states[place] + 1]
            for move in range(begin, end):
                t.spread[p.move_targets[move]] += belief[place] * p.move_chances[move]
            t.used[0]["work"] += 8 * wide(end - begin)


@inlined
def clear(s: Sectors, t: Tree, first_edge: int, end_edge: int) -> None:
    for state in s.entry_states[s.entry_starts[first_edge] : s.entry_starts[end_edge]]:
        t.spread[state] = 0.0


@inlined
def condition(s: Sectors, t: Tree, edge: int, belief: Floats) -> float:
    """Bayes' rule on `t.spread`; returns the edge's chance. If that is 0, the belief ignores the past."""
    begin, end = s.entry_starts[edge], s.entry_starts[edge + 1]
    places, states, chances = s.entry_places[begin:end], s.entry_states[begin:end], s.entry_chances[begin:end]
    for place in range(len(belief)):
        belief[place] = 0.0
    chance = 0.0
    for entry in range(len(places)):
        belief[places[entry]] = weight = t.spread[states[entry]] * chances[entry]
        chance += weight
    if chance < 1e-200:
        for entry in range(len(places)):
            belief[places[entry]] = chances[entry]
        return 0.0
    for place in range(len(belief)):
        belief[place] *= 1 / chance
    return chance


@inlined
def find(p: Problem, t: Tree, sector: int, column: int, belief: Floats) -> tuple[int, int]:
    """The point at this belief or NONE, and its bucket."""
    bucket = wide(dot(belief, p.salt[column:]) * 2.0**32) & (len(t.buckets) - 1)
    index = wide(t.buckets[bucket])
    while index != NONE:
        if t.points[index]["sector"] == sector:
            other, distance = t.rows[t.points[index]["row"] :], 0.0
            for place in range(len(belief)):
                distance += abs(belief[place] - other[place])
            if distance <= SAME_BELIEF:
                break
        index = t.points[index]["collision"]
    return index, bucket


@pixel_kernel
def visit(p: Problem, t: Tree, index: int, sector: int, column: int, belief: Floats) -> None:
    """Give a node its point, or merge it with the node that has this belief already."""
    used, (known, bucket) = t.used[0], find(p, t, sector, column, belief)
    if known != NONE:
        t.nodes[index]["same"] = t.points[known]["node"]
        return
    point, row, pivot = t.points[used["points"]], t.rows[used["rows"] :], 0
    for place in range(len(belief)):
        row[place] = belief[place]
        if belief[place] > belief[pivot]:
            pivot = place
    point["row"], point["sector"], point["node"] = used["rows"], sector, index
    point["peak"], point["pivot"], point["stamp"], point["vector"] = belief[pivot], pivot, NONE, NONE
    point["collision"] = t.buckets[bucket]
    for action in range(len(p.rewards)):
        choice = t.choices[used["points"], action]
        choice["reward"] = dot(belief, p.rewards[action][column:])
        choice["upper"] = dot(belief, p.ceilings[action][column:])
        choice["lower"], choice["children"] = -np.inf, NONE
    t.buckets[bucket] = t.nodes[index]["point"] = used["points"]
    used["points"] += 1
    used["rows"] += len(belief)
    used["work"] += 2 * len(p.rewards) * len(belief)
