"""The `train` section of a scenario."""

from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from chromagym.checks import one_of
from chromagym.envs.keywords import choice
from chromagym.sim.camera import WHOLE
from chromagym.validation import Settings

MAX_CHECKPOINTS = 1000

_Count = Annotated[int, Field(ge=1, le=10**12), WHOLE]
_ALGORITHMS = ("PPO", "SAC")


class WarmUp(Settings):
    """An easier start."""

    steps: _Count
    env_args: dict[str, Any] = Field(description="Keywords that differ during those steps.")


class Evaluation(Settings):
    every: _Count | None = Field(
        None, description="Steps to each checkpoint. By default a tenth of them all."
    )
    episodes: Annotated[int, Field(ge=1, le=1000), WHOLE] = Field(20, description="On seeds from 0.")
    env_args: dict[str, Any] = Field({}, description="Keywords that differ from the scenario's.")


class Training(Settings):
    """How stable-baselines3 trains on the scenario's env."""

    algorithm: Annotated[
        Literal["PPO", "SAC"],
        pydantic.BeforeValidator(lambda given: one_of("algorithm", str(given).upper(), _ALGORITHMS)),
    ] = "PPO"
    network: Annotated[Literal["auto", "spots", "slots", "sb3"], choice("auto", "spots", "slots", "sb3")] = (
        Field("auto", description="By default slots on the tabletop, spots for an image, and else SB3's own.")
    )
    steps: _Count = 100_000
    seed: Annotated[int, Field(ge=0, lt=2**31), WHOLE] = 0
    envs: Annotated[int, Field(ge=1, le=256), WHOLE] = Field(8, description="Played in turn, in one process.")
    threads: Annotated[int, Field(ge=1, le=256), WHOLE] = Field(1, description="For torch.")
    settings: dict[str, pydantic.JsonValue] = Field({}, description="The algorithm's own keywords.")
    anneal: bool = Field(True, description="Lower the learning rate to a twentieth in the second half.")
    normalize_reward: bool = True
    senses: Annotated[list[str], Field(min_length=1)] | None = Field(
        None, description="The entries of the observation that the policy gets. By default all."
    )
    move_head: bool = Field(
        True, description="If not, the policy drives the body and the head stays at rest."
    )
    env_args: dict[str, Any] = Field({}, description="Keywords that differ from the scenario's.")
    warm_up: WarmUp | None = None
    evaluate: Evaluation = Evaluation()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, given: Any) -> Any:
        """A section whose lines are all commented out is null in YAML."""
        if not isinstance(given, dict):
            return given
        sections = ("settings", "env_args", "evaluate")
        return {key: value for key, value in given.items() if value is not None or key not in sections}

    @pydantic.model_validator(mode="after")
    def _has_few_checkpoints(self) -> "Training":
        if self.steps > MAX_CHECKPOINTS * self.checkpoint_steps:
            raise ValueError(f"evaluate.every gives more than the limit of {MAX_CHECKPOINTS:,} checkpoints")
        return self

    @property
    def checkpoint_steps(self) -> int:
        return self.evaluate.every or -(-self.steps // 10)
