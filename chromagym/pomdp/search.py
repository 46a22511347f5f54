"""Heuristic search value iteration (Smith and Simmons 2005), compiled.

A trial descends from the start belief to where the bounds are furthest apart, then backs up along its path.
Old bounds stay true, so only the most hopeful action and the policy's own are brought up to date.
"""

import numpy as np

from chromagym.arrays import Ints
from chromagym.jit import pixel_kernel, stage
from chromagym.pomdp.beliefs import clear, condition, dot, edges_of, find, predict, visit, wide
from chromagym.pomdp.bounds import TINY, add_point, add_vector, evaluate, unlist
from chromagym.pomdp.sectors import Sectors
from chromagym.pomdp.tree import NONE, Problem, Tree


@stage
def _refresh(p: Problem, s: Sectors, t: Tree, index: int, action: int) -> None:
    """Bring an action's children at a point up to date, and its bounds with them."""
    point, choice, used = t.points[index], t.choices[index, action], t.used[0]
    first, end = edges_of(p, s, point["sector"], action)
    is_new, is_spread, upper, lower = choice["children"] == NONE, False, 0.0, 0.0
    if is_new:
        choice["children"] = used["nodes"]
        used["nodes"] += end - first
    for edge in range(first, end):
        number, sector = choice["children"] + edge - first, s.edge_targets[edge]
        child, column = t.nodes[number], s.state_starts[sector]
        belief = t.belief[: s.state_starts[sector + 1] - column]
        if is_new:
            child["same"], child["point"], child["points_seen"], child["vectors_seen"] = number, NONE, 0, 0
            child["lower"] = child["upper"] = -np.inf
        node, newest = t.nodes[child["same"]], t.newest_point[sector]
        if node["point"] != NONE:
            evaluate(p, t, node, sector, column, t.rows[t.points[node["point"]]["row"] :][: len(belief)])
        elif t.newest_vector[sector] >= node["vectors_seen"] or (
            newest != NONE and t.points[newest]["stamp"] >= node["points_seen"]
        ):
            if not is_spread:
                predict(p, s, t, point, action)
                is_spread = True
            child["chance"] = condition(s, t, edge, belief)
            if is_new:
                for then in range(len(p.rewards)):
                    child["upper"] = max(child["upper"], dot(belief, p.ceilings[then][column:]))
                used["work"] += len(p.rewards) * len(belief)
            known = find(p, t, sector, column, belief)[0]
            if known != NONE:
                child["same"] = t.points[known]["node"]
                node = t.nodes[child["same"]]
            evaluate(p, t, node, sector, column, belief)
        upper += child["chance"] * node["upper"]
        lower += child["chance"] * node["lower"]
    if is_spread:
        clear(s, t, first, end)
    choice["upper"] = min(choice["upper"], choice["reward"] + p.discount * upper)
    choice["lower"] = choice["reward"] + p.discount * lower


@stage
def _most_hopeful(p: Problem, s: Sectors, t: Tree, index: int) -> int:
    """The action with the highest upper bound at a point, freshly evaluated."""
    choices, fresh = t.choices[index], NONE
    while True:
        best = max(fresh, 0)
        for action in range(len(choices)):
            if choices[action]["upper"] > choices[best]["upper"]:
                best = action
        if best == fresh:
            return best
        _refresh(p, s, t, index, best)
        if fresh == NONE or choices[best]["upper"] > choices[fresh]["upper"]:
            fresh = best


@pixel_kernel
def descend(p: Problem, s: Sectors, t: Tree, allowed_gap: float, most_depth: int, most_work: int) -> int:
    """Follow the most hopeful action and the observation with most excess gap. Returns the path's length."""
    index = 0
    for depth in range(most_depth):
        t.path[depth], point, action = index, t.points[index], _most_hopeful(p, s, t, wide(index))
        allowed_gap /= max(p.discount, TINY)
        first, end = edges_of(p, s, point["sector"], action)
        children = t.nodes[t.choices[index, action]["children"] :]
        chosen, most = NONE, 0.0
        for offset in range(end - first):
            node = t.nodes[children[offset]["same"]]
            excess = children[offset]["chance"] * (node["upper"] - node["lower"] - allowed_gap)
            if excess > most:
                chosen, most = offset, excess
        if chosen == NONE or t.used[0]["work"] > most_work:
            return depth + 1
        child, sector = children[chosen], s.edge_targets[first + chosen]
        if t.nodes[child["same"]]["point"] == NONE:
            belief = t.belief[: s.state_starts[sector + 1] - s.state_starts[sector]]
            predict(p, s, t, point, action)
            condition(s, t, first + chosen, belief)
            clear(s, t, first, end)
            visit(p, t, wide(child["same"]), sector, s.state_starts[sector], belief)
        index = t.nodes[child["same"]]["point"]
    return most_depth


@pixel_kernel
def back_up(p: Problem, s: Sectors, t: Tree, path: Ints, most_work: int) -> None:
    """Tighten both bounds along the path from its end. Past `most_work`, only at the start."""
    for index in path[::-1]:
        if index != 0 and t.used[0]["work"] > most_work:
            continue
        point, choices = t.points[index], t.choices[index]
        node, sector = t.nodes[point["node"]], wide(point["sector"])
        column = s.state_starts[sector]
        belief = t.rows[point["row"] :][: s.state_starts[sector + 1] - column]
        best = hopeful = _most_hopeful(p, s, t, index)
        evaluate(p, t, node, sector, column, belief)
        usual = wide(t.vectors[node["vector"]]["action"])
        if usual != hopeful:
            _refresh(p, s, t, index, usual)
            best = usual if choices[usual]["lower"] > choices[hopeful]["lower"] else hopeful
        if choices[best]["lower"] > node["lower"] + TINY:
            first, end = edges_of(p, s, point["sector"], best)
            for offset in range(end - first):
                child = t.nodes[choices[best]["children"] + offset]
                t.links[t.used[0]["links"] + offset] = t.nodes[child["same"]]["vector"]
            add_vector(p, s, t, index, best, 0.0)
        if point["vector"] != NONE and point["vector"] != node["vector"]:
            unlist(t.vectors, t.newest_vector, point["vector"])
            point["vector"] = NONE
        if choices[hopeful]["upper"] < node["upper"] - TINY:
            node["upper"] = choices[hopeful]["upper"]
            add_point(t, index, dot(belief, p.corners[column:]) - node["upper"])
            node["points_seen"] = t.used[0]["stamps"]
