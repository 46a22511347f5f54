"""Training from checkpoint to checkpoint, so that a killed run loses only the stretch that it was in."""

import contextlib
import json
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, set_random_seed
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, VecTransposeImage

from chromagym.agents.learned.agent import torch_threads
from chromagym.agents.learned.names import MODEL, PREFIX
from chromagym.agents.learned.networks import ALGORITHMS
from chromagym.agents.learned.storage import NOTES
from chromagym.checks import InputError
from chromagym.scenarios import dotted, output
from chromagym.scenarios.episode import briefing_of
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.training import curve, folder, learners
from chromagym.scenarios.training.gyms import Gyms, as_policy_sees, varied
from chromagym.scenarios.training.settings import Training

Row = dict[str, Any]
_MAY_CHANGE = {"steps", "threads", "evaluate"}
"""The keys of `train` that a resumed run may have changed."""
_REWARD_STATISTICS = ("mean", "var", "count")


def sweep_command(source: str, out: Path) -> str:
    """The command that plays the scenario's grid with the trained model."""
    [agent] = dotted.as_assignments({"agent": f"{PREFIX}{out / MODEL}"})
    return shlex.join(["chromagym", "sweep", source, "--set", agent])


def train(
    scenario: Scenario, out: Path, source: str, on_steps: Callable[[int], None] = lambda _: None
) -> Iterator[Row]:
    """Train, or go on with the training in `out`. Yields each row of the curve once it is on disk.

    The first row is where this run starts. `on_steps` is told how many are done.
    """
    training = scenario.train or Training()
    scenario = scenario.model_copy(update={"train": training})
    exam = varied(scenario, training.evaluate.env_args, "train.evaluate")
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch_threads(training.threads))
        trainer = stack.enter_context(contextlib.closing(_Trainer(scenario, training, on_steps)))
        exam_env = stack.enter_context(exam.make_env(render_mode=None))
        stack.enter_context(output.locked(out, "training"))
        model, rows = trainer.begin(out), trainer.notes["curve"]
        while True:
            if not rows or rows[-1]["steps"] < model.num_timesteps:
                rows.append(trainer.spent | curve.evaluate(model, exam_env, training.evaluate.episodes))
                folder.save_model(model, out)
            folder.write_derived(model, curve.page(scenario, rows, sweep_command(source, out)), out)
            yield rows[-1]
            if model.num_timesteps >= training.steps:
                return
            every = training.checkpoint_steps
            trainer.learn(min((model.num_timesteps // every + 1) * every, training.steps))


class _Trainer(BaseCallback):
    """A model, and the envs of its present stage."""

    def __init__(self, scenario: Scenario, training: Training, on_steps: Callable[[int], None]) -> None:
        super().__init__()
        self._training, self._on_steps = training, on_steps
        self._main = varied(scenario, training.env_args, "train")
        warm_up = training.warm_up
        self._warm_up = varied(self._main, warm_up.env_args, "train.warm_up") if warm_up else self._main
        self._warm_up_steps = warm_up.steps if warm_up else 0
        with (
            as_policy_sees(self._main.make_env(render_mode=None), training) as env,
            as_policy_sees(self._warm_up.make_env(render_mode=None), training) as easy,
        ):
            if (env.observation_space, env.action_space) != (easy.observation_space, easy.action_space):
                raise InputError("train.warm_up.env_args must leave the observations and actions as they are")
            self._keywords = learners.keywords_for(training, env)
            self.notes: dict[str, Any] = {
                "format": folder.FORMAT,
                "env": scenario.env,
                "env_args": self._main.model_dump(mode="json")["env_args"],
                "train": training.model_dump(mode="json", exclude=_MAY_CHANGE),
                "network": learners.network_for(training, env),
                "options": self._keywords["policy_kwargs"],
                "step_s": briefing_of(env).step_s,
                "curve": [],
            }
        self._stage: Scenario | None = None
        self._cpu_s = self._env_cpu_s = 0.0

    def begin(self, out: Path) -> BaseAlgorithm:
        """The model in that folder, or a new one."""
        training, stored = self._training, folder.stored_notes(out)
        if stored:
            _check_same(stored, self.notes, out)
            self.notes, last = self.notes | stored, stored["curve"][-1]
            self._cpu_s, self._env_cpu_s = last["cpu_s"], last["env_cpu_s"]
        steps = stored["curve"][-1]["steps"] if stored else 0
        self._enter_stage(steps)
        if stored:
            self.model = ALGORITHMS[training.algorithm].load(out / MODEL, self._env, self._keywords["device"])
            folder.load_replay(self.model, out)
        else:
            self.model = learners.new_model(training, self.notes["network"], self._keywords, self._env)
        setattr(self.model, NOTES, self.notes)
        self.model.set_logger(Logger(None, []))  # The default makes a folder among the temporary files.
        self._seed(steps)
        return self.model

    def learn(self, until: int) -> None:
        """Go on to that many steps in all, rounded up to a whole rollout."""
        while (steps := self.model.num_timesteps) < until:
            if self._enter_stage(steps):
                self.model.set_env(self._env)
                self._seed(steps)
            end = min(until, self._warm_up_steps) if steps < self._warm_up_steps else until
            began_s, env_began_s = time.process_time(), self._gyms.cpu_s
            self.model.learn(end - steps, self, reset_num_timesteps=False)
            self._cpu_s += time.process_time() - began_s
            self._env_cpu_s += self._gyms.cpu_s - env_began_s
            self.notes["rewards"] = {
                key: float(getattr(self._env.ret_rms, key)) for key in _REWARD_STATISTICS
            }

    @property
    def spent(self) -> Row:
        return {"steps": self.model.num_timesteps, "cpu_s": self._cpu_s, "env_cpu_s": self._env_cpu_s}

    def close(self) -> None:
        if self._stage:
            self._env.close()

    def _enter_stage(self, steps: int) -> bool:
        """Tells whether the envs are new."""
        stage = self._warm_up if steps < self._warm_up_steps else self._main
        if stage is self._stage:
            return False
        self.close()
        self._gyms = Gyms(stage, self._training)
        is_normalized, gamma = self._training.normalize_reward, self._keywords["gamma"]
        # Left to itself, SB3 would transpose outside VecNormalize, whose images the replay buffer stores.
        env: VecEnv = VecTransposeImage(self._gyms) if "image" in self._gyms.keys else self._gyms
        # Observations stay raw, so that a saved model needs nothing beside it.
        self._env = VecNormalize(env, norm_obs=False, norm_reward=is_normalized, gamma=gamma)
        for key, value in self.notes.get("rewards", {}).items():
            setattr(self._env.ret_rms, key, np.float64(value))
        self._stage = stage
        return True

    def _seed(self, steps: int) -> None:
        """The envs' seeds lie far above any that tunes or reports."""
        first, second = np.random.SeedSequence([self._training.seed, steps]).generate_state(2).tolist()
        set_random_seed(first)
        self.model.action_space.seed(first)
        self._env.seed(2**41 + second * 256)

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        # The model's own measure of progress starts again with each call of `learn`.
        left = 1 - self.model.num_timesteps / self._training.steps
        share = min(max(2 * left, 0.05), 1) if self._training.anneal else 1
        self.model.lr_schedule = ConstantSchedule(share * self._keywords["learning_rate"])
        self._on_steps(self.model.num_timesteps)


def _check_same(stored: Mapping[str, Any], wanted: Mapping[str, Any], out: Path) -> None:
    before, now = ({"env": each["env"], "env_args": each["env_args"]} for each in (stored, wanted))
    for key, value in stored["train"].items():
        before[f"train.{key}"], now[f"train.{key}"] = value, wanted["train"][key]
    for key, value in before.items():
        if value != now[key]:
            raise InputError(
                f"{out} holds a training with {key} = {json.dumps(value)}, not {json.dumps(now[key])}. "
                "Choose another --out."
            )
