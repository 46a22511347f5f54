"""What an agent's name of the form `sb3:path` stands for."""

import importlib.util
import os
from pathlib import Path

from chromagym import assets
from chromagym.checks import InputError

PREFIX = "sb3:"
MODEL = "model.zip"
SHIPPED = {"find-ball": Path(assets.__file__).with_name("find-ball.npz")}


def check_extra(purpose: str) -> None:
    """Say how to get stable-baselines3, if it is missing. Nothing is imported."""
    if not importlib.util.find_spec("stable_baselines3"):
        raise InputError(
            f'{purpose} needs stable-baselines3. In your clone of chromagym, run: pip install ".[train]"'
        )


def model_file(name: str) -> Path:
    """A shipped policy, a file with or without its `.zip`, or the model in a folder of `chromagym train`."""
    given = name.removeprefix(PREFIX).strip()
    if given in SHIPPED:
        return SHIPPED[given]
    path = os.path.expanduser(given)  # noqa: PTH111 (pathlib's raises for an unknown user)
    for candidate in (path, f"{path}.zip", f"{path}/{MODEL}"):
        if os.path.isfile(candidate):  # noqa: PTH113 (never raises)
            return Path(candidate)
    shipped = ", ".join(PREFIX + each for each in SHIPPED)
    raise InputError(f"Agent {name!r}: there is no model at {Path(path).absolute()}. Shipped: {shipped}")
