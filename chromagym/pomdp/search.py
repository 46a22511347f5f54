"""Heuristic search value iteration (Smith and Simmons 2005), compiled.

A trial descends from the start belief to where the bounds are furthest apart, then backs up along its path.
Old bounds stay true, so only the most hopeful action and the policy's own are brought up to date.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from chromagym.arrays import Bools, Floats, Ints, Records
from chromagym.jit import inlined, pixel_kernel, stage
from chromagym.pomdp.sectors import Sectors
from chromagym.pomdp.tree import NONE, SAME_BELIEF, Problem, Tree

Record: TypeAlias = Any
_STRIDE = 32  # States compared at once, before asking whether a point is already of no use.
_TINY = 1e-12
# A stage that is always given 64-bit indices is compiled only once.
_wide = cast(Callable[[Any], int], np.int64)


@inlined
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inlined
def _unlist(items: Records, newest: Ints, index: int) -> None:
    item = items[index]
    if item["older"] != NONE:
        items[item["older"]]["newer"] = item["newer"]
    if item["newer"] != NONE:
        items[item["newer"]]["older"] = item["older"]
    else:
        newest[item["sector"]] = item["older"]


@inlined
def _list(items: Records, newest: Ints, index: int) -> None:
    item = items[index]
    item["older"], item["newer"] = newest[item["sector"]], NONE
    if item["older"] != NONE:
        items[item["older"]]["newer"] = index
    newest[item["sector"]] = index


@inlined
def _edges(p: Problem, s: Sectors, sector: int, action: int) -> tuple[int, int]:
    pair = sector * len(p.rewards) + action
    return s.edge_starts[pair], s.edge_starts[pair + 1]


@inlined
def _add_point(t: Tree, index: int, gain: float) -> None:
    point = t.points[index]
    if point["stamp"] != NONE:
        _unlist(t.points, t.newest_point, index)
    _list(t.points, t.newest_point, index)
    point["gain"], point["stamp"] = gain, t.used[0]["stamps"]
    t.used[0]["stamps"] += 1


@inlined
def _tooth(belief: Floats, other: Floats, gain: float, best: float) -> float:
    """The sawtooth bound's gain at `belief` from a point at `other`, or `best` if that is more."""
    for first in range(0, len(belief), _STRIDE):
        here, there, misses = belief[first : first + _STRIDE], other[first:], 0
        for index in range(len(here)):
            misses += gain * here[index] < best * there[index]
        if misses:
            return best
    share = 1.0
    for index in range(len(belief)):
        if belief[index] < share * other[index]:
            share = belief[index] / other[index]
    return max(best, share * gain)


@stage
def _evaluate(p: Problem, t: Tree, node: Record, sector: int, column: int, belief: Floats) -> None:
    """Tighten a node's bounds with the vectors and points that it has not seen."""
    used, looked = t.used[0], 2
    index = t.newest_vector[sector]
    while index >= node["vectors_seen"]:
        value = _dot(belief, t.rows[t.vectors[index]["row"] :])
        if value > node["lower"]:
            node["lower"], node["vector"] = value, index
        index, looked = t.vectors[index]["older"], looked + 1
    index = t.newest_point[sector]
    if node["chance"] > 0 and index != NONE and t.points[index]["stamp"] >= node["points_seen"]:
        plane = _dot(belief, p.corners[column:])
        node["upper"] = min(node["upper"], plane)
        best = known = max(plane - node["upper"], 0.0) + _TINY
        while index != NONE and t.points[index]["stamp"] >= node["points_seen"]:
            point = t.points[index]
            if point["gain"] > best and point["gain"] * belief[point["pivot"]] > best * point["peak"]:
                best = _tooth(belief, t.rows[point["row"] :], point["gain"], best)
            index, looked = point["older"], looked + 1
        if best > known:
            node["upper"] = plane - best
            if node["point"] != NONE and t.points[node["point"]]["stamp"] != NONE:
                _unlist(t.points, t.newest_point, node["point"])
                t.points[node["point"]]["stamp"] = NONE
    node["vectors_seen"], node["points_seen"] = used["vectors"], used["stamps"]
    used["work"] += looked * (len(belief) + 50)


@inlined
def _spread(p: Problem, s: Sectors, t: Tree, point: Record, action: int) -> None:
    """Put the next state's distribution in `t.spread`."""
    states = s.states[s.state_starts[point["sector"]] : s.state_starts[point["sector"] + 1]]
    belief, starts = t.rows[point["row"] :], p.move_starts[action * len(t.spread) :]
    for place in range(len(states)):
        if belief[place] > 0:
            begin, end = starts[states[place]], starts[states[place] + 1]
            for move in range(begin, end):
                t.spread[p.move_targets[move]] += belief[place] * p.move_chances[move]
            t.used[0]["work"] += 8 * _wide(end - begin)


@inlined
def _clear(s: Sectors, t: Tree, first_edge: int, end_edge: int) -> None:
    for state in s.entry_states[s.entry_starts[first_edge] : s.entry_starts[end_edge]]:
        t.spread[state] = 0.0


@inlined
def _condition(s: Sectors, t: Tree, edge: int, belief: Floats) -> float:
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
def _find(p: Problem, t: Tree, sector: int, column: int, belief: Floats) -> tuple[int, int]:
    """The point at this belief or NONE, and its bucket."""
    bucket = _wide(_dot(belief, p.salt[column:]) * 2.0**32) & (len(t.buckets) - 1)
    index = _wide(t.buckets[bucket])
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
    used, (known, bucket) = t.used[0], _find(p, t, sector, column, belief)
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
        choice["reward"] = _dot(belief, p.rewards[action][column:])
        choice["upper"] = _dot(belief, p.ceilings[action][column:])
        choice["lower"], choice["children"] = -np.inf, NONE
    t.buckets[bucket] = t.nodes[index]["point"] = used["points"]
    used["points"] += 1
    used["rows"] += len(belief)
    used["work"] += 2 * len(p.rewards) * len(belief)


@stage
def _refresh(p: Problem, s: Sectors, t: Tree, index: int, action: int) -> None:
    """Bring an action's children at a point up to date, and its bounds with them."""
    point, choice, used = t.points[index], t.choices[index, action], t.used[0]
    first, end = _edges(p, s, point["sector"], action)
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
            _evaluate(p, t, node, sector, column, t.rows[t.points[node["point"]]["row"] :][: len(belief)])
        elif t.newest_vector[sector] >= node["vectors_seen"] or (
            newest != NONE and t.points[newest]["stamp"] >= node["points_seen"]
        ):
            if not is_spread:
                _spread(p, s, t, point, action)
                is_spread = True
            child["chance"] = _condition(s, t, edge, belief)
            if is_new:
                for then in range(len(p.rewards)):
                    child["upper"] = max(child["upper"], _dot(belief, p.ceilings[then][column:]))
                used["work"] += len(p.rewards) * len(belief)
            known = _find(p, t, sector, column, belief)[0]
            if known != NONE:
                child["same"] = t.points[known]["node"]
                node = t.nodes[child["same"]]
            _evaluate(p, t, node, sector, column, belief)
        upper += child["chance"] * node["upper"]
        lower += child["chance"] * node["lower"]
    if is_spread:
        _clear(s, t, first, end)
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


@stage
def _add_vector(p: Problem, s: Sectors, t: Tree, index: int, action: int, least_gain: float) -> None:
    """Value the action followed by the next free links' plans; keep the vector if it gains at the point."""
    point, used = t.points[index], t.used[0]
    sector, vector = point["sector"], t.vectors[used["vectors"]]
    vector["row"], vector["links"] = used["rows"], used["links"]
    vector["sector"], vector["action"], vector["point"] = sector, action, index
    first, end = _edges(p, s, point["sector"], action)
    for edge in range(first, end):
        values = t.rows[t.vectors[t.links[used["links"] + edge - first]]["row"] :]
        for entry in range(np.uint64(s.entry_starts[edge]), np.uint64(s.entry_starts[edge + 1])):
            t.spread[s.entry_states[entry]] += s.entry_chances[entry] * values[s.entry_places[entry]]
    column, starts = s.state_starts[sector], p.move_starts[action * len(t.spread) :]
    states = s.states[column : s.state_starts[sector + 1]]
    values, rewards = t.rows[used["rows"] :], p.rewards[action][column:]
    for place in range(len(states)):
        total = 0.0
        for move in range(starts[states[place]], starts[states[place] + 1]):
            total += p.move_chances[move] * t.spread[p.move_targets[move]]
        values[place] = rewards[place] + p.discount * total
    _clear(s, t, first, end)
    used["work"] += 8 * (s.entry_starts[end] - s.entry_starts[first] + len(states)) + 200
    node, value = t.nodes[point["node"]], _dot(values[: len(states)], t.rows[point["row"] :])
    if value <= node["lower"] + least_gain:
        return
    node["lower"], node["vector"] = value, used["vectors"]
    if point["vector"] != NONE:
        _unlist(t.vectors, t.newest_vector, point["vector"])
    _list(t.vectors, t.newest_vector, used["vectors"])
    point["vector"] = used["vectors"]
    used["vectors"] += 1
    used["rows"] += len(states)
    used["links"] += end - first


@pixel_kernel
def descend(p: Problem, s: Sectors, t: Tree, allowed_gap: float, most_depth: int, most_work: int) -> int:
    """Follow the most hopeful action and the observation with most excess gap. Returns the path's length."""
    index = 0
    for depth in range(most_depth):
        t.path[depth], point, action = index, t.points[index], _most_hopeful(p, s, t, _wide(index))
        allowed_gap /= max(p.discount, _TINY)
        first, end = _edges(p, s, point["sector"], action)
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
            _spread(p, s, t, point, action)
            _condition(s, t, first + chosen, belief)
            _clear(s, t, first, end)
            visit(p, t, _wide(child["same"]), sector, s.state_starts[sector], belief)
        index = t.nodes[child["same"]]["point"]
    return most_depth


@pixel_kernel
def back_up(p: Problem, s: Sectors, t: Tree, path: Ints, most_work: int) -> None:
    """Tighten both bounds along the path from its end. Past `most_work`, only at the start."""
    for index in path[::-1]:
        if index != 0 and t.used[0]["work"] > most_work:
            continue
        point, choices = t.points[index], t.choices[index]
        node, sector = t.nodes[point["node"]], _wide(point["sector"])
        column = s.state_starts[sector]
        belief = t.rows[point["row"] :][: s.state_starts[sector + 1] - column]
        best = hopeful = _most_hopeful(p, s, t, index)
        _evaluate(p, t, node, sector, column, belief)
        usual = _wide(t.vectors[node["vector"]]["action"])
        if usual != hopeful:
            _refresh(p, s, t, index, usual)
            best = usual if choices[usual]["lower"] > choices[hopeful]["lower"] else hopeful
        if choices[best]["lower"] > node["lower"] + _TINY:
            first, end = _edges(p, s, point["sector"], best)
            for offset in range(end - first):
                child = t.nodes[choices[best]["children"] + offset]
                t.links[t.used[0]["links"] + offset] = t.nodes[child["same"]]["vector"]
            _add_vector(p, s, t, index, best, 0.0)
        if point["vector"] != NONE and point["vector"] != node["vector"]:
            _unlist(t.vectors, t.newest_vector, point["vector"])
            point["vector"] = NONE
        if choices[hopeful]["upper"] < node["upper"] - _TINY:
            node["upper"] = choices[hopeful]["upper"]
            _add_point(t, index, _dot(belief, p.corners[column:]) - node["upper"])
            node["points_seen"] = t.used[0]["stamps"]


@pixel_kernel
def lower_corners(p: Problem, s: Sectors, t: Tree) -> None:
    """Lower each corner at which there is a point, then measure all gains from the new plane."""
    points, is_changed = t.points[: t.used[0]["points"]], False
    for point in points:
        column, upper = s.state_starts[point["sector"]] + point["pivot"], t.nodes[point["node"]]["upper"]
        if point["peak"] >= 1 - SAME_BELIEF / 2 and upper < p.corners[column]:
            p.corners[column], is_changed = upper, True
    for point in points[: len(points) * is_changed]:
        corners = p.corners[s.state_starts[point["sector"]] : s.state_starts[point["sector"] + 1]]
        point["gain"] = _dot(corners, t.rows[point["row"] :]) - t.nodes[point["node"]]["upper"]


@inlined
def _heir(t: Tree, vector: int) -> int:
    """The vector that is now best where this one was made."""
    point = t.vectors[vector]["point"]
    return vector if point == NONE else t.nodes[t.points[point]["node"]]["vector"]


@pixel_kernel
def polish(p: Problem, s: Sectors, t: Tree, least_gain: float, room: int) -> None:
    """Link each listed plan to the heirs of those it leads to: value flows round loops with no search."""
    used = t.used[0]
    most = used["vectors"] + room
    for index in range(used["points"] - 1, -1, -1):
        if used["vectors"] == most:
            return
        used["work"] += 10
        if t.points[index]["vector"] == NONE:
            continue
        vector, is_changed = t.vectors[t.points[index]["vector"]], False
        first, end = _edges(p, s, vector["sector"], _wide(vector["action"]))
        for offset in range(end - first):
            old = t.links[vector["links"] + offset]
            then = _heir(t, old)
            t.links[used["links"] + offset], is_changed = then, is_changed or then != old
        if is_changed:
            _add_vector(p, s, t, index, _wide(vector["action"]), least_gain)


@pixel_kernel
def mark_needed(p: Problem, s: Sectors, t: Tree, is_needed: Bools, stack: Ints) -> None:
    """Mark the start's vector and all that its plan leads to. An heir that is nowhere worse stands in."""
    stack[0], height = t.nodes[0]["vector"], 1
    is_needed[stack[0]] = True
    while height:
        height -= 1
        vector = t.vectors[stack[height]]
        first, end = _edges(p, s, vector["sector"], _wide(vector["action"]))
        for edge in range(first, first if vector["point"] == NONE else end):
            then = t.links[vector["links"] + edge - first]
            if is_needed[then]:
                continue
            old, new = t.rows[t.vectors[then]["row"] :], t.rows[t.vectors[_heir(t, then)]["row"] :]
            for place in s.entry_places[s.entry_starts[edge] : s.entry_starts[edge + 1]]:
                if new[place] < old[place]:
                    break
            else:
                then = _heir(t, then)
            if not is_needed[then]:
                is_needed[then], stack[height], height = True, then, height + 1
