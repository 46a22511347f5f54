"""Colour vision on plain arrays. Nothing here needs the simulator."""

from chromagym.vision.adaptive import AdaptiveSegmenter, Light
from chromagym.vision.blobs import Blob, find_blobs, outline
from chromagym.vision.color_map import OTHER, UNLABELLED, ColorMap
from chromagym.vision.color_models import ColorModel, Gaussian, Histogram, fit_color_model
from chromagym.vision.vignette import Vignette

__all__ = [
    "OTHER",
    "UNLABELLED",
    "AdaptiveSegmenter",
    "Blob",
    "ColorMap",
    "ColorModel",
    "Gaussian",
    "Histogram",
    "Light",
    "Vignette",
    "find_blobs",
    "fit_color_model",
    "outline",
]
