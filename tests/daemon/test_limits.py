"""The kernel's limits on inotify, and failures inside watchdog."""

import os
import shutil
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from skilld.daemon.listener import Listener, WatchSpec
from skilld.daemon.watch_list import WatchedTree, WatchList
from skilld.daemon.watcher import Watcher
from tests.support.home import codes, need, wait_for
from tests.support.inotify import limited, watches

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _linux(library):
    need(sys.platform == "linux", "inotify")
    library.configure("host", "team", more='[daemon]\nrescan = "1h"')


def follows_an_edit(home):
    for name in ("once", "twice"):
        home.skill("team/review", name=name)
        wait_for(lambda name=name: name in home.links(home.claude), name)


@pytest.mark.parametrize("late", [False, True])
def test_virtual_environment_in_a_skill_takes_few_watches_and_no_events(library, late):
    daemon = library.daemon() if late else None
    for number in range(3000):
        (library / f"team/review/venv/lib/{number % 50}/{number}").mkdir(parents=True)
    daemon = daemon or library.daemon()
    wait_for(lambda: library.json("status")["daemon"]["polled"])
    assert "root team holds too many folders" in library.run("status", "-v").stdout
    assert watches(daemon) < 50
    assert len(os.listdir(f"/proc/{daemon.pid}/fd")) < 20
    assert len(library.events()) < 10
    follows_an_edit(library)


def test_folder_that_is_renamed_to_node_modules_and_back(library):
    (library / "team/deps/a").mkdir(parents=True)
    daemon = library.daemon()
    (library / "team/deps").rename(library / "team/node_modules")
    for number in range(300):
        (library / f"team/node_modules/a/{number}").mkdir()
    skill = library.skill("team/node_modules/a/0", name="inner")
    follows_an_edit(library)
    assert watches(daemon) < 50
    (library / "team/node_modules").rename(library / "team/deps")
    for name in ("inner", "renamed"):
        library.skill(f"team/deps/a/{skill.name}", name=name)
        wait_for(lambda name=name: name in library.links(library.claude), name)


def test_skill_that_is_linked_from_a_node_modules_is_still_followed_by_events(library):
    library.link("team/vendored", library.skill("team/node_modules/pack/vendored"))
    library.daemon()
    for name in ("once", "twice"):
        library.skill("team/node_modules/pack/vendored", name=name)
        wait_for(lambda name=name: name in library.links(library.claude), name)
    assert library.json("status")["daemon"]["polled"] == []


@pytest.mark.parametrize(("name", "most"), [("max_inotify_watches", 3), ("max_inotify_instances", 0)])
def test_no_watches_at_the_start_means_polling(library, name, most):
    library.daemon(prefix=limited(name, most))
    wait_for(lambda: library.json("status")["problems"])
    status = library.json("status")
    assert (codes(status), status["daemon"]["watch"]) == (["watch-degraded"], "poll")
    follows_an_edit(library)


def test_watches_that_run_out_later_mean_polling_until_there_is_room(library):
    library.daemon(prefix=limited("max_inotify_watches", 40))
    for number in range(60):
        (library / f"team/deploy/more/{number}").mkdir(parents=True)
    wait_for(lambda: library.events("problem.opened", code="watch-degraded"))
    follows_an_edit(library)
    shutil.rmtree(library / "team/deploy/more")
    library.configure("host", "team", more='[daemon]\nrescan = "100ms"')
    wait_for(lambda: library.events("problem.closed", code="watch-degraded"))


def test_change_that_an_overflowed_queue_lost_is_found(library):
    daemon = library.daemon()
    daemon.send_signal(signal.SIGSTOP)
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
        (library / f"team/deploy/noise{number % 2}").touch()
    library.skill("team/unheard")
    daemon.send_signal(signal.SIGCONT)
    wait_for(lambda: "unheard" in library.links(library.claude))
    follows_an_edit(library)


def test_more_symlinked_skills_than_threads_are_polled(library):
    for number in range(150):
        library.link(f"team/s{number}", library.skill(f"elsewhere/s{number}"))
    daemon = library.daemon()
    assert len(os.listdir(f"/proc/{daemon.pid}/task")) < 110
    assert "symlinked skills" in library.json("status")["daemon"]["polled"][0]
    for name in ("once", "twice"):
        library.skill("elsewhere/s99", name=name)
        wait_for(lambda name=name: name in library.links(library.claude))


def test_handler_that_raises_gets_a_new_observer(tmp_path, monkeypatch):
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    heard, rung = [], threading.Event()

    def hear(notice):
        heard.append(os.path.basename(notice.path))
        assert heard[-1] != "fatal"

    listener, wanted = Listener(hear, rung.set), {str(tmp_path): WatchSpec(False)}
    listener.set_watches(wanted, frozenset())
    (tmp_path / "fatal").touch()
    assert rung.wait(30)
    assert listener.set_watches(wanted, frozenset()) == (True, {})
    (tmp_path / "later").touch()
    wait_for(lambda: "later" in heard)
    listener.close()


def test_large_root_that_moves_while_it_is_counted_is_not_taken_for_a_small_one(library):
    for number in range(1000):
        (library / f"away/vendor/{number}").mkdir(parents=True)
    root = str(library / "moved")
    interest = WatchList(trees={root: WatchedTree("the root", frozenset())})
    with mock.patch.object(threading, "excepthook"), closing(Watcher(int, int)) as watcher:
        watcher.follow(interest, events=True)
        (library / "away").rename(root)
        watcher.follow(interest, events=True)
        assert "too many folders" in watcher.polled[0]
