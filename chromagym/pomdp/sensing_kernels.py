"""Compiled stages of the search over outcome counts. Every value is a regret, so less is better.

A node has a `floor` that no policy beats, a `ceiling` that the best policy found attains, and a `guess`
that only steers. An arm is a node's use of one operator; its edges lead to one child for each outcome.
"""

import math
from typing import NamedTuple

from chromagym.arrays import Floats, Ints, Records
from chromagym.jit import inlined, pixel_kernel
from chromagym.pomdp.sensing_pairs import Pairs, pair_floor
from chromagym.pomdp.sensing_problem import Core

MAX_LOOKS = 500
NODES, EDGES = range(2)
REFINE, EXPLORE, PROVE = range(3)
_TOLL = 0.02  # Share of a node's regret added to each cost, so that the first policy is a short one.


class Graph(NamedTuple):
    nodes: Records  # (N,)
    arms: Records  # (N, K)
    edges: Records  # (E,)
    slots: Ints  # An open hash table of nodes; 0 is empty, since the root is nobody's child.
    steps: Ints  # (Z,): what an outcome adds to a node's key
    used: Ints  # How many NODES and EDGES are taken.


@inlined
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for s in range(left.shape[1]):
        total += left[i, s] * right[j, s]
    return total


@pixel_kernel
def add_node(core: Core, pairs: Pairs, graph: Graph, beliefs: Floats, row: int, key: int) -> None:
    """Append the node for `beliefs[row]`, with first bounds."""
    index = graph.used[NODES]
    graph.used[NODES] += 1
    node = graph.nodes[index]
    stop, cheapest = math.inf, math.inf
    for a in range(len(core.losses)):
        loss = _dot(core.losses, a, beliefs, row)
        if loss < stop:
            stop, node["answer"] = loss, a
    for k in range(len(core.costs)):
        pairs.future[k] = 0
        graph.arms[index, k]["floor"] = cost = _dot(core.costs, k, beliefs, row)
        cheapest = min(cheapest, cost)
    if cheapest < stop and len(pairs.ease):
        pair_floor(core, pairs, beliefs, row)
    node["key"], node["action"] = key, -1
    node["stamps"][REFINE] = node["stamps"][EXPLORE] = node["stamps"][PROVE] = 0
    node["stop"] = node["floor"] = node["guess"] = node["ceiling"] = stop
    for k in range(len(core.costs)):
        arm = graph.arms[index, k]
        floor = arm["floor"] + pairs.future[k]
        # The true regret tends to lie a quarter of the way from the floor to `stop`, on a log scale.
        guess = max(floor * math.sqrt(math.sqrt(stop / (floor + 1e-300))), floor + 0.02 * (stop - floor))
        arm["floor"], arm["guess"], arm["first"] = floor, guess if floor < stop else floor, -1
        node["floor"], node["guess"] = min(node["floor"], floor), min(node["guess"], arm["guess"])


@inlined
def _slot(graph: Graph, key: int) -> int:
    mask = len(graph.slots) - 1
    slot = (key >> 32) & mask
    while graph.slots[slot] and graph.nodes[graph.slots[slot]]["key"] != key:
        slot = (slot + 1) & mask
    return slot


@pixel_kernel
def rehash(graph: Graph) -> None:
    for index in range(1, graph.used[NODES]):
        graph.slots[_slot(graph, graph.nodes[index]["key"])] = index


@inlined
def _observe(core: Core, beliefs: Floats, row: int, outcome: int, chance: float) -> None:
    """Eq. 12, from one row of `beliefs` to the next."""
    scale = 1 / chance
    for s in range(beliefs.shape[1]):
        beliefs[row + 1, s] = beliefs[row, s] * core.likelihood[outcome, s] * scale


@inlined
def _expand(core: Core, pairs: Pairs, graph: Graph, beliefs: Floats, row: int, index: int, k: int) -> None:
    """Give an arm its edges. Other orders of the same outcomes have often made the children already."""
    arm = graph.arms[index, k]
    arm["first"], arm["cost"] = graph.used[EDGES], _dot(core.costs, k, beliefs, row)
    for z in range(core.offsets[k], core.offsets[k + 1]):
        edge = graph.edges[graph.used[EDGES]]
        graph.used[EDGES] += 1
        chance = _dot(core.likelihood, z, beliefs, row)
        edge["chance"], edge["child"] = 0.0, 0
        if chance > 1e-200:
            key = graph.nodes[index]["key"] + graph.steps[z]
            slot = _slot(graph, key)
            if graph.slots[slot] == 0:
                graph.slots[slot] = graph.used[NODES]
                _observe(core, beliefs, row, z, chance)
                add_node(core, pairs, graph, beliefs, row + 1, key)
            edge["chance"], edge["child"] = chance, graph.slots[slot]


@inlined
def _back_up(core: Core, graph: Graph, index: int, proving: bool) -> int:
    """Update a node from its children. Return the arm with the least floor or guess, or -1 to answer."""
    node = graph.nodes[index]
    least_floor = least_guess = node["stop"]
    by_floor = by_guess = -1
    for k in range(len(core.costs)):
        arm = graph.arms[index, k]
        if arm["first"] >= 0 and arm["floor"] < node["ceiling"]:
            floor = guess = ceiling = 0.0
            for e in range(arm["first"], arm["first"] + core.offsets[k + 1] - core.offsets[k]):
                chance, child = graph.edges[e]["chance"], graph.nodes[graph.edges[e]["child"]]
                floor += chance * child["floor"]
                guess += chance * child["guess"]
                ceiling += chance * child["ceiling"]
            arm["floor"] = max(arm["floor"], arm["cost"] + core.discount * floor)
            arm["guess"] = max(arm["floor"], arm["cost"] + core.discount * guess)
            if arm["cost"] + core.discount * ceiling < node["ceiling"]:
                node["ceiling"], node["action"] = arm["cost"] + core.discount * ceiling, k
        if arm["floor"] < least_floor:
            least_floor, by_floor = arm["floor"], k
        if arm["guess"] < least_guess:
            least_guess, by_guess = arm["guess"], k
    node["floor"], node["guess"] = min(least_floor, node["ceiling"]), min(least_guess, node["ceiling"])
    return by_floor if proving else by_guess


@inlined
def _most_telling(core: Core, pairs: Pairs, beliefs: Floats, row: int, toll: float) -> int:
    """The operator that most lowers the groups' Gini impurity for its cost plus `toll`."""
    best, choice, groups = -1.0, 0, pairs.groups
    for k in range(len(core.costs)):
        gain = 0.0
        for z in range(core.offsets[k], core.offsets[k + 1]):
            chance, spread = _dot(core.likelihood, z, beliefs, row), 0.0
            for group in range(len(groups) - 1):
                start, end = groups[group], groups[group + 1]
                weights, likelihood, shift = beliefs[row, start:end], core.likelihood[z, start:end], 0.0
                for s in range(len(weights)):
                    shift += weights[s] * (likelihood[s] - chance)
                spread += shift * shift
            gain += spread / (chance + 1e-200)
        worth = gain / (_dot(core.costs, k, beliefs, row) + toll)
        if worth > best:
            best, choice = worth, k
    return choice


@inlined
def _choose(
    core: Core, pairs: Pairs, graph: Graph, beliefs: Floats, path: Records, depth: int, kind: int
) -> int:
    """Back up the last node of the path. Return the arm that this kind of sweep takes next, or -1."""
    here = path[depth]
    node = graph.nodes[here["node"]]
    k = _back_up(core, graph, here["node"], kind == PROVE)
    if kind != REFINE:
        return -1 if k < 0 or here["done"] >> k & 1 else k
    if here["done"]:
        return -1
    if node["action"] >= 0 or k < 0:
        return int(node["action"])
    return _most_telling(core, pairs, beliefs, depth, _TOLL * node["stop"])


@pixel_kernel
def sweep(
    core: Core, pairs: Pairs, graph: Graph, beliefs: Floats, path: Records, counts: Ints,
    kind: int, stamp: int, threshold: float, max_nodes: int, max_edges: int,
) -> bool:  # fmt: skip
    """Search depth first wherever chance times doubt exceeds `threshold`. Return False if out of room.

    REFINE extends the best policy so far, EXPLORE follows the guesses to find a better one, and PROVE follows
    the floors to raise them. Finished nodes get `stamp`, so a sweep that ran out of room can resume.
    """
    depth, room, operators = 0, True, len(core.costs)
    path[0]["node"], path[0]["reach"], path[0]["arm"], path[0]["done"] = 0, 1.0, -1, 0
    while depth >= 0:
        here = path[depth]
        index, k, z = here["node"], here["arm"], here["next"]
        if k >= 0 and room and z < core.offsets[k + 1]:
            here["next"] += 1
            edge = graph.edges[graph.arms[index, k]["first"] + z - core.offsets[k]]
            child = graph.nodes[edge["child"]]
            doubt = (child["guess"] if kind == PROVE else child["ceiling"]) - child["floor"]
            if child["stamps"][kind] == stamp or doubt <= 0 or depth + 1 == MAX_LOOKS:
                continue
            # Other orders of the same outcomes reach the child too, though a policy stops along many of them.
            orders = (counts[k] + 1) / (counts[operators + z] + 1)
            orders = orders if kind == REFINE else math.sqrt(math.sqrt(orders))
            reach = here["reach"] * edge["chance"] * core.discount * orders
            if reach * doubt > threshold:
                _observe(core, beliefs, depth, z, edge["chance"])
                counts[k] += 1
                counts[operators + z] += 1
                depth += 1
                there = path[depth]
                there["node"], there["reach"], there["arm"], there["done"] = edge["child"], reach, -1, 0
            continue
        k = _choose(core, pairs, graph, beliefs, path, depth, kind)
        if room and k >= 0 and graph.arms[index, k]["first"] < 0:
            room = graph.used[NODES] < max_nodes and graph.used[EDGES] < max_edges
            if room:
                _expand(core, pairs, graph, beliefs, depth, index, k)
            if room and kind != REFINE:
                here["arm"] = -1  # Its children may show that another arm is better.
                continue
        if room and k >= 0:
            here["arm"], here["next"] = k, core.offsets[k]
            here["done"] |= 1 << k
            continue
        if room:
            graph.nodes[index]["stamps"][kind] = stamp
        depth -= 1
        if depth >= 0:
            counts[path[depth]["arm"]] -= 1
            counts[operators + path[depth]["next"] - 1] -= 1
    return room
