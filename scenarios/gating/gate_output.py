"""The gate's verdicts as plain text, JUnit XML and Markdown. Names stay text in each."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from chromagym.checks import InputError
from chromagym.scenarios.gating.gate import Finding, Verdict
from chromagym.scenarios.output import writing

MARKDOWN_TAG = "<!-- chromagym regress -->"
JUNIT_TAG = '<testsuites name="chromagym regress"'


def check_targets(junit: Path | None, summary: Path | None, baseline: Path | None) -> None:
    """Refuse to write over anything but an empty file or the gate's own earlier output."""
    paths = [path.resolve() for path in (junit, summary, baseline) if path]
    if len(set(paths)) < len(paths):
        raise InputError("--junit, --summary and --baseline must be different files")
    for option, path, tag in (("--junit", junit, JUNIT_TAG), ("--summary", summary, MARKDOWN_TAG)):
        if path is None:
            continue
        with writing(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise InputError(f"{option} {path}: it is a folder")
            if path.is_file() and path.stat().st_size:
                with path.open("rb") as file:
                    if tag.encode() not in file.read(1024):
                        raise InputError(
                            f"{option} {path}: a file that `chromagym regress` did not write is in the way"
                        )


def write_files(verdicts: Sequence[Verdict], junit: Path | None, summary: Path | None) -> None:
    for path, render in ((junit, as_junit), (summary, as_markdown)):
        if path:
            with writing(path.parent):  # In place, since a CI runner may have the file open or mounted.
                path.write_text(render(verdicts), encoding="utf-8")


def headline(verdicts: Sequence[Verdict]) -> str:
    failed = sum(bool(verdict.failures) for verdict in verdicts)
    cells = f"{len(verdicts)} cell{'s' * (len(verdicts) != 1)}"
    text = f"Failed: {failed} of {cells}" if failed else f"Passed: {cells}"
    for kind in ("warning", "improvement"):
        if count := sum(finding.kind == kind for verdict in verdicts for finding in verdict.findings):
            text += f", {count} {kind}{'s' * (count != 1)}"
    return text


def as_text(verdicts: Sequence[Verdict]) -> str:
    names = [_visible(f"{verdict.scenario} [{verdict.cell}]") for verdict in verdicts]
    width = min(50, max(map(len, names), default=0))
    lines = []
    for name, verdict in zip(names, verdicts, strict=True):
        means = "  ".join(f"{metric} {mean:.2f}" for metric, mean in verdict.means.items())
        lines.append(f"{'FAIL' if verdict.failures else 'ok':<5} {name:<{width}}  {means}")
        lines += [f"      {line}" for line in _lines(verdict.findings)]
    return "\n".join([*lines, headline(verdicts)])


def as_junit(verdicts: Sequence[Verdict]) -> str:
    """A test suite for each scenario, and a test case for each cell."""
    root = ElementTree.Element("testsuites", {"name": "chromagym regress", **_counts(verdicts)})
    for scenario, group in itertools.groupby(verdicts, lambda verdict: _visible(verdict.scenario)):
        cells = list(group)
        suite = ElementTree.SubElement(root, "testsuite", {"name": scenario, **_counts(cells)})
        for verdict in cells:
            case = ElementTree.SubElement(suite, "testcase", classname=scenario, name=_visible(verdict.cell))
            if failures := verdict.failures:
                message = _visible("; ".join(failure.text for failure in failures))
                failure = ElementTree.SubElement(case, "failure", message=message, type="regression")
                failure.text = "\n".join(_lines(failures))
            if notes := [finding for finding in verdict.findings if finding not in failures]:
                ElementTree.SubElement(case, "system-out").text = "\n".join(_lines(notes))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def as_markdown(verdicts: Sequence[Verdict]) -> str:
    lines = [MARKDOWN_TAG, "## chromagym regress", "", f"**{headline(verdicts)}**", ""]
    for verdict in sorted(verdicts, key=lambda verdict: not verdict.failures):
        if verdict.findings:
            lines += [f"### {_code(verdict.scenario)}: {_code(verdict.cell)}", ""]
            lines += [*(f"    {line}" for line in _lines(verdict.findings)), ""]
    metrics = list(dict.fromkeys(metric for verdict in verdicts for metric in verdict.means))
    lines += [
        _row(["Result", "Scenario", "Cell", *map(_code, metrics)]),
        "|---|---|---|" + "--:|" * len(metrics),
    ]
    for verdict in verdicts:
        means = [verdict.means.get(metric, math.nan) for metric in metrics]
        result = "**Failed**" if verdict.failures else "Passed"
        figures = ["–" if math.isnan(mean) else f"{mean:.2f}" for mean in means]
        lines.append(_row([result, _code(verdict.scenario), _code(verdict.cell), *figures]))
    return "\n".join(lines) + "\n"


def _counts(verdicts: Sequence[Verdict]) -> dict[str, str]:
    failed = sum(bool(verdict.failures) for verdict in verdicts)
    return {"tests": str(len(verdicts)), "failures": str(failed), "errors": "0"}


def _lines(findings: Iterable[Finding]) -> list[str]:
    lines = []
    for finding in findings:
        lines.append(f"{finding.kind.capitalize()}: {_visible(finding.text)}")
        lines += [f"  Replay: {_visible(finding.replay)}"] if finding.replay else []
    return lines


def _visible(text: str) -> str:
    """One line, with Python's escapes for what XML forbids or a terminal would obey."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], text
    )


def _code(text: str) -> str:
    """A code span, in which nothing becomes markup, a link or a mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * ("`" in text or not text)
    return f"{fence}{space}{_visible(text)}{space}{fence}"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
