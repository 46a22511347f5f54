import copy
import functools
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv

import chromagym
from chromagym import InputError
from chromagym.envs import quiz
from chromagym.vision.operators import Operator
from chromagym.world.questions import EXAMPLES, read_question
from chromagym.world.things import Kind

ID = "TabletopQuery-v0"
OBJECTS = ["blue circle", "red mug", "blue square", "green square"]


@pytest.fixture
def easy(make):
    return make(ID, difficulty="easy", objects=OBJECTS, truth=True, alpha=1)


def slots_of(info):
    return {str(kind): slot for slot, kind in info["truth"]["contents"].items()}


@pytest.mark.parametrize("keywords", [{}, {"image": True, "truth": True, "camera": {"width": 320}}])
def test_gymnasiums_checker_passes_in_silence(make, capfd, monkeypatch, keywords):
    monkeypatch.delenv("DISPLAY", raising=False)
    check_env(make(ID, **keywords).unwrapped)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("query", "marks", "answer", "is_right"),
    [
        ("is there a blue triangle?", [], "no", True),
        ("is there a blue circle?", [], "no", False),
        ("what colour is the mug?", [], "red", True),
        ("what colour is the mug?", [], "blue", False),
        ("which objects are blue?", ["blue circle", "blue square"], "marks", True),
        ("which objects are blue?", ["blue circle"], "marks", False),
        ("which objects are blue?", ["blue circle", "blue square", "red mug"], "marks", False),
        ("where are the triangles?", [], "marks", True),
        ("how many squares are there?", ["blue square", "green square"], "marks", True),
        ("how many squares are there?", ["blue square"], "marks", False),
    ],
)
def test_answers_are_marked(easy, query, marks, answer, is_right):
    briefing, slots = easy.unwrapped.briefing, slots_of(easy.reset(seed=0, options={"query": query})[1])
    for name in marks:
        assert easy.step(briefing.mark(slots[name]))[1] == 0
    _, reward, terminated, _, info = easy.step(briefing.submit(answer))
    assert (reward, terminated, info["is_success"], info["cost"]) == (
        100 if is_right else -100,
        True,
        is_right,
        0,
    )


def test_looks_are_counted_and_charged_by_equation_11(make):
    env = make(ID, difficulty="easy", objects=["blue circle"], query="is there a circle?", alpha=0.2)
    briefing = env.unwrapped.briefing
    size_px = briefing.read(env.reset(seed=1)[0]).size_px(0)
    steps = [env.step(action) for action in (0, 0, 1, briefing.submit("yes"))]
    color, shape = (np.polynomial.Polynomial(tool.coefficients)(size_px) for tool in briefing.operators[:2])
    assert [step[1] for step in steps] == pytest.approx([-color, -color, -shape, 20])
    assert [step[4]["outcome"] for step in steps[:3]] == ["blue", "blue", "circle"]
    assert steps[-1][4]["cost"] == pytest.approx(2 * color + shape)
    assert briefing.read(steps[-1][0]).counts[0, :2].tolist() == [[0, 0, 0, 2, 0], [0, 1, 0, 0, 0]]


def test_a_masked_action_does_nothing_and_time_runs_out(make):
    env = make(ID, query="how many mugs?", time_limit_s=0.4, alpha=1)
    first, briefing = env.reset(seed=0)[0], env.unwrapped.briefing
    assert env.step(briefing.submit("yes"))[1:4] == (-1, False, False)
    last, reward, *ends, info = env.step(briefing.apply(briefing.slots - 1, 0))
    assert (reward, ends, info["is_success"]) == (-101, [False, True], False)
    np.testing.assert_equal(first, last)


def test_a_split_retires_the_region_and_gives_each_object_its_own(make):
    env = make(ID, difficulty={"crowding": 1}, objects=["red circle", "blue square"], truth=True)
    briefing, parted = env.unwrapped.briefing, []
    for seed in range(8):
        if len(env.reset(seed=seed)[1]["truth"]["held"]) == 1:
            observation, *_, info = env.step(briefing.split(0, 0))
            parted.append(set(slots_of(info)) == {"red circle", "blue square"})
            assert briefing.read(observation).regions == list(info["truth"]["held"])
            assert observation["action_mask"][0] == (info["outcome"] == "whole")
    assert len(parted) >= 3
    assert sum(parted) >= len(parted) - 1


def test_the_image_and_copies_change_nothing(make):
    plain, shown = make(ID), make(ID, image=True)
    plain.reset(seed=5), shown.reset(seed=5), plain.step(0), shown.step(0)
    twins = [shown, copy.deepcopy(plain), pickle.loads(pickle.dumps(plain))]
    frames = set()
    for action in (0, 1, 2, 4, 6, 7, 7, 3):
        step = plain.step(action)
        for twin in twins:
            theirs = twin.step(action)
            frames.add(theirs[0].pop("image", np.zeros(0)).tobytes())
            np.testing.assert_equal(theirs, step)
    assert len(frames) == 1 + 8
    for twin in twins[1:]:
        twin.close()


def test_the_light_follows_its_keywords_and_the_clock(make):
    env = make(ID, lighting=[{"at": 0, "lux": 1000}, {"at": 0.3, "lux": 0}], image=True)
    means = [env.reset(seed=0)[0]["image"].mean(), *(env.step(0)[0]["image"].mean() for _ in range(2))]
    assert min(means[:2]) > 100
    assert means[2] < 10
    assert 10 < env.reset(seed=0, options={"lux": 250})[0]["image"].mean() < 0.7 * means[0]


def test_a_users_operator_is_applied_and_charged_by_its_weight(make):
    size = Operator(
        "size", ("small", "large"), lambda image, mask: "large" if mask.sum() > 50 else "small", weight=5
    )
    env = make(ID, operators=["color", size], objects=1)
    env.reset(seed=0)
    color, own = env.step(0), env.step(1)
    assert own[4]["outcome"] == "large"
    assert own[1] == pytest.approx(2 * color[1])


@pytest.mark.parametrize("text", EXAMPLES)
def test_objects_are_drawn_so_that_guessing_fails(text):
    question, rng = read_question(text), np.random.default_rng(0)
    answers = [question.true_answer(quiz.draw_objects(question, 4, rng)) for _ in range(300)]
    assert max(map(answers.count, set(answers))) < 0.6 * len(answers)


def test_a_random_question_suits_its_objects():
    rng = np.random.default_rng(0)
    for objects in (0, 1, 16, (), (Kind("red", identity="mug"),) * 2) * 40:
        question = quiz.draw_question(objects, rng)
        kinds = quiz.draw_objects(question, objects, rng) if isinstance(objects, int) else objects
        assert question.true_answer(kinds) != "empty"
        assert read_question(str(question)) == question


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"objects": 17}, "objects.*0 to 16"),
        ({"objects": True}, "objects"),
        ({"objects": ["pink mug"]}, "'pink mug' is not"),
        ({"query": "why?"}, "query.*Examples"),
        ({"query": "what colour is the mug?", "objects": ["red mug", "blue mug"]}, "exactly one"),
        ({"difficulty": "papr"}, "did you mean 'paper'"),
        ({"operators": ["colour"]}, "did you mean 'color'"),
        ({"operators": ["color", "color"]}, "name of its own"),
        ({"operators": ["math:pi"]}, "not an Operator"),
        ({"operators": ["no_such_module:it"]}, "no_such_module"),
        ({"camera": {"color_space": "ycbcr"}}, "rgb"),
        ({"alpha": 0}, "alpha"),
        ({"locomotion": "walk"}, "Unknown key 'locomotion'"),
    ],
)
def test_a_bad_keyword_is_named(make, keywords, message):
    with pytest.raises(InputError, match=message):
        make(ID, **keywords)


@pytest.mark.parametrize("action", [-1, 10**6, 0.5, float("nan"), "0", [0, 1], None])
def test_a_bad_action_is_named(easy, action):
    easy.reset(seed=0)
    with pytest.raises(InputError, match="action must be a whole number"):
        easy.unwrapped.step(action)


def test_a_vector_env_gathers_true_answers_of_every_form(make):
    queries = "how many squares are there?", "what colour is the mug?", "which objects are blue?"
    envs = SyncVectorEnv([functools.partial(make, ID, objects=OBJECTS, query=q, truth=True) for q in queries])
    assert envs.reset(seed=0)[1]["truth"]["answer"].tolist() == [2, "red", (0, 2)]


def test_frame_skip_lets_more_time_pass_in_a_step(make):
    each, third = (make(ID, image=True, frame_skip=skip, time_limit_s=1.2) for skip in (1, 3))
    each.reset(seed=0), third.reset(seed=0)
    for _ in range(2):
        expected, given = [each.step(0) for _ in range(3)][-1], third.step(0)
        assert np.array_equal(given[0]["image"], expected[0]["image"])
        assert (given[3], given[4]["time_s"]) == (expected[3], expected[4]["time_s"])
    assert given[3]


def test_one_operator_needs_no_list_and_a_wrong_one_has_one_cause(make):
    assert [tool.name for tool in make(ID, operators="color").unwrapped.briefing.operators] == ["color"]
    with pytest.raises(InputError, match=r"did you mean 'color'\? Known: color, shape, sift$"):
        make(ID, operators=["colour"])


def test_actions_take_names_and_never_run_over_into_others(easy):
    briefing = easy.unwrapped.briefing
    assert briefing.meaning(briefing.apply(2, "sift")) == ("apply", 2, 2, "sift")
    assert briefing.meaning(briefing.split(39, "shape")) == ("split", 39, 1, "shape")
    for method, *arguments in [
        (briefing.apply, 0, 3),
        (briefing.apply, 0, "colour"),
        (briefing.split, 0, 2),
        (briefing.mark, 40),
        (briefing.mark, -1),
        (briefing.meaning, easy.action_space.n),
    ]:
        with pytest.raises(InputError):
            method(*arguments)


@pytest.mark.parametrize("name", ["naive", "hippo", "hippo-plus"])
def test_an_agent_that_is_not_reset_starts_afresh_after_its_answer(make, name):
    env = make(ID, difficulty="easy", objects=2)
    agent = chromagym.make_agent(name, env)

    def actions(seed):
        (observation, info), taken = env.reset(seed=seed), []
        while "is_success" not in info:
            taken.append(int(agent.act(observation)))
            observation, *_, info = env.step(taken[-1])
        assert agent.act(observation) == taken[-1]
        return taken

    running_on = [actions(seed) for seed in range(3)]
    for seed in range(3):
        agent.reset()
        assert actions(seed) == running_on[seed]
