"""Where the light comes from: lamps and a patch of sun, as data."""

import math
from typing import Annotated, Self

import pydantic

from chromagym.sim import spectra
from chromagym.sim.units import Kelvin, Lux, Metres, quantity
from chromagym.validation import Settings
from chromagym.world import room

MAX_LAMPS = 32
SUN_DISTANCE_M = 50.0
LOWEST_LAMP_M = 0.5
"""Above the beacons, so that nothing on the field ever touches a lamp."""

Spectrum = Annotated[str, pydantic.BeforeValidator(spectra.illuminant_name)]
Level = Annotated[float, quantity(0, 100, {"": 1, "%": 0.01})]
_ANGLE = {"rad": 1, "deg": math.pi / 180, "°": math.pi / 180}
_Length = Annotated[Metres, pydantic.Field(gt=0)]


class Colored(Settings):
    """Something that may name a colour of light."""

    kelvin: Kelvin | None = None
    """The temperature of a black body."""
    spectrum: Spectrum | None = None
    """A CIE illuminant, instead of `kelvin`."""

    @pydantic.model_validator(mode="after")
    def _one_color(self) -> Self:
        if self.kelvin is not None and self.spectrum is not None:
            raise ValueError("give kelvin or spectrum, not both")
        return self

    @property
    def has_color(self) -> bool:
        return self.kelvin is not None or self.spectrum is not None

    @property
    def tint(self) -> spectra.Tint | None:
        if self.spectrum is not None:
            return spectra.illuminant(self.spectrum)
        return None if self.kelvin is None else spectra.black_body(self.kelvin)


class Lamp(Colored):
    """A small Lambertian panel. Without a colour of its own it has the room's."""

    position: tuple[Metres, Metres, Metres]
    aim: tuple[Metres, Metres, Metres] = (0.0, 0.0, -1.0)
    """The direction it faces, of any length."""
    level: Level = 1.0
    """Its output at the start, relative to the other lamps'."""

    @pydantic.model_validator(mode="after")
    def _in_the_room(self) -> Self:
        (x, y, z), (end, side) = self.position, room.HALF_M
        if not (abs(x) < end and abs(y) < side and LOWEST_LAMP_M <= z < room.HEIGHT_M):
            inside = f"|x| < {end}, |y| < {side} and {LOWEST_LAMP_M} <= z < {room.HEIGHT_M}"
            raise ValueError(f"position {self.position} must be inside the room: {inside}")
        if math.hypot(*self.aim) < 1e-6:
            raise ValueError("aim must be a direction, not zero")
        return self

    @property
    def source(self) -> tuple[float, ...]:
        """Its row of `Lamps.sources`."""
        length = math.hypot(*self.aim)
        return (*self.position, *(part / length for part in self.aim), 0.0, 0.0, math.inf, math.inf)

    @property
    def reach(self) -> float:
        """Illuminance on the centre spot for each unit of intensity along its aim."""
        x, y, z, aim_x, aim_y, aim_z = self.source[:6]
        return max(0.0, -(aim_x * x + aim_y * y + aim_z * z)) * z / (x * x + y * y + z * z) ** 2


class Sun(Colored):
    """A beam of daylight that falls on a rectangle of the ground. D55 unless it names a colour."""

    lux: Lux = 2500.0
    """What it adds on the carpet, in the middle of the patch."""
    center: tuple[Metres, Metres] = (0.9, 0.3)
    size: tuple[_Length, _Length] = (2.4, 2.0)
    elevation_rad: Annotated[float, quantity(0.05, math.pi / 2, _ANGLE)] = 0.8
    azimuth_rad: Annotated[float, quantity(-math.tau, math.tau, _ANGLE)] = 2.0
    """Where the sun stands, from +x towards +y."""

    @property
    def source(self) -> tuple[float, ...]:
        """Its row of `Lamps.sources`."""
        flat, up = math.cos(self.elevation_rad), math.sin(self.elevation_rad)
        east, north = flat * math.cos(self.azimuth_rad), flat * math.sin(self.azimuth_rad)
        (x, y), far = self.center, SUN_DISTANCE_M
        position = (x + far * east, y + far * north, far * up)
        return (*position, -east, -north, -up, x, y, self.size[0] / 2, self.size[1] / 2)

    @property
    def reach(self) -> float:
        """Illuminance in the middle of the patch for each unit of intensity."""
        return math.sin(self.elevation_rad) / SUN_DISTANCE_M**2


CEILING_PANELS = {
    "north-east": Lamp(position=(1.5, 1.0, 2.5)),
    "north-west": Lamp(position=(-1.5, 1.0, 2.5)),
    "south-west": Lamp(position=(-1.5, -1.0, 2.5)),
    "south-east": Lamp(position=(1.5, -1.0, 2.5)),
}
"""The default lamps. East is +x and north is +y."""
