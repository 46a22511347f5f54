import importlib
import importlib.util
import subprocess
import sys
from importlib.machinery import SourceFileLoader

import pytest

import chromagym
from chromagym import lazy, media


def printed(program):
    return subprocess.check_output([sys.executable, "-W", "error", "-c", program], text=True).split()


@pytest.mark.parametrize("imports", ["chromagym, gymnasium", "gymnasium, chromagym"])
def test_the_envs_are_registered_in_either_order(imports):
    assert set(chromagym.ENVS) <= set(printed(f"import {imports}; print(*gymnasium.registry)"))


def test_the_action_follows_the_import_and_leaves_the_module_as_usual(tmp_path, monkeypatch):
    (tmp_path / "awaited.py").write_text("VALUE = 3")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    seen = []
    lazy.when_imported("awaited", lambda module: seen.append(module.VALUE))
    assert importlib.util.find_spec("awaited").origin == str(tmp_path / "awaited.py")
    assert seen == []
    module = importlib.import_module("awaited")
    del sys.modules["awaited"]
    assert seen == [3]
    assert type(module.__spec__.loader) is type(module.__loader__) is SourceFileLoader


@pytest.mark.parametrize("package", [chromagym, media])
def test_every_public_name_is_there_and_no_other(package):
    assert all(hasattr(package, name) for name in package.__all__)
    with pytest.raises(AttributeError, match="absent"):
        _ = package.absent


@pytest.mark.parametrize(
    ("module", "unused"),
    [
        ("pomdp", {"gymnasium", "pydantic", "cv2", "chromagym.agents"}),
        ("media.segmenting", {"gymnasium", "pydantic", "scipy.sparse", "chromagym.agents"}),
        ("media.asking", {"pybullet", "chromagym.agents.adaptive", "chromagym.scenarios"}),
    ],
)
def test_a_library_imports_only_what_it_uses(module, unused):
    assert not unused & set(printed(f"import sys, chromagym.{module}; print(*sys.modules)"))
