"""The keywords of the tabletop env, and the options of its `reset`."""

import pkgutil
from typing import Annotated, Any, Self

import pydantic

from chromagym.checks import InputError, one_of
from chromagym.envs import quiz
from chromagym.envs.keywords import CommonSettings, LightOptions
from chromagym.files import allow_local_imports
from chromagym.sim.camera import WHOLE, CameraSettings, TableCamera
from chromagym.sim.units import quantity
from chromagym.vision.operators import OPERATORS, Operator
from chromagym.world.questions import read_question
from chromagym.world.table import Conditions
from chromagym.world.things import MAX_OBJECTS, Kind

MAX_OPERATORS = 12
DIFFICULTIES = {
    "easy": Conditions(),
    "paper": Conditions(shake=6, crowding=0.2, paint_spread=0.35),
}


def _difficulty(given: Any) -> Any:
    return DIFFICULTIES[one_of("difficulty", given, DIFFICULTIES)] if isinstance(given, str) else given


def _camera(given: Any) -> Any:
    """What is left out is the tabletop's default and not the robot's."""
    return given.model_dump(exclude_unset=True) if isinstance(given, CameraSettings) else given


def _operator(given: Any) -> Operator:
    found = given
    if isinstance(given, str) and ":" not in given:
        found = OPERATORS[one_of("operator", given, OPERATORS)]
    elif isinstance(given, str):
        allow_local_imports()
        try:
            found = pkgutil.resolve_name(given)
        except Exception as error:
            raise InputError(f"importing {given!r} raised {type(error).__name__}: {error}") from error
    if not isinstance(found, Operator):
        raise InputError(f"{given!r:.60} is not an Operator(name, labels, function)")
    return found


def _operators(given: Any) -> tuple[Operator, ...]:
    """One alone needs no list."""
    listed = given if isinstance(given, list | tuple) else [given]
    if not 1 <= len(listed) <= MAX_OPERATORS:
        raise InputError(f"must be from 1 to {MAX_OPERATORS} of them, not {len(listed)}")
    operators = tuple(map(_operator, listed))
    names = [operator.name for operator in operators]
    if len(set(names)) < len(names):
        raise InputError(f"each needs a name of its own, but they are {', '.join(names)}")
    return operators


def _objects(given: Any) -> int | tuple[Kind, ...]:
    if isinstance(given, list | tuple) and len(given) <= MAX_OBJECTS:
        return tuple(map(quiz.read_kind, given))
    try:
        return _COUNT.validate_python(given)
    except pydantic.ValidationError:
        forms = f"a number from 0 to {MAX_OBJECTS}, or a list of that many such as ['red circle', 'blue mug']"
        raise InputError(f"must be {forms}, not {given!r:.60}") from None


_COUNT: pydantic.TypeAdapter[int] = pydantic.TypeAdapter(
    Annotated[int, pydantic.Field(ge=0, le=MAX_OBJECTS), WHOLE]
)
_Objects = Annotated[
    int | tuple[Kind, ...], pydantic.PlainValidator(_objects, json_schema_input_type=int | list[str])
]
_Operators = Annotated[
    tuple[Operator, ...], pydantic.PlainValidator(_operators, json_schema_input_type=str | list[str])
]
_Query = Annotated[str, pydantic.BeforeValidator(lambda text: str(read_question(text)))]


class TabletopOptions(LightOptions):
    """What `reset(options=...)` may change for one episode."""

    objects: _Objects | None = None
    """How many, or which."""
    query: _Query | None = None
    """By default, a random question."""


class TabletopSettings(CommonSettings, TabletopOptions):
    """The keywords of `gym.make`."""

    objects: _Objects = 4
    difficulty: Annotated[
        Conditions, pydantic.BeforeValidator(_difficulty, json_schema_input_type=Conditions | str)
    ] = DIFFICULTIES["paper"]
    camera: Annotated[TableCamera, pydantic.BeforeValidator(_camera)] = TableCamera()
    alpha: Annotated[float, quantity(0.001, 1000)] = 10.0
    """Eq. 11: an answer earns or loses 100 α."""
    operators: _Operators = tuple(OPERATORS.values())
    image: bool = False
    """Whether the observation holds the frame."""
    frame_skip: Annotated[int, pydantic.Field(ge=1, le=300), WHOLE] = 1
    """Frames that each action lasts. A look sees the last."""

    @pydantic.model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if self.query is not None:
            quiz.check_question(read_question(self.query), self.objects)
        if self.camera.color_space != "rgb":
            raise InputError("camera.color_space: the tabletop's operators need rgb")
        return self
