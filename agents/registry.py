"""The built-in agents, by name."""

from collections.abc import Callable, Mapping

from chromagym.agents.adaptive.agent import AdaptiveAgent
from chromagym.agents.base import Agent
from chromagym.agents.gray_world import GrayWorldAgent
from chromagym.agents.odometry import OdometryAgent
from chromagym.agents.paper import MajorAgent, MinorAgent, PaperAgent
from chromagym.agents.static import StaticAgent
from chromagym.agents.tabletop.base import TabletopAgent
from chromagym.agents.tabletop.flat import FlatAgent
from chromagym.agents.tabletop.hippo import HippoAgent
from chromagym.agents.tabletop.plus import HippoPlusAgent
from chromagym.agents.tabletop.trusting import ContinualAgent, NaiveAgent, VotingAgent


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
TABLETOP_AGENTS: Mapping[str, type[TabletopAgent]] = {
    "naive": NaiveAgent,
    "continual": ContinualAgent,
    "voting": VotingAgent,
    "flat": FlatAgent,
    "hippo": HippoAgent,
    "hippo-plus": HippoPlusAgent,
}
