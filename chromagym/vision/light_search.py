"""Which light a picture was taken under: a vote over all gains, robust EM, and what is plausible."""

import bisect
import functools
import math
import weakref
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Ints, Singles
from chromagym.vision import light_fit
from chromagym.vision.color_map import OTHER, UNLABELLED, ColorMap
from chromagym.vision.light_fit import SIDE, TRIALS
from chromagym.vision.surfaces import AXES, TOE, covariance_of, surfaces_of
from chromagym.vision.swatches import HINT, NO_HINT, WEIGHT

_TO_AXES = np.linalg.inv(AXES)
_USUAL_BRIGHTNESS, _USUAL_WARMTH, _USUAL_TINT = 0.5, 0.22, 0.09
_TAIL = 2.0  # Coloured lamps exist: far out, the cost grows with the log of the distance.
_LEAVING = 1.5  # The cost of any light but the learning light.
_SLOPING = 1.0
_LEAKS = (0.0, 0.025, 0.05, 0.08)  # What gains leave unexplained, for each step of colourfulness.
_COLOR_STEP = 0.17
_MANY_HINTS = 0.25  # Of the picture.
_BACKGROUND_RECALL = 0.5  # The same things may stand somewhere else.
_CANDIDATES, _ROUNDS, _VOTERS = 4, 4, 40


def _precision(brightness: float, warmth: float, tint: float) -> Floats:
    return np.asarray(_TO_AXES @ np.diag(1 / np.square([brightness, warmth, tint])) @ _TO_AXES.T)


_FREE = _precision(1.0, 0.4, 0.13)[None]
_STEADY = _precision(0.05, 0.025, 0.02)[None]
_SLOPE = _precision(0.25, 0.1, 0.04)
_FREE_SLOPED, _STEADY_SLOPED = (np.array([own[0], _SLOPE, _SLOPE]) for own in (_FREE, _STEADY))
_CENTER_ONLY = np.array([[1.0], [0], [0]])
HOME = np.zeros((3, 3))
"""The learning light. It is known by identity."""


def _oddness(brightness: float, warmth: float, tint: float) -> float:
    """Minus the log prior of a light."""
    colored = (warmth / _USUAL_WARMTH) ** 2 + (tint / _USUAL_TINT) ** 2
    return (brightness / _USUAL_BRIGHTNESS) ** 2 / 2 + _TAIL * math.log1p(colored / (2 * _TAIL))


def colorfulness(light: Floats) -> float:
    """How far a light's colour is from the learning light's: the range of its three log gains."""
    gains = light[0].tolist()
    return float(max(gains) - min(gains))


@functools.cache
def _ballot() -> tuple[Singles, Ints]:
    """The prior over all trials, and for each red and green the span of blues that is worth a vote."""
    gains = np.stack(np.meshgrid(TRIALS, TRIALS, TRIALS, indexing="ij"), axis=-1)
    is_open = (np.ptp(gains, axis=-1) < 1.35) & (np.abs(gains.mean(axis=-1)) < 1.05)
    first = is_open.argmax(axis=-1)
    prior = np.full(is_open.shape, -np.inf, np.float32)
    prior[is_open] = [-_oddness(*axes) for axes in (gains[is_open] @ _TO_AXES).tolist()]
    return prior, np.stack([first, first + is_open.sum(axis=-1)], axis=-1)


class Guess(NamedTuple):
    """A light, as `light_fit` states it, and how it fits."""

    light: Floats
    evidence: float
    found: Singles

    @property
    def score(self) -> float:
        """The log posterior, but for continuity."""
        if self.light is HOME:
            return self.evidence
        slopes = self.light[1:]
        sloping = _SLOPING + float(np.vdot(slopes @ _SLOPE, slopes)) / 2 if slopes.any() else 0.0
        return self.evidence - _LEAVING - _oddness(*(self.light[0] @ _TO_AXES).tolist()) - sloping


class Verdict(NamedTuple):
    """Whether a guess can be believed. Any one surface is some known colour under some light."""

    confidence: float
    explained: float
    recall: float
    """How much of the usual variety of colours it finds."""
    obedience: float
    """How far it agrees with the hints, from -1 to 1. Few hints, or none, give about 0."""
    areas: Floats
    """The share of the picture that it gives to each part."""


class LightFinder:
    """Explains swatches by one map's surfaces. It keeps nothing from picture to picture."""

    def __init__(self, color_map: ColorMap) -> None:
        self.surfaces = own = surfaces_of(color_map)
        self.labels = own.labels[own.owners].astype(np.int32)
        self.leaks, self.leakiness, self.likeness = own.leaks(), own.leakiness(), own.likeness()
        self.kinship = self.likeness * (own.owners[:, None] == own.owners)
        levels = np.exp(own.means)
        self.strengths = levels**2 / np.sum(levels**2, axis=1, keepdims=True)
        self._lit = np.clip((levels.max(axis=1) - TOE - 6) / 24, 0, 1)
        self._lit *= np.where(np.isin(self.labels, (OTHER, UNLABELLED)), _BACKGROUND_RECALL, 1)
        self.usual_areas = np.bincount(self.labels, own.areas, 256).astype(np.float32)
        self._least_recall = 0.5 if color_map.scenery is None else 0.0
        weights, leaky = own.commonness(), self.leakiness[:, None] * np.eye(3)
        self._parts = [own.packed(covariance_of(0.08, 0.025) + leak**2 * leaky, weights) for leak in _LEAKS]
        each = np.empty(len(self.labels), np.float32)
        self._room = each, each.view(np.int32)
        evidence, self.likeliest = np.empty(SIDE**3, np.uint8), np.empty(SIDE**3, np.uint8)
        blurred = own.packed(covariance_of(0.08, 0.035) + 0.03**2 * leaky, weights)
        light_fit.tabulate(
            blurred, self.labels, *self._room, np.empty(3, np.float32), evidence, self.likeliest
        )
        tables = [evidence.reshape((SIDE,) * 3)]
        for axis in range(3):  # A clipped channel is the best of all that it may stand for.
            tables += [np.flip(np.maximum.accumulate(np.flip(table, axis), axis), axis) for table in tables]
        self.tables = np.array(tables).reshape(8, -1)

    def parts_allowing(self, leak: float) -> Singles:
        """The mixture, widened for leaks of this size."""
        return self._parts[min(bisect.bisect_left(_LEAKS, leak), len(_LEAKS) - 1)]

    def parts_for(self, light: Floats) -> Singles:
        """The mixture, wider for a more coloured light."""
        return self._parts[min(int(colorfulness(light) / _COLOR_STEP), len(_LEAKS) - 1)]

    def assess(self, seen: Singles, guess: Guess, lately: Floats) -> Verdict:
        """A guess must explain the picture, and find in it what was learned, seen `lately`, or hinted."""
        areas = self.tally(seen, guess)[4]
        explained, hinted, as_hinted = light_fit.agreement(seen, guess.found, self.labels)
        obedience = (2 * as_hinted - hinted) / max(hinted, _MANY_HINTS)
        as_hinted /= hinted + 0.02
        recall = max(light_fit.recall(areas, self.surfaces.areas, self.likeness, self._lit), as_hinted)
        support = max(recall, light_fit.recall(areas, lately, self.likeness, self._lit), self._least_recall)
        confidence = min(math.sqrt(max(explained, as_hinted) * support), support + 0.1)
        return Verdict(confidence, explained, recall, obedience, areas)

    def judge(self, seen: Singles, light: Floats, parts: Singles | None = None) -> Guess:
        """How well a light explains the swatches."""
        parts = self.parts_for(light) if parts is None else parts
        found = np.empty((len(seen), 8), np.float32)
        return Guess(light, light_fit.explain(seen, parts, self.labels, light, *self._room, found), found)

    def tally(self, seen: Singles, guess: Guess) -> Floats:
        """Five rows by part: its inliers' weighted offsets (3), their weight and their area."""
        sums = np.zeros((5, len(self.labels)))
        light_fit.tally(seen, guess.found, sums)
        return sums

    def follow(self, seen: Singles, guess: Guess) -> Floats:
        """The light a moment later. What the picture does not settle stays as it was."""
        light = guess.light.copy()
        stiffness = _STEADY_SLOPED if light[1, 0] else _STEADY
        anchor = light * _CENTER_ONLY
        self._improve(seen, guess, light, anchor, stiffness)
        return light

    def settle(self, seen: Singles, light: Floats, is_free: bool) -> Guess:
        """The nearest good light. Unless it `is_free`, it is held to the one given."""
        if is_free or light is HOME:
            return self._refine(seen, light * _CENTER_ONLY, _FREE, _ROUNDS)
        return self._refine(seen, light, _STEADY_SLOPED if light[1, 0] else _STEADY, 1)

    def slope(self, seen: Singles, guess: Guess) -> Guess:
        """The same light, let vary across the picture."""
        return self._refine(seen, guess.light, _FREE_SLOPED, 2 * _ROUNDS)

    def search(self, seen: Singles) -> list[Guess]:
        """The best few lights, whatever came before."""
        prior, spans = _ballot()
        votes = prior.copy()
        room = np.empty((3, len(TRIALS)), np.uint32), np.empty((3, len(TRIALS)), np.float32)
        voters = seen[np.argsort(-seen[:, WEIGHT], kind="stable")[:_VOTERS]]
        light_fit.vote(voters, self.tables, spans, *room, votes)
        starts = self._hinted(seen)
        for _ in range(_CANDIDATES):
            peak = np.unravel_index(votes.argmax(), votes.shape)
            starts.append(TRIALS[list(peak)])
            votes[tuple(slice(max(int(at) - 2, 0), at + 3) for at in peak)] = -math.inf
        return [self._refine(seen, np.array([start, *HOME[1:]]), _FREE, _ROUNDS) for start in starts]

    def _hinted(self, seen: Singles) -> list[Floats]:
        """The log gains under which the largest hinted swatch is what its hint says."""
        weights = seen[:, WEIGHT] * (seen[:, HINT] != NO_HINT)
        swatch = seen[weights.argmax()]
        shares = self.surfaces.shares * (self.labels == swatch[HINT])
        if not weights.any() or not shares.any():
            return []
        usual = np.exp(shares @ self.surfaces.means / shares.sum()) - TOE + 1
        # A channel that is dark in either says little, and then follows the others as lamps usually do.
        trust = np.diag(1 / (0.03**2 + (5 / np.minimum(usual, swatch[:3] + 1)) ** 2))
        return [np.linalg.solve(trust + _FREE[0], trust @ np.log((swatch[:3] + 1) / usual))]

    def _improve(self, seen: Singles, guess: Guess, light: Floats, anchor: Floats, stiffness: Floats) -> None:
        system = np.zeros((3 * len(stiffness), 3 * len(stiffness) + 1))
        light_fit.improve(seen, self.parts_for(light), guess.found, light, anchor, stiffness, system)

    def _refine(self, seen: Singles, start: Floats, stiffness: Floats, rounds: int) -> Guess:
        light = start.copy()
        anchor = HOME if stiffness is _FREE or stiffness is _FREE_SLOPED else start * _CENTER_ONLY
        guess = self.judge(seen, light)
        for _ in range(rounds):
            self._improve(seen, guess, light, anchor, stiffness)
            guess = self.judge(seen, light)
        return guess


_FINDERS: weakref.WeakKeyDictionary[ColorMap, LightFinder] = weakref.WeakKeyDictionary()


def finder_for(color_map: ColorMap) -> LightFinder:
    """The finder for a map with at least one model. It is built once."""
    if color_map not in _FINDERS:
        _FINDERS[color_map] = LightFinder(color_map)
    return _FINDERS[color_map]
