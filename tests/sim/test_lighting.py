import math
import pickle

import numpy as np
import pydantic
import pytest

from chromagym.checks import InputError
from chromagym.sim.lighting import PRESETS, Kelvin, Lighting, Lux, Seconds, choose_lighting
from chromagym.validation import parse

LAMP = {"position": [0, 0, 2]}
RANGES = {"lux": [400, 800], "kelvin": [3000, 4000]}


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        *[(Kelvin, typed, 3200) for typed in ("3200K", "3200 K", " 3200k ", "3.2e3", "3200\u202fkelvin")],
        *[
            (Lux, typed, 400)
            for typed in ("400 lux", "400lx", "400 Lux", "4E2", np.float32(400), np.int64(400))
        ],
        *[(Seconds, typed, 2) for typed in ("2 s", "2s", "2.", "2000 ms", 2)],
        (Seconds, ".5 min", 30),
    ],
)
def test_numbers_are_read_as_people_type_them(kind, typed, value):
    assert pydantic.TypeAdapter(kind).validate_python(typed) == value


@pytest.mark.parametrize(
    "typed",
    [True, np.True_, math.nan, math.inf, -1, 1e9, 10**400, "nan", "1e999", "3200K", "1,000", "", [400]],
)
def test_a_bad_lux_is_named(typed):
    with pytest.raises(InputError, match="lux: must be a number from 0 to 200000 lux"):
        choose_lighting(lux=typed)


@pytest.mark.parametrize(
    ("lighting", "message"),
    [
        ("dsuk", "'dsuk'; did you mean 'dusk'"),
        (7, "preset's name, a list of keyframes or a mapping, not 7"),
        ([{"at": 1}, {"at": 2, "kelvn": 3000}], r"keyframes\.1: .*'kelvn'; did you mean 'kelvin'"),
        ([{"lux": 400}], r"0\.at: missing"),
        ([{"at": -1}], r"0\.at: must be"),
        ([{"at": 1, "over": True}], r"0\.over: must be"),
        ([{"at": 1, "kelvin": 32}], r"0\.kelvin: must be a number from 1500"),
        ([{"at": 1, "spectrum": "FL111"}], "did you mean 'FL11'"),
        ([{"at": 1, "spectrum": "A", "kelvin": 3000}], "not both"),
        ([{"at": 3}, {"at": 1}], "keyframe 1 is at 1 s, after one at 3 s"),
        ([{"at": 1, "lamps": {"northeast": {"level": 0}}}], "did you mean 'north-east'"),
        ([{"at": 1, "lamps": {0: {}, "0": {}}}], "named twice"),
        ([{"at": 1}] * 10_001, "limit of 10000"),
        ({"lamps": [LAMP] * 33}, "limit of 32"),
        ({"lamps": []}, "no lamp shines on the centre spot"),
        ({"lamps": [LAMP | {"aim": [0, 0, 1]}]}, "no lamp shines on the centre spot"),
        ({"lamps": [LAMP | {"aim": [0, 0, 0]}]}, "aim must be a direction"),
        ({"lamps": [{"position": [0, 0, 3.5]}]}, "inside the room"),
        ({"lamps": [LAMP | {"kelvin": 3000}], "kelvin": 4000}, "would change nothing"),
        (
            {"lamps": [LAMP | {"kelvin": 3000}], "keyframes": [{"at": 1, "spectrum": "A"}]},
            "would change nothing",
        ),
        ({"ambient": 2}, "ambient: must be"),
        ({"mains_hz": 100}, "mains_hz: must be a number from 45 to 65 Hz"),
        ({"sun": {"size": [0, 1]}}, r"sun\.size\.0"),
        ({"random": {}}, "give a range"),
        ({"random": {"lux": 400}}, r"random\.lux: must be \[low, high\]"),
        ({"random": {"lux": [800, 400]}}, "low <= high"),
        ({"random": {"lux": [400, 800], "every": 0}}, r"random\.every"),
        ({"random": {"lux": [400, 800], "squares": "odd"}}, "beside ranges of lux and kelvin"),
        ({"random": RANGES | {"squares": "odd", "every": 2}}, "nothing else"),
        ({"random": RANGES | {"squares": "odd", "lux": [400, 400]}}, "low < high"),
        ({"random": RANGES | {"without": RANGES}}, "leaves under 1%"),
        ({"random": {"lux": [400, 800]}, "keyframes": [{"at": 1, "lux": 5}]}, "drawn at random"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_lighting_is_refused_with_its_cause(lighting, message):
    with pytest.raises(InputError, match=message):
        choose_lighting(lighting=lighting)


def test_every_form_gives_the_same_lighting():
    keyframes = [{"at": "1.5 s", "lux": "400 lux", "kelvin": "2300K"}]
    forms = [keyframes, tuple(keyframes), {"keyframes": keyframes}, Lighting(keyframes=keyframes), "sudden"]
    assert {choose_lighting(lighting=form).keyframes[0].model_dump_json() for form in forms} == {
        PRESETS["sudden"].keyframes[0].model_dump_json()
    }


@pytest.mark.parametrize("name", PRESETS)
def test_presets_survive_json_and_pickle(name):
    preset = PRESETS[name]
    assert preset.description
    assert choose_lighting(lighting=preset.model_dump(mode="json")) == preset
    assert pickle.loads(pickle.dumps(preset)) == preset


def test_keywords_set_a_start_that_is_left_open():
    chosen = choose_lighting(lux="700lx", spectrum="fl2", lighting="dusk")
    assert (chosen.lux, chosen.spectrum, chosen.keyframes) == (700, "FL2", PRESETS["dusk"].keyframes)
    assert choose_lighting(kelvin=4000, lighting=[{"at": 0, "lux": 300}]).kelvin == 4000
    assert choose_lighting(lux=0, lighting="random").lux == 0


@pytest.mark.parametrize(
    "keywords",
    [
        {"lux": 400, "lighting": [{"at": 0, "lux": 300}]},
        {"lux": 0, "lighting": {"lux": 300}},
        {"kelvin": 4000, "lighting": [{"at": 0, "spectrum": "A"}]},
        {"spectrum": "A", "lighting": {"kelvin": 4000}},
        {"lux": 400, "lighting": "random-constant"},
    ],
)
def test_keywords_are_never_silently_overruled(keywords):
    with pytest.raises(InputError, match=f"{next(iter(keywords))} with lighting"):
        choose_lighting(**keywords)


def test_the_schema_has_the_short_forms():
    class Keywords(pydantic.BaseModel):
        one: Lighting
        other: Lighting | None = None

    names, keyframes, mapping = Keywords.model_json_schema()["$defs"]["Lighting"]["anyOf"]
    assert (names["enum"], keyframes["type"], mapping["type"]) == (list(PRESETS), "array", "object")


def test_a_direct_call_raises_our_error_and_a_nested_one_keeps_its_whole_key():
    class Keywords(pydantic.BaseModel):
        light: Lighting

    with pytest.raises(InputError, match=r"^Lighting: lux: must be a number"):
        Lighting(lux=-1)
    with pytest.raises(InputError, match=r"^env: light\.lux: must be a number"):
        parse(Keywords, {"light": {"lux": -1}}, "env")
