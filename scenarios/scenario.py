"""What a scenario says: an env, an agent, seeds, a grid to sweep and what to expect."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

import gymnasium as gym
import pydantic
from pydantic import AfterValidator, Discriminator, Field, Tag

from chromagym import ENVS
from chromagym.checks import InputError, one_of, unknown
from chromagym.envs.pitch import Pitch
from chromagym.envs.settings import SoccerSettings
from chromagym.scenarios.arenas import SOCCER, Arena, arena_of, env_class
from chromagym.scenarios.color_lessons import CalibrationLights
from chromagym.scenarios.dotted import assign
from chromagym.scenarios.factories import Recipe, check_fit, check_name, sources_in
from chromagym.scenarios.scoring.metrics import Metric
from chromagym.scenarios.training.settings import Training
from chromagym.scenarios.user_code import Source, files_named
from chromagym.validation import Settings, parse
from chromagym.world.scene import Pose

FIRST_SEED = 10_000
MAX_EPISODES = 1_000_000
MAX_SWEPT_VALUES = 1_000
EPISODE_KEYS = ("env", "env_args", "agent", "agent_args", "calibrate")


def _env_id(name: str) -> str:
    return one_of("env", name.removeprefix("chromagym:"), ENVS)


def _distinct(values: list[Any]) -> list[Any]:
    seen = set()
    for text in map(repr, values):
        if text in seen:
            raise InputError(f"{text:.60} is listed twice")
        seen.add(text)
    return values


def _whole(number: Any) -> Any:
    if isinstance(number, bool):
        raise InputError(f"expected a whole number, not {str(number).lower()}")
    return number


def _check_places(settings: Any) -> None:
    """Or else every episode of a sweep would fail at its reset."""
    if isinstance(settings, SoccerSettings) and (settings.start or settings.ball):
        try:
            Pitch(settings).check_free(Pose(*settings.start) if settings.start else None, settings.ball)
        except InputError as error:
            raise InputError(f"env_args: {error}") from None


_Whole = pydantic.BeforeValidator(_whole)
_Seeds = Annotated[
    Annotated[int, Field(ge=1), _Whole, Tag("count")]
    | Annotated[
        list[Annotated[int, Field(ge=0), _Whole]], Field(min_length=1), AfterValidator(_distinct), Tag("list")
    ],
    Discriminator(lambda given: "list" if isinstance(given, list) else "count"),
]
_Axis = Annotated[list[Any], Field(min_length=1), AfterValidator(_distinct)]


class Expectation(Settings):
    """Bounds on the mean of a metric, in each cell of the grid that `where` picks."""

    metric: Metric
    min: float | None = None
    max: float | None = None
    where: dict[str, Any] = Field({}, description="Swept keys, each with one of its values.")

    @pydantic.model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise InputError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InputError(f"min {self.min} is above max {self.max}")
        return self


class Scenario(Settings):
    """A chromagym scenario."""

    name: str = Field("scenario", max_length=200, description="By default the file's name.")
    description: str = ""
    env: Annotated[str, AfterValidator(_env_id)]
    env_args: dict[str, Any] = Field({}, description="The env's keywords.")
    agent: Annotated[str, AfterValidator(check_name)] = Field(
        default_factory=str,
        description="A built-in name, sb3:path, module:factory, or module:function from image to "
        "labels. By default adaptive on the field, and hippo-plus on the tabletop.",
    )
    agent_args: dict[str, pydantic.JsonValue] = Field({}, description="Keywords for the agent's factory.")
    beside: Annotated[str, AfterValidator(check_name)] | None = Field(
        None, description="A second soccer agent, which `run` shows on the same seed. It gets no agent_args."
    )
    calibrate: CalibrationLights = Field(
        (), description="Lights under which the agent first learns its colours, or its operators' errors."
    )
    seeds: _Seeds = Field(1, description=f"How many, counting from {FIRST_SEED}, or a list of them.")
    sweep: dict[str, _Axis] = Field({}, description="A grid: dotted keys, each with a list of values.")
    expect: tuple[Expectation, ...] = ()
    train: Training | None = Field(None, description="Settings for `chromagym train`.")

    @pydantic.model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise InputError(f"expected keys such as `env: AiboFindBall-v0`, not {given!r:.60}")
        for key in given:
            if key not in cls.model_fields and any(
                key in env_class(env).Settings.model_fields for env in ENVS
            ):
                raise InputError(f"Unknown key {key!r}; did you mean 'env_args.{key}'?")
        # A section whose lines are all commented out is null in YAML.
        sections = ("env_args", "agent_args", "calibrate", "sweep", "expect")
        tidy = {key: value for key, value in given.items() if value is not None or key not in sections}
        if (env := str(given.get("env")).removeprefix("chromagym:")) in ENVS:
            tidy.setdefault("agent", arena_of(env_class(env).Settings).default_agent)
        return tidy

    @pydantic.model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: pydantic.SerializerFunctionWrapHandler) -> dict[str, Any]:
        """So that pages and baselines mention them only where they are used."""
        return {
            key: value
            for key, value in dump(self).items()
            if value or key not in ("agent_args", "beside", "train")
        }

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.episode_count > MAX_EPISODES:
            raise InputError(f"sweep × seeds is more than the limit of {MAX_EPISODES:,} episodes")
        if sum(map(len, self.sweep.values())) > MAX_SWEPT_VALUES:
            raise InputError(f"sweep: more than the limit of {MAX_SWEPT_VALUES:,} values")
        _check_places(self.env_settings)
        if not self.sweep:  # Or else its cells say which agent plays where.
            check_fit(self.recipe, self.arena)
        if self.beside:
            if self.arena is not SOCCER:
                raise InputError("beside: only an agent on the field can be shown beside another")
            check_fit(Recipe(self.beside, {}), self.arena)
        # Each value is tried beside the other keys' first ones: a large grid has too many cells to try.
        first = next(self.grid())
        for key, values in self.sweep.items():
            if (root := key.partition(".")[0]) in type(self).model_fields and root not in EPISODE_KEYS:
                raise InputError(f"sweep: {key} cannot be swept; only {', '.join(EPISODE_KEYS)} can")
            for value in values:
                self.cell({**first, key: value}, "sweep")
        for index, expectation in enumerate(self.expect):
            self._check_where(expectation.where, f"expect.{index}.where")
        return self

    def _check_where(self, where: Mapping[str, Any], place: str) -> None:
        choices = {"env": [self.env], "agent": [self.agent], **self.sweep}
        for key, value in where.items():
            if key not in choices:
                raise InputError(f"{place}: {unknown('swept key', key, choices)}")
            if value not in choices[key]:
                raise InputError(f"{place}: no cell has {key} = {value!r}; it takes {choices[key]!r:.200}")

    @property
    def env_settings(self) -> Any:
        """`env_args` as the env reads them, with its defaults."""
        return parse(env_class(self.env).Settings, self.env_args, "env_args")

    @property
    def arena(self) -> Arena:
        return arena_of(env_class(self.env).Settings)

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.agent, self.agent_args)

    @property
    def rival(self) -> "Scenario | None":
        """The same, played by the agent that is `beside` this one's."""
        changes: dict[str, Any] = {"agent": self.beside, "agent_args": {}, "beside": None}
        return self.cell(changes, "beside") if self.beside else None

    @property
    def env_sources(self) -> tuple[str, ...]:
        return sources_in(self.env_args)

    @property
    def sources(self) -> tuple[Source, ...]:
        """The user's code and files that an episode draws on."""
        return *self.recipe.sources, *self.env_sources, *files_named(self.env_args.get("color_map"))

    @property
    def seed_list(self) -> Sequence[int]:
        return range(FIRST_SEED, FIRST_SEED + self.seeds) if isinstance(self.seeds, int) else self.seeds

    @property
    def episode_count(self) -> int:
        seeds = self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        return seeds * math.prod(map(len, self.sweep.values()))

    def grid(self) -> Iterator[dict[str, Any]]:
        """The swept keys' values in each cell. The last key changes fastest."""
        for values in itertools.product(*self.sweep.values()):
            yield dict(zip(self.sweep, values, strict=True))

    def cell(self, values: Mapping[str, Any], where: str) -> "Scenario":
        """This scenario with those dotted keys set, and no sweep or expectations. Errors cite `where`."""
        document = self.model_dump(exclude={"sweep", "expect"}, exclude_none=True)
        try:
            changed = assign({**document, "calibrate": list(document["calibrate"])}, values)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        return parse(Scenario, changed, where)

    def make_env(self, **keywords: Any) -> gym.Env[Any, Any]:
        """The env, with `keywords` taking the place of the scenario's."""
        return gym.make(self.env, **{**self.env_args, **keywords})
