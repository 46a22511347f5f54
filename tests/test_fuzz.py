"""Mutated input gives a sound result or a short InputError. CHROMAGYM_FUZZ=50 runs fifty times as much."""

import base64
import copy
import io
import json
import math
import os
import random
import re
from pathlib import Path

import numpy as np
import pydantic
import pytest
from PIL import Image

from chromagym import pomdp
from chromagym.checks import InputError
from chromagym.media import labelme, learn_colors
from chromagym.scenarios.dotted import as_assignments, assign, parse_assignments, parse_axes
from chromagym.scenarios.gating.baseline import read_baseline, write_baseline
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.sweeping.plan import make_plan
from chromagym.sim.units import Kelvin, Lux, Metres, Seconds, Share
from chromagym.validation import refusing
from chromagym.world.questions import EXAMPLES, read_question

EFFORT = int(os.environ.get("CHROMAGYM_FUZZ", "1"))
SAMPLES = Path(__file__).with_name("samples")
ODD_WORDS = [
    *"[]{}:,-&*!|>'\"#%?=.\\/\n\t 0\0\x1b\x85\xa0\ufeff\u2028\ud800\udcff²٣İß😀",
    *("null", "true", ".inf", ".nan", "nan", "-1", "-0", "1e999", "1e-320", "1e3", "0o7", "1_0", "1:30", "~"),
    *("2027-01-04", "2027-01-04 10:00:00", "&a ", "*a", "<<: ", "? ", "---\n", "%YAML 1.1\n---\n"),
    *(f"!!{tag} " for tag in ("set", "int", "float", "binary", "omap", "pairs", "timestamp", "bool")),
    *("9" * 30, "9" * 400, "9" * 5000, "0x" + "f" * 5000, "x" * 5000, "[" * 200),
]
ODD_VALUES = [
    *(None, True, 0, -1, 1, 2, 0.5, 1e-320, 999_999, -999_999, 2**31, 2**64, 10**400, math.nan, math.inf),
    *("", " ", "0", "a", "a:b", "sb3:", "../", "\0", "\ud800", "x" * 5000),
    *([], [[]], [0], [None], [0, 0], [[0, 0]], ["a"] * 2000, {}, {"": 0}, {"a": {}}),
]


def mutated_text(text, rng):
    """Words dropped, repeated, moved, or replaced by odd ones."""
    pieces = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, source = rng.randrange(len(pieces) + 1), rng.choice([pieces or [""], ODD_WORDS])
        pieces[at : at + rng.choice([0, 1, 1, 1, 5])] = rng.choices(source, k=rng.choice([0, 1, 1, 1, 2]))
    return "".join(pieces)


def places(node):
    for key in list(node if isinstance(node, dict) else range(len(node))):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutated_json(text, rng):
    """Mostly good syntax with one odd value, which gets further into a reader."""
    if rng.random() < 0.25:
        return mutated_text(text, rng)
    document = json.loads(text)
    everywhere = list(places(document))
    (node, key), (other, other_key) = rng.choices(everywhere, k=2)
    node[key] = copy.deepcopy(rng.choice([*ODD_VALUES, *[other[other_key]] * 5]))
    if rng.random() < 0.1:
        del node[key]
    return json.dumps(document)


def fuzz(read, texts, rounds, mutate=mutated_text, says=""):
    """`read` makes its own checks on a result. It must take each text, and refuse some mutants."""
    for text in texts:
        read(text)
    refused = 0
    for seed in range(rounds * EFFORT):
        rng, message = random.Random(seed), ""
        text = mutate(rng.choice(texts), rng)
        try:
            read(text)
        except InputError as error:
            message = str(error)
        except Exception as error:
            error.add_note(f"Seed {seed}: {text!r:.2000}")
            raise
        if message:
            assert len(message) < 4000, f"Seed {seed}: {message:.500}"
            assert re.search(says, message), f"Seed {seed}: {message}"
            refused += 1
    assert 0 < refused < rounds * EFFORT


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(text, name):
        Path(name).write_bytes(text.encode(errors="surrogatepass"))
        return Path(name)

    return saved


def test_pomdp_files(saved):
    def read(text):
        model = pomdp.read(saved(text, "model.pomdp"))
        for table in (*model.transitions, *model.observations):
            assert table.sum(axis=1) == pytest.approx(1)
        assert np.isfinite(model.rewards).all()
        assert model.start.sum() == pytest.approx(1)

    fuzz(read, [(SAMPLES / "doors.pomdp").read_text()], 400, says=r"^model\.pomdp, line \d+: ")


def test_questions():
    def read(text):
        question = read_question(text)
        assert read_question(str(question)) == question

    fuzz(read, [*EXAMPLES, "Can you please tell me the color of the round thing on the table?"], 2000)


@pytest.mark.parametrize(
    ("kind", "text"),
    [(Lux, "4e2 lux"), (Kelvin, "3200 °K"), (Seconds, "+.5 min"), (Share, "30 %"), (Metres, "-12.5 cm")],
)
def test_quantities(kind, text):
    adapter = pydantic.TypeAdapter(kind)

    def read(text):
        with refusing("quantity"):
            value = adapter.validate_python(text)
        assert math.isfinite(value)
        assert adapter.validate_python(repr(value)) == value

    fuzz(read, [text], 500)


def test_dotted_keys():
    def read(text):
        values = parse_assignments([text])
        if not re.search("NaN|Infinity", written := json.dumps(values)):  # No scenario takes those.
            assert json.dumps(parse_assignments(as_assignments(values))) == written
        assign({"a": {"b": [{"c": 1}, 2]}, "d": None}, values)
        assert all(parse_axes([text]).values())

    fuzz(read, ["a.b.0.c=400 lux", "d.e={at: 1.5, f: [x, 'y z']}", "a.b.1=mine:make"], 400)


@pytest.mark.parametrize("name", ["field.yaml", "table.yaml"])
def test_scenarios(saved, name):
    def read(text):
        plan = make_plan(load_scenario(saved(text, name)), name)
        stored = json.loads(json.dumps(plan.scenario.model_dump(exclude_none=True)))
        assert type(plan.scenario).model_validate(stored).episode_count == plan.scenario.episode_count

    document = load_scenario(SAMPLES / name).model_dump(exclude_unset=True)
    fuzz(read, [(SAMPLES / name).read_text()], 40, says=name)
    fuzz(read, [json.dumps(document)], 40, mutated_json, says=name)


def test_baselines(saved):
    def read(text):
        baseline = read_baseline(saved(text, "baseline.json"))
        write_baseline(Path("again.json"), baseline)
        assert read_baseline(Path("again.json")).keys() == baseline.keys()

    fuzz(read, [(SAMPLES / "baseline-format-1.json").read_text()], 150, mutated_json, says="baseline.json")


def test_labelme_files(saved):
    def png(pixels):
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
        return base64.b64encode(buffer.getvalue()).decode()

    corners, kinds = [[2, 2], [9.5, 3], [9, 9], [2, 8]], sorted(labelme.LEAST_POINTS)
    shapes = [{"label": kind[0], "shape_type": kind, "points": corners} for kind in kinds]
    shapes[kinds.index("mask")]["mask"] = png(np.ones((8, 8), bool))
    picture = png(np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8))
    document = {"imagePath": "a.png", "imageData": picture, "imageWidth": 16, "imageHeight": 12}

    def read(text):
        assert len(learn_colors(saved(text, "a.json")).colors.names) > 1

    fuzz(read, [json.dumps({"shapes": shapes, **document})], 60, mutated_json)
