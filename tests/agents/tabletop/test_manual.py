import functools
import re
import runpy
from pathlib import Path

from chromagym.scenarios import calibrations


def test_the_manuals_operator_is_measured_and_planned_with(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("CHROMAGYM_CACHE", str(tmp_path))
    monkeypatch.setattr(calibrations, "measure", functools.partial(calibrations.measure, scenes=25))
    manual = (Path(__file__).parents[3] / "docs/hippo.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    script = tmp_path / "example.py"
    script.write_text(example, encoding="utf-8")
    names = runpy.run_path(str(script))
    assert names["info"]["is_success"]
    assert re.search(r"R\d ink: plain", capsys.readouterr().out)
