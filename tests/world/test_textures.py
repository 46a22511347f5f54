import itertools

import cv2
import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.world.textures import texture
from chromagym.world.things import IDENTITIES


def test_prints_leave_the_paint_dominant_and_give_sift_features_of_their_own():
    features = {}
    for name in IDENTITIES:
        assert 0.15 < texture(name).mean() / 255 < 0.35
        as_seen = cv2.resize(texture(name), None, fx=0.45, fy=0.45, interpolation=cv2.INTER_AREA)
        features[name] = cv2.SIFT_create().detectAndCompute(as_seen, None)[1]
        assert len(features[name]) > 100
    for one, other in itertools.permutations(features.values(), 2):
        matches = cv2.BFMatcher().knnMatch(one, other, 2)
        assert np.mean([best.distance < 0.7 * second.distance for best, second in matches]) < 0.1


def test_an_unknown_print_is_refused():
    with pytest.raises(InputError, match="did you mean 'mug'"):
        texture("mugs")
