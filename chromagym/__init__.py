"""Test and train robot vision under changing light.

Importing this registers the envs. The simulator itself loads with the first env.
"""

import importlib
import time
from typing import TYPE_CHECKING, Any

import gymnasium

from chromagym.checks import InputError
from chromagym.world.materials import COLORS

if TYPE_CHECKING:
    from chromagym.scenarios.harness import make_agent
    from chromagym.sim.lighting import Lighting

__all__ = ["COLORS", "ENVS", "InputError", "Lighting", "make_agent"]

IMPORTED_AT_S = time.time()
"""A source file that is newer may not be the code that runs."""
ENVS = {
    "AiboFindBall-v0": "chromagym.envs.find_ball:AiboFindBall",
    "AiboColorLearning-v0": "chromagym.envs.color_learning:AiboColorLearning",
    "AiboGoToPose-v0": "chromagym.envs.go_to_pose:AiboGoToPose",
    "TabletopQuery-v0": "chromagym.envs.tabletop_query:TabletopQuery",
}
for _id, _entry_point in ENVS.items():
    gymnasium.register(_id, _entry_point)

_LAZY = {"make_agent": "chromagym.scenarios.harness", "Lighting": "chromagym.sim.lighting"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'chromagym' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
