"""Test and train robot vision under changing light.

Importing this registers the envs, whether Gymnasium is imported before or after. The simulator itself loads
with the first env.
"""

import time
from types import ModuleType
from typing import TYPE_CHECKING

from chromagym import lazy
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


def _register(gymnasium: ModuleType) -> None:
    for env_id, entry_point in ENVS.items():
        gymnasium.register(env_id, entry_point)


# Gymnasium and NumPy take longer to import than `chromagym --help` takes to answer.
lazy.when_imported("gymnasium", _register)
__getattr__ = lazy.names_from(
    {"make_agent": "chromagym.scenarios.harness", "Lighting": "chromagym.sim.lighting"}, __name__
)
