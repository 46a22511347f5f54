"""A joint model of colour and light: surfaces are learned once, and the light is found in every picture."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from chromagym.arrays import Bytes, Floats, Singles
from chromagym.checks import InputError
from chromagym.vision import light_fit, swatches
from chromagym.vision.color_map import UNLABELLED, ColorMap
from chromagym.vision.images import checked_image, describe
from chromagym.vision.labeller import Labeller
from chromagym.vision.light_search import HOME, Guess, LightFinder
from chromagym.vision.relabel import TILES
from chromagym.vision.surfaces import surfaces_of

_NO_HINTS = np.full((1, 1), UNLABELLED, np.uint8)
_CENTERS = (np.arange(TILES) + 0.5) * 2 / TILES - 1
_TILE_TERMS = np.stack(np.broadcast_arrays(1.0, _CENTERS, _CENTERS[:, None]), axis=-1)
_CUT = 0.25  # A picture whose histograms moved by this much may be under any light.
_SEARCH_EVERY = 30
_LOYALTY = 1.5


class Light(NamedTuple):
    """An estimate of the light, against that in which the colours were learned."""

    gains: tuple[float, ...] = (1.0, 1.0, 1.0)
    """What it multiplies the three channels' levels by, at the picture's centre."""
    confidence: float = 0.0
    """The share of the picture's distinct colours that it explains as known surfaces."""


class AdaptiveSegmenter:
    """Labels pictures with a `ColorMap`'s colours, under whatever light each was taken."""

    def __init__(
        self,
        color_map: ColorMap,
        *,
        search: bool = True,
        track: bool = True,
        refine: bool = True,
        local: bool = True,
        widen: bool = True,
    ) -> None:
        if not isinstance(color_map, ColorMap):
            raise InputError(f"color_map must be a ColorMap, not {describe(color_map)}")
        self.learned = color_map
        self._search, self._track, self._refine, self._local, self._widen = (
            search,
            track,
            refine,
            local,
            widen,
        )
        self._samples = np.zeros((swatches.GRID**2, 5), np.float32)
        self._seen = np.zeros((swatches.MOST, 7), np.float32)
        if color_map.models:
            self._finder = LightFinder(surfaces_of(color_map))
            self._labeller = Labeller(surfaces_of(color_map))
        self.reset()

    def reset(self) -> None:
        """Forget every picture since the colours were learned."""
        self.light = Light()
        self._light = HOME
        self._look = swatches.blank_look()
        self._since_search = _SEARCH_EVERY
        self._shifts = np.zeros((len(self.learned.models) + 1, 3))
        if self.learned.models:
            self._labeller.forget()

    def segment(self, image: Bytes, expected: Bytes | None = None) -> Bytes:
        image = checked_image(image)
        if not self.learned.models or not image.size:
            return self.learned.segment(image)
        swatches.take_samples(
            image, _NO_HINTS if expected is None else np.ascontiguousarray(expected), self._samples
        )
        is_cut = swatches.change_of_look(self._samples, self._look) > _CUT
        seen = self._seen[: swatches.gather(self._samples, self._seen)]
        if len(seen):
            swatches.temper(seen)
            guess = self._estimate(seen, is_cut)
            self._light = guess.light
            self.light = Light(
                tuple(np.exp(guess.light[0]).tolist()), float(guess.found[:, 6].sum() / seen[:, 3].sum())
            )
        if self._light is HOME:
            return self.learned.segment(image)
        gains = _TILE_TERMS @ self._light
        self._labeller.aim(self._shifts[: len(self._finder.surfaces.labels)], 1.0)
        return self._labeller.label(image, gains, gains)

    def corrected(self, image: Bytes) -> Bytes:
        image = checked_image(image)
        return np.asarray(cv2.transform(image, np.diag(np.exp(-self._light[0]))), np.uint8)

    @property
    def color_map(self) -> ColorMap:
        return self.learned

    def _estimate(self, seen: Singles, is_cut: bool) -> Guess:
        finder = self._finder
        best = finder.follow(seen, self._light, bool(self._light[1:].any()))
        home = finder.judge(seen, HOME)
        best = max(home, best, key=lambda guess: guess.score)
        self._since_search += 1
        if is_cut or self._since_search >= _SEARCH_EVERY:
            self._since_search = 0
            rival = max(finder.search(seen), key=lambda guess: guess.score)
            if rival.score > best.score + (0 if is_cut else _LOYALTY):
                best = rival
        return best
