"""The sensor: motion blur, exposure, clipping, gamma 2, dark blue corners, noise and 8 bits."""

import functools
import math

import numpy as np

from chromagym.arrays import Bytes, Ints, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.vectors import Vector, column_of, fixed

MAX_TAPS = 64
_ONE_PASS_PX = 9
_NOISE_TABLE = 1 << 14

# What Y, Cb − 155 and Cr − 129 lose at a corner, fitted to rUNSWift's correction table. It grows as radius².
_CORNER_LOSS = (0.343, 0.473, 0.563)
_CORNER_CHROMA = (155 - 128, 129 - 128)
_CORNER_FADE_LEVELS = 40  # The tint is stray light, so it fades out below this Y and darkness stays black.


@functools.cache
def noise_table(width: int) -> Singles:
    """Normal deviates. Each row of a frame reads a stretch that starts at a seeded offset."""
    deviates = np.random.default_rng(0).standard_normal(_NOISE_TABLE + width)
    return np.asarray((deviates - deviates.mean()) / deviates.std(), np.float32)


@inlined
def _extend(padded: Singles, margin: int, width: int, height: int, columns: int, rows: int) -> None:
    """Repeat the picture's border outward by some columns and rows."""
    for channel in range(3):
        for row in range(margin, margin + height):
            first, last = padded[channel, row, margin], padded[channel, row, margin + width - 1]
            for step in range(0, columns, simd.WIDTH):
                simd.store(padded, (channel, row, margin - step - simd.WIDTH), simd.splat(first))
                simd.store(padded, (channel, row, margin + width + step), simd.splat(last))
        for step in range(1, rows + 1):
            for left in range(0, padded.shape[2], simd.WIDTH):
                top, bottom = margin, margin + height - 1
                simd.store(padded, (channel, top - step, left), simd.load(padded, (channel, top, left)))
                simd.store(padded, (channel, bottom + step, left), simd.load(padded, (channel, bottom, left)))


@inlined
def _streak(
    across: float, down: float, length: float, spacing: float, offsets: Ints, weights: Singles
) -> int:
    """Set and count taps, `spacing` pixels apart, that average over `length` spacings in a direction."""
    reach = math.ceil(length / 2 - 0.501)
    for tap in range(2 * reach + 1):
        step = tap - reach
        offsets[tap, 0], offsets[tap, 1] = round(step * spacing * down), round(step * spacing * across)
        weights[tap] = (min(step + 0.5, length / 2) - max(step - 0.5, -length / 2)) / length
    for tap in range(2 * reach + 1, 2 * reach + 3):
        offsets[tap, 0], offsets[tap, 1], weights[tap] = 0, 0, 0
    return 2 * reach + 1


@inlined
def _smear(planes: Singles, source: int, margin: int, width: int, height: int, offsets: Ints, weights: Singles) -> None:
    """Apply the taps to the picture in one of the two planes, into the other."""
    picture, blurred = planes[source], planes[1 - source]
    for channel in range(3):
        for row in range(margin, margin + height):
            for tap in range(0, len(weights), 3):  # Three to a pass: `_streak` pads them with zeros.
                first, second, third = row + offsets[tap, 0], row + offsets[tap + 1, 0], row + offsets[tap + 2, 0]
                shifts, shares = column_of(offsets[tap:], 1), fixed(weights[tap:])
                for left in range(margin, margin + width, simd.WIDTH):
                    total = simd.load(picture, (channel, first, left + shifts[0])) * shares[0]
                    total += simd.load(picture, (channel, second, left + shifts[1])) * shares[1]
                    total += simd.load(picture, (channel, third, left + shifts[2])) * shares[2]
                    if tap:
                        total += simd.load(blurred, (channel, row, left))
                    simd.store(blurred, (channel, row, left), total)


@pixel_kernel
def blur(
    planes: Singles,
    margin: int,
    width: int,
    height: int,
    across: float,
    down: float,
    offsets: Ints,
    weights: Singles,
) -> int:
    """Blur the picture in `planes[0]`, which moves by `across` and `down` pixels while it is exposed.

    A long streak is a short one repeated, which takes fewer taps. Returns the plane that holds the result.
    """
    length = max(abs(across), abs(down))
    if length <= 1:
        return 0
    across, down, length = across / length, down / length, min(length, margin)
    columns, rows = math.ceil(abs(across) * length / 2), math.ceil(abs(down) * length / 2)
    repeats = 1 if length <= _ONE_PASS_PX else int(math.sqrt(length) / 2) * 2 + 1
    passes = 1 + (repeats > 1)
    for plane in range(passes):
        span, spacing = (float(repeats), length / repeats) if plane else (length / repeats, 1.0)
        taps = _streak(across, down, span, spacing, offsets, weights)
        _extend(planes[plane], margin, width, height, columns, rows)
        _smear(planes, plane, margin, width, height, offsets, weights[:taps])
    return passes % 2


@inlined
def _level(signal: Lanes) -> Lanes:
    return simd.sqrt(simd.minimum(simd.maximum(signal, 0), 255 * 255))


@inlined
def _to_ycbcr(rgb: Vector) -> Vector:
    """Full-range BT.601, with Cb and Cr centred on zero."""
    red, green, blue = rgb
    luma = red * 0.299 + green * 0.587 + blue * 0.114
    return luma, (blue - luma) * (1 / 1.772), (red - luma) * (1 / 1.402)


@inlined
def _to_rgb(luma: Lanes, cb: Lanes, cr: Lanes) -> Vector:
    return luma + cr * 1.402, luma - cb * 0.344136 - cr * 0.714136, luma + cb * 1.772


@inlined
def _vignette(pixel: Vector, corner: Lanes) -> Vector:
    """`corner` is the squared radius, 1 at a corner of the picture."""
    luma, cb, cr = pixel
    stray = simd.minimum(luma * (1 / _CORNER_FADE_LEVELS), 1)
    return (
        luma - luma * corner * _CORNER_LOSS[0],
        cb - (cb - stray * _CORNER_CHROMA[0]) * corner * _CORNER_LOSS[1],
        cr - (cr - stray * _CORNER_CHROMA[1]) * corner * _CORNER_LOSS[2],
    )


@inlined
def _noisy(pixel: Vector, deviates: Singles, starts: tuple[int, int, int], strength: float) -> Vector:
    """The standard deviations of Y, Cb and Cr are a minimax fit to seven surfaces seen by ten real ERS-7s."""
    luma, cb, cr = pixel
    redness = simd.absolute(cr)
    luma_sd = simd.maximum(luma * 0.0071 + cb * 0.0083 - cr * 0.0059 + redness * 0.0131 + 0.38, 0.6)
    cb_sd = luma * 0.0042 - cr * 0.0158 + redness * 0.0217 + 1.92
    return (
        luma + simd.load(deviates, (starts[0],)) * strength * luma_sd,
        cb + simd.load(deviates, (starts[1],)) * strength * cb_sd,
        cr + simd.load(deviates, (starts[2],)) * strength * 1.68,
    )


@inlined
def _octet(level: Lanes) -> Lanes:
    return simd.minimum(simd.maximum(level, 0), 255)


@inlined
def _scramble(state: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@inlined
def _put(line: Singles, left: int, values: Vector) -> None:
    simd.store(line, (0, left), values[0])
    simd.store(line, (1, left), values[1])
    simd.store(line, (2, left), values[2])


@inlined
def _get(line: Singles, left: int) -> Vector:
    return simd.load(line, (0, left)), simd.load(line, (1, left)), simd.load(line, (2, left))


@pixel_kernel
def develop(
    padded: Singles,
    margin: int,
    width: int,
    gains: Singles,
    vignetting: float,
    noise: float,
    deviates: Singles,
    seed: int,
    ycbcr: bool,
    line: Singles,
    image: Bytes,
) -> None:
    """Turn the signal into `image`, whose rows are padded to whole packets. A signal × gain of 1 is white.

    Each row takes several short passes through `line`: one long pass would wait on its own results.
    """
    height, packets = len(image), range(0, width, simd.WIDTH)
    per_pixel = simd.splat(math.sqrt(vignetting * 4 / (width**2 + height**2)))
    key, wrap = _scramble(np.uint64(seed)), _NOISE_TABLE - 1
    for row in range(height):
        for channel in range(3):
            gain = simd.splat(gains[channel] * 255**2)
            for left in packets:
                signal = simd.load(padded, (channel, row + margin, left + margin))
                simd.store(line, (channel, left), _level(signal * gain))
        across, down = (simd.ramp() - (width - 1) / 2) * per_pixel, per_pixel * (row - (height - 1) / 2)
        for left in packets:
            _put(line, left, _vignette(_to_ycbcr(_get(line, left)), across * across + down * down))
            across += per_pixel * simd.WIDTH
        draw = np.int64(_scramble(key + np.uint64(row)) >> np.uint64(1))
        for left in packets:
            starts = (draw & wrap) + left, (draw >> 20 & wrap) + left, (draw >> 40 & wrap) + left
            _put(line, left, _noisy(_get(line, left), deviates, starts, noise))
        for left in packets:
            luma, cb, cr = _get(line, left)
            pixel = (luma + 0.5, cb + 128.5, cr + 128.5) if ycbcr else _to_rgb(luma + 0.5, cb, cr)
            simd.store_pixels(image, (row, left, 0), (_octet(pixel[0]), _octet(pixel[1]), _octet(pixel[2])))
