"""Write `adaptive.webp`: the camera, and what `static` and `adaptive` make of the very same frames."""

from pathlib import Path

import cv2
import gymnasium as gym
import numpy as np
from PIL import Image

import chromagym
from chromagym.scenarios import panels
from chromagym.scenarios.episode import play

DAY = {"lux": 1000, "kelvin": 3200}
LIGHTING = [
    {"at": 2.5, "over": 2, "lux": 350, "kelvin": 2300},
    {"at": 6.5, "lux": 2200, "kelvin": 6500},
    {"at": 9, "lux": 600, "spectrum": "FL11"},
]
SEED, LENGTH_S, EVERY = 10_000, 11, 3


def main() -> None:
    frames = []
    keywords = {
        "lighting": LIGHTING,
        "rounds": 9,
        "time_limit_s": LENGTH_S,
        "start": (0, 0, 0),
        "ball": (2, 0.5),
    }
    with gym.make("chromagym:AiboFindBall-v0", **keywords, truth=True) as env:
        adaptive, static = (
            chromagym.make_agent(name, env, calibrate=[DAY]) for name in ("adaptive", "static")
        )
        for index, step in enumerate(play(env, adaptive, SEED)):
            static.act(step.observation)
            if index % EVERY == 0:
                image, truth = step.observation["image"], step.info["truth"]
                camera = cv2.resize(image, panels.PANEL_SIZE, interpolation=cv2.INTER_AREA)
                blind, frame = (
                    panels.side_by_side(camera, image, each.percept) for each in (static, adaptive)
                )
                _, middle, right = np.split(np.arange(frame.shape[1]), 3)
                frame[:, middle] = blind[:, right]
                light = f"Camera · {truth['lux']:.0f} lux · {truth['kelvin']:.0f} K"
                panels.caption(frame, light, "static", "adaptive")
                frames.append(Image.fromarray(frame))
    path = Path(__file__).with_name("adaptive.webp")
    frames[0].save(
        path, save_all=True, append_images=frames[1:], duration=round(EVERY * 1000 / 30), quality=40
    )


if __name__ == "__main__":
    main()
