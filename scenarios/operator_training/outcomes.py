"""Applying every operator and split, again and again, to regions of known content."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from chromagym.agents.tabletop.survey import Survey
from chromagym.checks import InputError
from chromagym.envs.tabletop_query import TabletopQuery
from chromagym.vision.inspection import Look
from chromagym.vision.operators import SPLITTERS
from chromagym.world.board import Tool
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
    sketches: int | None = None,
) -> Survey:
    """The survey of an env's camera, difficulty and operators, under `lights` in turn or else random ones.

    `sketches` are further tables that are only split, in a sixth of the time: by default as many again.
    """
    rows: list[_Row] = []
    sketched: list[_Row] = []
    count = scenes + (scenes if sketches is None else sketches)
    for scene, env in enumerate(training_scenes(env_args, lights, count)):
        if scene < scenes:
            rows += _survey_scene(env, scene, len(rows))
        else:
            sketched += _sketch_scene(env, scene, len(sketched))
        tick()
    if not rows:
        raise InputError(
            "The operators cannot be measured: no object can be seen under that light and camera"
        )
    sketch = _tabulate(sketched, (), env.briefing.splitters) if sketched else None
    return _tabulate(rows, env.briefing.operators, env.briefing.splitters, sketch)


def _tabulate(
    rows: list[_Row], operators: Sequence[Tool], splitters: Sequence[Tool], sketch: Survey | None = None
) -> Survey:
    origin, content, objects, parent, box, fill, surround, *by_tool = map(np.array, zip(*rows, strict=True))
    outcomes, pieces, parted = (
        {tool.name: table[:, index].astype(np.uint8) for index, tool in enumerate(own)}
        for own, table in zip((operators, splitters, splitters), by_tool, strict=True)
    )
    return Survey(
        origin.astype(np.int32),
        content.astype(np.uint8),
        objects.astype(np.uint8),
        parent.astype(np.int32),
        box.astype(np.int16),
        fill.astype(np.float32),
        surround.astype(np.float32),
        outcomes,
        pieces,
        parted,
        sketch,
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
        outcomes = [
            [tool.outcomes.index(env.step(briefing.apply(slot, index))[4]["outcome"]) for _ in range(REPEATS)]
            for index, tool in enumerate(briefing.operators)
        ]
        yield (row := _row(env, env.look, slot, scene, parents[slot], outcomes))
        for splitter in range(len(row.pieces)) if row.objects > 1 else ():
            env.step(briefing.split(slot, splitter))
        parents += [first_row + slot] * (len(inspection.regions) - len(parents))


def _sketch_scene(env: TabletopQuery, scene: int, first_row: int) -> Iterator[_Row]:
    """With no operator. Whatever a splitter cuts is split, even one object, but not the bits of one again."""
    briefing, inspection = env.briefing, env.inspection
    parents, bits = [-1] * len(inspection.regions), set[int]()
    for slot, _ in enumerate(inspection.regions):
        look = functools.partial(env.table.frame, env.lamps, (slot + 1) * briefing.step_s)
        yield (row := _row(env, look, slot, scene, parents[slot], []))
        if max(row.pieces) > 1 and slot not in bits:
            splitter = next(index for index, count in enumerate(row.pieces) if count > 1)
            inspection.perform(briefing.meaning(briefing.split(slot, splitter)), look)
            bits.update(range(len(parents), len(inspection.regions)) if row.objects < 2 else ())
        parents += [first_row + slot] * (len(inspection.regions) - len(parents))


def _row(
    env: TabletopQuery, look: Look, slot: int, scene: int, parent: int, outcomes: list[list[int]]
) -> _Row:
    """It tries each splitter on one look, and leaves the region whole."""
    inspection = env.inspection
    held, seen = env.key.objects_in(inspection.region(slot)), inspection.see(slot, look)
    tries = [split(seen) for split in SPLITTERS.values()]
    parted = [
        len(pieces) > 1 and all(len(env.key.objects_in(piece)) < len(held) for piece in pieces)
        for pieces in tries
    ]
    board = env.briefing.read(inspection.observation())
    return _Row(
        scene,
        CONTENTS.index(content_of([env.kinds[index] for index in held])),
        len(held),
        parent,
        board.boxes[slot],
        board.fills[slot],
        board.surrounds[slot],
        outcomes,
        [max(len(pieces), 1) for pieces in tries],
        parted,
    )
