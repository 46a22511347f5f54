"""A picture of any size, boiled down to a grid of samples and then to its few distinct colours."""

import math

import numpy as np

from chromagym.arrays import Bytes, Ints, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.vision import surfaces

GRID = 32
"""Samples along each side of a picture."""
MOST = 72
# A swatch's columns, after its three levels. A sample has the first five.
WEIGHT, HINT, ACROSS, DOWN, AREA = 3, 4, 5, 6, 7
NO_HINT = 255

_STEPS = 20
_STEP_OF = np.minimum(
    (np.log(np.arange(256) + surfaces.TOE) - surfaces.BLACK)
    / (surfaces.WHITE - surfaces.BLACK)
    * (_STEPS - 1),
    _STEPS - 2,
).astype(np.int32)
_STEP_OF[surfaces.CLIPPED :] = _STEPS - 1
_SLOTS = 2048
_GLANCE = 3


class Sampler:
    """Holds the latest picture's samples, and the room that the kernels work in."""

    def __init__(self) -> None:
        self.samples = np.zeros((GRID**2, 5), np.float32)
        self._columns, self._swatches = np.zeros((2, GRID, 3), np.uint32), np.zeros((MOST, 8), np.float32)
        self._slots, self._keys = np.zeros(_SLOTS, np.int32), np.zeros(GRID**2 + 1, np.int32)
        self._sums, self._places = np.zeros((GRID**2 + 1, 7), np.float32), np.zeros((4, MOST), np.float32)
        self._look = np.zeros((2, 3 * _STEPS), np.float32)

    def glance(self, image: Bytes, hints: Bytes) -> float:
        """From a third of the samples: how much the histograms differ from the last glance's, from 0 to 1."""
        _take_samples(image.reshape(len(image), -1), hints, _GLANCE, self._columns, self.samples)
        return _change_of_look(self.samples, self._look)

    def swatches(self, image: Bytes, hints: Bytes) -> Singles:
        """Take all the samples, and pool them. The result lasts until the next call."""
        _take_samples(image.reshape(len(image), -1), hints, 1, self._columns, self.samples)
        self._slots.fill(0)
        found = self._swatches[: _gather(self.samples, self._slots, self._keys, self._sums, self._swatches)]
        _temper(found, self._places)
        return found


@pixel_kernel
def _take_samples(rows: Bytes, hints: Bytes, every: int, columns: Ints, samples: Singles) -> None:
    """Fill one sample in `every` with the mean of four nearby pixels. Edges and near-black weigh little."""
    height, width = len(rows), rows.shape[1] // 3
    apart = 1 + min(height, width) // 400
    for index in range(2 * GRID):  # Odd rows are staggered.
        own, left = columns[index & 1, index // 2], (2 * index + 1) * width // (4 * GRID)
        own[0], own[1] = 3 * left, 3 * min(left + apart, width - 1)
        own[2] = (2 * index + 1) * hints.shape[1] // (4 * GRID)
    for row in range(GRID):
        top = (2 * row + 1) * height // (2 * GRID)
        upper, lower = rows[top], rows[min(top + apart, height - 1)]
        hinted, places, out = hints[top * len(hints) // height], columns[row & 1], samples[row * GRID :]
        for column in range(-row * GRID % every, GRID, every):
            rough, peak = 0, 0
            for channel in range(3):
                left, right = np.uint32(places[column, 0] + channel), np.uint32(places[column, 1] + channel)
                a, b = np.int32(upper[left]), np.int32(upper[right])
                c, d = np.int32(lower[left]), np.int32(lower[right])
                out[column, channel] = np.float32(a + b + c + d) * np.float32(0.25)
                rough += int(abs(a - d) + abs(b - c))
                peak = max(peak, int(a + b + c + d))
            allowed = (30 + peak // 8) ** 2
            lit = min(max(peak - 24, 0), 96)
            out[column, WEIGHT] = np.float32(lit * allowed) / np.float32(96 * (allowed + rough * rough))
            out[column, HINT] = hinted[places[column, 2]]


@pixel_kernel
def _change_of_look(samples: Singles, look: Singles) -> float:
    """How much a picture's channel histograms differ from `look`, from 0 to 1. They then replace it."""
    old, new = look[0], look[1]
    for index in range(len(new)):
        old[index], new[index] = new[index], 0
    for index in range(0, len(samples), _GLANCE):
        for channel in range(3):
            new[channel * _STEPS + _STEP_OF[int(samples[index, channel])]] += _GLANCE / len(samples)
    most = 0.0
    for channel in range(3):
        moved = 0.0
        for step in range(channel * _STEPS, (channel + 1) * _STEPS):
            moved += abs(new[step] - old[step]) / 2
        most = max(most, moved)
    return most


@inlined
def _key(sample: Singles) -> int:
    key = int(sample[HINT])
    for channel in range(3):
        key = key * _STEPS + _STEP_OF[int(sample[channel])]
    return key


@pixel_kernel
def _gather(samples: Singles, slots: Ints, keys: Ints, sums: Singles, swatches: Singles) -> int:
    """Pool samples of like colour and hint into the MOST largest swatches, and count those."""
    used = 0
    for index in range(len(samples)):
        sample = samples[index]
        key = _key(sample)
        slot = (key * 40503 >> 5) & (_SLOTS - 1)
        while slots[slot] and keys[slots[slot]] != key:
            slot = (slot + 1) & (_SLOTS - 1)
        if not slots[slot]:
            used += 1
            for column in range(7):
                sums[used, column] = 0
            slots[slot], keys[used], sums[used, HINT] = used, key, sample[HINT]
        pool, weight = sums[slots[slot]], sample[WEIGHT]
        for channel in range(3):
            pool[channel] += weight * sample[channel]
        pool[WEIGHT] += weight
        pool[ACROSS] += weight * np.float32((index % GRID + 0.5) * 2 / GRID - 1)
        pool[DOWN] += weight * np.float32((index // GRID + 0.5) * 2 / GRID - 1)
    least, count = 0.3, used
    while count > MOST:
        least, count = least * 1.15, 0
        for index in range(1, used + 1):
            count += sums[index, WEIGHT] > least
    count = 0
    for index in range(1, used + 1):
        pool = sums[index]
        if pool[WEIGHT] > least and min(pool[0], pool[1], pool[2]) < surfaces.CLIPPED * pool[WEIGHT]:
            for column in range(7):
                swatches[count, column] = pool[column] / (1 if column in (WEIGHT, HINT) else pool[WEIGHT])
            count += 1
    return count


@pixel_kernel
def _temper(swatches: Singles, places: Singles) -> None:
    """Turn counts into weights as evidence. A surface is one witness, and its size adds little."""
    for index in range(len(swatches)):
        red = math.log(swatches[index, 0] + surfaces.TOE)
        green = math.log(swatches[index, 1] + surfaces.TOE)
        blue = math.log(swatches[index, 2] + surfaces.TOE)
        places[0, index], places[1, index] = (red - green) / 0.25, (blue - green) / 0.25
        places[2, index], places[3, index] = (red + green + blue) / 3, swatches[index, WEIGHT] / GRID**2
    for index in range(len(swatches)):
        alike = np.float32(0)
        for other in range(len(swatches)):
            a, b = places[0, other] - places[0, index], places[1, other] - places[1, index]
            c = places[2, other] - places[2, index]
            near = np.float32(1) / (np.float32(1) + a * a + b * b + c * c)
            alike += places[3, other] * near * near * near
        swatches[index, AREA] = places[3, index]
        swatches[index, WEIGHT] = 2 * places[3, index] * alike**-surfaces.TEMPER
