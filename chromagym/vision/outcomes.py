"""What any operator is: a function of pixels that returns one of its labels, "empty" or "unknown"."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from chromagym.arrays import Bools, Bytes
from chromagym.checks import InputError
from chromagym.vision.regions import Patch
from chromagym.world.things import EMPTY

UNKNOWN = "unknown"
"""The paper's U: several labels fit about equally."""


@dataclass(frozen=True)
class Operator:
    """A visual routine that HiPPo can plan with."""

    name: str
    labels: tuple[str, ...]
    function: Callable[[Bytes, Bools], str]
    """Of an RGB crop and the mask of the region in it."""
    weight: float = 2.5
    """Its cost against the other operators' (the paper's β)."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"An operator's name must be some text, not {self.name!r}")
        labels = tuple(self.labels) if isinstance(self.labels, list | tuple) else ()
        if not labels or not all(isinstance(label, str) and label.strip() for label in labels):
            raise InputError(f"Operator {self.name!r}: labels must be a list of names, not {self.labels!r}")
        object.__setattr__(self, "labels", labels)
        if len(set(self.outcomes)) < len(self.outcomes):
            raise InputError(
                f"Operator {self.name!r}: labels must differ from each other and from {EMPTY!r} and "
                f"{UNKNOWN!r}, which every operator has; got {labels}"
            )
        if not callable(self.function):
            raise InputError(f"Operator {self.name!r}: {self.function!r} is not a function")
        if not isinstance(self.weight, int | float) or not 0 < self.weight < math.inf:
            raise InputError(f"Operator {self.name!r}: weight must be a number above 0, not {self.weight!r}")

    @property
    def outcomes(self) -> tuple[str, ...]:
        return (EMPTY, *self.labels, UNKNOWN)

    def apply(self, patch: Patch) -> int:
        """The index of the outcome."""
        outcome = self.function(patch.image, patch.mask)
        if not isinstance(outcome, str) or outcome not in self.outcomes:
            raise InputError(
                f"Operator {self.name!r} returned {outcome!r:.60}, not one of {', '.join(self.outcomes)}"
            )
        return self.outcomes.index(outcome)
