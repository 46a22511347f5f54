"""Senses that follow the light: the shared segmenter, with the map's hints before it and its veto after."""

from dataclasses import replace

import cv2
import numpy as np
from pydantic import StrictBool

from chromagym.agents.adaptive.outlook import GRID, Outlook, Surveyor
from chromagym.agents.adaptive.revision import SecondLook, rule_out
from chromagym.agents.base import Observation
from chromagym.agents.detection import GREEN, Frame
from chromagym.agents.localization import Localizer
from chromagym.agents.projection import appearance, is_near
from chromagym.agents.samples import shaded, typical
from chromagym.agents.senses import Palette, Place, Senses, View
from chromagym.arrays import Bytes, Floats
from chromagym.validation import Settings
from chromagym.vision import ColorMap, Gaussian
from chromagym.vision.adaptive import AdaptiveSegmenter
from chromagym.world.briefing import SoccerBriefing

_LEAST_CELLS, _LEAST_LEVEL = 60, 16
_BALL_HINT_S = 0.2


class AdaptiveOptions(Settings):
    """The ingredients. Those after the first six are `AdaptiveSegmenter`'s."""

    hints: StrictBool = True
    """Tell the segmenter where the map puts carpet, landmarks and the room."""
    veto: StrictBool = True
    """Label as "other" a colour that lies where nothing of that colour can be."""
    second_look: StrictBool = True
    """On the open carpet, give a pixel of no colour the nearest of green, white and orange, if near."""
    sun: StrictBool = True
    """In the second look, also try the light that any missed stretch of carpet shows."""
    steady: StrictBool = True
    """While learning, bring every frame and sample back to the light in which learning began."""
    hurry: StrictBool = True
    """While learning, look at each object for a shorter time."""
    search: StrictBool = True
    track: StrictBool = True
    refine: StrictBool = True
    local: StrictBool = True
    widen: StrictBool = True


class FollowingSenses(Senses):
    def __init__(self, briefing: SoccerBriefing, rng: np.random.Generator, options: AdaptiveOptions) -> None:
        super().__init__(briefing, rng)
        self._options, self._surveyor = options, Surveyor(briefing)
        self._segmenter: AdaptiveSegmenter | None = None
        self._color_map: ColorMap | None = None
        self._seen_ball: Place | None = None
        self.is_learning = False
        self.gains: tuple[float, ...] = (1.0, 1.0, 1.0)

    def prepare(self, color_map: ColorMap) -> None:
        """Do now the slow work that the first frame would: fitting the segmenter's mixture to the map."""
        if color_map.models:
            self._follow(color_map)
            AdaptiveSegmenter(color_map).segment(np.zeros((*GRID, 3), np.uint8))

    def start_learning(self) -> None:
        """The next frame's light becomes the reference."""
        self.is_learning, self._segmenter, self.gains = True, None, (1.0, 1.0, 1.0)

    def view(self, observation: Observation, palette: Palette) -> View:
        view = super().view(observation, palette)
        self._seen_ball = view.ball if view.ball_age_s < _BALL_HINT_S else None
        if self.is_learning and self._options.steady:
            return replace(view, drift=(palette.vignette, self.gains))
        return view

    def _frame(self, image: Bytes, camera: Floats, palette: Palette, localizer: Localizer) -> Frame:
        options = self._options
        if self.is_learning and not options.steady:
            return super()._frame(image, camera, palette, localizer)
        outlook = self._surveyor.outlook(localizer.pose, camera, self._seen_ball, localizer.is_lost)
        if palette.color_map.models and palette.color_map is not self._color_map:
            self._follow(palette.color_map)
        elif self._segmenter is None and (carpet := self._carpet(image, outlook)):
            self._follow(carpet)
        if self._segmenter is None:
            return super()._frame(image, camera, palette, localizer)
        self._segmenter.is_thrifty = not self.is_learning  # Samples need the very frame's gains.
        labels = self._segmenter.segment(image, outlook.expected if options.hints else None)
        self.gains = self._segmenter.light.gains
        if self.is_learning:  # Each new colour is put on trial, and must pass by its own model.
            steady = cv2.transform(image, np.diag(np.reciprocal(self.gains)))
            return super()._frame(np.asarray(steady, np.uint8), camera, palette, localizer)
        if options.veto:
            rule_out(outlook.possible, labels)
        if options.second_look:
            self._second_look.revise(image, labels, outlook, self.gains)
        return Frame(image, labels, self._briefing.camera, camera)

    def _follow(self, color_map: ColorMap) -> None:
        own = self._options.model_dump(exclude={"hints", "veto", "second_look", "sun", "steady", "hurry"})
        self._color_map, self._segmenter = color_map, AdaptiveSegmenter(color_map, **own)
        self._second_look = SecondLook(color_map, self._options.sun)

    def _carpet(self, image: Bytes, outlook: Outlook) -> ColorMap | None:
        """A map of green alone from one frame, to meter the light by until the first colours are learned."""
        cells = cv2.resize(image, GRID[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        pixels = np.asarray(cells[outlook.expected == GREEN], np.uint8)
        if len(pixels) < _LEAST_CELLS or pixels.max(axis=1).mean() < _LEAST_LEVEL:
            return None
        pixels = pixels[is_near(appearance(pixels), typical(pixels))]
        return (
            ColorMap({GREEN: Gaussian.fit(shaded(pixels, self._rng))})
            if len(pixels) >= _LEAST_CELLS
            else None
        )
