import numpy as np
import pytest
from scipy import stats

from chromagym.vision import Gaussian, Histogram, fit_color_model
from chromagym.vision.color_models import gaussian_p_value

COVARIANCE = np.array([[150, 90, 20], [90, 120, 30], [20, 30, 60]])


def cloud(rng, mean=(120, 90, 150), count=3000):
    return np.rint(rng.multivariate_normal(mean, COVARIANCE, count)).astype(np.uint8)


def test_the_bootstrap_test_rejects_true_gaussians_at_about_its_level():
    rng = np.random.default_rng(0)
    p_values = np.array([gaussian_p_value(cloud(rng, count=200), rng) for _ in range(100)])
    assert np.mean(p_values <= 0.05) < 0.12
    assert 0.4 < p_values.mean() < 0.65


@pytest.mark.parametrize("seed", range(5))
def test_a_colour_with_a_lit_and_a_shadowed_side_gets_a_histogram(seed):
    rng = np.random.default_rng(seed)
    pixels = np.concatenate([cloud(rng, (190, 160, 60)), cloud(rng, (100, 80, 40), 1000)])
    assert isinstance(fit_color_model(pixels), Histogram)


def test_one_cloud_gets_a_gaussian():
    assert isinstance(fit_color_model(cloud(np.random.default_rng(1))), Gaussian)


def test_the_gaussian_density_is_scipys_within_four_deviations_and_zero_beyond():
    mean = np.array([120.0, 90, 150])
    centers = np.moveaxis(np.indices((64, 64, 64)), 0, -1) * 4 + 1.5
    reference = stats.multivariate_normal(mean, COVARIANCE + 9 * np.eye(3))
    expected, edge = reference.pdf(centers), reference.pdf(mean) * np.exp(-8)
    density = Gaussian(mean, COVARIANCE).density
    np.testing.assert_allclose(density[expected > 1.01 * edge], expected[expected > 1.01 * edge], rtol=1e-3)
    assert not density[expected < 0.99 * edge].any()


@pytest.mark.parametrize("kind", [Gaussian, Histogram])
def test_both_models_are_densities_centred_on_their_pixels(kind):
    pixels = cloud(np.random.default_rng(2))
    density = kind.fit(pixels).density.astype(float)
    assert density.sum() * 4**3 == pytest.approx(1, abs=0.02)
    center = (np.indices(density.shape) * density).sum(axis=(1, 2, 3)) / density.sum() * 4 + 1.5
    np.testing.assert_allclose(center, pixels.mean(axis=0), atol=0.4)
