"""The rescan that does without a pass. No event reaches the shortcut here, as when every event is lost."""

import shutil

import pytest

from skilld.base.paths import locate
from skilld.checks.model import Schedule
from skilld.daemon import polling
from skilld.daemon.polling import RescanShortcut, is_at_rest
from skilld.daemon.watch_list import make_watch_list
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.store import Store
from tests.support.copies import BOX, MARKER
from tests.support.home import wait_for


class Rescans:
    """Rescans as the daemon's loop makes them."""

    def __init__(self, home):
        self.home, self.store, self.shortcut = home, Store(locate()), RescanShortcut()
        self.schedules = [Schedule(interval=1, timeout=1, programs=(str(home / "bin/agent"),))]

    def makes_a_pass(self):
        with locked_inputs(self.store) as inputs:
            if self.shortcut.nothing_changed(inputs):
                return False
            self.shortcut.forget()
            outcome = run_pass(inputs, self.store)
        if is_at_rest(outcome.survey, outcome.problems):
            watch_list = make_watch_list(self.store, outcome.survey, {})
            self.shortcut.remember(outcome.survey, watch_list, self.schedules)
        return True

    def come_to_rest(self):
        wait_for(lambda: not self.makes_a_pass(), "a rescan without a pass")


@pytest.fixture
def rescans(library, monkeypatch):
    library.configure("host", "team", more=BOX)
    library.write("team/review/notes/more.md", "notes")
    library.link("team/linked", library.skill("elsewhere/linked"))
    library.skill(".claude/skills/found")
    library.write("team/category/readme.txt", "no skill yet")
    library.write("bin/agent", "version 1")
    monkeypatch.setattr(polling, "COARSEST_TICK_NS", 50_000_000)  # the tests' file system has a fine clock
    return Rescans(library)


CHANGES = {
    "a new skill": lambda home: home.skill("host/new"),
    "a new skill in a category": lambda home: home.skill("team/category/new"),
    "an edit": lambda home: home.skill("team/review", name="renamed"),
    "an edit behind a symlink": lambda home: home.skill("elsewhere/linked", name="renamed"),
    "an edit of a found skill": lambda home: home.skill(".claude/skills/found", name="renamed"),
    "an edit of a file that is copied": lambda home: home.write("team/review/notes/more.md", "other"),
    "an edit in a copy": lambda home: home.write("box/review/notes/more.md", "other"),
    "a new file in a copy": lambda home: home.write("box/review/notes/new.md", "new"),
    "a damaged marker": lambda home: home.write(f"box/review/{MARKER}", "{"),
    "a deleted link": lambda home: (home.claude / "review").unlink(),
    "a deleted target": lambda home: shutil.rmtree(home.claude),
    "a renamed root": lambda home: (home / "team").rename(home / "away"),
    "another config": lambda home: home.configure("host", more=BOX),
    "a lost ledger": lambda home: (home.state / "ledger.json").unlink(),
    "an upgraded agent": lambda home: home.write("bin/agent", "version 2"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_rescan_makes_a_pass_after(rescans, change):
    rescans.come_to_rest()
    assert not rescans.makes_a_pass()
    CHANGES[change](rescans.home)
    assert rescans.makes_a_pass()


def test_change_during_a_pass_is_seen_by_the_next_rescan(rescans, monkeypatch):
    rescans.come_to_rest()
    rescans.shortcut.assume_change()
    monkeypatch.setattr(polling, "COARSEST_TICK_NS", 0)  # as after a pass that took longer than a tick
    remember = rescans.shortcut.remember

    def remember_after_an_edit(*arguments):
        rescans.home.skill("team/review", name="renamed")
        remember(*arguments)

    monkeypatch.setattr(rescans.shortcut, "remember", remember_after_an_edit)
    assert rescans.makes_a_pass()
    assert rescans.makes_a_pass()
    assert "renamed" in rescans.home.links(rescans.home.claude)


@pytest.mark.parametrize(
    "change",
    [
        lambda home: home.link(".claude/skills/theirs", home.skill("elsewhere/theirs")),
        lambda home: home.skill(".agents/skills/deploy"),
    ],
    ids=["a link of somebody else's", "a conflict"],
)
def test_there_is_no_rest_beside(rescans, change):
    change(rescans.home)
    for _ in range(2):
        with locked_inputs(rescans.store) as inputs:
            outcome = run_pass(inputs, rescans.store)
    assert not outcome.survey.pending
    assert not is_at_rest(outcome.survey, outcome.problems)


@pytest.mark.slow
def test_daemon_reads_the_targets_only_at_every_tenth_rescan_and_still_sees_an_edited_copy(library):
    library.configure("host", "team", more=f'{BOX}[daemon]\nrescan = "100ms"\n')
    site = library.write("site/sitecustomize.py", _NOTE_PASSES)
    notes = library / "site/notes"
    library.daemon(env={"PYTHONPATH": str(site.parent), "NOTES": str(notes)})
    wait_for(
        lambda: f"read{' marked' * 10} read" in " ".join(notes.read_text().split()), "nine quick rescans"
    )
    library.write("box/review/SKILL.md", "edited")
    wait_for(lambda: library.events("problem.opened", code="copy-edited"))


_NOTE_PASSES = """
import os, sys

def note(event, arguments):
    if event == "open" and str(arguments[0]).endswith("/.claude/skills"):
        os.write(notes, b"read ")
    elif event == "os.utime" and str(arguments[0]).endswith("last-pass"):
        os.write(notes, b"marked ")

if "run" in sys.orig_argv:
    notes = os.open(os.environ["NOTES"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    sys.addaudithook(note)
"""
