"""Numbers as people type them: `400`, `1e3`, `400 lux`, `3200K`, `2 s`."""

import numbers
import re
from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

MIN_KELVIN, MAX_KELVIN = 1500, 25_000
MAX_LUX = 200_000

_NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*([^\d\s]*)\s*")
_LONGEST_TEXT = 40


def quantity(low: float, high: float, units: Mapping[str, float] | None = None) -> pydantic.BeforeValidator:
    """A check for a number from `low` to `high`. `units` maps suffixes to factors; the first is shown."""
    factors = {"": 1.0} | {unit.lower(): factor for unit, factor in (units or {}).items()}
    wanted = f"a number from {low:g} to {high:g} {next(iter(units or ['']))}".strip()

    def read(given: Any) -> float:
        value = given
        if isinstance(given, str) and len(given) <= _LONGEST_TEXT:
            match = _NUMBER_AND_UNIT.fullmatch(given.lower())
            if match and match[2] in factors:
                value = float(match[1]) * factors[match[2]]
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or value < low or not value <= high:
            raise ValueError(f"must be {wanted}, not {given!r:.60}")
        return float(value)

    bounded = Annotated[float, pydantic.Field(ge=low, le=high)]
    return pydantic.BeforeValidator(read, json_schema_input_type=bounded | str)


_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "min": 60.0}

Lux = Annotated[float, quantity(0, MAX_LUX, {"lux": 1, "lx": 1})]
Kelvin = Annotated[float, quantity(MIN_KELVIN, MAX_KELVIN, {"K": 1, "°K": 1, "kelvin": 1})]
Seconds = Annotated[float, quantity(0, 1e9, _SECONDS)]
Period = Annotated[float, quantity(0.01, 1e9, _SECONDS)]
Share = Annotated[float, quantity(0, 1, {"": 1, "%": 0.01})]
Metres = Annotated[float, quantity(-100, 100, {"m": 1, "cm": 0.01, "mm": 0.001})]
