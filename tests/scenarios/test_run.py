import shlex

import cv2
import numpy as np
import pytest

from chromagym import COLORS
from chromagym.agents.base import Detection, Percept
from chromagym.checks import InputError
from chromagym.scenarios.episode import Step
from chromagym.scenarios.panels import PANEL_SIZE
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.running import recording as recording_module
from chromagym.scenarios.running.recording import Sight, measure, record
from chromagym.scenarios.running.run import replay_command, run
from chromagym.scenarios.running.summary import Vision, summarize
from chromagym.scenarios.running.video import write_video
from chromagym.scenarios.scenario import Scenario

pytestmark = pytest.mark.usefixtures("toy_agents")
NAME = "</title><img src=x onerror=crash()> & {{ 1 }}"
BLACKOUT = {
    "name": NAME,
    "env": "AiboFindBall-v0",
    "env_args": {"locomotion": "glide", "time_limit_s": 2, "lighting": [{"at": 1, "lux": 0}]},
    "agent": "toy_agents:Meter",
    "calibrate": [{"lux": 1000}],
}


@pytest.fixture(scope="module")
def blackout(toy_agents, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "résumé 100%d"
    return run(Scenario(**BLACKOUT), 3, folder, "chromagym run '<x>'").recording, folder


def test_the_video_shows_the_calibration_then_the_light_going_out(blackout):
    recording, folder = blackout
    video, levels = cv2.VideoCapture(str(folder / "episode.webm")), []
    while (frame := video.read()[1]) is not None:
        levels.append(frame[: PANEL_SIZE[1], PANEL_SIZE[0] : 2 * PANEL_SIZE[0]].mean())
    assert len(levels) == recording.frame_count
    # 1.3 s of calibration at 4× speed, then 1 s of light and 1 s of dark, at 15 frames a second.
    assert [level > 30 for level in levels] == [True] * (6 + 15) + [False] * 16


def test_the_summary_follows_the_data(blackout):
    learning, before, after, outcome = summarize(blackout[0])
    assert learning.startswith("Knowing no colours")
    assert "began under 1000 lux, 3200 K" in before
    assert "At 1.0 s the light changed, ending at 0 lux, 3200 K. The robot went blind." in after
    assert outcome == "The episode ended without success after 2.0 s."


def test_the_page_plays_and_seeks_in_a_browser(blackout, browser, tmp_path):
    recording, folder = blackout
    browser.open(folder / "report.html")
    browser.until("video.ended || video.error")
    assert browser.evaluate("video.getVideoPlaybackQuality().totalVideoFrames") > 0
    assert browser.evaluate("video.duration") == pytest.approx(recording.frame_count / 15, abs=0.01)
    for across, lux in ((0.3, "1000 lux"), (0.8, "0 lux")):
        browser.click("#timeline", across)
        browser.until("!video.seeking")
        assert browser.evaluate("video.currentTime / video.duration") == pytest.approx(across, abs=0.02)
        assert browser.evaluate("parseFloat(cursor.style.left)") == pytest.approx(100 * across, abs=2)
        assert browser.evaluate("document.querySelector('#timeline output').textContent") == lux
    browser.click(".events button:last-of-type")
    assert browser.evaluate("document.querySelector('output').textContent") == "Episode, 0.5 s"

    assert browser.evaluate("document.querySelector('h1').textContent") == NAME
    assert not browser.seen("Runtime.exceptionThrown")
    urls = {request["request"]["url"] for request in browser.seen("Network.requestWillBeSent")}
    assert urls
    assert all(url.startswith((folder.as_uri(), "data:")) for url in urls)

    browser.send(
        "Emulation.setDeviceMetricsOverride", width=340, height=700, deviceScaleFactor=1, mobile=False
    )
    assert browser.evaluate("document.documentElement.scrollWidth") <= 340
    assert browser.evaluate("canvas.offsetHeight") > 300

    (tmp_path / "shown.yaml").write_text(browser.evaluate("document.getElementById('settings').textContent"))
    assert load_scenario(tmp_path / "shown.yaml") == Scenario(**BLACKOUT, seeds=[3])


@pytest.mark.parametrize("frame_skip", [1, 7])
def test_a_long_episode_is_sped_up_evenly(monkeypatch, frame_skip):
    monkeypatch.setattr(recording_module, "MAX_EPISODE_FRAMES", 10)
    env_args = {"locomotion": "glide", "time_limit_s": 2.1, "frame_skip": frame_skip}
    episode = record(Scenario(env="AiboFindBall-v0", env_args=env_args, agent="toy_agents:Idle"), 0).episode
    shown_s = [episode.samples[index].time_s for index, _ in episode.frames]
    assert episode.speed == 4
    assert shown_s == pytest.approx(np.arange(9) * 4 / 15, abs=frame_skip / 30 + 1e-6)
    assert shown_s[-1] == episode.samples[-1].time_s


@pytest.mark.parametrize(
    ("has_ball", "box", "sight"),
    [
        (True, (-2, -2, 6, 6), Sight.FOUND),
        (True, (4, 4, 3, 3), Sight.MISSED),
        (True, None, Sight.MISSED),
        (False, (2, 2, 2, 2), Sight.FALSE_ALARM),
        (False, None, Sight.NOT_IN_VIEW),
    ],
)
def test_a_detection_is_judged_by_the_true_pixels_in_its_box(has_ball, box, sight):
    labels = np.zeros((10, 10), np.uint8)
    labels[2:4, 2:4] = has_ball * COLORS.index("orange")
    detections = [
        Detection("blue-goal", 1, 0, (0, 0, 9, 9)),
        *([Detection("ball", 1, 0, box)] if box else []),
    ]
    info = {"time_s": 0, "truth": {"labels": labels, "lux": 1, "kelvin": 3200}}
    assert measure(Step({}, 0, info, Percept(labels, detections, None, ()), is_last=False)).ball is sight


def test_the_demo_tells_its_story():
    scenario = load_scenario("demo")
    recording = record(scenario, scenario.seed_list[0])
    first, last = recording.calibrations[0].samples[0], recording.episode.samples[-1]
    assert Vision.over([first]).mean_iou == 0
    assert recording.episode.reached_s
    assert last.lux != first.lux
    assert recording.episode.is_success
    assert not recording.rival.episode.is_success
    (blind,) = (line for line in summarize(recording) if "The robot went blind." in line)
    assert blind.startswith("static: ")
    pictures = list(recording.pictures())
    assert len(pictures) == recording.frame_count
    assert {picture.shape[1::-1] for picture in pictures} == {recording.frame_size}
    for own, other in zip(recording.chapters, recording.rival_chapters, strict=True):
        assert [index for index, _ in own.frames[:-1]] == [index for index, _ in other.frames[:-1]]


def test_an_agent_that_learns_nothing_can_be_shown_beside_one_that_does(tmp_path):
    (tmp_path / "still.py").write_text(
        "class Still:\n    def __init__(self, briefing): pass\n    def reset(self, seed): pass\n"
        "    def act(self, observation): return [0.0] * 6\n"
    )
    changes = {
        "beside": "still:Still",
        "env_args": {"locomotion": "glide", "frame_skip": 6, "time_limit_s": 1},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        recording = record(load_scenario("demo").cell(changes, "test"), 0)
    assert [other is None for other in recording.rival_chapters] == [True, False]
    assert len(list(recording.pictures())) == recording.frame_count


@pytest.mark.parametrize(
    ("name", "beside", "cause"),
    [
        ("demo", "statik", "did you mean 'static'"),
        ("demo", "hippo", "tabletop"),
        ("demo-question", "naive", "field"),
    ],
)
def test_only_a_soccer_agent_goes_beside_another(name, beside, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario(name).cell({"beside": beside}, "test")


def test_writing_a_video_prints_nothing(tmp_path, capfd):
    write_video(tmp_path / "clip.webm", [np.zeros((16, 16, 3), np.uint8)], (16, 16))
    assert capfd.readouterr() == ("", "")


def test_a_video_keeps_its_frames_colours_and_order(tmp_path):
    colors = np.random.default_rng(0).integers(20, 236, (40, 3), np.uint8)
    write_video(tmp_path / "clip.webm", (np.tile(color, (18, 34, 1)) for color in colors), (34, 18), 5)
    video = cv2.VideoCapture(str(tmp_path / "clip.webm"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (40, 5)
    assert np.abs([video.read()[1][..., ::-1] - color.astype(int) for color in colors]).mean() < 3


def test_the_replay_command_survives_a_shell():
    command = replay_command("-it's $here.yaml", ["name=a; b"], 5)
    assert shlex.split(command) == [
        "chromagym",
        "run",
        "./-it's $here.yaml",
        "--set",
        "name=a; b",
        "--seed",
        "5",
    ]
