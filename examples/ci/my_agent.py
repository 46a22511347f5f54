"""An agent of your own: it turns until it sees orange on the carpet, then walks at it."""

import numpy as np


class Chaser:
    def __init__(self, briefing):
        self.width = briefing.camera.width

    def reset(self, seed=None):
        pass

    def act(self, observation):
        red, green, blue = observation["image"].astype(np.float32).transpose(2, 0, 1)
        # Ratios, unlike fixed thresholds, survive dimming.
        is_orange = (red > 40) & (green > 0.4 * red) & (green < 0.65 * red) & (blue < 0.3 * red)
        action = np.zeros(6, np.float32)  # Forward, sideways, turn, neck tilt, head pan, head nod.
        if is_orange.sum() < 6:
            action[2] = 0.7
        else:
            offset = 1 - 2 * np.median(is_orange.nonzero()[1]) / self.width
            action[0], action[2] = 1 - abs(offset), 0.6 * offset
        return action
