import math

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from chromagym.vision.color_models import Gaussian, Histogram, merged
from chromagym.vision.illumination import Illumination, Snapshot, js_distances


def surface(rng, rgb, sd=5, count=2000):
    return np.rint(rng.normal(rgb, sd, (count, 3))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("seed", range(5))
def test_the_distance_is_scipys_jensen_shannon_divergence(seed):
    rng = np.random.default_rng(seed)
    first, *others = (Snapshot.of(surface(rng, rng.uniform(40, 90, 3), 12)).histogram for _ in range(4))
    expected = [jensenshannon(first.ravel(), other.ravel()) ** 2 for other in others]
    np.testing.assert_allclose(js_distances(first, np.array(others)), expected, atol=1e-5)


def test_the_distance_runs_from_zero_to_ln_2():
    red, green = (Snapshot.of(np.array([rgb], np.uint8)).histogram for rgb in ((255, 0, 0), (0, 255, 0)))
    np.testing.assert_allclose(js_distances(red, np.array([red, green])), (0, math.log(2)), atol=1e-6)


def test_the_histogram_tells_a_tint_and_only_the_brightness_tells_dimming():
    rng, rgb = np.random.default_rng(0), np.array([60, 140, 100])
    light = Illumination.of([Snapshot.of(surface(rng, rgb)) for _ in range(8)])
    same, dimmer, warmer = (
        light.deviations(Snapshot.of(surface(rng, rgb * gains, sd)))
        for gains, sd in ((1, 5), (0.5, 2.5), ((1.2, 1, 0.88), 5))
    )
    assert max(same) < 1
    assert dimmer[0] < 2 < 10 < dimmer[1]
    assert warmer[1] < 1 < 10 < warmer[0]


def test_merging_gaussians_is_a_kalman_update_that_does_not_shrink():
    pixels = surface(np.random.default_rng(0), (130, 100, 100), 4, 20_000)
    model = Gaussian(np.full(3, 100.0), 32 * np.eye(3))
    np.testing.assert_allclose(merged(model, pixels).mean, (120, 100, 100), atol=0.3)  # A gain of 32 / 48.
    for _ in range(50):
        model = merged(model, pixels)
    np.testing.assert_allclose(model.covariance, 16 * np.eye(3), atol=1)


@pytest.mark.parametrize(("old_count", "new_share"), [(500, 0.8), (2000, 0.5), (50_000, 0.5)])
def test_merging_histograms_weighs_by_samples_up_to_a_half(old_count, new_share):
    rng = np.random.default_rng(0)
    model = merged(Histogram.fit(surface(rng, (60, 90, 90), count=old_count)), surface(rng, (160, 90, 90)))
    np.testing.assert_allclose(model.mean, (60 + 100 * new_share, 90, 90), atol=1)
