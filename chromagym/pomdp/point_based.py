"""The general solver: set up the search, run it until the gap or the deadline, and take out the policy."""

import functools
import itertools
import time

import numpy as np

from chromagym.arrays import Floats, Ints
from chromagym.pomdp import beliefs, bounds, search, tree
from chromagym.pomdp.first_bounds import first_bounds
from chromagym.pomdp.model import Model, Table, stacked
from chromagym.pomdp.sectors import Sectors, find_sectors
from chromagym.pomdp.solution import Solution
from chromagym.pomdp.tree import NONE, SAME_BELIEF, Problem, Tree
from chromagym.pomdp.vectors import VectorPolicy

MEMORY_BYTES = 2 * 10**9  # For the search, which stops when it is full. Only what it uses is touched.
_MOST_DEPTH = 2_000
# A trial ends where the discounted gap is this share of the start's. Short trials are best for the upper
# bound, and long ones for the lower.
_GAP_SHARES = (0.95, 0.9, 0.8, 0.3)
_SET_UP_SHARE = 0.25  # Of the time: the most for finding sectors, and the least left for the search.
_POLISH_SHARE = 0.03  # Of the work.
_LEAST_POLISH = 1e-3  # Of the gap: smaller gains are not worth a vector in the policy.


def solve_point_based(model: Model, gap: float, timeout_s: float) -> Solution:
    _compile()
    return _solve(model, gap, timeout_s)


@functools.cache
def _compile() -> None:
    """Run every kernel once, so that compiling them takes nothing from a timeout."""
    stay = [np.eye(2)] * 2
    _solve(
        Model.build(discount=0.5, transitions=stay, observations=[np.ones((2, 1))] * 2, rewards=np.eye(2)),
        0.1,
        600,
    )


def _solve(model: Model, gap: float, timeout_s: float) -> Solution:
    deadline = time.monotonic() + timeout_s
    transitions, observations = stacked(model.transitions), stacked(model.observations)
    set_up_s = _SET_UP_SHARE * timeout_s
    sectors = find_sectors(model.start, transitions, observations, time.monotonic() + set_up_s)
    actions, floors, ceilings = first_bounds(model, transitions, observations, gap / 10, deadline - set_up_s)
    problem = _problem(model, transitions, sectors, ceilings)
    memory = _plant(model, problem, sectors, actions, floors)
    # Each backup may err by rounding, and by taking two nearly equal beliefs for one.
    size = max(np.abs(floors).max(), np.abs(ceilings).max())
    margin = float(2 * SAME_BELIEF * size / max(1 - model.discount, 1 / _MOST_DEPTH))
    _search(problem, sectors, memory, max(gap - 2 * margin, margin), deadline)
    root = memory.nodes[0]
    policy = _policy(model, problem, sectors, memory)
    return Solution(float(root["lower"]) - margin, float(root["upper"]) + margin, policy)


def _search(problem: Problem, sectors: Sectors, memory: Tree, gap: float, deadline: float) -> None:
    root, used = memory.nodes[0], memory.used[0]
    fan = int(np.diff(sectors.edge_starts[:: len(problem.rewards)]).max())
    began, shares = time.monotonic(), itertools.cycle(_GAP_SHARES)
    polish_work = corners_due = 0
    while (left := root["upper"] - root["lower"]) > gap and (now := time.monotonic()) < deadline:
        room, work = _room(memory, fan), int(used["work"])
        if room < 1:
            break
        if work > corners_due:
            bounds.lower_corners(problem, sectors, memory)
            corners_due = work + 50 * (used["rows"] + 50 * used["points"])
        if polish_work < _POLISH_SHARE * work:
            bounds.polish(problem, sectors, memory, _LEAST_POLISH * left, room)
            polish_work += used["work"] - work
        else:
            work_per_s = work / (now - began) if now - began > 0.01 else 1e9
            budget = int(work_per_s * min(deadline - now, 2))  # Short enough to heed Ctrl-C.
            depth = search.descend(
                problem, sectors, memory, next(shares) * left, min(room, _MOST_DEPTH), work + budget // 2
            )
            search.back_up(problem, sectors, memory, memory.path[:depth], work + budget)


def _room(memory: Tree, fan: int) -> int:
    """How many more points surely fit, each with a vector and `fan` children."""
    nodes, points, vectors, rows, links, *_ = memory.used.item()
    return int(
        min(
            (len(memory.nodes) - nodes) // fan,
            len(memory.points) - points,
            len(memory.vectors) - vectors,
            (len(memory.rows) - rows) // (2 * len(memory.belief)),
            (len(memory.links) - links) // fan,
        )
    )


def _problem(model: Model, transitions: Table, sectors: Sectors, ceilings: Floats) -> Problem:
    ceilings = np.ascontiguousarray(ceilings[:, sectors.states])
    return Problem(
        model.discount,
        transitions.indptr.astype(np.uint32),
        transitions.indices.astype(np.uint32),
        transitions.data,
        np.ascontiguousarray(model.rewards[:, sectors.states]),
        ceilings,
        ceilings.max(axis=0),
        np.random.default_rng(0).random(len(sectors.states)),
    )


def _plant(model: Model, problem: Problem, sectors: Sectors, actions: Ints, floors: Floats) -> Tree:
    """A tree that holds the start belief, and in each sector a vector for each action that is repeated."""
    widths = np.diff(sectors.state_starts)
    count, blind = len(widths) * len(actions), floors[:, sectors.states]
    points = MEMORY_BYTES // 8 // (tree.POINT.itemsize + len(model.rewards) * tree.CHOICE.itemsize)
    memory = Tree(
        used=np.zeros(1, tree.USED),
        nodes=np.empty(MEMORY_BYTES // 4 // tree.NODE.itemsize, tree.NODE),
        points=np.empty(points, tree.POINT),
        choices=np.empty((points, len(model.rewards)), tree.CHOICE),
        vectors=np.empty(count + MEMORY_BYTES // 16 // tree.VECTOR.itemsize, tree.VECTOR),
        rows=np.empty(blind.size + widths[0] + MEMORY_BYTES // 2 // 8),
        links=np.empty(MEMORY_BYTES // 16 // 4, np.int32),
        newest_point=np.full(len(widths), NONE, np.int32),
        newest_vector=np.arange(len(actions) - 1, count, len(actions), dtype=np.int32),
        buckets=np.full(1 << 18, NONE, np.int32),
        path=np.empty(_MOST_DEPTH, np.int64),
        belief=np.empty(widths.max()),
        spread=np.zeros(len(model.start)),
    )
    memory.rows[: blind.size] = blind.ravel()
    vectors, numbers = memory.vectors[:count], np.arange(count)
    vectors["sector"], ranks = np.divmod(numbers, len(actions))
    vectors["action"], vectors["links"], vectors["point"] = actions[ranks], NONE, NONE
    vectors["row"] = ranks * blind.shape[1] + sectors.state_starts[vectors["sector"]]
    vectors["older"] = np.where(ranks > 0, numbers - 1, NONE)
    vectors["newer"] = np.where(ranks < len(actions) - 1, numbers + 1, NONE)
    memory.used["nodes"], memory.used["vectors"], memory.used["rows"] = 1, count, blind.size
    start = model.start[sectors.states[: widths[0]]]
    lowers, uppers = blind[:, : widths[0]] @ start, problem.ceilings[:, : widths[0]] @ start
    memory.nodes[0] = (uppers.max(), lowers.max(), 1.0, 0, lowers.argmax(), 0, 0, NONE)
    beliefs.visit(problem, memory, 0, 0, 0, start)
    return memory


def _policy(model: Model, problem: Problem, sectors: Sectors, memory: Tree) -> VectorPolicy:
    """The start's vector and all that its plan leads to: with these, acting greedily earns the bound."""
    vectors = memory.vectors[: memory.used["vectors"][0]]
    is_kept = vectors["links"] == NONE
    bounds.mark_needed(problem, sectors, memory, is_kept, np.empty(len(vectors), np.int32))
    kept = vectors[is_kept]
    kept = kept[np.argsort(kept["sector"], kind="stable")]
    widths = np.diff(sectors.state_starts)[kept["sector"]]
    rows = [
        memory.rows[row : row + width]
        for row, width in zip(kept["row"].tolist(), widths.tolist(), strict=True)
    ]
    return VectorPolicy(
        model,
        sectors.state_starts,
        sectors.states.astype(np.int64),
        np.searchsorted(kept["sector"], np.arange(len(sectors.state_starts))),
        kept["action"].astype(np.int64),
        np.concatenate(rows),
    )
