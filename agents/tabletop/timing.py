"""Planning time against the number of regions, for Figure 7. No simulator takes part."""

import time
from typing import Any

import numpy as np

from chromagym.agents.base import Observation
from chromagym.agents.registry import TABLETOP_AGENTS
from chromagym.agents.tabletop import flat, lower, plus, region, states, trusting
from chromagym.checks import InputError, one_of
from chromagym.world.board import TabletopBriefing
from chromagym.world.questions import read_question

QUERY = "where are the blue circles?"
"""Figure 6's."""
FILL = 0.75
"""The share of its box that a typical region covers."""
_SIDES_PX = 55, 130


def opening(briefing: TabletopBriefing, regions: int, query: str = QUERY) -> Observation:
    """A first observation with square regions, whose sides are spread over the range that objects have."""
    if not 0 <= regions <= briefing.slots:
        raise InputError(f"regions must be from 0 to {briefing.slots}, not {regions}")
    spaces = briefing.observation_space
    observation = {key: np.zeros(space.shape or (), space.dtype) for key, space in spaces.items()}
    sides = np.linspace(*_SIDES_PX, regions + 2)[1:-1]
    observation["boxes"].reshape(-1, 4)[:regions, 2:] = sides[:, None] / briefing.frame_size
    observation["fills"][:regions] = FILL
    observation["action_mask"][: regions * briefing.per_slot] = 1
    return observation | {"question": read_question(query).code}


def planning_time_s(
    name: str,
    briefing: TabletopBriefing,
    regions: int,
    cached: bool = False,
    query: str = QUERY,
    **options: Any,
) -> float | None:
    """The CPU time from a question to an agent's first action, or None past `flat`'s cap.

    Cold, every model and policy is made afresh. Compilation and the fit to the survey are never counted.
    """
    agent = TABLETOP_AGENTS[one_of("agent", name, TABLETOP_AGENTS)](briefing, **options)
    if name == "flat" and regions > flat.MAX_REGIONS:
        return None
    observation = opening(briefing, regions, query)
    agent.act(observation if cached and name != "flat" else opening(briefing, 1, query))
    if not cached:
        for cache in lower.lower_policy, region.shared, states.draws, trusting.reading_for, plus.sized_states:
            cache.cache_clear()
    agent.reset()
    start_s = time.process_time()
    agent.act(observation)
    return time.process_time() - start_s
