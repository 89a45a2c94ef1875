"""A real file that takes a link's place at the worst moment survives."""

import errno
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from skilld.base import files
from skilld.links.swap import STAGE_PREFIX, Stage, recover
from tests.support.home import codes


@pytest.fixture(params=["exchange", "no exchange"])
def target(request, tmp_path, monkeypatch):
    if request.param == "no exchange":  # stands in for a file system such as NFS
        monkeypatch.setattr(files, "_system_rename", lambda: lambda *_: errno.EINVAL)
    return tmp_path


def test_expected_link_is_repointed_and_removed(target):
    (target / "x").symlink_to("old")
    with Stage(str(target)) as stage:
        assert stage.repoint("x", "old", "new")
        assert os.readlink(target / "x") == "new"
        assert stage.remove("x", "new")
    assert os.listdir(target) == []


@pytest.mark.parametrize("kind", ["file", "folder", "link"])
def test_anything_else_goes_back(target, kind):
    mine = target / "x/inner" if kind == "folder" else target / "x"
    mine.parent.mkdir(exist_ok=True)
    mine.symlink_to("mine") if kind == "link" else mine.write_text("mine")
    with Stage(str(target)) as stage:
        assert not stage.repoint("x", "old", "new")
        assert not stage.remove("x", "old")
    assert (os.readlink(mine) if kind == "link" else mine.read_text()) == "mine"
    assert os.listdir(target) == ["x"]


# Each round puts a real file in the link's place, and counts it if it is deleted.
RIVAL = """
import os, sys, time
target, lost = sys.argv[1], 0
for number in range(1500):
    with open(f"{target}/.mine", "w") as file:
        os.replace(f"{target}/.mine", f"{target}/x")
        time.sleep(0.0001)
        lost += os.fstat(file.fileno()).st_nlink == 0
    os.symlink("old", f"{target}/.link")
    os.replace(f"{target}/.link", f"{target}/x")
print(lost)
"""


def test_no_file_is_lost_to_a_process_that_keeps_swapping_them_in(target):
    rival = subprocess.Popen([sys.executable, "-c", RIVAL, target], stdout=subprocess.PIPE, text=True)
    attempts = 0
    while rival.poll() is None:
        with Stage(str(target)) as stage, suppress(FileNotFoundError, FileExistsError):
            attempts += 1
            stage.repoint("x", "old", "old") if attempts % 2 else stage.remove("x", "old")
    assert rival.communicate()[0] == "0\n"
    assert attempts > 100


@pytest.mark.parametrize("in_its_place", ["nothing", "our link"])
def test_staged_file_is_put_back_after_a_crash(synced, in_its_place):
    synced.write(f".claude/skills/{STAGE_PREFIX}1/deploy", "mine")
    if in_its_place == "nothing":
        (synced.claude / "deploy").unlink()
    assert codes(synced.json("status", code=3)) == ["stranded"]
    assert codes(synced.sync()) == ["conflict"]
    assert (synced.claude / "deploy").read_text() == "mine"
    assert sorted(os.listdir(synced.claude)) == ["deploy", "review"]


def test_staged_file_whose_place_has_another_is_kept_and_reported(synced):
    staged = synced.write(f".claude/skills/{STAGE_PREFIX}1/notes", "first")
    synced.write(".claude/skills/notes", "second")
    assert codes(synced.sync("--force", code=1)) == ["stranded"]
    assert (staged.read_text(), (synced.claude / "notes").read_text()) == ("first", "second")


def test_staged_link_is_dropped_when_its_place_is_filled(target):
    (target / "x").symlink_to("new")
    (target / ".stage").mkdir()
    (target / ".stage/x").symlink_to("old")
    recover(str(target / ".stage"))
    assert os.listdir(target) == ["x"]


def test_symlink_that_is_named_like_a_stage_is_not_followed(synced):
    mine = synced.write("elsewhere/notes", "mine")
    synced.link(f".claude/skills/{STAGE_PREFIX}1", synced / "elsewhere")
    synced.sync()
    assert mine.exists()
