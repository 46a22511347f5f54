import math
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from chromagym import InputError
from chromagym.agents.tabletop import flat
from chromagym.scenarios.paper import tabletop, timings
from chromagym.scenarios.paper.experiments import EXPERIMENTS, requests
from chromagym.scenarios.paper.reproduce import reproduce
from chromagym.scenarios.paper.trials import Trial, Trials
from chromagym.scenarios.sweeping.plan import with_assignments
from chromagym.scenarios.sweeping.results import Episode
from chromagym.world.questions import FORMS, read_question

RELIABILITY, FIGURE_7 = (each for each in EXPERIMENTS if each.arena.name == "tabletop")


def invented(score):
    """The planned trials, whose share of successes and cost come from `score(agent, α or repeats)`."""
    trials = []
    for request in requests([RELIABILITY], Path(), None):
        scenario = with_assignments(request.scenario, request.assignments)[0]
        results = SimpleNamespace(scenario=scenario, source=request.source)
        for cell in scenario.grid():
            agent = cell.get("agent", scenario.agent)
            share, cost = score(agent, *cell.values())
            for seed in scenario.seed_list:
                metrics = {"success": float(seed % 100 < round(100 * share)), "cost": cost}
                trials.append(Trial(results, Episode(cell, agent, seed, metrics)))
    return Trials(trials)


def test_every_agent_gets_the_same_fifteen_questions_on_scenes_of_their_own():
    trials = invented(lambda *_: (0, 0))
    asked = {(trial.results.scenario.env_args["query"], trial.episode.seed) for trial in trials}
    assert sorted(seed for _, seed in asked) == list(range(10_000, 10_600))
    questions = {read_question(query) for query, _ in asked}
    assert (len(questions), {question.form for question in questions}) == (15, set(FORMS))
    assert {query for query, _ in asked} == set(tabletop.QUESTIONS)


def test_a_rival_is_held_against_hippos_curve_at_its_own_cost():
    scores = {0.1: (0.6, 10), 0.3: (0.8, 20), 1: (0.92, 30), 3: (0.94, 40), 10: (0.94, 50)}
    others = {"naive": (0.77, 60), "continual": (0.65, 15), 3: (0.9, 25), 7: (0.9, 90)}
    *lines, chart = tabletop.reliability(
        invented(lambda agent, key: (scores if agent == "hippo" else others)[key])
    )
    found = {line.title: (line.ours.partition(" (")[0], line.is_met) for line in lines}
    assert found["Right answers, hippo at α = 10"] == ("94.0%", True)
    assert found["Right answers, naive"] == ("77.0%", True)
    assert found["Cost, naive − hippo"] == ("+10.0", True)
    assert [value for title, value in found.items() if "curve" in title] == [
        ("+5.0 points", True),
        ("−4.0 points", False),
        ("+4.0 points", True),
    ]
    assert math.isnan(tabletop.height_at(chart.curves["hippo"], 9))
    assert ElementTree.fromstring(chart.svg()).tag.endswith("svg")


def test_figure_7_is_drawn_until_flat_meets_its_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(timings, "REGIONS", (1, 2, 8))
    monkeypatch.setattr(timings, "SCENES", 1)
    monkeypatch.setattr(timings, "_WARM_UP_SCENES", 0)
    monkeypatch.setattr(flat, "MAX_REGIONS", 2)
    found = reproduce(tmp_path, experiments=[EXPERIMENTS[0], FIGURE_7], only="tabletop", jobs=1)
    planning, total = found.charts[FIGURE_7.title]
    across = {name: [point.x for point in curve] for name, curve in (planning.curves | total.curves).items()}
    assert across.pop("flat") == [1, 2]
    assert list(across.values()) == [[1, 2, 8]] * 5
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/svg+xml") == 2
    assert "Table 1" not in page


def test_an_unknown_part_is_refused(tmp_path):
    with pytest.raises(InputError, match="did you mean 'tabletop'"):
        reproduce(tmp_path, only="table")
