"""`AdaptiveSegmenter` alone on simulated frames, with no hints: mean IoU under each light, and its speed."""

import time

import cv2
import gymnasium as gym
import numpy as np

from chromagym.vision import UNLABELLED, AdaptiveSegmenter, ColorMap

PARTS = ("search", "track", "refine", "local", "widen")
LIGHTS = {
    "Learning light": {},
    "400 lux, 2300 K": {"lux": 400, "kelvin": 2300},
    "1600 lux, 4000 K": {"lux": 1600, "kelvin": 4000},
    "200 lux, 2000 K": {"lux": 200, "kelvin": 2000},
    "200 lux, 6500 K": {"lux": 200, "kelvin": 6500},
    "3200 lux, 2000 K": {"lux": 3200, "kelvin": 2000},
    "3200 lux, 6500 K": {"lux": 3200, "kelvin": 6500},
    "FL4": {"spectrum": "FL4"},
    "FL11": {"spectrum": "FL11"},
    "LED-B4": {"spectrum": "LED-B4"},
    "Two lamps": {
        "lighting": [{"at": 0, "lamps": {n: {"spectrum": "D65"} for n in ("north-west", "south-west")}}]
    },
    "Sun patch": {"lighting": [{"at": 0, "sun": {"lux": 2500}}]},
    "Flicker, 1/200 s": {
        "lighting": {"flicker": 1, "mains_hz": 60.2},
        "lux": 2000,
        "camera": {"shutter": "fast"},
    },
}


def film(light, seeds, frames, skip=1):
    """For each seed, the frames and true labels of a robot that walks in a circle and looks about."""
    films = []
    with gym.make(
        "chromagym:AiboColorLearning-v0", truth=True, locomotion="glide", frame_skip=skip, **light
    ) as env:
        for seed in seeds:
            env.reset(seed=seed)
            steps = [
                env.step(
                    np.array(
                        [
                            0.3,
                            0,
                            0.6,
                            0,
                            0.4 * np.sin(step * skip / 15),
                            0.25 * np.sin(step * skip / 23 + seed),
                        ]
                    )
                )
                for step in range(frames)
            ]
            films.append([(step[0]["image"], step[4]["truth"]["labels"]) for step in steps])
    return films


def learn(light, seeds):
    """From true labels, kept off the edges as a person's would be. Lines are all edge."""
    images, masks = zip(*(shot for own in film(light, seeds, 12, 12) for shot in own), strict=True)
    inner = [
        (cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0) | (mask == 2) for mask in masks
    ]
    return ColorMap.learn(images, np.where(inner, masks, UNLABELLED))


def mean_iou(films, segment, reset=lambda: None):
    counts = np.zeros(81, int)
    for own in films:
        reset()
        for image, truth in own:
            counts += np.bincount((truth * 9 + segment(image)).ravel(), minlength=81)
    counts = counts.reshape(9, 9)
    hits, present = counts.diagonal()[1:], counts.sum(axis=1)[1:]
    return float((hits / np.maximum(present + counts.sum(axis=0)[1:] - hits, 1))[present > 500].mean())


def report_speed(color_map):
    frames = [image for image, _ in film({"lighting": "sudden"}, [10_000], 600)[0]]
    large = [cv2.resize(image, (1920, 1080)) for image in frames[40:100]]
    print("\n| Size | Static, ms | Adaptive, ms | Adaptive at worst, ms |\n|---|---|---|---|")
    for images in (frames, large):
        static = milliseconds(color_map.segment, images)
        adaptive = milliseconds(AdaptiveSegmenter(color_map).segment, images)
        size = "{1} × {0}".format(*images[0].shape)
        print(f"| {size} | {static.mean():.2f} | {adaptive.mean():.2f} | {adaptive.max():.1f} |")


def milliseconds(segment, images):
    stamps = [time.thread_time()]
    for image in images:
        segment(image)
        stamps.append(time.thread_time())
    return 1000 * np.diff(stamps)


def main():
    color_map = learn({}, range(10))
    heads = [
        "Light",
        "Learned there",
        "Static",
        "Adaptive",
        "First frames",
        *(f"No `{name}`" for name in PARTS),
    ]
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    for name, light in LIGHTS.items():
        films = film(light, range(10_000, 10_006), 40, 3)
        scores = [mean_iou(films, own.segment) for own in (learn(light, range(10)), color_map)]
        stills = [[shot] for own in films for shot in own[::2]]
        for shown, off in [(films, {}), (stills, {}), *((films, {part: False}) for part in PARTS)]:
            segmenter = AdaptiveSegmenter(color_map, **off)
            scores.append(mean_iou(shown, segmenter.segment, segmenter.reset))
        print(f"| {name} | " + " | ".join(f"{score:.2f}" for score in scores) + " |")
    report_speed(color_map)


if __name__ == "__main__":
    main()
