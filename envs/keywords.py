"""The keywords that every env takes."""

import functools
from typing import Annotated, Literal, Self

import pydantic

from chromagym.checks import one_of
from chromagym.envs.randomization import RandomizationChoice
from chromagym.sim.camera import CameraSettings
from chromagym.sim.lighting import Kelvin, Lighting, Lux, Spectrum, choose_lighting
from chromagym.sim.units import Period
from chromagym.validation import Settings


def choice(*names: str) -> pydantic.BeforeValidator:
    """A check whose error gives the nearest of `names`."""
    return pydantic.BeforeValidator(lambda given: one_of("choice", given, names))


class LightOptions(Settings):
    """Keywords that `reset(options=...)` takes too, for one episode."""

    lux: Lux | None = None
    kelvin: Kelvin | None = None
    spectrum: Spectrum | None = None
    lighting: Lighting | None = None


class CommonSettings(LightOptions):
    camera: CameraSettings
    randomize: RandomizationChoice = None
    """What each episode draws afresh of the camera's settings and the surfaces' colours."""
    renderer: Annotated[Literal["raycast", "pybullet"], choice("raycast", "pybullet")] = "raycast"
    time_limit_s: Period | None = None
    """By default, the task's own."""
    render_mode: Annotated[Literal["rgb_array", "human"], choice("rgb_array", "human")] | None = None
    truth: bool = False

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        self.light_for(LightOptions())
        if self.randomize:
            self.randomize.check_suits(self.camera)
        return self

    @functools.cached_property
    def _own_light(self) -> Lighting:
        return choose_lighting(self.lux, self.kelvin, self.spectrum, self.lighting)

    def light_for(self, options: LightOptions) -> Lighting:
        """An option replaces its keyword, and any light option replaces the `lighting` keyword."""
        given = options.lux, options.kelvin, options.spectrum, options.lighting
        if all(option is None for option in given):
            return self._own_light
        if options.lighting is not None:
            return choose_lighting(*given)
        tinted = self if options.kelvin is None and options.spectrum is None else options
        return choose_lighting(
            self.lux if options.lux is None else options.lux, tinted.kelvin, tinted.spectrum
        )
