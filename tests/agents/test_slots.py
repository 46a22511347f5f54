"""The tabletop's network, with random weights so that no output is trivially zero."""

import json

import gymnasium as gym
import numpy as np
import pytest

from chromagym import InputError, make_agent
from chromagym.scenarios.reader import load_scenario
from chromagym.world.questions import ANSWERS, read_question

sb3 = pytest.importorskip("stable_baselines3")
import torch  # noqa: E402

from chromagym.agents.learned.agent import torch_threads  # noqa: E402
from chromagym.agents.learned.slots import SlotPolicy  # noqa: E402
from chromagym.scenarios.training.train import train  # noqa: E402

TABLETOP = "chromagym:TabletopQuery-v0"
QUERIES = (
    "is there a mug?",
    "where are the red circles?",
    "what colour is the square?",
    "what shape is the red object?",
)


@pytest.fixture(autouse=True)
def one_thread():
    with torch_threads(1):
        yield


@pytest.fixture(scope="module")
def env():
    with gym.make(TABLETOP) as made:
        yield made.unwrapped


@pytest.fixture(scope="module")
def observations(env):
    """After each of a few random looks, splits and marks."""
    rng, seen = np.random.default_rng(0), []
    for seed, query in enumerate(QUERIES):
        observation, _ = env.reset(seed=seed, options={"query": query})
        for _ in range(12):
            allowed = observation["action_mask"][: -len(ANSWERS)].nonzero()[0]
            observation = env.step(rng.choice(allowed))[0]
            seen.append(observation)
    return {key: np.stack([each[key] for each in seen]) for key in seen[0]}


def policy_for(env, **keywords):
    policy = SlotPolicy(env.observation_space, env.action_space, lambda _: 0.0, **keywords)
    count = len(policy.parameters_to_vector())
    policy.load_from_vector(np.random.default_rng(0).normal(0, 0.05, count))
    return policy


def judged(policy, observations):
    """Each action's probability, and the value."""
    tensors, _ = policy.obs_to_tensor(observations)
    with torch.no_grad():
        chances = policy.get_distribution(tensors).distribution.probs
        return chances.numpy(), policy.predict_values(tensors).numpy()


def test_just_the_allowed_actions_have_a_chance(env, observations):
    policy = policy_for(env)
    assert np.array_equal(judged(policy, observations)[0] > 0, observations["action_mask"] > 0)
    tensors, _ = policy.obs_to_tensor(observations)
    values, log_chances, entropy = policy.evaluate_actions(tensors, policy(tensors)[0])
    (values.sum() + log_chances.sum() + entropy.sum()).backward()
    assert all(weights.grad.isfinite().all() and weights.grad.any() for weights in policy.parameters())


def test_moving_regions_between_slots_moves_their_actions(env, observations):
    policy, order = policy_for(env), np.random.default_rng(1).permutation(env.briefing.slots)

    def moved(rows):
        return rows.reshape(len(rows), len(order), -1)[:, order].reshape(len(rows), -1)

    def moved_actions(rows):
        return np.hstack([moved(rows[:, : -len(ANSWERS)]), rows[:, -len(ANSWERS) :]])

    moves = {"question": np.copy, "action_mask": moved_actions}
    chances, values = judged(policy, observations)
    after = judged(policy, {key: moves.get(key, moved)(rows) for key, rows in observations.items()})
    assert after[0] == pytest.approx(moved_actions(chances), abs=1e-5)
    assert after[1] == pytest.approx(values, abs=1e-5)


def test_a_table_is_judged_alike_alone_and_in_a_batch(env, observations):
    policy = policy_for(env)
    chances, values = judged(policy, observations)
    for index in (0, 20, -1):
        alone = judged(policy, {key: rows[index] for key, rows in observations.items()})
        assert alone[0][0] == pytest.approx(chances[index], abs=1e-5)
        assert alone[1][0] == pytest.approx(values[index], abs=1e-5)


def test_an_outcome_counts_by_its_relation_to_the_question(env):
    policy, (observation, _) = policy_for(env), env.reset(seed=0, options={"query": "is there a circle?"})

    def chances(asked, seen):
        counts = np.zeros(env.briefing.counts_shape, np.float32)
        counts[0, 0, env.briefing.operators[0].outcomes.index(seen)] = 1
        question = read_question(f"is there a {asked} circle?").code
        return judged(policy, observation | {"question": question, "outcomes": counts.ravel()})[0]

    assert chances("red", "red") == pytest.approx(chances("blue", "blue"), abs=1e-6)
    assert chances("red", "red") != pytest.approx(chances("red", "blue"), abs=1e-3)


def test_an_empty_table_gets_an_answer(env):
    observation, _ = env.reset(seed=0, options={"objects": 0, "query": "is there a mug?"})
    chances, values = judged(policy_for(env), observation)
    assert chances[0, [env.briefing.submit("yes"), env.briefing.submit("no")]].sum() == pytest.approx(1)
    assert np.isfinite(values).all()


def test_a_greedy_policy_that_loves_looking_still_answers(env):
    policy, briefing = policy_for(env), env.briefing
    with torch.no_grad():
        policy.network.region_head.bias[: len(briefing.operators)] = 30
        policy.network.boredom.fill_(-10)
    observation, _ = env.reset(seed=0)
    counts, looks = observation["outcomes"].reshape(briefing.counts_shape), 0
    while (action := briefing.meaning(policy.predict(observation, deterministic=True)[0])).verb == "apply":
        counts[action.region, action.tool, -1] += 1
        looks += 1
        assert looks < briefing.max_steps / 2
    assert action.verb == "submit"
    assert looks > 100


def test_a_saved_policy_keeps_its_keywords(tmp_path):
    keywords = json.loads('{"width": 8, "operators": ["shape", "color"]}')
    with gym.make(TABLETOP, operators=keywords["operators"]) as env:
        policy, (observation, _) = policy_for(env, **keywords), env.reset(seed=0)
        with pytest.raises(InputError, match="set for the operators color, shape, sift"):
            policy_for(env)
    policy.save(tmp_path / "policy.pt")
    loaded = SlotPolicy.load(tmp_path / "policy.pt", "cpu")
    assert np.array_equal(judged(loaded, observation)[0], judged(policy, observation)[0])


def test_other_envs_and_operators_are_refused(env):
    with pytest.raises(InputError, match="TabletopQuery-v0"):
        SlotPolicy(gym.spaces.Box(0, 1, (3,)), env.action_space, lambda _: 0.0)
    with pytest.raises(InputError, match="'ink'"):
        policy_for(env, operators=["color", "shape", "ink"])


def test_the_scenario_trains_and_both_of_its_files_play_alike(env, observations, tmp_path):
    small = {
        "steps": 16,
        "envs": 1,
        "settings.n_steps": 16,
        "settings.batch_size": 16,
        "evaluate.episodes": 1,
    }
    scenario = load_scenario("train-tabletop").cell({f"train.{key}": small[key] for key in small}, "test")
    assert list(train(scenario, tmp_path, "train-tabletop"))[-1]["steps"] == 16
    model = sb3.PPO.load(tmp_path / "model.zip", device="cpu")
    assert model.policy.network.region_head.weight.any()
    wanted, _ = model.predict(observations, deterministic=True)
    for name in ("model.zip", "weights.npz"):
        agent = make_agent(f"sb3:{tmp_path / name}", env)
        actions = [agent.act({key: rows[index] for key, rows in observations.items()}) for index in range(48)]
        assert np.array_equal(actions, wanted)
