import itertools

import numpy as np
import pytest
from scipy import stats

from chromagym.scenarios.gating import drift
from chromagym.scenarios.gating.rank_tests import paired_p, unpaired_p

DRAWS = {
    "coin": lambda rng, n: 1.0 * (rng.random(n) < 0.5),
    "nearly always": lambda rng, n: 1.0 * (rng.random(n) < 0.96),
    "nearly never": lambda rng, n: 1.0 * (rng.random(n) < 0.04),
    "constant": lambda rng, n: np.full(n, -12.0),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "rare time-outs": lambda rng, n: -np.where(rng.random(n) < 0.05, 30, rng.normal(5, 0.2, n)),
    "often undefined": lambda rng, n: np.where(rng.random(n) < 0.7, np.nan, rng.random(n)),
}


@pytest.mark.parametrize("seed", range(12))
def test_both_tests_agree_with_counting_every_case(seed):
    rng = np.random.default_rng(seed)
    before, after = rng.choice([-np.inf, 0, 1, 2, 3.5, 7], (2, 1 + seed % 6))
    ranks = stats.rankdata([*before, *after])
    deals = [sum(deal) for deal in itertools.combinations(ranks, len(after))]
    assert unpaired_p(before, after) == pytest.approx(np.mean(deals <= ranks[len(before) :].sum()))

    falls = np.array([old - new for old, new in zip(before, after, strict=True) if old != new])
    ranks = stats.rankdata(np.abs(falls))
    swaps = [np.dot(signs, ranks) for signs in itertools.product([-1, 1], repeat=len(falls))]
    assert paired_p(before, after) == pytest.approx(np.mean(swaps >= np.dot(np.sign(falls), ranks)))


def test_the_tails_agree_with_scipy():
    before, after = np.random.default_rng(0).normal([[1.5], [0]], 1, (2, 24))
    options = {"alternative": "greater", "method": "exact"}
    assert unpaired_p(before, after) == pytest.approx(stats.mannwhitneyu(before, after, **options).pvalue)
    assert paired_p(before, after) == pytest.approx(stats.wilcoxon(before, after, **options).pvalue)
    fisher = stats.fisher_exact([[24, 0], [13, 11]], alternative="greater").pvalue
    assert unpaired_p(np.ones(24), np.repeat([1.0, 0], [13, 11])) == pytest.approx(fisher)


def test_blocks_combine_as_independent_draws():
    # Each block of 32 seeds has 5 failures, of which the second run has 4 and 5.
    before, after = np.ones((2, 64))
    before[0], after[:4], after[32:37] = 0, 0, 0
    block = stats.hypergeom.pmf(range(6), 64, 5, 32)
    assert unpaired_p(before, after) == pytest.approx(np.convolve(block, block)[9:].sum())


@pytest.mark.parametrize("redrawn", [1, 0.3])
@pytest.mark.parametrize("name", DRAWS)
def test_a_redraw_rarely_raises_an_alarm(name, redrawn):
    """At ten times the gate's loosest level, so that there are alarms to count."""
    rng, trials, alarms = np.random.default_rng(1), 500, 0
    for _ in range(trials):
        before = DRAWS[name](rng, 12)
        after = np.where(rng.random(12) < redrawn, DRAWS[name](rng, 12), before)
        alarms += drift.has_fallen(before, after, 10 * drift.level(1))
    assert alarms / trials < 0.1


def test_a_whole_suite_raises_a_false_alarm_under_one_time_in_a_hundred():
    rng, alpha = np.random.default_rng(2), drift.level(len(DRAWS))
    alarms = [
        any(drift.has_fallen(draw(rng, 12), draw(rng, 12), alpha) for draw in DRAWS.values())
        for _ in range(1000)
    ]
    assert np.mean(alarms) < 0.01


@pytest.mark.parametrize(("comparisons", "lost", "seeds"), [(3, 9, 6), (27, 11, 8), (189, 13, 9)])
def test_the_smallest_regressions_are_as_documented(comparisons, lost, seeds):
    alpha, perfect = drift.level(comparisons), np.ones(24)
    assert drift.drift(perfect, 1.0 * (np.arange(24) >= lost), alpha) == "worse"
    assert drift.drift(perfect, 1.0 * (np.arange(24) >= lost - 1), alpha) is None
    scores = np.linspace(0.2, 0.9, 24)
    changes = [drift.drift(scores, scores * factor, alpha) for factor in (0.97, 0.99, 1, 1.03)]
    assert changes == ["worse", None, None, "better"]
    assert drift.least_seeds(alpha) == seeds
    assert drift.has_fallen(np.ones(seeds), np.zeros(seeds), alpha)
    assert not drift.has_fallen(np.ones(seeds - 1), np.zeros(seeds - 1), alpha)


def test_scores_that_become_undefined_have_fallen():
    assert drift.drift(np.ones(24), np.repeat([1, np.nan], [4, 20]), drift.level(27)) == "worse"
