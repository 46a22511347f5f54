"""The built-in agents, by name."""

from collections.abc import Callable, Mapping

from chromagym.agents.base import Agent
from chromagym.agents.static import StaticAgent
from chromagym.world.briefing import SoccerBriefing

AGENTS: Mapping[str, Callable[[SoccerBriefing], Agent]] = {"static": StaticAgent}
