"""The paper's three visual operators and its two ways to split a region."""

from chromagym.vision.hues import color_of
from chromagym.vision.outcomes import UNKNOWN, Operator
from chromagym.vision.shapes import shape_of
from chromagym.vision.sift import identity_of, sift_operator
from chromagym.vision.splitting import SPLITTERS
from chromagym.world.things import IDENTITIES, PAINTS, SHAPES

__all__ = ["OPERATORS", "SPLITTERS", "UNKNOWN", "Operator", "sift_operator"]

OPERATORS = {
    "color": Operator("color", PAINTS, color_of),
    "shape": Operator("shape", SHAPES, shape_of, weight=1.25),
    "sift": Operator("sift", IDENTITIES, identity_of, weight=5.0),
}
