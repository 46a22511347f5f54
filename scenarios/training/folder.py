"""What `chromagym train` keeps. `model.zip` holds all of its progress; the rest is derived from that."""

import csv
import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from chromagym.agents.learned import storage
from chromagym.agents.learned.names import MODEL
from chromagym.agents.learned.storage import NOTES
from chromagym.checks import InputError
from chromagym.files import replacing
from chromagym.scenarios import output

FORMAT = 1
WEIGHTS, CURVE, CHECKPOINTS, REPLAY = "weights.npz", "curve.csv", "checkpoints", "replay.pkl"


def stored_notes(folder: Path) -> dict[str, Any] | None:
    """Those of the training in that folder, or None if it is free for one. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(folder / MODEL) as archive:
            notes: dict[str, Any] = json.loads(archive.read("data"))[NOTES]
    except (OSError, KeyError, ValueError, zipfile.BadZipFile):
        for name in (MODEL, WEIGHTS, CURVE, CHECKPOINTS, REPLAY, output.REPORT):
            if (folder / name).exists():
                raise InputError(
                    f"{folder / name} is in the way: it is damaged, or no training can resume from it. "
                    "Move it, or choose another --out."
                ) from None
        return None
    if notes["format"] > FORMAT:
        raise InputError(f"{folder / MODEL} has format {notes['format']}, which needs a newer chromagym")
    return notes


def save_model(model: BaseAlgorithm, folder: Path) -> None:
    with output.writing(folder):
        if isinstance(model, OffPolicyAlgorithm) and model.num_timesteps:
            with replacing(folder / REPLAY) as partial, partial.open("xb") as file:
                model.save_replay_buffer(file)
        with replacing(folder / MODEL) as partial, partial.open("xb") as file:
            model.save(file)


def load_replay(model: BaseAlgorithm, folder: Path) -> None:
    if isinstance(model, OffPolicyAlgorithm) and (folder / REPLAY).exists():
        model.load_replay_buffer(folder / REPLAY)


def write_derived(model: BaseAlgorithm, page: bytes, folder: Path) -> None:
    """The checkpoint, the weights, the curve and the page."""
    curve = getattr(model, NOTES)["curve"]
    with output.writing(folder):
        (folder / CHECKPOINTS).mkdir(exist_ok=True)
        with replacing(folder / CHECKPOINTS / f"{model.num_timesteps:09}.zip") as partial:
            shutil.copyfile(folder / MODEL, partial)
        storage.save_weights(model, folder / WEIGHTS)
        with replacing(folder / CURVE) as partial, partial.open("x", newline="") as file:
            writer = csv.DictWriter(file, curve[0])
            writer.writeheader()
            writer.writerows(curve)
        with replacing(folder / output.REPORT) as partial:
            partial.write_bytes(page)
