"""Every vector env gives what a `SyncVectorEnv` gives, and that gives what lone envs give."""

import contextlib
import functools
import multiprocessing

import gymnasium as gym
import numpy as np
import pytest

from chromagym import ENVS, InputError, make_agent
from chromagym.envs.workers import WorkerVectorEnv

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

FIND_BALL = "chromagym:AiboFindBall-v0"
SHORT = {"camera": {"width": 52}, "time_limit_s": 0.1, "lighting": "train", "randomize": "all", "truth": True}
small = functools.partial(gym.make, FIND_BALL, **SHORT)


def keywords_of(name):
    return SHORT if name.startswith("Aibo") else SHORT | {"camera": {"width": 160}, "time_limit_s": 0.4}


def run(envs, steps=5):
    with contextlib.closing(envs):
        envs.action_space.seed(0)
        return [envs.reset(seed=3), *(envs.step(envs.action_space.sample()) for _ in range(steps))]


def assert_same(given, expected):
    """Arrays of objects, such as the last observations, are compared entry by entry."""
    if isinstance(expected, dict):
        assert given.keys() == expected.keys()
        assert_same([given[key] for key in expected], list(expected.values()))
    elif isinstance(expected, list | tuple) or getattr(expected, "dtype", None) == np.dtype(object):
        for pair in zip(given, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(given, expected, strict=True)


@pytest.mark.parametrize("name", ENVS)
def test_all_three_kinds_agree_with_a_lone_env_across_resets(make, name):
    full_name, keywords = f"chromagym:{name}", keywords_of(name)
    expected = run(gym.make_vec(full_name, 2, "sync", **keywords))
    assert any(step[3].any() or step[2].any() for step in expected[1:-1])
    assert_same(
        {key: batch[1] for key, batch in expected[0][0].items()}, make(name, **keywords).reset(seed=4)[0]
    )
    assert_same(run(gym.make_vec(full_name, 2, "async", **keywords)), expected)
    assert_same(run(WorkerVectorEnv(functools.partial(gym.make, full_name, **keywords), 2, 2)), expected)


@pytest.mark.parametrize(("context", "workers"), [("fork", 2), ("fork", 9), ("spawn", 1), ("forkserver", 1)])
def test_workers_share_the_envs_however_they_are_started(context, workers):
    expected = run(gym.vector.SyncVectorEnv([small] * 3, autoreset_mode="SameStep"))
    assert_same(run(WorkerVectorEnv(small, 3, workers, autoreset_mode="SameStep", context=context)), expected)


def test_some_envs_may_be_reset_and_end_before_the_others():
    def story(envs):
        with contextlib.closing(envs):
            still = np.zeros((3, 6), np.float32)
            steps = [envs.reset(seed=[5, 1, 7]), envs.step(still)]
            steps.append(envs.reset(options={"reset_mask": np.array([False, False, True]), "lux": 90}))
            return [*steps, *(envs.step(still) for _ in range(4))]

    def flat():
        return gym.wrappers.FlattenObservation(small(observation="blobs"))

    expected = story(gym.vector.SyncVectorEnv([flat] * 3))
    assert expected[4][4]["_is_success"].tolist() == [True, True, False]
    assert_same(story(WorkerVectorEnv(flat, 3, 2)), expected)


def test_an_envs_error_reaches_the_caller_and_the_workers_carry_on():
    with contextlib.closing(WorkerVectorEnv(small, 2, 2)) as envs:
        first = envs.reset(seed=0)
        with pytest.raises(InputError, match="NaN"):
            envs.step(np.array([[np.nan] * 6, [0] * 6]))
        with pytest.raises(InputError, match="an entry for each of 2 envs"):
            envs.step(np.zeros(6))
        assert_same(envs.reset(seed=0), first)
    with pytest.raises(InputError, match="closed"):
        envs.reset()


def test_a_dead_worker_is_reported_and_none_is_left():
    others = set(multiprocessing.active_children())
    envs = WorkerVectorEnv(small, 2, 2)
    workers = set(multiprocessing.active_children()) - others
    next(iter(workers)).kill()
    with pytest.raises(RuntimeError, match="worker process has ended"):
        envs.reset()
    for worker in workers:
        worker.join()
    assert (len(workers), envs.closed) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((small, 0, 1), "num_envs"),
        ((small, 2, 0), "workers"),
        ((FIND_BALL, 2, 2), "a function that makes an env"),
        ((functools.partial(small, luks=3), 2, 2), "did you mean 'lux'"),
    ],
)
def test_bad_arguments_are_named_before_any_process_starts(arguments, message):
    with pytest.raises(InputError, match=message):
        WorkerVectorEnv(*arguments)


@pytest.mark.parametrize("mode", ["sync", "async", "workers"])
def test_make_agent_takes_a_vector_env_under_its_wrappers(make, mode):
    name = "chromagym:AiboGoToPose-v0"
    one = functools.partial(gym.make, name, camera="small")
    envs = WorkerVectorEnv(one, 2, 1) if mode == "workers" else gym.make_vec(name, 2, mode, camera="small")
    with contextlib.closing(gym.wrappers.vector.RecordEpisodeStatistics(envs)) as envs:
        actions, _ = make_agent("odometry", envs).predict(envs.reset(seed=0)[0])
    env = make("AiboGoToPose-v0", camera="small")
    np.testing.assert_array_equal(actions[1], make_agent("odometry", env).act(env.reset(seed=1)[0]))
