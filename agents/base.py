"""What every agent offers: `reset`, `act`, a percept for display, and stable-baselines3's `predict`."""

import abc
import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.world.scene import Pose

Observation: TypeAlias = Mapping[str, NDArray[Any]]
Knowledge: TypeAlias = dict[str, NDArray[Any]]


class Detection(NamedTuple):
    """The ball or a target, with range and bearing on the ground from the body's centre to its origin."""

    name: str
    range_m: float
    bearing_rad: float
    box: tuple[int, int, int, int]
    """Left column, top row, width and height, in pixels."""


class Event(NamedTuple):
    """Something for the timeline, such as `Event(3.2, "color-learned", "pink")`."""

    time_s: float
    kind: str
    detail: str = ""


class Percept(NamedTuple):
    """What an agent made of its latest observation."""

    labels: Bytes
    """An index into `COLORS` for each pixel."""
    detections: tuple[Detection, ...]
    pose: Pose
    events: tuple[Event, ...]
    """All of the episode so far."""


@runtime_checkable
class Agent(Protocol):
    def reset(self, seed: int | None = None) -> None: ...

    def act(self, observation: Observation) -> NDArray[Any]: ...


@runtime_checkable
class Learner(Agent, Protocol):
    """An agent that can be calibrated."""

    def start_learning(self) -> None:
        """Learn the colours under the present light, from the next `act` on. Call it after `reset`."""

    @property
    def is_learning(self) -> bool: ...

    def get_knowledge(self) -> Knowledge:
        """All that has been learned, up to the latest `act`."""

    def set_knowledge(self, knowledge: Knowledge) -> None:
        """Replace what is known. `reset` returns to this from now on."""


class Policy(abc.ABC):
    """Adds a batched `predict` to `reset` and `act`, and checks observations against their space."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        self._shapes = {key: space.shape or () for key, space in observation_space.items()}
        self._copies: list[Policy] = []

    @abc.abstractmethod
    def reset(self, seed: int | None = None) -> None:
        """Begin an episode."""

    @abc.abstractmethod
    def act(self, observation: Observation) -> NDArray[Any]:
        """The action for one env's observation."""

    def predict(
        self,
        observation: Observation,
        state: Any = None,
        episode_start: NDArray[Any] | None = None,
        deterministic: bool = True,  # noqa: ARG002
    ) -> tuple[NDArray[Any], Any]:
        """Actions for one observation or a batch. This agent plays the first env, and copies the others.

        Each is reset where `episode_start` is true, with its place in the batch as the seed. They keep
        their own memories, so `state` passes through untouched.
        """
        self._check_keys(observation)
        key, shape = next(iter(self._shapes.items()))
        is_batch = np.ndim(observation[key]) > len(shape)
        count = len(observation[key]) if is_batch else 1
        self._check_shapes(observation, (count,) if is_batch else ())
        starts = np.zeros(count, bool) if episode_start is None else np.ravel(episode_start)
        if len(starts) != count:
            raise InputError(f"episode_start has {len(starts)} entries for {count} observations")
        while len(self._copies) < count - 1:
            self._copies.append(copy.deepcopy(self, {id(self._copies): []}))
            self._copies[-1].reset(len(self._copies))
        actions = []
        for index, player in enumerate([self, *self._copies][:count]):
            if starts[index]:
                player.reset(index)
            own = {key: observation[key][index] for key in self._shapes} if is_batch else observation
            actions.append(player.act(own))
        return np.stack(actions) if is_batch else actions[0], state

    def _check(self, observation: Observation) -> None:
        """Refuse what is not one observation from the space."""
        self._check_keys(observation)
        self._check_shapes(observation, ())

    def _check_keys(self, observation: Observation) -> None:
        if not isinstance(observation, Mapping):
            raise InputError(
                f"An observation is a dict of {', '.join(self._shapes)}, not {type(observation).__name__}"
            )
        for key in self._shapes:
            if key not in observation:
                raise InputError(f"The observation has no {key!r}")

    def _check_shapes(self, observation: Observation, batch: tuple[int, ...]) -> None:
        for key, shape in self._shapes.items():
            if (given := np.shape(observation[key])) != batch + shape:
                raise InputError(f"observation[{key!r}] has shape {given}, not {batch + shape}")
