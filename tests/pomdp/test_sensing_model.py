import csv

import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.pomdp.model import Model
from chromagym.pomdp.reading import read
from chromagym.pomdp.sensing import solve_sensing
from chromagym.pomdp.sensing_model import as_sensing

END = np.array([[0, 0, 1]] * 3)
HEARD = np.array([[0.85, 0.15], [0.15, 0.85], [0.5, 0.5]])


def doors(**changes):
    """The tiger problem, played once: open the left door, listen, or open the right one."""
    fields = {
        "discount": 0.95,
        "transitions": [END, np.eye(3), END],
        "observations": [HEARD] * 3,
        "rewards": [[-100, 10, 0], [-1, -1, 0], [10, -100, 0]],
        "start": [0.5, 0.5, 0],
    }
    return Model.build(**fields | changes)


def test_the_controller_speaks_in_the_models_actions():
    found = as_sensing(doors())
    solution = found.solution(solve_sensing(found.problem, gap=1e-6))
    for heard, door in ((0, 2), (1, 0)):
        controller, actions = solution.controller(), []
        for _ in range(6):
            actions.append(controller.action())
            controller.observe(heard)
        assert actions[:2] == [1, 1]
        assert actions[-2:] == [door, door]


@pytest.mark.parametrize("observation", [-1, 2])
def test_the_controller_refuses_an_observation_that_does_not_exist(observation):
    found = as_sensing(doors())
    with pytest.raises(InputError, match="observation"):
        found.solution(solve_sensing(found.problem)).controller().observe(observation)


def test_a_start_in_the_terminal_state_earns_nothing():
    whole = solve_sensing(as_sensing(doors()).problem, gap=1e-6)
    half = solve_sensing(as_sensing(doors(start=[0.25, 0.25, 0.5])).problem, gap=1e-6)
    assert half.lower == pytest.approx(whole.lower / 2, abs=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"transitions": [END, [[0.9, 0.1, 0], [0, 1, 0], [0, 0, 1]], END]},
        {"transitions": [[[0.5, 0.5, 0]] * 3, np.eye(3), END]},
        {"transitions": [[[0, 0, 1], [0, 1, 0], [0, 0, 1]], np.eye(3), END]},
        {"transitions": [np.eye(3)] * 3},
        {"rewards": [[-100, 10, 5], [-1, -1, 0], [10, -100, 0]]},
        {"rewards": [[-100, 10, 0], [1, 1, 0], [10, -100, 0]]},
        {"rewards": [[-100, -50, 0], [-1, -1, 0], [-50, -100, 0]]},
        {"rewards": [[-100, -50, 0], [0, 0, 0], [-50, -100, 0]], "discount": 1},
    ],
)
def test_other_models_are_left_to_the_general_solver(changes):
    assert as_sensing(doors(**changes)) is None


def test_bounds_overlap_sarsops_and_are_tighter(data):
    rows = csv.DictReader((data / "pomdp/sarsop.csv").read_text().splitlines())
    rows = [row for row in rows if row["file"].startswith("hippo/")]
    assert rows
    for row in rows:
        name, lower, upper = row["file"], float(row["lower"]), float(row["upper"])
        gap = min(0.1, upper - lower) if "/ll" in name else upper - lower
        policy = solve_sensing(as_sensing(read(data / "pomdp" / name)).problem, gap, max_nodes=300_000)
        assert policy.lower <= upper + 1e-4, name
        assert policy.upper >= lower - 1e-4, name
        assert policy.upper - policy.lower <= gap, name
