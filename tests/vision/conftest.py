import cv2
import numpy as np
import pytest

from chromagym.vision.background import Background


@pytest.fixture(scope="session")
def empty_table():
    """A grey table with darker corners. Copy it before drawing on it."""
    rows, columns = np.mgrid[-1:1:480j, -1:1:640j]
    return ((1 - 0.08 * (rows**2 + columns**2))[..., None] * (176, 172, 165)).astype(np.uint8)


@pytest.fixture(scope="session")
def background(empty_table):
    return Background.learn([empty_table])


@pytest.fixture(scope="session")
def photo(data):
    return lambda name: cv2.imread(str(data / "images" / f"{name}.png"), cv2.IMREAD_COLOR_RGB)
