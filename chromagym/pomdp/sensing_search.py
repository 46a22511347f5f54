"""Branch and bound over outcome counts: the memory and the schedule of the compiled search."""

import math
import time

import numpy as np

from chromagym.arrays import Singles
from chromagym.checks import InputError
from chromagym.pomdp import sensing_kernels as kernels
from chromagym.pomdp.sensing_kernels import EDGES, MAX_LOOKS, NODES, Graph
from chromagym.pomdp.sensing_pairs import GRID, Pairs
from chromagym.pomdp.sensing_plan import Plan, extract
from chromagym.pomdp.sensing_problem import Core, random_keys

MAX_OPERATORS = 63
_MAX_BYTES = 1 << 30
_MAX_PAIRED_STATES = 1024
_MAX_TABLES = 20_000
_EDGES_PER_NODE = 6
_FINEST_STAMP = 60


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


_NODE = _record(
    floor="f8", guess="f8", ceiling="f8", stop="f8", key="i8", answer="i4", stamps="3i2", action="i2"
)
_ARM = _record(floor="f8", cost="f8", guess="f4", first="i4")
_EDGE = _record(chance="f8", child="i4")
_STEP = _record(reach="f8", done="i8", next="i8", node="i8", arm="i8")
_TAP = _record(shift="i8", near="f8", far="f8")


def search(core: Core, gap: float, timeout_s: float, max_nodes: int) -> Plan:
    """Give the three kinds of sweep equal work, at ever finer thresholds, until the bounds meet."""
    operators, states = core.costs.shape
    if operators > MAX_OPERATORS:
        raise InputError(f"At most {MAX_OPERATORS} operators can matter, not {operators}")
    node_bytes = _NODE.itemsize + operators * _ARM.itemsize + _EDGES_PER_NODE * _EDGE.itemsize
    max_nodes = min(max_nodes, _MAX_BYTES // node_bytes)
    # The gap and the clock are read between batches of nodes, which take some milliseconds at most.
    batch = max(16, min(4096, 4_000_000 // (states * (operators + len(core.losses)))))
    beliefs, path = np.empty((MAX_LOOKS + 1, states)), np.empty(MAX_LOOKS, _STEP)
    counts = np.zeros(operators + len(core.likelihood), np.int64)
    capacity = min(max_nodes, 1 << 15)
    pairs, graph = _pairs(core), _graph(core, capacity)
    beliefs[0] = core.prior
    kernels.add_node(core, pairs, graph, beliefs, 0, 0)
    # These two calls change nothing. They keep the time for compiling out of the timeout.
    kernels.sweep(core, pairs, graph, beliefs, path, counts, kernels.PROVE, 0, math.inf, 0, 0)
    kernels.rehash(graph)
    deadline = time.perf_counter() + timeout_s
    stamps, work, coarsest = [1, 1, 1], [0.0, 0.0, 0.0], float(graph.nodes[0]["stop"]) / 32
    while min(work) < math.inf and graph.nodes[0]["ceiling"] - graph.nodes[0]["floor"] > gap:
        nodes, edges = graph.used.tolist()
        if nodes >= capacity or edges >= capacity * _EDGES_PER_NODE:
            if capacity == max_nodes:
                break
            capacity = min(max_nodes, capacity * 4)
            graph = _moved(graph, _graph(core, capacity))
        more, kind = min(batch, 256 + nodes // 8), work.index(min(work))
        room = min(capacity, nodes + more), min(capacity * _EDGES_PER_NODE, edges + more * _EDGES_PER_NODE)
        stamp = stamps[kind]
        if kernels.sweep(core, pairs, graph, beliefs, path, counts, kind, stamp, coarsest / 2**stamp, *room):
            stamps[kind] += 1
            # A sweep that finds nothing to do must not race ahead to thresholds that would later swamp it.
            work[kind] += 1 + nodes / 8 if stamp < _FINEST_STAMP else math.inf
        work[kind] += int(graph.used[EDGES]) - edges
        if time.perf_counter() > deadline:
            break
    return extract(core, graph)


def _graph(core: Core, capacity: int) -> Graph:
    spare = len(core.likelihood) + 1  # The last arm to be expanded may overshoot.
    return Graph(
        np.empty(capacity + spare, _NODE),
        np.empty((capacity + spare, len(core.costs)), _ARM),
        np.empty(capacity * _EDGES_PER_NODE + spare, _EDGE),
        np.zeros(1 << (3 * (capacity + spare) // 2).bit_length(), np.int32),
        random_keys(len(core.likelihood)),
        np.zeros(2, np.int64),
    )


def _moved(old: Graph, new: Graph) -> Graph:
    for source, target, used in zip(old[:3], new[:3], old.used[[NODES, NODES, EDGES]], strict=True):
        target[:used].view(np.uint8)[:] = source[:used].view(np.uint8)  # Faster than field by field.
    new.used[:] = old.used
    kernels.rehash(new)
    return new


def _pairs(core: Core) -> Pairs:
    operators, states = core.costs.shape
    ease = _ease(core) if states <= _MAX_PAIRED_STATES else np.empty((0, 0), np.float32)
    tables = np.empty((min(ease.size // 2, _MAX_TABLES) + 1, GRID, operators), np.float32)
    tables[0] = 0
    # Beyond these odds the cheapest look costs more than the error that it could prevent.
    widest = float(core.losses.max()) / max(float(core.costs.min(initial=math.inf)), 1e-9)
    span = math.log(min(max(widest, 20.0), 1e5))
    return Pairs(
        groups=np.flatnonzero(np.diff(core.losses.argmin(axis=0), prepend=-1, append=-1)),
        ease=ease,
        places=np.zeros(ease.shape, np.int32),
        tables=tables,
        used=np.ones(1, np.int64),
        odds=np.exp(np.linspace(-span, span, GRID)),
        taps=np.empty(len(core.likelihood), _TAP),
        curves=np.empty((operators + 3, 3 * GRID)),
        sides=np.empty((2, states), np.int64),
        shares=np.empty(states),
        future=np.empty(operators),
    )


def _ease(core: Core) -> Singles:
    """(S, S): the most squared Hellinger distance that a unit of cost buys."""
    roots = np.sqrt(core.likelihood, dtype=np.float32)
    ease = np.zeros((len(core.prior),) * 2, np.float32)
    for k, cost in enumerate((core.costs @ core.prior).tolist()):
        rows = roots[core.offsets[k] : core.offsets[k + 1]]
        np.maximum(ease, (1 - rows.T @ rows) / max(cost, 1e-9), out=ease)
    return ease
