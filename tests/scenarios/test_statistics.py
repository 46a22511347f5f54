import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from chromagym.scenarios.scoring.statistics import estimate, paired, summarize


@pytest.mark.parametrize(("wins", "n"), [(0, 1), (0, 15), (9, 10), (15, 15), (333, 1000)])
def test_a_share_gets_wilsons_interval(wins, n):
    found = estimate([1] * wins + [math.nan] + [0] * (n - wins), is_binary=True)
    assert (found.mean, found.n) == (wins / n, n)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(wins, n).proportion_ci(method="wilson"))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_other_values_get_students(offset):
    first, second = np.random.default_rng(0).normal(offset, 1, (2, 7))
    found, change = estimate([*first, math.nan], False), paired([*first, 1], [*second, math.nan], False)
    assert found.high - found.mean == pytest.approx(stats.t.ppf(0.975, 6) * stats.sem(first), rel=1e-5)
    assert (change.low, change.high) == pytest.approx(stats.ttest_rel(first, second).confidence_interval())


def test_too_few_values_give_no_interval():
    assert math.isnan(estimate([math.nan], True).mean)
    assert math.isnan(paired([], [], True).mean)
    assert estimate([3], False).mean == 3
    assert math.isnan(estimate([3], False).low)


@pytest.mark.parametrize("n", [5, 15, 40])
def test_the_paired_binary_interval_covers_the_truth(n):
    """Exactly, by adding up the chance of every count of pairs won and lost."""
    counts = np.array([(won, lost, n - won - lost) for won in range(n + 1) for lost in range(n + 1 - won)])
    found = [paired([1] * a + [0] * b + [1] * c, [0] * a + [1] * b + [1] * c, True) for a, b, c in counts]
    assert all(each.low <= each.mean <= each.high for each in found)
    coverage = [
        stats.multinomial.pmf(counts, n, [won, lost, 1 - won - lost])
        @ [each.low <= won - lost <= each.high for each in found]
        for won in (0.01, 0.05, 0.1, 0.3, 0.5, 0.7)
        for lost in (0.01, 0.05, 0.1, 0.25)
    ]
    assert min(coverage) > 0.92
    assert 0.95 < np.mean(coverage) < 0.99


def test_cells_are_summarized_apart_even_if_interleaved():
    rows = [(1, 1.0, 2.0, None), (2, 0.0, math.nan, "boom"), (1, 0.0, 4.0, None)]
    bright, dim = summarize(
        SimpleNamespace(cell={"a": [a]}, agent="x", metrics={"success": won, "time_s": time_s}, error=error)
        for a, won, time_s, error in rows
    )
    assert (bright.cell, bright.n, bright.errors, dim.n, dim.errors) == ({"a": [1]}, 2, 0, 1, 1)
    assert bright.estimates == {"success": estimate([1, 0], True), "time_s": estimate([2, 4], False)}
    assert dim.estimates["time_s"].n == 0
