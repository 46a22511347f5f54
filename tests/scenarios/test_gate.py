import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from chromagym.checks import InputError
from chromagym.scenarios.gating import gate_output
from chromagym.scenarios.gating.baseline import read_baseline, write_baseline
from chromagym.scenarios.gating.gate import Finding, Played, Verdict, judge
from chromagym.scenarios.gating.regress import SUITE, SUITE_BASELINE
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping.results import Episode

TIMES = np.linspace(4, 8, 24)


def played(*, errors=(), first_seed=0, keys=None, **metrics):
    scenario = Scenario.model_validate({"name": "s", "env": "AiboFindBall-v0", **(keys or {})})
    metrics = {"success": np.ones(24), "time_s": TIMES, "mean_iou": np.full(24, 0.7)} | metrics
    episodes = [
        Episode({}, "static", seed, dict(zip(metrics, row, strict=True)), "Boom" if seed in errors else None)
        for seed, row in enumerate(zip(*metrics.values(), strict=False), first_seed)
    ]
    return Played(scenario, episodes, lambda episode: f"seed {episode.seed}")


def findings(now, before=None):
    (verdict,) = judge([now], {"s": [before.entry()]} if before else {}, ["s"] if before else [])
    return [(finding.kind, finding.text, finding.replay) for finding in verdict.findings]


def test_the_same_scores_pass():
    assert findings(played(), played()) == []


def test_a_regression_replays_the_seed_that_fell_most():
    slower = TIMES * 1.1
    slower[2] += 2.4
    assert findings(played(time_s=slower), played()) == [
        ("failure", "time_s is 6.7, worse than the baseline's 6", "seed 2")
    ]


def test_an_improvement_passes_and_is_mentioned():
    assert findings(played(time_s=TIMES / 2), played()) == [
        ("improvement", "time_s is 3, better than the baseline's 6", "")
    ]


def test_seeds_are_paired_by_number():
    assert findings(played(time_s=TIMES[12:], first_seed=12), played()) == []


def test_expect_lines_bound_the_mean_and_include_the_bound():
    lines = [
        {"metric": "success", "min": 0.96},
        {"metric": "time_s", "max": 5},
        {"metric": "mean_iou", "min": 0.7, "max": 0.7},
        {"metric": "recovery_s", "max": 1},
    ]
    assert findings(played(success=np.arange(24) != 5, keys={"expect": lines})) == [
        ("failure", "success is 0.9583, under the expected 0.96", "seed 5"),
        ("failure", "time_s is 6, over the expected 5", "seed 23"),
        ("failure", "recovery_s is undefined in every episode, so its `expect` line cannot hold", "seed 0"),
    ]


@pytest.mark.parametrize(
    ("now", "kind", "words"),
    [
        ({"errors": [3]}, "failure", "1 of 24 episodes ended in an error, first: Boom"),
        ({"mean_iou": [math.nan] * 24}, "failure", "mean_iou is undefined, worse than"),
        ({"mean_iou": [0.9] * 4 + [math.nan] * 20}, "failure", "0.9 (undefined in 20 of 24), worse"),
        ({"keys": {"env_args": {"lux": 5}}, "success": [0] * 24}, "failure", "env_args.lux was unset, is 5"),
        ({"first_seed": 100}, "failure", "none of these seeds"),
        ({"success": [0] * 3}, "warning", "3 seeds are too few"),
        ({"first_seed": 1, "time_s": TIMES + 4 / 23}, "warning", "only 23 of the 24 seeds"),
    ],
)
def test_nothing_passes_in_silence(now, kind, words):
    ((found, text, _),) = findings(played(**now), played())
    assert found == kind
    assert words in text


def test_a_cell_that_nothing_covers_is_reported():
    assert "does not have this cell" in judge([played()], {}, ["s"])[0].failures[0].text
    assert [kind for kind, _, _ in findings(played())] == ["warning"]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_baseline_reads_back_however_it_is_saved(tmp_path, encoding, newline):
    path, baseline = tmp_path / "b.json", {'é "\x01': [played(mean_iou=[0.5, math.nan]).entry()]}
    write_baseline(path, baseline)
    text = path.read_text("utf-8")
    assert '\n          "mean_iou": [0.5, null]\n' in text
    path.write_text(text, encoding, newline=newline)
    assert read_baseline(path) == baseline


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "has version 2"),
        ('"version": 1', '"version": 1, "version": 1', "duplicate key 'version'"),
        ('"version": 1', "<<<<<<< HEAD", "damaged.*line 3"),
        ("chromagym baseline", "other", "is not a chromagym baseline"),
        ('"seeds"', '"seed"', "did you mean 'seeds'"),
        ('"success": [1, ', '"success": [', "success has 23 values for 24 seeds"),
        ('"success": [1, ', '"success": [NaN, ', "metrics.success.0"),
    ],
)
def test_a_damaged_baseline_is_refused(tmp_path, old, new, cause):
    write_baseline(path := tmp_path / "b.json", {"s": [played().entry()]})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_baseline(path)


def test_names_stay_text():
    name = '<b>a</b> & "é" | `x` [y](z) *w* ]]>'
    raw, shown = name + "\n\x00\x1b\ud800", name + r"\n\x00\x1b\ud800"
    verdicts = [
        Verdict(raw, raw, {"success": 0.5}, (Finding("failure", raw, raw),)),
        Verdict("b", "c", {}, ()),
    ]
    root = ElementTree.fromstring(gate_output.as_junit(verdicts).encode())
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    assert root.find("*/testcase").attrib == {"classname": shown, "name": shown}
    assert root.find("*/*/failure").text == f"Failure: {shown}\n  Replay: {shown}"
    page = MarkdownIt().enable("table").render(gate_output.as_markdown(verdicts))
    tree = ElementTree.fromstring(f"<page>{page}</page>")
    cells = ["".join(cell.itertext()) for cell in tree.find("table/tbody/tr")]
    assert cells == ["Failed", shown, shown, "0.50"]
    assert "".join(tree.find("h3").itertext()) == f"{shown}: {shown}"
    assert not {"a", "b", "em"} & {node.tag for node in tree.iter()}
    assert "\x1b" not in gate_output.as_text(verdicts)


def suite_cells():
    """The suite's real episodes, from its baseline."""
    for name, entries in read_baseline(SUITE_BASELINE).items():
        scenario = load_scenario(name)
        for entry in entries:
            rows = np.array(list(entry.metrics.values()), float).T
            yield scenario, entry, [dict(zip(entry.metrics, row, strict=True)) for row in rows]


def test_the_shipped_baseline_has_every_cell_of_the_suite():
    stored = {(scenario.name, json.dumps(entry.cell)) for scenario, entry, _ in suite_cells()}
    assert stored == {
        (scenario.name, json.dumps({"agent": scenario.agent, **cell}))
        for scenario in map(load_scenario, SUITE)
        for cell in scenario.grid()
    }


def test_redrawing_the_suites_real_episodes_rarely_raises_an_alarm():
    """Both the baseline and the rerun are drawn afresh, and the `expect` lines count too."""
    rng, cells = np.random.default_rng(0), list(suite_cells())

    def redrawn(scenario, entry, rows):
        picks = rng.integers(len(rows), size=len(rows))
        episodes = [
            Episode(entry.cell, entry.cell["agent"], seed, rows[pick]) for seed, pick in enumerate(picks)
        ]
        return Played(scenario, episodes, repr)

    alarms = []
    for _ in range(300):
        # As many cells as one agent has, so that the test does not grow with the suite.
        chosen = [cells[index] for index in rng.permutation(len(cells))[: len(SUITE)]]
        baseline = {name: [] for name in SUITE}
        for cell in chosen:
            baseline[cell[0].name].append(redrawn(*cell).entry())
        verdicts = judge([redrawn(*cell) for cell in chosen], baseline, SUITE)
        alarms.append(any(verdict.failures for verdict in verdicts))
    print(f"{sum(alarms)} false alarms in {len(alarms)} redraws")  # noqa: T201
    assert np.mean(alarms) < 0.01
