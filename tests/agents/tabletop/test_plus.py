import dataclasses
import itertools

import numpy as np
import pytest

from chromagym.agents.registry import TABLETOP_AGENTS
from chromagym.agents.tabletop import plus
from chromagym.agents.tabletop.cues import Cues, layout_cues, outline_cues, survey_cues
from chromagym.agents.tabletop.forecasts import fit_forecaster
from chromagym.agents.tabletop.habits import fit_habits, mixture
from chromagym.agents.tabletop.lineage import NOTHING, without_scraps
from chromagym.agents.tabletop.network import fit_network
from chromagym.agents.tabletop.prospects import prospect, with_glimpses
from chromagym.agents.tabletop.spells import relit, with_looks
from chromagym.agents.tabletop.states import states_for
from chromagym.agents.tabletop.statistics import IS_MULTIPLE
from chromagym.agents.tabletop.survey import Survey, shipped_survey
from chromagym.agents.tabletop.timing import opening
from chromagym.envs.tabletop_query import TabletopQuery
from chromagym.scenarios.operator_training import measure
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

    found = prospect(habits, [(habits.plain, counts)], states, failures)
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
    monkeypatch.setattr("chromagym.agents.tabletop.forecasts._HABIT_DOUBT", 0.0)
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
    fit_forecaster.cache_clear()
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
    survey = shipped_survey().with_sketch()
    cues, parents = survey_cues(survey, ["color", "shape"]), np.unique(survey.parents)
    for parent in *parents[1:10], *parents[-10:]:
        rows = survey.parents == parent
        family = survey.boxes[rows] * 1.0, survey.fills[rows].astype(float)
        assert set(survey.scenes[rows]) == {survey.scenes[parent]}
        assert cues.outlines[rows] == pytest.approx(outline_cues(*family))
        assert cues.layouts[rows] == pytest.approx(
            layout_cues(*family, survey.boxes[parent] * 1.0, np.array(survey.fills[parent], float))
        )


def test_a_sketch_splits_without_looking_and_survives_storage():
    survey = measure({}, scenes=1, sketches=12)
    stored = Survey.from_knowledge(survey.as_knowledge())
    sketch, census = stored.sketch, stored.with_sketch()
    assert not sketch.outcomes
    assert sketch.sketch is None
    assert set(sketch.scenes) == set(range(1, 13))
    assert np.array_equal(census.boxes, np.vstack([survey.boxes, survey.sketch.boxes]))
    is_cut = np.any([own > 1 for own in sketch.pieces.values()], axis=0)
    assert set(sketch.parents) - {-1} == set(np.flatnonzero(is_cut & ~sketch.is_bit))
    assert sketch.is_bit.any()


def test_hippo_takes_its_priors_from_the_sketch_too(stand_in):
    world, pairs = stand_in(), stand_in(pairs=0.5).survey
    agent = TABLETOP_AGENTS["hippo"](world.briefing)
    agent.set_knowledge(dataclasses.replace(world.survey, sketch=pairs).as_knowledge())
    assert agent.statistics.frequencies() @ IS_MULTIPLE == pytest.approx(0.25, abs=0.02)


def test_looks_are_filed_under_the_light_in_which_they_were_taken():
    spells = []
    for counts, level in ([0, 0], 0.3), ([1, 0], 0.5), ([2, 0], 0.51), ([2, 0], 0.9), ([2, 1], 0.9):
        spells = with_looks(spells, np.array([counts]), np.full(3, level))
    assert [(own.surround[0], *own.counts[0]) for own in spells] == [(0.5, 2, 0), (0.9, 0, 1)]
    for flickers in range(2, 30):
        spells = with_looks(spells, np.array([[2, flickers]]), np.full(3, 0.3 + flickers % 2 * 0.3))
    assert len(spells) == 4
    assert sum(own.counts for own in spells).tolist() == [[2, 29]]


def test_a_change_of_light_gives_habits_their_new_chances_and_moves_few():
    before, after = np.random.default_rng(0).dirichlet(np.ones(6), (2, 3))
    assert relit(before, before, after) == pytest.approx(after)
    assert relit(np.eye(3, 6), before, before).diagonal().min() > 0.9


def test_a_label_in_good_light_outweighs_blanks_in_a_glare():
    def chance_of_red(surrounds):
        seen = opening(agent.briefing, 1, "is there a red object?")
        agent.reset()
        for blanks, surround in zip((0, 20), surrounds, strict=True):
            seen["outcomes"][:2], seen["surrounds"][:3] = (blanks, 1), surround
            agent.act(seen)
        return agent.percept.beliefs[0]

    with TabletopQuery() as env:
        agent = TABLETOP_AGENTS["hippo-plus"](env.briefing)
    assert 1 - chance_of_red([0.6, 0.98]) < (1 - chance_of_red([0.98, 0.98])) / 2


def test_objects_that_no_splitter_parts_are_expected_to_pass_for_one():
    with TabletopQuery() as env:
        statistics = TABLETOP_AGENTS["hippo-plus"](env.briefing).statistics
    survey, forecaster = statistics.survey, fit_forecaster(statistics)
    cues, table = survey_cues(survey, ["color", "shape"]), fit_habits(statistics).tables[1]
    rows = np.flatnonzero((survey.objects > 1) & (survey.pieces["shape"] == 1))

    def unknowns(row, has_failed):
        outlook = forecaster.outlook(Cues(*(own[row] for own in cues)), None, np.array([False, has_failed]))
        return outlook.habits[1][survey.contents[row]] @ table[:, -1]

    observed = np.mean(survey.outcomes["shape"][rows] == 4)
    given, plain = (np.mean([unknowns(row, each) for row in rows]) for each in (True, False))
    assert abs(given - observed) < abs(plain - observed) - 0.1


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
    """The first observation of two pieces, side by side in mid-table, which `color` is taken to have made."""
    (first, second), frame = sides_px, agent.briefing.frame_size * 2
    whole, seen = (opening(agent.briefing, regions, query) for regions in (1, 3))
    whole["boxes"][:4] = np.divide((250, 200, first + second, first), frame)
    whole["fills"][0] = 0.7 * (first**2 + second**2) / (first + second) / first
    agent.reset()
    agent.act(whole)
    agent._splitter = 0
    boxes = (0, 0, 0, 0), (250, 200, first, first), (250 + first, 200 + first - second, second, second)
    seen["boxes"][:12] = np.divide(boxes, frame).ravel()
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


@pytest.mark.parametrize("cues", [False, True])
def test_a_tiny_piece_is_not_counted(cues):
    with TabletopQuery() as env:
        agent = TABLETOP_AGENTS["hippo-plus"](env.briefing, cues=cues)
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
