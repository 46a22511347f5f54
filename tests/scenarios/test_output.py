from pathlib import Path

import pytest

from chromagym.checks import InputError
from chromagym.scenarios.output import default_folder, staged

TAG = '<meta name="generator" content="tool">'


def write(folder, text, error=None):
    with staged(folder, "tool", ["clip"]) as scratch:
        (scratch / "report.html").write_text(TAG + text)
        (scratch / "clip").write_text(text)
        if error:
            raise error


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_only_a_finished_run_replaces_the_last_one(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, "1")
    write(tmp_path, "2")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, "3", KeyboardInterrupt)
    assert contents(tmp_path) == {"notes": "mine", "report.html": TAG + "2", "clip": "2"}


@pytest.mark.parametrize("name", ["report.html", "clip"])
def test_a_users_file_of_the_same_name_is_kept(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} is in the way"):
        write(tmp_path, "1")
    assert contents(tmp_path) == {name: "mine"}


@pytest.mark.parametrize(("name", "cause"), [("file", "it is a file"), ("file/below", "Not a directory")])
def test_an_unwritable_folder_is_named(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=f"Cannot write to the folder .*{name}: {cause}"):
        write(tmp_path / name, "1")


def test_a_name_stays_inside_out():
    assert default_folder("../../a b/é") == Path("out/a-b-é")
    assert default_folder("..") == Path("out/scenario")
