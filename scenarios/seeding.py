"""A fresh agent that repeats even if it draws from global random generators."""

# ruff: noqa: NPY002
import contextlib
import random
import sys
from collections.abc import Iterator

import cv2
import numpy as np

from chromagym.agents.base import Agent
from chromagym.scenarios.arenas import Briefing
from chromagym.scenarios.factories import Recipe, find_factory, new_agent


@contextlib.contextmanager
def seeded_agent(recipe: Recipe, briefing: Briefing, seed: int) -> Iterator[Agent]:
    """Seeds `random`, NumPy, OpenCV, torch and the briefing's spaces. The caller gets its generators back."""
    find_factory(recipe)  # What the import draws must not count, since it happens once.
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]) if torch else contextlib.nullcontext():
        try:
            loaded = len(sys.modules)
            _seed(briefing, seed)
            agent = new_agent(recipe, briefing)
            if ":" in recipe.name and len(sys.modules) != loaded:  # The factory imported, say, torch.
                _seed(briefing, seed)
                agent = new_agent(recipe, briefing)
            _seed(briefing, seed + 1)  # Only the first `new_agent` tries a function on an image.
            yield agent
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def _seed(briefing: Briefing, seed: int) -> None:
    # Scrambled, or an agent's draws would repeat those of the env, which has the same seed.
    seed = int(np.random.SeedSequence(seed).generate_state(1)[0]) >> 1
    random.seed(seed)
    np.random.seed(seed)
    cv2.setRNGSeed(seed)
    briefing.action_space.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
