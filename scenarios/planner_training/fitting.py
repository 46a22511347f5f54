"""Lines 4 and 5: fit both models to the trials, and score them on lights that they have not seen."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from chromagym.agents.planning.feasibility import FeasibilityModel, places_of
from chromagym.agents.planning.motion_error import HIDDEN, MotionErrorModel, network_inputs
from chromagym.agents.planning.planner import Planner
from chromagym.arrays import Floats
from chromagym.envs.color_learning import BALL_SPOT
from chromagym.scenarios.planner_training.runs import Trial
from chromagym.world import field

_WEIGHT_DECAY = 30.0


class Scores(NamedTuple):
    """Each light's trials, as predicted from the other lights': first by the model, then by their mean."""

    error_rms: Floats
    """Two rows of metres, metres and radians."""
    brier: Floats
    """The mean squared error of the chance of success."""


def fit(trials: Sequence[Trial]) -> Planner:
    attempts = np.array([(trial.cell, trial.color, trial.known, trial.has_passed) for trial in trials])
    return Planner(_fit_network(trials), FeasibilityModel(attempts, places_of(field.layout(), BALL_SPOT)))


def held_out_scores(lights: Sequence[Sequence[Trial]]) -> Scores:
    errors, chances = [], []
    for held_out in lights:
        rest = [trial for light in lights if light is not held_out for trial in light]
        planner = fit(rest)
        mean_size = np.mean([np.abs(trial.error) for trial in rest], axis=0)
        mean_chance = np.mean([trial.has_passed for trial in rest])
        for trial in held_out:
            size = planner.errors.predict(trial.move[None], trial.known)[0]
            chance = planner.feasibility.table[trial.color, trial.known, trial.cell]
            errors.append(np.array([size, mean_size]) - np.abs(trial.error))
            chances.append(np.array([chance, mean_chance]) - trial.has_passed)
    return Scores(np.sqrt(np.square(errors).mean(axis=0)), np.square(chances).mean(axis=0))


def _fit_network(trials: Sequence[Trial]) -> MotionErrorModel:
    moves, known, errors, *_ = map(np.array, zip(*trials, strict=True))
    sizes = np.abs(errors)
    scale = sizes.std(axis=0)
    network = MLPRegressor(
        hidden_layer_sizes=(HIDDEN,), solver="lbfgs", alpha=_WEIGHT_DECAY, max_iter=300, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(network_inputs(moves, known), sizes / scale)
    hidden, output = map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))
    return MotionErrorModel(hidden, output * scale)
