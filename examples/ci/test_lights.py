"""Run with `pytest` from this folder. After an intended change:

chromagym regress lights.yaml --baseline baseline.json --update
"""

from pathlib import Path

from chromagym.scenarios.gating.gate_output import as_text
from chromagym.scenarios.gating.regress import regress

HERE = Path(__file__).parent


def test_my_agent_has_not_regressed(monkeypatch):
    monkeypatch.chdir(HERE)  # Where my_agent.py lies.
    verdicts = regress(["lights.yaml"], baseline=Path("baseline.json"))
    assert not any(verdict.failures for verdict in verdicts), as_text(verdicts)
