"""The private parts of watchdog that the daemon relies on, and how it does without them."""

import ast
import hashlib
import inspect
import logging
import sys

import pytest

from skilld.daemon import watchdog_internals
from skilld.daemon.trees import UNWATCHED
from tests.support.home import need, wait_for

CHANGED = "watchdog has changed. Compare its source with skilld/daemon/watchdog_internals.py."

# Each of these removes one private name, and keeps watchdog itself working, as a new release would.
RENAMED_METHOD = """
from watchdog.observers import inotify
source = open(inotify.__file__).read().replace("{name}(", "_renamed(")
exec(source.replace("_inotify_fd._renamed(", "_inotify_fd.{name}("), vars(inotify))
assert not hasattr(inotify.InotifyWatchGroup, "{name}")
"""
RENAMED_DELAY = """
from watchdog.observers import inotify_move_event_grouper as module
del module.InotifyMoveEventGrouper.delay
module.InotifyMoveEventGrouper.__init__ = lambda self: setattr(self, "_queue", module.DelayedQueue(0.5))
"""


@pytest.fixture(autouse=True)
def _linux():
    need(sys.platform == "linux", "inotify")


def method_as_released(name):
    """Read the method from watchdog's file, as another test may have replaced it on the class."""
    from watchdog.observers import inotify

    source = inspect.getsource(inotify)
    [group] = (node for node in ast.parse(source).body if getattr(node, "name", "") == "InotifyWatchGroup")
    [method] = (node for node in group.body if getattr(node, "name", "") == name)
    return ast.get_source_segment(source, method)


def test_watchdog_has_every_name_that_pruning_needs():
    assert watchdog_internals.pruned_names() == UNWATCHED, CHANGED
    assert "def _add_callback(self, path: bytes)" in method_as_released("_add_callback"), CHANGED


def test_the_method_that_pruning_replaces_is_unchanged():
    digest = hashlib.sha256(method_as_released("_add_all_callbacks").encode()).hexdigest()
    assert digest.startswith("ab7f5184ca23a3de"), CHANGED


def test_the_delay_of_moves_can_be_shortened():
    from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

    watchdog_internals.tune_watchdog()
    assert InotifyMoveEventGrouper()._queue.delay == 0.01, CHANGED


def test_the_warning_about_the_watch_limit_is_recognised():
    message = "Unable to watch %r: %s"
    assert f'logger.warning("{message}"' in method_as_released("_add_callback"), CHANGED
    assert watchdog_internals.is_watch_limit_warning(logging.makeLogRecord({"msg": message}))


def test_nothing_is_pruned_if_a_whole_module_has_gone(monkeypatch):
    def missing(name):
        raise ModuleNotFoundError(name)

    watchdog_internals.pruned_names.cache_clear()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(watchdog_internals.importlib, "import_module", missing)
            watchdog_internals.tune_watchdog()
            assert watchdog_internals.pruned_names() == frozenset()
    finally:
        watchdog_internals.pruned_names.cache_clear()


@pytest.mark.parametrize(
    ("change", "polls"),
    [
        (RENAMED_METHOD.format(name="_add_all_callbacks"), True),
        (RENAMED_METHOD.format(name="_add_callback"), True),
        (RENAMED_DELAY, False),
    ],
    ids=["_add_all_callbacks", "_add_callback", "delay"],
)
def test_daemon_works_when_a_private_name_has_gone(library, change, polls):
    library.configure("host", "team", more='[daemon]\nrescan = "1h"')
    library.write("site/sitecustomize.py", change)
    for number in range(1000):
        (library / f"team/review/node_modules/{number}").mkdir(parents=True)
    library.daemon(env={"PYTHONPATH": str(library / "site")})
    assert bool(library.json("status")["daemon"]["polled"]) == polls
    library.skill("team/review", name="renamed")
    wait_for(lambda: "renamed" in library.links(library.claude))
    (library / "team/review").rename(library / "away")
    wait_for(lambda: "renamed" not in library.links(library.claude))
    assert "sitecustomize" not in (library.top / "daemon.err").read_text()
