"""The sensor: motion blur, exposure, clipping, gamma 2, dark blue corners, noise and 8 bits."""

import functools
import math

import numpy as np

from chromagym.arrays import Bytes, Ints, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.vectors import Vector

MAX_TAPS = 64
_ONE_PASS_PX = 7
_NOISE_TABLE = 1 << 14
_NOISE_UNITS = 24  # Table steps to a standard deviation.

# What Y, Cb − 155 and Cr − 129 lose at a corner, fitted to rUNSWift's correction table. It grows as radius².
_CORNER_LOSS = (0.343, 0.473, 0.563)
_CORNER_CHROMA = (155 - 128, 129 - 128)
_CORNER_FADE_LEVELS = 40  # The tint is stray light, so it fades out below this Y and darkness stays black.


@functools.cache
def noise_table(width: int) -> Ints:
    """Normal deviates. Each row of a frame reads a stretch that starts at a seeded offset."""
    deviates = np.random.default_rng(0).standard_normal(_NOISE_TABLE + width)
    deviates = (deviates - deviates.mean()) / deviates.std()
    return np.asarray(np.rint(deviates * _NOISE_UNITS).clip(-127, 127), np.int8)


@pixel_kernel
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


@pixel_kernel
def _streak(
    across: float, down: float, length: float, spacing: float, offsets: Ints, weights: Singles
) -> int:
    """Set and count taps, `spacing` pixels apart, that average over `length` spacings in a direction."""
    reach = math.ceil(length / 2 - 0.501)
    for tap in range(2 * reach + 1):
        step = tap - reach
        offsets[tap, 0], offsets[tap, 1] = round(step * spacing * down), round(step * spacing * across)
        weights[tap] = (min(step + 0.5, length / 2) - max(step - 0.5, -length / 2)) / length
    return 2 * reach + 1


@inlined
def _gather(padded: Singles, row: int, left: int, offsets: Ints, weights: Singles, taps: int) -> Vector:
    red = green = blue = simd.splat(0)
    for tap in range(taps):
        y, x = row + offsets[tap, 0], left + offsets[tap, 1]
        red += simd.load(padded, (0, y, x)) * weights[tap]
        green += simd.load(padded, (1, y, x)) * weights[tap]
        blue += simd.load(padded, (2, y, x)) * weights[tap]
    return red, green, blue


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
) -> tuple[int, int]:
    """Prepare the blur of a picture that moves by `across` and `down` pixels while it is exposed.

    The picture is in `planes[0]`. A long streak is a short one repeated, so the short one is applied here,
    into `planes[1]`. Returns the plane to develop and the number of taps that are left to apply to it.
    """
    length = max(abs(across), abs(down))
    if length <= 1:
        return 0, _streak(0.0, 0.0, 1.0, 1.0, offsets, weights)
    across, down = across / length, down / length
    length, plane, spacing = min(length, margin), 0, 1.0
    columns, rows = math.ceil(abs(across) * length), math.ceil(abs(down) * length)
    if length > _ONE_PASS_PX:
        plane, spacing = 1, length / (int(math.sqrt(length) / 2) * 2 + 1)
        taps = _streak(across, down, spacing, 1.0, offsets, weights)
        _extend(planes[0], margin, width, height, columns, rows)
        for row in range(margin, margin + height):
            for left in range(margin, margin + width, simd.WIDTH):
                signal = _gather(planes[0], row, left, offsets, weights, taps)
                for channel in range(3):
                    simd.store(planes, (1, channel, row, left), signal[channel])
    _extend(planes[plane], margin, width, height, columns, rows)
    return plane, _streak(across, down, length / spacing, spacing, offsets, weights)


@inlined
def _level(signal: Lanes) -> Lanes:
    return simd.sqrt(simd.minimum(simd.maximum(signal, 0), 255 * 255))


@inlined
def _to_ycbcr(red: Lanes, green: Lanes, blue: Lanes) -> Vector:
    """Full-range BT.601, with Cb and Cr centred on zero."""
    luma = red * 0.299 + green * 0.587 + blue * 0.114
    return luma, (blue - luma) * (1 / 1.772), (red - luma) * (1 / 1.402)


@inlined
def _to_rgb(luma: Lanes, cb: Lanes, cr: Lanes) -> Vector:
    return luma + cr * 1.402, luma - cb * 0.344136 - cr * 0.714136, luma + cb * 1.772


@inlined
def _vignette(luma: Lanes, cb: Lanes, cr: Lanes, corner: Lanes) -> Vector:
    """`corner` is the squared radius, 1 at a corner of the picture."""
    stray = simd.minimum(luma * (1 / _CORNER_FADE_LEVELS), 1)
    return (
        luma - luma * corner * _CORNER_LOSS[0],
        cb - (cb - stray * _CORNER_CHROMA[0]) * corner * _CORNER_LOSS[1],
        cr - (cr - stray * _CORNER_CHROMA[1]) * corner * _CORNER_LOSS[2],
    )


@inlined
def _noise_levels(luma: Lanes, cb: Lanes, cr: Lanes) -> Vector:
    """Standard deviations of Y, Cb and Cr: a minimax fit to seven surfaces seen by ten real ERS-7s."""
    redness = simd.absolute(cr)
    return (
        simd.maximum(luma * 0.0071 + cb * 0.0083 - cr * 0.0059 + redness * 0.0131 + 0.38, 0.6),
        luma * 0.0042 - cr * 0.0158 + redness * 0.0217 + 1.92,
        simd.splat(1.68),
    )


@inlined
def _octet(level: Lanes) -> Lanes:
    return simd.minimum(simd.maximum(level + 0.5, 0), 255)


@inlined
def _scramble(state: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@pixel_kernel
def develop(
    padded: Singles,
    margin: int,
    width: int,
    offsets: Ints,
    weights: Singles,
    taps: int,
    gains: Singles,
    vignetting: float,
    noise: float,
    deviates: Ints,
    seed: int,
    ycbcr: bool,
    image: Bytes,
) -> None:
    """Turn the signal into `image`, whose rows are padded to whole packets. A signal × gain of 1 is white."""
    height = len(image)
    red_gain, green_gain, blue_gain = gains[0] * 255**2, gains[1] * 255**2, gains[2] * 255**2
    per_pixel, strength = vignetting * 4 / (width**2 + height**2), noise / _NOISE_UNITS
    key, wrap = _scramble(np.uint64(seed)), _NOISE_TABLE - 1
    for row in range(height):
        draw = np.int64(_scramble(key + np.uint64(row)) >> np.uint64(1))
        starts = draw & wrap, draw >> 20 & wrap, draw >> 40 & wrap
        for left in range(0, width, simd.WIDTH):
            red, green, blue = _gather(padded, row + margin, left + margin, offsets, weights, taps)
            luma, cb, cr = _to_ycbcr(
                _level(red * red_gain), _level(green * green_gain), _level(blue * blue_gain)
            )
            across = simd.ramp() + left - (width - 1) / 2
            corner = (across * across + (row - (height - 1) / 2) ** 2) * per_pixel
            luma, cb, cr = _vignette(luma, cb, cr, corner)
            levels = _noise_levels(luma, cb, cr)
            luma += simd.load(deviates, (starts[0] + left,)) * strength * levels[0]
            cb += simd.load(deviates, (starts[1] + left,)) * strength * levels[1]
            cr += simd.load(deviates, (starts[2] + left,)) * strength * levels[2]
            pixel = (luma, cb + 128, cr + 128) if ycbcr else _to_rgb(luma, cb, cr)
            simd.store_pixels(image, (row, left, 0), (_octet(pixel[0]), _octet(pixel[1]), _octet(pixel[2])))
