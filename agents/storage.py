"""What an agent has learned, as a file."""

import os

import numpy as np

from chromagym.agents.base import Knowledge
from chromagym.archives import Archive

_ARCHIVE = Archive("chromagym_knowledge", 1, "a file that an agent saved", 2**30)
"""One light takes about 1.5 MB."""


def save_knowledge(knowledge: Knowledge, path: str | os.PathLike[str]) -> None:
    """Entries are numbered, since a user's names can be any text."""
    numbered = {f"arr_{index}": array for index, array in enumerate(knowledge.values())}
    _ARCHIVE.save({**numbered, "names": np.array(list(knowledge), str)}, path)


def load_knowledge(path: str | os.PathLike[str]) -> Knowledge:
    with _ARCHIVE.open(path) as arrays:
        return {name: arrays[f"arr_{index}"] for index, name in enumerate(arrays["names"].tolist())}
