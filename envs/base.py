"""What every env shares: its keywords, its window, and the order in which its methods may be called."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

import gymnasium as gym

from chromagym.checks import InputError
from chromagym.envs.keywords import CommonSettings
from chromagym.envs.randomization import Variation
from chromagym.sim.camera import CameraSettings
from chromagym.sim.lamps import Lamps
from chromagym.validation import parse

Keywords = TypeVar("Keywords", bound=CommonSettings)
Built = TypeVar("Built")


class BaseEnv(gym.Env[Any, Any], Generic[Keywords]):
    Settings: ClassVar[type[CommonSettings]]
    settings: Keywords
    lamps: Lamps
    """The episode's light at any time. It is the truth, for scoring and not for agents."""

    def __init__(self, **keywords: Any) -> None:
        self.settings = parse(self.Settings, keywords, type(self).__name__)  # type: ignore[assignment]
        self.render_mode = self.settings.render_mode
        self._no_window: InputError | None = None
        self._is_running = self._is_closed = False

    def close(self) -> None:
        self._is_closed = True

    def _with_window(self, build: Callable[..., Built]) -> Built:
        """What `build` makes, with a window if the render mode asks for one."""
        try:
            return build(window=self.render_mode == "human")
        except InputError as error:
            # Left for `step` to raise: Gymnasium's checker resets an env in every mode, display or none.
            self._no_window = error
            return build()

    def _vary(self, camera: CameraSettings, seed: int) -> Variation:
        """Draw this episode's camera and surfaces."""
        ranges = self.settings.randomize
        self._variation = Variation(camera, None) if ranges is None else ranges.draw(camera, seed)
        return self._variation

    def _conditions(self, time_s: float) -> dict[str, Any]:
        """The entries of `info["truth"]` that every env has."""
        light = self.lamps.at(time_s)
        drawn = {"camera": self._variation.camera_values} if self.settings.randomize else {}
        return {"lux": light.lux, "kelvin": light.kelvin, **drawn}

    def _check_open(self) -> None:
        if self._is_closed:
            raise InputError("This env is closed")

    def _check_running(self) -> None:
        self._check_open()
        if not self._is_running:
            raise gym.error.ResetNeeded("Call reset first")

    def _check_can_step(self) -> None:
        self._check_running()
        if self._no_window:
            raise self._no_window
