"""The part of a searched graph that its best policy reaches, and what that policy does in each state."""

from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Ints, Records
from chromagym.jit import pixel_kernel
from chromagym.pomdp.sensing_kernels import NODES, Graph
from chromagym.pomdp.sensing_problem import Core

_VISIT = np.dtype([("paths", "f8"), ("node", "i4"), ("parent", "i4"), ("outcome", "i4")], align=True)
_BLOCK = 256  # States at a time, to bound memory.


class Plan(NamedTuple):
    """Bounds on the least regret, and the nodes of the policy that keeps to the ceiling, parents first."""

    floor: float
    ceiling: float
    searched: int
    keys: Ints
    actions: Ints  # An operator of the core, or their number plus an answer.
    visits: Records


def extract(core: Core, graph: Graph) -> Plan:
    """The best policy in a graph."""
    searched = int(graph.used[NODES])
    visits = np.zeros(searched, _VISIT)
    visits = visits[: _trace(core.offsets, graph, np.zeros(searched, np.int32), visits)].copy()
    keys, looks, answers = (graph.nodes[field][visits["node"]] for field in ("key", "action", "answer"))
    root = graph.nodes[0]
    actions = np.where(looks >= 0, looks, len(core.costs) + answers)
    return Plan(float(root["floor"]), float(root["ceiling"]), searched, keys, actions, visits)


def tally(plan: Plan, likelihood: Floats, actions: int) -> Floats:
    """(actions, S): how often the plan takes each action in each state, on average."""
    visits, uses = plan.visits, np.zeros((actions, likelihood.shape[1]))
    parents = np.ascontiguousarray(visits["parent"])
    for block in range(0, likelihood.shape[1], _BLOCK):
        states = slice(block, block + _BLOCK)
        chances = np.ones_like(likelihood[:1, states])  # Of one path to each node at this depth.
        start, end = 0, 1
        while start < end:
            taken = plan.actions[start:end] == np.arange(actions)[:, None]
            uses[:, states] += (taken * visits["paths"][start:end]) @ chances
            children = visits[end : np.searchsorted(parents, end)]
            chances = chances[children["parent"] - start] * likelihood[children["outcome"], states]
            start, end = end, end + len(children)
    return uses


@pixel_kernel
def _trace(offsets: Ints, graph: Graph, places: Ints, visits: Records) -> int:
    """List the nodes that the policy reaches, parents first, with the number of paths to each."""
    visits[0]["node"], visits[0]["paths"], total = 0, 1.0, 1
    place = 0
    while place < total:
        index = visits[place]["node"]
        k = graph.nodes[index]["action"]
        for z in range(offsets[k], offsets[k + 1]) if k >= 0 else range(0):
            child = graph.edges[graph.arms[index, k]["first"] + z - offsets[k]]["child"]
            if child and not places[child]:
                places[child], new = total, visits[total]
                new["node"], new["parent"], new["outcome"], new["paths"] = child, place, z, 0.0
                total += 1
            if child:
                visits[places[child]]["paths"] += visits[place]["paths"]
        place += 1
    return total
