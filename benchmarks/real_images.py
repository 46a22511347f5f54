"""Segmentation of real pictures: `python benchmarks/real_images.py DATA/images [OVERLAY_FOLDER]`.

The photos are real. Where they are relit, the new light is synthetic.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from chromagym.vision import UNLABELLED, AdaptiveSegmenter, ColorMap
from chromagym.vision.illumination import Illumination, Snapshot
from chromagym.vision.images import as_rgb

MIXING = np.array([[0.8, 0.17, 0.03], [0.1, 0.8, 0.1], [0.03, 0.17, 0.8]])
"""Gains applied between this and its inverse are not gains on the camera's channels."""
WARM, COOL = np.array([1.5, 1, 0.45]), np.array([0.6, 1, 1.8])
CARPET, LINE = 1, 2
ONE_SIDED_95 = 1.645


def read(path):
    return np.ascontiguousarray(cv2.imread(str(path))[..., ::-1])


def lamp(gains):
    return lambda linear, *_: linear @ (np.linalg.inv(MIXING) @ np.diag(gains) @ MIXING).T


def exposed(linear):
    """As a camera that sets its own exposure would take it."""
    return linear / np.quantile(linear.max(axis=2), 0.97)


LIGHTS = {
    "Unchanged": lambda linear, *_: linear,
    "4× darker": lambda linear, *_: linear / 4,
    "4× brighter, clipped": lambda linear, *_: linear * 4,
    "Warm gains": lambda linear, *_: linear * WARM,
    "Warm, not diagonal": lamp(WARM / 2),
    "Cool, not diagonal": lamp(COOL),
    "Green lamp, not diagonal": lamp([0.45, 1, 0.45]),
    "Red lamp, auto-exposure": lambda linear, *_: exposed(linear * [1, 0.25, 0.15]),
    "Two lamps": lambda linear, across, _: linear * (across * WARM + (1 - across) * COOL / 2),
    "Patch of 3× the light": lambda linear, across, down: linear * (0.5 + (across + down / 2 > 0.8)),
    "Flicker bands, ±50%": lambda linear, _, down: linear * (0.7 + 0.35 * np.sin(15 * down)),
}


def relit(image, light):
    """Under another light, in linear sRGB, with fresh noise."""
    levels = np.arange(256) / 255
    linear = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)[image]
    down, across = np.indices(image.shape[:2])[..., None] / np.reshape(image.shape[:2], (2, 1, 1, 1))
    linear = np.clip(light(linear, across, down), 0, 1)
    encoded = 255 * np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.clip(np.rint(np.random.default_rng(0).normal(encoded, 1.5)), 0, 255).astype(np.uint8)


def mean_iou(labels, truth):
    """Over the colours in `truth`, where it is labelled."""
    labels, truth = labels[truth != UNLABELLED], truth[truth != UNLABELLED]
    colors = np.unique(truth[truth > 0])
    return np.mean(
        [
            np.sum((labels == own) & (truth == own)) / np.sum((labels == own) | (truth == own))
            for own in colors
        ]
    )


def ers7_robots(images):
    """Each robot's pixels, and the surface of each."""
    robots = [as_rgb(read(path), "ycbcr") for path in sorted((images / "ers7_pixels").glob("*.png"))]
    return robots, np.repeat(np.arange(1, 8, dtype=np.uint8), 1000).reshape(70, 100)


def tabletops(images) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each photo at half size, and its regions of 1% or more. The largest, the background, is label 0."""
    for path in sorted((images / "tabletop").glob("*_label.png")):
        ids = read(path)[::2, ::2] @ np.array([1 << 16, 1 << 8, 1])
        regions, sizes = np.unique(ids, return_counts=True)
        truth = np.full(ids.shape, UNLABELLED, np.uint8)
        for label, index in enumerate(np.argsort(-sizes)[: np.sum(sizes > 0.01 * ids.size)]):
            truth[cv2.erode((ids == regions[index]).astype(np.uint8), np.ones((3, 3))) > 0] = label
        yield np.ascontiguousarray(read(str(path).replace("_label", ""))[::2, ::2]), truth


def hall_mask(image):
    """Model-labelled by a rule that knows no hall: the green below the horizon, and the ceiling as other."""
    red, green, blue = np.moveaxis(cv2.blur(image, (3, 3)).astype(float), 2, 0)
    rows = np.arange(len(image))[:, None] / len(image)
    mask = np.full(image.shape[:2], UNLABELLED, np.uint8)
    is_green = (green > 1.2 * red) & (green > 1.12 * blue) & (green > 35) & (rows > 0.56) & (rows < 0.88)
    mask[cv2.erode(is_green.astype(np.uint8), np.ones((3, 3))) > 0] = CARPET
    mask[(rows[:, 0] > 0.15) & (rows[:, 0] < 0.42)] = 0
    return mask


def halls(images):
    return {
        hall.name: [read(path) for path in sorted(hall.glob("*.png"))]
        for hall in sorted((images / "venues").iterdir())
    }


def both(color_map, image, shown):
    """Static labels, and adaptive ones with no earlier picture to go by."""
    static, adaptive = color_map.segment(image), AdaptiveSegmenter(color_map).segment(image)
    palette = np.random.default_rng(3).integers(70, 256, (256, 3), np.uint8) * (np.arange(256) > 0)[:, None]
    panels = [image, palette[static].astype(np.uint8), palette[adaptive].astype(np.uint8)]
    shown.append(np.hstack([cv2.resize(panel, (104, 80), interpolation=cv2.INTER_AREA) for panel in panels]))
    return static, adaptive


def table(*heads):
    print("\n| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")


def row(name, values, form=".2f"):
    print(f"| {name} | " + " | ".join(f"{value:{form}}" for value in values) + " |")


def report_ers7(images, _):
    robots, truth = ers7_robots(images)
    table("Robots learned from", "Static", "Adaptive")
    for count in (5, 3, 1):
        right = []
        for first in range(len(robots)):
            turned = robots[first:] + robots[:first]
            color_map = ColorMap.learn(turned[:count], [truth] * count)
            right += [np.mean(both(color_map, other, []) == truth, axis=(1, 2)) for other in turned[count:]]
        row(count, np.mean(right, axis=0), ".2%")


def report_relit(images, shown):
    photos = list(tabletops(images))
    maps = [ColorMap.learn(photo, truth) for photo, truth in photos]
    bare = [ColorMap.learn(photo, np.where(truth == 0, UNLABELLED, truth)) for photo, truth in photos]
    table("Light", "Static", "Adaptive", "Static, no background", "Adaptive, no background")
    for name, light in LIGHTS.items():
        scores = []
        for (photo, truth), full, colors in zip(photos, maps, bare, strict=True):
            image = relit(photo, light)
            scores.append(
                [mean_iou(labels, truth) for labels in both(full, image, []) + both(colors, image, shown)]
            )
        row(name, np.mean(scores, axis=0))
    strangers = [frames[0] for frames in halls(images).values()] + [read(images / "sift/stuff.png")]
    strangers += [
        read(path) for path in sorted((images / "fields").glob("*.png")) if "label" not in path.name
    ]
    claimed = [
        np.mean(np.array(both(own, image, shown)) > 0, axis=(1, 2)) for image in strangers for own in bare
    ]
    table("Pictures of other things", "Static", "Adaptive")
    row("Pixels given a colour", np.mean(claimed, axis=0), ".1%")


def report_halls(images, shown):
    frames = halls(images)
    masks = {name: [hall_mask(image) for image in own] for name, own in frames.items()}
    table("Learned in", "Shown", "Static", "Adaptive", "The paper's test objects")
    for home, away in itertools.product(frames, repeat=2):
        color_map = ColorMap.learn(frames[home][:15], masks[home][:15])
        tests = list(zip(frames[away][15:], masks[away][15:], strict=True))
        scores = [
            [mean_iou(labels, mask) for labels in both(color_map, image, [] if index % 8 else shown)]
            for index, (image, mask) in enumerate(tests)
        ]
        light = Illumination.of([Snapshot.of(image) for image in frames[home][:15]])
        objects = np.mean([light.deviations(Snapshot.of(image))[0] > ONE_SIDED_95 for image, _ in tests])
        static, adaptive = np.mean(scores, axis=0)
        print(f"| {home} | {away} | {static:.2f} | {adaptive:.2f} | {objects:.0%} |")


def report_sun(images, shown):
    fields = {}
    for name in ("torso1", "torso2_sunlit"):
        truth = np.array([0, LINE, CARPET], np.uint8)[read(images / f"fields/{name}_label.png")[..., 0]]
        fields[name] = read(images / f"fields/{name}.png"), truth
    sunlit, truth = fields["torso2_sunlit"]
    shade = truth.copy()
    shade[:, : int(0.22 * shade.shape[1])] = shade[:, int(0.62 * shade.shape[1]) :] = UNLABELLED
    shade[:200][shade[:200] != 0] = UNLABELLED  # The person stands there.
    table("Field in the sunlit frame, learned from", "Static", "Adaptive")
    for name, lesson in {"Its shaded middle": (sunlit, shade), "The other frame": fields["torso1"]}.items():
        found = both(ColorMap.learn(*lesson), sunlit, shown)
        row(name, [mean_iou(labels, np.where(truth == LINE, UNLABELLED, truth)) for labels in found])


def main():
    for report in (report_ers7, report_relit, report_halls, report_sun):
        shown = []
        report(Path(sys.argv[1]), shown)
        if shown and len(sys.argv) > 2:
            shown += [0 * shown[0]] * (-len(shown) % 6)
            sheet = np.vstack([np.hstack(shown[at : at + 6]) for at in range(0, len(shown), 6)])
            cv2.imwrite(f"{sys.argv[2]}/{report.__name__}.png", sheet[..., ::-1])


if __name__ == "__main__":
    main()
