import pytest
from typer.testing import CliRunner

from chromagym.cli.main import app

TINY = """
env: AiboFindBall-v0
env_args: {camera: small, locomotion: glide, frame_skip: 8, time_limit_s: 2}
seeds: 2
sweep: {env_args.lux: [400, 800]}
expect: [{metric: time_s, max: 3}]
train:
  steps: 96
  envs: 2
  senses: [image]
  move_head: false
  env_args: {lighting: train}
  warm_up: {steps: 32, env_args: {ball_range_m: [0.5, 1]}}
  settings: {n_steps: 16, batch_size: 16, n_epochs: 1, policy_kwargs: {net_arch: [4]}}
  evaluate: {every: 32, episodes: 2}
"""


@pytest.fixture(scope="session")
def command():
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenario") / "tiny.yaml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def trained(command, tiny, tmp_path_factory):
    """The folder of a finished training, which tests must not change."""
    pytest.importorskip("stable_baselines3")
    folder = tmp_path_factory.mktemp("trained") / "my model é"
    result = command("train", tiny, "--out", folder)
    assert result.exit_code == 0, result.output
    return folder
