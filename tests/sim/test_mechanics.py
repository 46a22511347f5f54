import copy
import math
import pickle

import numpy as np
import pytest

from chromagym.checks import InputError
from chromagym.sim.mechanics import LOCOMOTIONS, Mechanics
from chromagym.world import field, robot, room
from chromagym.world.scene import Pose, on_ground, transform, wrap

TARGETS = field.layout()
OTHER, CARTON = Pose(-1, 1, 2), Pose(-1, -1, 0.3)
BODIES = [field.CARPET, room.ROOM, field.BALL, robot.standing_robot("other", "navy"), *room.clutter(1)]
BODIES += [target.body for target in TARGETS]
BALL = 2
TROTS = ("walk", "glide")


def begin(body, start=(0, 0, 0), ball=(-2, -1.5), seed=0):
    placements = [transform(), transform(), transform((*ball, field.BALL_RADIUS_M))]
    placements += map(on_ground, [OTHER, CARTON, *(target.pose for target in TARGETS)])
    body.reset(np.array(placements), Pose(*start), np.random.default_rng(seed))
    return body


def made(locomotion, **where):
    return begin(Mechanics(BODIES, locomotion), **where)


def hold(body, frames, *action, read=lambda body: body.pose):
    padded = np.zeros(15 if body.locomotion == "joints" else 6)
    padded[: len(action)] = action
    readings = []
    for _ in range(frames):
        body.step(padded)
        readings.append(read(body))
    return np.array(readings)


def everything(body):
    return np.concatenate([body.poses.ravel(), body.joints, body.tilt, body.odometry, body.spin])


def wander(body, frames, seed, read=everything):
    """Mostly forward, with a new command every few frames."""
    rng, size = np.random.default_rng(seed), 14 if body.locomotion == "joints" else 5
    runs = [hold(body, 5, 1, *rng.uniform(-0.4, 0.4, size), read=read) for _ in range(frames // 5)]
    return np.concatenate(runs)


@pytest.mark.parametrize(("axis", "least"), [(0, 0.35), (1, 0.15), (2, math.radians(120))])
def test_top_speeds_and_glide_matches_them(axis, least):
    speeds = []
    for locomotion in TROTS:
        poses = hold(made(locomotion), 126, *np.eye(3)[axis])
        speeds.append((np.unwrap(poses[:, axis])[-1] - np.unwrap(poses[:, axis])[29]) * 30 / 96)
    assert speeds[0] >= least
    assert speeds[1] == pytest.approx(speeds[0], rel=0.1)


@pytest.mark.parametrize("speeds", [(0.2, 0, 0), (-0.2, 0, 0), (0, -0.1, 0)])
def test_body_action_asks_for_real_speeds_and_the_walk_is_straight(speeds):
    poses = hold(made("walk"), 150, *robot.body_action(*speeds))
    forward, left, turn = (poses[-1] - poses[29]) / 4
    assert (forward, left) == pytest.approx(speeds[:2], abs=0.02)
    assert abs(turn) < (0.05 if speeds[1] else 0.015)


def test_glide_bobs_like_walk():
    def sway(body):
        return body.camera[2, 3], *robot.roll_pitch_yaw(body.camera)[:2]

    walk, glide = (hold(made(kind, start=(-2, 0, 0)), 300, 1, read=sway)[60:].std(axis=0) for kind in TROTS)
    assert walk[0] > 0.0005
    assert glide == pytest.approx(walk, rel=0.1)


@pytest.mark.parametrize("locomotion", LOCOMOTIONS)
def test_zero_stands_still_from_the_first_frame(locomotion):
    body = made(locomotion, start=(0.5, -0.2, 1))
    first = body.camera
    cameras = hold(body, 300, read=lambda body: body.camera)
    assert np.abs(cameras - first).max() < 0.005
    assert np.abs(np.diff(cameras[10:], axis=0)).max() < 0.001
    assert body.odometry == pytest.approx((0.5, -0.2, 1), abs=0.003)


@pytest.mark.parametrize("locomotion", TROTS)
def test_the_head_reaches_the_angles_asked_for(locomotion):
    body = made(locomotion)
    for angles in [(-0.5, 1.0, 0.3), robot.JOINT_LIMITS[:3, 0], robot.JOINT_LIMITS[:3, 1]]:
        hold(body, 20, 0, 0, 0, *robot.head_action(*angles))
        assert body.joints[:3] == pytest.approx(angles, abs=0.005)


def test_spin_is_the_cameras_angular_velocity():
    body = made("glide")
    hold(body, 10, 0, 0, 0, *robot.head_action(0, 0, 0.3))
    hold(body, 1, 0, 0, 0, *robot.head_action(0, 0.2, 0.3))
    assert body.spin == pytest.approx(0.2 * 30 * np.array([math.sin(0.3), 0, math.cos(0.3)]), abs=1e-6)


@pytest.mark.parametrize("longest", [1, 90])
def test_random_commands_neither_topple_it_nor_overrun_the_servos(longest):
    body, rng, runs = made("walk"), np.random.default_rng(longest), []
    while sum(map(len, runs)) < 900:
        frames, action = rng.integers(1, longest + 1), rng.uniform(-1, 1, 6)
        runs.append(hold(body, frames, *action, read=lambda body: [*body.joints, *body.tilt]))
    joints, tilt = np.hsplit(np.concatenate(runs), [15])
    assert np.abs(tilt).max() < 0.25
    assert (np.abs(np.diff(joints, axis=0)) * 30 <= robot.JOINT_SPEEDS).all()


def test_joints_follow_their_targets_and_can_topple_the_robot():
    body = made("joints")
    hold(body, 30, *[0] * 5, 0.5)
    assert body.joints[5] == pytest.approx((robot.STANCE[5] + robot.JOINT_LIMITS[5, 1]) / 2, abs=0.01)
    assert not body.fallen
    rng = np.random.default_rng(0)
    assert any(
        hold(body, 15, *rng.choice((-1, 1), 15), read=lambda body: body.fallen).any() for _ in range(200)
    )


def test_odometry_follows_a_trot_played_on_the_joints():
    targets = hold(made("glide"), 120, 0.4, 0, 0.15, read=lambda body: body.joints) - robot.STANCE
    spans = np.where(
        targets > 0, robot.JOINT_LIMITS[:, 1] - robot.STANCE, robot.STANCE - robot.JOINT_LIMITS[:, 0]
    )
    body = made("joints")
    for action in targets / spans:
        body.step(action)
    assert math.hypot(*body.pose[:2]) > 0.4
    assert math.dist(body.odometry[:2], body.pose[:2]) < 0.15
    assert abs(wrap(body.odometry[2] - body.pose.theta)) < 0.3 * body.pose.theta


@pytest.mark.parametrize("locomotion", TROTS)
def test_odometry_is_good_over_two_metres_but_differs_between_episodes(locomotion):
    body, errors = Mechanics(BODIES, locomotion), []
    for seed in range(6):
        hold(begin(body, seed=seed), 200, 0.8)
        errors.append(body.odometry[:2] - body.pose[:2])
    assert np.linalg.norm(errors, axis=1).mean() < 0.2
    assert np.std(errors, axis=0).min() > 0.005


@pytest.mark.parametrize("locomotion", TROTS)
def test_the_observation_gives_the_cameras_place_over_the_ground(locomotion):
    def error(body):
        ground = on_ground(body.pose)
        seen = ground[:, :3] @ robot.camera_over_ground(body.joints, body.tilt)
        seen[:, 3] += ground[:, 3]
        return np.abs(seen - body.camera)

    errors = wander(made(locomotion), 100, 0, read=error)
    assert errors[:, :, :3].max() < 0.01
    assert errors[:, :, 3].max() < 0.005


@pytest.mark.parametrize("locomotion", TROTS)
def test_a_pushed_ball_rolls_on_and_stops(locomotion):
    body = made(locomotion, ball=(0.5, 0))
    hold(body, 60, 1)
    released = body.poses[BALL, :, 3].copy()
    balls = hold(body, 150, read=lambda body: body.poses[BALL].copy())
    assert released[0] > 0.8
    assert 0.08 < math.dist(released, balls[-1, :, 3]) < 0.6
    assert np.abs(balls[0, :, :3] - balls[3, :, :3]).max() > 0.2
    assert (balls[-1] == balls[-10]).all()
    assert balls[-1, 2, 3] == pytest.approx(field.BALL_RADIUS_M, abs=0.001)


@pytest.mark.parametrize("locomotion", TROTS)
def test_a_moved_ball_rests_there_and_can_be_pushed(locomotion):
    body = made(locomotion, ball=(0.3, 0))
    hold(body, 30, 1)
    body.move(BALL, transform((1.2, 0, field.BALL_RADIUS_M)))
    hold(body, 30, 1)
    assert body.poses[BALL, :2, 3] == pytest.approx((1.2, 0), abs=0.001)
    hold(body, 60, 1)
    assert body.poses[BALL, 0, 3] > 1.3


@pytest.mark.parametrize("locomotion", TROTS)
def test_the_ball_is_not_squeezed_through_the_goal(locomotion):
    body = made(locomotion, start=(2.3, 0, 0), ball=(2.6, 0))
    balls = hold(body, 150, 1, read=lambda body: body.poses[BALL, :, 3].copy())
    assert 2.93 < balls[:, 0].max() < 2.985
    assert balls[:, 2].min() > 0.03


@pytest.mark.parametrize("locomotion", TROTS)
@pytest.mark.parametrize(
    ("start", "obstacle", "thickness_m"),
    [
        ((2.5, 0, 0), (3.0, 0), 0.0),
        ((1.35, 1.5, 1.57), (1.35, 1.95), 0.05),
        ((-0.4, 1, 3.14), OTHER[:2], 0.09),
        ((-0.4, -1, 3.14), CARTON[:2], 0.1),
        ((3.7, 1, 0), (4.2, 1), 0.0),
    ],
    ids=["goal", "beacon", "robot", "clutter", "wall"],
)
def test_things_are_solid(locomotion, start, obstacle, thickness_m):
    body, ranges = made(locomotion, start=start), []
    for _ in range(120):
        range_m, bearing = body.pose.relative(*obstacle)
        hold(body, 1, *robot.body_action(1, 0, 3 * bearing))
        ranges.append(range_m - thickness_m)
        assert math.dist(body.camera[:2, 3], obstacle) > thickness_m
        assert not body.fallen
    assert 0.09 < min(ranges) < 0.3


@pytest.mark.parametrize("locomotion", LOCOMOTIONS)
def test_a_reset_forgets_the_last_episode(locomotion):
    where = {"start": (2.5, 0.2, 0.2), "ball": (2.8, 0.3)}
    body = made(locomotion, **where)
    first = wander(body, 140, 0)
    wander(begin(body, ball=(0.3, 0), seed=1), 50, 1)
    assert (wander(begin(body, **where), 140, 0) == first).all()


@pytest.mark.parametrize("locomotion", LOCOMOTIONS)
@pytest.mark.parametrize("frames", [35, 140])
def test_copies_go_on_bit_for_bit_and_copying_changes_nothing(locomotion, frames):
    body, uncopied = (made(locomotion, start=(2.5, 0.2, 0.2), ball=(2.8, 0.3)) for _ in range(2))
    for each in (body, uncopied):
        wander(each, frames, 0)
        each.move(4, on_ground(Pose(0, 1)))
    copies = [body, copy.deepcopy(body), pickle.loads(pickle.dumps(body))]
    expected = wander(uncopied, 125, 1)
    for each in copies:
        assert (wander(each, 125, 1) == expected).all()


def test_misuse_is_named():
    with pytest.raises(InputError, match="did you mean 'glide'"):
        Mechanics(BODIES, "glid")
    body = copy.deepcopy(Mechanics(BODIES))
    with pytest.raises(InputError, match="reset"):
        body.step(np.zeros(6))
    with pytest.raises(InputError, match="shape"):
        begin(body).step(np.zeros(3))
    with pytest.raises(InputError, match="drawable"):
        body.look(np.zeros(3), np.eye(3), 4, 4)
    body.close()
    with pytest.raises(InputError, match="closed"):
        body.step(np.zeros(6))
