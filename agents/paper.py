"""The paper's Algorithm 1: detect a change of light, and follow it, switch to a known one, or learn it."""

import itertools
import math

import numpy as np

from chromagym.agents import known_lights
from chromagym.agents.base import Event, Knowledge
from chromagym.agents.known_lights import known_light
from chromagym.agents.light_meter import Reading, pooled, read_carpet
from chromagym.agents.minor import MinorAdaptation
from chromagym.agents.senses import Palette, View
from chromagym.agents.static import StaticAgent
from chromagym.vision import Vignette
from chromagym.vision.illumination import Illumination, Snapshot
from chromagym.world.materials import COLORS

TEST_EVERY_S = 0.5
_READ_EVERY_S = TEST_EVERY_S / 3
# In standard deviations. The paper's 95% range would raise an alarm every ten seconds.
_DISTANCE_RANGE, _BRIGHTNESS_RANGE = 4.0, 4.5
_TOLERATED = 1.5  # Ranges. A colour map still serves that far from its light, so none is learned anew.
_ABSORBED = 3.0  # Farther off, green may still fit while the other colours do not.
_TESTS_TO_SWITCH, _TESTS_TO_LEARN = 2, 4
_OPENING_SNAPSHOTS = 8
_STILL_GREEN, _WHOLLY_GREEN = 0.5, 0.9
"""Shares of the carpet labelled green: under one the map has lost the light, and over the other it serves."""


def misfit(snapshot: Snapshot, illumination: Illumination, like: Illumination | None = None) -> float:
    """The paper's withinRange holds up to 1. `like` lends its spread to a light with few snapshots."""
    distance, brightness = illumination.deviations(snapshot, (like or illumination).spread)
    return max(distance / _DISTANCE_RANGE, brightness / _BRIGHTNESS_RANGE)


class PaperAgent(StaticAgent):
    """The paper's robot: follows slow changes, and switches to a known light or learns a new one."""

    _has_minor = _has_major = True
    learns_one_light = False

    def reset(self, seed: int | None = None) -> None:
        self.lights = list(self._calibrated_lights)
        self._seed = seed or 0
        self._readings: list[Reading] = []
        self._read_s = self._tested_s = -math.inf
        self._drifted: Illumination | None = None
        """The paper's Ê: the light as it was at the last test that it passed."""
        self._has_tested = False
        self._doubts = 0
        """How many tests in a row the light in use has failed."""
        super().reset(seed)
        if self.lights:
            self._use(0)

    def get_knowledge(self) -> Knowledge:
        """The lights that are known or, until there is one, what there is of the first."""
        if not self.lights and self.palette.colors and self._lesson:
            return known_lights.to_arrays([known_light(self.palette, self._lesson, self.palette.vignette)])
        return known_lights.to_arrays(self.lights)

    def _adapt(self, view: View) -> None:
        """Lines 5 to 33 of Algorithm 1. Line 6, segmenting and detecting, has made `view`."""
        if view.time_s - self._read_s < _READ_EVERY_S - 1e-6:
            return
        reading, self._read_s = read_carpet(view, self.briefing.color_space), view.time_s
        self._readings += [reading] if reading else []
        if self._has_minor and not self.is_learning and not self._doubts:
            label = self._minor.observe(view, self.palette, reading, self._lens)  # 7
            if label is not None:
                self.palette = self._minor.update(self.palette, label, view.time_s)  # 8
                self._note_update(view, COLORS[label])
        if view.time_s - self._tested_s < TEST_EVERY_S - 1e-6 or not self._readings:  # 11
            return
        reading, self._readings, self._tested_s = pooled(self._readings), [], view.time_s  # 31
        if self.is_learning:
            self._watch_lesson(view, reading)  # 3, 28
        elif self._has_major:
            self._test(view, reading)

    def _test(self, view: View, reading: Reading) -> None:
        """Lines 12 to 30. Further tests must confirm a switch, and still more a new light."""
        snapshot, current = reading.snapshot(self._lens), self.lights[self.light]  # 12
        misfits = [misfit(snapshot, light.illumination) for light in self.lights]  # 13–15
        in_use = misfits[self.light] if self.palette is current.palette else math.inf  # 21
        if self._drifted and reading.green_share > _STILL_GREEN:  # 16–19
            in_use = min(in_use, misfit(snapshot, self._drifted, like=current.illumination))
        nearest = int(np.argmin(misfits))
        is_known = misfits[nearest] <= _TOLERATED
        suits_better = is_known and in_use > max(misfits[nearest], 1)  # 23
        self._doubts = self._doubts + 1 if suits_better or in_use > _TOLERATED else 0  # 20, 22
        if is_known and not self._has_tested:  # An episode may begin under any light.
            self._use(nearest)
        elif suits_better and self._doubts >= _TESTS_TO_SWITCH:
            self._switch(view, nearest)  # 24
        elif self._doubts >= _TESTS_TO_SWITCH and in_use <= _ABSORBED and reading.green_share > _WHOLLY_GREEN:
            if self._has_minor:  # The map still serves, so however sudden, the change is a minor one.
                self._events.append(Event(view.time_s, "light-changed"))
                self._doubts = 0
        elif self._doubts >= _TESTS_TO_LEARN:
            self._events.append(Event(view.time_s, "light-new", f"light {len(self.lights)}"))  # 26
            self.start_learning()  # 27
        self._has_tested = True
        if self._has_minor and not self._doubts:
            self._drifted = Illumination.of([snapshot])  # 9

    def _watch_lesson(self, view: View, reading: Reading) -> None:
        """Collect the light's statistics. If it changes meanwhile, what was learned so far is void."""
        self._lesson.append(reading)
        if not self._has_major or len(self._lesson) < _OPENING_SNAPSHOTS:
            return
        if len(self._lesson) == _OPENING_SNAPSHOTS:
            self._opening = Illumination.of([each.snapshot(self._lens) for each in self._lesson])
        snapshot = reading.snapshot(self._lens)
        self._doubts = self._doubts + 1 if misfit(snapshot, self._opening) > _TOLERATED else 0
        if self._doubts >= _TESTS_TO_LEARN:
            misfits = [misfit(snapshot, light.illumination) for light in self.lights]
            if min(misfits, default=math.inf) <= _TOLERATED:
                self._learning = None
                self._switch(view, int(np.argmin(misfits)))
            else:
                self._events.append(Event(view.time_s, "light-new", f"light {len(self.lights)}"))
                self._learn(self._wanted)

    def _learn(self, colors: list[str]) -> None:
        super()._learn(colors)
        self._wanted, self._doubts = colors, 0
        self._lesson: list[Reading] = []

    def _learned(self) -> None:
        """Lines 4 and 29."""
        lens = self._lens if self.lights and self._has_major else self.palette.vignette
        light = known_light(self.palette, self._lesson, lens)
        self.lights = [*self.lights, light] if self._has_major else [light]
        self._has_tested = True
        self._use(len(self.lights) - 1)

    def _load(self, knowledge: Knowledge) -> Palette:
        self._calibrated_lights = known_lights.from_arrays(knowledge)
        return self._calibrated_lights[0].palette if knowledge else Palette.from_arrays({})

    @property
    def _lens(self) -> Vignette:
        return self.lights[0].palette.vignette if self.lights else Vignette()

    def _use(self, index: int) -> None:
        self.light, self.palette, self._doubts = index, self.lights[index].palette, 0
        self._drifted = None
        self._minor = MinorAdaptation(
            self.briefing, self.lights[index].carpet, np.random.default_rng([self._seed, 1])
        )

    def _switch(self, view: View, index: int) -> None:
        self._use(index)
        self._events.append(Event(view.time_s, "light-switched", f"light {index}"))

    def _note_update(self, view: View, color: str) -> None:
        """One event for a run of updates, so that a long drift does not flood the timeline."""
        recent = itertools.takewhile(lambda event: view.time_s - event.time_s < 5, reversed(self._events))
        if not any(event[1:] == ("color-updated", color) for event in recent):
            self._events.append(Event(view.time_s, "color-updated", color))


class MinorAgent(PaperAgent):
    """The paper's minor adaptation alone: follows slow changes."""

    _has_major, learns_one_light = False, True


class MajorAgent(PaperAgent):
    """The paper's major adaptation alone: switches to a known light, or learns a new one."""

    _has_minor = False
