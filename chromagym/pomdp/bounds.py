"""The search's bounds, as lists by sector: points for a sawtooth above, and plans' vectors below."""

import numpy as np

from chromagym.arrays import Bools, Floats, Ints, Records
from chromagym.jit import inlined, pixel_kernel, stage
from chromagym.pomdp.beliefs import clear, dot, edges_of, wide
from chromagym.pomdp.sectors import Sectors
from chromagym.pomdp.tree import NONE, SAME_BELIEF, Problem, Record, Tree

TINY = 1e-12
_STRIDE = 32  # States compared at once, before asking whether a point is already of no use.


@inlined
def unlist(items: Records, newest: Ints, index: int) -> None:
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
def add_point(t: Tree, index: int, gain: float) -> None:
    point = t.points[index]
    if point["stamp"] != NONE:
        unlist(t.points, t.newest_point, index)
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
def evaluate(p: Problem, t: Tree, node: Record, sector: int, column: int, belief: Floats) -> None:
    """Tighten a node's bounds with the vectors and points that it has not seen."""
    used, looked = t.used[0], 2
    index = t.newest_vector[sector]
    while index >= node["vectors_seen"]:
        value = dot(belief, t.rows[t.vectors[index]["row"] :])
        if value > node["lower"]:
            node["lower"], node["vector"] = value, index
        index, looked = t.vectors[index]["older"], looked + 1
    index = t.newest_point[sector]
    if node["chance"] > 0 and index != NONE and t.points[index]["stamp"] >= node["points_seen"]:
        plane = dot(belief, p.corners[column:])
        node["upper"] = min(node["upper"], plane)
        best = known = max(plane - node["upper"], 0.0) + TINY
        while index != NONE and t.points[index]["stamp"] >= node["points_seen"]:
            point = t.points[index]
            if point["gain"] > best and point["gain"] * belief[point["pivot"]] > best * point["peak"]:
                best = _tooth(belief, t.rows[point["row"] :], point["gain"], best)
            index, looked = point["older"], looked + 1
        if best > known:
            node["upper"] = plane - best
            if node["point"] != NONE and t.points[node["point"]]["stamp"] != NONE:
                unlist(t.points, t.newest_point, node["point"])
                t.points[node["point"]]["stamp"] = NONE
    node["vectors_seen"], node["points_seen"] = used["vectors"], used["stamps"]
    used["work"] += looked * (len(belief) + 50)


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
        point["gain"] = dot(corners, t.rows[point["row"] :]) - t.nodes[point["node"]]["upper"]


@stage
def add_vector(p: Problem, s: Sectors, t: Tree, index: int, action: int, least_gain: float) -> None:
    """Value the action followed by the next free links' plans; keep the vector if it gains at the point."""
    point, used = t.points[index], t.used[0]
    sector, vector = point["sector"], t.vectors[used["vectors"]]
    vector["row"], vector["links"] = used["rows"], used["links"]
    vector["sector"], vector["action"], vector["point"] = sector, action, index
    first, end = edges_of(p, s, point["sector"], action)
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
    clear(s, t, first, end)
    used["work"] += 8 * (s.entry_starts[end] - s.entry_starts[first] + len(states)) + 200
    node, value = t.nodes[point["node"]], dot(values[: len(states)], t.rows[point["row"] :])
    if value <= node["lower"] + least_gain:
        return
    node["lower"], node["vector"] = value, used["vectors"]
    if point["vector"] != NONE:
        unlist(t.vectors, t.newest_vector, point["vector"])
    _list(t.vectors, t.newest_vector, used["vectors"])
    point["vector"] = used["vectors"]
    used["vectors"] += 1
    used["rows"] += len(states)
    used["links"] += end - first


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
        first, end = edges_of(p, s, vector["sector"], wide(vector["action"]))
        for offset in range(end - first):
            old = t.links[vector["links"] + offset]
            then = _heir(t, old)
            t.links[used["links"] + offset], is_changed = then, is_changed or then != old
        if is_changed:
            add_vector(p, s, t, index, wide(vector["action"]), least_gain)


@pixel_kernel
def mark_needed(p: Problem, s: Sectors, t: Tree, is_needed: Bools, stack: Ints) -> None:
    """Mark the start's vector and all that its plan leads to. An heir that is nowhere worse stands in."""
    stack[0], height = t.nodes[0]["vector"], 1
    is_needed[stack[0]] = True
    while height:
        height -= 1
        vector = t.vectors[stack[height]]
        first, end = edges_of(p, s, vector["sector"], wide(vector["action"]))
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
