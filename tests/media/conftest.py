import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from chromagym.cli.main import app

PAINTS = np.array([(120, 115, 110), (230, 110, 20), (30, 140, 50), (40, 60, 200)])


@pytest.fixture
def labels():
    """Grey, with three patches laid so that no turn or flip gives the same picture."""
    labels = np.zeros((60, 80), np.uint8)
    labels[5:25, 5:35], labels[35:55, 10:30], labels[10:40, 50:75] = 1, 2, 3
    return labels


@pytest.fixture
def image(labels):
    return (PAINTS[labels] + np.random.default_rng(0).normal(0, 3, (*labels.shape, 3))).astype(np.uint8)


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write an array or a Pillow image. The test runs in that folder."""
    monkeypatch.chdir(tmp_path)

    def save(name, pixels, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(np.ascontiguousarray(pixels))
        fine = {"quality": 98, "subsampling": 0} if ".jp" in name.lower() else {}
        picture.save(path, **fine, **options)
        return path

    return save


@pytest.fixture
def exif():
    def exif(orientation):
        tags = Image.Exif()
        tags[0x0112] = orientation
        return tags

    return exif


@pytest.fixture
def run(save):
    def run(*words, status=0):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
