"""Finding and reading scenario files."""

import os
import unicodedata
from pathlib import Path

from chromagym.checks import InputError, unknown
from chromagym.files import read_within
from chromagym.scenarios.plain_yaml import MAX_BYTES, read_yaml
from chromagym.scenarios.scenario import Scenario
from chromagym.validation import parse

BUILTIN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.yaml"))}


def load_scenario(source: str | Path) -> Scenario:
    """The checked scenario of that built-in name, or in that file."""
    path = BUILTIN[source] if isinstance(source, str) and source in BUILTIN else Path(source)
    if source == path.stem and not os.path.lexists(path):
        raise InputError(f"{unknown('scenario', source, BUILTIN)}; or give a file's path")
    text = read_within(path, MAX_BYTES)
    document = read_yaml(text, str(source), text_keys=("name", "description"))
    if document is None:
        raise InputError(f"{source}: empty; a scenario needs at least a line such as `env: AiboFindBall-v0`")
    if isinstance(document, dict) and isinstance(name := document.get("name", path.stem[:200]), str):
        # A baseline finds a scenario by its name, and macOS stores the accents of a file's name apart.
        document["name"] = unicodedata.normalize("NFC", name)
    return parse(Scenario, document, str(source))
