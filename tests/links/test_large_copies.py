"""A large copy is written and deleted while others can have the lock."""

import os
import shutil

import pytest

from skilld.base import locks
from skilld.base.paths import locate
from skilld.links.copies import contents, hashing
from skilld.links.store import Store
from skilld.operations.syncing import sync
from tests.support.copies import is_copy_of, with_box
from tests.support.home import codes


@pytest.fixture
def box(home, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(hashing, "_LARGE_ENTRIES", 1)
    home.skill("host/deploy")
    return with_box(home)


def sync_here():
    return sync(Store(locate()), force=False, dry_run=False)


def after_each_call(monkeypatch, module, name, action):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: (real(*arguments), action())[0])


def test_the_lock_is_free_while_it_is_made_replaced_and_removed(home, box, monkeypatch):
    held = []
    for module, name in ((contents, "write_copy"), (shutil, "rmtree")):
        after_each_call(
            monkeypatch, module, name, lambda: held.append(locks.is_held(f"{home.state}/pass.lock"))
        )
    for text in ("First.", "Second."):
        home.write("host/deploy/notes.md", text)
        sync_here()
        assert (is_copy_of(box / "deploy", home / "host/deploy"), os.listdir(box)) == (True, ["deploy"])
    (home / "host/deploy").rename(home / "away")
    sync_here()
    assert (os.listdir(box), held) == ([], [False] * 4)


def test_a_command_leaves_it_to_the_daemon_that_is_writing_it(home, box, monkeypatch):
    def switch_off():
        if "other" not in disabled:
            disabled.append("other")
            home.run("disable", "other")
            assert not (box / "deploy").exists()

    disabled = []
    for number in range(2000):  # so that it is large for the command too
        (home / f"host/deploy/{number}").mkdir()
    home.skill("host/other")
    after_each_call(monkeypatch, contents, "write_copy", switch_off)
    with locks.hold(f"{home.state}/daemon.lock", 1):
        sync_here()
    assert (os.listdir(box), disabled) == (["deploy"], ["other"])


def test_what_happens_while_it_is_written_is_kept(home, box, monkeypatch):
    def interfere():
        home.skill("host/other")
        if not home.events("copy.created", skill="other"):
            home.write(box / "deploy/mine.md", "Mine.")
            assert codes(home.sync("--no-check", code=None)) == ["copy-edited"]
            assert len(list(box.glob(".skilld-stage-*/.scrap-*/notes.md"))) == 1

    sync_here()
    home.write("host/deploy/notes.md", "New.")
    after_each_call(monkeypatch, contents, "write_copy", interfere)
    assert [problem.code for problem in sync_here().problems] == ["copy-edited"]
    assert ((box / "deploy/mine.md").read_text(), sorted(os.listdir(box))) == ("Mine.", ["deploy", "other"])
