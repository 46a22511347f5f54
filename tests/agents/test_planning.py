"""Algorithm 2's parts against brute force and closed forms, and the plans that agents make and follow."""

import dataclasses
import itertools
import math

import gymnasium as gym
import numpy as np
import pytest

from chromagym import InputError
from chromagym.agents import attempt
from chromagym.agents.planning import search
from chromagym.agents.planning.feasibility import FeasibilityModel, check_geometry, places_of
from chromagym.agents.planning.grid import COLOR_SETS, GRID, PLANNED, Grid, color_set
from chromagym.agents.planning.motion_error import MotionErrorModel
from chromagym.agents.planning.planner import Planner, shipped_planner
from chromagym.agents.static import StaticAgent
from chromagym.agents.storage import load_knowledge, save_knowledge
from chromagym.world import field, robot
from chromagym.world.scene import Pose, wrap


def nearest_cell(grid, pose):
    def apart(cell):
        x, y, theta = grid.pose(cell)
        return abs(x - pose[0]) + abs(y - pose[1]) + abs(wrap(theta - pose[2]))

    return min(range(len(grid.poses)), key=apart)


def leg_cost_s(grid, errors, start, known, chances, cell):
    """One move and one attempt, worked out alone, with no table."""
    end, origin = grid.pose(cell), grid.pose(nearest_cell(grid, start))
    move = [end.x - origin.x, end.y - origin.y, wrap(end.theta - origin.theta)]
    error = errors.predict(np.array([move]), known)[0]
    chance = min(chances[known, nearest_cell(grid, end + side * error)] for side in (1, -1))
    range_m, bearing_rad = start.relative(end.x, end.y)
    bearing_rad *= range_m > 0
    turned_rad = abs(bearing_rad) + abs(wrap(end.theta - start.theta - bearing_rad))
    travel_s = range_m / robot.TOP_SPEEDS[0] + turned_rad / robot.TOP_SPEEDS[2]
    return travel_s + error @ search.ERROR_S - search.RISK_S * math.log(max(chance, search.LEAST_CHANCE))


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_what_listing_every_path_finds(seed):
    rng, grid = np.random.default_rng(seed), Grid((3, 2, 3))
    # From errors that never leave the cell to errors that mostly do.
    errors = MotionErrorModel(rng.normal(0, 1, (10, 15)), rng.normal(0, 0.02 * (1 + seed), (16, 3)))
    known, *colors = rng.permutation(6)[:4].tolist()
    chances = {color: rng.random((COLOR_SETS, 18)) * (rng.permutation(18) < 6) for color in colors}
    start = Pose(*rng.uniform(-1.5, 1.5, 3).tolist())

    def paths(pose, now, left):
        if not left:
            yield 0.0, ()
        for color in left:
            for cell in np.flatnonzero(chances[color][now]).tolist():
                leg_s = leg_cost_s(grid, errors, pose, now, chances[color], cell)
                for rest_s, rest in paths(grid.pose(cell), now | 1 << color, left - {color}):
                    yield leg_s + rest_s, ((color, cell), *rest)

    costs_s = {stops: cost_s for cost_s, stops in paths(start, 1 << known, set(colors))}
    found = search.best_path(grid, errors, start, 1 << known, chances)
    assert len(costs_s) == 6 * 6**3
    assert found.cost_s == pytest.approx(min(costs_s.values()))
    assert costs_s[found.stops] == pytest.approx(found.cost_s)


def test_counts_are_smoothed_over_cells_and_known_colours():
    here, beside, far = GRID.cell_at(np.array([(0, 0.3, 0), (0.6, 0.3, 0), (-2.4, -1.5, 3)])).tolist()
    attempts = np.array([(here, 1, 0, 0)] * 3 + [(here, 1, 0, 1)] + [(far, 2, 0, 1)] * 5)
    table, mean = FeasibilityModel(attempts, places_of(field.layout(), None)).table, 0.7
    for known, cell, weight in [(0, here, 1), (0, beside, math.exp(-9 / 8)), (1, here, math.exp(-2 / 9))]:
        assert table[1, known, cell] == pytest.approx((weight + 2 * mean) / (4 * weight + 2))
    assert table[1, 0, far] == pytest.approx(mean)


def test_the_statistics_serve_only_the_places_that_they_were_gathered_on():
    model = shipped_planner().feasibility
    for layout, ball, color, serves in [
        ("standard", (0.6, 0), "orange", True),
        ("standard", (1, 1), "orange", False),
        ("standard", None, "blue", True),
        (1, (0.6, 0), "blue", False),
    ]:
        assert (model.chances(color, places_of(field.layout(layout), ball)) < 1).all() == serves


def test_a_cell_where_attempts_failed_is_shunned(lesson):
    briefing = dataclasses.replace(lesson[2], targets=field.layout())
    task, plain = (briefing, Pose(0, 0), [], ["blue"], None), Planner.untrained()
    usual = plain.plan(*task)[0].viewpoint
    failures = np.array([(GRID.cell_at(np.array([usual]))[0], 2, 0, 0)] * 5 + [(0, 0, 0, 1)] * 50)
    wary = Planner(plain.errors, FeasibilityModel(failures, plain.feasibility.places))
    assert wary.plan(*task)[0].viewpoint[:2] != usual[:2]


def test_every_layout_has_a_plan_of_clear_views_with_pink_after_the_goals(lesson):
    rng = np.random.default_rng(0)
    for number in range(40):
        briefing = dataclasses.replace(lesson[2], targets=field.layout(number))
        start, ball = Pose(*rng.uniform(-1.5, 1.5, 3)), tuple(rng.uniform((-3, -2), (3, 2)))
        plan = shipped_planner().plan(briefing, start, ["green"], PLANNED, ball)
        order = [stop.color for stop in plan]
        assert sorted(order) == sorted(PLANNED)
        assert order.index("pink") > max(order.index("yellow"), order.index("blue"))
        for color, sight, viewpoint in plan:
            range_m, bearing_rad = viewpoint.relative(*sight.pose[:2])
            assert color in sight.colors
            assert 0.7 < range_m / sight.distance_m < 1.6
            assert abs(bearing_rad) + briefing.camera.horizontal_fov_rad / 2 < robot.JOINT_LIMITS[1, 1]
            assert all(math.dist(viewpoint[:2], pose[:2]) > 0.4 for _, pose in briefing.robots)


def test_a_ball_anywhere_on_the_carpet_can_be_seen_from_some_cell(lesson):
    for ball in itertools.product(np.linspace(-3, 3, 21), np.linspace(-2, 2, 21)):
        assert check_geometry(lesson[2], "orange", ball)
    assert check_geometry(lesson[2], "orange", None) is None


def test_the_shipped_network_has_the_papers_shape_and_expects_millimetres():
    errors = shipped_planner().errors
    assert (errors.hidden.shape, errors.output.shape) == ((9 + 1, 15), (15 + 1, 3))
    for known in ((), PLANNED):
        predicted = errors.predict(GRID.moves, color_set(known))
        assert 0.002 < predicted.mean() < predicted.max() < 0.05


def test_a_plan_is_followed_in_its_order(lesson):
    agent = lesson[0]
    order = [color for color, _ in agent.plan]
    assert len(agent.plans) == 1
    assert [event.detail for event in agent.percept.events if event.kind == "planned"] == [", ".join(order)]
    assert [event.detail for event in agent.percept.events if event.kind == "color-learned"][2:] == order


def test_a_missed_colour_brings_a_new_plan_with_another_viewpoint(monkeypatch):
    real = attempt.locate
    with gym.make("chromagym:AiboColorLearning-v0", locomotion="glide", frame_skip=3) as env:
        agent = StaticAgent(env.unwrapped.briefing)

        def blind_to_pink_at_first(view, sight, color, slack_rad):
            return None if color == "pink" and len(agent.plans) < 2 else real(view, sight, color, slack_rad)

        monkeypatch.setattr(attempt, "locate", blind_to_pink_at_first)
        observation, info = env.reset(seed=3)
        while agent.is_learning and info["time_s"] < 120:
            observation, *_, info = env.step(agent.act(observation))
    (_, first), (start, second) = agent.plans
    missed = dict(first)["pink"]
    assert math.dist(start[:2], missed[:2]) < 0.2
    assert dict(second)["pink"][:2] != missed[:2]
    assert not {"yellow", "blue"} & dict(second).keys()
    assert "pink" in agent.palette.colors
    agent.reset()
    assert (agent.plan, agent.plans) == ((), [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"planner_format": np.array(2)}, "format 1"),
        ({"hidden": np.zeros((3, 15))}, "'hidden'"),
        ({"output": np.full((16, 3), np.nan)}, "'output'"),
        ({"attempts": np.array([[648, 0, 0, 1]])}, "'attempts'"),
        ({"attempts": np.zeros(4, int)}, "'attempts'"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    shipped_planner().save(path := tmp_path / "planner.npz")
    save_knowledge(load_knowledge(path) | change, path)
    with pytest.raises(InputError, match=message):
        Planner.load(path)
