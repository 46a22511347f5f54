import json

import cv2
import numpy as np
import pytest

from chromagym import InputError
from chromagym.agents.registry import TABLETOP_AGENTS
from chromagym.agents.tabletop.hippo import HippoAgent
from chromagym.media import ask, read_image

BLUE_CIRCLES = [(140, 120, 80, 80), (410, 290, 100, 100)]
Y, X = np.mgrid[:480, :640] / [[[480]], [[640]]]
GRAIN = cv2.resize(np.random.default_rng(1).normal(0, 1, (90, 5)), (640, 480), interpolation=cv2.INTER_CUBIC)
PAPER = (1 - 0.5 * ((X - 0.4) ** 2 + (Y - 0.3) ** 2))[..., None] * (235, 230, 220)
WOOD = (1 + 0.15 * GRAIN)[..., None] ** (0.8, 1, 1.3) * (165, 115, 70)
SURFACES = {
    "paper": PAPER,
    "wood": WOOD,
    "cloth": (1 + 0.2 * GRAIN)[..., None] * (30, 30, 36),
    "two lamps": X[..., None] * (230, 200, 160) + (1 - X[..., None]) * (130, 150, 190),
    "wall": np.where((Y < 0.3)[..., None], (215, 215, 210), WOOD),
    "sheet": np.where(((abs(X - 0.5) < 0.38) & (abs(Y - 0.5) < 0.38))[..., None], PAPER, WOOD),
    "shadow": PAPER * np.where((X + 0.4 * Y > 1)[..., None], (0.46, 0.5, 0.56), 1),
}


def photo(surface="paper", is_empty=False):
    image = np.ascontiguousarray(SURFACES[surface].clip(0, 255), np.uint8)
    if not is_empty:
        for x, y, width, _ in BLUE_CIRCLES:
            cv2.circle(image, (x + width // 2, y + width // 2), width // 2, (35, 70, 190), -1, cv2.LINE_AA)
        cv2.circle(image, (320, 240), 40, (235, 205, 40), -1, cv2.LINE_AA)
        cv2.fillPoly(image, [np.array([(130, 380), (230, 380), (180, 294)])], (200, 35, 35), cv2.LINE_AA)
        cv2.rectangle(image, (420, 110, 75, 75), (40, 150, 60), -1)
    return image


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("is there a red triangle?", "yes"),
        ("is there a red circle?", "no"),
        ("is there a green circle?", "no"),
        ("how many circles are there?", 3),
        ("how many objects are there?", 5),
        ("what colour is the square?", "green"),
        ("what shape is the red object?", "triangle"),
        ("what colour is the circle?", "unknown"),
        ("what colour is the mug?", "none"),
        ("where are the blue squares?", "none"),
    ],
)
def test_answers_rest_on_what_is_in_view(question, expected):
    answer = ask(photo(), question)
    assert answer.answer == expected
    assert bool(answer.regions) == (expected not in ("no", "none"))
    assert 0.5 < answer.confidence <= 0.95 or expected == "unknown"


@pytest.mark.parametrize("surface", SURFACES)
def test_surfaces_with_and_without_a_background(surface):
    for background in (None, photo(surface, is_empty=True)):
        answer = ask(photo(surface), "where are the blue circles?", background)
        assert len(answer.sightings) == 5
        assert np.array(sorted(answer.regions)) == pytest.approx(np.array(BLUE_CIRCLES), abs=6)


def test_an_empty_table_holds_nothing():
    assert ask(photo("wall", is_empty=True), "what shape is the red object?").answer == "none"


def test_repeats_add_no_confidence(monkeypatch):
    class Staring(HippoAgent):
        def choose(self, board):
            looks = board.counts[board.regions].sum(axis=2)
            slot, operator = np.unravel_index(looks.argmin(), looks.shape)
            return self.briefing.apply(slot, operator) if looks.min() < self.repeats else None

    monkeypatch.setitem(TABLETOP_AGENTS, "staring", Staring)
    confidences = set()
    for Staring.repeats in (1, 4):
        confidences.add(ask(photo(), "where are the blue circles?", agent="staring").confidence)
    assert len(confidences) == 1


def test_an_agent_without_beliefs_states_no_confidence():
    answer = ask(photo(), "how many blue circles?", agent="naive")
    assert (answer.answer, answer.confidence) == (2, None)


def test_a_large_turned_photo_gives_boxes_in_its_upright_pixels(save, run, exif):
    save("IMG.JPG", np.rot90(cv2.resize(photo(), None, fx=4, fy=4)), exif=exif(6))
    save("empty.png", photo(is_empty=True))
    words = "ask", "IMG.JPG", "Where are the blue circles", "--background", "empty.png"
    result = json.loads(run(*words, "--json", "--out", "seen/answer.png"))
    assert result.keys() == {"answer", "regions", "confidence"}
    assert np.array(sorted(result["regions"])) == pytest.approx(4 * np.array(BLUE_CIRCLES), abs=16)
    x, y, _, height = (round(side * 1600 / 2560) for side in result["regions"][0])
    assert read_image("seen/answer.png")[y + height // 2, x + 3].tolist() == [255, 220, 0]


def test_a_background_of_other_proportions_is_refused():
    with pytest.raises(InputError, match=r"wrong size: 480 x 640 .* 640 x 480"):
        ask(photo(), "is there a mug?", np.rot90(photo(is_empty=True)))


def test_real_photos(data):
    assert ask(data / "images/tabletop/SPH_BALL.png", "how many circles are there?").answer == 2
    for name in ("sift/stuff", "tabletop/specular_8_bit_fruit-1"):
        assert ask(data / f"images/{name}.png", "what colour is the box?").answer == "none"


@pytest.mark.parametrize(
    ("image", "background", "cause"),
    [
        (np.zeros((480, 640, 3), np.uint8), None, "all black"),
        (np.full((480, 640, 3), 255, np.uint8), None, "all white"),
        (photo(), photo(), "the photo itself"),
    ],
)
def test_a_photo_that_can_show_nothing_is_refused(image, background, cause):
    with pytest.raises(InputError, match=cause):
        ask(image, "how many circles are there?", background)
