"""The daemon on watchdog's real FSEvents emitter, with a stand-in for the C module that only macOS has."""

import pytest

from tests.support.fsevents import BREAK_CALLBACK, BREAK_STREAM, REFUSE_STREAM, on_fsevents, streams_started
from tests.support.home import codes, wait_for

pytestmark = pytest.mark.slow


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


@pytest.mark.parametrize("fault", [BREAK_STREAM, BREAK_CALLBACK])
def test_change_that_a_failure_swallowed_is_found_and_the_watch_goes_on(library, fault):
    library.daemon(env=on_fsevents(library))
    follows_edits(library)
    other_root = str(library / "host")
    before = streams_started(library).count(other_root)
    library.skill("staged/unheard")
    library.write(f"staged/{fault}", "")
    (library / "staged").rename(library / "team/staged")  # in one step, so that both are in one batch
    wait_for(lambda: streams_started(library).count(other_root) > before, "every watch to be made anew")
    wait_for(lambda: "unheard" in library.links(library.claude))
    follows_edits(library)
    errors = library.top / "daemon.err"
    assert "fsevents: Unhandled exception" in errors.read_text()
    errors.unlink()  # its traceback is expected


def test_stream_that_cannot_start_means_polling(library):
    library.write(f"team/{REFUSE_STREAM}", "")
    library.daemon(env=on_fsevents(library))
    wait_for(lambda: library.json("status")["problems"])
    status = library.json("status")
    assert (codes(status), status["daemon"]["watch"]) == (["watch-degraded"], "poll")
    follows_edits(library)
