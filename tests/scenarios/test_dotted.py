import pytest

from chromagym.checks import InputError
from chromagym.scenarios.dotted import as_assignments, assign, parse_assignments, parse_axes


def test_assign_changes_one_place_even_if_an_alias_shares_it():
    light = {"lux": 1}
    document = {"lights": [light, light], "lamps": {0: {"level": 1}}}
    changed = assign(document, {"lights.1.lux": 2, "camera.width": 52, "lamps.0.level": 0})
    assert changed == {
        "lights": [{"lux": 1}, {"lux": 2}],
        "lamps": {0: {"level": 0}},
        "camera": {"width": 52},
    }
    assert document == {"lights": [{"lux": 1}, {"lux": 1}], "lamps": {0: {"level": 1}}}


def test_an_outer_key_does_not_overwrite_an_inner_one():
    assert assign({}, {"a.b": 1, "a": {"b": 0, "c": 2}}) == {"a": {"b": 1, "c": 2}}


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("list.2", "list is a list of 2, numbered from 0"),
        ("list.-1", "no item '-1'"),
        ("list.lux", "no item 'lux'"),
        ("preset.1.lux", "preset is 'dusk'"),
        ("absent.0.lux", "absent is not given"),
        ("list..1", "not a dotted key"),
        ("a." * 2000 + "a", "not a dotted key"),
    ],
    ids=lambda text: text[:20],
)
def test_a_key_that_leads_nowhere_is_refused(key, cause):
    with pytest.raises(InputError, match=cause):
        assign({"list": [1, 2], "preset": "dusk"}, {key: 0})


def test_values_are_yaml():
    given = ["a=1e3", "b = 400 lux", "c=[{at: 0}]", "d=mine:make", "e=null", "f=x=y"]
    expected = {"a": 1000, "b": "400 lux", "c": [{"at": 0}], "d": "mine:make", "e": None, "f": "x=y"}
    assert parse_assignments(given) == expected


@pytest.mark.parametrize(
    ("given", "cause"),
    [(["a"], "KEY=VALUE"), (["a="], "KEY=VALUE"), (["a=1", "a=2"], "twice"), (["a=[1"], "--set a: line 1")],
)
def test_a_bad_assignment_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        parse_assignments(given)


def test_only_outer_commas_split_an_axis():
    given = ["a=400 lux, 1e3", "b=[1, 2],{x: 1, y: 2}", "c=static,mine:make", "d='x,y'", "e=[]"]
    assert parse_axes(given) == {
        "a": ["400 lux", 1000],
        "b": [[1, 2], {"x": 1, "y": 2}],
        "c": ["static", "mine:make"],
        "d": ["x,y"],
        "e": [[]],
    }


@pytest.mark.parametrize("given", ["a=1,,2", "a=1,000", "a=# nothing", "a=[1,2", "a=1]: [2"])
def test_a_bad_axis_is_refused(given):
    with pytest.raises(InputError, match="--set a"):
        parse_axes([given])


@pytest.mark.parametrize(
    "value", ["a:b", "1e3", "null", "x: y", "a #b", "2027-01-01", "é\n", "", "a ", 1e-7, None, [{"a": "1"}]]
)
def test_a_written_value_reads_back(value):
    assert parse_assignments(as_assignments({"key": value})) == {"key": value}
