"""What the training phase saw: regions of known content, and what each operator and split made of them."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np

from chromagym.agents.base import Knowledge
from chromagym.agents.storage import load_knowledge
from chromagym.arrays import Bools, Bytes, Floats, Ints, Singles


@dataclass(frozen=True)
class Survey:
    """A row a region. It is raw, so that every agent can fit its own model to the same data."""

    scenes: Ints
    contents: Bytes
    """Index into `things.CONTENTS`."""
    objects: Bytes
    """How many the region holds."""
    parents: Ints
    """The row of the region from which it was split, or −1."""
    boxes: Ints
    """This and the next two are as on the `Board`."""
    fills: Singles
    surrounds: Singles
    outcomes: Mapping[str, Bytes]
    """By operator, a column a look: index into its outcomes."""
    pieces: Mapping[str, Bytes]
    """By splitter: how many regions one try gave, 1 if it did not split."""
    parted: Mapping[str, Bytes]
    """By splitter: 1 if no piece held all of the region's objects, of which there were several."""
    sketch: "Survey | None" = None
    """More tables, on which splitters were tried and no operator. There single objects were cut up too."""

    @property
    def areas_px(self) -> Floats:
        return np.asarray(self.boxes[:, 2:].astype(float).prod(axis=1) * self.fills)

    @property
    def is_bit(self) -> Bools:
        """Whether the region came of a split that had no objects to part."""
        return np.asarray((self.parents >= 0) & (self.objects[self.parents] < 2))

    def with_sketch(self) -> "Survey":
        """Its own rows and then its sketch's, with no outcomes."""
        own = dataclasses.replace(self, outcomes={}, sketch=None)
        if self.sketch is None:
            return own
        parents = self.sketch.parents + len(self.parents) * (self.sketch.parents >= 0)
        more = dataclasses.replace(self.sketch, parents=parents).as_knowledge()
        return self.from_knowledge(
            {name: np.concatenate([rows, more[name]]) for name, rows in own.as_knowledge().items()}
        )

    def as_knowledge(self) -> Knowledge:
        knowledge: Knowledge = {}
        for name, value in vars(self).items():
            table = value.as_knowledge() if isinstance(value, Survey) else value
            if isinstance(table, Mapping):
                knowledge |= {f"{name}/{key}": rows for key, rows in table.items()}
            elif table is not None:
                knowledge[name] = table
        return knowledge

    @classmethod
    def from_knowledge(cls, knowledge: Knowledge) -> "Survey":
        fields: dict[str, Any] = {}
        for field in dataclasses.fields(cls):
            prefix = f"{field.name}/"
            table = {
                key.removeprefix(prefix): rows for key, rows in knowledge.items() if key.startswith(prefix)
            }
            fields[field.name] = knowledge.get(field.name, table)
        fields["sketch"] = cls.from_knowledge(fields["sketch"]) if fields["sketch"] else None
        return cls(**fields)


@functools.cache
def shipped_survey() -> Survey:
    """The built-in operators at `difficulty="paper"`, as `chromagym fit-operators` measures them."""
    with resources.as_file(resources.files("chromagym.assets") / "survey.npz") as path:
        return Survey.from_knowledge(load_knowledge(path))
