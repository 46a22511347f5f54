"""The wheel, and the compile cache."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INSTALLED_UNDER_CHROMAGYM = ("agents", "assets", "envs", "scenarios")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_wheel_holds_every_tracked_file_of_the_package(tmp_path):
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    for name in tracked:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name, follow_symlinks=False)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = [Path(name) for name in tracked if not (ROOT / name).is_symlink()]
    assert shipped == {
        (path if path.parts[0] == "chromagym" else "chromagym" / path).as_posix()
        for path in sources
        if path.parts[0] in ("chromagym", *INSTALLED_UNDER_CHROMAGYM)
    }


def test_a_kernel_is_compiled_afresh_when_one_that_it_calls_changes(tmp_path):
    header = "from chromagym.jit import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import value\n@kernel\ndef twice(): return 2 * value()"
    )
    answers = []
    for value in (1, 20):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef value(): return {value}")
        program = "import outer; print(outer.twice())"
        answers.append(int(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)))
    assert answers == [2, 40]
