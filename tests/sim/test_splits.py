import numpy as np
import pytest
from scipy import stats

from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import PRESETS

SPLITS = ("train", "unseen-in-range", "out-of-range")
LUX_EDGES = [200, *np.geomspace(400, 1600, 5), 3200]
KELVIN_EDGES = [2000, *(1 / np.linspace(1 / 2300, 1 / 4000, 5)), 6500]
BOARD = np.array([list(row) for row in ("oooooo", "otutuo", "oututo", "otutuo", "oututo", "oooooo")])


@pytest.mark.parametrize("split", SPLITS)
def test_a_split_covers_its_own_squares_evenly_and_no_others(split):
    rigs = [Lamps(PRESETS[split], np.random.default_rng(seed)) for seed in range(600)]
    lights = [(rig.at(0).lux, rig.at(0).kelvin) for rig in rigs]
    assert [(rig.at(500).lux, rig.at(500).kelvin) for rig in rigs[:20]] == lights[:20]
    counts = np.histogram2d(*np.transpose(lights), [LUX_EDGES, KELVIN_EDGES])[0]
    own = split[0] == BOARD
    assert counts[own].sum() == len(lights)
    areas = np.outer(np.diff(np.log(LUX_EDGES)), -np.diff(1 / np.array(KELVIN_EDGES)))[own]
    assert stats.chisquare(counts[own], areas / areas.sum() * len(lights)).pvalue > 0.001


def test_every_light_is_in_exactly_one_split_even_on_the_edges():
    for lux in [*LUX_EDGES, 300, 1000]:
        for kelvin in [*KELVIN_EDGES, 3200, 5000]:
            assert sum(PRESETS[split].random.holds(lux, kelvin) for split in SPLITS) == 1
    assert PRESETS["train"].random.holds(1000, 3200)
    assert not PRESETS["out-of-range"].random.holds(100, 3200)
