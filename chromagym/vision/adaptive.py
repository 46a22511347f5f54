"""A joint model of colour and light: surfaces are learned once, and the light is found in every picture."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from chromagym.arrays import Bytes, Floats, Singles
from chromagym.checks import InputError
from chromagym.vision import crosstalk, swatches
from chromagym.vision.color_map import UNLABELLED, ColorMap
from chromagym.vision.images import checked_image, describe
from chromagym.vision.labeller import Aim, Labeller
from chromagym.vision.light_search import HOME, Guess, LightFinder, Verdict, finder_for
from chromagym.vision.patches import find_patches
from chromagym.vision.relabel import TILES
from chromagym.vision.residuals import Residuals, leak_of, model_shifts, relit

_NO_HINTS = np.full((1, 1), UNLABELLED, np.uint8)
_CENTERS = (np.arange(TILES) + 0.5) * 2 / TILES - 1
_TILE_TERMS = np.stack(np.broadcast_arrays(1.0, _CENTERS, _CENTERS[:, None]), axis=-1).reshape(-1, 3)

_CUT = 0.45  # A picture whose histograms moved by this much may be under any light.
_CALM, _FEWEST_RESTS = 0.12, 2  # After a smaller move, a sure estimate stands for so many more pictures.
_MOST_RESTS, _CALM_FOR_A_REST = 6, 6  # When thrifty, for one more with every so many calm ones in a row.
_SLACK, _YOUNG = 2.5, 150  # A new aim empties the table, so thrift holds one that is fewer pictures old.
_SLIP = 0.2  # A fall in the evidence for a unit of weight that calls for a review.
_DROP = 0.1  # So may one that is explained so much worse than the last.
_BELIEVED, _SURE = 0.55, 0.75  # Confidences.
_PATCHES_EVERY, _REVIEW_EVERY, _SEARCH_EVERY = 3, 6, 24  # Estimates. Less often when sure.
_LARGE = 200_000  # Pixels. Beside labelling so many, a review costs little.
_LOYALTY = 2.5  # The evidence by which a distant light must win. Less if the picture changed at once.
_RECALL_WORTH, _HINTS_WORTH = 4.0, 4.0  # In evidence.
_MATRIX_MARGIN, _MATRIX_BELIEVED = 2.0, 0.58  # A matrix can explain more by chance than gains can.
_MATRIX_LEAK = 0.07
_HINTED_HOME = 1.0  # Hints make a small change of light safe to follow, so the head start shrinks.
_JUMP = 0.2  # In log gain. What was refined under one light says nothing of another this far off.


class Light(NamedTuple):
    """An estimate of the light, against that in which the colours were learned."""

    gains: tuple[float, ...] = (1.0, 1.0, 1.0)
    """What it multiplies the three channels' levels by, at the picture's centre."""
    confidence: float = 0.0
    """From 0 to 1: how well the latest picture bears it out. Under 0.55 the estimate is an older one."""


class AdaptiveSegmenter:
    """Labels pictures with a `ColorMap`'s colours, under whatever light each was taken.

    The keywords switch ingredients off: the `search` over all lights, the `track`ing of small changes,
    the shifts that `refine` each colour, `local` differences of light, and the margins that `widen` colours.
    """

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
        self.is_thrifty = False
        """Set it to save time in a calm video, at the price of following a fade up to 0.2 s late."""
        self._search, self._track, self._refine = search, track, refine
        self._local, self._widen = local, widen
        self.reset()

    def reset(self, gains: Sequence[float] = (1.0, 1.0, 1.0)) -> None:
        """Forget every picture since the colours were learned, and start from the light with these gains."""
        if np.shape(gains) != (3,) or not all(0.01 < gain < 100 for gain in gains):
            raise InputError(f"gains must be three numbers between 0.01 and 100, not {gains!r}")
        self.light = Light(tuple(map(float, gains)))
        self._light = HOME if self.light == Light() else np.array([np.log(gains), *HOME[1:]])
        self._sampler = swatches.Sampler()
        self._since_review = self._since_search = self._rests = self._aim_age = 0
        self._obedience, self._is_patchy, self._is_lost = 0.0, False, False
        self._matrix: Floats | None = None
        self._best_fit, self._calm_for = 0.0, 0
        if self.learned.models:
            self._usual = self._finder.surfaces.areas
            self._residuals = Residuals.none(len(self._usual))
            self._aim = self._wanted_aim()

    def segment(self, image: Bytes, expected: Bytes | None = None) -> Bytes:
        """The label of each pixel.

        `expected` is a grid of any size over the picture, of the labels that should be there, or 255.
        It helps to find the light, and may be wrong.
        """
        image, hints = checked_image(image), _checked_hints(expected)
        if not self.learned.models or not image.size:
            return self.learned.segment(image)
        change = self._sampler.glance(image, hints)
        is_cut, is_large = change > _CUT, image.size > 3 * _LARGE
        is_calm = change < _CALM and self.light.confidence > _SURE and self._matrix is None and not is_large
        self._calm_for = self._calm_for + 1 if is_calm else 0
        allowed = min(_FEWEST_RESTS + self.is_thrifty * self._calm_for // _CALM_FOR_A_REST, _MOST_RESTS)
        self._rests = self._rests + 1 if self._calm_for > allowed > self._rests else 0
        self._aim_age += 1
        if self._rests:
            return self._label(image)
        if self._matrix is not None and (is_cut or self._since_search >= _SEARCH_EVERY - 1):
            self._matrix, is_cut = None, True  # It must earn its place again.
            self._go_home()
        if self._matrix is None:
            self._estimate(self._sampler.swatches(image, hints), is_cut, is_large)
        if is_cut and expected is None and self._matrix is None and self._is_lost:
            self._go_home()  # An unrelated picture owes nothing to the last one's light.
        if self._matrix is not None:
            image = crosstalk.undo(image, self._matrix)
            is_first = self._light is HOME and self._since_search == 0
            self._estimate(self._sampler.swatches(image, hints), is_first, is_large=False)
        self._lay_tiles()
        return self._label(image)

    def _label(self, image: Bytes) -> Bytes:
        base = self.learned.segment(image) if self._is_home else None  # It stands outside any patches.
        if base is not None and not self._is_patchy:
            return base
        return self._labeller.label(image, self._aim, *self._tiles, base)

    def corrected(self, image: Bytes) -> Bytes:
        """A picture as it would look under the learning light, by the latest gains and their slopes."""
        image = checked_image(image)
        if self._is_home or not image.size:
            return image.copy()
        image = image if self._matrix is None else crosstalk.undo(image, self._matrix)
        scales = np.exp(-_TILE_TERMS @ self._light).reshape(TILES, TILES, 3).astype(np.float32)
        return np.asarray(
            cv2.multiply(image, cv2.resize(scales, image.shape[1::-1]), dtype=cv2.CV_8U), np.uint8
        )

    @property
    def color_map(self) -> ColorMap:
        """A plain map for the present light at the picture's centre."""
        if self._is_home or not self.learned.models:
            return self.learned
        matrix = np.diag(np.exp(2 * self._light[0]))
        matrix = matrix if self._matrix is None else np.linalg.solve(self._matrix, matrix)
        shifts = model_shifts(self._finder.surfaces, self._residuals.shifts)
        return relit(self.learned, shifts, lambda levels: crosstalk.transformed(levels, matrix))

    @property
    def _is_home(self) -> bool:
        return self._light is HOME and self._matrix is None

    @property
    def _leak(self) -> float:
        return leak_of(self._light) + (0 if self._matrix is None else _MATRIX_LEAK)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in ("_finder", "_labeller")}
        return state | {"_light": None if self._light is HOME else self._light}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _light=HOME if state["_light"] is None else state["_light"])

    @functools.cached_property
    def _finder(self) -> LightFinder:
        return finder_for(self.learned)

    @functools.cached_property
    def _labeller(self) -> Labeller:
        return Labeller(self._finder.surfaces)

    def _go_home(self) -> None:
        self._light, self.light = HOME, Light(confidence=self.light.confidence)
        self._residuals = Residuals.none(len(self._usual))
        self._aim = self._wanted_aim()

    def _lay_tiles(self) -> None:
        """Work out each tile's log gains, under the main light and under any patch of another."""
        gains = (_TILE_TERMS @ self._light).reshape(TILES, TILES, 3)
        patches, finder = gains.copy(), self._finder
        self._tiles = gains, patches
        self._is_patchy = (
            self._local
            and (self._is_patchy or self._since_review % _PATCHES_EVERY == 0)
            and self.light.confidence > 0.8 * _BELIEVED
            and find_patches(self._sampler.samples, self._light, finder, patches)
        )

    def _estimate(self, seen: Singles, is_cut: bool, is_large: bool) -> None:
        """Track the light, and look further when the picture changes, fits badly, or it is time."""
        finder, before = self._finder, self._light
        if not len(seen):  # All black, or all white.
            self.light = Light(self.light.gains)
            return
        guess = finder.judge(seen, before)
        verdict = finder.assess(seen, guess, self._usual)
        is_cut |= verdict.confidence < self.light.confidence - _DROP
        is_cut |= verdict.obedience < min(self._obedience - 0.5, 0)
        is_lost = verdict.confidence < _BELIEVED or verdict.obedience < -0.3
        patience = 3 if min(verdict.confidence, verdict.recall) > _SURE and not is_lost else 1
        self._since_review += 1
        self._since_search += 1
        # A fade away from the learning light is not tracked, so it shows as a worse fit.
        fit = guess.evidence / float(seen[:, swatches.WEIGHT].sum())
        is_worse, self._best_fit = fit < self._best_fit - _SLIP, max(self._best_fit, fit)
        if is_cut or is_large or is_worse or self._since_review >= _REVIEW_EVERY * patience:
            is_due = self._since_search >= _SEARCH_EVERY * patience
            verdict = self._review(seen, guess, is_cut, is_cut or is_due or is_lost)
            self._best_fit = fit if self._light is before else self._refit(seen)
        elif self._track and before is not HOME and not is_lost:
            self._light = finder.follow(seen, guess)
        gains = np.exp(self._light[0]) * (1 if self._matrix is None else crosstalk.white_under(self._matrix))
        self.light = Light(tuple(gains.tolist()), verdict.confidence)
        self._obedience, self._is_lost = verdict.obedience, verdict.confidence < _BELIEVED

    def _refit(self, seen: Singles) -> float:
        return self._finder.judge(seen, self._light).evidence / float(seen[:, swatches.WEIGHT].sum())

    def _review(self, seen: Singles, held: Guess, is_cut: bool, may_search: bool) -> Verdict:
        """Take the best light that is believable, and refine the colours under it."""
        finder, self._since_review = self._finder, 0

        def worth(guess: Guess) -> float:
            verdict = finder.assess(seen, guess, self._usual)
            is_far = float(np.abs(guess.light[0] - held.light[0]).max()) > _JUMP
            loyalty = _LOYALTY * (0.4 * (held.light is not HOME and guess.light is not HOME) if is_cut else 1)
            doubt = 1e3 * (verdict.confidence < _BELIEVED) + loyalty * is_far
            doubt += _HINTED_HOME * (guess.light is HOME and verdict.obedience > 0)
            return guess.score + _RECALL_WORTH * verdict.recall + _HINTS_WORTH * verdict.obedience - doubt

        guesses = [finder.settle(seen, held.light, is_cut) if self._track else held]
        if self._search and may_search:
            self._since_search = 0
            guesses += finder.search(seen)
        if self._local and may_search:
            guesses.append(finder.slope(seen, max(guesses, key=worth)))
        home = held if held.light is HOME else finder.judge(seen, HOME)
        best = max([home, *guesses], key=worth)
        verdict = finder.assess(seen, best, self._usual)
        is_open = self._refine and self._matrix is None and self._since_search == 0 and not verdict.obedience
        if (
            is_open
            and verdict.confidence < _SURE
            and self._take_matrix(seen, guesses, max(best.evidence, home.evidence))
        ):
            return verdict
        if verdict.confidence < _BELIEVED:
            best, verdict = held, finder.assess(seen, held, self._usual)
            if verdict.explained > _SURE and held.light is not HOME:  # A close-up, under the same light.
                self._usual = verdict.areas
                verdict = finder.assess(seen, held, self._usual)
        elif verdict.recall > _BELIEVED / 2:
            self._usual = verdict.areas
        moved = np.abs(best.light[0] - held.light[0]).max()
        is_jump = moved > _JUMP
        self._light = best.light
        if is_jump or self._is_home:
            self._residuals = Residuals.none(len(self._usual))
        if self._refine and not self._is_home and verdict.confidence >= _BELIEVED:
            self._residuals = self._residuals.updated(
                finder, seen, best.light, self._leak, 3 if is_jump or is_cut else 1
            )
        aim = self._wanted_aim()
        slack = _SLACK if self.is_thrifty and self._aim_age < _YOUNG else 1
        if is_jump or is_cut or not aim.is_near(self._aim, slack):
            self._aim, self._aim_age = aim, 0
        return verdict

    def _take_matrix(self, seen: Singles, guesses: list[Guess], evidence: float) -> bool:
        """From now on, undo the light by a matrix first, if one gives clearly more than this evidence."""
        for matrix, undone, rest in crosstalk.fits(self._finder, seen, guesses):
            verdict = self._finder.assess(undone, rest, self._finder.surfaces.areas)
            if rest.evidence > evidence + _MATRIX_MARGIN and verdict.confidence > _MATRIX_BELIEVED:
                self._matrix, evidence = matrix, rest.evidence - _MATRIX_MARGIN
        if self._matrix is not None:
            self._go_home()
        return self._matrix is not None

    def _wanted_aim(self) -> Aim:
        return Aim(self._residuals.shifts, self._light[0], self._leak if self._widen else 0.0)


def _checked_hints(expected: object) -> Bytes:
    if expected is None:
        return _NO_HINTS
    if (
        not isinstance(expected, np.ndarray)
        or expected.dtype != np.uint8
        or expected.ndim != 2
        or not expected.size
    ):
        raise InputError(f"expected must be a uint8 array of shape (rows, columns), not {describe(expected)}")
    return np.ascontiguousarray(expected)
