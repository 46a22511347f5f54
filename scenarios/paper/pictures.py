"""What the page's pictures show, from episodes of the experiments. Lengths are metres on the field."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from chromagym.agents import known_lights
from chromagym.agents.paper import PaperAgent
from chromagym.agents.senses import View
from chromagym.arrays import Floats
from chromagym.scenarios.calibrations import calibrated
from chromagym.scenarios.episode import play, soccer_briefing
from chromagym.scenarios.paper.trials import Trial, Trials
from chromagym.scenarios.reporting.arms import arms_of
from chromagym.scenarios.reporting.episodes import Exhibit, exhibits
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.seeding import seeded_agent
from chromagym.vision import OTHER
from chromagym.vision.color_models import CELLS, ColorModel, Histogram
from chromagym.vision.images import TO_YCBCR
from chromagym.world.briefing import SoccerBriefing
from chromagym.world.materials import COLORS
from chromagym.world.scene import Pose

_PLANS = 4
_POINTS_A_COLOR = 150
_PATH_EVERY, _CLOUD_EVERY, _WALK_STEPS = 8, 150, 1800
_CHANGES = (
    ("paper-ball-slow", "A slow change"),
    ("paper-ball-both", "A sudden change, then a slow one"),
    ("paper-new-light", "A light never seen"),
)


class PlanPicture(NamedTuple):
    layout: str
    briefing: SoccerBriefing
    stops: list[tuple[str, Pose]]
    """The first plan: where it begins, with no colour, and then each colour's pose."""
    path: list[Pose]
    time_s: float


class Cluster(NamedTuple):
    color: str
    is_histogram: bool
    chroma: Floats
    """Cb and Cr about grey, drawn from the colour's model."""


class Cloud(NamedTuple):
    time_s: float
    true: Pose
    particles: Floats


class WalkPicture(NamedTuple):
    briefing: SoccerBriefing
    path: list[Pose]
    odometry: list[Pose]
    clouds: list[Cloud]

    @property
    def widest(self) -> Cloud:
        return max(self.clouds, key=lambda cloud: float(cloud.particles[:, :2].var(axis=0).sum()))


def _cell(trial: Trial) -> Scenario:
    return trial.results.scenario.cell(trial.episode.cell, trial.results.source)


def _played(trials: Trials, source: str) -> list[Trial]:
    return [trial for trial in trials.pick(source) if trial.episode.error is None]


def plans(trials: Trials) -> Iterator[PlanPicture]:
    """Plays a trial of each of the first layouts again, each from another start if there is one."""
    layouts = itertools.groupby(_played(trials, "paper-learning"), lambda trial: trial.episode.cell)
    for index, (_, group) in enumerate(itertools.islice(layouts, _PLANS)):
        trial = list(group)[: index + 1][-1]
        cell, seed = _cell(trial), trial.episode.seed
        with cell.make_env(truth=True) as env, seeded_agent(cell.recipe, soccer_briefing(env), seed) as agent:
            path = [Pose(*step.info["truth"]["pose"].tolist()) for step in play(env, agent, seed)]
            made = cast(Any, agent).plans[:1]
            stops = [stop for start, plan in made for stop in (("", start), *plan)]
            layout = str(cell.env_settings.layout)
            yield PlanPicture(layout, soccer_briefing(env), stops, path[::_PATH_EVERY], trial.value("time_s"))


def clusters(trials: Trials) -> Iterator[tuple[str, list[Cluster]]]:
    """The colours that the paper agent learned under each light of one calibration."""
    rng = np.random.default_rng(0)
    for cell in map(_cell, _played(trials, "paper-poses")[:1]):
        for light, known in zip(
            cell.calibrate, known_lights.from_arrays(calibrated(cell) or {}), strict=True
        ):
            models = known.palette.color_map.models
            found = [_cluster(COLORS[label], model, rng) for label, model in models.items() if label != OTHER]
            yield f"{light.lux:.0f} lux, {light.kelvin:.0f} K", found


def _cluster(color: str, model: ColorModel, rng: np.random.Generator) -> Cluster:
    density = model.density.astype(float)
    cells = rng.choice(density.size, _POINTS_A_COLOR, p=density.ravel() / density.sum())
    rgb = (np.transpose(np.unravel_index(cells, density.shape)) + rng.random((len(cells), 3))) * 256 / CELLS
    return Cluster(color, isinstance(model, Histogram), rgb @ TO_YCBCR[1:].T)


class _Watched(PaperAgent):
    def _adapt(self, view: View) -> None:
        self.localizer = view.localizer
        super()._adapt(view)


def walks(trials: Trials) -> Iterator[WalkPicture]:
    """Plays the first minute of a localisation trial again."""
    for trial in _played(trials, "paper-poses")[:1]:
        cell = _cell(trial)
        with cell.make_env(truth=True) as env:
            agent, picture = _Watched(soccer_briefing(env)), WalkPicture(soccer_briefing(env), [], [], [])
            agent.set_knowledge(calibrated(cell) or {})
            before, due = np.empty(0), _CLOUD_EVERY // 3
            for index, step in enumerate(itertools.islice(play(env, agent, trial.episode.seed), _WALK_STEPS)):
                true, particles = Pose(*step.info["truth"]["pose"].tolist()), agent.localizer.particles
                if index % _PATH_EVERY == 0:
                    picture.path.append(true)
                    picture.odometry.append(Pose(*step.observation["odometry"].tolist()))
                # Particles move only at a sighting, so only then do they stand where the robot does.
                if index >= due and not np.array_equal(particles, before):
                    due = index + _CLOUD_EVERY
                    if all(math.dist(true[:2], cloud.true[:2]) > 0.15 for cloud in picture.clouds[-1:]):
                        picture.clouds.append(Cloud(step.time_s, true, particles))
                before = particles
        if picture.clouds:
            yield picture


def changes(trials: Trials) -> Iterator[tuple[str, Exhibit]]:
    """For each kind of change, the paper agent's worst episode under the first illumination."""
    for source, title in _CHANGES:
        for trial in _played(trials, source)[:1]:
            arm = next(arm for arm in arms_of(trial.results, None) if arm.agent == trial.episode.agent)
            yield title, exhibits(arm)[0]
