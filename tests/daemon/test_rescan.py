"""The rescan that does without a pass. No event reaches the shortcut here, as when every event is lost."""

import pytest

from skilld.base.paths import locate
from skilld.base.verdict import standing_verdict
from skilld.daemon.polling import RescanShortcut
from skilld.daemon.waiting import Timers
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.store import Store
from tests.support.copies import BOX
from tests.support.home import wait_for
from tests.support.verdicts import store_now


class Rescans:
    """Rescans as the daemon's loop makes them."""

    def __init__(self):
        self.store = Store(locate())
        self.shortcut = RescanShortcut(self.store, Timers(), lambda: None)

    def makes_a_pass(self, meanwhile=lambda: None):
        with locked_inputs(self.store) as inputs:
            if self.shortcut.nothing_changed():
                return False
            outcome = run_pass(inputs, self.store)
        meanwhile()
        self.shortcut.after_pass(outcome.survey, outcome.problems, is_rescan=True)
        return True

    def come_to_rest(self):
        wait_for(lambda: store_now() and not self.makes_a_pass(), "a rescan without a pass")


def test_rescan_makes_a_pass_for_each_change_that_no_pass_has_seen(synced):
    rescans = Rescans()
    rescans.come_to_rest()
    synced.skill("team/review", description="Edited.")
    wait_for(store_now, "a verdict that is newer than the edit")
    assert rescans.makes_a_pass()
    assert synced.events("skill.changed", skill="review")

    rescans.come_to_rest()
    rescans.shortcut.assume_change()
    assert rescans.makes_a_pass(meanwhile=lambda: synced.skill("team/review", name="renamed"))
    assert rescans.makes_a_pass()
    assert "renamed" in synced.links(synced.claude)


def test_rescan_ignores_a_verdict_about_another_state_folder(synced, monkeypatch):
    """As in a home that was copied with its cache, or where two setups share one."""
    wait_for(store_now)
    monkeypatch.setenv("XDG_STATE_HOME", str(synced.top / "other"))
    assert standing_verdict(locate().cache) is None


def test_rescan_makes_a_pass_for_an_upgraded_agent_and_while_a_problem_is_open(synced, monkeypatch):
    monkeypatch.setenv("PATH", str(synced.bin))
    synced.program("claude", "echo 1")
    rescans = Rescans()
    rescans.come_to_rest()
    synced.program("claude", "echo 2")
    assert rescans.makes_a_pass()

    synced.skill(".agents/skills/new")
    synced.skill("host/new")
    rescans.makes_a_pass()
    wait_for(store_now)
    assert all(rescans.makes_a_pass() for _ in range(3))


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
