"""The memory of the point-based search: a graph of beliefs, and the points and vectors that bound them."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from chromagym.arrays import Floats, Ints, Records

Record: TypeAlias = Any

NONE = -1
SAME_BELIEF = 1e-13  # Two beliefs this close, in total, are one node.

# A node remembers how many points and vectors it has been compared with, and later looks only at newer ones.
NODE = np.dtype(
    [
        ("upper", "f8"),
        ("lower", "f8"),
        ("chance", "f8"),  # Of the observation that leads here from the parent.
        ("same", "i4"),  # The node that stands for this belief: itself, or an earlier one.
        ("vector", "i4"),  # The one that gives `lower`.
        ("points_seen", "i4"),
        ("vectors_seen", "i4"),
        ("point", "i4"),  # NONE until the search has been here.
    ],
    align=True,
)
# A belief that the search has visited. While listed, it is a tooth of its sector's upper bound.
POINT = np.dtype(
    [
        ("gain", "f8"),  # How far its upper bound lies below the plane through the corners.
        ("peak", "f8"),  # Its largest probability,
        ("pivot", "i4"),  # and that one's place.
        ("older", "i4"),
        ("newer", "i4"),
        ("stamp", "i4"),  # When it was listed, or NONE.
        ("row", "i8"),  # Where its belief begins in `rows`.
        ("sector", "i4"),
        ("node", "i4"),
        ("vector", "i4"),  # The listed vector that was made here, or NONE.
        ("collision", "i4"),  # The next point with the same hash.
    ],
    align=True,
)
# An action at a point.
CHOICE = np.dtype([("reward", "f8"), ("upper", "f8"), ("lower", "f8"), ("children", "i8")], align=True)
# The value by state of a plan: an action, then for each edge another vector's plan.
VECTOR = np.dtype(
    [
        ("row", "i8"),
        ("links", "i8"),  # Where its edges' vectors begin in `links`; NONE if it repeats its action for ever.
        ("older", "i4"),
        ("newer", "i4"),
        ("sector", "i4"),
        ("action", "i4"),
        ("point", "i4"),  # Where it was made, or NONE.
    ],
    align=True,
)
# How much of each array is taken. `work` counts arithmetic, and stands in for the clock inside kernels.
USED = np.dtype([(name, "i8") for name in ("nodes", "points", "vectors", "rows", "links", "stamps", "work")])


class Problem(NamedTuple):
    """The model as kernels read it. Columns follow `Sectors.states`, so that a sector's are adjacent."""

    discount: float
    move_starts: Ints  # By action * states + state.
    move_targets: Ints
    move_chances: Floats
    rewards: Floats  # (actions, columns)
    ceilings: Floats  # (actions, columns)
    corners: Floats  # (columns,): the highest ceiling.
    salt: Floats  # (columns,): random weights that hash a belief.


class Tree(NamedTuple):
    used: Records  # One record.
    nodes: Records
    points: Records
    choices: Records  # (points, actions)
    vectors: Records
    rows: Floats  # Beliefs and vectors' values.
    links: Ints
    newest_point: Ints  # By sector: the heads of two lists.
    newest_vector: Ints
    buckets: Ints
    path: Ints
    belief: Floats  # Scratch, as wide as the widest sector.
    spread: Floats  # Scratch by state, zero between uses.
