"""The JSON Schema of scenario files, for editors. `scenario.schema.json` is its published copy."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from chromagym import ENVS
from chromagym.scenarios.arenas import BUILT_IN, env_class
from chromagym.scenarios.scenario import Scenario


class _Generator(GenerateJsonSchema):
    """The default operators hold functions, which a schema cannot show."""

    ignored_warning_kinds = GenerateJsonSchema.ignored_warning_kinds | {"non-serializable-default"}


def scenario_schema() -> dict[str, Any]:
    """The schema, in which `env` decides what `env_args` may hold."""
    settings = {env: env_class(env).Settings for env in ENVS}
    references, shared = models_json_schema(
        [(model, "validation") for model in (Scenario, *settings.values())], schema_generator=_Generator
    )
    schema = shared["$defs"].pop(Scenario.__name__)
    schema["properties"]["env"]["enum"] = [*settings, *(f"chromagym:{env}" for env in settings)]
    schema["properties"]["agent"]["anyOf"] = [{"enum": list(BUILT_IN)}, {"pattern": ":"}]
    schema["allOf"] = [
        {
            "if": {"properties": {"env": {"enum": [env, f"chromagym:{env}"]}}},
            "then": {"properties": {"env_args": references[model, "validation"]}},
        }
        for env, model in settings.items()
    ]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, **shared}
