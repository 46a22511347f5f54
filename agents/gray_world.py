"""`static` behind the classic grey-world step of colour constancy."""

import cv2
import numpy as np

from chromagym.agents.base import Knowledge, Observation
from chromagym.agents.senses import Palette
from chromagym.agents.static import StaticAgent
from chromagym.arrays import Floats, Singles
from chromagym.checks import InputError
from chromagym.vision import Vignette
from chromagym.vision.images import CHROMA_ZERO, TO_YCBCR

_MOST_GAIN = 8.0
_KEY = "scene_mean"


class GrayWorldAgent(StaticAgent):
    """`static`, after scaling each frame's mean colour to the mean that it saw while learning.

    A green field does not average to grey, so the reference is the scene's own mean.
    """

    def reset(self, seed: int | None = None) -> None:
        self._reference = self._known_reference
        self._lesson: list[Floats] = []
        super().reset(seed)

    def act(self, observation: Observation) -> Singles:
        self._check(observation)
        image, is_ycbcr = observation["image"], self.briefing.color_space == "ycbcr"
        mean = np.array(cv2.mean(Vignette().undo(image[::4, ::4], self.briefing.color_space))[:3])
        if self.is_learning:
            self._lesson.append(mean)
            return super().act(observation)
        scaling = np.diag(np.minimum(self._reference / np.maximum(mean, 1), _MOST_GAIN))
        if is_ycbcr:
            scaling = TO_YCBCR @ scaling @ np.linalg.inv(TO_YCBCR)
        offset = (CHROMA_ZERO - scaling @ CHROMA_ZERO) * is_ycbcr
        return super().act({**observation, "image": cv2.transform(image, np.column_stack([scaling, offset]))})

    def get_knowledge(self) -> Knowledge:
        knowledge = super().get_knowledge()
        return knowledge | {_KEY: self._scene_mean} if knowledge else {}

    @property
    def _scene_mean(self) -> Floats:
        """The reference that goes with `palette`, even while that is being learned."""
        return np.asarray(np.mean(self._lesson, axis=0)) if self._lesson else self._reference

    def _load(self, knowledge: Knowledge) -> Palette:
        reference = np.asarray(knowledge.get(_KEY, np.ones(0 if knowledge else 3)))
        if reference.shape != (3,) or reference.dtype.kind != "f" or not np.isfinite(reference).all():
            raise InputError(f"The knowledge needs a {_KEY!r} of three levels. Did another agent learn it?")
        palette = super()._load({key: array for key, array in knowledge.items() if key != _KEY})
        self._known_reference: Floats = reference
        return palette

    def _learned(self) -> None:
        self._reference, self._lesson = self._scene_mean, []
