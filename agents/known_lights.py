"""The lights that an agent has learned, each with its colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chromagym.agents.base import Knowledge
from chromagym.agents.light_meter import Reading, pooled
from chromagym.agents.senses import Palette
from chromagym.arrays import Singles
from chromagym.checks import InputError
from chromagym.vision import Vignette
from chromagym.vision.illumination import BINS, Illumination

_SNAPSHOTS = 24
_OWN_KEYS = ("histograms", "brightnesses", "carpet")


@dataclass(frozen=True, eq=False)
class KnownLight:
    """The paper's E: a colour map, with the statistics by which its light is recognised."""

    palette: Palette
    illumination: Illumination
    carpet: Singles
    """The carpet's `appearance`."""


def known_light(palette: Palette, readings: Sequence[Reading], lens: Vignette) -> KnownLight:
    """From readings taken all through learning. Every light's statistics go through the same `lens`."""
    chosen = [
        readings[index] for index in np.unique(np.linspace(0, len(readings) - 1, _SNAPSHOTS).astype(int))
    ]
    illumination = Illumination.of([reading.snapshot(lens) for reading in chosen])
    return KnownLight(palette, illumination, pooled(chosen).look(lens))


def to_arrays(lights: Sequence[KnownLight]) -> Knowledge:
    """Keys such as `"light0/3.mean"`."""
    arrays: Knowledge = {}
    for index, light in enumerate(lights):
        statistics: list[Any] = [light.illumination.histograms, light.illumination.brightnesses, light.carpet]
        own = light.palette.to_arrays() | dict(zip(_OWN_KEYS, statistics, strict=True))
        arrays |= {f"light{index}/{key}": array for key, array in own.items()}
    return arrays


def from_arrays(arrays: Knowledge) -> tuple[KnownLight, ...]:
    """The inverse of `to_arrays`."""
    groups: dict[int, Knowledge] = {}
    for key, array in arrays.items():
        prefix, _, name = key.partition("/")
        if not (name and prefix.startswith("light") and prefix[5:].isdecimal()):
            raise InputError(
                f"{key!r} is not part of what an adapting agent knows. Did another agent learn it?"
            )
        groups.setdefault(int(prefix[5:]), {})[name] = np.asarray(array)
    return tuple(_light_from(index, groups[index]) for index in sorted(groups))


def _light_from(index: int, own: Knowledge) -> KnownLight:
    histograms, brightnesses, carpet = statistics = [own.pop(key, np.zeros(0)) for key in _OWN_KEYS]
    if not (
        brightnesses.size
        and (histograms.shape, carpet.shape) == ((brightnesses.size, BINS, BINS), (3,))
        and all(array.dtype.kind == "f" and np.isfinite(array).all() for array in statistics)
        and histograms.min() >= 0
    ):
        raise InputError(f"The statistics of light {index} ({', '.join(_OWN_KEYS)}) are missing or damaged")
    return KnownLight(Palette.from_arrays(own), Illumination(histograms, brightnesses), carpet)
