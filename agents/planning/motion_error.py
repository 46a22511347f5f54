"""The motion error model (equation 8): how far out the pose is after a move, given the colours known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from chromagym.agents.planning.grid import PLANNED, flags
from chromagym.arrays import Floats, Ints

INPUTS, HIDDEN, OUTPUTS = 3 + len(PLANNED), 15, 3


def network_inputs(moves: Floats, known: Ints | int) -> Floats:
    """Rows of Δx, Δy and Δθ, then a 0 or 1 for each colour."""
    return np.hstack([moves, np.broadcast_to(flags(known), (len(moves), len(PLANNED)))])


@dataclass(frozen=True, eq=False)
class MotionErrorModel:
    """One hidden layer of rectified units. The last row of each matrix holds the biases."""

    hidden: Floats
    output: Floats

    @classmethod
    def untrained(cls) -> Self:
        """It expects no error."""
        return cls(np.zeros((INPUTS + 1, HIDDEN)), np.zeros((HIDDEN + 1, OUTPUTS)))

    def predict(self, moves: Floats, known: Ints | int) -> Floats:
        """The size of the error in x, y and heading after each move. Its sign cannot be foreseen."""
        active = np.maximum(network_inputs(moves, known) @ self.hidden[:-1] + self.hidden[-1], 0)
        return np.asarray(np.maximum(active @ self.output[:-1] + self.output[-1], 0))
