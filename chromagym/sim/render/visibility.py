"""The ray caster: which shape each pixel sees, and how much of an edge pixel its neighbour covers."""

from chromagym.arrays import Bytes, Floats, Ints, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd, tiles
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.solids import Solid, entry, held, only_face, sight
from chromagym.sim.render.vectors import apply, column_of, fixed, packet, plus, ray

NOTHING = -1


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


@pixel_kernel
def cast(
    solids: Records, views: Records, nearness: Singles, seen: Singles, anywhere: Singles, found: Ints
) -> None:
    """Fill in, for each pixel, the index and the nearness of the first solid along its ray."""
    tiles.clear(views[0], nearness, 0.0)
    tiles.clear(views[0], seen, NOTHING)
    for index in range(len(solids)):
        count = tiles.touched(solids[index], views[0], anywhere, found)
        solid, rays, is_flat = held(solids[index]), solids[index].rays, only_face(solids[index]) >= 0
        downward, name = column_of(rays, 1), simd.splat(index)
        for tile in range(count):
            top, left = found[tile, 0], found[tile, 1]
            direction = packet(rays, top, left)
            if is_flat:
                hit, last = entry(solid, direction), entry(solid, packet(rays, top + tiles.SIZE - 1, left))
                if simd.bits(simd.minimum(hit, last) > 0) == simd.ALL:  # One face fills the tile.
                    step = (last - hit) * (1 / (tiles.SIZE - 1))
                    for row in range(tiles.SIZE):
                        _keep_nearer(hit + step * row, name, top + row, left, nearness, seen)
                    continue
            for row in range(top, top + tiles.SIZE):
                _keep_nearer(entry(solid, direction), name, row, left, nearness, seen)
                direction = plus(direction, downward)


@pixel_kernel
def sight_all(solids: Records, views: Records) -> None:
    """What `cast` leaves behind for the later stages, when something else has found the visible surfaces."""
    for index in range(len(solids)):
        sight(solids[index], fixed(views[0].origin), views[0])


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
    if not (right <= row < seen.shape[0] - 1 and down <= column < seen.shape[1] - 1):
        return False
    before, after = seen[row - right, column - down], seen[row + right, column + down]
    return bool(
        (before != after)
        & (before == seen[row - right + down, column - down + right])
        & (after == seen[row + 1, column + 1])
    )


@inlined
def _blend(solids: Records, seen: Singles, signal: Singles, row: int, column: int, down: int) -> None:
    right = 1 - down
    first, second = int(seen[row, column]), int(seen[row + down, column + right])
    if NOTHING in (first, second) or _is_stair(seen, row, column, down, right):
        return
    excess = _share(solids[first], solids[second], row, column, down, right) - 0.5
    invaded = int(excess > 0)
    for channel in range(3):
        step = signal[channel, row, column] - signal[channel, row + down, column + right]
        signal[channel, row + down * invaded, column + right * invaded] += excess * step


@inlined
def _edges(seen: Singles, row: int, left: int) -> int:
    """A bit for each of eight pixels that differs from the one to its right; then likewise below."""
    start = min(left, seen.shape[1] - simd.WIDTH - 1)  # The last column has no right-hand neighbour.
    sideways = simd.bits(simd.load(seen, (row, start)) != simd.load(seen, (row, start + 1)))
    below = simd.load(seen, (min(row + 1, len(seen) - 1), left))
    return int(sideways >> (left - start) | simd.bits(simd.load(seen, (row, left)) != below) << simd.WIDTH)


@inlined
def _has_no_edges(spans: Singles, row: int, column: int) -> bool:
    """Whether one solid fills a tile, and those to its right and below."""
    first, last, below = spans[tiles.FIRST_SOLID], spans[tiles.LAST_SOLID], min(row + 1, spans.shape[1] - 1)
    lowest = min(first[row, column], first[row, column + 1], first[below, column])
    return bool(lowest == max(last[row, column], last[row, column + 1], last[below, column]))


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
    for top in tiles.tops(views[0]):
        for left in tiles.lefts(views[0]):
            if _has_no_edges(spans, top >> 3, left >> 3):
                continue
            for row in range(top, top + tiles.SIZE):
                edges = _edges(seen, row, left)
                while edges:
                    down, column = simd.lowest_bit(edges) >> 3, left + (simd.lowest_bit(edges) & 7)
                    edges &= edges - 1
                    here, there = (row, column), (row + down, column + 1 - down)
                    # Mixing the carpet's rim with the floor would thin and thicken the far line next to it.
                    if not (
                        seen[here] in ground and seen[there] in ground and taped[here] + taped[there] > 0
                    ):
                        _blend(solids, seen, signal, row, column, down)


@pixel_kernel
def label(seen: Singles, taped: Singles, label_of: Bytes, labels: Bytes) -> None:
    """Look up each pixel's label. `label_of` ends with the labels of tape and of nothing."""
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            labels[row, column] = label_of[-2 if taped[row, column] >= 0.5 else int(seen[row, column])]
