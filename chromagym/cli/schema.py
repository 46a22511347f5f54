"""`chromagym schema`."""

import json

import typer


def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from chromagym.scenarios.schema import scenario_schema

    typer.echo(json.dumps(scenario_schema(), indent=1))
