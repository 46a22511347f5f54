"""Users' own pictures, masks and videos. Nothing here needs the simulator."""

from chromagym.media.asking import Answer, ask
from chromagym.media.colors import NamedColors
from chromagym.media.learning import Lesson, learn_colors
from chromagym.media.pictures import read_image

__all__ = ["Answer", "Lesson", "NamedColors", "ask", "learn_colors", "read_image"]
