"""The ray caster and the shading, against textbook formulas in float64."""

from dataclasses import replace

import numpy as np
import pytest

from chromagym.sim.render.renderer import Renderer
from chromagym.world import field, room
from chromagym.world.camera import Pinhole
from chromagym.world.materials import COLORS, MATERIAL_INDEX, MATERIALS
from chromagym.world.scene import Body, Box, Cylinder, Prism, Shape, Sphere, transform

PINHOLE = Pinhole()
GROUND = Body("ground", (Shape(Box((40, 40, 1)), "carpet", (0, 0, -0.5)),), casts_shadow=False)
HERE = transform()


def world_rays(camera, pinhole=PINHOLE):
    row, column = np.mgrid[: pinhole.height, : pinhole.width]
    left, up = (pinhole.width - 1) / 2 - column, (pinhole.height - 1) / 2 - row
    local = np.stack([np.ones(row.shape), left / pinhole.focal_px, up / pinhole.focal_px], -1)
    return local @ camera[:, :3].T


def first_hit(shape, origin, rays):
    """t of the entry point, by the slab method and the quadratic formula."""
    frame = transform(shape.position, shape.rpy)
    o, d = (origin - frame[:, 3]) @ frame[:, :3], rays @ frame[:, :3]

    def slab(axis, half):
        ends = (-half - o[axis]) / d[..., axis], (half - o[axis]) / d[..., axis]
        return np.minimum(*ends), np.maximum(*ends)

    def round_part(axes, radius):
        a, b, c = (d[..., :axes] ** 2).sum(-1), d[..., :axes] @ o[:axes], o[:axes] @ o[:axes] - radius**2
        root = np.sqrt(b * b - a * c)
        return (-b - root) / a, (-b + root) / a

    with np.errstate(all="ignore"):
        match shape.solid:
            case Box(size):
                spans = [slab(axis, size[axis] / 2) for axis in range(3)]
            case Cylinder(radius, length):
                spans = [round_part(2, radius), slab(2, length / 2)]
            case Sphere(radius):
                spans = [round_part(3, radius)]
            case Prism(size):  # Each side and the corner opposite bound a slab.
                corners = np.array([(-1, -1, 0), (1, -1, 0), (0, 1, 0)]) * size / 2
                spans = [slab(2, size[2] / 2)]
                for a, b, c in (np.roll(corners, turn, 0) for turn in range(3)):
                    normal = np.cross(b - a, (0, 0, 1))
                    ends = [(corner - o) @ normal / (d @ normal) for corner in (a, c)]
                    spans.append((np.minimum(*ends), np.maximum(*ends)))
        enter, leave = np.max([span[0] for span in spans], 0), np.min([span[1] for span in spans], 0)
        return np.where((enter < leave) & (enter > 0), enter, np.inf)


def random_things(rng, count=14):
    shapes = []
    for index in range(count):
        a, b, c = rng.uniform(0.02, 0.5, 3)
        solid = [Box((a, b, c)), Cylinder(a / 2, b), Sphere(a / 2), Prism((a, b, c))][index % 4]
        place = rng.uniform((-0.3, -1, 0), (2.5, 1, 0.7))
        shapes.append(Shape(solid, "blue", tuple(place), tuple(rng.uniform(-3, 3, 3))))
    return Body("things", tuple(shapes))


def lamp(position, aim=(0, 0, -1), patch=(0, 0, np.inf, np.inf)):
    return [*position, *(np.array(aim) / np.linalg.norm(aim)), *patch]


def draw(bodies, camera, lamps=(), ambient=0.0, pinhole=PINHOLE, albedo=None):
    """One channel of the signal, with every lamp at unit strength; and the renderer."""
    renderer = Renderer(bodies, pinhole)
    renderer.see(np.array([HERE] * len(bodies)), camera)
    response = np.ones((len(lamps) + 1, len(MATERIALS) + 1, 3), np.float32)
    response[-1] = ambient
    for material, share in (albedo or {}).items():
        response[:, MATERIAL_INDEX[material]] *= share
    signal = np.zeros((3, pinhole.height + 8, pinhole.width + 8), np.float32)[:, :-8, :-8]
    renderer.shade(np.array(lamps, np.float32).reshape(-1, 10), response, None, signal)
    return signal[1], renderer


def irradiance(source, points, normals):
    offset = points - source[:3]
    distance = np.linalg.norm(offset, axis=-1)
    emitted = np.maximum(offset @ source[3:6] / distance, 0)
    return emitted * np.maximum(-(offset * normals).sum(-1) / distance, 0) / distance**2


def ground_points(camera):
    rays = world_rays(camera)
    return camera[:, 3] - rays * (camera[2, 3] / rays[..., 2:])


@pytest.mark.parametrize("seed", range(12))
def test_depth_matches_brute_force_at_any_size(seed):
    rng = np.random.default_rng(seed)
    pinhole = Pinhole(*rng.integers(16, 150, 2).tolist())
    things, camera = random_things(rng), transform((-0.2, 0, 0.4), tuple(rng.uniform(-0.5, 0.5, 3)))
    renderer = Renderer([things], pinhole)
    renderer.see(np.array([HERE]), camera)
    rays = world_rays(camera, pinhole)
    expected = np.min([first_hit(shape, camera[:, 3], rays) for shape in things.shapes], 0)
    assert np.isclose(renderer.depth(), expected, rtol=1e-3).mean() > 0.999
    assert ((renderer.labels() == COLORS.index("blue")) == np.isfinite(expected)).mean() > 0.999


def test_lamps_and_ambient_light_add_up_on_the_ground():
    camera = transform((0, 0, 1.0), (0.1, 0.8, 0.3))
    lamps = [lamp((1, 0.5, 2)), lamp((-1, 2, 1.5), (1, -1, -1))]
    signal, _ = draw([GROUND], camera, lamps, ambient=0.05)
    expected = 0.05 + sum(irradiance(np.array(each), ground_points(camera), (0, 0, 1)) for each in lamps)
    np.testing.assert_allclose(signal, expected, rtol=0.005)


@pytest.mark.parametrize("height_m", [0.5, 1.2, 2.9])
@pytest.mark.parametrize("roll", [0, 0.3, 1.4])
def test_light_on_near_carpet_is_as_true_where_it_is_interpolated_over_several_tiles(height_m, roll):
    camera, lamps = transform((0, 0, 0.3), (roll, 0.8, 0)), [lamp((0.4, 0.05, height_m))]
    signal, _ = draw([replace(GROUND, markings=field.CARPET.markings)], camera, lamps)
    expected = irradiance(np.array(lamps[0]), ground_points(camera), (0, 0, 1))
    np.testing.assert_allclose(signal, expected, rtol=0.005)


def test_a_frame_keeps_nothing_of_the_one_before():
    bodies, sources = [field.CARPET, random_things(np.random.default_rng(0))], np.float32([lamp((1, 1, 2.5))])
    response = np.random.default_rng(0).random((2, len(MATERIALS) + 1, 3), np.float32)
    used, signals = Renderer(bodies, PINHOLE), np.zeros((2, 3, 168, 216), np.float32)[..., :-8, :-8]
    for turn in range(6):
        for renderer, signal in zip((used, Renderer(bodies, PINHOLE)), signals, strict=True):
            renderer.see(np.array([HERE] * 2), transform((-0.5, 0, 0.3), (0, 0.2 * (turn % 3), turn)))
            renderer.shade(sources, response * (turn + 1), None, signal)
        np.testing.assert_array_equal(*signals)


@pytest.mark.parametrize(
    "solid", [Sphere(0.2), Cylinder(0.2, 0.3), Box((0.3, 0.25, 0.2)), Prism((0.5, 0.45, 0.3))]
)
def test_solids_follow_lamberts_law(solid):
    shape, source = Shape(solid, "blue", (1, 0, 0), (0.4, 0.7, 0.5)), lamp((0, 1, 1.5), (1, -1, -1.5))
    signal, _ = draw([Body("it", (shape,))], HERE, [source])
    rays = world_rays(HERE)
    with np.errstate(invalid="ignore"):
        points = rays * first_hit(shape, np.zeros(3), rays)[..., None]
        normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        expected = irradiance(np.array(source), points, normals)
    inside = np.isfinite(expected)
    assert expected[inside].max() > 0.1
    assert np.isclose(signal[inside], expected[inside], atol=0.004).mean() > 0.92  # All but the creases.


def test_the_highlight_lies_where_the_ball_mirrors_the_lamp():
    centre, source = np.array([0.6, 0, 0]), lamp((0, 30, 30), (0, -1, -1))
    shiny, matt = (
        draw([Body("ball", (Shape(Sphere(0.1), material, tuple(centre)),))], HERE, [source])[0]
        for material in ("orange", "blue")
    )
    normal = np.array([-1.0, 0, 0])
    for _ in range(20):
        point = centre + 0.1 * normal
        normal = sum(towards / np.linalg.norm(towards) for towards in (source[:3] - point, -point))
        normal /= np.linalg.norm(normal)
    row, column = np.unravel_index((shiny - matt).argmax(), shiny.shape)
    assert np.linalg.norm(PINHOLE.project(point, HERE)[0] - (column, row)) < 1.5


@pytest.mark.parametrize("seed", range(8))
def test_shadows_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    things, camera = random_things(rng), transform((-0.6, 0, 0.9), (0, 0.6, 0))
    position = rng.uniform((-2, -2, 1.2), (3, 2, 3)) * (15 if seed % 2 else 1)
    source = lamp(position, -position)
    lit, renderer = draw([GROUND, things], camera, [source])
    unshaded, _ = draw([GROUND, Body("things", things.shapes, casts_shadow=False)], camera, [source])
    points = camera[:, 3] + world_rays(camera) * renderer.depth()[..., None].astype(float)
    nearest = np.min([first_hit(shape, position, points - position) for shape in things.shapes], 0)
    facing = unshaded > 0.2 * unshaded.max()
    hidden = nearest < 1 - 0.002 / np.linalg.norm(position)
    assert hidden[facing].mean() > 0.01
    assert ((lit < unshaded / 2) == hidden)[facing].mean() > 0.995


def test_the_balls_shadow_is_centred_on_the_line_from_the_lamp():
    camera, position = transform((0, 0, 1), (0, np.pi / 2, 0)), np.array([-3, 1, 2.5])
    centre = np.array([0, 0, 0.3])
    ball = Body("ball", (Shape(Sphere(field.BALL_RADIUS_M), "blue", tuple(centre * 0.5)),))
    signal, renderer = draw([GROUND, ball], camera, [lamp(position)])
    dark = (signal == 0) & (renderer.labels() == COLORS.index("green"))
    expected = position + (centre * 0.5 - position) * position[2] / (position[2] - 0.15)
    np.testing.assert_allclose(ground_points(camera)[dark].mean(0), expected, atol=0.003)


def test_the_sun_lights_its_patch_alone():
    camera = transform((0, 0, 3), (0, np.pi / 2, 0))
    signal, _ = draw([GROUND], camera, [lamp((-30, 0, 40), (3, 0, -4), (0.2, -0.3, 0.5, 0.8))])
    points = ground_points(camera)
    beyond_m = (np.abs(points[..., :2] - (0.2, -0.3)) - (0.5, 0.8)).max(-1)
    assert (signal[beyond_m > 0.02] == 0).all()
    np.testing.assert_allclose(signal[beyond_m < -0.02], 0.8 / 50**2, rtol=0.03)


@pytest.mark.parametrize("size_m", [(0.5, 0.8), (0.5, 0.02)])
def test_the_rim_of_a_patch_is_sharp_on_near_carpet(size_m):
    camera, carpet = transform((0, 0, 0.3), (0, 0.6, 0)), replace(GROUND, markings=field.CARPET.markings)
    signal, _ = draw([carpet], camera, [lamp((0, 0, 50), patch=(0.2, -0.03, *size_m))])
    beyond_m = (np.abs(ground_points(camera)[..., :2] - (0.2, -0.03)) - size_m).max(-1)
    np.testing.assert_allclose(signal * 50**2, np.clip(0.5 - beyond_m / 0.03, 0, 1), atol=0.005)


def supersampled(bodies, camera, albedo, factor=8):
    fine = Pinhole(PINHOLE.width * factor, PINHOLE.height * factor)
    signal, _ = draw(bodies, camera, ambient=1, pinhole=fine, albedo=albedo)
    return signal.reshape(PINHOLE.height, factor, PINHOLE.width, factor).mean((1, 3))


def test_filtered_edges_are_close_to_supersampling():
    bodies, camera = [GROUND, random_things(np.random.default_rng(1))], transform((-1, 0, 1), (0, 0.6, 0))
    signal, renderer = draw(bodies, camera, ambient=1, albedo={"carpet": 0})
    expected = supersampled(bodies, camera, {"carpet": 0})
    unfiltered = renderer.labels() == COLORS.index("blue")
    assert np.abs(signal - expected).sum() < 0.45 * np.abs(unfiltered - expected).sum()


def test_tape_covers_the_right_share_of_each_pixel():
    camera = transform((-0.8, 0.3, 0.25), (0.05, 0.2, -0.2))
    signal, _ = draw([field.CARPET], camera, ambient=1, albedo={"carpet": 0})
    expected = supersampled([field.CARPET], camera, {"carpet": 0})
    assert signal.sum() == pytest.approx(expected.sum(), rel=0.03)
    assert np.corrcoef(signal.ravel(), expected.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("roll", [0.01, 0.05, 0.2, 0.5])
def test_a_far_line_never_breaks_into_dashes(roll):
    camera = transform((1.2, -0.5, 0.2), (roll, 0.2, np.pi / 2))  # The touch line is 0.2 pixels thick.
    dark = dict.fromkeys(("carpet", "floor", "wall"), 0)
    signal, _ = draw([field.CARPET, room.ROOM], camera, ambient=1, albedo=dark)
    per_column = signal.sum(0)[50:110]
    assert 0.1 < per_column.min() < per_column.max() < 1.25 * per_column.min()
