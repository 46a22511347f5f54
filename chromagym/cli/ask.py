"""`chromagym ask`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def ask(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="Objects on a table.", readable=False)],
    question: Annotated[str, typer.Argument(metavar="QUESTION", help='As "where are the blue circles?"')],
    background: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="The same view with no objects.", readable=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="Write the annotated photo here, as .png or .jpg.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Another tabletop agent.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Answer a question about a photo: whether, where, how many, what colour or what shape."""
    from chromagym.media import asking, pictures

    if out:
        pictures.format_of(out)
        pictures.check_not_input(out, [image, background or image])
    answer = asking.ask(image, question, background, agent or asking.DEFAULT_AGENT)
    if out:
        pictures.write_picture(out, answer.picture())
    if as_json:
        confidence = None if answer.confidence is None else round(answer.confidence, 3)
        typer.echo(json.dumps({"answer": answer.answer, "regions": answer.regions, "confidence": confidence}))
        return
    typer.echo(f"{str(answer.question).capitalize()} {answer}")
    for each in answer.sightings:
        if each.is_match:
            x, y, width, height = each.box
            typer.echo(f"  {each.words or 'object'} at x {x}, y {y}, {width} x {height} pixels")
    if not answer.regions:
        seen = ", ".join(each.words or "something unnamed" for each in answer.sightings)
        typer.echo(f"  In view: {seen or 'nothing but background'}")
    if out:
        typer.echo(f"Picture: {typer.format_filename(out)}")
