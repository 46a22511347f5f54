"""`TabletopQuery-v0`: choose operators and regions, then answer a question about the table."""

import functools
import math
import operator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from chromagym.arrays import Bytes
from chromagym.checks import InputError
from chromagym.envs import quiz
from chromagym.envs.base import BaseEnv
from chromagym.envs.table import Table
from chromagym.envs.tabletop_settings import TabletopOptions, TabletopSettings
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import Lighting
from chromagym.validation import parse
from chromagym.vision.background import Background
from chromagym.vision.costs import operator_tools, splitter_tools
from chromagym.vision.inspection import Inspection
from chromagym.world.board import STAKE, TabletopBriefing
from chromagym.world.questions import read_question
from chromagym.world.things import content_of

STEP_S = 0.2
SLOTS = 40
"""Sixteen objects in one region take 31 slots to split two at a time."""

_INVALID_PENALTY = 1.0
_BACKGROUND_FRAMES = 4


class _Count(int):
    """A vector env makes an integer array for a plain `int`, which another env's "yes" would not fit in."""


class TabletopQuery(BaseEnv[TabletopSettings]):
    """Choose operators and regions, then answer a question about the table (section 4.2).

    The reward is eq. 11: each look loses its cost, and the answer earns or loses 100 α. Running out of time
    is a wrong answer. An action that the mask rules out does nothing, and loses 1.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 1 / STEP_S}  # noqa: RUF012
    Settings: ClassVar[type[TabletopSettings]] = TabletopSettings
    default_time_limit_s = 120.0

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        settings = self.settings
        step_s = STEP_S * settings.frame_skip
        self.metadata = self.metadata | {"render_fps": 1 / step_s}
        build = functools.partial(Table, settings.camera, settings.renderer, settings.difficulty)
        self.table = self._with_window(build)
        self._background = self._learn_background()
        self.briefing = TabletopBriefing(
            operators=operator_tools(settings.operators),
            splitters=splitter_tools(),
            frame_size=(settings.camera.width, settings.camera.height),
            alpha=settings.alpha,
            step_s=step_s,
            max_steps=math.ceil((settings.time_limit_s or self.default_time_limit_s) / step_s - 1e-6),
            slots=SLOTS,
            has_image=settings.image,
        )
        self.observation_space, self.action_space = (
            self.briefing.observation_space,
            self.briefing.action_space,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        self._check_open()
        settings, chosen = (
            self.settings,
            parse(TabletopOptions, {} if options is None else options, "reset options"),
        )
        lighting, query = settings.light_for(chosen), chosen.query or settings.query
        objects = settings.objects if chosen.objects is None else chosen.objects
        if question := query and read_question(query):
            quiz.check_question(question, objects)
        super().reset(seed=seed)
        streams = self.np_random.integers(2**62, size=4).tolist()
        question_rng, kinds_rng, table_rng, light_rng = map(np.random.default_rng, streams)
        self.question = question or quiz.draw_question(objects, question_rng)
        self.kinds = (
            quiz.draw_objects(self.question, objects, kinds_rng) if isinstance(objects, int) else objects
        )
        camera, reflectances = self._vary(settings.camera, streams[2])
        self.table.reset(self.kinds, table_rng, camera)
        self.lamps = Lamps(lighting, light_rng, reflectances)
        self._steps, self._cost, self._is_running = 0, 0.0, True
        self._capture()
        self.key = quiz.Key(self.table.owners())
        self.inspection = Inspection(
            self.briefing, settings.operators, self._background, self.question, self._image
        )
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        self._check_can_step()
        number, inspection = self._checked(action), self.inspection
        self._steps += 1
        if self.settings.image:
            self._capture()
        meaning, is_allowed = self.briefing.meaning(number), inspection.allows(number)
        terminated, is_right = is_allowed and meaning.verb == "submit", False
        outcome, cost = "not allowed", 0.0
        if terminated:
            truth = self.question.true_answer(self.kinds)
            is_right = self.key.is_right(truth, meaning.name, inspection.marked)
            outcome = "submitted"
        elif is_allowed:
            outcome, cost = inspection.perform(meaning, self.look)
        self._cost += cost
        truncated = self._steps >= self.briefing.max_steps and not terminated
        stake = STAKE * self.settings.alpha * (terminated or truncated)
        terms = {
            "cost": -cost,
            "invalid": 0.0 if is_allowed else -_INVALID_PENALTY,
            "answer": stake if is_right else -stake,
        }
        info = {**self._info(), "outcome": outcome, "reward_terms": terms}
        if terminated or truncated:
            info |= {"is_success": is_right, "cost": self._cost}
        return self._observe(), sum(terms.values()), terminated, truncated, info

    def render(self) -> Bytes | None:
        """With `render_mode="rgb_array"`, the camera's frame with the regions boxed."""
        if self.render_mode != "rgb_array":
            return None
        return self.inspection.boxed(self.picture())

    def picture(self) -> Bytes:
        """The whole frame now, in RGB. A look at this instant saw these same pixels."""
        self._check_running()
        return self.table.frame(self.lamps, self._time_s)

    def look(self, window: tuple[int, int, int, int]) -> Bytes:
        """The frame now, of which only that box need be valid."""
        return self._image if self.settings.image else self.table.frame(self.lamps, self._time_s, window)

    def close(self) -> None:
        super().close()
        self.table.close()

    @property
    def _time_s(self) -> float:
        return round(self._steps * self.briefing.step_s, 6)

    def _learn_background(self) -> Background:
        """From the empty table, under the default light whatever the episodes' will be."""
        rng = np.random.default_rng(0)
        self.table.reset((), rng)
        lamps = Lamps(Lighting(), rng)
        return Background.learn(
            [self.table.frame(lamps, look * STEP_S) for look in range(_BACKGROUND_FRAMES)]
        )

    def _checked(self, action: Any) -> int:
        count = self.briefing.action_space.n
        try:
            number = operator.index(np.asarray(action).item())
        except (TypeError, ValueError):
            number = -1
        if not 0 <= number < count:
            raise InputError(f"action must be a whole number from 0 to {count - 1}, not {action!r:.60}")
        return number

    def _capture(self) -> None:
        self._image = self.table.frame(self.lamps, self._time_s)
        if self.settings.truth:
            self._surfaces: dict[str, NDArray[Any]] = {
                "labels": self.table.labels(),
                "depth": self.table.depth(),
            }

    def _observe(self) -> dict[str, Any]:
        observation = self.inspection.observation()
        if self.settings.image:
            observation["image"] = self._image
        return observation

    def _info(self) -> dict[str, Any]:
        info: dict[str, Any] = {"time_s": self._time_s}
        if self.settings.truth:
            held = {
                slot: self.key.objects_in(region)
                for slot, region in enumerate(self.inspection.regions)
                if region is not None
            }
            answer = self.question.true_answer(self.kinds)
            info["truth"] = {
                **{name: array.copy() for name, array in self._surfaces.items()},
                **self._conditions(self._time_s),
                "objects": tuple(self.kinds),
                "answer": _Count(answer) if isinstance(answer, int) else answer,
                "held": held,
                "contents": {
                    slot: content_of([self.kinds[index] for index in own]) for slot, own in held.items()
                },
            }
        return info
