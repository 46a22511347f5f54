import copy
import functools
import itertools
import pickle

import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.pomdp.sensing import SensingPolicy, SensingProblem, solve_sensing
from chromagym.pomdp.sensing_problem import reduce

SIGN = np.array([[1.0, -1.0], [-1.0, 1.0]])


def random_problem(seed, discount=1.0, states=None, outcomes=(2, 3), cost=(2, 6)):
    """Costs that depend on the state, some impossible outcomes, and answers of uneven worth."""
    rng = np.random.default_rng(seed)
    states = states or int(rng.integers(2, 7))
    tables = [rng.dirichlet([0.6] * width, states) for width in outcomes]
    tables = [np.where(table < 0.02, 0, table) for table in tables]
    answers = rng.uniform(-100, 0, (3, states))
    answers[np.arange(states) % 3, np.arange(states)] = rng.uniform(50, 100, states)
    return SensingProblem(
        rng.dirichlet([4] * states),
        tuple(table / table.sum(axis=1, keepdims=True) for table in tables),
        rng.uniform(*cost, (len(outcomes), states)),
        answers,
        discount,
    )


def two_states(accuracy=0.8, cost=1.0, **changes):
    table = np.array([[accuracy, 1 - accuracy], [1 - accuracy, accuracy]])
    fields = {"prior": [0.5, 0.5], "likelihoods": (table,), "costs": [cost], "answers": 100 * SIGN}
    return SensingProblem(**fields | changes)


def no_counts(problem):
    return tuple((0,) * table.shape[1] for table in problem.likelihoods)


def plus(counts, k, z):
    return tuple(tuple(n + ((j, y) == (k, z)) for y, n in enumerate(row)) for j, row in enumerate(counts))


def expectimax(problem, looks):
    """Bounds from all plans of at most `looks` looks: after the last one answer, or be told the state."""
    costs = problem.state_costs

    @functools.cache
    def bounds(counts):
        weights = problem.prior.copy()
        for table, row in zip(problem.likelihoods, counts, strict=True):
            weights *= (table**row).prod(axis=1)
        best = np.full(2, (problem.answers @ weights).max())
        if sum(map(sum, counts)) == looks:
            told = problem.discount * problem.answers.max(axis=0) @ weights - (costs @ weights).min()
            return np.array([best[0], max(best[0], told)])
        for k, row in enumerate(counts):
            future = sum(bounds(plus(counts, k, z)) for z in range(len(row)))
            best = np.maximum(best, problem.discount * future - costs[k] @ weights)
        return best

    return bounds(no_counts(problem))


def follow(policy):
    """Each state's return, answers and cost, by walking every branch of `decide`."""
    problem = policy.problem
    operators, costs = len(problem.likelihoods), problem.state_costs
    returns, spent = np.zeros((2, len(problem.prior)))
    answers, layer, scale = np.zeros(problem.answers.shape), {no_counts(problem): np.ones(len(spent))}, 1.0
    while layer:
        following = {}
        for counts, chance in layer.items():
            k = policy.decide(counts)
            if k >= operators:
                answers[k - operators] += chance
                returns += scale * chance * problem.answers[k - operators]
                continue
            spent += chance * costs[k]
            returns -= scale * chance * costs[k]
            for z, column in enumerate(problem.likelihoods[k].T):
                if (chance * column).any():
                    following[plus(counts, k, z)] = following.get(plus(counts, k, z), 0) + chance * column
        layer, scale = following, scale * problem.discount
    return returns, answers.T, spent


def episode(policy, state, rng, counts):
    """The answer and the cost of one run from these counts."""
    problem, spent = policy.problem, 0.0
    while (k := policy.decide(counts)) < len(counts):
        z = np.searchsorted(problem.likelihoods[k][state].cumsum(), rng.random())
        counts, spent = plus(counts, k, z), spent + problem.state_costs[k, state]
    return k - len(counts), spent


@pytest.mark.parametrize("seed", range(16))
def test_bounds_agree_with_brute_force_at_every_budget(seed):
    problem = random_problem(seed, discount=(1.0, 0.9)[seed % 2])
    lower, upper = expectimax(problem, looks=8)
    for max_nodes in (1, 10, 100, 200_000):
        policy = solve_sensing(problem, gap=0.01, max_nodes=max_nodes)
        assert policy.lower <= upper + 1e-9
        assert policy.upper >= lower - 1e-9
    assert policy.upper - policy.lower <= 0.01


@pytest.mark.parametrize("seed", range(12))
def test_no_early_upper_bound_falls_below_a_later_policy(seed):
    problem = random_problem(seed, (1.0, 0.99)[seed % 2], (2, 3, 12)[seed % 3], (2, 2, 4), cost=(0.05, 3))
    attained = solve_sensing(problem, gap=0.001, max_nodes=20_000).lower
    for max_nodes in (1, 5, 50, 500):
        assert solve_sensing(problem, gap=0, max_nodes=max_nodes).upper >= attained - 1e-9


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("max_nodes", [30, 3000])
def test_decide_earns_the_lower_bound_and_profile_describes_it(seed, max_nodes):
    problem = random_problem(seed, discount=(1.0, 0.95)[seed % 2])
    policy = solve_sensing(problem, gap=0.01, max_nodes=max_nodes)
    returns, answers, costs = follow(policy)
    assert policy.lower - 1e-9 <= returns @ problem.prior <= policy.upper + 1e-9
    np.testing.assert_allclose(policy.profile().answers, answers, atol=1e-12)
    np.testing.assert_allclose(policy.profile().costs, costs, atol=1e-10)


@pytest.mark.parametrize(("accuracy", "cost"), [(0.8, 1.0), (0.6, 0.5), (0.95, 5.0), (0.55, 30.0)])
def test_two_states_give_walds_sequential_test(accuracy, cost):
    """The best policy waits for a lead of n, whose error and length are those of the gambler's ruin."""
    leads = np.arange(40)
    errors = 1 / (1 + (accuracy / (1 - accuracy)) ** leads)
    looks = leads * (1 - 2 * errors) / (2 * accuracy - 1)
    values = 100 * (1 - 2 * errors) - cost * looks
    lead = values.argmax()
    policy = solve_sensing(two_states(accuracy, cost), gap=1e-4)
    assert values[lead] - 1e-4 <= policy.lower <= values[lead] + 1e-9
    assert values[lead] - 1e-9 <= policy.upper <= values[lead] + 1e-4
    assert policy.profile().answers[0, 1] == pytest.approx(errors[lead] if lead else 0, abs=1e-4)
    assert policy.profile().costs == pytest.approx(cost * looks[lead], abs=1e-2)
    assert [policy.decide([[n, 0]]) for n in range(lead + 1)] == [0] * lead + [1]


def test_sampled_runs_match_the_profile():
    problem = random_problem(3, states=23, outcomes=(5, 5, 5), cost=(1, 4))
    policy, rng = solve_sensing(problem, gap=0.5, max_nodes=100_000), np.random.default_rng(0)
    answers, costs = policy.profile()
    for state in (0, 7):
        given, spent = np.array([episode(policy, state, rng, no_counts(problem)) for _ in range(1000)]).T
        assert np.bincount(given.astype(int), minlength=3) / 1000 == pytest.approx(answers[state], abs=0.04)
        assert spent.mean() == pytest.approx(costs[state], abs=4 * spent.std() / 1000**0.5)
    assert policy.lower - 1e-9 <= ((answers * problem.answers.T).sum(axis=1) - costs) @ problem.prior


def test_counts_that_the_policy_never_reaches_get_a_sensible_decision():
    policy = solve_sensing(two_states(), gap=1)
    assert policy.decide([[60, 60]]) == 0
    assert policy.decide(np.array([[50, 9]])) == 1
    assert policy.decide([[np.int32(9), np.int32(50)]]) == 2
    assert policy.decide([[10**6, 10**6]]) in (1, 2)
    rng = np.random.default_rng(0)
    assert np.mean([episode(policy, 1, rng, ((60, 60),))[0] for _ in range(200)]) > 0.95


def test_contradictory_counts_go_with_the_majority():
    assert solve_sensing(two_states(accuracy=1.0)).decide([[1, 3]]) == 2


def test_free_looks_end():
    policy = solve_sensing(two_states(cost=0.0), gap=1e-3)
    assert 100 - 1e-3 <= policy.lower <= follow(policy)[0].mean() + 1e-9 <= 100 + 1e-9


@pytest.mark.parametrize("changes", [{"likelihoods": (), "costs": []}, {"accuracy": 0.5}])
def test_without_information_it_answers_at_once(changes):
    problem = two_states(prior=[0.3, 0.7], **changes)
    policy = solve_sensing(problem, gap=0)
    assert (policy.lower, policy.upper) == pytest.approx((40, 40))
    assert policy.decide(no_counts(problem)) == len(problem.likelihoods) + 1
    np.testing.assert_array_equal(policy.profile().answers, [[0, 1], [0, 1]])


def two_features(prior):
    """The question is about the first feature; operator 0 reads the second, and operator 1 the first."""
    first, second = np.array(list(itertools.product(range(2), repeat=2))).T
    sharp, split = (
        np.array([[0.95, 0.05], [0.05, 0.95]]),
        np.array([[0.6, 0.2, 0.2, 0], [0.15, 0.05, 0.8, 0]]),
    )
    return SensingProblem(prior, (sharp[second], split[first]), [0.1, 1.0], 100 * SIGN[:, first])


def test_what_cannot_matter_is_dropped_or_merged():
    problem = two_features([0.15, 0.35, 0.15, 0.35])
    assert reduce(problem).core.likelihood == pytest.approx(np.array([[0.8, 0.2], [0.2, 0.8]]))
    policy = solve_sensing(problem, gap=1e-6)
    assert policy.lower == pytest.approx(solve_sensing(two_states(), gap=1e-6).lower, abs=1e-6)
    assert policy.decide([[7, 0], [0, 0, 0, 0]]) == 1
    np.testing.assert_allclose(policy.profile().costs, follow(policy)[2])


def test_an_operator_is_kept_if_the_prior_ties_it_to_the_question():
    assert solve_sensing(two_features([0.48, 0.02, 0.02, 0.48])).decide([[0, 0], [0, 0, 0, 0]]) == 0


def test_profile_covers_states_that_the_prior_rules_out():
    table = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0.25, 0.75]])
    policy = solve_sensing(SensingProblem([0.6, 0.4, 0], (table,), [1], [[9, -9, 0], [-9, 9, 0]]))
    np.testing.assert_allclose(policy.profile().answers, [[1, 0], [0, 1], [0.75, 0.25]])


def test_after_applies_bayes_rule():
    assert two_states().after([[3, 1]]).prior == pytest.approx([16 / 17, 1 / 17])


def test_limits_hold_and_a_node_limit_is_repeatable():
    problem = random_problem(0, states=30, outcomes=(5, 5, 5), cost=(0.01, 0.1))
    first, second = (solve_sensing(problem, gap=0, max_nodes=40_000) for _ in range(2))
    assert 40_000 <= first.nodes <= 40_005
    assert (first.lower, first.upper) == (second.lower, second.upper)
    hurried = solve_sensing(problem, gap=0, timeout_s=0)
    assert hurried.nodes < 1000
    assert hurried.lower < first.lower < first.upper <= hurried.upper


def test_thousands_of_states_give_the_value_of_the_two_that_they_nearly_are():
    rng = np.random.default_rng(0)
    side = np.arange(3000) % 2
    chance = np.where(side, 0.2, 0.8) + rng.uniform(-1e-6, 1e-6, 3000)
    problem = SensingProblem(np.full(3000, 1 / 3000), (np.c_[chance, 1 - chance],), [1], 100 * SIGN[:, side])
    policy, small = solve_sensing(problem, gap=0.001), solve_sensing(two_states(), gap=0.001)
    assert policy.lower == pytest.approx(small.lower, abs=0.002)
    assert policy.profile().costs == pytest.approx(small.profile().costs[0], abs=0.01)


def test_copies_decide_alike(tmp_path):
    problem = random_problem(1)
    policy = solve_sensing(problem)
    trials = [[row[:2], row[2:]] for row in np.random.default_rng(0).integers(0, 3, (40, 5))]
    decisions = [policy.decide(counts) for counts in trials]
    np.savez(tmp_path / "policy.npz", **policy.to_arrays())
    with np.load(tmp_path / "policy.npz") as arrays:
        stored = SensingPolicy.from_arrays(problem, arrays)
    assert len(set(decisions)) > 1
    for twin in (copy.deepcopy(policy), pickle.loads(pickle.dumps(policy)), stored):
        assert [twin.decide(counts) for counts in reversed(trials)] == decisions[::-1]
        assert (twin.lower, twin.upper) == (policy.lower, policy.upper)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"prior": [0.5, 0.6]}, "prior must hold probabilities"),
        ({"prior": [0.5, np.nan]}, "prior must be finite"),
        ({"prior": [0.5, 0.25, 0.25]}, "each of the 3 states"),
        ({"likelihoods": ([[1.5, -0.5], [0, 1]],)}, r"likelihoods\[0\] must hold"),
        ({"likelihoods": ([[1.0], [0, 1]],)}, "array of numbers"),
        ({"costs": [1, 2]}, "costs needs shape"),
        ({"costs": [-1]}, "must not be negative"),
        ({"answers": [1, 2]}, "answers needs shape"),
        ({"discount": 1.1}, "discount"),
    ],
)
def test_bad_problems_are_refused(changes, words):
    with pytest.raises(InputError, match=words):
        two_states(**changes)


def test_bad_arguments_are_refused():
    for arguments in ({"gap": -1}, {"gap": np.nan}, {"timeout_s": -1}, {"max_nodes": 0}):
        with pytest.raises(InputError, match=next(iter(arguments))):
            solve_sensing(two_states(), **arguments)
    for counts in ([[1]], [[1, -1]], [], [0, 0]):
        with pytest.raises(InputError, match="counts"):
            solve_sensing(two_states()).decide(counts)
