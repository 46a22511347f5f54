"""The ray caster: which shape each pixel sees, and how much of an edge pixel its neighbour covers."""

import numpy as np

from chromagym.arrays import Bytes, Floats, Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, entry, held, only_face, sight
from chromagym.sim.render.tiles import View, set_span, span
from chromagym.sim.render.vectors import apply, column_of, fixed, packet, plus, ray, row_of, scaled

NOTHING = -1

_MIXED = -2
_CLEARLY = 0.9999  # Behind by more than rounding.


@pixel_kernel
def place(solids: Records, mounts: Floats, owners: Ints, poses: Floats) -> None:
    """Move each solid to where its body is. `mounts` are the solids' transforms within their bodies."""
    for index in range(len(solids)):
        solid, mount, pose = solids[index], mounts[index], poses[owners[index]]
        center = apply(pose, column_of(mount, 3))
        for axis in range(3):
            solid.center[axis] = center[axis] + pose[axis, 3]
            solid.axes[axis, 0], solid.axes[axis, 1], solid.axes[axis, 2] = apply(
                pose, column_of(mount, axis)
            )


@inlined
def _keep_nearer(hit: Lanes, index: Lanes, row: int, left: int, nearness: Singles, seen: Singles) -> None:
    before = simd.load(nearness, (row, left))
    simd.store(nearness, (row, left), simd.maximum(before, hit))
    simd.store(seen, (row, left), simd.where(hit > before, index, simd.load(seen, (row, left))))


@inlined
def _fill_with_face(hit: Lanes, last: Lanes, top: int, left: int, nearness: Singles) -> None:
    step = (last - hit) * (1 / (tiles.SIZE - 1))
    for row in range(tiles.SIZE):
        simd.store(nearness, (top + row, left), hit + step * row)


@inlined
def _draw(solid: Solid, index: int, found: Ints, nearness: Singles, seen: Singles, spans: Singles) -> None:
    """Draw a solid in the tiles in `found`.

    Until `measure`, a tile's `FIRST_SOLID` is `NOTHING`, the solid that fills it with one face, or `_MIXED`.
    """
    sighted, rays, axis = held(solid), solid.rays, only_face(solid)
    downward, plane = column_of(rays, 1), scaled(row_of(rays, max(axis, 0)), solid.near[max(axis, 0)])
    for tile in range(len(found)):
        top, left = simd.item(found, (tile, 0)), simd.item(found, (tile, 1))
        face, bottom = span(spans, tiles.FIRST_SOLID, top, left), top + tiles.SIZE - 1
        if axis >= 0 and face >= 0:  # Two planes: if one is behind in two rows, it is behind between them.
            along_row = (simd.ramp() + left) * plane[0] + plane[2]
            above = along_row + simd.splat(top) * plane[1] < simd.load(nearness, (top, left)) * _CLEARLY
            below = along_row + simd.splat(bottom) * plane[1] < simd.load(nearness, (bottom, left)) * _CLEARLY
            if simd.bits(above & below) == simd.ALL:
                continue
        direction = packet(rays, top, left)
        if face == NOTHING:
            if axis >= 0:
                hit, last = entry(sighted, direction), entry(sighted, packet(rays, bottom, left))
                if simd.bits(simd.minimum(hit, last) > 0) == simd.ALL:
                    _fill_with_face(hit, last, top, left, nearness)
                    tiles.fill(seen, top, left, index)
                    set_span(spans, tiles.FIRST_SOLID, top, left, index)
                    continue
            tiles.fill(nearness, top, left, 0)
            tiles.fill(seen, top, left, NOTHING)
        set_span(spans, tiles.FIRST_SOLID, top, left, _MIXED)
        for row in range(top, top + tiles.SIZE):
            _keep_nearer(entry(sighted, direction), simd.splat(index), row, left, nearness, seen)
            direction = plus(direction, downward)


@inlined
def _mark_all(view: View, spans: Singles, face: int) -> None:
    for row in range(view.top, view.bottom):
        for column in range(view.left, view.right):
            simd.put(spans, (tiles.FIRST_SOLID, row, column), face)


@pixel_kernel
def cast(
    solids: Records,
    views: Records,
    nearness: Singles,
    seen: Singles,
    anywhere: Singles,
    spans: Singles,
    found: Ints,
) -> None:
    """Find the index and the nearness of the first solid along each ray. `measure` must follow."""
    _mark_all(views[0], spans, NOTHING)
    for index in range(len(solids)):
        count = tiles.touched(solids[index], views[0], anywhere, found)
        if count:
            _draw(solids[index], index, found[:count], nearness, seen, spans)


@pixel_kernel
def adopt(solids: Records, views: Records, spans: Singles) -> None:
    """In place of `cast`, when something else has found the visible surfaces."""
    _mark_all(views[0], spans, _MIXED)
    for index in range(len(solids)):
        sight(solids[index], fixed(views[0].origin), views[0])


@pixel_kernel
def measure(views: Records, nearness: Singles, seen: Singles, taped: Singles, spans: Singles) -> None:
    """Fill in `spans` and the tiles that nothing touched, and wipe off the last frame's tape."""
    for top in tiles.tops(views[0]):
        for left in tiles.lefts(views[0]):
            first = last = span(spans, tiles.FIRST_SOLID, top, left)
            if first == NOTHING:
                tiles.fill(nearness, top, left, 0)
                tiles.fill(seen, top, left, NOTHING)
            if first == _MIXED:
                nearest, farthest = tiles.extremes(nearness, top, left, 1)
                last, first = tiles.extremes(seen, top, left, 1)
            else:
                nearest, farthest = tiles.extremes(nearness, top, left, tiles.SIZE - 1)
            if span(spans, tiles.HAS_TAPE, top, left):
                tiles.fill(taped, top, left, 0)
            values = nearest, farthest, last, first, np.float32(0)
            for plane in range(len(values)):
                set_span(spans, plane, top, left, values[plane])


@inlined
def _share(first: Solid, second: Solid, row: int, column: int, down: int, right: int) -> float:
    """How far towards the next pixel the first solid stays in front, from eight rays along the way."""
    steps = (simd.ramp() + 0.5) * (1 / simd.WIDTH)
    columns, rows = steps * right + column, steps * down + row
    ahead = entry(held(first), ray(first.rays, columns, rows))
    ahead -= entry(held(second), ray(second.rays, columns, rows))
    share: float = (simd.count(ahead > 0) + simd.count(ahead >= 0)) / (2 * simd.WIDTH)
    return share


@inlined
def _is_stair(seen: Singles, row: int, column: int, down: int, right: int) -> bool:
    """Whether an edge runs mostly along this pair of pixels. The pairs across it then filter it."""
    if not ((right <= row) & (row < seen.shape[0] - 1) & (down <= column) & (column < seen.shape[1] - 1)):
        return False
    before, after = (
        simd.item(seen, (row - right, column - down)),
        simd.item(seen, (row + right, column + down)),
    )
    return bool(
        (before != after)
        & (before == simd.item(seen, (row - right + down, column - down + right)))
        & (after == simd.item(seen, (row + 1, column + 1)))
    )


@inlined
def _blend(
    solids: Records,
    ground: tuple[int, int],
    seen: Singles,
    taped: Singles,
    signal: Singles,
    pair: tuple[int, int, int],
) -> None:
    """`pair` is a pixel's row and column, and 1 if its neighbour is below it or 0 if to its right."""
    row, column, down = pair
    right = 1 - down
    here, there = (row, column), (row + down, column + right)
    first, second = int(simd.item(seen, here)), int(simd.item(seen, there))
    # Mixing the carpet's rim with the floor would thin and thicken the far line next to it.
    is_rim = (min(first, second) == min(ground[0], ground[1])) & (first + second == ground[0] + ground[1])
    has_tape = simd.item(taped, here) + simd.item(taped, there) > 0
    if (min(first, second) < 0) | (is_rim & has_tape) | _is_stair(seen, row, column, down, right):
        return
    excess = np.float32(_share(solids[first], solids[second], row, column, down, right) - 0.5)
    lost, gained = min(excess, np.float32(0)), max(excess, np.float32(0))
    for channel in range(3):
        one, other = (channel, row, column), (channel, row + down, column + right)
        step = simd.item(signal, one) - simd.item(signal, other)
        simd.put(signal, one, simd.item(signal, one) + lost * step)
        simd.put(signal, other, simd.item(signal, other) + gained * step)


@inlined
def _edges(seen: Singles, row: int, left: int) -> int:
    """A bit for each of eight pixels that differs from the one to its right; then likewise below."""
    start = min(left, seen.shape[1] - simd.WIDTH - 1)  # The last column has no right-hand neighbour.
    sideways = simd.bits(simd.load(seen, (row, start)) != simd.load(seen, (row, start + 1)))
    below = simd.load(seen, (min(row + 1, len(seen) - 1), left))
    return int(sideways >> (left - start) | simd.bits(simd.load(seen, (row, left)) != below) << simd.WIDTH)


@inlined
def _tiles_with_edges(spans: Singles, row: int, column: int) -> int:
    """A bit for each of eight tiles, unless one solid fills it and those to its right and below."""
    below, solid = min(row + 1, spans.shape[1] - 1), simd.load(spans, (tiles.FIRST_SOLID, row, column))
    bits = 0
    for plane in (tiles.FIRST_SOLID, tiles.LAST_SOLID):
        bits |= simd.bits(simd.load(spans, (plane, row, column)) != solid)
        bits |= simd.bits(simd.load(spans, (plane, row, column + 1)) != solid)
        bits |= simd.bits(simd.load(spans, (plane, below, column)) != solid)
    return bits


@pixel_kernel
def filter_edges(
    solids: Records,
    ground: tuple[int, int],
    views: Records,
    seen: Singles,
    taped: Singles,
    spans: Singles,
    signal: Singles,
) -> None:
    """Mix the two pixels on either side of each outline by where between them it falls."""
    view = views[0]
    for top in tiles.tops(view):
        for column in range(view.left, view.right, simd.WIDTH):
            marked = _tiles_with_edges(spans, top >> 3, column) & (1 << min(view.right - column, 8)) - 1
            while marked:
                left, marked = (column + simd.lowest_bit(marked)) * tiles.SIZE, marked & marked - 1
                edges, row = 0, top
                while edges or row < top + tiles.SIZE:
                    if edges:
                        bit, edges = simd.lowest_bit(edges), edges & edges - 1
                        pair = row - 4 + (bit >> 4), left + (bit & 7), bit >> 3 & 1
                        _blend(solids, ground, seen, taped, signal, pair)
                    else:  # Four rows' edges fill a word.
                        for step in range(4):
                            edges |= _edges(seen, row + step, left) << 16 * step
                        row += 4


@pixel_kernel
def label(seen: Singles, taped: Singles, label_of: Bytes, labels: Bytes) -> None:
    """Look up each pixel's label. `label_of` ends with the labels of tape and of nothing."""
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            labels[row, column] = label_of[-2 if taped[row, column] >= 0.5 else int(seen[row, column])]
