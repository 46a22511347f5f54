"""`static` behind a joint model of colour and light: the paper's proposal for future work."""

from typing import Any, ClassVar

import numpy as np

from chromagym.agents.adaptive.following import AdaptiveOptions, FollowingSenses
from chromagym.agents.adaptive.rehearsal import rehearse
from chromagym.agents.adaptive.reporting import Reporter
from chromagym.agents.base import Event
from chromagym.agents.planning.planner import Planner
from chromagym.agents.senses import Senses, View
from chromagym.agents.static import StaticAgent
from chromagym.validation import Settings, parse
from chromagym.world.briefing import SoccerBriefing


class AdaptiveAgent(StaticAgent):
    """It learns its colours once, finds the light in every frame, and never stops to learn again.

    `palette` stays as it was learned. Each of `options` switches an ingredient off.
    """

    Options: ClassVar[type[Settings]] = AdaptiveOptions

    def __init__(self, briefing: SoccerBriefing, planner: Planner | None = None, **options: Any) -> None:
        self.options = parse(AdaptiveOptions, options, "agent_args")
        self._hurries = self.options.hurry
        super().__init__(briefing, planner)
        rehearse()

    @property
    def gains(self) -> tuple[float, ...]:
        """What the present light multiplies red, green and blue by, against the light it learned in."""
        return self._following.gains

    def _new_senses(self, rng: np.random.Generator) -> Senses:
        self._following, self._reporter = FollowingSenses(self.briefing, rng, self.options), Reporter()
        self._following.prepare(self._known.color_map)
        return self._following

    def _adapt(self, view: View) -> None:
        if change := self._reporter.watch(view.time_s, self.gains):
            self._events.append(Event(view.time_s, "light-changed", change))

    def _learn(self, colors: list[str]) -> None:
        super()._learn(colors)
        self._following.start_learning()
        self._reporter = Reporter()

    def _learned(self) -> None:
        self._following.is_learning = False
