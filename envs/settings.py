"""The keywords of the soccer envs, and the options of `reset`."""

import functools
import itertools
import math
from typing import Annotated, Any, Literal, Self, cast

import cv2
import numpy as np
import pydantic

from chromagym.envs.blob_colors import ColorsChoice
from chromagym.envs.keywords import CommonSettings, LightOptions, choice
from chromagym.sim.camera import WHOLE, CameraChoice, CameraSettings
from chromagym.sim.units import Seconds, quantity
from chromagym.world import field, robot, room
from chromagym.world.scene import Box, Pose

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


def _apart(stations: tuple[_Station, ...]) -> tuple[_Station, ...]:
    length_m, width_m, _ = cast(Box, robot.HULLS["skirt"].solid).size
    boxes = [
        ((1e3 * x, 1e3 * y), (1e3 * length_m, 1e3 * width_m), math.degrees(to)) for _, x, y, to in stations
    ]
    for one, other in itertools.combinations(range(len(boxes)), 2):
        if cv2.rotatedRectangleIntersection(boxes[one], boxes[other])[0] != cv2.INTERSECT_NONE:
            raise ValueError(f"{one} and {other} overlap: each is {length_m} m long and {width_m} m wide")
    return stations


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
        pydantic.AfterValidator(_apart),
    ] = ()
    clutter: Annotated[int, pydantic.Field(ge=0, le=room.MAX_CLUTTER), WHOLE] = 18
    frame_skip: Annotated[int, pydantic.Field(ge=1, le=300), WHOLE] = 1
    wait_s: Seconds = 0.0
    """Until then only the head moves, as before a kick-off. The time limit counts from then."""
    observation: Annotated[Literal["image", "blobs"], choice("image", "blobs")] = "image"
    """`blobs` replaces the image with the largest blob of each object colour."""
    color_map: ColorsChoice | None = None
    """For `blobs`: a `ColorMap`, or a file from `chromagym colors learn`."""

    @pydantic.model_validator(mode="after")
    def _map_is_used(self) -> Self:
        if self.color_map and self.observation != "blobs":
            raise ValueError('color_map would change nothing without observation="blobs"')
        return self

    @functools.cached_property
    def stations(self) -> tuple[tuple[str, Pose], ...]:
        """Uniform and place of each standing robot."""
        return tuple((uniform, Pose(*place)) for uniform, *place in self.robots)
