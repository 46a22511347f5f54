import gzip
import itertools
import re

import numpy as np
import pytest

from chromagym import pomdp
from chromagym.checks import InputError
from chromagym.pomdp import words

HEAD = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: go stay\nobservations: dim lit\n"
BODY = "T: * identity\nO: * uniform\n"
FULL = (
    HEAD
    + """start include: a c  # A comment: with a colon.
T: go
0 1 0
0 0 1
.5 5e-1 0
T: stay identity
T: stay : c reset
O: * uniform
O: go : b 0.25 0.75
R: * : * : * : * -1
R: go : a : b : lit 7
R: stay : c : a 2 4
"""
)


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="model.pomdp"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return pomdp.read(tmp_path / name)

    return read_text


def dense(tables):
    return np.array([table.toarray() for table in tables])


def contents(model):
    tables = [
        (t.indptr.tolist(), t.indices.tolist(), t.data.tolist())
        for t in model.transitions + model.observations
    ]
    names = model.state_names, model.action_names, model.observation_names
    return model.discount, model.start.tolist(), model.rewards.tolist(), tables, names


def test_a_file_that_mixes_the_forms(read):
    model = read(FULL)
    assert model.start.tolist() == [0.5, 0, 0.5]
    assert dense(model.transitions).tolist() == [
        [[0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]],
        [[1, 0, 0], [0, 1, 0], [0.5, 0, 0.5]],
    ]
    assert dense(model.observations)[:, 1].tolist() == [[0.25, 0.75], [0.5, 0.5]]
    assert model.rewards.tolist() == [[0.75 * 7 - 0.25, -1, -1], [-1, -1, 0.5 * 3 - 0.5]]


@pytest.mark.parametrize("seed", range(40))
def test_random_entries_mean_what_assigning_to_dense_arrays_does(read, seed):
    rng = np.random.default_rng(seed)
    tables = {"T": np.zeros((2, 3, 3)), "O": np.zeros((2, 3, 2)), "R": np.zeros((2, 3, 3, 2))}
    states, actions = ["a", "b", "c"], ["go", "stay"]
    names = {"T": (actions, states, states), "O": (actions, states, ["dim", "lit"])}
    names["R"] = (*names["T"], ["dim", "lit"])
    lines = []

    def state(keyword, indices, values):
        tables[keyword][tuple(slice(None) if i < 0 else i for i in indices)] = values
        fields = [
            "*" if i < 0 else rng.choice([str(i), axis[i]])
            for i, axis in zip(indices, names[keyword], strict=False)
        ]
        lines.append(f"{keyword}: {' : '.join(fields)}\n{' '.join(map(str, np.ravel(values)))}\n")

    for keyword in rng.choice(list(tables), 25):
        shape = tables[keyword].shape
        count = rng.integers(1, len(shape) + 1)
        state(
            keyword, [rng.integers(-1, size) for size in shape[:count]], rng.integers(0, 3, shape[count:]) / 8
        )
    for keyword, action, row in itertools.product("TO", range(2), range(3)):
        column = rng.integers(2)
        rest = tables[keyword][action, row].sum() - tables[keyword][action, row, column]
        state(keyword, [action, row, column], 1 - rest)
    model = read(HEAD + "".join(lines))
    assert (dense(model.transitions) == tables["T"]).all()
    assert (dense(model.observations) == tables["O"]).all()
    assert model.rewards == pytest.approx(np.einsum("ast,atz,astz->as", *tables.values()))


@pytest.mark.parametrize(
    ("line", "weights"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start: a b", [1, 1, 0]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start:\n0.33 0.33\n0.33", [1, 1, 1]),
        ("start include: 0 c", [1, 0, 1]),
        ("start exclude : a", [0, 1, 1]),
    ],
)
def test_forms_of_the_start(read, line, weights):
    assert read(f"{HEAD}{line}\n{BODY}").start == pytest.approx(np.array(weights) / sum(weights), abs=1e-15)


@pytest.mark.parametrize(("values", "reward"), [("reward", 3), ("rewards", 3), ("cost", -3), ("Costs", -3)])
def test_costs_become_rewards(read, values, reward):
    assert (read(HEAD.replace("reward", values) + BODY + "R: * : * : * : * 3").rewards == reward).all()


@pytest.mark.parametrize("names", ["3 1 2", "T start R", "é uniform -5"])
def test_names_may_be_numbers_or_keywords(read, names):
    first = names.split()[0]
    model = read(HEAD.replace("a b c", names) + BODY + f"R: go : {first} : {first} : * 1\n")
    assert model.state_names == tuple(names.split())
    assert model.rewards[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "saved",
    [
        FULL.replace("\n", "\r\n").encode("utf-8-sig"),
        FULL.replace("\n", "\r"),
        FULL.replace(" ", "\t"),
        FULL.replace(" ", "\N{NO-BREAK SPACE}"),
        FULL.replace(" : ", ":").replace(": ", ":").rstrip(),
        FULL.replace("T:", "t:").replace("discount", "Discount").replace("uniform", "UNIFORM"),
        ("# Café\n" + FULL).encode("latin-1"),
    ],
)
def test_a_file_as_people_save_it(read, saved):
    assert contents(read(saved)) == contents(read(FULL))


@pytest.mark.parametrize("name", ["model.pomdp", "model.pomdp.gz"])
def test_a_written_file_reads_back_exactly(tmp_path, name):
    rng = np.random.default_rng(0)
    model = pomdp.Model.build(
        discount=rng.random(),
        start=rng.dirichlet(np.ones(7)),
        transitions=rng.dirichlet(np.full(7, 0.05), (3, 7)),
        observations=rng.dirichlet(np.ones(4), (3, 7)) * 1.001,
        rewards=rng.normal(size=(3, 7)) * 10.0 ** rng.integers(-20, 12, (3, 7)),
        action_names=["2", "T", "start"],
    )
    pomdp.write(model, tmp_path / name)
    assert contents(pomdp.read(tmp_path / name)) == contents(model)


def test_public_files_read_back_exactly(data, tmp_path):
    paths = sorted(data.glob("pomdp/*/*.pomdp"))
    assert paths
    for path in paths:
        pomdp.write(model := pomdp.read(path), tmp_path / "copy.pomdp")
        assert contents(pomdp.read(tmp_path / "copy.pomdp")) == contents(model), path


def sized(states, actions=1, observations=1):
    return f"discount: 0.9\nstates: {states}\nactions: {actions}\nobservations: {observations}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected a statement"),
        ("\n<pomdpx>", "line 2: expected a statement"),
        (HEAD + "strat: a", "line 6: Unknown statement 'strat'; did you mean 'start'"),
        (HEAD + "discount: 0.5", "line 6: a second 'discount:'"),
        (HEAD.replace("0.9", "1.5"), "line 1: the discount must be from 0 to 1"),
        (HEAD.replace("0.9", "0,9"), "line 1: expected a number such as 0.25, not '0,9'"),
        (HEAD.replace("reward", "profit"), "line 2: values must be"),
        (HEAD.replace("a b c", "a b a"), "line 3: The state name 'a' is used twice"),
        (HEAD.replace("a b c", ""), "line 3: 'states:' has no value"),
        (HEAD.replace("actions: go stay", ""), "without a 'actions:'"),
        (HEAD + "start: 0.5 0.4 0", "line 6: the start's probabilities sum to 0.9"),
        (HEAD + "start: 0.5 0.5", "line 6: the start needs one state or 3 numbers"),
        (HEAD + "start exclude: a b c", "line 6: every state is excluded"),
        (HEAD + BODY + "\n# Note\nT: go : d : a 1", "line 10: 'd' is not among the states"),
        (HEAD + BODY + "T: go : 3 : a 1", "line 8: '3' is not among the states"),
        (HEAD.replace("a b c", "1 2 3") + "T: go : 0 : 1 1", "line 6: '0' is not among the states"),
        (
            HEAD + BODY + "T: go : a\n1 0\nR: * : * : * : * 1",
            "line 8: this T entry needs 3 numbers, but has 2",
        ),
        (HEAD + BODY + "T: go : a : b 0.5", "line 8: the probabilities of 'T: go : a' sum to 1.5"),
        (HEAD + BODY + "O: go : a\n-0.5 1.5", "line 9: a probability must be from 0 to 1"),
        (HEAD + BODY + "O: go identity", "line 8: expected 6 numbers, not 'identity'"),
        (HEAD + BODY + "R: go : a : * : * nan", "line 8: expected a number"),
        (HEAD + BODY + "R: go : a : * : * 1e300", "line 8: a reward must be within"),
        (HEAD + BODY + "R: go : a :", "line 8: the end of the file is not among the states"),
        (HEAD + "T: go identity\nO: * uniform", "'T: stay : a' are missing"),
        (HEAD.encode("utf-16"), "line 1: not UTF-8 text"),
        (sized(10**9), "line 2: the number of states must be from 1 to 1,000,000"),
        (sized("9" * 5000), "line 2: the number of states"),
        (sized(10**5, 1000), "line 3: states × actions is past the limit"),
        (sized(10**5) + "O: * uniform\nT: * uniform", "line 6: this entry takes T past the limit"),
        (sized(10**5) + "T: * identity\n" * 1000, "line 205: this entry takes T past the limit"),
        (
            sized(500, 1, 500) + "T: * uniform\nO: * uniform\nR: 0 : 0 : 0 : 0 1",
            "line 7: rewards that depend",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text)


def test_wildcard_zeros_and_rewards_are_not_expanded(read):
    model = read(sized(10**5) + "T: * : * : * 0\nT: * : * : 7 1\nO: * uniform\nR: * : * : 7 : * 2")
    assert model.transitions[0].nnz == 10**5
    assert (model.rewards == 2).all()


def test_lines_are_counted_through_a_long_file(read):
    with pytest.raises(InputError, match="line 30008: 'x'"):
        read(HEAD + BODY + "R: go : a : * : * 1\n" * 30_000 + "R: x : a : * : * 1")


def test_compressed_files_that_are_huge_or_cut_short(read, monkeypatch):
    with pytest.raises(InputError, match="Cannot read"):
        read(gzip.compress(FULL.encode())[:-20], "model.pomdp.gz")
    monkeypatch.setattr(words, "MOST_WORDS", 1000)
    with pytest.raises(InputError, match="line 2: the file goes past the limit of 1,000 words"):
        read(gzip.compress(b"\n" + b":" * 1001), "model.pomdp.gz")
    monkeypatch.setattr(words, "MOST_CHARACTERS", 10_000)
    with pytest.raises(InputError, match="line 5001: the text goes past the limit"):
        read(gzip.compress(b" \n" * 10**6), "model.pomdp.gz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": np.nan}, "discount"),
        ({"rewards": [[np.inf, 0]]}, "rewards"),
        ({"transitions": [np.eye(3)]}, "shape"),
        ({"transitions": [np.eye(2)] * 2}, "2 actions"),
        ({"observations": [[[0.5], [1]]]}, "Row 0 of observations"),
        ({"start": [1.5, -0.5]}, "negative"),
        ({"state_names": ["two words", "b"]}, "one word"),
    ],
)
def test_building_checks_the_arrays(change, message):
    parts = {"discount": 0.9, "transitions": [np.eye(2)], "observations": [np.eye(2)], "rewards": [[0, 1]]}
    with pytest.raises(InputError, match=message):
        pomdp.Model.build(**parts | change)
