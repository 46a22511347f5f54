"""The built-in agents, by name."""

import functools
from collections.abc import Callable, Mapping

from chromagym.agents.base import Agent
from chromagym.agents.gray_world import GrayWorldAgent
from chromagym.agents.odometry import OdometryAgent
from chromagym.agents.paper import PaperAgent
from chromagym.agents.static import StaticAgent
from chromagym.world.briefing import SoccerBriefing

AGENTS: Mapping[str, Callable[[SoccerBriefing], Agent]] = {
    "static": StaticAgent,
    "minor": functools.partial(PaperAgent, major=False),
    "major": functools.partial(PaperAgent, minor=False),
    "paper": PaperAgent,
    "gray-world": GrayWorldAgent,
    "odometry": OdometryAgent,
    "oracle": StaticAgent,  # The harness fits its colours.
}
