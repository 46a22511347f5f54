import pickle

import gymnasium as gym
import numpy as np
import pytest

from chromagym.agents.registry import TABLETOP_AGENTS
from chromagym.agents.tabletop.timing import opening
from chromagym.checks import InputError
from chromagym.world.questions import EXAMPLES

SCALABLE = "naive", "continual", "voting", "hippo", "hippo-plus"


def looks(episode):
    return [(action.region, action.name) for action in episode.actions if action.verb == "apply"]


@pytest.mark.parametrize("name", TABLETOP_AGENTS)
@pytest.mark.parametrize("query", [*EXAMPLES, "how many objects are there?", "is there anything?"])
def test_true_outcomes_give_true_answers(stand_in, name, query):
    world = stand_in(error=0.03)
    agent = world.agent(name, **({"max_nodes": 300} if name == "flat" else {}))
    for seed, regions in enumerate((0, 1, 2) if name == "flat" else (0, 1, 2, 5, 16)):
        if regions or not query.startswith("what"):
            assert world.play(agent, query, regions, seed, error=0).is_right
            assert len(agent.percept.beliefs) == regions
            assert all(own.sum() == pytest.approx(1) for own in agent.percept.contents.values())


@pytest.mark.parametrize("name", TABLETOP_AGENTS)
@pytest.mark.parametrize("query", ["where are the blue circles?", "how many blue objects are there?"])
def test_a_region_of_two_objects_is_split(stand_in, name, query):
    world = stand_in(error=0.03, pairs=0.2)
    agent = world.agent(name, **({"max_nodes": 300} if name == "flat" else {}))
    scene = ["blue circle+red square" if query.startswith("where") else "blue circle+blue mug"]
    episodes = [world.play(agent, query, scene, seed, error=0) for seed in range(3)]
    assert all(episode.is_right for episode in episodes)
    assert "R1 into R2 R3" in [event.detail for event in agent.percept.events]


def test_naive_applies_every_operator_once_to_every_region(stand_in):
    world = stand_in()
    episode = world.play(world.agent("naive"), "is there a red object?", ["red mug", "blue circle"], error=0)
    assert looks(episode) == [(slot, tool) for slot in (0, 1) for tool in world.tools]


def test_continual_uses_only_what_it_needs_and_stops_early(stand_in):
    world, scene = stand_in(), ["blue square", "red circle", "blue circle", "green mug"]
    episode = world.play(world.agent("continual"), "is there a blue circle?", scene, error=0)
    assert looks(episode) == [(0, "shape"), (1, "shape"), (1, "color"), (2, "shape"), (2, "color")]


def test_votes_are_right_as_often_as_the_binomial_says(stand_in):
    """At most as often as the true label wins outright or ties, and at least as often as it wins outright."""
    world = stand_in(error=0.3)
    agent = world.agent("voting", repeats=3)
    episodes = [world.play(agent, "is there a blue object?", ["blue circle"], seed) for seed in range(400)]
    majority = 0.7**3 + 3 * 0.7**2 * 0.3
    assert majority - 0.04 < np.mean([episode.is_right for episode in episodes]) < majority + 3 * 0.7 * 0.3**2
    assert {len(looks(episode)) for episode in episodes} == {2, 3}


def test_one_vote_is_continual(stand_in):
    world = stand_in(pairs=0.2)
    for seed, query in enumerate(EXAMPLES):
        played = [
            world.play(agent, query, 4, seed)
            for agent in (world.agent("continual"), world.agent("voting", repeats=1))
        ]
        assert played[0] == played[1]


@pytest.mark.parametrize("name", SCALABLE)
@pytest.mark.parametrize("max_steps", [1, 2, 3, 9, 30])
def test_the_answer_comes_in_time(stand_in, name, max_steps):
    world = stand_in(max_steps=max_steps)
    episode = world.play(world.agent(name), "which objects are blue?", ["blue circle"] * 16)
    assert episode.actions[-1].verb == "submit"
    assert bool(looks(episode)) or max_steps < 9


@pytest.mark.parametrize("name", SCALABLE)
def test_operators_that_cannot_tell_still_lead_to_an_answer(stand_in, name):
    world = stand_in(tools=("shape",))
    episode = world.play(world.agent(name), "what colour is the circle?", ["red circle", "blue mug"], error=0)
    assert episode.confidence < 0.4
    assert len(looks(episode)) <= 4


def test_flat_refuses_past_its_cap(stand_in):
    world = stand_in()
    with pytest.raises(InputError, match=r"3 regions at most, and this scene has 4"):
        world.play(world.agent("flat"), EXAMPLES[0], 4)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("voting", {"repeats": 0}, "repeats"),
        ("voting", {"repeat": 3}, "did you mean 'repeats'"),
        ("hippo", {"priors": {0: 1.5}}, r"priors\.0"),
        ("hippo", {"size_step": float("nan")}, "size_step"),
        ("naive", {"repeats": 3}, "Unknown key 'repeats'"),
    ],
)
def test_bad_options_are_named(stand_in, name, options, cause):
    with pytest.raises(InputError, match=cause):
        stand_in().agent(name, **options)


def test_a_batch_and_a_pickle_act_as_the_agent_does(stand_in):
    world = stand_in()
    agent, first = world.agent("hippo"), [opening(world.briefing, 3, query) for query in EXAMPLES[:3]]
    alone = [int(world.agent("hippo").act(own)) for own in first]
    assert (
        agent.predict({key: np.stack([own[key] for own in first]) for key in first[0]})[0].tolist() == alone
    )
    assert pickle.loads(pickle.dumps(agent)).act(first[0]) == agent.act(first[0])


@pytest.mark.parametrize("name", SCALABLE)
def test_easy_questions_are_answered_in_the_env(name):
    with gym.make("chromagym:TabletopQuery-v0", difficulty="easy") as env:
        agent, right = TABLETOP_AGENTS[name](env.unwrapped.briefing), 0
        for seed in range(8):
            observation, info = env.reset(seed=seed)
            agent.reset(seed)
            while "is_success" not in info:
                observation, *_, info = env.step(agent.act(observation))
            right += info["is_success"]
    assert right >= 7
