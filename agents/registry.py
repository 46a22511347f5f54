"""The built-in agents, by name."""

from collections.abc import Callable, Mapping

from chromagym.agents.adaptive.agent import AdaptiveAgent
from chromagym.agents.base import Agent
from chromagym.agents.gray_world import GrayWorldAgent
from chromagym.agents.odometry import OdometryAgent
from chromagym.agents.paper import MajorAgent, MinorAgent, PaperAgent
from chromagym.agents.static import StaticAgent
from chromagym.agents.tabletop.registry import TABLETOP_AGENTS as TABLETOP_AGENTS


class OracleAgent(StaticAgent):
    """`static`, with colours that the harness fits to true labels."""


AGENTS: Mapping[str, Callable[..., Agent]] = {
    "adaptive": AdaptiveAgent,
    "static": StaticAgent,
    "minor": MinorAgent,
    "major": MajorAgent,
    "paper": PaperAgent,
    "gray-world": GrayWorldAgent,
    "odometry": OdometryAgent,
    "oracle": OracleAgent,
}
