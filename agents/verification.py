"""Evidence that a learned colour is right: its objects turn up where the map and the pose put them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from chromagym.agents.projection import locate
from chromagym.agents.senses import View
from chromagym.agents.viewpoints import Sight
from chromagym.world import field
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose, wrap

_RANGE_SHARE, _BEARING_RAD = 0.2, 0.15
_BALL_WITHIN_M = 0.4  # It may have been placed from afar, or nudged.
_ROBOT_SLACK_RAD = 0.2
_LEAST_FRAMES = 2


def is_detected(view: View, pose: Pose, sight: Sight) -> bool:
    """Whether the ball or a target passes its geometric detection, in its place as seen from `pose`."""
    range_m, bearing_rad = pose.relative(sight.pose.x, sight.pose.y)
    slack_m = _BALL_WITHIN_M if sight.body.name == field.BALL.name else 0.0
    return any(
        seen.name == sight.body.name
        and abs(seen.range_m - range_m) < _RANGE_SHARE * range_m + slack_m
        and abs(wrap(seen.bearing_rad - bearing_rad)) * range_m < _BEARING_RAD * range_m + slack_m
        for seen in view.detections
    )


def is_dressed(view: View, sight: Sight) -> bool:
    """Whether a standing robot is in its place, with most of its uniform labelled as such."""
    label = COLORS.index(sight.colors[0])
    located = locate(view, sight, sight.colors[0], _ROBOT_SLACK_RAD)
    if located is None or label not in located.patches:
        return False
    columns, rows, _ = located.patches[label]
    return bool(np.mean(view.frame.labels[rows, columns] == label) > 0.5)


class Audit:
    """Counts the frames in which each colour has shown in a beacon, in its place and its band."""

    def __init__(self, known: Sequence[Sight]) -> None:
        self._beacons = [sight for sight in known if len(sight.colors) > 1]
        self._frames: Counter[str] = Counter()

    def watch(self, view: View) -> None:
        for beacon in self._beacons:
            if is_detected(view, view.pose, beacon):
                self._frames.update(beacon.colors)

    def forget(self, color: str) -> None:
        self._frames[color] = 0

    def doubts(self, colors: Sequence[str]) -> list[str]:
        """Those of the colours that beacons wear, but that no beacon has yet borne out."""
        worn = {color for beacon in self._beacons for color in beacon.colors}
        return [color for color in colors if color in worn and self._frames[color] < _LEAST_FRAMES]
