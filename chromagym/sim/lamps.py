"""A `Lighting` in one episode: what every source gives at any time."""

import math
import operator
from typing import NamedTuple

import numpy as np

from chromagym.arrays import Floats, Singles
from chromagym.sim import spectra
from chromagym.sim.fixtures import Sun
from chromagym.sim.lighting import DEFAULT_KELVIN, DEFAULT_LUX, Lighting
from chromagym.sim.spectra import Tint
from chromagym.sim.tracks import Held, RandomTracks, Track, between

_ALL_OFF = 1e-6


class Light(NamedTuple):
    """The light at one moment."""

    lux: float
    """On the carpet at the centre spot, from the lamps and the ambient light."""
    kelvin: float
    """Correlated colour temperature there. For a mixture, the mean in mireds, weighted by lux."""
    response: Singles
    """Signal by source (then ambient), material (then perfect white) and channel. Not to be written to."""


class _Rig(NamedTuple):
    """Everything but the room's lux and colour. It seldom changes, so it is worked out apart."""

    total: float
    """Lux on the centre spot for each unit of drive."""
    room: float
    """The part of that which has the room's tint."""
    own_per_kelvin: float
    """The other lamps' parts, each divided by its kelvin, summed."""
    following: Singles
    """By source: what multiplies the room's tint, for each unit of drive."""
    own: Singles | None
    """By source: the signals of lamps with their own tint, for each unit of drive."""
    sun: Singles | None


class Lamps:
    """The sources of an episode, and their output as a pure function of time.

    A lamp gives drive × level. The drive is set so that each stated lux is met with the levels of that
    moment, and stays when only levels change: switching a lamp off does not brighten the others.
    """

    def __init__(
        self, lighting: Lighting, rng: np.random.Generator, reflectances: Floats | None = None
    ) -> None:
        """`reflectances` has a spectrum for each material, in place of the usual ones."""
        self._seen = None if reflectances is None else spectra.sensitivities(reflectances).astype(np.float32)
        lamps, self._sun = lighting.lamps, lighting.sun
        if not self._sun and any(keyframe.sun for keyframe in lighting.keyframes):
            self._sun = Sun(lux=0)
        rows = [lamp.source for lamp in lamps.values()] + ([self._sun.source] if self._sun else [])
        self.sources: Singles = np.array(rows, np.float32)
        """A row a lamp, then the sun: position, unit aim, centre of the patch, its half size."""
        seed = int(rng.integers(2**63))
        self._lighting = lighting
        self._phase_rad = math.tau * seed / 2**63
        reaches = [lamp.reach for lamp in lamps.values()]
        self._weights = [reach / sum(reaches) for reach in reaches]
        self._intensity = (1 - lighting.ambient) / sum(reaches)
        self._schedule_levels()
        self._schedule_room(seed)
        self._schedule_tints()
        self._rig = Held(self._rig_at)
        self._light = Held(self._light_at)

    def at(self, time_s: float) -> Light:
        """The light at a time. While nothing changes it is the same object."""
        return self._light.at(time_s)[0]

    def flicker(self, row_times_s: Floats, shutter_s: float) -> Singles | None:
        """Mean output of each source, then the ambient light, over exposures that end at `row_times_s`."""
        depth = self._flicker.at(float(row_times_s[-1]))[0]
        if depth == 0:
            return None
        rate = 2 * math.tau * self._lighting.mains_hz
        half_rad = rate * shutter_s / 2
        swing = depth * math.sin(half_rad) / half_rad
        output = np.empty((len(self.sources) + 1, len(row_times_s)), np.float32)
        output[:] = 1 + swing * np.cos(rate * row_times_s + (self._phase_rad - half_rad))
        if self._sun:
            output[-2] = 1
        return output

    def _schedule_levels(self) -> None:
        lighting = self._lighting
        self._levels = {name: Track(lamp.level, between) for name, lamp in lighting.lamps.items()}
        self._flicker = Track(lighting.flicker, between)
        self.may_flicker = bool(lighting.flicker) or any(keyframe.flicker for keyframe in lighting.keyframes)
        self._sun_lux = Track(self._sun.lux if self._sun else 0.0, between)
        for keyframe in lighting.keyframes:
            self._flicker.add(keyframe.at, keyframe.over, keyframe.flicker)
            self._sun_lux.add(keyframe.at, keyframe.over, keyframe.sun.lux if keyframe.sun else None)
            for name, change in keyframe.lamps.items():
                self._levels[name].add(keyframe.at, keyframe.over, change.level)

    def _schedule_room(self, seed: int) -> None:
        lighting = self._lighting
        self._first_drive = self._drive_for(1.0, [level.at(0.0)[0] for level in self._levels.values()])
        lux, tint = lighting.lux, lighting.tint
        self._random = RandomTracks(lighting.random, seed, lux, tint) if lighting.random else None
        self._drive = Track((DEFAULT_LUX if lux is None else lux) * self._first_drive, between)
        self._tint = Track(tint or spectra.black_body(DEFAULT_KELVIN), spectra.blend)
        for keyframe in lighting.keyframes:
            self._tint.add(keyframe.at, keyframe.over, keyframe.tint)
            if keyframe.lux is not None:
                levels = [
                    level.goal(keyframe.at) if keyframe.over else level.at(keyframe.at)[0]
                    for level in self._levels.values()
                ]
                self._drive.add(keyframe.at, keyframe.over, self._drive_for(keyframe.lux, levels))

    def _schedule_tints(self) -> None:
        """A lamp has the room's tint until it first gets its own."""
        lighting = self._lighting
        self._own_tints = {
            name: (-math.inf, Track(tint, spectra.blend))
            for name, lamp in lighting.lamps.items()
            if (tint := lamp.tint)
        }
        self._sun_tint = Track((self._sun and self._sun.tint) or spectra.illuminant("D55"), spectra.blend)
        for keyframe in lighting.keyframes:
            self._sun_tint.add(keyframe.at, keyframe.over, keyframe.sun.tint if keyframe.sun else None)
            for name, change in keyframe.lamps.items():
                if change.has_color:
                    if name not in self._own_tints:
                        self._own_tints[name] = (
                            keyframe.at,
                            Track(self._room_at(keyframe.at)[1], spectra.blend),
                        )
                    self._own_tints[name][1].add(keyframe.at, keyframe.over, change.tint)

    def _signals(self, tint: Tint) -> Singles:
        return tint.signals if self._seen is None else tint.power @ self._seen

    def _drive_for(self, lux: float, levels: list[float]) -> float:
        share = sum(map(operator.mul, self._weights, levels))
        return lux / share if share > _ALL_OFF else lux

    def _room_at(self, time_s: float) -> tuple[float, Tint, float]:
        """The drive, the room's tint, and a time until which both stay the same."""
        drives, tints, scale, until_s = self._drive, self._tint, 1.0, math.inf
        if self._random:
            random_lux, random_tint, until_s = self._random.around(time_s)
            if self._random.ranges.lux:
                drives, scale = random_lux, self._first_drive
            if self._random.ranges.has_color:
                tints = random_tint
        (drive, drive_until_s), (tint, tint_until_s) = drives.at(time_s), tints.at(time_s)
        return drive * scale, tint, min(until_s, drive_until_s, tint_until_s)

    def _rig_at(self, time_s: float) -> tuple[_Rig, float]:
        ambient, sun = self._lighting.ambient, self._sun
        following, own = [0.0] * (len(self.sources) + 1), None
        untils_s: list[float] = []
        total = room = own_per_kelvin = 0.0
        for index, (name, levels) in enumerate(self._levels.items()):
            level, until_s = levels.at(time_s)
            share = level * self._weights[index]
            total += share
            own_from_s, tints = self._own_tints.get(name, (math.inf, self._tint))
            if time_s < own_from_s:
                untils_s += until_s, own_from_s
                following[index] = level * self._intensity
                room += share
                continue
            tint, tint_until_s = tints.at(time_s)
            untils_s += until_s, tint_until_s
            if own is None:
                own = np.zeros((len(following), len(tint.signals)), np.float32)
            own[index] = level * self._intensity * self._signals(tint)
            own[-1] += ambient * share * self._signals(tint)
            own_per_kelvin += share / tint.kelvin
        following[-1] = ambient * room
        sunlight = None
        if sun:
            (lux, lux_until_s), (tint, tint_until_s) = self._sun_lux.at(time_s), self._sun_tint.at(time_s)
            untils_s += lux_until_s, tint_until_s
            sunlight = lux / sun.reach * self._signals(tint)
        rig = _Rig(total, room, own_per_kelvin, np.array(following, np.float32)[:, None], own, sunlight)
        return rig, min(untils_s)

    def _light_at(self, time_s: float) -> tuple[Light, float]:
        drive, tint, room_until_s = self._room_at(time_s)
        rig, rig_until_s = self._rig.at(time_s)
        response, kelvin = rig.following * (drive * self._signals(tint)), tint.kelvin
        if rig.own is not None:
            response += drive * rig.own
            if rig.total > _ALL_OFF:
                kelvin = rig.total / (rig.room / kelvin + rig.own_per_kelvin)
        if rig.sun is not None:
            response[-2] = rig.sun
        light = Light(drive * rig.total, kelvin, response.reshape(len(response), -1, 3))
        return light, min(room_until_s, rig_until_s)
