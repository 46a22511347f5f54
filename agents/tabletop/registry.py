"""The tabletop's built-in agents, by name. `ask` imports these without the soccer agents."""

from collections.abc import Mapping

from chromagym.agents.tabletop.base import TabletopAgent
from chromagym.agents.tabletop.flat import FlatAgent
from chromagym.agents.tabletop.hippo import HippoAgent
from chromagym.agents.tabletop.plus import HippoPlusAgent
from chromagym.agents.tabletop.trusting import ContinualAgent, NaiveAgent, VotingAgent

TABLETOP_AGENTS: Mapping[str, type[TabletopAgent]] = {
    "naive": NaiveAgent,
    "continual": ContinualAgent,
    "voting": VotingAgent,
    "flat": FlatAgent,
    "hippo": HippoAgent,
    "hippo-plus": HippoPlusAgent,
}
