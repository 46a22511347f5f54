import itertools

import numpy as np
import pytest

from chromagym.agents.tabletop.scene import Scene, presumption, right_answers
from chromagym.agents.tabletop.upper import UpperProblem, solve_upper
from chromagym.pomdp.sensing import SensingProblem, solve_sensing
from chromagym.world.questions import read_question


def draw_problem(query, regions, rng):
    question = read_question(query)
    size = 2 if question.form == "exists" else 4
    findings = rng.dirichlet([20] + [4 / (size - 1)] * (size - 1), regions)
    errors = rng.uniform(0.002, 0.03, (regions, size, 1))
    verdicts = np.eye(size) * (1 - errors) + errors / size
    scene = Scene(findings, presumption(question, 1 - findings[:, 0]))
    return UpperProblem(
        scene, verdicts, rng.uniform(3, 12, (regions, size)), 200 * right_answers(question) - 100
    )


def as_the_paper_writes_it(problem):
    """With a state for each combination of findings."""
    regions, size = problem.scene.findings.shape
    states = np.array(list(itertools.product(range(size), repeat=regions)))
    summaries = np.where((states > 0).sum(axis=1) > 1, size, states.sum(axis=1))
    prior = problem.scene.findings[range(regions), states].prod(axis=1) * problem.scene.weights[summaries]
    return SensingProblem(
        prior / prior.sum(),
        tuple(problem.verdicts[region, states[:, region]] for region in range(regions)),
        problem.costs[range(regions), states].T,
        problem.rewards[:, summaries],
    )


def expected_return(problem, joint, weights):
    """Of planning again after each verdict, summed over every sequence of verdicts that is at all likely."""
    region = solve_upper(problem).region if weights.sum() > 1e-4 else None
    if region is None:
        return (joint.answers @ weights).max()
    total = -joint.costs[region] @ weights
    for verdict, chances in enumerate(joint.likelihoods[region].T):
        findings = problem.scene.findings.copy()
        findings[region] *= problem.verdicts[region, :, verdict]
        scene = Scene(findings / findings.sum(axis=1, keepdims=True), problem.scene.weights)
        after = UpperProblem(scene, problem.verdicts, problem.costs, problem.rewards)
        total += expected_return(after, joint, weights * chances)
    return total


@pytest.mark.parametrize(
    ("query", "regions"), [("is there a mug?", 2), ("is there a mug?", 5), ("what colour is the mug?", 3)]
)
def test_the_plan_is_near_the_optimum_of_the_joint_pomdp(query, regions):
    rng = np.random.default_rng(regions)
    for _ in range(5):
        problem = draw_problem(query, regions, rng)
        joint = as_the_paper_writes_it(problem)
        best = solve_sensing(joint, gap=0.05, max_nodes=50_000)
        earned = expected_return(problem, joint, joint.prior)
        assert solve_upper(problem).value - 0.05 <= earned <= best.upper + 1e-6
        assert earned > best.lower - 1


def test_a_region_that_may_not_run_again_is_never_chosen():
    problem = draw_problem("is there a mug?", 3, np.random.default_rng(0))
    for _ in range(3):
        region = solve_upper(problem).region
        assert region is None or np.isfinite(problem.costs[region]).all()
        problem.costs[region] = np.inf
    assert solve_upper(problem).region is None
