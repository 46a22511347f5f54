"""The keywords of the soccer envs, and the options of `reset`."""

import functools
import math
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from chromagym.envs.keywords import CommonSettings, LightOptions, choice
from chromagym.sim.camera import WHOLE, CameraChoice, CameraSettings
from chromagym.sim.units import Seconds, quantity
from chromagym.world import field, room
from chromagym.world.scene import Pose

MAX_ROBOTS = 16

_Along = Annotated[float, quantity(-field.CARPET_HALF_M[0], field.CARPET_HALF_M[0], {"m": 1})]
_Across = Annotated[float, quantity(-field.CARPET_HALF_M[1], field.CARPET_HALF_M[1], {"m": 1})]
_Heading = Annotated[
    float, quantity(-math.tau, math.tau, {"rad": 1, "deg": math.pi / 180, "°": math.pi / 180})
]
_Station = tuple[Literal["red", "navy"], _Along, _Across, _Heading]
_MOVED_TARGETS = pydantic.TypeAdapter(dict[str, tuple[_Along, _Across]])
# One team's places on the blue half, as (x, y). The other team's are these turned about the centre spot.
_FORMATION = (
    (1.0, 0.8),
    (1.0, -0.9),
    (1.9, 0.3),
    (1.8, -1.2),
    (0.4, 1.4),
    (2.3, 1.2),
    (1.6, 1.4),
    (2.3, -0.6),
)


def _layout(given: Any) -> Any:
    if isinstance(given, dict):
        given = _MOVED_TARGETS.validate_python(given)
    elif isinstance(given, int | np.integer) and not isinstance(given, bool) and given >= 0:
        given = int(given)
    elif not isinstance(given, str):
        raise ValueError(f"must be 'standard', a number from 0 or targets' places, not {given!r:.60}")
    field.layout(given)
    return given


def _stations(given: Any) -> Any:
    """A count stands for that many robots in formation, red and navy in turn."""
    if not isinstance(given, int | np.integer) or isinstance(given, bool):
        return given
    if not 0 <= given <= MAX_ROBOTS:
        raise ValueError(f"must be from 0 to {MAX_ROBOTS}, not {given}")
    pairs = [(("red", -x, y, 0.5), ("navy", x, -y, 0.5 - math.pi)) for x, y in _FORMATION]
    return [station for pair in pairs for station in pair][:given]


class EpisodeOptions(LightOptions):
    """What `reset(options=...)` may change for one episode."""

    start: tuple[_Along, _Across, _Heading] | None = None
    """The robot's x, y and heading."""
    ball: tuple[_Along, _Across] | None = None


class SoccerSettings(CommonSettings, EpisodeOptions):
    """The keywords of `gym.make`."""

    camera: CameraChoice = CameraSettings()
    locomotion: Annotated[Literal["walk", "glide", "joints"], choice("walk", "glide", "joints")] = "walk"
    layout: Annotated[str | int | dict[str, tuple[float, float]], pydantic.BeforeValidator(_layout)] = (
        "standard"
    )
    robots: Annotated[
        tuple[_Station, ...],
        pydantic.Field(max_length=MAX_ROBOTS),
        pydantic.BeforeValidator(_stations, json_schema_input_type=int | list[_Station]),
    ] = ()
    clutter: Annotated[int, pydantic.Field(ge=0, le=room.MAX_CLUTTER), WHOLE] = 18
    frame_skip: Annotated[int, pydantic.Field(ge=1, le=300), WHOLE] = 1
    wait_s: Seconds = 0.0
    """Until then only the head moves, as before a kick-off. The time limit counts from then."""

    @functools.cached_property
    def stations(self) -> tuple[tuple[str, Pose], ...]:
        """Uniform and place of each standing robot."""
        return tuple((uniform, Pose(*place)) for uniform, *place in self.robots)
