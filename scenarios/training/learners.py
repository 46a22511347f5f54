"""From a scenario's `train` section to a stable-baselines3 model, checked before anything is allocated."""

import inspect
import math
import os
from typing import Any

import gymnasium as gym
import pydantic
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from chromagym.agents.learned.networks import ALGORITHMS, policy_of
from chromagym.checks import InputError, one_of
from chromagym.scenarios.episode import table_of
from chromagym.scenarios.training.settings import Training
from chromagym.validation import parse
from chromagym.vision.operators import OPERATORS

_OURS = {"policy", "env", "seed", "verbose", "_init_setup_model"}
_PPO = {"n_steps": 128, "batch_size": 128, "n_epochs": 4}
_USUAL_BUFFER_BYTES, _USUAL_BUFFER_STEPS = 2**30, 100_000


def network_for(training: Training, env: gym.Env[Any, Any]) -> str:
    """The network's name, with "auto" settled."""
    assert isinstance(env.observation_space, spaces.Dict)
    is_table, keys = isinstance(env.action_space, spaces.Discrete), env.observation_space.keys()
    if is_table and training.algorithm == "SAC":
        raise InputError("train.algorithm: SAC needs continuous actions, so the tabletop takes PPO")
    has_slots = is_table and not training.senses and set(_operators(env)) <= OPERATORS.keys()
    own = "slots" if has_slots else "spots" if "image" in keys else "sb3"
    if training.network not in ("auto", "sb3", own):
        raise InputError(f"train.network: {training.network} does not fit this env; choose {own} or auto")
    return own if training.network == "auto" else training.network


def _operators(env: gym.Env[Any, Any]) -> list[str]:
    return [tool.name for tool in table_of(env).briefing.operators]


def keywords_for(training: Training, env: gym.Env[Any, Any]) -> dict[str, Any]:
    """All of the algorithm's keywords: the user's, then ours, then stable-baselines3's."""
    parameters = inspect.signature(ALGORITHMS[training.algorithm]).parameters
    known = {name: each for name, each in parameters.items() if name not in _OURS}
    for name in training.settings:
        one_of(f"{training.algorithm} keyword in train.settings:", name, known)
    fields: dict[str, Any] = {name: (known[name].annotation, ...) for name in training.settings}
    config = pydantic.ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    given = parse(
        pydantic.create_model("Given", __config__=config, **fields), training.settings, "train.settings"
    )
    assert isinstance(env.observation_space, spaces.Dict)
    step_bytes = sum(each.nbytes for each in env.observation_space.sample().values())
    keywords: dict[str, Any] = {name: each.default for name, each in known.items()} | {"device": "cpu"}
    if training.algorithm == "PPO":
        keywords |= _PPO | dict(given)
        _check_memory(2 * step_bytes * keywords["n_steps"] * training.envs, "n_steps")
    else:
        size = min(_USUAL_BUFFER_BYTES // (2 * step_bytes), _USUAL_BUFFER_STEPS)
        keywords |= {"buffer_size": size} | dict(given)
        _check_memory(2 * step_bytes * keywords["buffer_size"], "buffer_size")
    for name in {"n_steps", "n_epochs", "batch_size", "buffer_size", "learning_rate"} & keywords.keys():
        if keywords[name] <= 0:
            raise InputError(f"train.settings: {name} must be above 0, not {keywords[name]}")
    own = {"operators": _operators(env)} if network_for(training, env) == "slots" else {}
    return keywords | {"policy_kwargs": own | (keywords["policy_kwargs"] or {})}


def _check_memory(needed_bytes: int, key: str) -> None:
    if needed_bytes > (memory := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")) / 2:
        raise InputError(
            f"train.settings: this {key} needs {math.ceil(needed_bytes / 1e9):,} GB, and the machine has "
            f"{memory / 1e9:.0f}. Lower it, or set env_args.camera to small"
        )


def new_model(training: Training, network: str, keywords: dict[str, Any], env: VecEnv) -> BaseAlgorithm:
    policy, options = policy_of(training.algorithm, network, keywords["policy_kwargs"])
    chosen: dict[str, Any] = keywords | {"policy_kwargs": options, "seed": training.seed}
    try:
        return ALGORITHMS[training.algorithm](policy, env, **chosen)
    except (AssertionError, RuntimeError, TypeError, ValueError, KeyError) as error:
        raise InputError(f"train.settings: {training.algorithm} refuses them: {error}") from error
