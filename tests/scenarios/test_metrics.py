import math

import numpy as np
import pytest

from chromagym.scenarios.scoring.metrics import confusion, mean_iou, pixel_accuracy


@pytest.mark.parametrize("seed", range(20))
def test_metrics_equal_their_definitions_on_masks(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, rng.integers(2, 10), (12, 17), dtype=np.uint8)
    labels = np.where(rng.random(truth.shape) < 0.4, rng.integers(0, 9, truth.shape, dtype=np.uint8), truth)
    ious = [
        ((truth == c) & (labels == c)).sum() / ((truth == c) | (labels == c)).sum()
        for c in {*truth.flat} - {0}
    ]
    counts = confusion(truth[:5], labels[:5]) + confusion(truth[5:], labels[5:])
    assert pixel_accuracy(counts) == pytest.approx((truth == labels).mean())
    assert mean_iou(counts) == pytest.approx(np.mean(ious))


def test_nothing_to_measure_is_nan():
    other = np.zeros((2, 2), np.uint8)
    assert math.isnan(mean_iou(confusion(other, other)))
    assert math.isnan(pixel_accuracy(confusion(other[:0], other[:0])))


@pytest.mark.parametrize("seed", range(5))
def test_confusion_counts_flat_and_strided_pictures(seed):
    rng = np.random.default_rng(seed)
    truth, labels = (np.repeat(rng.integers(0, 9, (9, 5), dtype=np.uint8), 41, 1)[:, ::-1] for _ in range(2))
    expected = np.zeros((9, 9), int)
    np.add.at(expected, (truth, labels), 1)
    assert np.array_equal(confusion(truth, labels), expected)
