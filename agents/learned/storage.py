"""Trained policies on disk: stable-baselines3's zip, and our archive of weights, which holds no pickle."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file

from chromagym.agents.learned.networks import policy_of
from chromagym.archives import Archive
from chromagym.checks import InputError
from chromagym.files import stamp

NOTES = "chromagym"
"""The attribute in which a model from `chromagym train` keeps its settings and progress, as plain data."""
WEIGHTS = Archive("policy_format", 1, "the weights of a policy from `chromagym train`", 512 << 20)


class Trained(NamedTuple):
    network: BasePolicy
    step_s: float | None
    """How long an action lasted in training, if that is known."""


def save_weights(model: BaseAlgorithm, path: Path) -> None:
    """The weights of a model from `chromagym train`, and enough to build its network again."""
    notes, actions = getattr(model, NOTES), model.action_space
    assert isinstance(model.observation_space, spaces.Dict)
    description = {
        "algorithm": notes["train"]["algorithm"],
        "network": notes["network"],
        "options": notes["options"],
        "use_sde": model.use_sde,
        "senses": {key: [space.shape, str(space.dtype)] for key, space in model.observation_space.items()},
        "actions": int(actions.n) if isinstance(actions, spaces.Discrete) else actions.shape,
        "step_s": notes["step_s"],
    }
    weights = {f"weights/{key}": value.cpu().numpy() for key, value in model.policy.state_dict().items()}
    WEIGHTS.save({"description": json.dumps(description), **weights}, path)


def load(path: Path) -> Trained:
    """A file is read once, until it changes."""
    return _load(path.resolve(), stamp(path))


@functools.lru_cache(8)
def _load(path: Path, _stamp: tuple[int, ...]) -> Trained:
    with torch.random.fork_rng(devices=[]):  # A new network draws its first weights.
        return _read_weights(path) if path.suffix.lower() == ".npz" else _read_zip(path)


def _read_zip(path: Path) -> Trained:
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        keywords = data["policy_kwargs"] | ({"use_sde": True} if data.get("use_sde") else {})
        network = data["policy_class"](data["observation_space"], data["action_space"], _no_rate, **keywords)
        network.load_state_dict(weights["policy"])
    except Exception as error:  # Unpickling can raise anything.
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is damaged, or is not a stable-baselines3 model ({cause:.200})") from error
    return Trained(network, data.get(NOTES, {}).get("step_s"))


def _read_weights(path: Path) -> Trained:
    with WEIGHTS.open(path) as arrays:
        described = json.loads(str(arrays["description"]))
        policy, keywords = policy_of(described["algorithm"], described["network"], described["options"])
        keywords |= {"lr_schedule": _no_rate, "use_sde": described["use_sde"]}
        network = policy(*_spaces(described), **keywords)
        names = network.state_dict()
        network.load_state_dict({name: torch.from_numpy(arrays[f"weights/{name}"]) for name in names})
        return Trained(network, described["step_s"])


def _spaces(described: Mapping[str, Any]) -> tuple[spaces.Dict, spaces.Space[Any]]:
    """A network depends on no bounds but an image's and the actions'."""
    senses: dict[str, spaces.Space[Any]] = {
        key: spaces.Box(0, 255, shape, np.uint8) if dtype == "uint8" else spaces.Box(-np.inf, np.inf, shape)
        for key, (shape, dtype) in described["senses"].items()
    }
    actions = described["actions"]
    return spaces.Dict(senses), spaces.Discrete(actions) if isinstance(actions, int) else spaces.Box(
        -1, 1, actions
    )


def _no_rate(_progress: float) -> float:
    return 0.0
