"""The lookup table from pixel values to colour labels (the paper's equation 1)."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from chromagym.arrays import Bytes, Ints, Singles
from chromagym.checks import InputError
from chromagym.jit import pixel_kernel
from chromagym.vision import color_models
from chromagym.vision.color_models import BINS, CELLS, ColorModel, Gaussian, Histogram, fit_color_model
from chromagym.vision.images import checked_image, describe

OTHER = 0
UNLABELLED = 255

OTHER_ODDS = 6  # Colours are equally likely, as in the paper, but background is commoner than any of them.

_BATCH = 1024  # Pixels.
_SCENERY = "scenery"
_SCENERY_PIXELS = 50_000  # From each picture.


class ColorMap:
    """Gives each pixel the label of the likeliest model, and `OTHER` where none fits.

    A model for `OTHER` is optional: it claims backgrounds that resemble a colour. A map never changes;
    to revise one, build `ColorMap({**old.models, label: model})`.

    `scenery` is all that the learning pictures held, labelled or not. It changes no label here, and helps
    `AdaptiveSegmenter` to tell the light.
    """

    def __init__(self, models: Mapping[int, ColorModel], scenery: Histogram | None = None) -> None:
        self.models, self.scenery = dict(sorted(models.items())), scenery
        self.table = np.full((CELLS,) * 3, OTHER, np.uint8)
        best = np.zeros(self.table.size, np.float32)
        for label, model in self.models.items():
            if not OTHER <= label < UNLABELLED:
                raise InputError(f"A colour's label must be from {OTHER} to {UNLABELLED - 1}, not {label}")
            odds = np.float32(OTHER_ODDS if label == OTHER else 1)
            _claim(model.density.reshape(-1), odds, label, best, self.table.reshape(-1))

    @classmethod
    def learn(cls, images: Iterable[Bytes] | Bytes, labels: Iterable[Ints] | Ints) -> Self:
        """Fit a model to each label of the masks, where 255 is unlabelled. Takes one image or several."""
        frames, masks = _several(images, "images", 3), _several(labels, "labels", 2)
        if len(frames) != len(masks):
            raise InputError(f"There are {len(frames)} images and {len(masks)} label masks")
        pixels: dict[int, list[Bytes]] = {}
        everything = []
        for index, (frame, mask) in enumerate(zip(frames, masks, strict=True)):
            image = checked_image(frame, f"images[{index}]")
            for label in _labels_in(mask, image, f"labels[{index}]"):
                pixels.setdefault(label, []).append(image[mask == label])
            stride = 1 + math.isqrt(mask.size // _SCENERY_PIXELS)
            everything.append(image[::stride, ::stride].reshape(-1, 3))
        if not pixels:
            raise InputError(f"No pixel is labelled ({UNLABELLED} means unlabelled)")
        models = {label: fit_color_model(np.concatenate(parts)) for label, parts in pixels.items()}
        return cls(models, Histogram.fit(np.concatenate(everything)))

    def segment(self, image: Bytes) -> Bytes:
        """The label of each pixel."""
        image = checked_image(image)
        labels = np.empty(image.shape[:2], np.uint8)
        _look_up(image.reshape(-1), self.table.reshape(-1), np.empty(_BATCH, np.uint32), labels.reshape(-1))
        return labels

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The models under keys such as `"3.mean"`, ready for `numpy.savez`."""
        return {
            f"{label}.{name}": array
            for label, model in [*self.models.items(), (_SCENERY, self.scenery)]
            if model is not None
            for name, array in dataclasses.asdict(model).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The map that `to_arrays` described."""
        fields: dict[str, dict[str, NDArray[Any]]] = {}
        for key, array in arrays.items():
            label, _, name = key.partition(".")
            if not label.isdecimal() and label != _SCENERY:
                raise InputError(f"{key!r} is not part of a colour map")
            fields.setdefault(label, {})[name] = np.asarray(array)
        models = {label: _model_from(label, own) for label, own in fields.items()}
        scenery = models.pop(_SCENERY, None)
        if isinstance(scenery, Gaussian):
            raise InputError("A colour map's scenery must be a histogram")
        return cls({int(label): model for label, model in models.items()}, scenery)


def _several(given: Any, name: str, ndim: int) -> list[Any]:
    if not isinstance(given, Iterable):
        raise InputError(f"{name} must be an array or a list of arrays, not {describe(given)}")
    return [given] if isinstance(given, np.ndarray) and given.ndim <= ndim else list(given)


def _labels_in(mask: object, image: Bytes, name: str) -> list[int]:
    if not isinstance(mask, np.ndarray) or mask.dtype.kind not in "iu" or mask.shape != image.shape[:2]:
        raise InputError(f"{name} must be an integer array of shape {image.shape[:2]}, not {describe(mask)}")
    present: list[int] = np.unique(mask).tolist()
    for label in present:
        if not OTHER <= label <= UNLABELLED:
            raise InputError(f"{name} holds {label}; labels run from {OTHER} to {UNLABELLED}")
    return [label for label in present if label != UNLABELLED]


def _model_from(label: str, fields: dict[str, NDArray[Any]]) -> ColorModel:
    shapes = {name: array.shape for name, array in fields.items()}
    if all(array.dtype.kind in "iuf" and np.isfinite(array).all() for array in fields.values()):
        if shapes == {"counts": (BINS,) * 3} and fields["counts"].min() >= 0 and fields["counts"].any():
            return Histogram(fields["counts"].astype(np.float32))
        if shapes == {"mean": (3,), "covariance": (3, 3)}:
            model = Gaussian(fields["mean"].astype(float), fields["covariance"].astype(float))
            if np.linalg.eigvalsh(model.covariance)[0] > -1e-6:
                return model
    raise InputError(f"The arrays of colour {label} are neither a Gaussian nor a histogram: {shapes}")


@pixel_kernel
def _claim(density: Singles, odds: np.float32, label: int, best: Singles, table: Bytes) -> None:
    """Give a label the cells in which it is likelier than the best so far. Most rows of cells are empty."""
    for start in range(0, len(table), color_models.CELLS):
        row = density[start : start + color_models.CELLS]
        is_filled = False
        for cell in range(color_models.CELLS):
            is_filled |= row[cell] > 0
        for cell in range(color_models.CELLS if is_filled else 0):
            if row[cell] * odds > best[start + cell]:
                best[start + cell], table[start + cell] = row[cell] * odds, label


@pixel_kernel
def _look_up(channels: Bytes, table: Bytes, cells: Ints, labels: Bytes) -> None:
    """In batches, so that working out the cells vectorises."""
    drop, keep = color_models.CELL_BITS, 8 - color_models.CELL_BITS
    for start in range(0, len(labels), _BATCH):
        own, out = channels[3 * start :], labels[start : start + _BATCH]
        for at in range(len(out)):
            first, second, third = own[3 * at], own[3 * at + 1], own[3 * at + 2]
            cells[at] = (first >> drop << 2 * keep) | (second >> drop << keep) | (third >> drop)
        for at in range(len(out)):
            out[at] = table[cells[at]]
