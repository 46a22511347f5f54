"""What surfaces are made of, and the colour label of each."""

from dataclasses import dataclass

COLORS = ("other", "green", "white", "orange", "yellow", "blue", "pink", "red", "navy")


@dataclass(frozen=True)
class Material:
    """A surface finish. Its reflectance spectrum is in `assets/`, under the same name."""

    color: str = "other"
    gloss: float = 0.0
    """Brightness of a highlight's peak, as a multiple of a perfect white facing the lamp."""


PLAIN_CLUTTER = ("cardboard", "grey", "charcoal", "purple", "denim")
LOOK_ALIKE_CLUTTER = ("terracotta", "mustard", "teal", "salmon", "olive")

MATERIALS = {
    "carpet": Material("green"),
    "tape": Material("white"),
    "white": Material("white"),
    "orange": Material("orange", gloss=0.8),
    **{color: Material(color) for color in ("yellow", "blue", "pink", "red", "navy")},
    "floor": Material(),
    "wall": Material(),
    "ceiling": Material(),
    "shell": Material(gloss=0.5),
    "rubber": Material(),
    **dict.fromkeys(PLAIN_CLUTTER + LOOK_ALIKE_CLUTTER, Material()),
    **{f"{color}-paint": Material(color) for color in ("red", "green", "blue")},
    **dict.fromkeys(("ochre-paint", "turquoise-paint", "violet-paint", "table", "ink"), Material()),
}
MATERIAL_INDEX = {name: index for index, name in enumerate(MATERIALS)}
