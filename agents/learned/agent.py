"""`sb3:path`: a trained network as an agent."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first

from chromagym.agents.base import Observation, Policy
from chromagym.agents.learned.storage import Trained
from chromagym.checks import InputError
from chromagym.world.board import TabletopBriefing
from chromagym.world.briefing import SoccerBriefing

BODY_ACTIONS = 3
"""A network with only these leaves the head at rest."""


class TrainedAgent(Policy):
    """Feeds the network as in training: the same entries, the image at that size, and at that rate."""

    def __init__(
        self, trained: Trained, briefing: SoccerBriefing | TabletopBriefing, deterministic: bool = True
    ) -> None:
        super().__init__(briefing.observation_space)
        if not isinstance(deterministic, bool):
            raise InputError(f"agent_args: deterministic must be true or false, not {deterministic!r:.60}")
        self._network, self._is_deterministic = trained.network, deterministic
        self._feed = _feeder(trained.network.observation_space, briefing.observation_space)
        self._resting = np.zeros(_unused(trained.network.action_space, briefing.action_space), np.float32)
        if isinstance(briefing, TabletopBriefing):
            given = [tool.name for tool in briefing.operators]
            if (wanted := getattr(trained.network, "operators", given)) != given:
                raise InputError(
                    f"The model was trained on the operators {wanted}, and this env's are {given}"
                )
        is_timed = trained.step_s and isinstance(briefing, SoccerBriefing)
        self._repeats = max(round((trained.step_s or 0) / briefing.step_s), 1) if is_timed else 1
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._steps, self._rng = 0, np.random.default_rng(seed)

    def act(self, observation: Observation) -> NDArray[Any]:
        self._check(observation)
        if self._steps % self._repeats == 0:
            with torch_threads(1), contextlib.nullcontext() if self._is_deterministic else self._own_noise():
                action, _ = self._network.predict(
                    self._feed(observation), deterministic=self._is_deterministic
                )
            self._action = np.concatenate([action, self._resting]) if len(self._resting) else action
        self._steps += 1
        return self._action.copy()

    @contextlib.contextmanager
    def _own_noise(self) -> Iterator[None]:
        """stable-baselines3 samples from torch's global generator."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self._rng.integers(2**63)))
            yield


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """On small inputs, more threads than one only wait for each other and for other workers."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _feeder(wanted: spaces.Space[Any], given: spaces.Dict) -> Callable[[Observation], Any]:
    """From the env's observation to the network's: some entries, the image alone, or all flattened."""
    if isinstance(wanted, spaces.Dict):
        return functools.partial(_gather, {key: _entry(key, space, given) for key, space in wanted.items()})
    if is_image_space(wanted):
        return _entry("image", wanted, given)
    if wanted.shape != (spaces.flatdim(given),):
        raise InputError(
            f"The model was trained on observations of shape {wanted.shape}, and this env's flatten to "
            f"{spaces.flatdim(given)}. If it needs wrappers, load it in a module:factory of your own"
        )
    return functools.partial(spaces.flatten, given)


def _entry(key: str, wanted: spaces.Space[Any], given: spaces.Dict) -> Callable[[Observation], NDArray[Any]]:
    if key not in given.spaces:
        raise InputError(f"The model was trained on {key!r}, and this env gives only {', '.join(given)}")
    shape, own = wanted.shape or (), given[key].shape or ()
    if isinstance(wanted, spaces.Box) and is_image_space(wanted):
        height, width, channels = (*shape[1:], shape[0]) if is_image_space_channels_first(wanted) else shape
        if own[2:] == (channels,):
            return functools.partial(_resized, key, (width, height))
    if shape != own:
        raise InputError(f"The model was trained on {key!r} of shape {shape}, and this env's is {own}")
    return functools.partial(_pick, key)


def _gather(entries: dict[str, Callable[[Observation], Any]], observation: Observation) -> dict[str, Any]:
    return {key: entry(observation) for key, entry in entries.items()}


def _pick(key: str, observation: Observation) -> NDArray[Any]:
    return observation[key]


def _resized(key: str, size: tuple[int, int], observation: Observation) -> NDArray[Any]:
    return cv2.resize(observation[key], size, interpolation=cv2.INTER_AREA)


def _unused(wanted: spaces.Space[Any], given: spaces.Space[Any]) -> int:
    """How many of the env's actions the network leaves at zero."""
    if wanted == given:
        return 0
    if (wanted.shape, given.shape) == ((BODY_ACTIONS,), (2 * BODY_ACTIONS,)):
        return BODY_ACTIONS
    raise InputError(f"The model was trained on the actions {wanted}, and this env's are {given}")
