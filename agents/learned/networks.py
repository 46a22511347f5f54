"""The networks that a scenario can name, as stable-baselines3 policies."""

from typing import Any

from stable_baselines3 import PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from torch import nn

from chromagym.agents.learned.slots import SlotPolicy
from chromagym.agents.learned.spots import Spots

ALGORITHMS: dict[str, type[BaseAlgorithm]] = {"PPO": PPO, "SAC": SAC}


def policy_of(
    algorithm: str, network: str, options: dict[str, Any]
) -> tuple[type[BasePolicy], dict[str, Any]]:
    """The policy's class and keywords. `options` are the user's `policy_kwargs`, which come last."""
    usual = ALGORITHMS[algorithm].policy_aliases["MultiInputPolicy"]
    choices: dict[str, tuple[type[BasePolicy], dict[str, Any]]] = {
        "sb3": (usual, {}),
        "slots": (SlotPolicy, {}),
        "spots": (usual, {"features_extractor_class": Spots, "activation_fn": nn.ReLU}),
    }
    policy, keywords = choices[network]
    return policy, keywords | options
