"""Measure how the body moves and sways in the trot, and write assets/trot.npz.

Odometry and `glide` both use the table. Run this after any change to the URDF, the gait or the physics.
"""

import math

import numpy as np
import scipy.sparse as sparse
from scipy.sparse.linalg import splu

from chromagym.arrays import Floats, Ints
from chromagym.sim import mechanics
from chromagym.sim.state import CYCLE, FRAME_S, KNOTS, TERMS
from chromagym.world import field, kinematics, robot
from chromagym.world.scene import Pose, transform, wrap

COMMANDS = 2000
STIFFNESS = 0.05
"""How much the fit resists bending between knots, which also fills in paces that never occur."""
ROWS = KNOTS**3 + 3


def walk(rng: np.random.Generator) -> tuple[Ints, sparse.csr_array, Floats, Floats]:
    """Frame by frame, a random walk's phase, weights on the table, upset, and outputs."""
    body = mechanics.Mechanics([field.CARPET])
    body.reset(transform()[None], Pose(0, 0), rng)
    frames = []
    for _ in range(COMMANDS):
        action = np.clip(rng.uniform(-1.3, 1.3, 6), -1, 1) * (rng.random(6) < (0.8, 0.5, 0.6, 0.1, 0.2, 0.2))
        action[1:3] *= rng.choice((0.3, 1, 1))
        fading, frame_count = np.ones(6), rng.integers(20, 90)
        if rng.random() < 0.25:  # Heading for a far point: sidestep and turn die away at full speed.
            action = np.array([1, rng.uniform(-1, 1), rng.normal(0, 0.1), 0, 0, 0])
            fading[1:3], frame_count = rng.uniform(0.96, 1), 2 * frame_count
        for _ in range(frame_count):
            action *= fading
            before = body.pose
            body.step(action)
            distance, bearing = before.relative(*body.pose[:2])
            turn = wrap(body.pose.theta - before.theta)
            moved = (distance * math.cos(bearing - turn / 2), distance * math.sin(bearing - turn / 2), turn)
            hop = kinematics.clearance(body.poses[1:], robot.PAWS)
            output = (*np.divide(moved, FRAME_S), *robot.roll_pitch_yaw(body.poses[1])[:2], hop)
            frames.append((*map(body.read, ("phase", "rows", "weights", "upset")), output))
    phases, rows, weights, upset, outputs = map(np.array, zip(*frames, strict=True))
    starts = np.arange(len(frames) + 1) * TERMS
    terms = sparse.csr_array((weights.ravel(), rows.ravel(), starts), (len(frames), ROWS))
    return phases, terms, upset, outputs


def fit(phases: Ints, terms: sparse.csr_array, outputs: Floats) -> Floats:
    """Least squares for each phase. The mirror image of a trot is the same trot half a cycle later."""
    flipped = np.arange(KNOTS**3).reshape(KNOTS, KNOTS, KNOTS)[:, ::-1, ::-1].ravel()
    mirror = sparse.block_diag([sparse.eye_array(KNOTS**3).tocsr()[flipped], np.diag([1, -1, -1])])
    phases = np.concatenate([phases, (phases + CYCLE // 2) % CYCLE])
    terms = sparse.vstack([terms, terms @ mirror], format="csr")
    outputs = np.concatenate([outputs, outputs * (1, -1, -1, -1, 1, 1)])
    bend = np.diff(np.eye(KNOTS), 2, axis=0)
    along = sparse.csr_array(bend.T @ bend)
    bending = sparse.block_diag([sparse.kronsum(sparse.kronsum(along, along), along), np.eye(3) * 1e-6])
    response = []
    for phase in range(CYCLE):
        some = terms[phases == phase]
        response.append(
            splu((some.T @ some + STIFFNESS * bending).tocsc()).solve(some.T @ outputs[phases == phase])
        )
    return np.array(response)


def main() -> None:
    phases, terms, upset, outputs = walk(np.random.default_rng(0))
    response = fit(phases, terms, outputs)
    residuals = outputs.copy()
    for phase in range(CYCLE):
        residuals[phases == phase] -= terms[phases == phase] @ response[phase]
    # Slip matters by what it adds up to.
    slip = np.add.reduceat(residuals[:, :3], np.arange(0, len(residuals), 30 * CYCLE))
    sway = residuals[:, 3:]
    scatter = np.sqrt(np.concatenate([(slip**2).sum(axis=0), (sway**2).sum(axis=0)]) / (upset**2).sum())
    np.savez_compressed(mechanics.RESPONSE, response=response.astype(np.float16), scatter=scatter)
    print(f"Wrote {mechanics.RESPONSE}. Scatter: {scatter.round(4)}")


if __name__ == "__main__":
    main()
