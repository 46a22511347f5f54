"""A floor on regret for the search over outcome counts, from the sequential tests of pairs of states."""

import math
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Ints, Records, Singles
from chromagym.jit import inlined, stage
from chromagym.pomdp.sensing_problem import Core

GRID = 48  # Points, even in log odds, at which a pair of states is solved.
_SWEEPS = 30
_LIGHT = 0.002  # A state with less than this share of its side is left out of the pairs.


class Pairs(NamedTuple):
    """Solutions of two-state problems, made when first needed, and room to work in."""

    groups: Ints  # Where each run of states with the same best answer starts, and where the last ends.
    ease: Singles  # (S, S): how cheaply two states are told apart; empty if there are too many states
    places: Ints  # (S, S): a pair's table, or 0 for the table of zeros
    tables: Singles  # (T, GRID, K): regret still to come after one look with each operator
    used: Ints  # (1,): how many tables are taken
    odds: Floats  # (GRID,)
    taps: Records  # (Z,)
    curves: Floats  # (K + 3, 3 GRID)
    sides: Ints  # (2, S)
    shares: Floats  # (S,)
    future: Floats  # (K,)


@inlined
def _place_taps(core: Core, pairs: Pairs, s: int, t: int) -> None:
    """Each outcome as a shift between two grid points. Regret is concave, so interpolation only lowers it."""
    spacing = math.log(pairs.odds[1] / pairs.odds[0])
    for z in range(len(core.likelihood)):
        chance, other, tap = core.likelihood[z, s], core.likelihood[z, t], pairs.taps[z]
        shifts = math.log(other / chance) / spacing if chance > 0 and other > 0 else float(GRID)
        tap["shift"], tap["near"], tap["far"] = 0, 0.0, 0.0
        if abs(shifts) < GRID:
            tap["shift"] = math.floor(shifts)
            part = math.expm1((shifts - tap["shift"]) * spacing) / math.expm1(spacing)
            tap["near"], tap["far"] = core.discount * chance * (1 - part), core.discount * chance * part


@stage
def _solve_pair(core: Core, pairs: Pairs, s: int, t: int, table: int) -> None:
    """Value iteration from below, for weight 1 on state s and `odds` on state t."""
    _place_taps(core, pairs, s, t)
    odds, curves, operators = pairs.odds, pairs.curves, len(core.costs)
    regret, stop, best = curves[operators], curves[operators + 1], curves[operators + 2]
    for i in range(3 * GRID):
        regret[i], stop[i] = 0.0, math.inf
    for a in range(len(core.losses)):
        for i in range(GRID):
            stop[i] = min(stop[i], core.losses[a, s] + core.losses[a, t] * odds[i])
    for _ in range(_SWEEPS):
        for i in range(GRID):
            best[i] = stop[i]
        for k in range(operators):
            future, stays = curves[k], 0.0
            for i in range(GRID):
                future[i] = 0
            for z in range(core.offsets[k], core.offsets[k + 1]):
                shift, near, far = pairs.taps[z]["shift"], pairs.taps[z]["near"], pairs.taps[z]["far"]
                stays += near * (shift == 0) + far * (shift == -1)
                source = regret[GRID + shift :]
                for i in range(GRID):
                    future[i] += near * source[i] + far * source[i + 1]
            # Solving for the share that stays in place spares a sweep for each use of a useless operator.
            cost, other, repeats = core.costs[k, s], core.costs[k, t], 1 / max(1 - stays, 1e-6)
            for i in range(GRID):
                moved = future[i] - stays * regret[GRID + i]
                best[i] = min(best[i], (cost + other * odds[i] + moved) * repeats)
        rising, slope = False, best[0] / odds[GRID - 1] * odds[0] / odds[1]
        for i in range(GRID):
            rising |= best[i] > 1.005 * regret[GRID + i]
            regret[GRID + i] = best[i]
            regret[i] = odds[i] * slope
            regret[2 * GRID + i] = best[GRID - 1]
        if not rising:
            break
    for k in range(operators):
        for i in range(GRID):
            pairs.tables[table, i, k] = curves[k, i] / (1 + odds[i]) * (1 - 1e-6)  # Never rounded up.


@inlined
def _take_sides(pairs: Pairs, beliefs: Floats, row: int) -> tuple[float, int, int]:
    """List the states of the likeliest group, and the rest, each with its share of its side."""
    lead, start, end, leaders, rivals = 0.0, 0, 0, 0, 0
    for group in range(len(pairs.groups) - 1):
        mass = 0.0
        for s in range(pairs.groups[group], pairs.groups[group + 1]):
            mass += beliefs[row, s]
        if mass > lead:
            lead, start, end = mass, pairs.groups[group], pairs.groups[group + 1]
    for s in range(len(pairs.shares)):
        leads = start <= s < end
        pairs.shares[s] = share = beliefs[row, s] * (1 / lead if leads else 1 / (1 - lead))
        pairs.sides[0, leaders] = pairs.sides[1, rivals] = s
        leaders += leads & (share > _LIGHT)
        rivals += (not leads) & (share > _LIGHT)
    return lead, leaders, rivals


@inlined
def pair_floor(core: Core, pairs: Pairs, beliefs: Floats, row: int) -> None:
    """Add to `future` the regret that would remain if an oracle narrowed the state down to a pair.

    Any split of the belief into pairs gives a floor. This one joins the states that look most alike.
    """
    lead, leaders, rivals = _take_sides(pairs, beliefs, row)
    odds, shares, ratio = pairs.odds, pairs.shares, (1 - lead) / lead
    if not odds[0] < ratio < odds[GRID - 1]:
        return
    cell = min(int(math.log(ratio / odds[0]) / math.log(odds[1] / odds[0])), GRID - 2)
    part = (ratio - odds[cell]) / (odds[cell + 1] - odds[cell]) * (1 + odds[cell + 1]) * lead
    for rival in range(rivals):
        t = pairs.sides[1, rival]
        while shares[t] > 0 and leaders > 0:
            place, least = 0, np.float32(np.inf)
            for leader in range(leaders):
                ease = pairs.ease[t, pairs.sides[0, leader]]
                if ease < least:
                    place, least = leader, ease
            s = pairs.sides[0, place]
            share = min(shares[s], shares[t])
            shares[s] -= share
            shares[t] -= share
            if shares[s] <= 0:
                leaders -= 1
                pairs.sides[0, place] = pairs.sides[0, leaders]
            if pairs.places[t, s] == 0 and pairs.used[0] < len(pairs.tables):
                pairs.places[s, t] = pairs.places[t, s] = pairs.used[0]
                _solve_pair(core, pairs, min(s, t), max(s, t), pairs.used[0])
                pairs.used[0] += 1
            table = pairs.places[t, s]
            near, far = (cell, cell + 1) if s < t else (GRID - 1 - cell, GRID - 2 - cell)
            for k in range(len(pairs.future)):
                mixed = (1 - part) * pairs.tables[table, near, k] + part * pairs.tables[table, far, k]
                pairs.future[k] += share * mixed
