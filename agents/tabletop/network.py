"""A small network that gives the chances of hidden classes, fitted from how well each explains each row."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from chromagym.arrays import Floats, Singles

_BATCH = 128
_PRIOR_PRECISION = 5.0
"""Of each weight. It holds a small survey's network nearer to the plain frequencies."""


class Network(NamedTuple):
    """A committee, along each array's first axis. A member has one layer of rectifiers, and a softmax."""

    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles

    def chances(self, inputs: Floats) -> Floats:
        """By row and class."""
        hidden = np.maximum(inputs @ self.first + self.first_bias, 0)
        return np.asarray(softmax(hidden @ self.second + self.second_bias, axis=-1).mean(axis=0))


def fit_network(
    inputs: Floats, likelihoods: Floats, members: int, width: int, steps: int, rate: float = 0.03
) -> Network:
    """Maximise the sum over rows of log(chances · likelihoods), by Adam. The same rows give the same network.

    A row whose class is known has a one-hot likelihood.
    """
    rng = np.random.default_rng(0)
    rows, evidence = inputs.astype(np.float32), likelihoods.astype(np.float32)
    cues, classes = rows.shape[1], evidence.shape[1]
    shapes = [(members, *own) for own in ((cues, width), (1, width), (width, classes), (1, classes))]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    weights, slope, decay, mean, square = np.zeros((5, ends[-1]), np.float32)
    network, slopes, decays = (
        Network(*map(np.reshape, np.split(flat, ends[:-1]), shapes)) for flat in (weights, slope, decay)
    )
    network.first[:] = rng.normal(0, cues**-0.5, shapes[0])
    network.second[:] = rng.normal(0, 0.1, shapes[2])
    decays.first[:] = decays.second[:] = _PRIOR_PRECISION / len(rows)
    for step, batch in enumerate(rng.integers(len(rows), size=(steps, members, _BATCH))):
        _differentiate(network, rows[batch], evidence[batch], slopes)
        slope += decay * weights
        mean += 0.1 * (slope - mean)
        square += 0.01 * (slope * slope - square)
        weights -= rate * (1 - step / steps) * mean / np.sqrt(square + 1e-12)
    return network


def _differentiate(network: Network, rows: Singles, evidence: Singles, slopes: Network) -> None:
    """The loss falls along posterior minus prior, so this is the E step of EM too."""
    hidden = np.maximum(rows @ network.first + network.first_bias, 0)
    prior = np.exp(np.clip(hidden @ network.second + network.second_bias, -30, 30))
    posterior, ones = prior * evidence, np.ones((evidence.shape[-1], 1), np.float32)
    outer = (prior / (prior @ ones) - posterior / (posterior @ ones)) / _BATCH
    inner = outer @ network.second.swapaxes(1, 2) * (hidden > 0)
    slopes.first[:], slopes.first_bias[:, 0] = rows.swapaxes(1, 2) @ inner, inner.sum(axis=1)
    slopes.second[:], slopes.second_bias[:, 0] = hidden.swapaxes(1, 2) @ outer, outer.sum(axis=1)
