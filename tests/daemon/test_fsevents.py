"""The daemon on watchdog's real FSEvents emitter, with a stand-in for the C module that only macOS has."""

import pytest

from tests.support.fsevents import on_fsevents
from tests.support.home import wait_for


@pytest.fixture(autouse=True)
def _no_rescan(library):
    library.configure("host", "team", more='[daemon]\nrescan = "1h"')


def follows_edits(home):
    for name in ("once", "twice"):
        home.skill("team/review", name=name)
        wait_for(lambda name=name: name in home.links(home.claude), name)


def test_edits_and_lost_links_come_by_event(library):
    library.daemon(env=on_fsevents(library))
    follows_edits(library)
    (library.claude / "deploy").unlink()
    wait_for(lambda: "deploy" in library.links(library.claude))
    assert library.json("status")["daemon"]["watch"] == "events"
    assert "sitecustomize" not in (library.top / "daemon.err").read_text()
