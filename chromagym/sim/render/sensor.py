"""The sensor: motion blur, exposure, clipping, gamma 2, dark blue corners, noise and 8 bits."""

import functools
import math

import numpy as np

from chromagym.arrays import Bytes, Records, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import blur, simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.tiles import Window
from chromagym.sim.render.vectors import Vector, load_color, scaled, store_color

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
def _level(signal: Lanes, white: np.float32) -> Lanes:
    return simd.rough_sqrt(simd.minimum(simd.maximum(signal, 1e-20), white))


@inlined
def _to_ycbcr(rgb: Vector, scales: Vector) -> Vector:
    """Full-range BT.601 of `rgb` times `scales`, with Cb and Cr centred on zero."""
    red, green, blue = rgb
    luma = red * (scales[0] * 0.299) + green * (scales[1] * 0.587) + blue * (scales[2] * 0.114)
    return luma, (blue * scales[2] - luma) * (1 / 1.772), (red * scales[0] - luma) * (1 / 1.402)


@inlined
def _to_rgb(luma: Lanes, cb: Lanes, cr: Lanes) -> Vector:
    return luma + cr * 1.402, luma - cb * 0.344136 - cr * 0.714136, luma + cb * 1.772


@inlined
def _vignette(pixel: Vector, corner: Lanes) -> Vector:
    """`corner` is the squared radius, 1 at a corner of the picture."""
    luma, cb, cr = pixel
    stray = simd.minimum(luma, _CORNER_FADE_LEVELS)
    return (
        luma * (1 - corner * _CORNER_LOSS[0]),
        cb - (cb - stray * (_CORNER_CHROMA[0] / _CORNER_FADE_LEVELS)) * corner * _CORNER_LOSS[1],
        cr - (cr - stray * (_CORNER_CHROMA[1] / _CORNER_FADE_LEVELS)) * corner * _CORNER_LOSS[2],
    )


@inlined
def _noisy(pixel: Vector, deviates: Singles, starts: tuple[int, int, int], scale: float) -> Vector:
    """The standard deviations of Y, Cb and Cr are a minimax fit to seven surfaces seen by ten real ERS-7s."""
    luma, cb, cr = pixel
    redness = simd.absolute(cr)
    luma_sd = luma * (0.0071 * scale) + cb * (0.0083 * scale) - cr * (0.0059 * scale) + 0.38 * scale
    luma_sd = simd.maximum(luma_sd + redness * (0.0131 * scale), 0.6 * scale)
    cb_sd = luma * (0.0042 * scale) - cr * (0.0158 * scale) + redness * (0.0217 * scale) + 1.92 * scale
    return (
        luma + simd.load(deviates, (starts[0],)) * luma_sd,
        cb + simd.load(deviates, (starts[1],)) * cb_sd,
        cr + simd.load(deviates, (starts[2],)) * (1.68 * scale),
    )


@inlined
def _scramble(state: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@pixel_kernel
def develop(
    planes: Singles,
    margin: int,
    width: int,
    drawn: Window,
    window: Window,
    across_px: float,
    down_px: float,
    passes: Records,
    gains: Singles,
    vignetting: float,
    noise: float,
    deviates: Singles,
    seed: int,
    ycbcr: bool,
    line: Singles,
    image: Bytes,
) -> None:
    """Turn a window of the signal into `image`, whose rows are padded to whole packets.

    `planes` has the signal between margins, valid within `drawn`, and then room for the blur's rings.
    It moves by `across_px` and `down_px` while it is exposed. A signal × gain of 1 is white. Each row takes
    three passes through `line`: one long pass would wait on its own results.
    """
    height, packets = len(image), range(window[0], window[2], simd.WIDTH)
    key, wrap = _scramble(np.uint64(seed)), _NOISE_TABLE - 1
    count, growth = blur.plan(passes, across_px, down_px, margin, drawn[3])
    roots = math.sqrt(gains[0] / growth), math.sqrt(gains[1] / growth), math.sqrt(gains[2] / growth)
    scales, per_pixel = scaled(roots, simd.splat(255)), vignetting * 4 / (width * width + height * height)
    for left in packets:
        across = simd.ramp() + (left - (width - 1) / 2)
        simd.store(line, (3, 0, left), across * across * per_pixel)
    for row in range(drawn[1] - blur.lead(passes, count), min(window[3], height)):
        blur.advance(planes, margin, passes, count, row, drawn)
        if row < window[1]:
            continue
        taps = blur.taps_of(passes[max(count - 1, 0)], row, drawn)
        for channel in range(len(planes)):
            white = np.float32(growth / gains[channel])
            if count:
                for left in packets:
                    signal = blur.smeared(planes, channel, left + margin, taps)
                    simd.store(line, (channel, 0, left), _level(signal, white))
            else:
                for left in packets:
                    signal = simd.load(planes, (channel, row, left + margin))
                    simd.store(line, (channel, 0, left), _level(signal, white))
        down = row - (height - 1) / 2
        for left in packets:
            pixel = _to_ycbcr(load_color(line, 0, left), scales)
            store_color(
                line, 0, left, _vignette(pixel, simd.load(line, (3, 0, left)) + down * down * per_pixel)
            )
        draw = int(np.int64(_scramble(key + np.uint64(row)) >> np.uint64(1)))
        for left in packets:
            starts = (draw & wrap) + left, (draw >> 20 & wrap) + left, (draw >> 40 & wrap) + left
            luma, cb, cr = _noisy(load_color(line, 0, left), deviates, starts, noise)
            pixel = (luma + 0.5, cb + 128.5, cr + 128.5) if ycbcr else _to_rgb(luma + 0.5, cb, cr)
            simd.store_pixels(image, (row, left, 0), pixel)
