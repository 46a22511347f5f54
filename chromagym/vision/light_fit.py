"""How well a light explains a picture's swatches, and the kernels that improve a guess or vote for one.

A light is 3 × 3 log gains: at the picture's centre, and their rise from there to its right and lower edges.
Evidence is the log of how much likelier the swatches are as known surfaces than as anything at all.
"""

import math

import numpy as np

from chromagym.arrays import Bytes, Floats, Ints, Singles
from chromagym.jit import inlined, pixel_kernel, stage
from chromagym.vision import surfaces, swatches
from chromagym.vision.surfaces import squared_distance

VOLUME = 8.0
"""Of log levels, over which unknown colours are spread."""
SIDE = 40
"""Cells along each axis of a table of evidence."""
STEP = (surfaces.WHITE - surfaces.BLACK) / (SIDE - 1)
UNIT = 32
"""A table's counts for a unit of evidence."""
TRIALS = np.linspace(-1.3, 1.3, 27)
"""The log gains of each channel that get votes."""

_HINTED, _AGAINST_HINT = 12.0, 0.3


@inlined
def _falloff(squared: np.float32) -> np.float32:
    """A Student's t, whose tails forgive what gains cannot undo."""
    near = np.float32(1) / (np.float32(1) + squared * np.float32(0.1))
    return np.float32((near * near * near) * (near * near * near))


@inlined
def _offsets(
    parts: Singles, part: int, logs: Singles, clips: int
) -> tuple[np.float32, np.float32, np.float32]:
    """From a part's mean. A clipped channel may be as much brighter than the mean as the others are."""
    a, b, c = logs[0] - parts[0, part], logs[1] - parts[1, part], logs[2] - parts[2, part]
    if clips:
        free_a, free_b, free_c = (
            np.float32(~clips & 1),
            np.float32(~clips >> 1 & 1),
            np.float32(~clips >> 2 & 1),
        )
        common = (a * free_a + b * free_b + c * free_c) / (free_a + free_b + free_c)
        a = a if free_a else max(a, common)
        b = b if free_b else max(b, common)
        c = c if free_c else max(c, common)
    return a, b, c


@stage
def _likeliest(
    parts: Singles, labels: Ints, logs: Singles, clips: int, hint: int, each: Singles, bits: Ints
) -> tuple[float, int]:
    """The mixture's density at a colour, and its likeliest part. `bits` is `each` seen as integers."""
    hit = np.float32(1 if hint == swatches.NO_HINT else _HINTED)
    miss = np.float32(1 if hint == swatches.NO_HINT else _AGAINST_HINT)
    total, best = np.float32(0), np.int32(0)
    for part in range(len(each)):
        a, b, c = _offsets(parts, part, logs, clips)
        each[part] = parts[9, part] * _falloff(squared_distance(parts, part, a, b, c))
        each[part] *= hit if labels[part] == hint else miss
        total += each[part]
    for part in range(len(each)):  # Positive floats sort as their bits do, and this form vectorises.
        best = max(best, np.int32(bits[part] & -surfaces.MOST_PARTS | part))
    return float(total), int(best & (surfaces.MOST_PARTS - 1))


@inlined
def _undo(level: float, log_gain: float) -> tuple[float, float, float]:
    """The log level under the learning light, how fast it falls with the gain, and the evidence lost."""
    gain = math.exp(np.float32(log_gain))
    own = level / gain
    kept = (level + surfaces.TOE) / (level + surfaces.TOE * gain)  # The change of variables.
    if own > 255:
        return surfaces.WHITE, 0.0, kept * (255 / own) ** 3
    return math.log(np.float32(own + surfaces.TOE)), own / (own + surfaces.TOE), kept


@pixel_kernel
def explain(
    seen: Singles, parts: Singles, labels: Ints, light: Floats, each: Singles, bits: Ints, found: Singles
) -> float:
    """The E step. Returns the evidence, and fills a row of `found` for each swatch.

    A row holds the offsets from its likeliest part (3), their slopes (3), its inlier weight, and that part.
    `each` is room for a number a part, and `bits` is the same memory as integers.
    """
    evidence = 0.0
    for index in range(len(seen)):
        swatch, row = seen[index], found[index]
        logs, clips, scale = row, int(np.int64(0)), VOLUME  # The offsets then replace the logs.
        for channel in range(3):
            log_gain = light[0, channel] + light[1, channel] * swatch[swatches.ACROSS]
            log_gain += light[2, channel] * swatch[swatches.DOWN]
            logs[channel], row[3 + channel], kept = _undo(swatch[channel], log_gain)
            scale *= kept
            clips |= (swatch[channel] >= surfaces.CLIPPED) << channel
        density, part = _likeliest(parts, labels, logs, clips, int(swatch[swatches.HINT]), each, bits)
        odds = density * scale
        evidence += swatch[swatches.WEIGHT] * math.log(np.float32(1 + odds))
        row[0], row[1], row[2] = _offsets(parts, part, logs, clips)
        row[6], row[7] = swatch[swatches.WEIGHT] * odds / (1 + odds), part
    return evidence


@stage
def _solve(system: Floats, size: int) -> None:
    """Gauss-Jordan on a positive definite system whose right side is the last column."""
    for pivot in range(size):
        for row in range(size):
            factor = 0.0 if row == pivot else system[row, pivot] / system[pivot, pivot]
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        system[row, -1] /= system[row, row]


_PRECISION_ROWS = np.array([[3, 6, 7], [6, 4, 8], [7, 8, 5]])


@pixel_kernel
def improve(
    seen: Singles,
    parts: Singles,
    found: Singles,
    light: Floats,
    anchor: Floats,
    stiffness: Floats,
    system: Floats,
) -> None:
    """The M step: a Gauss-Newton step on as many rows of `light` as `stiffness` has precisions for.

    `system` is zeros: a row for each unknown, and one column more.
    """
    size = len(system)
    for index in range(len(seen)):
        row, part = found[index], int(found[index, 7])
        weight = row[6] * 1.2 / (1 + 0.1 * squared_distance(parts, part, row[0], row[1], row[2]))
        basis = np.float32(1), seen[index, swatches.ACROSS], seen[index, swatches.DOWN]
        for first in range(3):
            for second in range(3):
                pull = weight * row[3 + first] * parts[_PRECISION_ROWS[first, second], part]
                for term in range(len(stiffness)):
                    system[3 * term + first, size] += basis[term] * pull * row[second]
                    for other in range(len(stiffness)):
                        both = basis[term] * basis[other]
                        system[3 * term + first, 3 * other + second] += both * pull * row[3 + second]
    for term in range(len(stiffness)):
        for first in range(3):
            for second in range(3):
                spring = stiffness[term, first, second]
                system[3 * term + first, 3 * term + second] += spring
                system[3 * term + first, size] += spring * (anchor[term, second] - light[term, second])
    _solve(system, size)
    for index in range(size):
        light[index // 3, index % 3] += system[index, size]


@pixel_kernel
def tabulate(
    parts: Singles, labels: Ints, each: Singles, bits: Ints, logs: Singles, evidence: Bytes, likeliest: Bytes
) -> None:
    """Fill flat SIDE³ tables over log levels with a colour's evidence, in UNITs, and its likeliest label."""
    clips, hint = int(np.int64(0)), int(np.int64(swatches.NO_HINT))  # Literals would compile it again.
    for cell in range(SIDE**3):
        logs[0] = surfaces.BLACK + STEP * (cell // SIDE**2)
        logs[1] = surfaces.BLACK + STEP * (cell // SIDE % SIDE)
        logs[2] = surfaces.BLACK + STEP * (cell % SIDE)
        density, part = _likeliest(parts, labels, logs, clips, hint, each, bits)
        likeliest[cell] = labels[part]
        evidence[cell] = min(UNIT * math.log(1 + VOLUME * density) + 0.5, 255)


@pixel_kernel
def vote(seen: Singles, tables: Bytes, spans: Ints, cells: Ints, lost: Singles, votes: Singles) -> None:
    """Add each swatch's evidence for every triple of TRIALS whose blue lies in `spans[red, green]`.

    `tables` has one for each set of clipped channels. `cells` and `lost` are room, by channel and trial.
    """
    for index in range(len(seen)):
        swatch = seen[index]
        clips, weight = 0, swatch[swatches.WEIGHT] / np.float32(UNIT)
        for channel in range(3):
            clips |= (swatch[channel] >= surfaces.CLIPPED) << channel
            for trial in range(len(TRIALS)):
                log, _, kept = _undo(swatch[channel], TRIALS[trial])
                cells[channel, trial] = int((log - surfaces.BLACK) / STEP + 0.5) * SIDE ** (2 - channel)
                lost[channel, trial] = UNIT * math.log(kept)
        table = tables[clips]
        for red in range(len(TRIALS)):
            for green in range(len(TRIALS)):
                start, bias = cells[0, red] + cells[1, green], lost[0, red] + lost[1, green]
                for blue in range(np.uint32(spans[red, green, 0]), np.uint32(spans[red, green, 1])):
                    own = np.float32(table[start + cells[2, blue]])
                    votes[red, green, blue] += weight * max(
                        own + min(bias + lost[2, blue], own), np.float32(0)
                    )


@pixel_kernel
def tally(seen: Singles, found: Singles, sums: Floats) -> None:
    """Add to each part's column its inliers' weighted offsets (3), their weight and their area."""
    for index in range(len(seen)):
        row = found[index]
        own = sums[:, int(row[7])]
        for channel in range(3):
            own[channel] += row[6] * row[channel]
        own[3] += row[6]
        own[4] += row[6] / seen[index, swatches.WEIGHT] * seen[index, swatches.AREA]


@pixel_kernel
def agreement(seen: Singles, found: Singles, labels: Ints) -> tuple[float, float, float]:
    """The explained share of the swatches' weight, the area hinted as a colour, and that which is so."""
    explained, weight, as_hinted, hinted = 0.0, 0.0, 0.0, 0.0
    for index in range(len(seen)):
        swatch, row = seen[index], found[index]
        explained += row[6]
        weight += swatch[swatches.WEIGHT]
        if 0 < swatch[swatches.HINT] < swatches.NO_HINT:
            hinted += swatch[swatches.AREA]
            if labels[int(row[7])] == swatch[swatches.HINT]:
                as_hinted += swatch[swatches.AREA] * row[6] / swatch[swatches.WEIGHT]
    return explained / weight, hinted, as_hinted


@pixel_kernel
def recall(areas: Floats, usual: Floats, likeness: Floats, lit: Floats) -> float:
    """How much of a usual picture's variety of colours is in this one too, from 0 to 1."""
    recalled, total = 0.0, 1e-9
    for part in range(len(usual)):
        if usual[part] > 0:
            then, now = 1e-6, 0.0
            for other in range(len(usual)):
                then += likeness[part, other] * usual[other]
                now += likeness[part, other] * areas[other]
            weight = lit[part] * usual[part] * np.float32(then) ** np.float32(-surfaces.TEMPER)
            recalled += weight * min(3 * now / then, 1)
            total += weight
    return recalled / total
