"""Finding and reading scenario files."""

from pathlib import Path

from chromagym.checks import InputError, parse, unknown
from chromagym.scenarios.plain_yaml import MAX_BYTES, read_yaml
from chromagym.scenarios.scenario import Scenario

BUILTIN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.yaml"))}


def load_scenario(source: str | Path) -> Scenario:
    """The checked scenario of that built-in name, or in that file."""
    path = BUILTIN[source] if isinstance(source, str) and source in BUILTIN else Path(source)
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and source == path.stem:
            raise InputError(f"{unknown('scenario', source, BUILTIN)}; or give a file's path") from None
        raise InputError(f"Cannot read {source}: {error.strerror}") from None
    document = read_yaml(text, str(source), text_keys=("name", "description"))
    if document is None:
        raise InputError(f"{source}: empty; a scenario needs at least a line such as `env: AiboFindBall-v0`")
    if isinstance(document, dict):
        document.setdefault("name", path.stem[:200])
    return parse(Scenario, document, str(source))
