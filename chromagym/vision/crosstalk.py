"""Strongly coloured light as a camera's colour matrix leaves it.

A lamp scales the sensor's broad, overlapping channels. A camera then sharpens those into RGB, where the same
lamp is far from three gains and can push a weak channel to zero. The matrix is unknown, so a typical one
stands for it, and its result is kept only where it explains a picture much better than gains do.
"""

import cv2
import numpy as np

from chromagym.arrays import Bytes, Floats, Singles
from chromagym.vision.light_search import HOME, Guess, LightFinder, colorfulness
from chromagym.vision.surfaces import CLIPPED, TOE
from chromagym.vision.swatches import AREA

_TO_SENSOR = 0.64 * np.eye(3) + 0.12
_FROM_SENSOR = np.linalg.inv(_TO_SENSOR)
_SQUARES = np.arange(256, dtype=np.float32) ** 2  # Near enough to linear light.
_LEAST_COLOR = 0.25  # In log gain. Under this, the two kinds of light hardly differ.
_ROUNDS = 3


def transformed(levels: Floats | Singles, matrix: Floats) -> Floats:
    """(n, 3) levels through a matrix on linear light."""
    return np.asarray(np.sqrt(np.maximum(np.square(levels) @ matrix.T, 0)))


def undo(image: Bytes, matrix: Floats) -> Bytes:
    """The same for a picture."""
    linear = cv2.transform(cv2.LUT(image, _SQUARES), matrix)
    return np.asarray(cv2.convertScaleAbs(cv2.sqrt(np.maximum(linear, 0, out=linear))), np.uint8)


def white_under(matrix: Floats) -> Floats:
    """The gains that the light which `matrix` undoes gives to grey."""
    return np.asarray(np.maximum(transformed(np.ones(3), np.linalg.inv(matrix).astype(float)), 0.05))


def fits(finder: LightFinder, seen: Singles, guesses: list[Guess]) -> list[tuple[Floats, Singles, Guess]]:
    """If any guess is coloured: matrices that undo the light, each with its swatches and what remains."""
    surfaces = finder.surfaces
    learned = surfaces.areas @ np.square(np.exp(surfaces.means) - TOE)
    mean = seen[:, AREA] @ np.square(seen[:, :3]) / seen[:, AREA].sum()
    starts = [_TO_SENSOR @ mean / (_TO_SENSOR @ learned + 1)]  # A channel at zero misleads the guesses.
    colored = [guess for guess in guesses if colorfulness(guess.light) > _LEAST_COLOR]
    starts += [_TO_SENSOR @ np.exp(2 * guess.light[0]) for guess in colored[:2]]
    found = []
    for sensor_gains in starts if colored else []:
        for _ in range(_ROUNDS):
            matrix = _FROM_SENSOR / sensor_gains @ _TO_SENSOR
            undone = seen.copy()
            undone[:, :3] = np.minimum(transformed(seen[:, :3], matrix), CLIPPED - 1)
            rest = finder.settle(undone, HOME, is_free=True)
            sensor_gains = sensor_gains * (_TO_SENSOR @ np.exp(2 * rest.light[0]))
        found.append((matrix, undone, rest))
    return found
