"""HTML pages from `templates/`. Whatever goes into one is escaped."""

import base64
import importlib.metadata
import io
import math
import re
from collections.abc import Iterable
from typing import Any

import jinja2
from ruamel.yaml import YAML

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("chromagym.scenarios"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["with_bound_units"] = lambda text: re.sub(
    r"(\d) (s|K|lux)\b", "\\1\N{NO-BREAK SPACE}\\2", text
)
_TEMPLATES.filters["clip"] = lambda text, length=200: text if len(text) <= length else f"{text[:length]}…"
_TEMPLATES.filters["data_url"] = lambda data, kind: f"data:{kind};base64,{base64.b64encode(data).decode()}"


def render(template: str, generator: str, **values: Any) -> bytes:
    """A page that extends `base.html`, tagged with the command that wrote it."""
    version = importlib.metadata.version("chromagym")
    page = _TEMPLATES.get_template(template).render(generator=generator, version=version, **values)
    return page.encode(errors="replace")


def as_yaml(document: Any) -> str:
    """Settings as a page shows them, ready to be saved as a file."""
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style = None
    yaml.dump(document, text)
    return text.getvalue()


def svg_line(points: Iterable[tuple[float, float]]) -> str:
    """SVG path data through the points, broken where y is not finite. A lone point still leaves a dot."""
    strokes, is_drawing = [], False
    for x, y in points:
        if math.isfinite(y):
            strokes.append(f"L{x:.1f},{y:.1f}" if is_drawing else f"M{x:.1f},{y:.1f}h0")
        is_drawing = math.isfinite(y)
    return "".join(strokes)
