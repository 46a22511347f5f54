"""Applying every operator and split, again and again, to regions of known content."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from chromagym.agents.tabletop.survey import Survey
from chromagym.checks import InputError
from chromagym.envs.tabletop_query import TabletopQuery
from chromagym.vision.operators import SPLITTERS
from chromagym.world.things import CONTENTS, content_of

FIRST_SEED = 2**40
"""Far from any seed that is tuned or reported on."""
REPEATS = 4
LUX, KELVIN = (300, 2400), (2300, 5000)
_OBJECTS = (2, 3, 4, 4, 5, 6, 8)
KEPT_KEYWORDS = ("camera", "difficulty", "operators", "renderer")


class _Row(NamedTuple):
    scene: int
    content: int
    objects: int
    parent: int
    box: Any
    fill: float
    surround: Any
    outcomes: list[list[int]]
    pieces: list[int]
    parted: list[bool]


def measure(
    env_args: Mapping[str, Any],
    lights: Sequence[Mapping[str, Any]] = (),
    scenes: int = 300,
    tick: Callable[[], None] = lambda: None,
) -> Survey:
    """The survey of an env's camera, difficulty and operators, under `lights` in turn or else random ones."""
    rows: list[_Row] = []
    for scene, env in enumerate(training_scenes(env_args, lights, scenes)):
        rows += _survey_scene(env, scene, len(rows))
        tick()
    if not rows:
        raise InputError(
            "The operators cannot be measured: no object can be seen under that light and camera"
        )
    origin, content, objects, parent, box, fill, surround, *by_tool = map(np.array, zip(*rows, strict=True))
    tools = env.briefing.operators, env.briefing.splitters, env.briefing.splitters
    return Survey(
        origin.astype(np.int32),
        content.astype(np.uint8),
        objects.astype(np.uint8),
        parent.astype(np.int32),
        box.astype(np.int16),
        fill.astype(np.float32),
        surround.astype(np.float32),
        *(
            {tool.name: table[:, index].astype(np.uint8) for index, tool in enumerate(own)}
            for own, table in zip(tools, by_tool, strict=True)
        ),
    )


def training_scenes(
    env_args: Mapping[str, Any], lights: Sequence[Mapping[str, Any]], count: int
) -> Iterator[TabletopQuery]:
    """An env just reset to each scene. The question leaves the objects to chance."""
    rng = np.random.default_rng(FIRST_SEED)
    kept = {key: value for key, value in env_args.items() if key in KEPT_KEYWORDS}
    with TabletopQuery(**kept, query="how many objects are there?", time_limit_s=1e6) as env:
        for scene in range(count):
            lux, mireds = np.exp(rng.uniform(*np.log(LUX))), rng.uniform(1e6 / KELVIN[1], 1e6 / KELVIN[0])
            light = lights[scene % len(lights)] if lights else {"lux": lux, "kelvin": 1e6 / mireds}
            options = {**light, "objects": _OBJECTS[rng.integers(len(_OBJECTS))]}
            env.reset(seed=FIRST_SEED + scene, options=options)
            yield env


def _survey_scene(env: TabletopQuery, scene: int, first_row: int) -> Iterator[_Row]:
    """A row for each slot in turn. A region of several objects is then split, and its pieces follow."""
    briefing, inspection = env.briefing, env.inspection
    parents = [-1] * len(inspection.regions)
    for slot, _ in enumerate(inspection.regions):
        held = env.key.objects_in(inspection.region(slot))
        outcomes = [
            [tool.outcomes.index(env.step(briefing.apply(slot, index))[4]["outcome"]) for _ in range(REPEATS)]
            for index, tool in enumerate(briefing.operators)
        ]
        seen = inspection.see(slot, env.look)
        tries = [split(seen) for split in SPLITTERS.values()]
        parted = [
            len(pieces) > 1 and all(len(env.key.objects_in(piece)) < len(held) for piece in pieces)
            for pieces in tries
        ]
        board = briefing.read(inspection.observation())
        yield _Row(
            scene,
            CONTENTS.index(content_of([env.kinds[index] for index in held])),
            len(held),
            parents[slot],
            board.boxes[slot],
            board.fills[slot],
            board.surrounds[slot],
            outcomes,
            [max(len(pieces), 1) for pieces in tries],
            parted,
        )
        for splitter in range(len(tries)) if len(held) > 1 else ():
            env.step(briefing.split(slot, splitter))
        parents += [first_row + slot] * (len(inspection.regions) - len(parents))
