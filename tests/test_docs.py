"""The manual's examples run, and its commands, scenarios and links are real.

Each Python block runs alone, as a script, in a folder with the user's files that the manual speaks of. A
block that begins `# NAME.py` is also that module, for any page. One that begins `# Not tested: REASON` is
only compiled.
"""

import functools
import importlib.util
import itertools
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import cv2
import gymnasium as gym
import numpy as np
import pytest
import typer.main
from markdown_it import MarkdownIt
from PIL import Image

from chromagym import InputError
from chromagym.cli.main import app
from chromagym.scenarios import calibrations
from chromagym.scenarios.dotted import parse_assignments
from chromagym.scenarios.factories import find_factory
from chromagym.scenarios.gating.regress import SUITE
from chromagym.scenarios.plain_yaml import read_yaml
from chromagym.scenarios.reader import load_scenario
from chromagym.scenarios.scenario import Scenario
from chromagym.scenarios.sweeping.plan import with_assignments

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_TRAIN = re.compile(r"stable_baselines3|sb3:|torch|sklearn")
PRINTS = {
    "README.md": {'"adaptive"': r"^True .*light-changed"},
    "extending.md": {"inks:INK": r"R\d ink: plain.*True", "FaceBall": r"^True "},
}
"""By page and a word of the block: what the text promises that it prints."""


class Block(NamedTuple):
    page: Path
    line: int
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


@functools.cache
def tokens(page):
    """Every token of the page, inline ones included."""
    outer = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [token for each in outer for token in (each, *(each.children or ()))]


def blocks(*languages):
    return [
        Block(page, token.map[0] + 1, token.content)
        for page in PAGES
        for token in tokens(page)
        if token.type in ("fence", "code_block") and token.info.strip() in languages
    ]


def anchors(page):
    """As GitHub names a page's headings."""
    headings = [text.content for tag, text in itertools.pairwise(tokens(page)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(text):
    """The words of each command in some shell lines, without a prompt or environment variables."""
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line.removeprefix("$ "), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for is_operator, words in itertools.groupby(lexer, lambda word: set(word) <= set("&|;<>")):
            if not is_operator:
                yield list(itertools.dropwhile(re.compile(r"[A-Z_]+=").match, words))


def check_command(words):
    match words:
        case ["chromagym", *arguments]:
            check_chromagym(arguments)
        case ["make", target, *_]:
            assert re.search(f"^{target}:", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE), words
        case ["python" | "pytest", *arguments]:
            for name in filter(re.compile(r"\w+/.*\.py$").match, arguments):
                assert (ROOT / name).exists(), words


def check_chromagym(arguments):
    """Parse them as the command does, and check its scenarios under their `--set` options."""
    command, name = typer.main.get_command(app), None
    while hasattr(command, "commands"):
        name, *arguments = arguments
        command = command.commands[name]
    given = command.make_context(name, arguments).params
    if "assignments" not in given:
        return
    assignments = given["assignments"] or ()
    for source in [given["source"]] if "source" in given else given["sources"] or SUITE:
        scenario = load_scenario(source)
        if name in ("sweep", "regress"):
            scenario, _ = with_assignments(scenario, assignments)
        else:
            scenario = scenario.cell(parse_assignments(assignments), "--set")
        for agent in scenario.sweep.get("agent", [scenario.agent]):
            if not agent.startswith("sb3:"):  # Its file is the result of an earlier command.
                find_factory(scenario.recipe._replace(name=agent))


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples" / "ci", folder, dirs_exist_ok=True)
    for block in blocks("python"):
        if named := re.match(r"# (\w+\.py)\n", block.text):
            assert not (folder / named[1]).exists(), f"{block}: another example has that name"
            (folder / named[1]).write_text(block.text, "utf-8")
    mask = np.zeros((120, 160), np.uint8)
    cv2.circle(mask, (40, 60), 20, 1, -1)
    cv2.rectangle(mask, (95, 40), (135, 80), 2, -1)
    paints = np.array([(190, 180, 165), (30, 60, 190), (190, 35, 30)])
    image = np.random.default_rng(0).normal(paints[mask], 3).astype(np.uint8)
    (folder / "labelled").mkdir()
    pictures = {
        "labelled/a.png": image,
        "labelled/a_mask.png": mask,
        "table.jpg": image,
        "dusk.jpg": image // 2,
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / name)
    return folder


@pytest.fixture
def desk(users_files, monkeypatch):
    """Work among the user's files, and leave none of their modules or envs behind."""
    monkeypatch.chdir(users_files)
    monkeypatch.syspath_prepend(users_files)
    modules, envs = [path.stem for path in users_files.glob("*.py")], set(gym.registry)
    for name in modules:
        monkeypatch.delitem(sys.modules, name, raising=False)
    yield
    for name in modules:
        sys.modules.pop(name, None)
    for name in set(gym.registry) - envs:
        del gym.registry[name]


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_runs(block, desk, tmp_path, monkeypatch, capsys):
    source = "\n" * block.line + block.text  # So that a traceback gives the page's line numbers.
    compile(source, block.page, "exec")
    if excuse := re.match(r"# Not tested: (.+)", block.text):
        pytest.skip(excuse[1])
    if NEEDS_TRAIN.search(block.text) and not importlib.util.find_spec("stable_baselines3"):
        pytest.skip("needs the train extra")
    # The survey for a new operator takes a minute at its full size.
    monkeypatch.setattr(
        calibrations, "measure", functools.partial(calibrations.measure, scenes=14, sketches=0)
    )
    script = tmp_path / f"{block.page.stem}_example.py"
    script.write_text(source, "utf-8")
    runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    for word, pattern in PRINTS.get(block.page.name, {}).items():
        assert word not in block.text or re.search(pattern, printed, re.DOTALL), printed


def test_each_promise_of_output_has_its_example():
    for page, promises in PRINTS.items():
        for word in promises:
            assert any(block.page.name == page and word in block.text for block in blocks("python"))


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_yaml_loads(block, desk):
    """A block is a scenario, some of its keys, or some of a soccer env's keywords."""
    keys = read_yaml(block.text.encode(), str(block))
    if not set(keys) & set(Scenario.model_fields):
        keys = {"env_args": keys}
    assert Scenario.model_validate({"env": "AiboFindBall-v0", **keys}).episode_count


@pytest.mark.parametrize("block", blocks("sh", "bash", "console", ""), ids=str)
def test_commands_parse(block, desk):
    lines = block.text.splitlines(keepends=True)
    typed = [line for line in lines if line.startswith("$ ")] or lines  # The rest of a transcript is output.
    for words in commands("".join(typed)):
        check_command(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_within_sentences_parse(page, desk):
    """Those of chromagym count if they are complete: with an option, and no placeholder in capitals."""
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    for span in filter(re.compile(r"(make|python|pytest) |chromagym [a-z][^A-Z]* --[^A-Z]*$").match, spans):
        for words in commands(span):
            check_command(words)


@pytest.mark.parametrize(
    "line",
    [
        "chromagym run dmeo",
        "chromagym run demo --set env_args.lx=3",
        "chromagym list && chromagym sweep demo --set agent=static,spinner:Spiner",
        "chromagym regress --set agent_args.repeats=3",
    ],
)
def test_a_wrong_command_is_noticed(line, desk):
    *_, words = commands(line)
    with pytest.raises(InputError):
        check_command(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    addresses = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    broken = []
    for link in map(urlsplit, filter(None, addresses)):
        target = page.parent / link.path if link.path else page
        if not link.scheme and not (
            target.exists() and (not link.fragment or link.fragment in anchors(target))
        ):
            broken.append(link.geturl())
    assert not broken


def test_the_readme_lists_every_page():
    linked = {token.attrs.get("href") for token in tokens(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} <= linked
