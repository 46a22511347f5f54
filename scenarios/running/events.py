"""The built-in agents' events in words. Any other kind is shown as its agent wrote it."""

from collections.abc import Sequence

from chromagym.agents.base import Event
from chromagym.phrases import listed

ADAPTATIONS = {
    "color-updated": "Followed a drift",
    "light-changed": "Noticed a change of light",
    "light-switched": "Switched to a known light",
    "light-new": "Began to learn a new light",
}
"""By kind."""

_MOST_TIMES = 3


def adaptations(events: Sequence[Event]) -> list[str]:
    """A sentence on how the agent adapted, if it did."""
    phrases = []
    for kind in dict.fromkeys(event.kind for event in events if event.kind in ADAPTATIONS):
        own = [event for event in events if event.kind == kind]
        times = [f"{event.time_s:.1f} s" for event in own]
        when = f"at {listed(times)}"
        if len(own) > _MOST_TIMES:
            when = f"between {times[0]} and {times[-1]}"
            when = when if kind == "color-updated" else f"{len(own)} times {when}"
        colors = listed(list(dict.fromkeys(str(event.detail) for event in own)))
        what = f" in {colors}" if kind == "color-updated" and colors else ""
        phrases.append(f"{ADAPTATIONS[kind].lower()}{what} {when}")
    return [f"It {'; it '.join(phrases)}."] if phrases else []
