"""Patches and bands of other light: tiles where a surface that is plain elsewhere is brighter or tinted."""

import numpy as np

from chromagym.arrays import Bools, Bytes, Floats, Ints, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.vision import light_fit, relabel, surfaces, swatches
from chromagym.vision.light_search import LightFinder

_BRIGHTNESSES = (-0.6, -0.45, -0.3, -0.15, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
_OFFSETS = (
    np.array([(brightness, warmth, 0) for brightness in _BRIGHTNESSES for warmth in (0, -0.12, -0.24, 0.12)])
    @ surfaces.AXES
)
_ODDNESS = 1 - 0.6 * np.abs(_OFFSETS[:, 0] - _OFFSETS[:, 2]) / 2 - 0.1 * np.abs(_OFFSETS[:, 1])
_LEVELS = np.arange(768)
_CELLS = np.rint(
    (np.log(np.minimum(_LEVELS[:, None] * np.exp(-_OFFSETS.T[:, None]), 255) + surfaces.TOE) - surfaces.BLACK)
    / light_fit.STEP
).astype(np.uint8, order="C")
"""By channel, level and offset."""
_PLAIN_CELLS = np.rint(
    (np.log(np.minimum(_LEVELS, 255) + surfaces.TOE) - surfaces.BLACK) / light_fit.STEP
).astype(np.uint8)

_PLACES = (np.arange(relabel.TILES)[:, None] + 0.5) * 2 / relabel.TILES - 1
_EXPLAINED = 2.0 * light_fit.UNIT
_PLAIN = 1.3 * light_fit.UNIT  # A sample with this much evidence needs no other light.
_BETTER = 1.2 * light_fit.UNIT
_GROUND_SHARE = 0.1  # Of the picture. Only so large a surface is trusted to show a patch.
_LEAST_SUPPORT = 16.0 * light_fit.UNIT
_ACROSS, _DOWN = 2, 1  # Tiles whose samples support a tile's light.


def find_patches(samples: Singles, light: Floats, finder: LightFinder, patches: Floats) -> bool:
    """Add to `patches`, which holds each tile's log gains, what its light differs by. True if any does."""
    shares, odd = np.zeros(256, np.float32), np.empty((len(samples), 6), np.int32)
    scales = np.exp(np.array([-light[0] - _PLACES * light[2], -_PLACES * light[1]], np.float32))
    count = _find_odd(samples, scales, finder.tables, finder.likeliest, finder.usual_areas, shares, odd)
    tiles = relabel.TILES, relabel.TILES
    support, is_used = np.zeros((*tiles, len(_OFFSETS)), np.float32), np.zeros(tiles, bool)
    _try_offsets(samples, odd[:count], finder.tables, finder.likeliest, shares, support, is_used)
    return _choose(support, is_used, np.zeros(len(_OFFSETS), np.float32), patches)


@inlined
def _cell(red: int, green: int, blue: int) -> int:
    return (red * light_fit.SIDE + green) * light_fit.SIDE + blue


@pixel_kernel
def _choose(support: Singles, is_used: Bools, near: Singles, patches: Floats) -> bool:
    """Add to each tile the offset with the most support around it, if that is enough."""
    is_found = False
    for row in range(relabel.TILES):
        for column in range(relabel.TILES):
            count = 0
            for down in range(max(row - _DOWN, 0), min(row + _DOWN + 1, relabel.TILES)):
                for across in range(max(column - _ACROSS, 0), min(column + _ACROSS + 1, relabel.TILES)):
                    if is_used[down, across]:
                        keep, weight = np.float32(count > 0), np.float32(1 if down == row else 0.5)
                        for offset in range(len(near)):
                            near[offset] = keep * near[offset] + weight * support[down, across, offset]
                        count += 1
            most, best = _LEAST_SUPPORT, -1
            for offset in range(len(near) if count > 2 else 0):
                if near[offset] * _ODDNESS[offset] > most:
                    most, best = near[offset] * _ODDNESS[offset], offset
            for channel in range(3 if best >= 0 else 0):
                patches[row, column, channel] += _OFFSETS[best, channel]
                is_found = True
    return is_found


@pixel_kernel
def _find_odd(
    samples: Singles,
    scales: Singles,
    tables: Bytes,
    likeliest: Bytes,
    usual: Singles,
    shares: Singles,
    odd: Ints,
) -> int:
    """List and count the samples that the main light leaves unexplained, and sum the others' `shares`.

    A row of `odd` has the levels under the learning light (3), the sample, its clipped channels and evidence.
    `likeliest` is the label in each cell of the tables of evidence, and `usual` each label's learned area.
    """
    side, count = swatches.GRID // relabel.TILES, 0
    for index in range(len(samples)):
        sample, own, clips = samples[index], odd[count], 0
        if sample[swatches.WEIGHT] < 0.4:
            continue
        for channel in range(3):
            scale = (
                scales[0, index // swatches.GRID // side, channel]
                * scales[1, index % swatches.GRID // side, channel]
            )
            own[channel] = min(sample[channel] * scale, len(_PLAIN_CELLS) - 1)
            clips |= (sample[channel] >= surfaces.CLIPPED) << channel
        cell = _cell(_PLAIN_CELLS[own[0]], _PLAIN_CELLS[own[1]], _PLAIN_CELLS[own[2]])
        hint, evidence = int(sample[swatches.HINT]), tables[clips, cell]
        is_as_hinted = hint in (swatches.NO_HINT, np.int64(likeliest[cell]))
        shares[hint] += (hint != swatches.NO_HINT) / len(samples)
        is_colored = 0 < likeliest[cell] < swatches.NO_HINT  # Rare colours have little evidence at best.
        if evidence > (_PLAIN / 2 if is_colored else _PLAIN) and is_as_hinted:
            shares[likeliest[cell]] += 1 / len(samples)
        elif clips < 7:
            own[3], own[4], own[5] = index, clips, evidence if is_as_hinted else 0
            count += 1
    for label in range(1, swatches.NO_HINT):
        shares[label] *= 5 if usual[label] > 2 * _GROUND_SHARE else 1
    return count


@pixel_kernel
def _try_offsets(
    samples: Singles,
    odd: Ints,
    tables: Bytes,
    likeliest: Bytes,
    shares: Singles,
    support: Singles,
    is_used: Bools,
) -> None:
    """Add to each tile's support for each offset the evidence that odd samples gain as a large surface."""
    side = swatches.GRID // relabel.TILES
    for index in range(len(odd)):
        own = odd[index]
        row, column = own[3] // swatches.GRID // side, own[3] % swatches.GRID // side
        table, hint = tables[own[4]], int(samples[own[3], swatches.HINT])
        reds, greens, blues = _CELLS[0, own[0]], _CELLS[1, own[1]], _CELLS[2, own[2]]
        least = max(_EXPLAINED, own[5] + _BETTER)
        for offset in range(len(_OFFSETS)):
            cell = int(np.uint32(_cell(reds[offset], greens[offset], blues[offset])))
            if table[cell] <= least or shares[likeliest[cell]] <= _GROUND_SHARE:
                continue
            if hint in (swatches.NO_HINT, np.int64(likeliest[cell])):
                support[row, column, offset] += table[cell] - own[5]
                is_used[row, column] = True
