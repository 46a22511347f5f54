import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real images and public models, which is not part of the project."""
    if "CHROMAGYM_DATA" not in os.environ:
        pytest.skip("CHROMAGYM_DATA does not name the folder of real data")
    return Path(os.environ["CHROMAGYM_DATA"])
