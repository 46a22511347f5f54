import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from chromagym import pomdp
from chromagym.checks import InputError
from chromagym.cli.main import app
from chromagym.pomdp import point_based, sectors
from chromagym.pomdp.point_based import solve_point_based

TIGER_VALUE = 19.3714  # To four places; SARSOP gives 19.3711 to 19.3721.


def tiger(*, ends=False, discount=0.95, listening=-1):
    """Opening a door begins the game again, or ends it."""
    opened = [[0, 0, 1]] * 3 if ends else [[0.5, 0.5, 0]] * 3
    return pomdp.Model.build(
        discount=discount,
        start=[0.5, 0.5, 0],
        transitions=[np.eye(3), opened, opened],
        observations=[[[0.85, 0.15], [0.15, 0.85], [0.5, 0.5]], *np.full((2, 3, 2), 0.5)],
        rewards=[[listening, listening, 0], [-100, 10, 0], [10, -100, 0]],
        action_names=["listen", "left", "right"],
    )


def layered(seed, discount):
    """A random sparse model that ends within four steps, so that brute force is exact."""
    rng = np.random.default_rng(seed)
    width = rng.choice([2, 5, 45])
    states = 4 * width + 1

    def rows(count, columns):
        weights = rng.random((3, count, columns)) * (rng.random((3, count, columns)) < 2 / columns)
        weights[:, np.arange(count), rng.integers(columns, size=count)] += 0.1
        return weights / weights.sum(axis=2, keepdims=True)

    transitions = np.zeros((3, states, states))
    transitions[:, 3 * width :, -1] = 1
    for first in range(0, 3 * width, width):
        transitions[:, first : first + width, first + width : first + 2 * width] = rows(width, width)
    return pomdp.Model.build(
        discount=discount,
        start=np.pad(rng.dirichlet(np.ones(width)), (0, states - width)),
        transitions=transitions,
        observations=rows(states, 3),
        rewards=np.pad(rng.normal(size=(3, states - 1)), ((0, 0), (0, 1))) * 10.0 ** rng.integers(-1, 4),
    )


def tree_value(model, steps, policy=None):
    """The best return over so many steps, or the policy's, by trying every history."""
    moves, sights = (
        [table.toarray() for table in tables] for tables in (model.transitions, model.observations)
    )

    def chosen(history):
        controller = policy.controller()
        for observation in history:
            controller.observe(observation)
        return [controller.action()]

    def value(weights, history):
        if len(history) == steps or not weights.any():
            return 0.0
        return max(
            model.rewards[a] @ weights
            + model.discount
            * sum(value(weights @ moves[a] * seen, (*history, z)) for z, seen in enumerate(sights[a].T))
            for a in (chosen(history) if policy else range(len(moves)))
        )

    return value(model.start, ())


@pytest.mark.parametrize("discount", [0, 0.6, 0.999, 1])
@pytest.mark.parametrize("seed", range(6))
def test_bounds_hold_the_brute_force_value_and_the_policy_earns_the_lower(seed, discount):
    model = layered(seed, discount)
    best, scale = tree_value(model, 4), np.abs(model.rewards).max()
    for gap in (10 * scale, 0.2 * scale, 1e-5 * scale):
        solution = solve_point_based(model, gap, 60)
        assert solution.lower <= tree_value(model, 4, solution) <= best + 1e-12 * scale
        assert best <= solution.upper <= solution.lower + gap


@pytest.mark.parametrize("seed", range(8))
def test_models_that_never_end(seed):
    rng = np.random.default_rng(seed)
    model = pomdp.Model.build(
        discount=0.2,
        transitions=rng.dirichlet(np.full(4, 0.3), (2, 4)),
        observations=rng.dirichlet(np.full(2, 0.3), (2, 4)),
        rewards=rng.uniform(-1, 1, (2, 4)),
    )
    solution, tail = pomdp.solve(model, gap=1e-4), 0.2**6 / 0.8
    assert solution.gap <= 1e-4
    assert solution.lower - tail <= tree_value(model, 6, solution)
    assert tree_value(model, 6) <= solution.upper + tail


def test_tiger():
    solution = pomdp.solve(tiger(), gap=1e-5)
    assert (solution.lower, solution.upper) == pytest.approx((TIGER_VALUE, TIGER_VALUE), abs=1e-4)
    controller = solution.controller()
    for _ in range(1000):  # Far past the depth of the search.
        for _ in range(2):
            assert controller.action() == 0
            controller.observe(1)
        assert controller.action() == 1
        controller.observe(0)
    with pytest.raises(InputError, match="from 0 to 1"):
        controller.observe(-1)


def test_both_routes_agree_with_the_gamblers_ruin_at_discount_one():
    # Listen until one side leads by n: the closed form of a random walk between two walls.
    leads = np.arange(1, 10)
    right = 1 / (1 + (0.15 / 0.85) ** leads)
    best = (110 * right - 100 - leads * (2 * right - 1) / 0.7).max()
    for solve in (pomdp.solve, solve_point_based):
        solution = solve(tiger(ends=True, discount=1), 1e-4, 60)
        assert solution.lower - 1e-9 <= best <= solution.upper + 1e-9
        assert solution.gap <= 1e-4


def test_discount_one_is_refused_where_returns_may_have_no_limit():
    with pytest.raises(InputError, match="action listen in state 0"):
        pomdp.solve(tiger(discount=1, listening=1))
    endless = {"transitions": [[[0, 1], [1, 0]]], "observations": [np.eye(2)], "rewards": [[-1, -1]]}
    with pytest.raises(InputError, match="some action must"):
        pomdp.solve(pomdp.Model.build(discount=1, **endless))


def test_bounds_hold_with_no_time_or_little_memory(monkeypatch):
    hurried = pomdp.solve(tiger(), timeout_s=0)
    monkeypatch.setattr(point_based, "MEMORY_BYTES", 20_000)
    for solution in (hurried, pomdp.solve(tiger(), timeout_s=600)):
        assert solution.lower < TIGER_VALUE < solution.upper
        assert solution.gap > 1
        assert solution.controller().action() == 0


def test_a_gap_of_zero_ends_at_the_limit_of_rounding():
    assert pomdp.solve(tiger(), gap=0, timeout_s=600).gap < 1e-7


def test_one_sector_gives_the_same_value(monkeypatch):
    model = layered(0, 0.9)
    monkeypatch.setattr(sectors, "_MOST_SECTORS", 0)
    solution = pomdp.solve(model, gap=1e-6)
    assert len(solution.policy.state_starts) == 2
    assert solution.lower == pytest.approx(tree_value(model, 4), abs=1e-6)


def test_an_impossible_observation_is_refused_and_changes_nothing():
    parts = {"transitions": [[[0, 1], [1, 0]]], "observations": [np.eye(2)], "rewards": [[0, 1]]}
    controller = pomdp.solve(pomdp.Model.build(discount=0.5, start=[1, 0], **parts)).controller()
    with pytest.raises(InputError, match="no chance"):
        controller.observe(0)
    controller.observe(1)


def test_simulation_is_seeded_and_not_cut_short():
    model = pomdp.Model.build(discount=0.5, transitions=[[[1]]], observations=[[[1]]], rewards=[[1]])
    solution = solve_point_based(model, 0.1, 60)
    returns = pomdp.simulate(model, solution, 500, seed=1)
    assert returns.mean() == pytest.approx(2, abs=0.004)
    assert (returns == pomdp.simulate(model, solution, 500, seed=1)).all()


@pytest.mark.parametrize("ends", [False, True])
def test_a_saved_solution_acts_the_same(tmp_path, ends):
    model, path = tiger(ends=ends), tmp_path / "policy"
    pomdp.save_solution(model, solution := pomdp.solve(model), path)
    loaded = pomdp.load_solution(model, path)
    assert (loaded.lower, loaded.upper) == (solution.lower, solution.upper)
    assert (pomdp.simulate(model, loaded, 10) == pomdp.simulate(model, solution, 10)).all()
    with pytest.raises(InputError, match="another model"):
        pomdp.load_solution(tiger(ends=ends, listening=-2), path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        pomdp.load_solution(model, path)


def test_public_models_agree_with_sarsop_and_with_simulation(data):
    with (data / "pomdp/sarsop.csv").open() as file:
        theirs = {row["file"]: (float(row["lower"]), float(row["upper"])) for row in csv.DictReader(file)}
    paths = sorted(data.glob("pomdp/*/*.pomdp*"))
    assert len(paths) >= len(theirs) > 0
    for path in paths:
        model = pomdp.read(path)
        solution = pomdp.solve(model, gap=0.01, timeout_s=0.15)
        lower, upper = theirs.get(f"{path.parent.name}/{path.name}", (-np.inf, np.inf))
        assert solution.lower <= upper + 1e-4, path  # SARSOP prints six digits.
        assert solution.upper >= lower - 1e-4, path
        # Rare wrong answers weigh heavily on the models that end, whose episodes are short.
        returns = pomdp.simulate(model, solution, 1000 if path.parent.name == "hippo" else 80)
        error = 5 * returns.std() / np.sqrt(len(returns))
        assert solution.lower - error <= returns.mean() <= solution.upper + error, path


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [({"model": "a.pomdp"}, "pomdp.read"), ({"gap": "1"}, "gap"), ({"timeout_s": None}, "timeout")],
)
def test_arguments_of_the_wrong_kind_get_a_message(wrong, cause):
    with pytest.raises(InputError, match=cause):
        pomdp.solve(**{"model": tiger()} | wrong)


def test_the_command(tmp_path):
    def run(*words):
        return CliRunner().invoke(app, ["solve", *map(str, words)], catch_exceptions=False)

    path, policy = tmp_path / "tiger.pomdp", tmp_path / "tiger.npz"
    pomdp.write(tiger(), path)
    result = json.loads(run(path, "--gap", 0.01, "--json", "--policy", policy).stdout)
    assert result["lower"] < TIGER_VALUE < result["upper"] <= result["lower"] + 0.01
    assert (result["action"], result["converged"]) == ("listen", True)
    assert pomdp.load_solution(pomdp.read(path), policy).lower == result["lower"]
    assert "stopped short" in run(path, "--timeout", 0).stdout
    for words in (
        [policy],
        [tmp_path],
        ["absent"],
        [path, "--gap", "nan"],
        [path, "--policy", tmp_path / "another.POMDP"],
        [path, "--timeout", -1],
        [path, "--policy", path],
    ):
        refused = run(*words)
        assert (refused.exit_code, refused.stdout) == (2, "")
        assert refused.stderr.startswith("Error: ")
