"""The light of an episode as data, and its presets."""

import itertools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, Self

import pydantic

from chromagym.checks import InputError, one_of, unknown
from chromagym.sim.fixtures import CEILING_PANELS, Colored, Lamp, Spectrum, Sun
from chromagym.sim.schedule import BY_NAME, Keyframe, Keyframes, RandomLight
from chromagym.sim.units import Kelvin, Lux, Seconds, Share, quantity
from chromagym.validation import parse, refusing

__all__ = ["PRESETS", "Kelvin", "Lighting", "Lux", "Seconds", "Spectrum", "choose_lighting"]

DEFAULT_LUX, DEFAULT_KELVIN = 1000.0, 3200.0


class Lighting(Colored):
    """Lamps, sun and their schedule. `lux` with `kelvin` or `spectrum` is the light at the start."""

    lux: Lux | None = None
    """On the carpet at the centre spot, from the lamps and the ambient light, with no shadow."""
    keyframes: Keyframes = ()
    random: RandomLight | None = None
    lamps: Annotated[dict[str, Lamp], BY_NAME] = pydantic.Field(default_factory=CEILING_PANELS.copy)
    ambient: Share = 0.3
    """The share of `lux` that walls and ceiling scatter evenly onto everything."""
    sun: Sun | None = None
    """Keyframes that name the sun without this get the default patch, dark until they light it."""
    flicker: Share = 0.0
    """How far the lamps' output swings about its mean, at twice the mains frequency."""
    mains_hz: Annotated[float, quantity(45, 65, {"Hz": 1})] = 60.0
    description: str = ""

    def __init__(self, /, **fields: Any) -> None:
        with refusing("Lighting"):
            super().__init__(**fields)

    # Or pydantic would call it for a `Lighting` inside other settings too, whose errors name the whole key.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _short_forms(cls, given: Any, validate: pydantic.ModelWrapValidatorHandler[Self]) -> Self:
        """A preset's name, or bare keyframes."""
        if isinstance(given, str):
            return validate(PRESETS[one_of("lighting preset", given, PRESETS)])
        if isinstance(given, list | tuple):
            return validate({"keyframes": given})
        if not isinstance(given, dict | Lighting):
            raise ValueError(f"must be a preset's name, a list of keyframes or a mapping, not {given!r:.60}")
        return validate(given)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core: Any, handler: pydantic.GetJsonSchemaHandler
    ) -> dict[str, Any]:
        """Let editors accept the short forms too."""
        schema = handler.resolve_ref_schema(handler(core))
        if "properties" in schema:
            forms = [{"enum": list(PRESETS)}, schema["properties"]["keyframes"], dict(schema)]
            schema.clear()
            schema["anyOf"] = forms
        return schema

    @pydantic.model_validator(mode="after")
    def _keyframes_fit(self) -> Self:
        for index, (one, other) in enumerate(itertools.pairwise(self.keyframes), 1):
            if other.at < one.at:
                raise ValueError(
                    f"keyframe {index} is at {other.at:g} s, after one at {one.at:g} s: sort them"
                )
        for index, keyframe in enumerate(self.keyframes):
            for name in keyframe.lamps.keys() - self.lamps.keys():
                raise ValueError(f"keyframe {index}: {unknown('lamp', name, self.lamps)}")
        if sum(lamp.reach for lamp in self.lamps.values()) < 1e-4:
            raise ValueError("no lamp shines on the centre spot, where lux is measured")
        return self

    @pydantic.model_validator(mode="after")
    def _nothing_is_overruled(self) -> Self:
        for name, sets in (("lux", _sets_lux), ("the colour (kelvin or spectrum)", _sets_color)):
            keyframes = [keyframe for keyframe in self.keyframes if sets(keyframe)]
            if self.random and sets(self.random) and (keyframes or (sets(self) and not self.random.every)):
                raise ValueError(f"{name} is drawn at random, so it cannot be set as well")
            if sets(self) + sum(keyframe.sets_the_start for keyframe in keyframes) > 1:
                raise ValueError(f"{name} at the start is set twice: a keyframe at 0 s already sets it")
        following = {name for name, lamp in self.lamps.items() if not lamp.has_color}
        unseen = not following and (self.has_color or bool(self.random and self.random.has_color))
        for keyframe in self.keyframes:
            following -= {name for name, change in keyframe.lamps.items() if change.has_color}
            unseen |= not following and (keyframe.has_color or (keyframe.sets_the_start and self.has_color))
        if unseen:
            raise ValueError("kelvin or spectrum would change nothing: every lamp has a colour of its own")
        return self


def _sets_lux(part: Lighting | Keyframe | RandomLight) -> bool:
    return part.lux is not None


def _sets_color(part: Lighting | Keyframe | RandomLight) -> bool:
    return part.has_color


def choose_lighting(
    lux: Any = None, kelvin: Any = None, spectrum: Any = None, lighting: Any = None
) -> Lighting:
    """The light that the env keywords ask for. The first three set a start that `lighting` leaves open."""
    chosen = PRESETS["default"] if lighting is None else parse(Lighting, lighting, "lighting")
    given = {"lux": lux, "kelvin": kelvin, "spectrum": spectrum}
    given = {name: value for name, value in given.items() if value is not None}
    if not given:
        return chosen
    start = parse(Lighting, given, "light")
    if lighting is None:
        return start
    where = f"{' and '.join(given)} with lighting"
    if any(sets(start) and sets(chosen) for sets in (_sets_lux, _sets_color)):
        raise InputError(f"{where}: the lighting already sets this at the start; give one or the other")
    return parse(Lighting, dict(chosen) | given, where)


_WEST_TO_DAYLIGHT = {name: {"spectrum": "D65"} for name in ("north-west", "south-west")}
_RANGES = {"lux": (400, 1600), "kelvin": (2300, 4000)}
_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("Four ceiling panels, 1000 lux at 3200 K", {}),
    "constant": ("The same as default: the light never changes", {}),
    "dusk": (
        "From 1 s, fades in 2 s to 150 lux at 2300 K",
        {"keyframes": [{"at": 1, "over": 2, "lux": 150, "kelvin": 2300}]},
    ),
    "slow": (
        "From 1 s, drifts in 8 s to 400 lux at 2300 K",
        {"keyframes": [{"at": 1, "over": 8, "lux": 400, "kelvin": 2300}]},
    ),
    "sudden": (
        "At 1.5 s, drops to 400 lux at 2300 K",
        {"keyframes": [{"at": 1.5, "lux": 400, "kelvin": 2300}]},
    ),
    "sudden-then-slow": (
        "At 1.5 s, drops to 400 lux at 2300 K; from 3 s, drifts in 8 s to 800 lux at 4000 K",
        {
            "keyframes": [
                {"at": 1.5, "lux": 400, "kelvin": 2300},
                {"at": 3, "over": 8, "lux": 800, "kelvin": 4000},
            ]
        },
    ),
    "dimming": (
        "From 1 s, dims in 2 s to 250 lux; the colour stays",
        {"keyframes": [{"at": 1, "over": 2, "lux": 250}]},
    ),
    "color-shift": (
        "From 1 s, cools in 2 s to 6500 K; the lux stays",
        {"keyframes": [{"at": 1, "over": 2, "kelvin": 6500}]},
    ),
    "fluorescent": (
        "At 1.5 s, switches to three-band tubes (FL11)",
        {"keyframes": [{"at": 1.5, "spectrum": "FL11"}]},
    ),
    "led": (
        "At 1.5 s, switches to cool white LEDs (LED-B4)",
        {"keyframes": [{"at": 1.5, "spectrum": "LED-B4"}]},
    ),
    # At exactly 60 Hz the bands would stand still in a picture taken at 30 Hz.
    "flicker": (
        "From 1 s, the lamps flicker fully on 60 Hz mains, and bands crawl over the picture",
        {"mains_hz": 60.2, "keyframes": [{"at": 1, "flicker": 1}]},
    ),
    "sun-patch": (
        "At 1 s, the sun comes out and adds 2500 lux of daylight to a patch of 2.4 × 2 m",
        {"sun": {"lux": 0}, "keyframes": [{"at": 1, "over": 0.5, "sun": {"lux": 2500}}]},
    ),
    "mixed": (
        "At 1.5 s, the two lamps over the blue half switch to daylight (D65)",
        {"keyframes": [{"at": 1.5, "lamps": _WEST_TO_DAYLIGHT}]},
    ),
    "random": (
        "A random step or ramp every 4 s, within 400–1600 lux and 2300–4000 K",
        {"random": _RANGES | {"every": 4}},
    ),
    "random-constant": (
        "One random light an episode, within 400–1600 lux and 2300–4000 K",
        {"random": _RANGES},
    ),
    "train": (
        "One random light an episode, from the even squares of a chequerboard over that range",
        {"random": _RANGES | {"squares": "even"}},
    ),
    "unseen-in-range": (
        "One random light an episode, from the odd squares: never a light of train",
        {"random": _RANGES | {"squares": "odd"}},
    ),
    "out-of-range": (
        "One random light an episode, within 200–3200 lux and 2000–6500 K but outside that range",
        {"random": {"lux": (200, 3200), "kelvin": (2000, 6500), "without": _RANGES}},
    ),
}
PRESETS: Mapping[str, Lighting] = MappingProxyType(
    {name: Lighting(description=description, **fields) for name, (description, fields) in _PRESETS.items()}
)
