"""Lines 6 to 8 of Algorithm 2, and the file that holds the models which they use."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from chromagym import assets
from chromagym.agents.base import Knowledge
from chromagym.agents.planning.feasibility import FeasibilityModel, check_geometry, places_of
from chromagym.agents.planning.grid import COLOR_SETS, GRID, PLANNED, color_set
from chromagym.agents.planning.motion_error import MotionErrorModel
from chromagym.agents.planning.search import best_path
from chromagym.agents.senses import Place
from chromagym.agents.storage import load_knowledge, save_knowledge
from chromagym.agents.viewpoints import Lesson
from chromagym.checks import InputError
from chromagym.world import field
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.scene import Pose

Plan: TypeAlias = tuple[tuple[str, Pose], ...]
"""The colours in order, each with the pose at which to learn it."""

FORMAT = 1
MAX_ATTEMPTS = 20_000


@dataclass(frozen=True)
class Planner:
    errors: MotionErrorModel
    feasibility: FeasibilityModel

    @classmethod
    def untrained(cls) -> Self:
        """It goes by geometry and travel time alone."""
        no_attempts = FeasibilityModel(np.empty((0, 4), int), places_of(field.layout(), None))
        return cls(MotionErrorModel.untrained(), no_attempts)

    def plan(
        self,
        briefing: SoccerBriefing,
        start: Pose,
        known: Sequence[str],
        wanted: Sequence[str],
        ball: Place | None,
        missed: Sequence[Lesson] = (),
    ) -> list[Lesson]:
        """A lesson for each `wanted` colour that is not `known` and can be seen from some cell."""
        checked = {
            color: prospects
            for color in PLANNED
            if color in wanted and color not in known
            if (prospects := check_geometry(briefing, color, ball, missed))
        }
        places = places_of(briefing.targets, ball)
        chances = {
            color: own.chances * self.feasibility.chances(color, places) for color, own in checked.items()
        }
        if "pink" in chances:
            # It waits for the goals' colours: without them, a beacon could be taken for its neighbour.
            goals = color_set({"yellow", "blue"} & chances.keys())
            chances["pink"][np.arange(COLOR_SETS) & goals != goals] = 0
        by_index = {PLANNED.index(color): own for color, own in chances.items()}
        path = best_path(GRID, self.errors, start, color_set(known), by_index)
        return [checked[PLANNED[index]].lesson(PLANNED[index], cell) for index, cell in path.stops]

    def save(self, path: str | Path) -> None:
        arrays = {"planner_format": np.array(FORMAT), **self._arrays()}
        save_knowledge(arrays, path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        arrays = load_knowledge(path)
        if not np.array_equal(arrays.get("planner_format", 0), FORMAT):
            raise InputError(f"{path} is not a planner of format {FORMAT}: `chromagym fit-planner` makes one")
        for name, like in cls.untrained()._arrays().items():
            given = arrays.get(name, np.array(""))
            shape = (*given.shape[:1], 4) if name == "attempts" else like.shape
            if given.dtype.kind != like.dtype.kind or given.shape != shape or not np.isfinite(given).all():
                raise InputError(f"{path} is damaged: {name!r} must be finite {like.dtype} of shape {shape}")
        attempts, limits = arrays["attempts"], (len(GRID.poses), len(PLANNED), COLOR_SETS, 2)
        if (
            attempts.ndim != 2
            or len(attempts) > MAX_ATTEMPTS
            or ((attempts < 0) | (attempts >= limits)).any()
        ):
            raise InputError(
                f"{path} is damaged: 'attempts' must be up to {MAX_ATTEMPTS} rows under {limits}"
            )
        return cls(
            MotionErrorModel(arrays["hidden"], arrays["output"]), FeasibilityModel(attempts, arrays["places"])
        )

    def _arrays(self) -> Knowledge:
        return {
            "hidden": self.errors.hidden,
            "output": self.errors.output,
            "attempts": self.feasibility.attempts,
            "places": self.feasibility.places,
        }


@functools.cache
def shipped_planner() -> Planner:
    return Planner.load(assets.FOLDER / "planner.npz")
