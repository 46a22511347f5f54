import html
import math
import re
import shlex
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from chromagym.cli.main import app
from chromagym.scenarios.reporting import maps as report_maps
from chromagym.scenarios.reporting.arms import Arm, arms_of
from chromagym.scenarios.reporting.pairs import Comparison
from chromagym.scenarios.reporting.report import write_report
from chromagym.scenarios.running import run as runner
from chromagym.scenarios.running.recording import record
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.scoring.metrics import METRICS
from chromagym.scenarios.scoring.outcome import Outcome
from chromagym.scenarios.sweeping import database
from chromagym.scenarios.sweeping.plan import Cell, Plan
from chromagym.scenarios.sweeping.results import Episode
from chromagym.scenarios.sweeping.store import Store, read_results

LUX, KELVIN = "env_args.lux", "env_args.kelvin"
HOSTILE = "</script></title><img src=x onerror=crash()>\"' =1+1 {{ 1 }}"
JPEG = cv2.imencode(".jpg", np.zeros((8, 16, 3), np.uint8))[1].tobytes()
GRID = {"agent": ["a:Plain", "a:Keen"], LUX: [900, "100 lux", "4e2"], KELVIN: ["2300K", 3200]}


def sees_in_bright_light(cell, seed):
    is_lit = cell.get(LUX, 900) == 900 or cell.get("agent") == "a:Keen"
    return {
        "success": float(is_lit),
        "mean_iou": 0.1 + 0.7 * is_lit + 0.01 * (seed % 3),
        "time_s": 9 - is_lit,
    }


def stored(folder, axes, play=sees_in_bright_light, seeds=10, **settings):
    """A sweep whose episodes come from `play`: metrics, the cause of an error, or None if unplayed."""
    scenario = Scenario(env="AiboFindBall-v0", sweep=axes, seeds=seeds, **settings)
    cells = [
        Cell(cell, cell.get("agent", scenario.agent), repr(cell), "", None, frozenset())
        for cell in scenario.grid()
    ]
    timeline = {"time_s": [0, 1, 2], "lux": [0, 0, 0], "kelvin": [3200] * 3, "mean_iou": [1, math.nan, 0]}
    folder.mkdir(parents=True)
    with database.creating(folder) as connection:
        store = Store(connection, folder, Plan(scenario, HOSTILE, (), cells))
        for position, cell in enumerate(cells):
            for seed in scenario.seed_list:
                if isinstance(played := play(cell.swept, seed), str):
                    store.add_error(position, seed, played)
                elif played is not None:
                    metrics, frames = (
                        dict.fromkeys(METRICS, math.nan) | played,
                        [(0, JPEG)] * (len(cells) < 99),
                    )
                    store.add(position, seed, Outcome(metrics, timeline, [(1, HOSTILE, HOSTILE)], frames))
        store.commit()
    return store.results


def text_of(*results):
    page = write_report(results, results[0].folder).read_text()
    text = " ".join(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", "", page).split())
    assert not re.search(r"\b(nan|inf|None)\b", text)
    return text


def test_the_summary_says_where_it_breaks_and_who_is_better(tmp_path):
    text = text_of(stored(tmp_path / "one", GRID))
    assert "a:Plain succeeded in 20 of 60 episodes. Success is at least 90% in 2 of 6 cells" in text
    assert "It is under 50% in every cell at 100 lux or 400 lux." in text
    assert re.search(r"a:Keen against a:Plain: Success is better: \+67 points \(.*?, over 10 seeds\)", text)
    assert "Time (s) better −0.67" in text


def test_the_page_works_in_a_browser(tmp_path, browser):
    def play(cell, seed):
        return (
            HOSTILE
            if (cell[LUX], cell[KELVIN], seed) == (900, 3200, 10_000)
            else sees_in_bright_light(cell, seed)
        )

    results = stored(tmp_path / "<b> é", GRID, play, name=HOSTILE, description=HOSTILE)
    page = write_report([results], tmp_path / "page")
    browser.open(page)
    shown = (
        "[...document.querySelector('#means .sheet:not([hidden]) table').rows]"
        ".map(row => [...row.cells].map(cell => cell.innerText))"
    )
    assert browser.evaluate(shown) == [
        ["", "100 lux", "400 lux", "900 lux"],
        ["2300 K", "0%", "0%", "100%"],
        ["3200 K", "0%", "0%", "90%"],
    ]
    browser.click("#means .erred")
    assert (
        browser.evaluate("document.querySelector('output').innerText")
        == "90% (60% to 98%, n = 10, errors: 1)"
    )
    browser.click("#means label:has([value=time_s])")
    assert browser.evaluate(shown)[1] == ["2300 K", "9.00", "9.00", "8.00"]
    for selector in ("h1", "header p", "#errors pre", "article details b"):
        assert browser.evaluate(f"document.querySelector('{selector}').textContent") == HOSTILE
    assert shlex.split(browser.evaluate("document.querySelector('.command').textContent"))[2] == HOSTILE
    assert set(browser.evaluate("[...document.images].map(image => image.naturalWidth)")) == {16}
    assert not browser.seen("Runtime.exceptionThrown")
    urls = {request["request"]["url"] for request in browser.seen("Network.requestWillBeSent")}
    assert {url for url in urls if not url.startswith("data:")} == {page.as_uri()}
    browser.send(
        "Emulation.setDeviceMetricsOverride", width=340, height=700, deviceScaleFactor=1, mobile=False
    )
    assert browser.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize(
    ("axes", "maps"),
    [
        ({}, {"": [["100%"]]}),
        ({"env_args.lighting.random.lux": [[5, 9], [5, 20]]}, {"": [["100%", "100%"]]}),
        ({LUX: [900, 5]}, {"": [["0%", "100%"]]}),
        ({"env_args.spectrum": ["FL11", "D65"], LUX: [5]}, {"": [["0%"], ["0%"]]}),
        ({"env_args.lighting": [{"lux": 5}, {"lux": 6}]}, {"": [["100%", "100%"]]}),
        (
            {"env_args.clutter": [1, 2], KELVIN: [3200], LUX: [5, 900]},
            {"clutter = 1": [["0%", "100%"]], "clutter = 2": [["0%", "100%"]]},
        ),
    ],
)
def test_each_tile_is_one_cell_whatever_is_swept(tmp_path, axes, maps):
    results = stored(tmp_path / "one", axes)
    (sheet,) = report_maps.atlas(arms_of(results, None), ["success"]).sheets
    assert {
        panel.subtitle: [[tile.text for tile in row] for row in rows] for panel, rows in sheet.maps
    } == maps
    assert "Where it breaks" in text_of(results)


@pytest.mark.parametrize(
    ("play", "seeds", "phrases"),
    [
        (lambda *_: None, 2, ["0 of 24 unfinished", "No episode has finished"]),
        (lambda cell, _: {"success": 1.0} if cell[LUX] == 900 else None, 2, ["8 of 24 unfinished"]),
        (lambda *_: "Out of cheese", 2, ["an error in every episode", "a:Keen, 12 episodes Out of cheese"]),
        (lambda *_: {}, 2, ["played 12 episodes", "no metric is defined for both"]),
        (sees_in_bright_light, 1, ["Mean IoU shows no clear difference: +0.47 (no interval, over 1 seed)"]),
    ],
)
def test_sweeps_with_little_to_show(tmp_path, play, seeds, phrases):
    text = text_of(stored(tmp_path / "one", GRID, play, seeds))
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_sweeps_are_paired_on_what_they_share_and_their_differences_named(tmp_path):
    before = stored(tmp_path / "old" / "x", {LUX: [900, "100 lux"]})
    after = stored(
        tmp_path / "new" / "x", {LUX: ["900 lux", 7]}, lambda *_: {"success": 0.0}, 8, env_args={"clutter": 0}
    )
    text = text_of(before, after)
    assert re.search(
        r"adaptive in new/x against adaptive in old/x: Success is worse: −100 .*?over 8 seeds", text
    )
    assert "on 1 shared cell" in text
    assert "differ in 2 settings: env_args.lux, env_args.clutter." in text
    assert "no seed in common" in text_of(before, stored(tmp_path / "seeds", {LUX: [900]}, seeds=[1]))
    assert "no cell in common" in text_of(before, stored(tmp_path / "cells", {KELVIN: [3200]}))


@pytest.mark.parametrize(("metric", "truth"), [("mean_iou", 0.5), ("success", 0.138163)])
def test_the_pooled_interval_covers_the_truth_though_cells_share_their_seeds(metric, truth):
    """The arm leads by N(0.5, 2), mostly by the luck of the seed; as successes, by Φ(0.5 / √2) − 1/2."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        arms = [Arm(name, name, None) for name in "ab"]
        scores = rng.normal([[[0.5]], [[0]]], 1.35, (2, 1, 12)) + rng.normal(0, 0.1775**0.5, (2, 5, 12))
        for (arm, cell, seed), score in np.ndenumerate(scores):
            arms[arm].cells[cell] = SimpleNamespace()
            arms[arm].add(cell, Episode({}, "", seed, {"mean_iou": score, "success": float(score > 0)}))
        change = Comparison(*arms).pooled(metric).change
        covered.append(change.low <= truth <= change.high)
    assert 0.92 < np.mean(covered) < 0.99


def test_a_large_sweep_gives_a_bounded_page(tmp_path):
    axes = {LUX: list(range(100, 200)), KELVIN: list(range(2000, 2025))}
    results = stored(tmp_path / "one", axes, lambda cell, _: dict.fromkeys(METRICS, cell[LUX] % 2), seeds=1)
    text = text_of(results)
    assert (results.folder / "report.html").stat().st_size < 1_500_000
    for phrase in ("worst 300 of 2,500 cells", "only 50 of its values", "Left out for size"):
        assert phrase in text


def test_the_command_harms_nothing_and_names_the_culprit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b"):
        stored(tmp_path / name, {})
    (tmp_path / "b" / "report.html").write_text("mine")
    for arguments, status, message in [
        ("a", 0, "Report: a/report.html"),
        ("a", 0, "Report: a/report.html"),
        ("a b", 0, "Report: out/comparison/report.html"),
        ("b", 2, "b/report.html is in the way"),
        ("a --out b/report.html", 2, "it is a file"),
        ("a out", 2, "out holds no sweep"),
        ("missing", 2, "missing holds no sweep"),
        ("a b/../a", 2, "given twice"),
    ]:
        result = CliRunner().invoke(app, ["report", *arguments.split()])
        assert (result.exit_code, message in result.output) == (status, True), result.output
    assert (tmp_path / "b" / "report.html").read_text() == "mine"
    assert not (tmp_path / "missing").exists()


def test_errors_alone_do_not_make_success_a_metric(tmp_path):
    results = stored(tmp_path / "one", GRID, lambda _, seed: "Boom" if seed % 2 else {"mean_iou": 0.5})
    assert "Success" not in text_of(results)


def test_the_command_on_the_page_replays_the_episode(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's dusk.yaml").write_text(
        "env: AiboFindBall-v0\nseeds: 2\nsweep: {env_args.lighting.0.lux: [300 lux, 700]}\n"
        "env_args: {locomotion: glide, time_limit_s: 9, lighting: [{at: 0.1, lux: 1000}]}"
    )
    arguments = ["it's dusk.yaml", "--set", "env_args.time_limit_s=0.4", "--jobs", "1", "--out", "grid"]
    assert CliRunner().invoke(app, ["sweep", *arguments]).exit_code == 0
    page = (tmp_path / "grid" / "report.html").read_text()
    article = re.search(r'(?s)<article>.*?(\d+)\slux, seed (\d+).*?"command">(.*?)</pre>', page)
    (swept,) = (
        episode
        for episode in read_results("grid").episodes()
        if str(*episode.cell.values()).startswith(article[1]) and episode.seed == int(article[2])
    )
    replayed = []
    monkeypatch.setattr(runner, "record", lambda *given: replayed.append(record(*given)) or replayed[0])
    assert CliRunner().invoke(app, shlex.split(html.unescape(article[3]))[1:]).exit_code == 0
    assert replayed[0].episode.samples[-1].lux == pytest.approx(int(article[1]))
    np.testing.assert_equal(replayed[0].metrics, swept.metrics)
