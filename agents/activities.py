"""The ways in which a learning robot looks around, besides visiting a known object."""

import math

import numpy as np

from chromagym.agents import motion
from chromagym.agents.behaviors import Search
from chromagym.agents.detection import GREEN, WHITE, Frame, as_ball
from chromagym.agents.localization import spot
from chromagym.agents.motion import Action
from chromagym.agents.samples import Samples
from chromagym.agents.senses import Place, View
from chromagym.agents.viewpoints import sights
from chromagym.vision import OTHER, ColorMap, Histogram, find_blobs
from chromagym.world import field
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.scene import wrap

_GLANCE_S = 3.0
_SCAN_RAD_S = 1.3
_LEAST_SIGHTINGS = 3


class Glance:
    """Sweep the head to both sides. The body stands, since turning would cost the heading."""

    def __init__(self, step_s: float) -> None:
        self._step, self._phase = min(step_s / _GLANCE_S, 0.1), 0.0

    @property
    def is_over(self) -> bool:
        return self._phase > 1

    def act(self, view: View) -> Action:  # noqa: ARG002
        self._phase += self._step
        angle = math.tau * self._phase
        return motion.STAND + motion.look(1.5 * math.sin(angle), -0.2 + 0.2 * math.sin(3 * angle))


class Scan:
    """One turn on the spot, nodding so that both carpet and room cross the whole image."""

    def __init__(self, view: View, step_s: float) -> None:
        self._heading_rad, self._turned_rad = view.odometry.theta, 0.0
        self._rate_rad_s = min(_SCAN_RAD_S, 0.4 / step_s)

    @property
    def is_over(self) -> bool:
        return self._turned_rad > math.tau

    def act(self, view: View) -> Action:
        self._turned_rad += abs(wrap(view.odometry.theta - self._heading_rad))
        self._heading_rad = view.odometry.theta
        return motion.turn(self._rate_rad_s) + motion.look(0, -0.1 + 0.12 * math.sin(3 * self._turned_rad))


class Hunt:
    """Look for a ball whose place and colour are both unknown: something round that is no field colour."""

    def __init__(self, briefing: SoccerBriefing, samples: Samples) -> None:
        self._briefing, self._search = briefing, Search(briefing)
        self._familiar = ColorMap({GREEN: Histogram.fit(samples.blends((GREEN, WHITE, OTHER)))})
        self._candidates: list[Place] = []
        self.ball: Place | None = None

    @property
    def is_over(self) -> bool:
        return self.ball is not None

    def act(self, view: View) -> Action:
        seen = view.frame
        frame = Frame(seen.image, self._familiar.segment(seen.image), seen.pinhole, seen.camera)
        for blob in find_blobs(frame.labels, (OTHER,), min_area=6, most=12):
            if ball := as_ball(frame, blob):
                place = spot(view.pose, ball.range_m, ball.bearing_rad)
                agreeing = [old for old in self._candidates if math.dist(old, place) < 0.15 * ball.range_m]
                self._candidates.append(place)
                if len(agreeing) >= _LEAST_SIGHTINGS - 1 and self._is_plausible(place):
                    x, y = np.mean([*agreeing, place], axis=0).tolist()
                    self.ball = x, y
        return self._search.act(view)

    def _is_plausible(self, place: Place) -> bool:
        is_on_carpet = all(abs(along) < half for along, half in zip(place, field.CARPET_HALF_M, strict=True))
        return is_on_carpet and all(
            math.dist(place, sight.pose[:2]) > 0.25 for sight in sights(self._briefing, None)
        )
