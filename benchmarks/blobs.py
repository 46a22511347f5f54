"""How often `observation="blobs"` finds the ball with its default colour map, under each set of lights."""

import gymnasium as gym
import numpy as np

from chromagym import COLORS

SEEDS, STEPS = range(10_000, 10_100), 12
TURNING = np.array([0.3, 0, 0.8, 0, 0, 0], np.float32)
LEAST_SHARE, NEAR = 1 / 1100, 0.1


def outcomes(env: gym.Env, lighting: str) -> tuple[list[bool], list[bool]]:
    """In frames with the ball, whether the orange blob is on it; in the others, whether there is one."""
    found, imagined = [], []
    for seed in SEEDS:
        env.reset(seed=seed, options={"lighting": lighting})
        for _ in range(STEPS):
            observation, *_, info = env.step(TURNING)
            seen, x, y = observation["blobs"][:3]
            ball = info["truth"]["labels"] == COLORS.index("orange")
            if ball.mean() >= LEAST_SHARE:
                places = (np.argwhere(ball) + 0.5) / ball.shape * 2 - 1
                found.append(seen and np.linalg.norm(places - (y, x), axis=1).min() < NEAR)
            elif not ball.any():
                imagined.append(seen)
    return found, imagined


def main() -> None:
    print(
        "| Camera | Light | Ball found | Frames | Orange with no ball | Frames |\n|---|---|---|---|---|---|"
    )
    for camera in ("small", "full"):
        keywords = {"camera": camera, "locomotion": "glide", "frame_skip": 8, "truth": True}
        with gym.make("chromagym:AiboFindBall-v0", observation="blobs", **keywords) as env:
            for lighting in ("default", "unseen-in-range", "out-of-range"):
                cells = " | ".join(f"{np.mean(each):.0%} | {len(each)}" for each in outcomes(env, lighting))
                print(f"| `{camera}` | `{lighting}` | {cells} |")


if __name__ == "__main__":
    main()
