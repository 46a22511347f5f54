import dataclasses
import itertools

import numpy as np
import pytest

from chromagym.agents.registry import TABLETOP_AGENTS
from chromagym.agents.tabletop import plus
from chromagym.agents.tabletop.cues import outline_cues, survey_cues
from chromagym.agents.tabletop.habits import NOTHING, fit_habits, mixture, without_scraps
from chromagym.agents.tabletop.network import fit_network
from chromagym.agents.tabletop.prospects import prospect, with_glimpses
from chromagym.agents.tabletop.states import states_for
from chromagym.agents.tabletop.survey import Survey, shipped_survey
from chromagym.agents.tabletop.timing import opening
from chromagym.envs.tabletop_query import TabletopQuery
from chromagym.world.questions import read_question
from chromagym.world.things import CONTENTS, Kind


def with_outcomes(world, change, **options):
    """An agent whose survey is the stand-in's, changed."""
    agent = TABLETOP_AGENTS["hippo-plus"](world.briefing, **options)
    agent.set_knowledge(dataclasses.replace(world.survey, **change).as_knowledge())
    return agent


def chance_of_blue(agent, blues, surround=0.0):
    """After `color` has said blue so many times of one region."""
    seen = opening(agent.briefing, 1, "is there a blue object?")
    seen["outcomes"][3], seen["surrounds"][:3] = blues, surround
    agent.reset()
    agent.act(seen)
    return agent.percept.beliefs[0]


def test_the_network_finds_the_chances_of_classes_that_it_sees_only_through_noise():
    rng = np.random.default_rng(0)
    cues = rng.uniform(-2, 2, (6000, 1))
    classes = rng.random(6000) < 1 / (1 + np.exp(-2 * cues[:, 0]))
    reports = (classes ^ (rng.random(6000) < 0.2)).astype(int)
    network = fit_network(cues, np.array([[0.8, 0.2], [0.2, 0.8]])[reports], 2, 8, 500)
    assert network.chances(np.array([[-1.0], [0], [1]]))[:, 1] == pytest.approx([0.12, 0.5, 0.88], abs=0.05)


def test_habits_give_the_chance_of_a_run_of_outcomes():
    rng = np.random.default_rng(0)
    hits = rng.binomial(4, rng.choice([0, 0.5, 1], 5000, p=[0.2, 0.3, 0.5]))
    table, shares, _ = mixture(np.column_stack([4 - hits, hits]).astype(float))
    for run in 1, 2, 4:
        assert shares @ table[:, 0] ** run == pytest.approx(0.2 + 0.3 * 0.5**run, abs=0.02)


def test_a_belief_and_its_forecast_match_a_sum_over_every_set_of_habits(stand_in):
    world = stand_in(tools=("color", "shape"))
    habits = fit_habits(world.agent("hippo-plus").statistics)
    states = states_for(read_question("where are the blue circles?"))
    counts, failures = np.array([[1, 0, 0, 2, 0], [0, 1, 0, 0, 1]]), np.zeros(2, int)

    def summed(counts):
        chances, total = [states.likelihood(own) for own in habits.plain.habits], 0
        fits = [
            (with_glimpses(table, states.likelihood(usual)) ** own).prod(axis=2) * np.tile(chance, 2)
            for table, usual, own, chance in zip(habits.tables, habits.usual, counts, chances, strict=True)
        ]
        for first, second in itertools.product(*(own.T for own in fits)):
            total += first * second
        return total * states.prior(habits.plain.frequencies)

    found = prospect(habits, habits.plain, states, counts, failures)
    assert found.belief == pytest.approx(summed(counts) / summed(counts).sum())
    later = summed(counts + np.outer([0, 1], np.eye(5)[1]))
    assert found.joint[1, 1, 0] == pytest.approx(later[states.findings == 0].sum() / summed(counts).sum())


def test_repeats_count_only_where_the_survey_shows_them_to_be_independent(stand_in):
    world = stand_in(error=0.3)
    stuck = {"outcomes": {name: own[:, :1].repeat(4, axis=1) for name, own in world.survey.outcomes.items()}}
    agent = with_outcomes(world, stuck)
    assert chance_of_blue(agent, 6) == pytest.approx(chance_of_blue(agent, 1), abs=0.02)
    assert chance_of_blue(agent, 6) < 0.95
    assert chance_of_blue(with_outcomes(world, stuck, habits=False), 6) > 0.999
    assert chance_of_blue(world.agent("hippo-plus"), 6) > 0.97


def test_an_operator_is_doubted_in_the_light_that_misleads_it(stand_in, monkeypatch):
    world, rng = stand_in(error=0.03), np.random.default_rng(0)
    color = world.survey.outcomes["color"]
    is_dark = rng.random((len(color), 1)) < 0.5
    change = {
        "surrounds": np.where(is_dark, 0.1, 0.6).repeat(3, axis=1),
        "outcomes": {
            **world.survey.outcomes,
            "color": np.where(is_dark, rng.integers(5, size=color.shape), color),
        },
    }
    agent, blind = with_outcomes(world, change), with_outcomes(world, change, light=False)
    hedged = chance_of_blue(agent, 1, 0.1)
    monkeypatch.setattr("chromagym.agents.tabletop.habits._HABIT_DOUBT", 0.0)
    assert chance_of_blue(agent, 1, 0.1) < hedged < chance_of_blue(blind, 1, 0.1)
    assert chance_of_blue(agent, 1, 0.1) == pytest.approx(chance_of_blue(agent, 0, 0.1), abs=0.1)
    assert chance_of_blue(agent, 1, 0.6) > 0.95
    assert chance_of_blue(blind, 1, 0.1) == chance_of_blue(blind, 1, 0.6)


def test_on_a_still_no_look_is_repeated_and_a_repeat_is_no_evidence(stand_in):
    world = stand_in(error=0.2, alpha=10)
    agent = world.agent("hippo-plus", still=True)
    actions = world.play(agent, "where are the blue circles?", 5).actions
    assert len(actions) == len(set(actions)) > 5
    assert chance_of_blue(agent, 5) == chance_of_blue(agent, 1) > chance_of_blue(agent, 0)


def test_decisions_do_not_depend_on_caches_or_on_being_watched(stand_in, monkeypatch):
    world, query, scene = (
        stand_in(pairs=0.2),
        "how many blue objects are there?",
        ["blue mug+red box", "red mug"],
    )
    warm = world.play(world.agent("hippo-plus"), query, scene)
    fit_habits.cache_clear()
    plus.sized_states.cache_clear()
    agent = world.agent("hippo-plus")
    act = agent.act
    monkeypatch.setattr(agent, "act", lambda seen: (agent.percept, act(seen))[1])
    assert world.play(agent, query, scene) == warm


def test_a_survey_of_three_regions_is_enough_to_answer(stand_in):
    world = stand_in()
    few = Survey.from_knowledge({name: rows[:3] for name, rows in world.survey.as_knowledge().items()})
    agent = with_outcomes(world, vars(few))
    assert 0 < world.play(agent, "where are the blue circles?", 3).confidence < 0.9


def test_the_survey_gives_a_piece_the_cues_that_an_episode_would():
    survey = shipped_survey()
    cues = survey_cues(survey, ["color", "shape"])
    for parent in np.unique(survey.parents)[1:20]:
        family = survey.parents == parent
        assert cues.outlines[family] == pytest.approx(
            outline_cues(survey.boxes[family] * 1.0, survey.fills[family])
        )


def test_only_surplus_pieces_are_scraps(stand_in):
    mug, box = (CONTENTS.index(Kind("red", identity=name)) for name in ("mug", "box"))
    survey = dataclasses.replace(
        stand_in().survey,
        contents=np.array([19, mug, mug, box, 19, mug, mug]),
        objects=np.array([2, 1, 1, 1, 2, 1, 1]),
        parents=np.array([-1, 0, 0, 0, -1, 4, 4]),
        boxes=np.outer([90, 20, 50, 10, 90, 20, 50], [0, 0, 1, 1]),
        fills=np.ones(7),
    )
    assert without_scraps(survey).tolist() == [19, NOTHING, mug, box, 19, mug, mug]


def after_a_split(agent, query, sides_px):
    """The first observation of two pieces, which `color`, the first splitter, is taken to have made."""
    agent.reset()
    agent.act(opening(agent.briefing, 1, query))
    agent._splitter, seen = 0, opening(agent.briefing, 3, query)
    seen["boxes"].reshape(-1, 4)[:3, 2:] = np.c_[[0, *sides_px]] / agent.briefing.frame_size
    seen["action_mask"][: agent.briefing.per_slot], seen["fills"][1:3] = 0, 0.7
    agent.act(seen)
    return {key: value.copy() for key, value in seen.items()}


def test_a_piece_of_a_split_by_colour_is_unlikely_to_share_its_siblings_paint():
    with TabletopQuery() as env:
        agent = TABLETOP_AGENTS["hippo-plus"](env.briefing)
    seen = after_a_split(agent, "how many blue objects are there?", (80, 70))
    before = agent.percept.beliefs[2]
    seen["outcomes"].reshape(env.briefing.counts_shape)[1, 0, 3] = 2
    agent.act(seen)
    assert agent.percept.beliefs[2] < before / 2


def test_a_tiny_piece_is_not_counted():
    with TabletopQuery() as env:
        agent = TABLETOP_AGENTS["hippo-plus"](env.briefing)
    after_a_split(agent, "how many objects are there?", (80, 10))
    assert agent.percept.beliefs[2] < 0.1 < 0.9 < agent.percept.beliefs[1]


@pytest.mark.parametrize("cues", [False, True])
def test_one_label_among_many_blanks_is_evidence(cues):
    with TabletopQuery() as env:
        agent = TABLETOP_AGENTS["hippo-plus"](env.briefing, cues=cues)
    seen = opening(env.briefing, 1, "is there a green object?")
    colors, odds = np.array([kind.color for kind in CONTENTS]), []
    for greens in 0, 1:
        seen["outcomes"][:3] = 20, 0, greens
        agent.reset()
        agent.act(seen)
        chances = agent.percept.contents[0]
        odds.append(chances[colors == "green"].sum() / chances[colors == "red"].sum())
    assert odds[1] > 2 * odds[0]
    assert cues or odds[1] > 1  # Cues may make red the likelier to give blanks.


@pytest.mark.parametrize("query", ["is there a mug?", "how many mugs are there?", "what colour is the mug?"])
def test_it_is_not_sure_of_a_table_that_it_cannot_see(query):
    with TabletopQuery(query=query, objects=3) as env:
        agent = TABLETOP_AGENTS["hippo-plus"](env.briefing)
        agent.act(env.reset(seed=0, options={"lux": 0})[0])
    assert not agent.percept.beliefs
    assert 0 < agent.percept.confidence <= 0.5


def test_it_answers_in_the_env_without_the_image_and_its_cues_save_cost():
    def play(seed, **options):
        agent = TABLETOP_AGENTS["hippo-plus"](env.briefing, **options)
        observation, info = env.reset(seed=seed)
        while "is_success" not in info:
            observation, *_, info = env.step(agent.act(observation))
        return info["is_success"], info["cost"]

    with TabletopQuery(objects=5) as env:
        rights, costs = np.transpose([play(seed) for seed in range(20)])
        assert rights.mean() >= 0.9
        assert costs[:8].sum() < sum(play(seed, cues=False)[1] for seed in range(8))
