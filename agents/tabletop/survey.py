"""What the training phase saw: regions of known content, and what each operator and split made of them."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources

from chromagym.agents.base import Knowledge
from chromagym.agents.storage import load_knowledge
from chromagym.arrays import Bytes, Ints, Singles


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

    def as_knowledge(self) -> Knowledge:
        knowledge: Knowledge = {}
        for name, value in vars(self).items():
            is_table = isinstance(value, Mapping)
            knowledge |= (
                {f"{name}/{tool}": rows for tool, rows in value.items()} if is_table else {name: value}
            )
        return knowledge

    @classmethod
    def from_knowledge(cls, knowledge: Knowledge) -> "Survey":
        fields = {}
        for field in dataclasses.fields(cls):
            prefix = f"{field.name}/"
            by_tool = {
                key.removeprefix(prefix): rows for key, rows in knowledge.items() if key.startswith(prefix)
            }
            fields[field.name] = knowledge.get(field.name, by_tool)
        return cls(**fields)  # type: ignore[arg-type]


@functools.cache
def shipped_survey() -> Survey:
    """The built-in operators at `difficulty="paper"`, as `chromagym fit-operators` measures them."""
    with resources.as_file(resources.files("chromagym.assets") / "survey.npz") as path:
        return Survey.from_knowledge(load_knowledge(path))
