"""Print the speeds, drift and bob of `walk` and `glide`, then walk at random for ten minutes."""

import math
from collections.abc import Iterator

import numpy as np

from chromagym.arrays import Floats
from chromagym.sim.mechanics import Mechanics
from chromagym.world import field, robot, room
from chromagym.world.camera import FRAME_RATE_HZ
from chromagym.world.scene import Pose, on_ground, transform, wrap

SEED = 10_000
TOURS = 40
TEN_MINUTES = 600 * FRAME_RATE_HZ


def start(body: Mechanics, seed: int) -> np.random.Generator:
    rng = np.random.default_rng(seed)
    body.reset(transform()[None], Pose(0, 0), rng)
    return rng


def steady(body: Mechanics, action: tuple[float, float, float]) -> tuple[Floats, Floats]:
    """Mean speeds, and the sd of the camera's height, roll and pitch."""
    start(body, SEED)
    speeds, cameras = [], []
    for _ in range(22 * FRAME_RATE_HZ):
        before = body.pose
        body.step(np.array([*action, 0, 0, 0], float))
        distance, bearing = before.relative(*body.pose[:2])
        turn = wrap(body.pose.theta - before.theta)
        speeds.append(
            (distance * math.cos(bearing - turn / 2), distance * math.sin(bearing - turn / 2), turn)
        )
        cameras.append((body.camera[2, 3], *robot.roll_pitch_yaw(body.camera)[:2]))
    settled = 2 * FRAME_RATE_HZ
    return np.mean(speeds[settled:], axis=0) * FRAME_RATE_HZ, np.std(cameras[settled:], axis=0)


def tour(body: Mechanics, seed: int) -> tuple[float, ...]:
    """Ten random poses in 200 s, by odometry: its error after 2 m and at the end, and the bob."""
    rng = start(body, seed)
    walked_m, early, cameras, spins = 0.0, math.nan, [], []
    for goal in rng.uniform((-2.4, -1.5, -math.pi), (2.4, 1.5, math.pi), (10, 3)):
        for _ in range(20 * FRAME_RATE_HZ):
            believed, before = Pose(*body.odometry), body.pose
            distance, bearing = believed.relative(*goal[:2])
            turn = bearing if distance > 0.2 else wrap(goal[2] - believed.theta)
            speeds = (2 * distance * math.cos(bearing), 2 * distance * math.sin(bearing), 2 * turn)
            has_arrived = distance < 0.02 and abs(turn) < 0.03
            body.step(np.zeros(6) if has_arrived else np.array([*robot.body_action(*speeds), 0, 0, 0]))
            walked_m += math.dist(before[:2], body.pose[:2])
            if walked_m < 2:
                early = math.dist(body.odometry[:2], body.pose[:2]) / 2 * 100
            if not has_arrived:
                cameras.append((body.camera[2, 3], *robot.roll_pitch_yaw(body.camera)[:2]))
                spins.append(body.spin @ body.spin)
    height, roll, pitch = np.std(cameras, axis=0)
    error_m = math.dist(body.odometry[:2], body.pose[:2])
    return (
        early,
        error_m,
        1000 * height,
        math.degrees(roll),
        math.degrees(pitch),
        math.degrees(np.mean(spins) ** 0.5),
    )


def figures(locomotion: str) -> dict[str, float]:
    body = Mechanics([field.CARPET], locomotion)
    forward, bob = steady(body, (1, 0, 0))
    rows = {
        "forward, m/s": forward[0],
        "backward, m/s": -steady(body, (-1, 0, 0))[0][0],
        "sideways, m/s": steady(body, (0, 1, 0))[0][1],
        "turning, deg/s": math.degrees(steady(body, (0, 0, 1))[0][2]),
        "veer at top speed, deg/m": math.degrees(forward[2] / forward[0]),
        "top speed: camera height sd, mm": 1000 * bob[0],
        "top speed: camera roll sd, deg": math.degrees(bob[1]),
        "top speed: camera pitch sd, deg": math.degrees(bob[2]),
    }
    names = ("odometry error after 2 m, %", "odometry error after 200 s, m", "camera height sd, mm")
    names += ("camera roll sd, deg", "camera pitch sd, deg", "camera spin rms, deg/s")
    tours = np.mean([tour(body, SEED + number) for number in range(TOURS)], axis=0)
    return rows | {f"tours: {name}": value for name, value in zip(names, tours, strict=True)}


def commands(kind: str, body: Mechanics, obstacles: list[Pose], rng: np.random.Generator) -> Iterator[Floats]:
    while True:
        action = np.clip(rng.uniform(-1.3, 1.3, 6), -1, 1)
        obstacle = obstacles[rng.integers(len(obstacles))]
        for _ in range({"white noise": 1, "held": rng.integers(1, 150), "ramming": 600}[kind]):
            if kind == "ramming":
                action[:3] = robot.body_action(1, 0, body.pose.relative(*obstacle[:2])[1])
            yield action


def endure(kind: str) -> str:
    """Ten minutes of commands in a full room."""
    rng, targets = np.random.default_rng(SEED), field.layout()
    others = [robot.standing_robot(f"robot-{number}", "red") for number in range(4)]
    bodies = [field.CARPET, room.ROOM, field.BALL, *(t.body for t in targets), *room.clutter(18), *others]
    places = [
        *(t.pose for t in targets),
        *room.scatter(18, rng),
        *(Pose(x, y, x) for x in (-1, 1) for y in (-1, 1)),
    ]
    body = Mechanics(bodies)
    ball = on_ground(Pose(0.5, 0), field.BALL_RADIUS_M)
    body.reset(np.array([transform(), transform(), ball, *map(on_ground, places)]), Pose(0, 0), rng)
    beyond = [Pose(5, 0), Pose(-5, 0), Pose(0, 5), Pose(5, -5)]
    joints, lean, fallen = [], 0.0, 0
    for _, action in zip(range(TEN_MINUTES), commands(kind, body, places + beyond, rng), strict=False):
        body.step(action)
        joints.append(body.joints)
        lean, fallen = max(lean, math.hypot(*body.tilt)), fallen + body.fallen
    share = (np.abs(np.diff(joints, axis=0)) * FRAME_RATE_HZ / robot.JOINT_SPEEDS).max()
    return f"{fallen} frames fallen, lean up to {math.degrees(lean):.1f} deg, joint speeds up to {share:.0%}"


def main() -> None:
    walk, glide = figures("walk"), figures("glide")
    print(f"{'':40}{'walk':>9}{'glide':>9}")
    for name in walk:
        print(f"{name:40}{walk[name]:9.3f}{glide[name]:9.3f}")
    for kind in ("white noise", "held", "ramming"):
        print(f"10 minutes, {kind}: {endure(kind)}")


if __name__ == "__main__":
    main()
