"""Saying when the light has changed. Nothing that the agent does waits for this."""

import math
from collections.abc import Sequence

_BRIGHTER, _WARMER, _GREENER = 0.2, 0.13, 0.1
"""In log levels. Short of these, the robot may only have walked to a dimmer part of the field."""
_CONFIRM_S, _SETTLE_S = 0.06, 1.0


class Reporter:
    """Reports a light that has stayed unlike the last one reported for a moment."""

    def __init__(self) -> None:
        self._known = (0.0, 0.0, 0.0)
        self._gains: Sequence[float] = ()
        self._odd_since_s, self._reported_s = math.inf, -math.inf

    def watch(self, time_s: float, gains: Sequence[float]) -> str | None:
        """The change in words, if there is one to report."""
        if gains == self._gains and self._odd_since_s == math.inf:
            return None
        self._gains = gains
        red, green, blue = map(math.log, gains)
        light = (red + green + blue) / 3, red - blue, green - (red + blue) / 2
        if time_s - self._reported_s < _SETTLE_S:
            self._known = light
        words = [
            more if now > known else less
            for now, known, least, (more, less) in zip(
                light, self._known, (_BRIGHTER, _WARMER, _GREENER), _WORDS, strict=True
            )
            if abs(now - known) > least
        ]
        self._odd_since_s = min(self._odd_since_s, time_s) if words else math.inf
        if time_s - self._odd_since_s < _CONFIRM_S:
            return None
        self._known, self._reported_s, self._odd_since_s = light, time_s, math.inf
        return ", ".join(words)


_WORDS = ("brighter", "dimmer"), ("warmer", "cooler"), ("greener", "pinker")
