"""Random schedules, colour models, beliefs and files, each against an independent answer."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from chromagym import pomdp
from chromagym.agents.storage import load_knowledge, save_knowledge
from chromagym.media import NamedColors
from chromagym.pomdp.sensing import SensingProblem
from chromagym.scenarios.gating.baseline import Entry, read_baseline, write_baseline
from chromagym.sim.lamps import Lamps
from chromagym.sim.lighting import choose_lighting
from chromagym.vision import ColorMap, Gaussian, Histogram
from chromagym.vision.color_models import merged

LETTERS = list("aZ09 _-./\\\"'#:,{}\n\té色😀")


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def name(rng):
    return "".join(rng.choice(LETTERS, rng.integers(1, 9)))


def gaussian(rng):
    root = rng.normal(0, rng.uniform(2, 15), (3, 3))
    return Gaussian(rng.uniform(70, 185, 3), root @ root.T + np.eye(3))


def pixels(rng, count):
    model = gaussian(rng)
    return rng.multivariate_normal(model.mean, model.covariance, count).clip(0, 255).astype(np.uint8)


def value_at(keyframes, key, first, time_s):
    """The last keyframe that names the key moves it, from where the earlier ones had brought it."""
    begun = [keyframe for keyframe in keyframes if key in keyframe and keyframe["at"] <= time_s]
    if not begun:
        return first
    *earlier, last = begun
    share = min((time_s - last["at"]) / last["over"], 1) if last["over"] else 1
    return share * last[key] + (1 - share) * value_at(earlier, key, first, last["at"])


def test_overlapping_keyframes_follow_their_definition_in_any_order_of_asking(rng):
    keyframes = []
    for at_s in np.sort(rng.integers(1, 20, 15)).tolist():  # Whole seconds, so that some coincide.
        values = {"lux": rng.choice([0, rng.uniform(1, 5000)]), "kelvin": rng.uniform(1500, 25_000)}
        named = {key: value for key, value in values.items() if rng.random() < 0.6}
        keyframes.append({"at": at_s, "over": rng.choice([0, 1, rng.uniform(0, 8)]), **named})
    lamps = Lamps(choose_lighting(700, 4000, lighting=keyframes), rng)
    for time_s in rng.permutation([*range(30), *rng.uniform(0, 30, 60)]).tolist():
        light = lamps.at(time_s)
        assert light.lux == pytest.approx(value_at(keyframes, "lux", 700, time_s), abs=1e-6)
        assert light.lux == 0 or light.kelvin == pytest.approx(value_at(keyframes, "kelvin", 4000, time_s))
        assert np.isfinite(light.response).all()


def test_a_map_gives_each_pixel_its_likeliest_gaussian(rng):
    models = {label: gaussian(rng) for label in (0, *rng.choice(range(1, 255), 4, replace=False).tolist())}
    image = rng.integers(50, 205, (1, 4000, 3), np.uint8)
    centers = image[0] // 4 * 4 + 1.5
    scores, is_clear = [np.full(len(centers), -1e9)], True
    for label, model in models.items():
        normal = stats.multivariate_normal(model.mean, model.covariance + 9 * np.eye(3))
        fall = normal.logpdf(model.mean) - normal.logpdf(
            centers
        )  # 8 at four deviations, where a colour ends.
        scores.append(np.where(fall < 8, normal.logpdf(centers) + math.log(1 if label else 6), -np.inf))
        is_clear &= abs(fall - 8) > 0.01
    is_clear &= np.diff(np.sort(scores, axis=0)[-2:], axis=0)[0] > 0.01
    expected = np.array([0, *models])[np.argmax(scores, axis=0)]
    assert is_clear.mean() > 0.95
    assert set(expected) == set(models)
    np.testing.assert_array_equal(ColorMap(models).segment(image)[0, is_clear], expected[is_clear])


def test_merging_gaussians_is_their_product_with_process_noise(rng):
    old, fresh = gaussian(rng), pixels(rng, 500)
    spread = np.cov(fresh.T, bias=True)
    product = np.linalg.inv(np.linalg.inv(old.covariance) + np.linalg.inv(spread))
    mean = product @ (np.linalg.solve(old.covariance, old.mean) + np.linalg.solve(spread, fresh.mean(axis=0)))
    model = merged(old, fresh)
    np.testing.assert_allclose(model.mean, mean, atol=1e-3)
    np.testing.assert_allclose(model.covariance, product + spread / 2, atol=1e-3)


def test_merging_histograms_counts_both_sets_of_pixels(rng):
    old, fresh = pixels(rng, 300), pixels(rng, rng.integers(300, 900))
    counts = np.histogramdd(np.concatenate([old, fresh]), 32, [(0, 256)] * 3)[0]
    np.testing.assert_array_equal(merged(Histogram.fit(old), fresh).counts, counts)


def test_a_controllers_belief_is_a_sum_over_every_path_of_states(rng):
    moves, sights = rng.dirichlet(np.ones(3) / 2, (2, 3)), rng.dirichlet(np.ones(2), (2, 3))
    start = rng.dirichlet(np.ones(3))
    model = pomdp.Model.build(
        discount=0.5, start=start, transitions=moves, observations=sights, rewards=rng.normal(size=(2, 3))
    )
    controller, history = pomdp.solve(model, gap=1).controller(), []
    for seen in rng.integers(2, size=4).tolist():
        history.append((controller.action(), seen))
        controller.observe(seen)
        weights = np.zeros(3)
        for path in itertools.product(range(3), repeat=len(history) + 1):
            steps = zip(history, itertools.pairwise(path), strict=True)
            chances = [moves[a, old, new] * sights[a, new, z] for (a, z), (old, new) in steps]
            weights[path[-1]] += start[path[0]] * math.prod(chances)
        np.testing.assert_allclose(controller.belief, weights / weights.sum())


def test_a_belief_from_counts_is_exact_where_a_plain_product_would_underflow(rng):
    sixteenths = [1 + rng.multinomial(13, [1 / 3] * 3, 4) for _ in range(2)]
    problem = SensingProblem(
        np.arange(1, 5) / 10, tuple(table / 16 for table in sixteenths), np.ones(2), np.eye(4)
    )
    counts = rng.integers(rng.choice([3, 1000]), size=(2, 3))
    weights = [
        (1 + state) * math.prod(map(pow, row, counts.ravel().tolist()))
        for state, row in enumerate(np.hstack(sixteenths).tolist())
    ]
    exact = [float(Fraction(weight, sum(weights))) for weight in weights]
    np.testing.assert_allclose(problem.belief(counts), exact, atol=1e-9)
    np.testing.assert_allclose(problem.after(counts // 300).belief(counts - counts // 300), exact, atol=1e-9)


def test_knowledge_comes_back_with_its_names_types_and_order(rng, tmp_path):
    knowledge = {}
    for key in ("names", "file", "allow_pickle", "chromagym_knowledge", "", name(rng), name(rng)):
        shape, kind = rng.integers(4, size=rng.integers(4)), rng.choice(["?", "u1", ">i4", "f4", "f8", "U5"])
        knowledge[key] = np.asarray(rng.uniform(0, 200, shape)).astype(kind).T
    save_knowledge(knowledge, tmp_path / "a")
    loaded = load_knowledge(tmp_path / "a")
    assert list(loaded) == list(knowledge)
    for key, array in knowledge.items():
        np.testing.assert_array_equal(loaded[key], array, strict=True)


def test_a_saved_map_keeps_its_names_and_its_table(rng, tmp_path):
    labels = rng.choice(255, 3, replace=False).tolist()
    models = {label: rng.choice([Gaussian, Histogram]).fit(pixels(rng, 100)) for label in labels}
    names = {0: "other"} | {label: name(rng) for label in labels}
    NamedColors(color_map := ColorMap(models), names).save(tmp_path / "a")
    loaded = NamedColors.load(tmp_path / "a")
    assert loaded.names == names
    np.testing.assert_array_equal(loaded.color_map.table, color_map.table)


def test_a_baseline_comes_back(rng, tmp_path):
    def entry(number):
        cell = {"agent": name(rng), name(rng): [number, {name(rng): rng.normal()}], "metrics": None}
        scores = [None, 0.0, *(rng.normal(size=3) * 10.0 ** rng.integers(-30, 30)).tolist()]
        seeds = rng.integers(2**62, size=len(scores)).tolist()
        return Entry(cell=cell, settings=cell, seeds=seeds, metrics={name(rng): scores})

    baseline = {name(rng): [entry(number) for number in range(count)] for count in range(4)}
    write_baseline(tmp_path / "a.json", baseline)
    assert read_baseline(tmp_path / "a.json") == baseline
