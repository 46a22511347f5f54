import csv
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from chromagym import InputError, make_agent
from chromagym.scenarios import output
from chromagym.scenarios.episode import play
from chromagym.scenarios.reader import load_scenario

sb3 = pytest.importorskip("stable_baselines3")


def curve(folder):
    with (folder / "curve.csv").open() as file:
        return list(csv.DictReader(file))


def weights(folder):
    with np.load(folder / "weights.npz") as arrays:
        return np.concatenate([arrays[key].ravel() for key in arrays if key.startswith("weights/")])


def test_ppo_clearly_beats_random(tmp_path):
    """From pixels, with the ball near. The untrained policy stands still, so chance gets real actions."""
    from chromagym.scenarios.training.train import train

    easy = {"ball_range_m": [0.4, 0.7], "time_limit_s": 6, "camera": {"width": 26}, "clutter": 0}
    changes = {f"env_args.{key}": value for key, value in easy.items()}
    changes |= {"train.steps": 16_000, "train.env_args": {}, "train.warm_up": None, "train.envs": 8}
    changes |= {"train.evaluate": {"every": 16_000, "episodes": 1}, "train.settings.learning_rate": 0.002}
    scenario = load_scenario("train-find-ball").cell(changes, "test")
    list(train(scenario, tmp_path, "train-find-ball"))

    class Random:
        def reset(self, seed):
            self.rng = np.random.default_rng(seed)

        def act(self, observation):
            return self.rng.uniform(-1, 1, 6)

    with scenario.make_env() as env:
        learned, chance = (
            np.mean([list(play(env, agent, seed))[-1].info["is_success"] for seed in range(10_000, 10_040)])
            for agent in (make_agent(f"sb3:{tmp_path}", env), Random())
        )
    assert learned >= chance + 0.4, (learned, chance)


@pytest.mark.parametrize(
    "settings",
    [
        "env: AiboGoToPose-v0\nenv_args: {camera: small, observation: blobs, time_limit_s: 0.2}",
        "env: AiboColorLearning-v0\nenv_args: {locomotion: joints, time_limit_s: 0.2}",
        "env: TabletopQuery-v0\nenv_args: {objects: 1, time_limit_s: 1, operators: [shape, color]}",
    ],
)
def test_the_defaults_suit_each_kind_of_env(command, tmp_path, settings):
    brief = "{steps: 8, envs: 1, settings: {n_steps: 8, batch_size: 8}, evaluate: {episodes: 1}}"
    (scenario := tmp_path / "mine.yaml").write_text(f"{settings}\ntrain: {brief}")
    assert command("train", scenario, "--out", tmp_path / "out").exit_code == 0
    with load_scenario(scenario).make_env() as env:
        first, second = (
            [
                step.action.tolist()
                for step in list(play(env, make_agent(f"sb3:{tmp_path}/out/{name}", env), 0))[1:]
            ]
            for name in ("model.zip", "weights.npz")
        )
    assert first == second
    if "operators" in settings:
        reordered = load_scenario(scenario).make_env(operators=["color", "shape"])
        with reordered, pytest.raises(InputError, match="trained on the operators"):
            make_agent(f"sb3:{tmp_path}/out/weights.npz", reordered)


def test_what_a_training_leaves(trained):
    assert [int(row["steps"]) for row in curve(trained)] == [0, 32, 64, 96]
    assert [int(path.stem) for path in sorted((trained / "checkpoints").iterdir())] == [0, 32, 64, 96]
    assert (trained / "checkpoints/000000096.zip").read_bytes() == (trained / "model.zip").read_bytes()
    assert sb3.PPO.load(trained / "model.zip").num_timesteps == 96
    assert "96 of 96" in (trained / "report.html").read_text()
    assert 0 < float(curve(trained)[-1]["env_cpu_s"]) < float(curve(trained)[-1]["cpu_s"])


def test_a_seed_gives_the_same_weights_and_another_seed_others(command, tiny, trained, tmp_path):
    for seed in (0, 1):
        command("train", tiny, "--seed", seed, "--out", tmp_path / str(seed))
        assert np.array_equal(weights(tmp_path / str(seed)), weights(trained)) == (seed == 0)


def test_the_suggested_sweep_plays_the_model_and_so_do_run_and_regress(command, tiny, trained, tmp_path):
    shutil.copytree(trained, folder := tmp_path / "a, b")
    suggested = shlex.split(command("train", tiny, "--out", folder).stdout.rpartition("fails: ")[2])
    assert command(*suggested[1:], "--jobs", 1, "--out", tmp_path / "sweep").exit_code == 0
    assert command("regress", tiny, *suggested[-2:], "--jobs", 1).exit_code == 0
    with (tmp_path / "sweep/episodes.csv").open() as file:
        assert [row["error"] for row in csv.DictReader(file)] == [""] * 4
    assert command("run", tiny, *suggested[-2:], "--out", tmp_path / "run").exit_code == 0


def test_it_resumes_after_a_kill(command, tiny, tmp_path):
    words = ["train", tiny, "--set", "train.steps=3200", "--out", tmp_path]
    start = [sys.executable, "-c", "from chromagym.cli.main import app; app()"]
    with subprocess.Popen([*start, *words], stdout=subprocess.PIPE, text=True) as process:
        for _ in range(3):
            process.stdout.readline()
        process.kill()
    assert process.returncode == -signal.SIGKILL
    before, model = curve(tmp_path), sb3.PPO.load(tmp_path / "model.zip")
    goal = model.num_timesteps + 32
    result = command("train", tiny, "--set", f"train.steps={goal}", "--out", tmp_path)
    assert f"Resuming from step {model.num_timesteps}" in result.stderr
    assert curve(tmp_path)[: len(before)] == before
    assert [int(row["steps"]) for row in curve(tmp_path)] == list(range(0, goal + 1, 32))
    resumed = sb3.PPO.load(tmp_path / "model.zip")
    updates = [next(iter(each.policy.optimizer.state.values()))["step"] for each in (model, resumed)]
    assert updates[1] == updates[0] + 2


def test_sac_keeps_its_replay_buffer(command, tiny, tmp_path):
    settings = "train.settings={buffer_size: 200, learning_starts: 16, batch_size: 8, train_freq: 8}"
    words = ["train", tiny, "--set", "train.algorithm=sac", "--set", settings, "--out", tmp_path]
    for steps in (32, 64):
        assert command(*words, "--set", f"train.steps={steps}").exit_code == 0
    model = sb3.SAC.load(tmp_path / "model.zip")
    model.load_replay_buffer(tmp_path / "replay.pkl")
    assert model.replay_buffer.size() * 2 == model.num_timesteps == 64
    assert (
        command(
            "run", tiny, "--set", f"agent=sb3:{tmp_path}/weights.npz", "--out", tmp_path / "run"
        ).exit_code
        == 0
    )


@pytest.mark.parametrize(
    ("assignments", "cause"),
    [
        (["train.step=5"], "did you mean 'steps'"),
        (["train.algorithm=DQN"], "Known: PPO, SAC"),
        (["train.settings.gama=0.9"], "did you mean 'gamma'"),
        (["train.settings.gamma=high"], "train.settings: gamma"),
        (["train.settings.n_epochs=0"], "n_epochs must be above 0"),
        (["train.settings.policy_kwargs={net_arc: [4]}"], "net_arc"),
        (["train.senses=[imag]"], "did you mean 'image'"),
        (["train.network=slots"], "does not fit this env"),
        (["train.env_args.lighting=trian"], "did you mean 'train'"),
        (["train.warm_up.env_args={camera: full}"], "must leave the observations"),
        (["train.evaluate.env_args={locomotion: joints}"], "actions"),
        (["env_args.locomotion=joints"], "train.move_head"),
        (["train.steps=100000"], "limit of 1,000 checkpoints"),
        (["train.algorithm=SAC", "train.settings={buffer_size: 1000000000}"], "buffer_size needs 12,480 GB"),
    ],
)
def test_bad_settings_are_named_and_nothing_is_written(command, tiny, tmp_path, assignments, cause):
    result = command(
        "train", tiny, *(word for each in assignments for word in ("--set", each)), "--out", tmp_path
    )
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not list(tmp_path.glob("[!.]*"))


@pytest.mark.parametrize("name", ["model.zip", "curve.csv", "report.html", "weights.npz"])
def test_a_file_of_the_users_is_left_alone(command, tiny, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "is in the way" in command("train", tiny, "--out", tmp_path).stderr
    assert (tmp_path / name).read_text() == "mine"


def test_another_training_is_left_alone(command, tiny, trained):
    before = (trained / "model.zip").read_bytes()
    assert "train.seed = 0, not 1" in command("train", tiny, "--seed", 1, "--out", trained).stderr
    with output.locked(trained, "training"):
        assert "Another training is running" in command("train", tiny, "--out", trained).stderr
    assert (trained / "model.zip").read_bytes() == before


def test_a_training_of_format_1_resumes(command, tiny, tmp_path):
    shutil.copy(Path(__file__).with_name("model-format-1.zip"), tmp_path / "model.zip")
    result = command("train", tiny, "--set", "train.steps=128", "--out", tmp_path)
    assert "Resuming from step 96" in result.stderr
    assert [int(row["steps"]) for row in curve(tmp_path)] == [0, 32, 64, 96, 128]


@pytest.mark.parametrize("words", [["train"], ["run", "--set", "agent=sb3:find-ball"]])
def test_without_the_extra_the_message_says_how_to_get_it(command, tiny, tmp_path, monkeypatch, words):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    result = command(*words, tiny, "--out", tmp_path)
    assert result.exit_code == 2
    assert 'pip install ".[train]"' in result.stderr
