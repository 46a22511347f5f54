"""The sensor: motion blur, exposure, clipping, gamma 2, dark blue corners, noise and 8 bits."""

import functools
import math
from typing import TypeAlias

import numpy as np

from chromagym.arrays import Bytes, Singles
from chromagym.jit import inlined, pixel_kernel
from chromagym.sim.render import simd
from chromagym.sim.render.simd import Lanes
from chromagym.sim.render.tiles import Window
from chromagym.sim.render.vectors import Vector, load_color, scaled, store_color

Pass: TypeAlias = tuple[float, float, float]
"""One pass of blur: a step across, a step down, and how many such steps it averages over."""
Tap: TypeAlias = tuple[int, int, np.float32]
"""Row, column and weight."""

SHARP = (0.0, 0.0, 1.0)

_TAPS = 5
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
def _extend(padded: Singles, window: Window, columns: int, rows: int) -> None:
    """Repeat the window's border outward by some columns and rows."""
    start, top, end, bottom = window
    for channel in range(3):
        for row in range(top, bottom):
            first, last = padded[channel, row, start], padded[channel, row, end - 1]
            for step in range(0, columns, simd.WIDTH):
                simd.store(padded, (channel, row, start - step - simd.WIDTH), simd.splat(first))
                simd.store(padded, (channel, row, end + step), simd.splat(last))
        beyond = -(-columns // simd.WIDTH) * simd.WIDTH
        for step in range(rows):
            for left in range(start - beyond, end + beyond, simd.WIDTH):
                simd.store(padded, (channel, top - 1 - step, left), simd.load(padded, (channel, top, left)))
                lowest = simd.load(padded, (channel, bottom - 1, left))
                simd.store(padded, (channel, bottom + step, left), lowest)


@inlined
def _tap(step: int, smear: Pass) -> Tap:
    across, down, span = smear
    weight = max(min(step + 0.5, span / 2) - max(step - 0.5, -span / 2), 0) / span
    return round(step * down), round(step * across), np.float32(weight)


@inlined
def _smeared(picture: Singles, channel: int, row: int, left: int, taps: tuple[Tap, Tap]) -> Lanes:
    (row_1, left_1, inner), (row_2, left_2, outer) = taps
    middle = np.float32(1) - np.float32(2) * (inner + outer)
    near = simd.load(picture, (channel, row + row_1, left + left_1))
    near += simd.load(picture, (channel, row - row_1, left - left_1))
    far = simd.load(picture, (channel, row + row_2, left + left_2))
    far += simd.load(picture, (channel, row - row_2, left - left_2))
    return simd.load(picture, (channel, row, left)) * middle + near * inner + far * outer


@inlined
def _smear(picture: Singles, window: Window, taps: tuple[Tap, Tap], out: Singles) -> None:
    for channel in range(3):
        for row in range(window[1], window[3]):
            for left in range(window[0], window[2], simd.WIDTH):
                simd.store(out, (channel, row, left), _smeared(picture, channel, row, left, taps))


@pixel_kernel
def blur(planes: Singles, margin: int, window: Window, across: float, down: float) -> tuple[int, Pass]:
    """Blur a window of `planes[0]`, which moves by `across` and `down` pixels while it is exposed.

    A long streak is five copies of one a fifth as long. The last pass is left to `develop`, which saves a
    trip through memory. Returns the plane for it to read, and that pass.
    """
    window = window[0] + margin, window[1] + margin, window[2] + margin, window[3] + margin
    longest = max(abs(across), abs(down))
    length, plane = min(longest, 2.0 * margin), 0
    while length > 1:
        spacing = max(length / _TAPS, 1.0)
        smear = across * spacing / longest, down * spacing / longest, length / spacing
        taps = _tap(1, smear), _tap(2, smear)
        _extend(planes[plane], window, abs(taps[1][1]), abs(taps[1][0]))
        # Taps fall on whole pixels. The next pass makes up the variance that rounding them lost.
        variance = 2 * (round(spacing) ** 2 + round(2 * spacing) ** 2) / _TAPS
        length = math.sqrt(max(length**2 - 12 * variance, spacing**2))
        if length <= 1:
            return plane, smear
        _smear(planes[plane], window, taps, planes[1 - plane])
        plane = 1 - plane
    return plane, SHARP


@inlined
def _exposed(picture: Singles, row: int, left: int, taps: tuple[Tap, Tap]) -> Vector:
    if not taps[0][2]:
        return load_color(picture, row, left)
    red, green = _smeared(picture, 0, row, left, taps), _smeared(picture, 1, row, left, taps)
    return red, green, _smeared(picture, 2, row, left, taps)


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
    stray = simd.minimum(luma, _CORNER_FADE_LEVELS)
    return (
        luma - luma * corner * _CORNER_LOSS[0],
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
    padded: Singles,
    margin: int,
    width: int,
    window: Window,
    smear: Pass,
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

    A signal × gain of 1 is white. Each row takes two passes through `line`: one long pass would wait on its
    own results.
    """
    height, packets = len(image), range(window[0], window[2], simd.WIDTH)
    per_pixel = simd.splat(math.sqrt(vignetting * 4 / (width**2 + height**2)))
    key, wrap = _scramble(np.uint64(seed)), _NOISE_TABLE - 1
    gain = scaled(gains, simd.splat(255**2))
    taps = _tap(1, smear), _tap(2, smear)
    leftmost = (simd.ramp() - (width - 1) / 2) * per_pixel
    for _ in range(0, window[0], simd.WIDTH):
        # Step by step, to round as in a whole row. Going through memory keeps LLVM from joining the steps.
        simd.store(line, (0, 0, 0), leftmost + per_pixel * simd.WIDTH)
        leftmost = simd.load(line, (0, 0, 0))
    for row in range(window[1], min(window[3], height)):
        across, down = leftmost, per_pixel * (row - (height - 1) / 2)
        for left in packets:
            red, green, blue = _exposed(padded, row + margin, left + margin, taps)
            pixel = _to_ycbcr((_level(red * gain[0]), _level(green * gain[1]), _level(blue * gain[2])))
            store_color(line, 0, left, _vignette(pixel, across * across + down * down))
            across += per_pixel * simd.WIDTH
        draw = int(np.int64(_scramble(key + np.uint64(row)) >> np.uint64(1)))
        for left in packets:
            starts = (draw & wrap) + left, (draw >> 20 & wrap) + left, (draw >> 40 & wrap) + left
            luma, cb, cr = _noisy(load_color(line, 0, left), deviates, starts, noise)
            pixel = (luma + 0.5, cb + 128.5, cr + 128.5) if ycbcr else _to_rgb(luma + 0.5, cb, cr)
            simd.store_pixels(image, (row, left, 0), pixel)
