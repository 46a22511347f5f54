"""Users' own pictures, masks and videos. Nothing here needs the simulator."""

from typing import TYPE_CHECKING

from chromagym import lazy
from chromagym.media.colors import NamedColors
from chromagym.media.pictures import read_image

if TYPE_CHECKING:
    from chromagym.media.asking import Answer, ask
    from chromagym.media.learning import Lesson, learn_colors
else:
    __getattr__ = lazy.names_from(
        dict.fromkeys(("Answer", "ask"), "chromagym.media.asking")
        | dict.fromkeys(("Lesson", "learn_colors"), "chromagym.media.learning"),
        __name__,
    )

__all__ = ["Answer", "Lesson", "NamedColors", "ask", "learn_colors", "read_image"]
