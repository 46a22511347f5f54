"""The two places that an env can be set in, and the agents that play in each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from gymnasium.envs.registration import load_env_creator

from chromagym import ENVS
from chromagym.agents import registry
from chromagym.agents.base import Agent
from chromagym.envs.keywords import CommonSettings
from chromagym.envs.settings import SoccerSettings
from chromagym.envs.tabletop_settings import TabletopSettings
from chromagym.world.board import TabletopBriefing
from chromagym.world.briefing import SoccerBriefing

Briefing: TypeAlias = SoccerBriefing | TabletopBriefing


@dataclass(frozen=True, eq=False)
class Arena:
    """Calibrating, scoring and `run` each keep one table of what they do in each."""

    name: str
    settings: type[CommonSettings]
    briefing: type[Briefing]
    agents: Mapping[str, Callable[..., Agent]]
    default_agent: str


SOCCER = Arena("soccer", SoccerSettings, SoccerBriefing, registry.AGENTS, "adaptive")
TABLETOP = Arena("tabletop", TabletopSettings, TabletopBriefing, registry.TABLETOP_AGENTS, "hippo-plus")
ARENAS = (SOCCER, TABLETOP)
BUILT_IN = {name: arena for arena in ARENAS for name in arena.agents}
"""The arena of each built-in agent."""


def env_class(env_id: str) -> Any:
    """The class behind an id. Its `Settings` checks keywords without building an env."""
    return load_env_creator(ENVS[env_id])


def arena_of(kind: type[CommonSettings | Briefing]) -> Arena:
    """The arena of that class of settings or briefing."""
    return next(arena for arena in ARENAS if issubclass(kind, (arena.settings, arena.briefing)))
