import numpy as np
import pytest

from chromagym.agents.tabletop.lower import lower_policy
from chromagym.agents.tabletop.region import RegionModel, shared
from chromagym.agents.tabletop.timing import opening, planning_time_s
from chromagym.envs.quiz import read_kind
from chromagym.world.questions import read_question
from chromagym.world.things import CONTENTS

FIGURE_6 = "where are the blue circles?"


def looked_at(episode):
    return [action.region for action in episode.actions if action.verb == "apply"]


def test_figure_6(stand_in):
    """The smaller region comes first and is dropped early. The other needs both colour and shape."""
    world = stand_in(alpha=0.2)
    agent = world.agent("hippo", priors={0: 0.5, 1: 0.5})
    episode = world.play(agent, FIGURE_6, ["blue circle", "red square"], sides=[90, 70], error=0)
    assert episode.is_right
    assert looked_at(episode)[0] == 1
    names = [{action.name for action in episode.actions if action[:2] == ("apply", slot)} for slot in (0, 1)]
    assert (names[0], len(names[1])) == ({"color", "shape"}, 1)
    steps = [event.detail for event in agent.percept.events if event.kind != "outcome"]
    assert steps == ["R2", "R2 not found", "R1", "R1 found", "R1"]


@pytest.mark.parametrize("kind", ["blue circle", "blue square"])
def test_the_upper_levels_observations_and_costs_are_what_running_the_lower_policy_gives(stand_in, kind):
    world = stand_in(error=0.25, alpha=0.3)
    agent = world.agent("hippo", max_runs=1, size_step=1, priors={0: 0.5})
    costs, found = [], []
    for seed in range(600):
        costs.append(world.play(agent, FIGURE_6, [kind], seed).cost)
        found.append("R1 found" in [event.detail for event in agent.percept.events])
    model = RegionModel(agent.statistics, read_question(FIGURE_6), 80.0**2, is_piece=False)
    lower, state = (
        lower_policy(model, agent.effort, 0.5),
        model.states.contents.tolist().index(CONTENTS.index(read_kind(kind))),
    )
    assert 0.01 < lower.verdicts[state, 1] < 0.99
    assert np.mean(found) == pytest.approx(lower.verdicts[state, 1], abs=3 * np.std(found) / 600**0.5)
    assert np.mean(costs) == pytest.approx(lower.costs[state], rel=0.06)


@pytest.mark.parametrize("query", ["is there a blue triangle?", FIGURE_6, "what colour is the square?"])
def test_confidence_is_true_where_repeats_are_independent(stand_in, query):
    world = stand_in(error=0.25, alpha=0.3)
    reliability, _, confidence = world.score(world.agent("hippo"), query, 3, 200)
    assert 0.7 < reliability < 0.97
    assert confidence == pytest.approx(reliability, abs=0.06)


def test_alpha_buys_reliability_with_cost(stand_in):
    worlds = [stand_in(error=0.25, alpha=alpha) for alpha in (0.1, 0.4, 4.0)]
    reliability, cost, _ = np.transpose(
        [world.score(world.agent("hippo"), FIGURE_6, 3, 60) for world in worlds]
    )
    assert reliability.tolist() == sorted(set(reliability))
    assert cost.tolist() == sorted(set(cost))
    assert reliability[-1] > 0.95


def test_it_is_surer_than_naive_for_less(stand_in):
    world = stand_in(error=0.15)
    hippo, naive = (world.score(world.agent(name), FIGURE_6, 4, 80) for name in ("hippo", "naive"))
    assert hippo[0] > naive[0] + 0.15
    assert hippo[1] < naive[1]


def test_a_users_priors_are_the_first_beliefs_and_direct_the_search(stand_in):
    world, query = stand_in(), "is there a blue circle?"
    agent = world.agent("hippo", priors={0: 0.1, 1: 0.6})
    agent.act(opening(world.briefing, 2, query))
    assert agent.percept.beliefs == pytest.approx({0: 0.1, 1: 0.6})
    scene = {"regions": ["red square", "blue circle"], "sides": [70, 90], "error": 0}
    assert set(looked_at(world.play(agent, query, **scene))) == {1}
    assert looked_at(world.play(world.agent("hippo"), query, **scene))[0] == 0


def test_certain_priors_that_contradict_the_question_still_give_an_answer(stand_in):
    world = stand_in()
    agent = world.agent("hippo", priors={0: 0, 1: 0, 7: 1})
    assert 0 <= world.play(agent, "what colour is the mug?", 2).confidence <= 1


def test_a_rare_object_is_sought_among_32_regions(stand_in):
    world = stand_in(error=0.02)
    scene = ["red square"] * 31 + ["blue mug"]
    for query in "is there a blue mug?", "where are the mugs?", "what colour is the mug?":
        assert world.play(world.agent("hippo"), query, scene, error=0).is_right


def test_decisions_do_not_depend_on_the_cache(stand_in):
    world = stand_in(pairs=0.2)
    scene = ["red mug+blue circle", "blue circle", "green square"]
    warm = [
        world.play(world.agent("hippo"), FIGURE_6, scene, seed, sides=[120, 80 + seed, 70])
        for seed in range(6)
    ]
    for seed in 5, 3:
        lower_policy.cache_clear()
        shared.cache_clear()
        assert (
            world.play(world.agent("hippo"), FIGURE_6, scene, seed, sides=[120, 80 + seed, 70]) == warm[seed]
        )


def test_regions_of_like_size_share_a_policy_between_agents(stand_in):
    world = stand_in()
    lower_policy.cache_clear()

    def plan(sides, **options):
        agent = world.agent("hippo", priors=dict.fromkeys(range(3), 0.5), **options)
        observation = opening(world.briefing, len(sides))
        observation["boxes"].reshape(-1, 4)[: len(sides), 2:] = np.outer(sides, [1 / 640, 1 / 480])
        agent.act(observation)

    plan([76])
    solved = lower_policy.cache_info().misses
    plan([75, 77, 78])
    assert lower_policy.cache_info().misses == solved
    plan([75, 77, 78], size_step=1)
    assert lower_policy.cache_info().misses == solved + 3


def test_figure_7_has_no_time_for_flat_past_its_cap(stand_in):
    briefing = stand_in().briefing
    assert planning_time_s("flat", briefing, 4) is None
    assert planning_time_s("hippo", briefing, 16, max_nodes=100) >= 0
