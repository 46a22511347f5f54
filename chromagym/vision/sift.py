"""The SIFT operator: which of the trained objects a region shows."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from chromagym.arrays import Bools, Bytes, Ints, Singles
from chromagym.checks import InputError
from chromagym.vision.background import checked_picture, shrunk
from chromagym.vision.hues import brightest
from chromagym.vision.outcomes import UNKNOWN, Operator
from chromagym.world.textures import texture
from chromagym.world.things import EMPTY, IDENTITIES

_MAX_SIDE = 640
_TILTS = ((1.0, 1), (1.5, 4), (2.2, 6))
"""By how much a training view is foreshortened, and in how many directions."""
_RATIO = 0.9
_SAME_PLACE = 6.0
_MIN_INLIERS = 4
_CHANCE = 8
"""Among many matches a few agree by chance, so one inlier is discounted for this many that disagree."""
_RIVAL = 0.5


@dataclass(frozen=True, eq=False)
class SiftModels:
    """Features of reference pictures from several slants. Call it with an RGB crop and a mask."""

    labels: tuple[str, ...]
    descriptors: Singles
    places: Singles
    """(n, 2): where each feature lies on its picture, seen head on."""
    pictures: Ints
    """The picture that each feature is of."""
    owners: tuple[str, ...]
    """Each picture's label."""

    @classmethod
    def train(cls, references: Mapping[str, Bytes | Sequence[Bytes]]) -> "SiftModels":
        """From one or more grey or RGB pictures for each label, cropped to the object."""
        found = []
        owners: list[str] = []
        for label, given in references.items():
            for picture in given if isinstance(given, list | tuple) else [given]:
                places, descriptors = _from_all_slants(_reference(picture, label))
                if len(places) < 10 * _MIN_INLIERS:
                    raise InputError(
                        f"The picture of {label!r} is too plain for SIFT: it needs print or texture"
                    )
                found.append((descriptors, places, np.full(len(places), len(owners))))
                owners.append(label)
        if not owners or set(owners) != set(references):
            raise InputError("SIFT needs one or more labels, each with one or more pictures")
        descriptors, places, pictures = map(np.concatenate, zip(*found, strict=True))
        return cls(tuple(references), descriptors, places, pictures, tuple(owners))

    def __call__(self, image: Bytes, mask: Bools) -> str:
        support = self.support(image, mask)
        second, first = sorted([0, *support.values()])[-2:]
        if first < _MIN_INLIERS:
            return EMPTY
        return (
            UNKNOWN if second >= max(_RIVAL * first, _MIN_INLIERS) else max(support, key=support.__getitem__)
        )

    def support(self, image: Bytes, mask: Bools) -> dict[str, int]:
        """For each label, how many distinct matches agree on one view of it."""
        support = dict.fromkeys(self.labels, 0)
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        if min(width, height) < 8:
            return support
        grey = shrunk(brightest(image[y : y + height, x : x + width]), _MAX_SIDE)
        within = shrunk(mask[y : y + height, x : x + width].astype(np.uint8), _MAX_SIDE)
        # The exposure is set by the object, not by the table around it.
        grey = cv2.convertScaleAbs(grey, alpha=160 / max(cv2.mean(grey, within)[0], 8))
        places, descriptors = _features(grey, within)
        seen, known = self._matches(descriptors)
        for picture in np.unique(self.pictures[known]):
            its = self.pictures[known] == picture
            label = self.owners[picture]
            support[label] = max(support[label], _agreeing(self.places[known[its]], places[seen[its]]))
        return support

    def _matches(self, descriptors: Singles) -> tuple[Ints, Ints]:
        """Lowe's ratio test, against the best feature that is not another view of the same spot."""
        likeness = descriptors @ self.descriptors.T
        best, rows = likeness.argmax(axis=1), np.arange(len(likeness))
        distance = 1 - likeness[rows, best]
        row, rival = np.nonzero(likeness > (1 - distance / _RATIO**2)[:, None])
        apart = np.abs(self.places[rival] - self.places[best[row]]).max(axis=1) > _SAME_PLACE
        clear = np.setdiff1d(rows, row[apart | (self.pictures[rival] != self.pictures[best[row]])])
        return clear, best[clear]


def sift_operator(
    references: Mapping[str, Bytes | Sequence[Bytes]], name: str = "sift", weight: float = 2.5
) -> Operator:
    """An operator that tells your own objects apart, from pictures of each."""
    models = SiftModels.train(references)
    return Operator(name, models.labels, models, weight)


def identity_of(image: Bytes, mask: Bools) -> str:
    """Which of the table's own prints the masked pixels show."""
    return printed_models()(image, mask)


@functools.cache
def printed_models() -> SiftModels:
    inks = {
        name: cv2.resize(texture(name), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for name in IDENTITIES
    }
    return SiftModels.train({name: np.asarray(255 - ink * 0.7, np.uint8) for name, ink in inks.items()})


def _reference(picture: Any, label: str) -> Any:
    if isinstance(picture, np.ndarray) and picture.ndim == 2:
        picture = np.dstack([picture] * 3)
    return shrunk(brightest(checked_picture(picture, f"The picture of {label!r}")), _MAX_SIDE)


def _features(grey: Any, mask: Any) -> tuple[Singles, Singles]:
    """Places, and descriptors as unit vectors of square roots, whose products compare better than SIFT's."""
    points, descriptors = cv2.SIFT.create(nfeatures=1500, sigma=1.4).detectAndCompute(grey, mask)
    if not points:
        return np.empty((0, 2), np.float32), np.empty((0, 128), np.float32)
    totals = np.maximum(descriptors.sum(axis=1, keepdims=True), 1)
    return np.array([point.pt for point in points], np.float32), np.sqrt(descriptors / totals)


def _from_all_slants(grey: Any) -> tuple[Singles, Singles]:
    height, width = grey.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    places, descriptors = [], []
    for tilt, directions in _TILTS:
        for angle in np.arange(directions) * math.pi / directions:
            cos, sin = math.cos(angle), math.sin(angle)
            linear = np.array([[cos, sin], [-sin / tilt, cos / tilt]])
            moved = corners @ linear.T
            warp, size = np.column_stack([linear, -moved.min(axis=0)]), np.ptp(moved, axis=0).astype(int) + 1
            view = cv2.warpAffine(grey, warp, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
            found, described = _features(view, cv2.warpAffine(np.ones_like(grey), warp, size.tolist()))
            places.append((found - warp[:, 2]) @ np.linalg.inv(linear).T)
            descriptors.append(described)
    return np.concatenate(places).astype(np.float32), np.concatenate(descriptors)


def _agreeing(known: Singles, seen: Singles) -> int:
    """How many distinct spots one plausible affine map carries from the reference to the region."""
    if len(known) < _MIN_INLIERS:
        return 0
    slack = max(2.5, 0.02 * float(np.ptp(seen, axis=0).max()))
    warp, inliers = cv2.estimateAffine2D(
        known, seen, ransacReprojThreshold=slack, maxIters=300, refineIters=0
    )
    if warp is None or not np.isfinite(warp).all():
        return 0
    most, least = np.linalg.svd(warp[:, :2], compute_uv=False)
    if np.linalg.det(warp[:, :2]) <= 0 or most > 4 * least:
        return 0
    spots = min(len({*map(tuple, (points[inliers.ravel() > 0] // 2).tolist())}) for points in (known, seen))
    return max(spots - min(int(np.count_nonzero(inliers == 0)) // _CHANCE, 6), 0)
