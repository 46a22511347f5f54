import numpy as np
import pytest
from typer.testing import CliRunner

from chromagym.agents.planning.planner import Planner
from chromagym.cli.main import app
from chromagym.scenarios.planner_training.runs import PUPILS, Trial

pytest.importorskip("sklearn")


def test_fitting_recovers_a_planted_rule():
    from chromagym.scenarios.planner_training.fitting import held_out_scores

    rng = np.random.default_rng(0)

    def trial():
        move, known, cell = rng.uniform(-3, 3, 3), int(rng.integers(64)), int(rng.integers(648))
        size = np.array([1, 2, 3]) * (0.01 * abs(move[0]) + 0.03 * (known & 2 == 0))
        return Trial(move, known, size * rng.choice((-1, 1), 3), cell, 1, cell < 324)

    scores = held_out_scores([[trial() for _ in range(500)] for _ in range(2)])
    assert (scores.error_rms[0] < 0.4 * scores.error_rms[1]).all()
    assert scores.brier[0] < 0.5 * scores.brier[1]


def test_the_command_writes_models_that_load(tmp_path):
    words = ["fit-planner", "--lights", "2", "--walks", "1", "--out"]
    assert CliRunner().invoke(app, [*words, str(tmp_path / "absent/planner.npz")]).exit_code == 2
    done = CliRunner().invoke(app, [*words, str(tmp_path / "planner.npz")], catch_exceptions=False)
    assert done.stdout.count("Held out") == 2
    attempts = Planner.load(tmp_path / "planner.npz").feasibility.attempts
    assert len(attempts) == 2 * PUPILS
    assert attempts[:, 3].any()
