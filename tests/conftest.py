import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def calibration_cache(tmp_path_factory):
    """One temporary cache for the whole run, shared by its workers and subprocesses."""
    folder = tmp_path_factory.getbasetemp()
    folder = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHROMAGYM_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def data():
    """The folder of real images and public models, which is not part of the project."""
    if "CHROMAGYM_DATA" not in os.environ:
        pytest.skip("CHROMAGYM_DATA does not name the folder of real data")
    return Path(os.environ["CHROMAGYM_DATA"])
