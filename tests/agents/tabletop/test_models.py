import dataclasses
import itertools

import numpy as np
import pytest

from chromagym.agents.tabletop.scene import Scene, presumption
from chromagym.agents.tabletop.states import states_for
from chromagym.agents.tabletop.statistics import IS_MULTIPLE, Statistics, observation_function
from chromagym.agents.tabletop.timing import opening
from chromagym.checks import InputError
from chromagym.world.board import Tool
from chromagym.world.questions import read_question
from chromagym.world.things import CONTENTS, MULTIPLE, Kind


def test_the_fit_recovers_the_tables_that_made_the_survey(stand_in):
    world = stand_in(pairs=0.2)
    statistics = Statistics.fit(world.survey, world.briefing)
    is_met = np.bincount(world.survey.contents) > 0
    for tool, fitted in zip(world.tools, statistics.likelihoods, strict=True):
        np.testing.assert_allclose(fitted[is_met], world.table(tool)[is_met], atol=0.04)
    np.testing.assert_allclose(statistics.apart[:, IS_MULTIPLE], 0.8, atol=0.1)


def test_an_outcome_never_seen_stays_possible():
    table = observation_function(np.zeros(500, int), np.ones((500, 4), int), 3)
    assert table.min() > 0
    assert table[0, 1] > 0.99


def test_large_regions_are_expected_to_hold_several_objects(stand_in):
    world = stand_in(pairs=0.2)
    statistics = Statistics.fit(world.survey, world.briefing)
    small, large, huge = (statistics.frequencies(side**2)[IS_MULTIPLE].sum() for side in (60, 140, 600))
    assert small < 0.02
    assert min(large, huge) > 0.85


def test_an_operator_that_was_not_measured_is_named(stand_in):
    world = stand_in()
    briefing = dataclasses.replace(
        world.briefing, operators=(Tool("gloss", (1.0,), ("empty", "a", "unknown")),)
    )
    with pytest.raises(InputError, match="not measured 'gloss'"):
        Statistics.fit(world.survey, briefing)


def test_a_pair_of_mixed_colours_holds_blue_two_times_in_three():
    states = states_for(read_question("which objects are blue?"))
    is_mixed = states.contents == CONTENTS.index(Kind(MULTIPLE, MULTIPLE, MULTIPLE))
    assert states.shares[is_mixed & (states.findings == 1)].sum() == pytest.approx(2 / 3)
    assert states.needs_split.tolist() == (is_mixed & (states.findings == 1)).tolist()


@pytest.mark.parametrize("query", ["is there a mug?", "where are the mugs?", "what colour is the mug?"])
def test_the_scenes_belief_equals_a_sum_over_joint_states(query):
    question, rng = read_question(query), np.random.default_rng(1)
    findings = rng.dirichlet(np.ones(states_for(question).finding_count), 5)
    scene = Scene(findings, presumption(question, rng.random(5)))
    expected = np.zeros_like(findings)
    for state in itertools.product(range(findings.shape[1]), repeat=5):
        found = [finding for finding in state if finding]
        weight = scene.weights[-1 if len(found) > 1 else sum(found)]
        expected[range(5), state] += weight * findings[range(5), state].prod()
    np.testing.assert_allclose(findings * scene.support, expected / expected[0].sum())


@pytest.mark.parametrize("regions", [1, 4, 32])
def test_yes_and_no_begin_equally_likely(stand_in, regions):
    world = stand_in()
    agent = world.agent("hippo")
    agent.act(opening(world.briefing, regions, "is there a blue object?"))
    assert agent.percept.confidence == pytest.approx(0.5)


def test_merged_regions_of_many_objects_agree_with_drawing_them():
    question, rng = read_question("how many red objects are there?"), np.random.default_rng(0)
    sizes = 1 + rng.geometric(1 / 1.5, 20_000)
    paints = [rng.integers(3, size=size) for size in sizes[sizes <= 5]]
    reds = np.array([np.count_nonzero(own == 0) for own in paints if len(set(own)) > 1])
    states = states_for(question, crowd=2.5)
    shares = states.shares * (states.contents == CONTENTS.index(Kind(MULTIPLE, MULTIPLE, MULTIPLE)))
    assert shares @ states.findings == pytest.approx(np.mean(reds > 0), abs=0.015)
    assert shares @ states.needs_split == pytest.approx(np.mean(reds > 1), abs=0.015)
