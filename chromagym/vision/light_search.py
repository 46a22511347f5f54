"""Which light a picture was taken under: a vote over all gains, robust EM, and what is plausible."""

import math
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Singles
from chromagym.vision import light_fit
from chromagym.vision.light_fit import SIDE, TRIALS
from chromagym.vision.surfaces import AXES, Surfaces, covariance_of
from chromagym.vision.swatches import HINT, NO_HINT, WEIGHT

_TO_AXES = np.linalg.inv(AXES)
_USUAL = np.array([0.5, 0.22, 0.09])
"""How far lights usually lie from the learning light in brightness, warmth and tint."""
_TAIL = 2.0  # Coloured lamps exist: far out, the cost grows with the log of the distance.
_LEAVING = 1.0  # The cost of any light but the learning light.
_SLOPING = 1.0
_CANDIDATES, _ROUNDS, _VOTERS = 4, 4, 40


def _precision(brightness: float, warmth: float, tint: float) -> Floats:
    return np.asarray(_TO_AXES @ np.diag(1 / np.square([brightness, warmth, tint])) @ _TO_AXES.T)


_FREE = _precision(1.0, 0.5, 0.3)[None]
_STEADY = _precision(0.08, 0.03, 0.02)[None]
_SLOPE = _precision(0.25, 0.1, 0.04)
_FREE_SLOPED, _STEADY_SLOPED = (np.array([own[0], _SLOPE, _SLOPE]) for own in (_FREE, _STEADY))
HOME = np.zeros((3, 3))


def _oddness(log_gains: Floats) -> Floats:
    """Minus the log prior of (..., 3) log gains."""
    squared = np.square(log_gains @ (_TO_AXES / _USUAL))
    return np.asarray(
        squared[..., 0] / 2 + _TAIL * np.log1p((squared[..., 1] + squared[..., 2]) / (2 * _TAIL))
    )


def _ballot() -> tuple[Singles, np.ndarray]:
    """The prior over all trials, and for each red and green the span of blues that is worth a vote."""
    gains = np.stack(np.meshgrid(TRIALS, TRIALS, TRIALS, indexing="ij"), axis=-1)
    is_open = (np.ptp(gains, axis=-1) < 1.35) & (np.abs(gains.mean(axis=-1)) < 1.05)
    first = is_open.argmax(axis=-1)
    prior = np.where(is_open, -_oddness(gains), -np.inf).astype(np.float32)
    return prior, np.stack([first, first + is_open.sum(axis=-1)], axis=-1)


_PRIOR, _SPANS = _ballot()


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
        return self.evidence - _LEAVING - float(_oddness(self.light[0])) - sloping


class LightFinder:
    """Explains swatches by one map's surfaces. It keeps nothing from picture to picture."""

    def __init__(self, surfaces: Surfaces) -> None:
        self.surfaces = surfaces
        weights = surfaces.commonness()
        self.parts = surfaces.packed(covariance_of(0.08, 0.025), weights)
        self.labels = surfaces.labels[surfaces.owners].astype(np.int32)
        evidence, self.likeliest = np.empty(SIDE**3, np.uint8), np.empty(SIDE**3, np.int32)
        light_fit.tabulate(
            surfaces.packed(covariance_of(0.08, 0.04), weights), self.labels, evidence, self.likeliest
        )
        tables = [evidence.reshape((SIDE,) * 3)]
        for axis in range(3):  # A clipped channel is the best of all that it may stand for.
            tables += [np.flip(np.maximum.accumulate(np.flip(table, axis), axis), axis) for table in tables]
        self.tables = np.array(tables).reshape(8, -1)

    def judge(self, seen: Singles, light: Floats) -> Guess:
        found = np.empty((len(seen), 8), np.float32)
        return Guess(light, light_fit.explain(seen, self.parts, self.labels, light, found), found)

    def follow(self, seen: Singles, light: Floats, is_sloped: bool) -> Guess:
        """The light a moment later. What the picture does not settle stays as it was."""
        return self._refine(seen, light, _STEADY_SLOPED if is_sloped else _STEADY, 1)

    def slope(self, seen: Singles, guess: Guess) -> Guess:
        """The same light, let vary across the picture."""
        return self._refine(seen, guess.light, _FREE_SLOPED, 2 * _ROUNDS)

    def search(self, seen: Singles) -> list[Guess]:
        """The best few lights, whatever came before."""
        votes = _PRIOR.copy()
        light_fit.vote(
            seen[np.argsort(-seen[:, WEIGHT], kind="stable")[:_VOTERS]], self.tables, _SPANS, votes
        )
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
        usual = shares @ np.exp(self.surfaces.means) - 15
        return [np.clip(np.log((swatch[:3] + 1) / usual), TRIALS[0], TRIALS[-1])]

    def _refine(self, seen: Singles, start: Floats, stiffness: Floats, rounds: int) -> Guess:
        light, anchor = start.copy(), HOME.copy()
        anchor[0] = start[0]
        guess = self.judge(seen, light)
        for _ in range(rounds):
            light_fit.improve(seen, self.parts, guess.found, light, anchor, stiffness)
            guess = self.judge(seen, light)
        return guess
