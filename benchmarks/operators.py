"""How well and how fast regions, operators and splits work on simulated tables of 16 objects."""

import argparse
import time
from collections import defaultdict

import cv2
import numpy as np

from chromagym.envs.quiz import Key
from chromagym.envs.table import Table
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import PRESETS, Lighting
from chromagym.vision.background import Background
from chromagym.vision.operators import OPERATORS, SPLITTERS
from chromagym.vision.regions import find_regions, patch
from chromagym.world.table import Conditions
from chromagym.world.things import KINDS, MAX_OBJECTS

STILL = Conditions(crowding=0.2)
CASES = {
    "1000 lux, 3200 K": (Lighting(), STILL),
    "200 lux": (Lighting(lux=200), STILL),
    "3200 lux": (Lighting(lux=3200), STILL),
    "2000 K": (Lighting(kelvin=2000), STILL),
    "6500 K": (Lighting(kelvin=6500), STILL),
    "3200 lux, 2000 K": (Lighting(lux=3200, kelvin=2000), STILL),
    **{name: (PRESETS[name], STILL) for name in ("fluorescent", "mixed", "sun-patch")},
    "Shake of 3 px": (Lighting(), Conditions(crowding=0.2, shake=3)),
    "Paint spread of 0.6": (Lighting(), Conditions(crowding=0.2, paint_spread=0.6)),
}
COLUMNS = ("Region IoU", *OPERATORS, "Single stays whole", "Clump comes apart")


def measure(lighting, conditions, seeds, times):
    """Each column's scores. Operators look at a later frame than the one in which regions were found."""

    def timed(name, function, *arguments):
        start = time.process_time()
        result = function(*arguments)
        times[name].append(time.process_time() - start)
        return result

    table, rng, scores = Table(conditions=conditions), np.random.default_rng(0), defaultdict(list)
    table.reset((), rng)
    background = Background.learn(
        [table.frame(Lamps(Lighting(), rng), look / 10).copy() for look in range(4)]
    )
    for seed in seeds:
        rng = np.random.default_rng(seed)
        kinds = [KINDS[index] for index in rng.integers(len(KINDS), size=MAX_OBJECTS)]
        table.reset(kinds, rng)
        lamps = Lamps(lighting, rng)
        regions = timed("find_regions", find_regions, table.frame(lamps, 3), background)
        owners = table.owners().copy()
        key, found, later = Key(owners), regions[0].foreground, table.frame(lamps, 3.1)
        scores["Region IoU"].append((found & (owners > 0)).sum() / (found | (owners > 0)).sum())
        for region in regions:
            held = key.objects_in(region)
            timed("patch, first", patch, later, background, region)
            seen = timed("patch, again", patch, later, background, region)
            splits = [timed(f"split by {name}", split, seen) for name, split in SPLITTERS.items()]
            if len(held) == 1:
                scores["Single stays whole"].append(all(len(parts) < 2 for parts in splits))
                for (name, operator), truth in zip(OPERATORS.items(), kinds[held[0]], strict=True):
                    scores[name].append(operator.outcomes[timed(name, operator.apply, seen)] == truth)
            elif held:
                apart = [[index] for index in held]
                scores["Clump comes apart"].append(
                    any(sorted(map(key.objects_in, s)) == apart for s in splits)
                )
    table.close()
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20)
    seeds, times = range(10_000, 10_000 + parser.parse_args().scenes), defaultdict(list)
    cv2.setNumThreads(1)
    print("| Case |", " | ".join(COLUMNS), "|\n|---|" + "---|" * len(COLUMNS))
    for name, case in CASES.items():
        scores = measure(*case, seeds, times)
        cells = [f"{np.mean(scores[column]):.0%} of {len(scores[column])}" for column in COLUMNS[1:]]
        print(f"| {name} | {np.mean(scores['Region IoU']):.2f} |", " | ".join(cells), "|")
    print("\n| Step | Median ms |\n|---|---|")
    for name, taken in times.items():
        print(f"| {name} | {np.median(taken) * 1000:.2f} |")


if __name__ == "__main__":
    main()
