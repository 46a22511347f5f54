"""Branch and bound over outcome counts: the memory and the schedule of the compiled search."""

import math
import time
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Ints, Records, Singles
from chromagym.checks import InputError
from chromagym.pomdp import sensing_kernels as kernels
from chromagym.pomdp.sensing_kernels import EDGES, GRID, MAX_LOOKS, NODES, Graph, Pairs
from chromagym.pomdp.sensing_problem import Core

MAX_OPERATORS = 63
_MAX_BYTES = 1 << 30
_MAX_PAIRED_STATES = 1024
_MAX_TABLES = 20_000
_EDGES_PER_NODE = 6
_BLOCK = 256
TUNE = dict(beta=1.0, ratio=1.0, shrink=3.0)


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


_NODE = _record(
    floor="f8", guess="f8", ceiling="f8", stop="f8", key="i8", answer="i4", stamp="i2", action="i2"
)
_ARM = _record(floor="f8", cost="f8", guess="f4", first="i4")
_EDGE = _record(chance="f8", child="i4")
_STEP = _record(reach="f8", done="i8", next="i8", node="i4", arm="i4")
_VISIT = _record(paths="f8", node="i4", parent="i4", outcome="i4")
_STEPS = np.random.default_rng(0).integers(-(2**63), 2**63, 4096)


class Plan(NamedTuple):
    """Bounds on the least regret, and the nodes of the policy that keeps to the ceiling, parents first."""

    floor: float
    ceiling: float
    searched: int
    keys: Ints
    actions: Ints  # An operator of the core, or their number plus an answer.
    visits: Records


def key_steps(outcomes: int) -> Ints:
    """A random 64-bit number for each outcome. Their sum over the outcomes seen names a node."""
    return (
        _STEPS[:outcomes]
        if outcomes <= len(_STEPS)
        else np.random.default_rng(0).integers(-(2**63), 2**63, outcomes)
    )


class Search:
    """Searches one core from any prior. The solutions of pairs of states are kept between searches."""

    def __init__(self, core: Core) -> None:
        if len(core.costs) > MAX_OPERATORS:
            raise InputError(f"At most {MAX_OPERATORS} operators can matter, not {len(core.costs)}")
        self._core, self._pairs = core, _pairs(core)
        self._used = np.array([0, 0, 1])

    def plan(self, prior: Floats, gap: float, timeout_s: float, max_nodes: int) -> Plan:
        """Sweep with ever finer thresholds until the bounds meet or a limit is reached."""
        core, pairs, deadline = self._core, self._pairs, time.perf_counter() + timeout_s
        (operators, states), outcomes = core.costs.shape, len(core.likelihood)
        node_bytes = _NODE.itemsize + operators * _ARM.itemsize + _EDGES_PER_NODE * _EDGE.itemsize
        max_nodes = min(max_nodes, _MAX_BYTES // node_bytes)
        # A batch of nodes takes some milliseconds, and the clock and the gap are read between batches.
        batch = max(16, min(4096, 4_000_000 // (states * (operators + len(core.losses)))))
        beliefs, path = np.empty((MAX_LOOKS + 1, states)), np.empty(MAX_LOOKS, _STEP)
        counts = np.zeros(operators + outcomes, np.int64)
        beliefs[0] = prior
        self._used[[NODES, EDGES]] = 0
        capacity = min(max_nodes, 1 << 16)
        graph = self._graph(capacity)
        kernels.add_node(core, pairs, graph, beliefs, 0, 0)
        stamp, threshold = 1, float(graph.nodes[0]["stop"]) / 100
        finest = threshold * 1e-16
        while threshold > finest and graph.nodes[0]["ceiling"] - graph.nodes[0]["floor"] > gap:
            nodes, edges = graph.used[NODES], graph.used[EDGES]
            if nodes >= capacity or edges >= capacity * _EDGES_PER_NODE:
                if capacity == max_nodes:
                    break
                capacity = min(max_nodes, capacity * 4)
                graph = self._graph(capacity, graph)
            limits = (
                min(capacity, nodes + batch),
                min(capacity, edges // _EDGES_PER_NODE + batch) * _EDGES_PER_NODE,
            )
            proving = stamp % 2 == 0
            if kernels.sweep(
                core,
                pairs,
                graph,
                beliefs,
                path,
                counts,
                proving,
                threshold * (TUNE["ratio"] if proving else 1),
                stamp,
                *limits,
                TUNE["beta"],
            ):
                stamp, threshold = stamp + 1, threshold / TUNE["shrink"] if proving else threshold
            if time.perf_counter() > deadline:
                break
        return _extract(core, graph)

    def _graph(self, capacity: int, old: Graph | None = None) -> Graph:
        core = self._core
        spare = len(core.likelihood) + 1  # The last arm to be expanded may overshoot.
        graph = Graph(
            np.empty(capacity + spare, _NODE),
            np.empty((capacity + spare, len(core.costs)), _ARM),
            np.empty(capacity * _EDGES_PER_NODE + spare, _EDGE),
            np.zeros(1 << (3 * (capacity + spare) // 2).bit_length(), np.int32),
            key_steps(len(core.likelihood)),
            self._used,
        )
        if old is not None:
            for new, full, used in zip(graph[:3], old[:3], old.used[[NODES, NODES, EDGES]], strict=True):
                new[:used].view(np.uint8)[:] = full[:used].view(np.uint8)  # Faster than field by field.
            kernels.rehash(graph)
        return graph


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


def _extract(core: Core, graph: Graph) -> Plan:
    searched = int(graph.used[NODES])
    visits = np.zeros(searched, _VISIT)
    visits = visits[: kernels.trace(core.offsets, graph, np.zeros(searched, np.int32), visits)].copy()
    keys, looks, answers = (graph.nodes[field][visits["node"]] for field in ("key", "action", "answer"))
    root = graph.nodes[0]
    actions = np.where(looks >= 0, looks, len(core.costs) + answers)
    return Plan(float(root["floor"]), float(root["ceiling"]), searched, keys, actions, visits)


def _pairs(core: Core) -> Pairs:
    operators, states = core.costs.shape
    ease = _ease(core) if states <= _MAX_PAIRED_STATES else np.empty((0, 0), np.float32)
    tables = np.empty((min(ease.size // 2, _MAX_TABLES) + 1, GRID, operators), np.float32)
    tables[0] = 0
    # Beyond these odds the cheapest look costs more than the error that it could prevent.
    widest = float(core.losses.max()) / max(float(core.costs.min(initial=math.inf)), 1e-9)
    span = math.log(min(max(widest, 20.0), 1e5))
    return Pairs(
        labels=core.losses.argmin(axis=0),
        ease=ease,
        index=np.zeros(ease.shape, np.int32),
        tables=tables,
        odds=np.exp(np.linspace(-span, span, GRID)),
        kernels=np.empty((operators, 2 * GRID + 1)),
        curves=np.empty((operators + 3, 3 * GRID)),
        sides=np.empty((2, states), np.int64),
        shares=np.empty(max(states, len(core.losses))),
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
